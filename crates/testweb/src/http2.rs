//! Puts a reply on a stream of HTTP/2.

use std::fmt::Write as _;
use std::future::poll_fn;
use std::time::Instant;

use bytes::Bytes;
use h2::server::SendResponse;
use h2::{Reason, RecvStream, SendStream};
use tokio::time::timeout;

use crate::reply::Ending;
use crate::{Hit, Reply};

const FRAME_SIZE: usize = 16 * 1024;

pub(crate) fn hit(request: &http::Request<RecvStream>, connection: usize) -> Hit {
    let target = request.uri().path_and_query().map(ToString::to_string).unwrap_or_default();
    let host = request.uri().authority().map(ToString::to_string).unwrap_or_default();
    let mut head = format!("{} {target} HTTP/2\r\nhost: {host}\r\n", request.method());
    for (name, value) in request.headers() {
        let _ = write!(head, "{name}: {}\r\n", String::from_utf8_lossy(value.as_bytes()));
    }
    let stream = Some(request.body().stream_id().as_u32());
    Hit {
        target,
        head: head + "\r\n",
        connection,
        stream,
        arrived: Instant::now(),
        ended: None,
        status: None,
    }
}

/// Sends `reply`, and calls `note_end` before its last bytes, or when the client has left.
pub(crate) async fn reply(mut respond: SendResponse<Bytes>, reply: Reply, note_end: impl FnOnce()) {
    if !reply.delay.is_zero() && timeout(reply.delay, poll_fn(|cx| respond.poll_reset(cx))).await.is_ok() {
        return note_end();
    }
    let Ok(mut stream) = respond.send_response(head(&reply), false) else { return note_end() };
    let Some(last) = all_but_last(&mut stream, &reply).await else { return note_end() };
    if matches!(reply.ending, Ending::Stall) {
        let _ = (stream.send_data(last, false), poll_fn(|cx| stream.poll_reset(cx)).await);
        return note_end();
    }
    note_end();
    let is_reset = matches!(reply.ending, Ending::Reset);
    let _ = stream.send_data(last, !is_reset);
    if is_reset {
        // A reset discards what is still queued.
        tokio::task::yield_now().await;
        stream.send_reset(Reason::INTERNAL_ERROR);
    }
}

/// Sends all of the body but its last piece, which it returns. `None` if the client has left.
async fn all_but_last(stream: &mut SendStream<Bytes>, reply: &Reply) -> Option<Bytes> {
    let size = reply.chunk.unwrap_or(if reply.drip.is_some() { 1 } else { FRAME_SIZE });
    let mut pending = Bytes::new();
    for piece in (0..reply.times).flat_map(|_| reply.body.chunks(size)) {
        if !pending.is_empty() {
            stream.reserve_capacity(1);
            while stream.capacity() == 0 {
                poll_fn(|cx| stream.poll_capacity(cx)).await?.ok()?;
            }
            stream.send_data(pending, false).ok()?;
        }
        if let Some(pause) = reply.drip {
            timeout(pause, poll_fn(|cx| stream.poll_reset(cx))).await.err()?;
        }
        pending = reply.body.slice_ref(piece);
    }
    Some(pending)
}

fn head(reply: &Reply) -> http::Response<()> {
    let status = reply.status.unwrap_or(200);
    let mut head = http::Response::builder().status(status);
    for (name, value) in reply.headers.iter().filter(|(name, _)| !name.eq_ignore_ascii_case("connection")) {
        head = head.header(name, value);
    }
    let has_length = head.headers_ref().is_some_and(|headers| headers.contains_key("content-length"));
    if reply.chunk.is_none() && !has_length && !matches!(status, 204 | 304) {
        head = head.header("content-length", reply.times.saturating_mul(reply.body.len() as u64));
    }
    head.body(()).expect("headers that HTTP/2 can carry")
}
