//! Message heads as bytes: finding their end, mending them for hyper, and removing secrets.

use bytes::Bytes;
use http::HeaderMap;

use crate::redact::MARK;

/// Chromium's limit. Interim answers count towards it.
pub(crate) const MAX_BYTES: usize = 256 << 10;
pub(crate) const MAX_FIELDS: usize = 1024;
/// Room for a BOM or stray line ends before the status line.
pub(crate) const MAX_JUNK: usize = 8;

/// Where the status line starts.
pub(crate) fn start(bytes: &[u8]) -> Option<usize> {
    bytes.windows(5).take(MAX_JUNK + 1).position(|window| window.eq_ignore_ascii_case(b"HTTP/"))
}

/// The offset after the first blank line, given that the first `searched` bytes hold none.
pub(crate) fn end(bytes: &[u8], searched: usize) -> Option<usize> {
    let from = searched.saturating_sub(2);
    memchr::memchr_iter(b'\n', &bytes[from..]).find_map(|at| match bytes[from + at + 1..] {
        [b'\n', ..] => Some(from + at + 2),
        [b'\r', b'\n', ..] => Some(from + at + 3),
        _ => None,
    })
}

pub(crate) struct StatusLine {
    pub(crate) status: u16,
    is_1_0: bool,
}

impl StatusLine {
    pub(crate) fn parse(head: &[u8]) -> Option<Self> {
        let mut words = lines(head).next()?.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        let version = words.next()?.get(5..)?;
        let code = words.next()?;
        let digits = code.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let status = http::StatusCode::from_bytes(&code[..digits]).ok()?.as_u16();
        Some(Self { status, is_1_0: version < b"1.1".as_slice() })
    }
}

/// A head that hyper will accept, and what it says about the body.
pub(crate) struct Mended {
    pub(crate) bytes: Vec<u8>,
    pub(crate) chunked: bool,
    /// The head is too odd for its connection to be trusted again.
    pub(crate) suspect: bool,
}

/// Repairs what browsers accept and hyper's lenient options do not: a sloppy status line, a
/// `Content-Length` that is no number, control characters, and chunks in HTTP/1.0.
pub(crate) fn mend(head: &[u8], line: &StatusLine) -> Mended {
    let mut bytes = Vec::with_capacity(head.len() + 8);
    bytes.extend(b"HTTP/1.1 ");
    bytes.extend([100, 10, 1].map(|place| b'0' + (line.status / place % 10) as u8));
    bytes.extend(b" \r\n");
    let (mut chunked, mut transfer_coded, mut has_length, mut suspect) = (false, false, false, false);
    for text in lines(head).skip(1) {
        let text = without_line_end(text);
        if let Some(value) = value_of(text, "content-length") {
            let is_number = |part: &[u8]| {
                let part = part.trim_ascii();
                (1..=18).contains(&part.len()) && part.iter().all(u8::is_ascii_digit)
            };
            if !value.split(|byte| *byte == b',').all(is_number) {
                suspect = true;
                continue;
            }
            has_length = true;
        } else if let Some(value) = value_of(text, "transfer-encoding") {
            if value.trim_ascii().eq_ignore_ascii_case(b"identity") {
                continue;
            }
            transfer_coded = true;
            let last = value.rsplit(|byte| *byte == b',').next().unwrap_or_default();
            chunked = last.trim_ascii().eq_ignore_ascii_case(b"chunked");
        }
        bytes.extend(
            text.iter().map(|&byte| if byte.is_ascii_control() && byte != b'\t' { b' ' } else { byte }),
        );
        bytes.extend(b"\r\n");
    }
    // RFC 9112, section 6.1.
    suspect |= transfer_coded && (line.is_1_0 || has_length);
    if line.is_1_0 && !transfer_coded {
        bytes["HTTP/1.".len()] = b'0';
    }
    Mended { bytes, chunked, suspect }
}

/// A request head without credentials, cookies or the fields named in `secrets`.
pub(crate) fn without_secrets(head: &[u8], secrets: &HeaderMap) -> Bytes {
    let mut kept = Vec::with_capacity(head.len());
    for line in lines(head) {
        let always = ["cookie", "authorization", "proxy-authorization"].into_iter();
        if !always.chain(secrets.keys().map(|name| name.as_str())).any(|name| value_of(line, name).is_some())
        {
            kept.extend(line);
        }
    }
    kept.into()
}

/// A response head with the value of each cookie replaced.
pub(crate) fn without_cookie_values(head: &[u8]) -> Bytes {
    let mut kept = Vec::with_capacity(head.len());
    let mut in_cookie = false;
    for line in lines(head) {
        if in_cookie && matches!(line.first(), Some(b' ' | b'\t')) {
            continue;
        }
        let text = without_line_end(line);
        let cookie = value_of(text, "set-cookie").or_else(|| value_of(text, "set-cookie2"));
        in_cookie = cookie.is_some();
        let Some(cookie) = cookie else {
            kept.extend(line);
            continue;
        };
        let start = text.len() - cookie.len();
        let end = memchr::memchr(b';', cookie).unwrap_or(cookie.len());
        let name = memchr::memchr(b'=', &cookie[..end]).map_or(0, |at| at + 1);
        kept.extend([&line[..start + name], MARK, &line[start + end..]].concat());
    }
    kept.into()
}

fn lines(head: &[u8]) -> impl Iterator<Item = &[u8]> {
    head.split_inclusive(|byte| *byte == b'\n')
}

fn without_line_end(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}

fn value_of<'a>(line: &'a [u8], name: &str) -> Option<&'a [u8]> {
    let (found, rest) = line.split_at_checked(name.len())?;
    found.eq_ignore_ascii_case(name.as_bytes()).then(|| rest.trim_ascii_start().strip_prefix(b":"))?
}
