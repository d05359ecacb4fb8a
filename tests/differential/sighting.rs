//! What a client saw during one step, in a form that can be compared and read.

use crate::script::QUEUES;
use crate::support::{Delivery, Field, FieldTable};

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Sighting {
    /// Replies, confirms, returns and refusals.
    pub answers: Vec<String>,
    pub deliveries: [Vec<String>; QUEUES],
    /// Each queue's ready messages and consumers.
    pub counts: [(u32, u32); QUEUES],
}

pub fn describe(delivery: &Delivery) -> String {
    let Delivery { tag, exchange, key, remaining, properties, .. } = delivery;
    format!(
        "{} tag {tag}{} from '{exchange}' by '{key}', {remaining:?} left, mode {:?}, \
         priority {:?}, expiration {:?}, headers {:?}",
        delivery.text(),
        if delivery.redelivered { " redelivered" } else { "" },
        properties.delivery_mode(),
        properties.priority(),
        properties.expiration(),
        properties.headers().map(describe_table),
    )
}

/// Sorted, because the order of a table means nothing.
fn describe_table(table: &FieldTable) -> String {
    let entry = |(name, value)| format!("{name}: {}", describe_field(value));
    let mut entries: Vec<_> = table.as_ref().iter().map(entry).collect();
    entries.sort();
    format!("{{{}}}", entries.join(", "))
}

fn describe_field(field: &Field) -> String {
    match field {
        Field::S(text) => text.to_string(),
        Field::T(_) => "a time".into(),
        Field::F(table) => describe_table(table),
        Field::A(items) => {
            let items: Vec<_> = Vec::from(items.clone()).iter().map(describe_field).collect();
            format!("[{}]", items.join(", "))
        }
        number => format!("{number:?}"),
    }
}
