//! What a body itself, and a `Content-Range`, say about whether it is whole, where its framing says little or is wrong.

use std::io;

use frontier_coding::{GzipEnd, decode, gzip_end};
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_RANGE, TRANSFER_ENCODING};
use http::response::Parts;
use http::{HeaderMap, StatusCode, Version};

use crate::{Body, Cut};

/// Corrects `cut`, which is what the framing says. At most `limit` bytes are inflated for that.
pub(crate) async fn judge(parts: &Parts, body: &Body, cut: Option<Cut>, limit: u64) -> Option<Cut> {
    let is_coded = || is_gzipped(&parts.headers);
    let ends_at_close = || {
        parts.version < Version::HTTP_2
            && ![CONTENT_LENGTH, TRANSFER_ENCODING].iter().any(|it| parts.headers.contains_key(it))
    };
    let cut = match cut {
        // A file of its own, such as a WARC, may be cut just between two members.
        Some(Cut::Disconnect | Cut::Time)
            if is_coded() && end_of(body, true, limit).await == GzipEnd::Whole =>
        {
            None
        }
        None if ends_at_close() && may_be_gzip(body) => {
            (end_of(body, is_coded(), limit).await == GzipEnd::Cut).then_some(Cut::Disconnect)
        }
        cut => cut,
    };
    let is_part =
        || parts.status == StatusCode::PARTIAL_CONTENT && whole_length(&parts.headers) != Some(body.len());
    cut.or_else(|| is_part().then_some(Cut::Part))
}

/// Whether gzip is the last coding that was applied.
pub(crate) fn is_gzipped(headers: &HeaderMap) -> bool {
    let line = headers.get_all(CONTENT_ENCODING).iter().next_back().and_then(|line| line.to_str().ok());
    let last = line.and_then(|line| line.rsplit(',').next()).unwrap_or_default().trim();
    ["gzip", "x-gzip"].iter().any(|name| last.eq_ignore_ascii_case(name))
}

fn may_be_gzip(body: &Body) -> bool {
    body.as_bytes().is_none_or(|bytes| bytes.starts_with(&[0x1f, 0x8b]))
}

/// If gzip `is_coding`, a body that lacks only the trailer is not cut, since all of its content has come.
pub(crate) async fn end_of(body: &Body, is_coding: bool, limit: u64) -> GzipEnd {
    let body = body.clone();
    let decodes =
        move |body: &Body| io::copy(&mut decode("gzip", body.reader(), limit), &mut io::sink()).is_ok();
    let inflate = move || match gzip_end(body.reader(), limit) {
        GzipEnd::Cut if is_coding && decodes(&body) => GzipEnd::Unknown,
        end => end,
    };
    tokio::task::spawn_blocking(inflate).await.unwrap_or(GzipEnd::Unknown)
}

/// The file's length, if `Content-Range` covers all of it.
fn whole_length(headers: &HeaderMap) -> Option<u64> {
    let (last, total) =
        headers.get(CONTENT_RANGE)?.to_str().ok()?.strip_prefix("bytes 0-")?.split_once('/')?;
    last.parse::<u64>().ok()?.checked_add(1).filter(|length| total.parse() == Ok(*length))
}
