use leveret_wire::DecodeError;
use leveret_wire::frame::{self, ContentHeader, Frame, FrameKind};

fn split(mut input: &[u8]) -> Vec<Frame<'_>> {
    let mut frames = Vec::new();
    while !input.is_empty() {
        let frame = frame::parse(input, usize::MAX).unwrap().unwrap();
        input = &input[frame.wire_len()..];
        frames.push(frame);
    }
    frames
}

#[test]
fn a_frame_appears_only_once_it_is_whole() {
    let bytes = b"\x03\x01\x02\x00\x00\x00\x02hi\xce";
    for len in 0..bytes.len() {
        assert_eq!(frame::parse(&bytes[..len], 2), Ok(None));
    }
    let whole = Frame { kind: FrameKind::Body, channel: 0x0102, payload: b"hi" };
    assert_eq!(frame::parse(bytes, 2), Ok(Some(whole)));
}

#[test]
fn a_bad_type_or_size_is_refused_before_the_payload_arrives() {
    assert_eq!(frame::parse(&[4, 0, 0, 0, 0, 0, 9], 16), Err(DecodeError::UnknownFrameType(4)));
    let too_large = DecodeError::FrameTooLarge { size: 17, max: 16 };
    assert_eq!(frame::parse(&[3, 0, 0, 0, 0, 0, 17], 16), Err(too_large));
}

#[test]
fn a_bad_end_octet_is_refused() {
    assert_eq!(frame::parse(&[8, 0, 0, 0, 0, 0, 0, 5], 16), Err(DecodeError::BadFrameEnd(5)));
}

#[test]
fn a_heartbeat_is_an_empty_frame_on_channel_zero() {
    let mut out = Vec::new();
    frame::write_heartbeat(&mut out);
    assert_eq!(out, [8, 0, 0, 0, 0, 0, 0, 0xce]);
    assert_eq!(split(&out), [Frame { kind: FrameKind::Heartbeat, channel: 0, payload: &[] }]);
}

#[test]
fn a_body_is_split_to_fit_frame_max() {
    for (body_len, frame_max, sizes) in [
        (0, 4096, &[][..]),
        (4088, 4096, &[4088]),
        (4089, 4096, &[4088, 1]),
        (8176, 4096, &[4088, 4088]),
        (200_000, 0, &[200_000]),
        (2, 8, &[1, 1]),
    ] {
        let body: Vec<_> = (0..body_len).map(|index| index as u8).collect();
        let mut out = Vec::new();

        frame::write_content(&mut out, 5, &[0, 0], &body, frame_max);

        let frames = split(&out);
        let (header, pieces) = frames.split_first().unwrap();
        assert_eq!((header.kind, header.channel), (FrameKind::Header, 5));
        assert_eq!(ContentHeader::parse(header.payload).unwrap().body_size, body_len);
        assert!(pieces.iter().all(|piece| piece.kind == FrameKind::Body && piece.channel == 5));
        let payloads: Vec<_> = pieces.iter().map(|piece| piece.payload).collect();
        assert_eq!(payloads.iter().map(|payload| payload.len()).collect::<Vec<_>>(), sizes);
        assert_eq!(payloads.concat(), body);
    }
}
