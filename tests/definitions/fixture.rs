//! A broker to import into, and a document with one of everything.

use std::sync::Arc;

use amqprs::connection::OpenConnectionArguments;
use leveret_broker::{Login, Node};
use leveret_definitions::{ImportError, export, import};
use serde_json::{Value, json};

use crate::support::{Channel, Connection};

pub struct Site(pub leveret::Broker);

impl Site {
    pub fn start() -> Self {
        Self(leveret::Broker::start_temporary().unwrap())
    }

    pub fn node(&self) -> &Arc<Node> {
        self.0.node()
    }

    pub fn export(&self) -> Value {
        export(self.node(), None)
    }

    pub fn try_import(&self, vhost: Option<&str>, text: &[u8]) -> Result<Vec<String>, ImportError> {
        import(self.node(), Login::Operator, vhost, text).map(|imported| imported.skipped)
    }

    /// Gives what was skipped.
    #[track_caller]
    pub fn import(&self, document: Value) -> Vec<String> {
        self.try_import(None, document.to_string().as_bytes()).unwrap()
    }

    /// Asserts that the import fails and changes nothing.
    #[track_caller]
    pub fn refusal(&self, document: Value) -> String {
        let before = self.export();
        let error = self.try_import(None, document.to_string().as_bytes()).unwrap_err();
        assert_eq!(self.export(), before, "{error}");
        error.to_string()
    }

    pub fn connect(&self, user: &str, password: &str, vhost: &str) -> Option<Connection> {
        let port = self.0.amqp_addr().port();
        let mut login = OpenConnectionArguments::new("127.0.0.1", port, user, password);
        Connection::try_open(login.virtual_host(vhost)).ok()
    }

    pub fn admits(&self, user: &str, password: &str, vhost: &str) -> bool {
        self.connect(user, password, vhost).is_some()
    }

    /// As `guest`.
    pub fn channel(&self, vhost: &str) -> Channel {
        self.connect("guest", "guest", vhost).unwrap().channel()
    }
}

/// The names in one section of an export.
pub fn names<'a>(export: &'a Value, section: &str) -> Vec<&'a str> {
    let entries = export[section].as_array().unwrap().iter();
    entries.map(|entry| entry["name"].as_str().unwrap()).collect()
}

pub fn shop() -> Value {
    json!({
        "users": [{
            "name": "clerk", "password": "carrot", "tags": "monitoring, till",
            "limits": {"max-channels": 40},
        }],
        "vhosts": [{"name": "shop", "metadata": {"description": "Tills", "tags": ["eu"]}}],
        "permissions": [
            {"user": "clerk", "vhost": "shop", "configure": "", "write": "^sales$", "read": ".*"},
        ],
        "topic_permissions": [
            {"user": "clerk", "vhost": "shop", "exchange": "sales", "write": "^eu", "read": ""},
        ],
        "global_parameters": [{"name": "cluster_name", "value": "high-street"}],
        "parameters": [
            {"vhost": "shop", "component": "vhost-limits", "name": "limits",
             "value": {"max-queues": 10, "max-connections": -1}},
            {"vhost": "shop", "component": "operator_policy", "name": "cap",
             "value": {"pattern": "^orders$", "definition": {"max-length": 2}}},
        ],
        "policies": [{
            "vhost": "shop", "name": "overflow", "pattern": "^orders$", "apply-to": "queues",
            "priority": 3, "definition": {"dead-letter-exchange": "amq.fanout"},
        }],
        "queues": [
            {"vhost": "shop", "name": "orders", "arguments": {"x-max-length-bytes": 5e9 as u64}},
            {"vhost": "shop", "name": "dropped", "durable": "true", "arguments": []},
        ],
        "exchanges": [
            {"vhost": "shop", "name": "sales", "type": "topic"},
            {"vhost": "shop", "name": "paid", "type": "headers", "internal": true},
        ],
        "bindings": [
            {"vhost": "shop", "source": "sales", "destination": "paid",
             "destination_type": "exchange", "routing_key": "#"},
            {"vhost": "shop", "source": "paid", "destination": "orders",
             "destination_type": "queue", "arguments": {"x-match": "all", "till": 7}},
            {"vhost": "shop", "source": "amq.fanout", "destination": "dropped"},
        ],
    })
}
