//! Sends a body, or the range of it that was asked for, in bounded memory.

use std::io::{self, Read};
use std::ops::Range;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::{Duration, UNIX_EPOCH};

use bytes::Bytes;
use frontier_archive::Error;
use frontier_archive::captures::CaptureRef;
use frontier_replay::Replay;
use http_body_util::BodyExt;
use hyper::body::Frame;
use hyper::header::{ACCEPT_RANGES, CONTENT_LENGTH, CONTENT_RANGE, HeaderValue, LAST_MODIFIED};
use hyper::{HeaderMap, Method, StatusCode};
use tokio::sync::mpsc;

use crate::server::messages::{Head, Response, header_text, whole};

/// How much of an archived body is read at once.
const PIECE_BYTES: u64 = 256 << 10;
/// The most that a content coding may expand to, as for the current capture.
const MAX_DECODED_BYTES: u64 = 4 << 30;

#[expect(clippy::large_enum_variant, reason = "there is one for each request, and it is not kept")]
pub(super) enum Body {
    /// It depends on more than its capture, so it has no validator.
    Bytes(Vec<u8>),
    Archived(Replay, CaptureRef),
}

/// It blocks.
pub(super) fn respond(
    request: &Head,
    mut status: StatusCode,
    mut headers: HeaderMap,
    mut body: Body,
) -> Result<Response, Error> {
    let (length, date) = match &mut body {
        Body::Bytes(bytes) => (bytes.len() as u64, None),
        Body::Archived(replay, capture) => {
            let time = UNIX_EPOCH + Duration::from_millis(capture.unix_millis());
            (replay.open(*capture)?.decoded_length(MAX_DECODED_BYTES)?, Some(httpdate::fmt_http_date(time)))
        }
    };
    let is_dated = |name| header_text(request, name).map(|given| Some(given) == date.as_deref());
    let mut range = 0..length;
    if status == StatusCode::OK {
        headers.insert(ACCEPT_RANGES, HeaderValue::from_static("bytes"));
        headers.extend(date.as_deref().and_then(|date| Some((LAST_MODIFIED, date.try_into().ok()?))));
        let asked = header_text(request, "range").filter(|_| is_dated("if-range") != Some(false));
        let part;
        (status, range, part) = match asked.and_then(|asked| range_in(asked, length)) {
            _ if is_dated("if-modified-since") == Some(true) => (StatusCode::NOT_MODIFIED, 0..0, None),
            None => (status, range, None),
            Some(range) if range.is_empty() => (StatusCode::RANGE_NOT_SATISFIABLE, 0..0, Some("*".into())),
            Some(Range { start, end }) => {
                (StatusCode::PARTIAL_CONTENT, start..end, Some(format!("{start}-{}", end - 1)))
            }
        };
        headers.extend(
            part.and_then(|it| Some((CONTENT_RANGE, format!("bytes {it}/{length}").try_into().ok()?))),
        );
    }
    if !matches!(status, StatusCode::NOT_MODIFIED | StatusCode::NO_CONTENT) {
        headers.insert(CONTENT_LENGTH, (range.end - range.start).into());
    }
    let mut response = Response::new(match body {
        _ if request.method == Method::HEAD || range.is_empty() => whole(Bytes::new()),
        Body::Bytes(bytes) => whole(Bytes::from(bytes).slice(range.start as usize..range.end as usize)),
        Body::Archived(replay, capture) => Pieces::of(replay, capture, range).boxed_unsync(),
    });
    (*response.status_mut(), *response.headers_mut()) = (status, headers);
    Ok(response)
}

/// The one range that a `Range` header asks for, which is empty if it lies past the end. `None` for any other header.
fn range_in(header: &str, length: u64) -> Option<Range<u64>> {
    Some(match header.strip_prefix("bytes=")?.trim().split_once('-')? {
        ("", count) => length.saturating_sub(count.parse().ok()?)..length,
        (first, "") => first.parse().ok()?..length,
        (first, last) => first.parse().ok()?..length.min(last.parse::<u64>().ok()?.saturating_add(1)),
    })
}

/// A body that a thread of its own reads, since a client that stalls would hold one of the runtime's few.
struct Pieces(mpsc::Receiver<io::Result<Bytes>>);

impl Pieces {
    fn of(mut replay: Replay, capture: CaptureRef, range: Range<u64>) -> Self {
        let (sender, receiver) = mpsc::channel(1);
        // Without a thread the body ends before its length, which the client takes for the failure that it is.
        let _ = std::thread::Builder::new().spawn(move || {
            if let Err(error) = send(&mut replay, capture, range, &sender) {
                tracing::warn!("{error}");
                let _ = sender.blocking_send(Err(error));
            }
        });
        Self(receiver)
    }
}

fn send(
    replay: &mut Replay,
    capture: CaptureRef,
    range: Range<u64>,
    sender: &mpsc::Sender<io::Result<Bytes>>,
) -> io::Result<()> {
    let mut capture = replay.open(capture).map_err(io::Error::other)?;
    let mut body = capture.decoded(MAX_DECODED_BYTES);
    let mut at = 0;
    while at < range.end && !sender.is_closed() {
        let stop = if at < range.start { range.start } else { range.end };
        let mut piece = vec![0; PIECE_BYTES.min(stop - at) as usize];
        body.read_exact(&mut piece)?;
        at += piece.len() as u64;
        if at == range.end {
            // A read at the body's end checks the record, before the client has all that it waits for.
            let _ = body.read(&mut [0])?;
        }
        if at > range.start {
            let _ = sender.blocking_send(Ok(piece.into()));
        }
    }
    Ok(())
}

impl hyper::body::Body for Pieces {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        self.0.poll_recv(context).map(|piece| piece.map(|piece| piece.map(Frame::data)))
    }
}
