//! Bindings.

use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use leveret_broker::Vhost;
use leveret_core::topology::{Binding, Destination};
use leveret_definitions::shape;
use leveret_wire::table::Table;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use super::exchange_name;
use crate::call::{Call, Failure, Result, deleted};
use crate::listing::Item;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_').remove(b'~');

struct Shown<'a>(&'a str, Binding);

impl Item for Shown<'_> {
    fn identity(&self) -> (&str, &str) {
        (self.0, &self.1.source)
    }

    fn describe(&self) -> Value {
        let mut description = json!(shape::Binding::new(self.0, self.1.clone()));
        description["properties_key"] = properties_key(&self.1).into();
        description
    }
}

/// Tells a binding from the others with the same ends.
fn properties_key(binding: &Binding) -> String {
    let key: String = form_urlencoded::byte_serialize(binding.key.as_bytes()).collect();
    match digest(binding) {
        digest if digest.is_empty() && !key.is_empty() => key,
        digest => format!("{key}~{digest}"),
    }
}

/// Empty if it has no arguments.
fn digest(Binding { arguments, .. }: &Binding) -> String {
    match arguments.is_empty() {
        true => String::new(),
        false => format!("{:016x}", xxh3_64(arguments.sorted().view().as_bytes())),
    }
}

/// Clients escape the routing key in more than one way, so it is compared once decoded.
fn has_properties_key(binding: &Binding, wanted: &str) -> bool {
    let (key, hash) = wanted.split_once('~').unwrap_or((wanted, ""));
    percent_decode_str(&key.replace('+', " ")).eq(binding.key.bytes()) && hash == digest(binding)
}

/// The one that every queue has, from the default exchange.
fn implicit(queue: &str) -> Binding {
    let destination = Destination::Queue(queue.into());
    Binding { source: String::new(), destination, key: queue.into(), arguments: Table::new() }
}

fn all_implicit(vhost: &Vhost) -> Vec<Binding> {
    vhost.queues().iter().map(|queue| implicit(queue.name())).collect()
}

fn leading_to(vhost: &Vhost, destination: &Destination) -> Vec<Binding> {
    let mut bindings = vhost.bindings_to(destination);
    if let Destination::Queue(name) = destination {
        bindings.extend(vhost.queue(name).map(|_| implicit(name)));
    }
    bindings
}

/// In an order that is the same for every page.
fn shown(vhost: &str, mut bindings: Vec<Binding>) -> impl Iterator<Item = Shown<'_>> {
    bindings.sort_by_cached_key(|binding| {
        let (Destination::Queue(name) | Destination::Exchange(name)) = &binding.destination;
        (name.clone(), binding.key.clone(), binding.identity())
    });
    bindings.into_iter().map(move |binding| Shown(vhost, binding))
}

fn answer(call: &Call, bindings: Vec<Binding>) -> Result {
    call.list(shown(call.param("vhost"), bindings))
}

pub(super) fn list(call: &Call) -> Result {
    call.list(call.vhosts()?.iter().flat_map(|vhost| {
        shown(vhost.name(), all_implicit(vhost).into_iter().chain(vhost.bindings()).collect())
    }))
}

pub(super) fn to_queue(call: &Call) -> Result {
    answer(call, leading_to(&*call.vhost()?, &Destination::Queue(call.param("queue").into())))
}

pub(super) fn to_exchange(call: &Call) -> Result {
    let destination = Destination::Exchange(exchange_name(call.param("exchange")).into());
    answer(call, leading_to(&*call.vhost()?, &destination))
}

pub(super) fn from_exchange(call: &Call) -> Result {
    let (vhost, name) = (call.vhost()?, exchange_name(call.param("exchange")));
    answer(call, if name.is_empty() { all_implicit(&vhost) } else { vhost.bindings_from(name) })
}

fn destination(call: &Call) -> Result<Destination> {
    match (call.param("kind"), call.param("destination")) {
        ("q", name) => Ok(Destination::Queue(name.into())),
        ("e", name) => Ok(Destination::Exchange(exchange_name(name).into())),
        _ => Err(Failure::not_found()),
    }
}

/// Those that the path names.
fn selected(call: &Call) -> Result<Vec<Binding>> {
    let mut bindings = leading_to(&*call.vhost()?, &destination(call)?);
    bindings.retain(|binding| {
        binding.source == exchange_name(call.param("source"))
            && call.optional("key").is_none_or(|key| has_properties_key(binding, key))
    });
    Ok(bindings)
}

pub(super) fn between(call: &Call) -> Result {
    answer(call, selected(call)?)
}

pub(super) fn show(call: &Call) -> Result {
    let binding = selected(call)?.pop().ok_or_else(Failure::not_found)?;
    call.show(Shown(call.param("vhost"), binding).describe())
}

pub(super) fn add(call: &Call) -> Result {
    let mut client = call.client()?;
    let (source, destination) = (exchange_name(call.param("source")).into(), destination(call)?);
    let binding = Binding { source, destination, ..call.read::<shape::Binding>()?.check()? };
    let key = properties_key(&binding);
    client.bind(binding)?;
    let [end, key] =
        [call.param("destination"), &key].map(|part| utf8_percent_encode(part, ESCAPED));
    Ok((StatusCode::CREATED, [(header::LOCATION, format!("{end}/{key}"))]).into_response())
}

pub(super) fn delete(call: &Call) -> Result {
    let binding = selected(call)?.pop().ok_or_else(Failure::not_found)?;
    deleted(call.client()?.unbind(&binding)?)
}
