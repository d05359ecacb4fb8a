//! `leveret users`

use clap::{Args, Subcommand};
use serde_json::json;

use super::limits::LimitVerb;
use super::session::{Column, Session};
use crate::api::{Route, Secret, route};
use crate::error::Result;

const PERMISSION_COLUMNS: &[Column] = &[
    ("vhost", "vhost"),
    ("user", "user"),
    ("configure", "configure"),
    ("write", "write"),
    ("read", "read"),
];
const TOPIC_COLUMNS: &[Column] = &[
    ("vhost", "vhost"),
    ("user", "user"),
    ("exchange", "exchange"),
    ("write", "write"),
    ("read", "read"),
];

#[derive(Args)]
pub struct Users {
    #[command(subcommand)]
    verb: Option<Verb>,
}

#[derive(Subcommand)]
enum Verb {
    /// List users (the default)
    List,
    /// Show all about one user
    Show { name: String },
    /// Create a user
    Add {
        name: String,
        #[command(flatten)]
        secret: NewSecret,
        /// Such as administrator, monitoring, policymaker or management
        #[arg(long, value_delimiter = ',')]
        tags: Vec<String>,
    },
    /// Delete a user
    Delete { name: String },
    /// Change a user's password
    SetPassword {
        name: String,
        #[command(flatten)]
        secret: NewSecret,
    },
    /// Replace a user's tags
    SetTags {
        name: String,
        #[arg(value_delimiter = ',')]
        tags: Vec<String>,
    },
    /// List permissions: all, one user's, or those in --vhost
    Permissions {
        #[arg(conflicts_with = "vhost")]
        name: Option<String>,
    },
    /// Let a user into a virtual host; each pattern is a regular expression over names
    SetPermissions { name: String, configure: String, write: String, read: String },
    /// Shut a user out of a virtual host
    ClearPermissions { name: String },
    /// List topic permissions: all, one user's, or those in --vhost
    TopicPermissions {
        #[arg(conflicts_with = "vhost")]
        name: Option<String>,
    },
    /// Restrict the routing keys that a user may use with a topic exchange
    SetTopicPermissions { name: String, exchange: String, write: String, read: String },
    /// Lift the restrictions on one topic exchange, or on all
    ClearTopicPermissions { name: String, exchange: Option<String> },
    #[command(flatten)]
    Limit(LimitVerb),
}

#[derive(Args)]
struct NewSecret {
    /// [default: asked for, or read from standard input]
    new_password: Option<String>,
    /// Allow no login by password, as for a user with a client certificate
    #[arg(long, conflicts_with = "new_password")]
    no_password: bool,
}

impl NewSecret {
    fn read(self, session: &mut Session) -> Result<Secret> {
        if self.no_password {
            return Ok(Secret::None);
        }
        session.console.password(self.new_password.as_deref()).map(Secret::Password)
    }
}

impl Users {
    pub fn run(self, session: &mut Session) -> Result {
        match self.verb.unwrap_or(Verb::List) {
            Verb::List => session.list(route(&["users"]), &[("name", "name"), ("tags", "tags")]),
            Verb::Show { name } => session.show(&route(&["users", &name])),
            Verb::Add { name, secret, tags } => {
                let secret = secret.read(session)?;
                session.client.add_user(&name, secret, &tags)?;
                session
                    .done(&format!("added user {name}; grant access with `users set-permissions`"))
            }
            Verb::Delete { name } => {
                session.delete(&route(&["users", &name]), &format!("deleted user {name}"))
            }
            Verb::SetPassword { name, secret } => {
                let secret = secret.read(session)?;
                session.client.set_secret(&name, secret)?;
                session.done(&format!("changed the password of {name}"))
            }
            Verb::SetTags { name, tags } => {
                session.client.set_tags(&name, &tags)?;
                session.done(&format!("set the tags of {name}"))
            }
            Verb::Permissions { name } => {
                session.list(grants(session, "permissions", name), PERMISSION_COLUMNS)
            }
            Verb::SetPermissions { name, configure, write, read } => session.put(
                &session.one("permissions", &name),
                &json!({"configure": configure, "write": write, "read": read}),
                &format!("set the permissions of {name} in {}", session.vhost()),
            ),
            Verb::ClearPermissions { name } => session.delete(
                &session.one("permissions", &name),
                &format!("cleared the permissions of {name} in {}", session.vhost()),
            ),
            Verb::TopicPermissions { name } => {
                session.list(grants(session, "topic-permissions", name), TOPIC_COLUMNS)
            }
            Verb::SetTopicPermissions { name, exchange, write, read } => session.put(
                &session.one("topic-permissions", &name),
                &json!({"exchange": exchange, "write": write, "read": read}),
                &format!("set the topic permissions of {name} on {exchange}"),
            ),
            Verb::ClearTopicPermissions { name, exchange } => session.delete(
                &session.one("topic-permissions", &name).join(exchange.as_deref()),
                &format!("cleared the topic permissions of {name}"),
            ),
            Verb::Limit(verb) => verb.run("user", session),
        }
    }
}

fn grants(session: &Session, kind: &str, user: Option<String>) -> Route {
    user.map_or_else(|| session.all_below_vhost(kind), |user| route(&["users", &user, kind]))
}
