//! Frames of HTTP/2 (RFC 9113, section 6), for a [`Reply::raw`](crate::Reply::raw) that misbehaves.

/// The error code for none.
pub const NO_ERROR: u32 = 0;
/// The error code for a fault of the sender's own.
pub const INTERNAL_ERROR: u32 = 2;
/// The error code for a stream that was not processed.
pub const REFUSED_STREAM: u32 = 7;
/// The error code that asks for HTTP/1.1.
pub const HTTP_1_1_REQUIRED: u32 = 13;

/// Any frame.
pub fn frame(kind: u8, flags: u8, stream: u32, payload: &[u8]) -> Vec<u8> {
    [&(payload.len() as u32).to_be_bytes()[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat()
}

/// A DATA frame, which may end the stream.
pub fn data(stream: u32, bytes: &[u8], is_last: bool) -> Vec<u8> {
    frame(0, is_last.into(), stream, bytes)
}

/// A head, in a HEADERS frame and as many CONTINUATION frames as it takes. Names and values are under 127 bytes.
pub fn head(stream: u32, status: u16, fields: &[(&str, &str)]) -> Vec<u8> {
    let (status, mut block) = (status.to_string(), Vec::new());
    for (name, value) in [(":status", status.as_str())].iter().chain(fields) {
        block.extend(
            [&[0, name.len() as u8], name.as_bytes(), &[value.len() as u8], value.as_bytes()].concat(),
        );
    }
    let last = (block.len() - 1) >> 14;
    let piece =
        |(at, piece)| frame(if at == 0 { 1 } else { 9 }, if at == last { 4 } else { 0 }, stream, piece);
    block.chunks(1 << 14).enumerate().flat_map(piece).collect()
}

/// A RST_STREAM frame.
pub fn reset(stream: u32, code: u32) -> Vec<u8> {
    frame(3, 0, stream, &code.to_be_bytes())
}

/// A PING frame.
pub fn ping() -> Vec<u8> {
    frame(6, 0, 0, &[0; 8])
}

/// A GOAWAY frame, which says that no stream after `last_stream` was processed.
pub fn go_away(last_stream: u32, code: u32) -> Vec<u8> {
    frame(7, 0, 0, &[last_stream.to_be_bytes(), code.to_be_bytes()].concat())
}
