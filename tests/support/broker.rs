//! The broker under test, and names that are safe to use on a shared one.

use std::io::Write;
use std::sync::Mutex;
use std::{env, io, thread};

use amqprs::connection::OpenConnectionArguments;

use super::client::{Channel, Connection, exchange, queue};
use super::close::Close;

const URL_VARIABLE: &str = "LEVERET_TEST_URL";

/// Leaked, so that tests can copy it into closures and tables freely.
pub type Name = &'static str;

pub struct Broker {
    login: OpenConnectionArguments,
    names: Mutex<Vec<Name>>,
    embedded: Option<leveret::Broker>,
}

/// Runs a test of something that Leveret does differently from RabbitMQ on purpose.
pub fn leveret_only(reason: &str, test: impl FnOnce(&Broker)) {
    if env::var_os(URL_VARIABLE).is_none() {
        return test(&Broker::start());
    }
    // The harness would swallow `eprintln!`.
    let line = format!("SKIPPED {}: {reason}\n", thread::current().name().unwrap_or_default());
    io::stderr().write_all(line.as_bytes()).unwrap();
}

impl Broker {
    pub fn start() -> Self {
        if let Ok(url) = env::var(URL_VARIABLE) {
            return Self::at(&url);
        }
        let embedded = leveret::Broker::start_temporary().expect("the broker should start");
        let mut broker = Self::at(&embedded.amqp_url());
        broker.embedded = Some(embedded);
        broker
    }

    /// A broker that runs already. The tests use its default virtual host.
    pub fn at(url: &str) -> Self {
        let mut login = OpenConnectionArguments::try_from(url).expect("an amqp:// URL");
        login.virtual_host("/");
        Self { login, names: Mutex::default(), embedded: None }
    }

    pub fn address(&self) -> String {
        format!("{}:{}", self.login.get_host(), self.login.get_port())
    }

    pub fn login(&self) -> &OpenConnectionArguments {
        &self.login
    }

    pub fn connect(&self) -> Connection {
        Connection::open(&self.login)
    }

    /// A channel on a connection of its own.
    pub fn channel(&self) -> Channel {
        self.connect().channel()
    }

    /// A name that nothing has yet. Whatever takes it is deleted when the test ends.
    pub fn name(&self) -> Name {
        self.name_ending("")
    }

    pub fn name_ending(&self, ending: &str) -> Name {
        let name = format!("test.{:016x}{ending}", fastrand::u64(..)).leak();
        self.names.lock().unwrap().push(name);
        name
    }

    /// A new queue with default attributes.
    pub fn queue(&self) -> Name {
        self.queue_with(amqprs::FieldTable::new())
    }

    pub fn queue_with(&self, arguments: amqprs::FieldTable) -> Name {
        let name = self.name();
        self.channel().declare(queue(name).arguments(arguments));
        name
    }

    /// A new queue that holds `bodies`.
    pub fn queue_holding(&self, bodies: &[&str]) -> Name {
        let name = self.queue();
        self.fill(name, bodies);
        name
    }

    /// A new queue with one binding.
    pub fn queue_bound_to(&self, exchange: &str, key: &str) -> Name {
        let (name, channel) = (self.name(), self.channel());
        channel.declare(queue(name));
        channel.bind(name, exchange, key);
        name
    }

    /// A new exchange with default attributes.
    pub fn exchange(&self, kind: &str) -> Name {
        let name = self.name();
        self.channel().declare_exchange(exchange(name, kind));
        name
    }

    /// Publishes to a queue and waits for the confirms, so that every channel sees the messages.
    #[track_caller]
    pub fn fill(&self, queue: &str, bodies: &[&str]) {
        let channel = self.channel();
        channel.confirm_select();
        channel.send(queue, bodies);
        assert_eq!(channel.confirms(bodies.len()), vec![true; bodies.len()]);
    }

    /// Asserts how the broker answers `action` on a new connection.
    #[track_caller]
    pub fn refuses<T>(&self, action: impl FnOnce(&Channel) -> T, expected: &Close) {
        self.channel().refuses(action, expected);
    }

    /// Asserts that a new client can publish and consume.
    #[track_caller]
    pub fn assert_serves(&self) {
        let queue = self.queue_holding(&["alive"]);
        self.channel().consume(queue).expect(&["alive"]);
    }

    fn delete_leftovers(&self) {
        let Ok(connection) = Connection::try_open(&self.login) else {
            return;
        };
        for name in self.names.lock().unwrap().iter() {
            // Refused only for an exclusive queue, which is about to go with its connection.
            connection.channel().attempt(|channel| {
                channel.delete_exchange(name);
                channel.delete(name);
            });
        }
    }
}

impl Drop for Broker {
    fn drop(&mut self) {
        if self.embedded.is_none() {
            self.delete_leftovers();
        }
    }
}
