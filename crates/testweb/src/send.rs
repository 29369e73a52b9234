//! Puts a reply on the wire.

use std::io::{self, Write as _};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use crate::Reply;
use crate::reply::Ending;

const WRITE_SIZE: usize = 64 * 1024;

/// Sends `reply`, and calls `note_end` before its last bytes, so that no client can finish ahead of the log.
pub(crate) async fn reply(
    socket: &mut (impl AsyncRead + AsyncWrite + Unpin),
    reply: &Reply,
    note_end: impl FnOnce(),
) -> io::Result<Ending> {
    let last = all_but_last(socket, reply).await;
    if let (Ending::Stall, Ok(last)) = (reply.ending, &last) {
        let _ = write(socket, last).await;
        departure(socket).await;
        note_end();
    } else {
        note_end();
        write(socket, &last?).await?;
    }
    Ok(reply.ending)
}

/// Sends all of `reply` but its last bytes, which it returns.
async fn all_but_last(
    socket: &mut (impl AsyncRead + AsyncWrite + Unpin),
    reply: &Reply,
) -> io::Result<Vec<u8>> {
    pause(socket, reply.delay).await?;
    let mut pending = head(reply)?;
    let size = reply.chunk.unwrap_or(if reply.drip.is_some() { 1 } else { WRITE_SIZE });
    for piece in (0..reply.times).flat_map(|_| reply.body.chunks(size)) {
        if pending.len() >= WRITE_SIZE || reply.drip.is_some() {
            write(socket, &pending).await?;
            pending.clear();
            pause(socket, reply.drip.unwrap_or_default()).await?;
        }
        if reply.chunk.is_some() {
            write!(pending, "{:x}\r\n", piece.len())?;
        }
        pending.extend_from_slice(piece);
        if reply.chunk.is_some() {
            pending.extend_from_slice(b"\r\n");
        }
    }
    if reply.chunk.is_some() {
        pending.extend_from_slice(b"0\r\n\r\n");
    }
    Ok(pending)
}

async fn write(socket: &mut (impl AsyncWrite + Unpin), bytes: &[u8]) -> io::Result<()> {
    socket.write_all(bytes).await?;
    socket.flush().await
}

/// Returns when the client has left.
async fn departure(socket: &mut (impl AsyncRead + Unpin)) {
    while socket.read_u8().await.is_ok() {}
}

async fn pause(socket: &mut (impl AsyncRead + Unpin), time: Duration) -> io::Result<()> {
    if !time.is_zero() && tokio::time::timeout(time, departure(socket)).await.is_ok() {
        return Err(io::ErrorKind::ConnectionAborted.into());
    }
    Ok(())
}

fn head(reply: &Reply) -> io::Result<Vec<u8>> {
    let mut head = Vec::with_capacity(256 + reply.body.len().min(WRITE_SIZE));
    let Some(status) = reply.status else { return Ok(head) };
    let reason = http::StatusCode::from_u16(status).ok().and_then(|status| status.canonical_reason());
    write!(head, "HTTP/1.1 {status} {}\r\n", reason.unwrap_or("Unknown"))?;
    for (name, value) in &reply.headers {
        write!(head, "{name}: {value}\r\n")?;
    }
    let has_length = reply.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("content-length"));
    if reply.chunk.is_some() {
        write!(head, "Transfer-Encoding: chunked\r\n")?;
    } else if !has_length && !matches!(status, 204 | 304) {
        write!(head, "Content-Length: {}\r\n", reply.times.saturating_mul(reply.body.len() as u64))?;
    }
    write!(head, "\r\n")?;
    Ok(head)
}
