//! Adds, changes and deletes virtual hosts.

use std::sync::Arc;

use leveret_core::refusal::{Refusal, RefusalKind};
use leveret_store::Change;
use tracing::info;

use super::Tables;
use crate::connections::reached;
use crate::queue::Work;
use crate::storage::{Row, keys};
use crate::{LiveQueue, Node, Notice, Vhost, VhostSettings};

/// What `connection.open` can carry.
const LONGEST_NAME: usize = 255;

impl Node {
    pub fn vhost(&self, name: &str) -> Option<Arc<Vhost>> {
        self.vhosts.read().get(name).cloned()
    }

    /// In order of name.
    pub fn vhosts(&self) -> Vec<Arc<Vhost>> {
        self.vhosts.read().values().cloned().collect()
    }

    /// The hidden ones too.
    pub(crate) fn all_queues(&self) -> Vec<Arc<LiveQueue>> {
        let mut queues = Vec::new();
        for vhost in self.vhosts() {
            queues.extend(vhost.tables.read().all_queues().cloned());
        }
        queues
    }

    /// Adds the virtual host if need be, has `edit` change its settings, and says if it is new.
    pub fn put_vhost(
        &self,
        name: &str,
        edit: impl FnOnce(&mut VhostSettings),
    ) -> Result<bool, Refusal> {
        let refuse = |why: String| Err(RefusalKind::PreconditionFailed.because(why));
        let mut vhosts = self.vhosts.write();
        let is_new = !vhosts.contains_key(name);
        if is_new && !(1..=LONGEST_NAME).contains(&name.len()) {
            return refuse(format!("the name of a vhost has 1 to {LONGEST_NAME} bytes"));
        }
        if is_new && let Some(limit) = reached(self.settings.vhost_max, vhosts.len() as u64) {
            return refuse(format!(
                "cannot create vhost '{name}': vhost limit of {limit} is reached"
            ));
        }
        let vhost = vhosts.entry(name.into());
        let mut tables = vhost.or_insert_with(|| Vhost::new(name, Default::default())).edit()?;
        edit(&mut tables.settings);
        let row = Row::Vhost { name: name.into(), settings: tables.settings.clone() };
        self.save(&mut tables, row.put());
        info!(vhost = name, "vhost {}", if is_new { "added" } else { "changed" });
        Ok(is_new)
    }

    /// With all that is in it, and its connections. Says whether there was such a host.
    pub fn delete_vhost(&self, name: &str) -> bool {
        let was_there = self.work(|work| {
            let (mut accounts, mut vhosts) = (self.accounts.by_name.write(), self.vhosts.write());
            let Some(vhost) = vhosts.remove(name) else { return false };
            let mut tables = vhost.tables.write();
            for queue in tables.all_queues() {
                self.close(work, queue, &mut queue.state.lock());
            }
            self.totals.lock().churn.queues_deleted += tables.queue_count() as u64;
            tables.forget_queues(name);
            tables.is_deleted = true;
            let permissions = accounts.values_mut().flat_map(|account| account.forget_vhost(name));
            for change in permissions.chain([keys::vhost(name).delete_all()]) {
                work.entries.add_change(change);
            }
            self.append(work);
            self.accounts.note_change();
            true
        });
        if was_there {
            info!(vhost = name, "vhost deleted");
            let notice = Notice::Close(format!("vhost '{name}' is down"));
            self.notify(|entry| &*entry.vhost == name, &notice);
        }
        was_there
    }

    /// Journals one change to the locked `tables`.
    pub(super) fn save(&self, tables: &mut Tables, change: Change) {
        tables.changed_at = self.storage.log.save([change]);
    }

    /// Journals the changes to the locked `tables` that `work` has gathered.
    pub(super) fn save_work(&self, tables: &mut Tables, work: &mut Work) {
        self.append(work);
        tables.changed_at = tables.changed_at.max(work.journaled);
    }
}
