//! The broker under test, and names that are safe to use on a shared one.

use std::io::Write;
use std::net::Ipv4Addr;
use std::sync::Mutex;
use std::time::Duration;
use std::{env, io, thread};

use amqprs::connection::OpenConnectionArguments;
use leveret::config::{Config, HttpConfig};
use tempfile::TempDir;

use super::client::{Channel, Connection, Message, exchange, message, queue};
use super::close::Close;

const URL_VARIABLE: &str = "LEVERET_TEST_URL";

/// Leaked, so that tests can copy it into closures and tables freely.
pub type Name = &'static str;

pub struct Broker {
    login: OpenConnectionArguments,
    names: Mutex<Vec<Name>>,
    embedded: Option<leveret::Broker>,
    /// Only for one that can restart. It is the last field, so it goes after the broker stops.
    data: Option<TempDir>,
}

/// Where the broker that `LEVERET_TEST_URL` names is.
pub fn external_url() -> Option<String> {
    env::var(URL_VARIABLE).ok()
}

/// Says that the running test left something out.
pub fn report_skipped(reason: &str) {
    // The harness would swallow `eprintln!`.
    let line = format!("SKIPPED {}: {reason}\n", thread::current().name().unwrap_or_default());
    io::stderr().write_all(line.as_bytes()).unwrap();
}

/// Runs a test of something that Leveret does differently from RabbitMQ on purpose.
pub fn leveret_only(reason: &str, test: impl FnOnce(&Broker)) {
    match external_url() {
        None => test(&Broker::start()),
        Some(_) => report_skipped(reason),
    }
}

/// Runs a test that restarts its broker.
pub fn with_restarts(test: impl FnOnce(&mut Broker)) {
    match external_url() {
        None => test(&mut Broker::restartable()),
        Some(_) => report_skipped("only an embedded broker can be restarted"),
    }
}

fn login_at(url: &str) -> OpenConnectionArguments {
    OpenConnectionArguments::try_from(url).expect("an amqp:// URL").virtual_host("/").finish()
}

fn start_in(data: &TempDir) -> leveret::Broker {
    let config = Config {
        amqp_listeners: vec![(Ipv4Addr::LOCALHOST, 0).into()],
        management: HttpConfig::default(),
        prometheus: HttpConfig::default(),
        data_dir: data.path().into(),
        ..Config::default()
    };
    leveret::Broker::start(config).expect("the broker should start")
}

impl Broker {
    pub fn start() -> Self {
        if let Some(url) = external_url() {
            return Self::at(&url);
        }
        Self::embed(leveret::Broker::start_temporary().expect("the broker should start"), None)
    }

    /// An embedded broker, whatever `LEVERET_TEST_URL` says.
    pub fn restartable() -> Self {
        let data = TempDir::new().unwrap();
        Self::embed(start_in(&data), Some(data))
    }

    fn embed(embedded: leveret::Broker, data: Option<TempDir>) -> Self {
        let login = login_at(&embedded.amqp_url());
        Self { login, names: Mutex::default(), embedded: Some(embedded), data }
    }

    /// A broker that runs already. The tests use its default virtual host.
    pub fn at(url: &str) -> Self {
        Self { login: login_at(url), names: Mutex::default(), embedded: None, data: None }
    }

    /// Stops cleanly and starts again on the same data, on a new port.
    pub fn restart(&mut self) {
        self.restart_after(Duration::ZERO);
    }

    pub fn restart_after(&mut self, downtime: Duration) {
        let data = self.data.as_ref().expect("a restartable broker");
        self.embedded = None;
        thread::sleep(downtime);
        self.login = login_at(&self.embedded.insert(start_in(data)).amqp_url());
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
        self.publish(bodies.iter().map(|body| message("", queue, *body)));
    }

    /// Publishes, and asserts that every message is confirmed.
    #[track_caller]
    pub fn publish(&self, messages: impl IntoIterator<Item = Message>) {
        let confirms = self.offer(messages);
        assert_eq!(confirms, vec![true; confirms.len()]);
    }

    /// Publishes, and says for each message whether it was acked.
    #[track_caller]
    pub fn offer(&self, messages: impl IntoIterator<Item = Message>) -> Vec<bool> {
        let channel = self.channel();
        channel.confirm_select();
        let count = messages.into_iter().map(|message| channel.publish(message)).count();
        channel.confirms(count)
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
        if self.embedded.is_none() && self.data.is_none() {
            self.delete_leftovers();
        }
    }
}
