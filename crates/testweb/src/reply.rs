//! What a server answers, well or badly.

use std::fmt::{Display, Write as _};
use std::io::Write as _;
use std::time::Duration;

use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;

/// An answer. Start from a constructor and chain changes.
///
/// Over HTTP/2, a chunk is a DATA frame, a close is a GOAWAY, a reset or a stall befalls the stream, and
/// [`raw`](Self::raw) bytes are [`frames`](crate::frames).
#[derive(Clone, Debug)]
#[must_use]
pub struct Reply {
    /// `None` sends the body with no head.
    pub(crate) status: Option<u16>,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) body: Bytes,
    /// How often the body is sent.
    pub(crate) times: u64,
    pub(crate) chunk: Option<usize>,
    pub(crate) delay: Duration,
    pub(crate) drip: Option<Duration>,
    pub(crate) ending: Ending,
}

/// What becomes of the connection after the answer.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Ending {
    Keep,
    Close,
    Reset,
    Stall,
}

impl Reply {
    /// An empty answer with this status.
    pub fn status(status: u16) -> Self {
        Self {
            status: Some(status),
            headers: Vec::new(),
            body: Bytes::new(),
            times: 1,
            chunk: None,
            delay: Duration::ZERO,
            drip: None,
            ending: Ending::Keep,
        }
    }

    /// A 200 with this content type and body.
    pub fn bytes(content_type: &str, body: impl Into<Bytes>) -> Self {
        Self { body: body.into(), ..Self::status(200) }.header("Content-Type", content_type)
    }

    /// A 200 of plain text.
    pub fn text(text: impl Into<String>) -> Self {
        Self::bytes("text/plain; charset=utf-8", text.into())
    }

    /// A 200 of HTML.
    pub fn html(html: impl Into<String>) -> Self {
        Self::bytes("text/html; charset=utf-8", html.into())
    }

    /// An HTML page with these links, which are written as given.
    pub fn page(links: impl IntoIterator<Item: Display>) -> Self {
        let mut html = String::from("<!doctype html><title>Page</title>\n");
        for link in links {
            let _ = writeln!(html, "<a href=\"{link}\">link</a>");
        }
        Self::html(html)
    }

    /// A 302 to `location`.
    pub fn redirect(location: impl Display) -> Self {
        Self::status(302).header("Location", location)
    }

    /// Exactly these bytes, head included, and then a close.
    pub fn raw(bytes: impl Into<Bytes>) -> Self {
        Self { status: None, body: bytes.into(), ..Self::status(200) }.then_close()
    }

    /// No answer: the connection is closed.
    pub fn hang_up() -> Self {
        Self::raw("")
    }

    /// No answer: the connection is reset.
    pub fn reset() -> Self {
        Self::hang_up().then_reset()
    }

    /// No answer: the connection stays open until the client leaves.
    pub fn silent() -> Self {
        Self::hang_up().then_stall()
    }

    /// A 200 whose body never ends.
    pub fn endless() -> Self {
        Self::html("<p>and so on\n".repeat(1024)).chunked(usize::MAX).repeated(u64::MAX)
    }

    /// Changes the status.
    pub fn with_status(self, status: u16) -> Self {
        Self { status: Some(status), ..self }
    }

    /// Adds a header. A `Content-Type` replaces the earlier one, and a `Content-Length` the true one.
    pub fn header(mut self, name: &str, value: impl Display) -> Self {
        if name.eq_ignore_ascii_case("content-type") {
            self.headers.retain(|(earlier, _)| !earlier.eq_ignore_ascii_case(name));
        }
        self.headers.push((name.into(), value.to_string()));
        self
    }

    /// Compresses the body, and says so in `Content-Encoding`.
    pub fn gzip(self) -> Self {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        let body = encoder.write_all(&self.body).and_then(|()| encoder.finish()).expect("a write to memory");
        Self { body: body.into(), ..self }.header("Content-Encoding", "gzip")
    }

    /// Sends the body so many times over, which makes a huge one from little memory.
    pub fn repeated(self, times: u64) -> Self {
        Self { times, ..self }
    }

    /// Sends the body in chunks of at most `size` bytes.
    pub fn chunked(self, size: usize) -> Self {
        Self { chunk: Some(size), ..self }
    }

    /// Waits before answering.
    pub fn delay(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Waits `pause` before each byte of the body, or each chunk if it is chunked.
    pub fn dripping(self, pause: Duration) -> Self {
        Self { drip: Some(pause), ..self }
    }

    /// Closes the connection afterwards, unannounced.
    pub fn then_close(self) -> Self {
        Self { ending: Ending::Close, ..self }
    }

    /// Resets the connection afterwards.
    pub fn then_reset(self) -> Self {
        Self { ending: Ending::Reset, ..self }
    }

    /// Says nothing more until the client leaves.
    pub fn then_stall(self) -> Self {
        Self { ending: Ending::Stall, ..self }
    }

    /// Waits for another request afterwards, as all but [`raw`](Self::raw) answers do anyway.
    pub fn then_keep(self) -> Self {
        Self { ending: Ending::Keep, ..self }
    }
}
