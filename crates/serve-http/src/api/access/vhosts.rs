//! Virtual hosts.

use leveret_broker::Vhost;
use leveret_definitions::shape;
use serde_json::{Value, json};

use crate::call::{Call, Failure, Result, deleted, done, merge, stored};
use crate::guard::Caller;
use crate::history::{Rates, Reading};
use crate::listing::Item;

struct Shown<'a>(&'a Vhost, &'a Call, &'a Rates<'a>);

impl Item for Shown<'_> {
    fn identity(&self) -> (&str, &str) {
        ("", self.0.name())
    }

    fn describe(&self) -> Value {
        let Self(vhost, call, rates) = self;
        let mut settings = vhost.settings();
        let usual_type = &call.node().settings().default_queue_type;
        settings.default_queue_type.get_or_insert_with(|| usual_type.clone());
        let mut description = json!(shape::Vhost::new(vhost.name(), &settings));
        let state = json!({
            "tracing": false,
            "protected_from_deletion": false,
            "cluster_state": {call.node_name(): "running"},
        });
        merge(&mut description, state);
        rates.add(&mut description, &Reading::vhost(vhost, |_, _| ()));
        description
    }
}

pub(super) fn list(call: &Call) -> Result {
    let rates = Rates::wanted_by(call)?;
    call.list(call.vhosts_if(Caller::may_watch)?.iter().map(|vhost| Shown(vhost, call, &rates)))
}

pub(super) fn show(call: &Call) -> Result {
    call.show(Shown(&*call.vhost()?, call, &Rates::wanted_by(call)?).describe())
}

pub(super) fn put(call: &Call) -> Result {
    let _editing = call.server.editing.lock();
    let vhost = shape::Vhost { name: call.param("vhost").into(), ..call.read()? };
    if let Some(key) = vhost.ineffective_keys().next() {
        return Err(unsupported(key));
    }
    stored(vhost.apply(call.node(), &call.caller.login())?)
}

pub(super) fn delete(call: &Call) -> Result {
    let _editing = call.server.editing.lock();
    deleted(call.node().delete_vhost(call.param("vhost")))
}

pub(super) fn protect(_: &Call) -> Result {
    Err(unsupported("protected_from_deletion"))
}

pub(super) fn unprotect(call: &Call) -> Result {
    call.vhost().and_then(|_| done())
}

fn unsupported(key: &str) -> Failure {
    Failure::bad_request(format!("Leveret's virtual hosts have no {key}; leave it off"))
}
