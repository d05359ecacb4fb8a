//! The API replaces a user whole, so a change to one part resends the others.

use serde_json::{Value, json};

use super::{Client, route};
use crate::error::{Error, Result, found};

pub enum Secret {
    Password(String),
    Hash(String),
    /// The user cannot log in with a password.
    None,
}

impl Client {
    pub fn add_user(&self, name: &str, secret: Secret, tags: &[String]) -> Result {
        if found(self.get(&route(&["users", name])))?.is_some() {
            return Err(Error::Refused(format!("User \"{name}\" already exists")));
        }
        self.put_user(name, secret, json!(tags))
    }

    pub fn set_secret(&self, name: &str, secret: Secret) -> Result {
        let mut user = self.get(&route(&["users", name]))?;
        self.put_user(name, secret, user.get_mut("tags").map_or(json!([]), Value::take))
    }

    pub fn set_tags(&self, name: &str, tags: &[String]) -> Result {
        let route = route(&["users", name]);
        let user = self.get(&route)?;
        let Some(hash) = user["password_hash"].as_str() else {
            return Err(Error::Failed("the broker withheld the user's password hash".into()));
        };
        let algorithm = &user["hashing_algorithm"];
        self.put(
            &route,
            &json!({"tags": tags, "password_hash": hash, "hashing_algorithm": algorithm}),
        )
    }

    fn put_user(&self, name: &str, secret: Secret, tags: Value) -> Result {
        let body = match secret {
            Secret::Password(password) => json!({"tags": tags, "password": password}),
            Secret::Hash(hash) => json!({"tags": tags, "password_hash": hash}),
            Secret::None => json!({"tags": tags, "password_hash": ""}),
        };
        self.put(&route(&["users", name]), &body)
    }
}
