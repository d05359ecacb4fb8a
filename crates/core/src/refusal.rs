//! Why the broker said no. Each front door turns the kind into its own error code.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RefusalKind {
    AccessRefused,
    NotFound,
    ResourceLocked,
    PreconditionFailed,
    NotAllowed,
    NotImplemented,
    /// Not the client's fault: a damaged file, say.
    InternalError,
}

/// The text is worded as RabbitMQ words it, because applications match on it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text}")]
pub struct Refusal {
    pub kind: RefusalKind,
    pub text: String,
}

impl RefusalKind {
    pub fn because(self, text: impl Into<String>) -> Refusal {
        Refusal { kind: self, text: text.into() }
    }
}

/// An object as error texts name it: `queue 'orders' in vhost '/'`.
#[derive(Clone, Copy, Debug)]
pub struct Resource<'a> {
    kind: &'static str,
    name: &'a str,
    vhost: &'a str,
}

impl<'a> Resource<'a> {
    pub fn queue(name: &'a str, vhost: &'a str) -> Self {
        Self { kind: "queue", name, vhost }
    }

    pub fn exchange(name: &'a str, vhost: &'a str) -> Self {
        Self { kind: "exchange", name, vhost }
    }

    pub fn not_found(self) -> Refusal {
        RefusalKind::NotFound.because(format!("no {self}"))
    }
}

impl std::fmt::Display for Resource<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} '{}' in vhost '{}'", self.kind, self.name, self.vhost)
    }
}
