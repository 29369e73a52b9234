//! Finding secrets that a server echoes in its answer's head.

use std::ops::Range;

use bytes::Bytes;
use data_encoding::BASE64;
use http::header::{COOKIE, LOCATION, REFRESH, RETRY_AFTER, SET_COOKIE};
use http::{HeaderMap, HeaderName, HeaderValue};
use memchr::memmem;
use percent_encoding::percent_decode;
use url::Url;

use crate::cookies::pairs;

/// What stands in a secret's place.
pub(crate) const MARK: &[u8] = b"REDACTED";
/// A shorter secret would match innocent text.
const LEAST_BYTES: usize = 8;
/// How the names begin of request headers that hold no credential. An answer repeats their values for its own
/// reasons, as `Content-Type` repeats `Accept`, and would not replay without them.
const PUBLIC_HEADERS: [&str; 9] = [
    "accept",
    "cache-control",
    "content-type",
    "if-",
    "origin",
    "pragma",
    "referer",
    "sec-ch-",
    "sec-fetch-",
];
/// The parsed headers that a caller has to act on as they came.
const ACTED_ON: [HeaderName; 4] = [LOCATION, REFRESH, RETRY_AFTER, SET_COOKIE];

/// The texts that must not be archived.
#[derive(Clone, Default)]
pub(crate) struct Secrets(Vec<Box<[u8]>>);

impl Secrets {
    pub(crate) fn add_headers(&mut self, headers: &HeaderMap) {
        let is_public =
            |name: &HeaderName| PUBLIC_HEADERS.iter().any(|start| name.as_str().starts_with(start));
        for (name, value) in headers.iter().filter(|(name, _)| !is_public(name)) {
            if name == COOKIE {
                self.add(value.as_bytes());
                pairs(value.as_bytes()).for_each(|(_, value)| self.add_cookie(value));
            } else {
                self.add_credential(value.as_bytes());
            }
        }
    }

    /// Adds a header's value, and the parts that a server would take from it: the token after a scheme such as
    /// `Bearer`, the values of its parameters, and the password in `Basic`.
    pub(crate) fn add_credential(&mut self, value: &[u8]) {
        self.add(value);
        let (scheme, token) = value.split_at(memchr::memchr(b' ', value).unwrap_or(0));
        let token = token.trim_ascii();
        self.add(token);
        token.split(|byte| *byte == b',').flat_map(pairs).for_each(|(_, value)| self.add_cookie(value));
        if scheme.eq_ignore_ascii_case(b"basic")
            && let Ok(login) = BASE64.decode(token)
        {
            self.add(&login);
            self.add(memchr::memchr(b':', &login).map_or(&[][..], |at| &login[at + 1..]));
        }
    }

    /// Adds a cookie's value, unless it is an address: sites keep the page to return to in a cookie.
    pub(crate) fn add_cookie(&mut self, value: &[u8]) {
        let value = value.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\"")).unwrap_or(value);
        let decoded = Vec::from_iter(percent_decode(value));
        if !["/", "http://", "https://"].iter().any(|start| decoded.starts_with(start.as_bytes())) {
            self.add(value);
            self.add(&decoded);
        }
    }

    fn add(&mut self, secret: &[u8]) {
        if secret.len() >= LEAST_BYTES && self.0.last().is_none_or(|last| **last != *secret) {
            self.0.push(secret.into());
        }
    }

    /// Replaces the secrets in the answer from `url`, both in its head as it arrived and in its parsed headers.
    pub(crate) fn redact(mut self, url: &Url, head: &mut Bytes, headers: &mut HeaderMap) {
        // What is part of the site's name is no secret, and every absolute redirect has it.
        self.0.retain(|secret| memmem::find(url.authority().as_bytes(), secret).is_none());
        self.0.sort_unstable();
        self.0.dedup();
        let mut found = self.find(head);
        if found.is_empty() {
            return;
        }
        let names = field_names(head);
        found.retain(|span| {
            let name = names.get(names.partition_point(|name| name.end < span.end));
            name.is_none_or(|name| span.start < name.start)
        });
        *head = replace(head, &found).into();
        for (_, value) in headers.iter_mut().filter(|(name, _)| !ACTED_ON.contains(name)) {
            let found = self.find(value.as_bytes());
            if !found.is_empty()
                && let Ok(redacted) = HeaderValue::from_bytes(&replace(value.as_bytes(), &found))
            {
                *value = redacted;
            }
        }
    }

    /// Where secrets stand in `text`, plain or percent-encoded, in order of their start.
    fn find(&self, text: &[u8]) -> Vec<Range<usize>> {
        let spans_in = |text: &[u8]| -> Vec<Range<usize>> {
            let secrets = self.0.iter().filter(|secret| secret.len() <= text.len());
            secrets.flat_map(|it| memmem::find_iter(text, it).map(|at| at..at + it.len())).collect()
        };
        let mut found = spans_in(text);
        if !self.0.is_empty() && text.contains(&b'%') {
            let (decoded, offsets) = decode(text);
            found.extend(spans_in(&decoded).into_iter().map(|span| offsets[span.start]..offsets[span.end]));
        }
        found.sort_unstable_by_key(|span| span.start);
        found
    }
}

/// `text` with its percent-escapes undone, and the offset in `text` of each byte and of the end.
fn decode(text: &[u8]) -> (Vec<u8>, Vec<usize>) {
    let decoded = Vec::from_iter(percent_decode(text));
    let is_escape = |at: usize| matches!(text[at..], [b'%', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit());
    let next = |&at: &usize| (at < text.len()).then(|| at + if is_escape(at) { 3 } else { 1 });
    (decoded, std::iter::successors(Some(0), next).collect())
}

/// Where the names of the head's fields stand. A cookie's value may be a word such as `Encoding`.
fn field_names(head: &[u8]) -> Vec<Range<usize>> {
    let name_after = |line_end: usize| {
        let start = line_end + 1;
        let length = head[start..].iter().position(|byte| !byte.is_ascii_alphabetic() && *byte != b'-')?;
        (head[start + length] == b':').then_some(start..start + length)
    };
    memchr::memchr_iter(b'\n', head).filter_map(name_after).collect()
}

/// Spans that overlap become one mark.
fn replace(text: &[u8], spans: &[Range<usize>]) -> Vec<u8> {
    let (mut kept, mut done) = (Vec::with_capacity(text.len()), 0);
    for span in spans {
        if span.start >= done {
            kept.extend([&text[done..span.start], MARK].concat());
        }
        done = done.max(span.end);
    }
    kept.extend(&text[done..]);
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redacted(sent: &str, line: &str) -> String {
        let (name, value) = sent.split_once(": ").unwrap();
        let mut secrets = Secrets::default();
        secrets.add_headers(&HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]));
        let mut head = Bytes::from(format!("HTTP/1.1 200 OK\r\n{line}\r\n\r\n"));
        secrets.redact(&"http://example.org/".parse().unwrap(), &mut head, &mut HeaderMap::new());
        String::from_utf8_lossy(&head["HTTP/1.1 200 OK\r\n".len()..]).trim_end().to_owned()
    }

    #[test]
    fn a_secret_is_found_whole_in_part_and_encoded() {
        for (sent, line, expected) in [
            ("X-Key: 12345678", "Echo: a12345678b 12345678", "Echo: aREDACTEDb REDACTED"),
            ("Authorization: Bearer to/ken+123", "Echo: Bearer to/ken+123", "Echo: REDACTED"),
            ("Authorization: Bearer to/ken+123", "Link: </?t=to%2fken%2B123&%>", "Link: </?t=REDACTED&%>"),
            ("Authorization: Token a=1, key=\"open-sesame\"", "Echo: open-sesame", "Echo: REDACTED"),
            ("Authorization: Basic YW5uOm9wZW4tc2VzYW1l", "Echo: open-sesame", "Echo: REDACTED"),
            ("Authorization: Basic YW5uOm9wZW4tc2VzYW1l", "ann:open-sesame", "REDACTED"),
            ("Cookie: a=1; id=\"crumb%3D456\"", "Echo: one\r\n crumb=456", "Echo: one\r\n REDACTED"),
        ] {
            assert_eq!(redacted(sent, line), expected, "{sent}");
        }
    }

    #[test]
    fn what_replay_needs_is_left_alone() {
        for (sent, line) in [
            ("X-Key: 1234567", "Echo: 1234567"),
            ("Accept: text/html", "Content-Type: text/html"),
            ("Referer: http://example.org/a", "Location: http://example.org/a/b"),
            ("Cookie: back=%2Fmembers%2F; site=example.org", "Location: http://example.org/members/"),
            ("Cookie: tab=Encoding", "Content-Encoding: gzip"),
        ] {
            assert_eq!(redacted(sent, line), line);
        }
    }
}
