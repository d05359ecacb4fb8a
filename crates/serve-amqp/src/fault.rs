//! Why a channel or a connection is closed.

use leveret_core::refusal::{Refusal, RefusalKind};
use leveret_wire::DecodeError;
use leveret_wire::frame::write_method;
use leveret_wire::method::{Method, MethodId};
use leveret_wire::reply::ReplyCode;

pub(crate) type Result<T = ()> = std::result::Result<T, Box<Fault>>;

#[derive(Debug)]
pub(crate) struct Fault {
    pub(crate) code: ReplyCode,
    pub(crate) detail: String,
    /// The method that failed, or zeros.
    pub(crate) method: MethodId,
}

#[cold]
pub(crate) fn fault(code: ReplyCode, detail: impl Into<String>) -> Box<Fault> {
    Box::new(Fault { code, detail: detail.into(), method: MethodId::default() })
}

#[cold]
pub(crate) fn precondition(detail: impl Into<String>) -> Box<Fault> {
    fault(ReplyCode::PreconditionFailed, detail)
}

impl Fault {
    #[cold]
    pub(crate) fn during(mut self: Box<Self>, method: MethodId) -> Box<Self> {
        self.method = method;
        self
    }

    pub(crate) fn text(&self) -> String {
        self.code.text(&self.detail)
    }

    /// Writes `channel.close`, or on channel 0 `connection.close`.
    pub(crate) fn write(&self, out: &mut Vec<u8>, channel: u16) {
        let (reply_code, reply_text) = (self.code.code(), &self.text());
        let MethodId { class: class_id, method: method_id } = self.method;
        let close = match channel {
            0 => Method::ConnectionClose { reply_code, reply_text, class_id, method_id },
            _ => Method::ChannelClose { reply_code, reply_text, class_id, method_id },
        };
        write_method(out, channel, &close);
    }
}

impl From<Refusal> for Box<Fault> {
    #[cold]
    fn from(Refusal { kind, text }: Refusal) -> Self {
        let code = match kind {
            RefusalKind::AccessRefused => ReplyCode::AccessRefused,
            RefusalKind::NotFound => ReplyCode::NotFound,
            RefusalKind::ResourceLocked => ReplyCode::ResourceLocked,
            RefusalKind::PreconditionFailed => ReplyCode::PreconditionFailed,
            RefusalKind::NotAllowed => ReplyCode::NotAllowed,
            RefusalKind::NotImplemented => ReplyCode::NotImplemented,
            RefusalKind::InternalError => ReplyCode::InternalError,
        };
        fault(code, text)
    }
}

impl From<DecodeError> for Box<Fault> {
    #[cold]
    fn from(error: DecodeError) -> Self {
        fault(ReplyCode::FrameError, error.to_string())
    }
}
