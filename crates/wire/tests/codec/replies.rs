use amq_protocol::protocol::{AMQPHardError, AMQPSoftError};
use leveret_wire::reply::ReplyCode::*;

#[test]
fn error_codes_agree_with_amq_protocol() {
    let errors = [
        ContentTooLarge,
        NoRoute,
        NoConsumers,
        ConnectionForced,
        InvalidPath,
        AccessRefused,
        NotFound,
        ResourceLocked,
        PreconditionFailed,
        FrameError,
        SyntaxError,
        CommandInvalid,
        ChannelError,
        UnexpectedFrame,
        ResourceError,
        NotAllowed,
        NotImplemented,
        InternalError,
    ];
    for error in errors {
        let their_name = if error.closes_connection() {
            AMQPHardError::from_id(error.code()).map(|hard| format!("{hard:?}"))
        } else {
            AMQPSoftError::from_id(error.code()).map(|soft| format!("{soft:?}"))
        };
        assert_eq!(their_name, Some(error.name().replace('_', "")));
    }
}

#[test]
fn a_text_is_cut_between_characters_only_when_it_does_not_fit() {
    let fits = "x".repeat(243);
    assert_eq!(NotFound.text(&fits), format!("NOT_FOUND - {fits}"));
    assert_eq!(NotFound.text(&"x".repeat(244)), format!("NOT_FOUND - {}...", "x".repeat(240)));
    assert_eq!(NoRoute.text(&"队".repeat(90)), format!("NO_ROUTE - {}...", "队".repeat(80)));
}
