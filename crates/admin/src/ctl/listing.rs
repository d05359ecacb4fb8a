//! Prints any of the `list_` commands from its description.

use serde_json::Value;

use super::call::Call;
use super::cells::Style;
use super::parser::Formatter;
use crate::error::{Error, Result};
use crate::output::field;
use crate::output::rows::{JsonRows, Layout, Rows};

/// An item, the API's field behind it, and how to write it.
pub type Mapping = (&'static str, &'static str, Style);

pub struct Listing {
    /// A template, like a banner.
    pub route: &'static str,
    /// The items that are printed when none is asked for, with spaces between them.
    usual: &'static str,
    others: &'static str,
    /// For the items that are not simply the API's field of the same name.
    mappings: &'static [Mapping],
    /// The route lists every virtual host's objects, so the others must be left out.
    is_filtered_by_vhost: bool,
    has_header: bool,
}

impl Listing {
    pub const fn new(route: &'static str, usual: &'static str) -> Self {
        Self {
            route,
            usual,
            others: "",
            mappings: &[],
            is_filtered_by_vhost: false,
            has_header: true,
        }
    }

    pub const fn or(self, others: &'static str) -> Self {
        Self { others, ..self }
    }

    pub const fn mapping(self, mappings: &'static [Mapping]) -> Self {
        Self { mappings, ..self }
    }

    pub const fn within_vhost(self) -> Self {
        Self { is_filtered_by_vhost: true, ..self }
    }

    pub const fn without_header(self) -> Self {
        Self { has_header: false, ..self }
    }

    pub fn known_items(&self) -> Vec<&'static str> {
        self.usual.split_whitespace().chain(self.others.split_whitespace()).collect()
    }

    pub fn chosen_items(&self, call: &Call) -> Result<Vec<Mapping>> {
        let asked = call.many("item").join(" ").replace(',', " ");
        let known = self.known_items();
        let mut chosen: Vec<Mapping> = Vec::new();
        for name in if asked.is_empty() { self.usual } else { &asked }.split_whitespace() {
            let Some(&name) = known.iter().find(|&&item| item == name) else {
                let known = known.join(", ");
                return Err(Error::Usage(format!(
                    "Info key(s) {name} are not supported; use {known}"
                )));
            };
            if chosen.iter().all(|item| item.0 != name) {
                let mapped = self.mappings.iter().find(|mapping| mapping.0 == name);
                chosen.push(mapped.copied().unwrap_or((name, name, Style::Plain)));
            }
        }
        Ok(chosen)
    }

    pub fn print(&self, call: &mut Call) -> Result {
        let items = self.chosen_items(call)?;
        let fields: Vec<&str> = items
            .iter()
            .map(|item| item.1)
            .chain(self.is_filtered_by_vhost.then_some("vhost"))
            .collect();
        let route = call.route(self.route).query("columns", fields.join(","));
        let client = call.client()?;
        if self.is_filtered_by_vhost {
            client.get(&call.route("vhosts/{vhost}"))?;
        }
        call.mark_answered();
        let Call { options, console, spec, .. } = call;
        let for_each = |visit: &mut dyn FnMut(&Value) -> Result| {
            client.for_each(&route, |object| {
                let is_foreign = self.is_filtered_by_vhost && object["vhost"] != options.vhost;
                if is_foreign { Ok(()) } else { visit(object) }
            })
        };
        let layout = match options.formatter {
            Formatter::Table => Layout::Tabs,
            Formatter::PrettyTable => Layout::Table,
            Formatter::Json => {
                let mut rows = JsonRows::default();
                for_each(&mut |object| rows.push(console, &json_row(&items, object)))?;
                return rows.finish(console);
            }
        };
        let has_header = self.has_header && !options.silent && !options.no_table_headers;
        let header = has_header.then(|| items.iter().map(|item| item.0.to_owned()).collect());
        let mut rows = Rows::new(layout, header);
        let mut is_empty = true;
        for_each(&mut |object| {
            is_empty = false;
            rows.push(console, items.iter().map(|(_, path, style)| style.text(field(object, path))))
        })?;
        // As in rabbitmqctl, where only the lists with a choice of items are silent when empty.
        if is_empty && !spec.takes("item*") { console.line("") } else { rows.finish(console) }
    }
}

/// Joined by hand, because a JSON map would sort the items.
fn json_row(items: &[Mapping], object: &Value) -> String {
    let pairs = items
        .iter()
        .map(|(name, path, style)| format!("\"{name}\":{}", style.json(field(object, path))));
    format!("{{{}}}", pairs.collect::<Vec<_>>().join(","))
}
