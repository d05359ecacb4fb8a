//! Users and their permissions.

mod grant;
mod login;

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Release;

use leveret_core::access::{Permission, TopicPermission, User};
use leveret_core::refusal::{Refusal, RefusalKind};
use leveret_store::Change;
use parking_lot::RwLock;
use tracing::info;

pub(crate) use self::grant::Grant;
use self::login::Failures;
pub use self::login::{Attempt, Login, LoginError};
use crate::storage::{Row, keys};
use crate::{Node, Notice};

#[derive(Clone, Debug)]
pub struct Account {
    pub user: User,
    /// By virtual host.
    pub permissions: BTreeMap<String, Permission>,
    /// By virtual host and exchange.
    pub topic_permissions: BTreeMap<(String, String), TopicPermission>,
}

#[derive(Default)]
pub(crate) struct Accounts {
    pub(crate) by_name: RwLock<BTreeMap<String, Account>>,
    /// Goes up with every change, which tells a client that its [`Grant`] is stale.
    generation: AtomicU64,
    failures: Failures,
}

impl Account {
    fn new(user: User) -> Self {
        Self { user, permissions: BTreeMap::new(), topic_permissions: BTreeMap::new() }
    }

    /// Takes away topic permissions in `vhost`: for one exchange, or for all.
    fn clear_topics(&mut self, vhost: &str, exchange: Option<&str>) -> Vec<Change> {
        let matching = self.topic_permissions.extract_if(.., |(host, name), _| {
            host == vhost && exchange.is_none_or(|exchange| exchange == name)
        });
        let key =
            |(host, name): (String, String)| keys::topic_permission(&self.user.name, &host, &name);
        matching.map(|(place, _)| key(place).delete()).collect()
    }

    fn clear_permission(&mut self, vhost: &str) -> Option<Change> {
        self.permissions.remove(vhost).map(|_| keys::permission(&self.user.name, vhost).delete())
    }

    pub(crate) fn forget_vhost(&mut self, vhost: &str) -> impl Iterator<Item = Change> {
        self.clear_topics(vhost, None).into_iter().chain(self.clear_permission(vhost))
    }
}

impl Accounts {
    /// None if the row is not about a known user.
    pub(crate) fn restore(&self, row: Row) -> Option<()> {
        let mut accounts = self.by_name.write();
        match row {
            Row::User(user) => _ = accounts.insert(user.name.clone(), Account::new(user)),
            Row::Permission { user, vhost, permission } => {
                accounts.get_mut(&user)?.permissions.insert(vhost, permission);
            }
            Row::TopicPermission { user, vhost, exchange, permission } => {
                accounts.get_mut(&user)?.topic_permissions.insert((vhost, exchange), permission);
            }
            _ => return None,
        }
        Some(())
    }

    pub(crate) fn note_change(&self) {
        self.generation.fetch_add(1, Release);
    }
}

impl Node {
    pub fn account(&self, name: &str) -> Option<Account> {
        self.accounts.by_name.read().get(name).cloned()
    }

    /// In order of name.
    pub fn accounts(&self) -> Vec<Account> {
        self.accounts.by_name.read().values().cloned().collect()
    }

    /// Adds or replaces a user, and says whether it is new. Its permissions and connections stay.
    pub fn put_user(&self, user: User) -> bool {
        let mut accounts = self.accounts.by_name.write();
        self.storage.log.save([Row::User(user.clone()).put()]);
        let is_new = !accounts.contains_key(&user.name);
        info!(
            user = user.name,
            tags = user.tags.join(","),
            "user {}",
            if is_new { "added" } else { "changed" }
        );
        let account = accounts.entry(user.name.clone());
        account
            .and_modify(|account| account.user = user.clone())
            .or_insert_with(|| Account::new(user));
        self.accounts.note_change();
        is_new
    }

    /// Closes its connections too. Says whether there was such a user.
    pub fn delete_user(&self, name: &str) -> bool {
        let mut accounts = self.accounts.by_name.write();
        if accounts.remove(name).is_none() {
            return false;
        }
        self.storage.log.save([keys::user(name).delete_all()]);
        self.accounts.note_change();
        drop(accounts);
        info!(user = name, "user deleted");
        let notice = Notice::Close(format!("user '{name}' is deleted"));
        self.notify(|entry| &*entry.user == name, &notice);
        true
    }

    /// Says whether the user had no permission in the virtual host before.
    pub fn set_permission(
        &self,
        user: &str,
        vhost: &str,
        permission: Permission,
    ) -> Result<bool, Refusal> {
        self.edit_permissions(user, vhost, |account| {
            let is_new = account.permissions.insert(vhost.into(), permission.clone()).is_none();
            let row = Row::Permission { user: user.into(), vhost: vhost.into(), permission };
            (vec![row.put()], is_new)
        })
    }

    /// Says whether there was one.
    pub fn clear_permission(&self, user: &str, vhost: &str) -> Result<bool, Refusal> {
        self.edit_permissions(user, vhost, |account| {
            let change = account.clear_permission(vhost);
            (change.iter().cloned().collect(), change.is_some())
        })
    }

    /// Says whether the user had none for the exchange before.
    pub fn set_topic_permission(
        &self,
        user: &str,
        vhost: &str,
        exchange: &str,
        permission: TopicPermission,
    ) -> Result<bool, Refusal> {
        self.edit_permissions(user, vhost, |account| {
            let (vhost, exchange) = (vhost.to_owned(), exchange.to_owned());
            let place = (vhost.clone(), exchange.clone());
            let is_new = account.topic_permissions.insert(place, permission.clone()).is_none();
            let row = Row::TopicPermission { user: user.into(), vhost, exchange, permission };
            (vec![row.put()], is_new)
        })
    }

    /// For one exchange, or for all. Says whether there was any.
    pub fn clear_topic_permissions(
        &self,
        user: &str,
        vhost: &str,
        exchange: Option<&str>,
    ) -> Result<bool, Refusal> {
        self.edit_permissions(user, vhost, |account| {
            let changes = account.clear_topics(vhost, exchange);
            let was_there = !changes.is_empty();
            (changes, was_there)
        })
    }

    fn edit_permissions(
        &self,
        user: &str,
        vhost: &str,
        edit: impl FnOnce(&mut Account) -> (Vec<Change>, bool),
    ) -> Result<bool, Refusal> {
        let mut accounts = self.accounts.by_name.write();
        let account = accounts.get_mut(user).filter(|_| self.vhost(vhost).is_some());
        let (changes, answer) =
            edit(account.ok_or_else(|| RefusalKind::NotFound.because("vhost_or_user_not_found"))?);
        if changes.is_empty() {
            return Ok(answer);
        }
        self.storage.log.save(changes);
        self.accounts.note_change();
        drop(accounts);
        info!(user, vhost, "permissions changed");
        self.notify(|entry| &*entry.user == user && &*entry.vhost == vhost, &Notice::AccessChanged);
        Ok(answer)
    }
}
