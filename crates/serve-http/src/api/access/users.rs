//! Users.

use leveret_broker::{Account, Login};
use leveret_core::access::{PasswordHash, Tag};
use leveret_definitions::shape::User;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::call::{Call, Failure, Result, deleted, done, ok, stored};
use crate::guard::Caller;

/// The user in the path, or all if it has none.
pub(super) fn selected(call: &Call) -> Result<Vec<Account>> {
    match call.optional("user") {
        Some(name) => Ok(vec![call.node().account(name).ok_or_else(Failure::not_found)?]),
        None => Ok(call.node().accounts()),
    }
}

fn describe(account: &Account) -> Value {
    json!(User::new(&account.user))
}

pub(super) fn whoami(call: &Call) -> Result {
    ok(match &call.caller {
        Caller::User(Account { user, .. }) => {
            json!({"name": user.name, "tags": user.tags, "is_internal_user": true})
        }
        Caller::Operator => json!({
            "name": Login::Operator.name(),
            "tags": [Tag::Administrator.name()],
            "is_internal_user": false,
        }),
    })
}

pub(super) fn list(call: &Call) -> Result {
    call.list(selected(call)?.iter().map(describe))
}

pub(super) fn without_permissions(call: &Call) -> Result {
    call.list(selected(call)?.iter().filter(|user| user.permissions.is_empty()).map(describe))
}

pub(super) fn show(call: &Call) -> Result {
    call.show(describe(&call.node().account(call.param("user")).ok_or_else(Failure::not_found)?))
}

pub(super) fn put(call: &Call) -> Result {
    let _editing = call.server.editing.lock();
    stored(User { name: call.param("user").into(), ..call.read()? }.apply(call.node())?)
}

pub(super) fn delete(call: &Call) -> Result {
    let _editing = call.server.editing.lock();
    deleted(call.node().delete_user(call.param("user")))
}

pub(super) fn delete_many(call: &Call) -> Result {
    #[derive(Deserialize)]
    struct Names {
        users: Vec<String>,
    }
    let _editing = call.server.editing.lock();
    for name in call.read::<Names>()?.users {
        call.node().delete_user(&name);
    }
    done()
}

pub(super) fn hash_password(call: &Call) -> Result {
    let hash = PasswordHash::new(call.param("password"), call.node().settings().hashing);
    ok(json!({"ok": hash.to_base64()}))
}
