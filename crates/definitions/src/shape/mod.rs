//! One struct for each kind of object, as RabbitMQ writes it and as tolerant as RabbitMQ reads it.
//!
//! Names default to empty, so that a request can [`parse`](crate::parse) its body and fill them
//! in from its path. `new` describes what a node has, `check` changes nothing, and `apply` checks,
//! makes the change and says whether the object is new.

mod lenient;
mod limits;
mod parameter;
mod policy;
mod topology;
mod user;
mod vhost;

use std::sync::Arc;

use leveret_broker::Node;
use leveret_core::refusal::{Refusal, RefusalKind};

pub use self::limits::Limits;
pub use self::parameter::{GlobalParameter, OPERATOR_POLICY, Parameter, Setting, VHOST_LIMITS};
pub use self::policy::Policy;
pub(crate) use self::topology::QUEUE_TYPE;
pub use self::topology::{Binding, DestinationType, Exchange, Queue};
pub use self::user::{Permission, Secret, TopicPermission, User};
pub use self::vhost::{Metadata, Vhost};

pub(crate) fn existing_vhost(
    node: &Node,
    name: &str,
) -> Result<Arc<leveret_broker::Vhost>, Refusal> {
    node.vhost(name).ok_or_else(|| RefusalKind::NotFound.because("vhost_not_found"))
}
