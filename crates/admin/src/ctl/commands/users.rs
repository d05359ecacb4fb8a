//! Users and their passwords.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::api::{Secret, route};
use crate::ctl::call::Call;
use crate::ctl::cells::Style;
use crate::ctl::exit;
use crate::ctl::listing::Listing;
use crate::ctl::spec::Spec;
use crate::error::{Error, Result};

pub const COMMANDS: &[Spec] = &[
    Spec::run(
        "add_user username secret? --pre-hashed-password",
        "Adding user \"{username}\" ...",
        add,
    ),
    Spec::delete("delete_user username", "Deleting user \"{username}\" ...", "users/{username}")
        .if_no_user(exit::OK),
    Spec::run(
        "change_password username secret?",
        "Changing password for user \"{username}\" ...",
        |call| {
            let secret = Secret::Password(call.password()?);
            call.client()?.set_secret(call.text("username"), secret)
        },
    ),
    Spec::run("clear_password username", "Clearing password for user \"{username}\" ...", |call| {
        call.client()?.set_secret(call.text("username"), Secret::None)
    }),
    Spec::run(
        "authenticate_user username secret?",
        "Authenticating user \"{username}\" ...",
        authenticate,
    ),
    Spec::run("hash_password secret?", "", hash),
    Spec::run(
        "set_user_tags username tag*",
        "Setting tags for user \"{username}\" to [{tag}] ...",
        |call| call.client()?.set_tags(call.text("username"), &call.many("tag")),
    ),
    Spec::list(
        "list_users",
        "Listing users ...",
        Listing::new("users", "user tags")
            .mapping(&[("user", "name", Style::Plain), ("tags", "tags", Style::Tags)]),
    ),
];

fn add(call: &mut Call) -> Result {
    let password = call.password()?;
    let secret = if call.switch("--pre-hashed-password") {
        if BASE64_STANDARD.decode(&password).is_err() {
            return Err(Error::Failed(
                "Could not Base64 decode provided password hash value".into(),
            ));
        }
        Secret::Hash(password)
    } else {
        Secret::Password(password)
    };
    call.client()?.add_user(call.text("username"), secret, &[]).map_err(|error| match error {
        Error::Refused(reason) => Error::Coded(exit::SOFTWARE, reason),
        other => other,
    })?;
    call.inform(
        "Done. Don't forget to grant the user permissions to some virtual hosts! \
         See 'rabbitmqctl help set_permissions' to learn more.",
    );
    Ok(())
}

fn authenticate(call: &mut Call) -> Result {
    let password = call.password()?;
    let user = call.text("username");
    let login = json!({"username": user, "password": password});
    match call.client()?.post(&route(&["leveret", "authenticate"]), &login) {
        Err(Error::Refused(reason)) => {
            return Err(Error::Failed(format!("failed to authenticate user \"{user}\": {reason}")));
        }
        other => other?,
    };
    call.inform("Success");
    Ok(())
}

fn hash(call: &mut Call) -> Result {
    let banner = format!(
        "Will hash {}",
        match call.optional("secret") {
            Some(password) => format!("password {password}"),
            None => "provided password".into(),
        }
    );
    call.inform(&banner);
    let password = call.password()?;
    let mut salt = [0; 4];
    getrandom::fill(&mut salt)
        .map_err(|cause| Error::Failed(format!("cannot draw a salt: {cause}")))?;
    call.answer(&salted_hash(salt, &password))
}

fn salted_hash(salt: [u8; 4], password: &str) -> String {
    let digest = Sha256::new().chain_update(salt).chain_update(password).finalize();
    BASE64_STANDARD.encode([&salt[..], &digest[..]].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hash_equals_the_one_that_rabbitmq_made_with_the_same_salt() {
        let theirs = "DKtF4cIiZ42s3YyoNw+y76/QXXGGbMQBBwVH2mVzql0d18lm";
        assert_eq!(salted_hash([0x0c, 0xab, 0x45, 0xe1], "abc"), theirs);
    }
}
