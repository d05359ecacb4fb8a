//! Opens the node that a configuration describes, and gives it its first users.

use std::sync::Arc;
use std::time::{Instant, SystemTime};

use leveret_broker::{Budget, Chores, Clock, Node, Settings};
use leveret_core::access::{Hashing, PasswordHash, Permission, User};
use leveret_core::units::Millis;
use leveret_store::RealDisk;
use tracing::warn;

use super::{BrokerError, definitions};
use crate::config::Config;
use crate::machine;

/// Unless that is more than a tenth of the disk.
const DISK_FREE_LIMIT: u64 = 50_000_000;

struct SystemClock(Instant);

impl Clock for SystemClock {
    fn now(&self) -> Millis {
        Millis(SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as u64))
    }

    fn steady_micros(&self) -> u64 {
        self.0.elapsed().as_micros() as u64
    }
}

pub(super) fn hashing(config: &Config) -> Result<Hashing, BrokerError> {
    Hashing::parse(&config.password_hashing)
        .map_err(BrokerError::setting("password_hashing_module"))
}

pub(super) fn default_permission(config: &Config) -> Result<Permission, BrokerError> {
    let [configure, write, read] = &config.default_permissions;
    Permission::new(configure, write, read).map_err(BrokerError::setting("default_permissions"))
}

pub(super) fn open(config: &Config) -> Result<(Arc<Node>, Chores), BrokerError> {
    let unfinished = config.data_dir.join(leveret_admin::INCOMPLETE_BACKUP);
    if unfinished.exists() {
        return Err(BrokerError::IncompleteBackup(unfinished));
    }
    let disk = Arc::new(RealDisk::open(&config.data_dir)?);
    let size = rustix::fs::statvfs(&config.data_dir).map_err(std::io::Error::from);
    let size = size.map_err(BrokerError::system("measure the data folder's disk"))?;
    let (disk_bytes, memory) =
        (size.f_frsize.saturating_mul(size.f_blocks), machine::total_memory());
    let memory_limit = config.memory_limit.bytes(memory);
    let disk_free_limit = config.disk_free_limit.map(|limit| limit.bytes(memory));
    let budget = Budget::fit(memory_limit.min(memory), disk_bytes);
    let settings = Settings {
        node_name: config.node_name.clone(),
        cluster_name: config.cluster_name.clone(),
        loopback_users: config.loopback_users.clone(),
        hashing: hashing(config)?,
        default_queue_type: config.default_queue_type.clone(),
        connection_max: config.connection_max,
        vhost_max: config.vhost_max,
        memory_limit,
        disk_free_limit: disk_free_limit.unwrap_or(DISK_FREE_LIMIT.min(disk_bytes / 10)),
        disk_reserve: budget.disk_reserve(),
        budget,
    };
    Ok(Node::open(disk, Arc::new(SystemClock(Instant::now())), settings)?)
}

/// As in RabbitMQ, definitions take the place of the default user and virtual host.
pub(super) fn set_up(node: &Arc<Node>, config: &Config) -> Result<(), BrokerError> {
    if config.definitions.is_none() {
        return add_defaults(node, config);
    }
    definitions::import(node, config)?;
    if node.cluster_id().is_none() {
        node.finish_first_start();
    }
    node.sync()?;
    let defaults = Config::default();
    if config.default_user != defaults.default_user
        || config.default_pass != defaults.default_pass
        || config.default_vhost != defaults.default_vhost
    {
        warn!(
            "default_user, default_pass and default_vhost have no effect when definitions are \
             imported at start; put the user and the vhost in the definitions"
        );
    }
    if node.accounts().is_empty() {
        warn!("no client can log in, since there are no users; add one to the definitions");
    }
    Ok(())
}

/// They are made once, in a new data folder.
fn add_defaults(node: &Node, config: &Config) -> Result<(), BrokerError> {
    let (name, password) = (&config.default_user, config.default_pass.expose());
    if node.cluster_id().is_some() {
        let is_configured = config.default_pass != Config::default().default_pass;
        let is_current =
            || node.account(name).is_some_and(|a| a.user.password.verify(password.as_bytes()));
        if is_configured && !is_current() {
            warn!(
                "default_user and default_pass have no effect, since this data folder has its \
                 users already; change them with `leveret users`"
            );
        }
        return Ok(());
    }
    node.put_vhost(&config.default_vhost, |_| ()).map_err(BrokerError::setting("default_vhost"))?;
    node.put_user(User {
        name: name.clone(),
        password: PasswordHash::new(password, node.settings().hashing),
        tags: config.default_user_tags.clone(),
        limits: Default::default(),
    });
    node.set_permission(name, &config.default_vhost, default_permission(config)?)
        .map_err(BrokerError::setting("default_user"))?;
    node.finish_first_start();
    Ok(())
}
