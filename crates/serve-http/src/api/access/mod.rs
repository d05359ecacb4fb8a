//! Virtual hosts, users, and what each may do.

mod limits;
mod permissions;
mod users;
mod vhosts;

use axum::Router;
use axum::routing::{delete, get, post, put};
use leveret_core::access::Tag::{Administrator, Management};

use crate::call::by;

pub(super) fn routes() -> Router {
    let admin = |handler| by(Administrator, handler);
    Router::new()
        .route("/whoami", get(by(Management, users::whoami)))
        .route("/users", get(admin(users::list)))
        .route("/users/without-permissions", get(admin(users::without_permissions)))
        .route("/users/bulk-delete", post(admin(users::delete_many)))
        .route(
            "/users/{user}",
            get(admin(users::show)).put(admin(users::put)).delete(admin(users::delete)),
        )
        .route("/auth/hash_password/{password}", get(admin(users::hash_password)))
        .route("/vhosts", get(by(Management, vhosts::list)))
        .route(
            "/vhosts/{vhost}",
            get(admin(vhosts::show)).put(admin(vhosts::put)).delete(admin(vhosts::delete)),
        )
        .route(
            "/vhosts/{vhost}/deletion/protection",
            post(admin(vhosts::protect)).delete(admin(vhosts::unprotect)),
        )
        .route("/permissions", get(admin(permissions::list)))
        .route("/users/{user}/permissions", get(admin(permissions::list)))
        .route("/vhosts/{vhost}/permissions", get(admin(permissions::list)))
        .route(
            "/permissions/{vhost}/{user}",
            get(admin(permissions::show))
                .put(admin(permissions::put))
                .delete(admin(permissions::delete)),
        )
        .route("/topic-permissions", get(admin(permissions::list_topics)))
        .route("/users/{user}/topic-permissions", get(admin(permissions::list_topics)))
        .route("/vhosts/{vhost}/topic-permissions", get(admin(permissions::list_topics)))
        .route(
            "/topic-permissions/{vhost}/{user}",
            get(admin(permissions::show_topics))
                .put(admin(permissions::put_topic))
                .delete(admin(permissions::delete_topics)),
        )
        .route(
            "/topic-permissions/{vhost}/{user}/{exchange}",
            delete(admin(permissions::delete_topics)),
        )
        .route("/vhost-limits", get(by(Management, limits::of_vhosts)))
        .route("/vhost-limits/{vhost}", get(by(Management, limits::of_vhosts)))
        .route(
            "/vhost-limits/{vhost}/{limit}",
            put(admin(limits::set_on_vhost)).delete(admin(limits::set_on_vhost)),
        )
        .route("/user-limits", get(by(Management, limits::of_users)))
        .route("/user-limits/{user}", get(by(Management, limits::of_users)))
        .route(
            "/user-limits/{user}/{limit}",
            put(admin(limits::set_on_user)).delete(admin(limits::set_on_user)),
        )
}
