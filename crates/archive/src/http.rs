//! HTTP heads as they are stored: the wire bytes, changed only where readers would otherwise disagree.

use std::borrow::Cow;
use std::io;

use crate::fields::MAX_HEAD;

/// Goes before the name of a header that does not describe the stored body.
const RENAMED: &[u8] = b"X-Crawler-";
/// Goes before a line that is not a header, at which some readers would stop.
const JUNK: &[u8] = b"X-Crawler-Junk-Line: ";
const CREDENTIALS: [&str; 3] = ["authorization", "proxy-authorization", "cookie"];

fn lines(head: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr::memchr_iter(b'\n', head).chain([head.len()]).map(move |end| {
        let line = &head[start..end];
        start = end + 1;
        line.strip_suffix(b"\r").unwrap_or(line)
    })
}

/// The lines of a head, each without its line end and with its continuations joined to it.
fn unfolded<'a>(lines: impl Iterator<Item = &'a [u8]>) -> Vec<Cow<'a, [u8]>> {
    let mut joined: Vec<Cow<'a, [u8]>> = Vec::with_capacity(16);
    for line in lines.take_while(|line| !line.is_empty()) {
        match (line, joined.as_mut_slice()) {
            _ if line.trim_ascii().is_empty() => {}
            ([b' ' | b'\t', ..], [_, .., last]) => {
                last.to_mut().push(b' ');
                last.to_mut().extend_from_slice(line.trim_ascii());
            }
            _ => joined.push(line.into()),
        }
    }
    joined
}

/// A header's name, and everything after its colon.
fn split(line: &[u8]) -> Option<(&str, &[u8])> {
    let colon = memchr::memchr(b':', line)?;
    let name = str::from_utf8(line[..colon].trim_ascii()).ok()?;
    (!name.is_empty() && name.bytes().all(|byte| byte.is_ascii_graphic())).then(|| (name, &line[colon + 1..]))
}

/// Ends a line with `text`. Some readers take a bare CR for a line end, so it becomes a blank.
fn push_line(out: &mut Vec<u8>, text: &[u8]) {
    out.extend(text.iter().map(|&byte| if matches!(byte, b'\r' | 0) { b' ' } else { byte }));
    out.extend_from_slice(b"\r\n");
}

/// The version, the code and the reason of a head's first line, which may be as sloppy as browsers allow.
fn status_line(head: &[u8]) -> Option<(&[u8], u16, &[u8])> {
    let line = lines(head).next()?.trim_ascii_start();
    let (version, rest) = line.split_at(line.iter().position(u8::is_ascii_whitespace)?);
    let (name, number) = version.split_at_checked("HTTP/".len())?;
    let (code, reason) = rest.trim_ascii_start().split_at_checked(3)?;
    let is_code = code.iter().all(u8::is_ascii_digit) && !reason.first().is_some_and(u8::is_ascii_digit);
    let code = decimal(code).filter(|_| is_code && name.eq_ignore_ascii_case(b"HTTP/"))?;
    Some((number, code as u16, reason))
}

pub(crate) fn status(head: &[u8]) -> Option<u16> {
    status_line(head).map(|(_, code, _)| code)
}

/// The names and trimmed values of a stored head.
pub(crate) fn headers(head: &[u8]) -> impl Iterator<Item = (&str, &[u8])> {
    lines(head).skip(1).filter_map(split).map(|(name, value)| (name, value.trim_ascii()))
}

pub(crate) fn header<'a>(head: &'a [u8], wanted: &str) -> Option<&'a [u8]> {
    headers(head).find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value)
}

pub(crate) fn stored_request(wire: &[u8]) -> Vec<u8> {
    let is_credential = |name: &str| CREDENTIALS.iter().any(|secret| name.eq_ignore_ascii_case(secret));
    let mut out = Vec::with_capacity(wire.len());
    for line in unfolded(lines(wire)) {
        if !split(&line).is_some_and(|(name, _)| is_credential(name)) {
            push_line(&mut out, &line);
        }
    }
    out.extend_from_slice(b"\r\n");
    out
}

/// The head to store before a body of `body_len` bytes with no chunking; `None` if the body is stored elsewhere.
pub(crate) fn stored_response(wire: &[u8], body_len: Option<u64>) -> io::Result<Vec<u8>> {
    let invalid = |why| io::Error::new(io::ErrorKind::InvalidInput, why);
    let mut rest = lines(wire.trim_ascii_start());
    let mut head = unfolded(rest.by_ref());
    while head.first().and_then(|line| status(line)).is_some_and(|code| code < 200) {
        match unfolded(rest.by_ref()) {
            last if last.is_empty() => break,
            next => head = next,
        }
    }
    let Some(((version, code, reason), header_lines)) =
        head.split_first().and_then(|(line, rest)| Some((status_line(line)?, rest)))
    else {
        return Err(invalid("the response does not start with an HTTP status line"));
    };

    let values = |wanted: &'static str| {
        let all = header_lines.iter().filter_map(|line| split(line));
        all.filter(move |(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value)
    };
    let true_len = body_len.or_else(|| match values("transfer-encoding").next() {
        Some(_) => None,
        None => values("content-length").next().and_then(decimal),
    });

    let mut out = Vec::with_capacity(wire.len() + 2 * RENAMED.len());
    let version: &[u8] = if matches!(version, [b'0'..=b'9', b'.', b'0'..=b'9']) { version } else { b"1.0" };
    let blank: &[u8] = if matches!(reason, [] | [b' ', ..]) { b"" } else { b" " };
    push_line(&mut out, &[b"HTTP/", version, format!(" {code:03}").as_bytes(), blank, reason].concat());
    for line in header_lines {
        let Some((name, value)) = split(line) else {
            out.extend_from_slice(JUNK);
            push_line(&mut out, line);
            continue;
        };
        let wrong_length = || true_len.is_none() || decimal(value) != true_len;
        if name.eq_ignore_ascii_case("transfer-encoding")
            || name.eq_ignore_ascii_case("content-length") && wrong_length()
        {
            out.extend_from_slice(RENAMED);
        }
        out.extend_from_slice(name.as_bytes());
        out.push(b':');
        push_line(&mut out, value);
    }
    // Only the chunks have been removed, and readers know of no other transfer coding.
    for coding in values("transfer-encoding").flat_map(|value| value.split(|byte| *byte == b',')) {
        let coding = coding.trim_ascii();
        if ![&b""[..], b"chunked", b"identity"].iter().any(|plain| coding.eq_ignore_ascii_case(plain)) {
            push_line(&mut out, &[b"Content-Encoding: ", coding].concat());
        }
    }
    out.extend_from_slice(b"\r\n");
    if out.len() > MAX_HEAD { Err(invalid("the response's head is larger than 16 MiB")) } else { Ok(out) }
}

pub(crate) fn decimal(value: &[u8]) -> Option<u64> {
    str::from_utf8(value.trim_ascii()).ok().filter(|text| !text.starts_with('+'))?.parse().ok()
}
