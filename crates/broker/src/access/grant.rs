//! One user's rights in one virtual host, copied out so that checking them takes no lock.

use std::sync::Arc;
use std::sync::atomic::Ordering::Acquire;

use hashbrown::HashMap;
use leveret_core::access::{Action, Permission, Tag, TopicGrant, UserLimits};
use leveret_core::refusal::{Refusal, RefusalKind, Resource};

use super::{Accounts, Login};
use crate::publish::same;

/// The name under which permissions know the default exchange.
const DEFAULT_EXCHANGE: &str = "amq.default";

pub(crate) struct Grant {
    pub(crate) login: Login,
    vhost: Arc<str>,
    generation: u64,
    permission: Option<Permission>,
    topics: HashMap<Box<str>, TopicGrant>,
    impersonates: bool,
    /// The exchange that was last found open to publishing, which saves matching a pattern.
    writable: Option<Box<[u8]>>,
    pub(crate) limits: UserLimits,
}

impl Grant {
    pub(crate) fn new(accounts: &Accounts, login: Login, vhost: Arc<str>) -> Self {
        let by_name = accounts.by_name.read();
        let is_operator = login == Login::Operator;
        let mut grant = Self {
            generation: accounts.generation.load(Acquire),
            permission: is_operator.then(Permission::everything),
            topics: HashMap::new(),
            impersonates: is_operator,
            writable: None,
            limits: UserLimits::default(),
            login,
            vhost,
        };
        if let Login::User(name) = &grant.login
            && let Some(account) = by_name.get(&**name)
        {
            grant.permission = account.permissions.get(&*grant.vhost).cloned();
            grant.impersonates = account.user.has(Tag::Impersonator);
            grant.limits = account.user.limits;
            let here =
                account.topic_permissions.iter().filter(|((host, _), _)| **host == *grant.vhost);
            grant.topics = here
                .map(|((host, exchange), topic)| {
                    (exchange.as_str().into(), topic.expand(name, host))
                })
                .collect();
        }
        grant
    }

    /// Brings it up to date.
    #[inline]
    pub(crate) fn fresh(&mut self, accounts: &Accounts) -> &Self {
        if self.generation != accounts.generation.load(Acquire) {
            *self = Self::new(accounts, self.login.clone(), self.vhost.clone());
        }
        self
    }

    pub(crate) fn check_vhost(&self) -> Result<(), Refusal> {
        self.permission.as_ref().map(drop).ok_or_else(|| {
            let (vhost, user) = (&self.vhost, self.login.name());
            RefusalKind::NotAllowed
                .because(format!("access to vhost '{vhost}' refused for user '{user}'"))
        })
    }

    fn allows(&self, action: Action, name: &str) -> bool {
        self.permission
            .as_ref()
            .is_some_and(|permission| permission.allows(action, name.as_bytes()))
    }

    fn check(&self, action: Action, name: &str, resource: Resource<'_>) -> Result<(), Refusal> {
        if self.allows(action, name) { Ok(()) } else { Err(self.refusal(action, &resource)) }
    }

    #[cold]
    fn refusal(&self, action: Action, object: &dyn std::fmt::Display) -> Refusal {
        let user = self.login.name();
        RefusalKind::AccessRefused
            .because(format!("{action} access to {object} refused for user '{user}'"))
    }

    pub(crate) fn check_queue(&self, action: Action, name: &str) -> Result<(), Refusal> {
        self.check(action, name, Resource::queue(name, &self.vhost))
    }

    pub(crate) fn check_exchange(&self, action: Action, name: &str) -> Result<(), Refusal> {
        let name = if name.is_empty() { DEFAULT_EXCHANGE } else { name };
        self.check(action, name, Resource::exchange(name, &self.vhost))
    }

    #[inline]
    pub(crate) fn check_publishing(&mut self, exchange: &[u8]) -> Result<(), Refusal> {
        if !self.writable.as_ref().is_some_and(|writable| same(writable, exchange)) {
            self.check_exchange(Action::Write, &String::from_utf8_lossy(exchange))?;
            self.writable = Some(exchange.into());
        }
        Ok(())
    }

    /// The action to check for a passive declaration, for which any one permission will do.
    pub(crate) fn any_action(&self, name: &str) -> Action {
        let allowed = [Action::Write, Action::Read].into_iter().find(|&a| self.allows(a, name));
        allowed.unwrap_or(Action::Configure)
    }

    /// For a topic exchange. One without an entry is open.
    #[inline]
    pub(crate) fn check_topic(
        &self,
        action: Action,
        exchange: &str,
        key: &[u8],
    ) -> Result<(), Refusal> {
        if self.topics.get(exchange).is_none_or(|topic| topic.allows(action, key)) {
            return Ok(());
        }
        let (key, exchange) =
            (String::from_utf8_lossy(key), Resource::exchange(exchange, &self.vhost));
        Err(self.refusal(action, &format_args!("topic '{key}' in {exchange}")))
    }

    pub(crate) fn check_user_id(&self, claimed: &[u8]) -> Result<(), Refusal> {
        let user = self.login.name();
        if self.impersonates || claimed == user.as_bytes() {
            return Ok(());
        }
        let claimed = String::from_utf8_lossy(claimed);
        Err(RefusalKind::PreconditionFailed.because(format!(
            "user_id property set to '{claimed}' but authenticated user was '{user}'"
        )))
    }
}
