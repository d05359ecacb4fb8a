mod changes;
mod headers;
mod listing;
mod one_of;
mod routing;
mod topic;

use leveret_wire::properties::Properties;
use leveret_wire::table::{Table, Value};

use super::ExchangeKind::*;
use super::*;

/// Queue `n` is named `qn`, and has `n` as its id and its handle.
type Vhost = Topology<u64>;

fn with_queues(count: u64) -> Vhost {
    let mut vhost = Topology::new("/");
    for n in 0..count {
        vhost.add_queue(format!("q{n}").into(), QueueId(n), n);
    }
    vhost
}

fn table(entries: &[(&str, Value<'_>)]) -> Table {
    entries.iter().copied().collect()
}

fn exchange(name: &str, kind: ExchangeKind, arguments: &[(&str, Value<'_>)]) -> ExchangeDefinition {
    let (name, arguments) = (name.to_owned(), table(arguments));
    ExchangeDefinition {
        name,
        kind,
        durable: false,
        auto_delete: false,
        internal: false,
        arguments,
    }
}

fn binding(source: &str, destination: Destination, key: &str) -> Binding {
    Binding { source: source.into(), destination, key: key.into(), arguments: Table::new() }
}

fn to_queue(source: &str, queue: u64, key: &str) -> Binding {
    binding(source, Destination::Queue(format!("q{queue}")), key)
}

fn to_exchange(source: &str, destination: &str, key: &str) -> Binding {
    binding(source, Destination::Exchange(destination.into()), key)
}

fn input<'a>(key: &'a str, properties: &'a Properties<'a>) -> RouteInput<'a> {
    let (routing_key, extra_keys) = (key.as_bytes(), ExtraKeys::FromHeaders);
    RouteInput { routing_key, properties, extra_keys, release: false }
}

fn having(headers: &Table) -> Properties<'_> {
    Properties { headers: Some(headers.view()), ..Properties::default() }
}

fn numbers(routes: &Routes) -> Vec<u64> {
    routes.queues().iter().map(|id| id.0).collect()
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(
    result: Result<T, crate::refusal::Refusal>,
    kind: crate::refusal::RefusalKind,
    text: &str,
) {
    assert_eq!(result.unwrap_err(), kind.because(text));
}

impl Vhost {
    fn declare(&mut self, definition: ExchangeDefinition) {
        assert_eq!(self.declare_exchange(definition), Ok(true));
    }

    fn add(&mut self, bindings: impl IntoIterator<Item = Binding>) {
        for binding in bindings {
            assert_eq!(self.bind(binding), Ok(true));
        }
    }

    fn drop_binding(&mut self, binding: &Binding) -> Removed {
        let mut removed = Removed::default();
        self.unbind(binding, &mut removed).unwrap();
        removed
    }

    fn routes(&self, exchange: &str, input: RouteInput<'_>) -> Routes {
        let mut routes = Routes::default();
        self.route(self.resolve(exchange.as_bytes()).unwrap(), &input, &mut routes);
        routes
    }

    fn by_key(&self, exchange: &str, key: &str) -> Vec<u64> {
        numbers(&self.routes(exchange, input(key, &Properties::default())))
    }

    fn by_headers(&self, exchange: &str, key: &str, headers: &[(&str, Value<'_>)]) -> Vec<u64> {
        numbers(&self.routes(exchange, input(key, &having(&table(headers)))))
    }
}

fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
