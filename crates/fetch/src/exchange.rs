//! A request and its answer.

use std::borrow::Cow;
use std::io::Read;
use std::net::IpAddr;
use std::time::SystemTime;

use bytes::Bytes;
use http::header::{CONTENT_ENCODING, TRANSFER_ENCODING};
use http::{HeaderMap, StatusCode, Version};
use url::Url;

use crate::Body;

/// A request and its answer, whole or cut.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Exchange {
    /// As given in the request.
    pub url: Url,
    /// When the exchange began.
    pub started: SystemTime,
    /// The server's address. `None` behind a proxy.
    pub address: Option<IpAddr>,
    /// The version of HTTP. With HTTP/2, both heads are written in the syntax of HTTP/1.1.
    pub version: Version,
    /// As sent, without secret headers, `Cookie`, `Authorization` or `Proxy-Authorization`.
    pub request_head: Bytes,
    /// The final head as it arrived, from its status line through its blank line. If the request
    /// carried secrets, the value of each `Set-Cookie` reads `REDACTED`. So does any secret of
    /// 8 bytes or more that the server echoes.
    pub response_head: Bytes,
    /// The answer's status.
    pub status: StatusCode,
    /// The answer's headers, without those that could not be read. Echoed secrets are redacted,
    /// except in `Location`, `Refresh`, `Retry-After` and `Set-Cookie`.
    pub headers: HeaderMap,
    /// With chunking removed, but still content-encoded.
    pub body: Body,
    /// Why the body is not whole.
    pub cut: Option<Cut>,
}

/// Why a body is not whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cut {
    /// It is longer than [`Request::max_body`](crate::Request::max_body).
    Length,
    /// It stalled, only dripped, or passed the timeout.
    Time,
    /// The connection ended early, or the chunks were broken.
    Disconnect,
    /// [`Request::wanted`](crate::Request::wanted) declined it.
    Unwanted,
    /// It is a stream with no end, such as a radio station, and this is a sample of it.
    Stream,
    /// It is a 206 with only a part of the file.
    Part,
}

impl Exchange {
    /// A whole answer from an archive, to be read as it was when it came. It has no heads.
    pub fn archived(
        url: Url,
        started: SystemTime,
        status: StatusCode,
        headers: HeaderMap,
        body: Bytes,
    ) -> Self {
        let (request_head, response_head) = (Bytes::new(), Bytes::new());
        Self {
            url,
            started,
            address: None,
            version: Version::HTTP_11,
            request_head,
            response_head,
            status,
            headers,
            body: Body::of(body),
            cut: None,
        }
    }

    /// The body with its content encoding removed, as [`frontier_coding::decode`] reads it.
    pub fn decoded(&self, limit: u64) -> impl Read + Send + use<> {
        frontier_coding::decode(&self.content_encoding(), self.body.reader(), limit)
    }

    /// All that [`decoded`](Self::decoded) gives, where that is quick: for a body in memory, which is plain or in sound
    /// gzip of up to `limit` bytes.
    pub fn decoded_at_once(&self, limit: u64) -> Option<Cow<'_, [u8]>> {
        let (bytes, encoding) = (self.body.as_bytes()?, self.content_encoding());
        match frontier_coding::is_encoded(&encoding) {
            true => frontier_coding::decode_at_once(&encoding, bytes, limit).map(Cow::Owned),
            false => Some(Cow::Borrowed(bytes)),
        }
    }

    /// Whether [`decoded`](Self::decoded) has an encoding to remove.
    pub fn is_encoded(&self) -> bool {
        frontier_coding::is_encoded(&self.content_encoding())
    }

    /// Only the chunks of a transfer coding such as `gzip, chunked` have been removed.
    fn content_encoding(&self) -> String {
        let values =
            [CONTENT_ENCODING, TRANSFER_ENCODING].into_iter().flat_map(|name| self.headers.get_all(name));
        values.filter_map(|value| value.to_str().ok()).collect::<Vec<_>>().join(",")
    }
}
