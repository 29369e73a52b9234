//! The sort key of a URL, in the form that pywb looks up.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode, percent_encode};

/// `https://www.Example.org/A/?b=1&a=2` becomes `org,example)/a?a=2&b=1`.
pub(crate) fn key(url: &str) -> String {
    let url = url.split_once('#').map_or(url, |(before, _)| before);
    let (url, query) = url.split_once('?').unwrap_or((url, ""));
    let (scheme, rest) = url.split_once("://").unwrap_or(("http", url));
    let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));

    let mut key = String::with_capacity(url.len() + query.len() + 1);
    push_authority(&mut key, scheme, authority);
    key.push(')');
    push_path(&mut key, path);
    push_query(&mut key, query);
    key
}

/// Undoes every layer of escapes, escapes once what cannot stand in a key, and lowers the case.
fn canonical(text: &str) -> String {
    const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'#').add(b'%');
    let mut plain = Vec::with_capacity(text.len());
    for &byte in text.as_bytes() {
        plain.push(byte);
        // Decoding at the growing end undoes `%252525...` in one pass.
        while let [.., b'%', _, _] = plain[..] {
            let start = plain.len() - 3;
            let Cow::Owned(decoded) = percent_decode(&plain[start..]).into() else { break };
            plain.splice(start.., decoded);
        }
    }
    let mut escaped: String = percent_encode(&plain, ESCAPED).collect();
    escaped.make_ascii_lowercase();
    escaped
}

fn push_authority(key: &mut String, scheme: &str, authority: &str) {
    let authority = authority.rsplit_once('@').map_or(authority, |(_, after)| after);
    let (host, port) =
        authority.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).unwrap_or((authority, ""));
    let host = canonical(host.trim_matches(['[', ']'])).replace("..", ".");
    let host = host.trim_matches('.');
    let after_www =
        host.strip_prefix("www").map(|rest| rest.trim_start_matches(|c: char| c.is_ascii_digit()));
    let host = after_www.and_then(|rest| rest.strip_prefix('.')).unwrap_or(host);
    for label in host.rsplit('.') {
        key.push_str(label);
        key.push(',');
    }
    key.pop();
    if !matches!((scheme, port), (_, "" | "0") | ("http", "80") | ("https", "443")) {
        key.push(':');
        key.push_str(port);
    }
}

fn push_path(key: &mut String, path: &str) {
    let path = canonical(path);
    let mut segments = Vec::new();
    for segment in path.split('/') {
        match segment {
            "." => {}
            ".." if segments.pop().is_some() => {}
            _ => segments.push(segment),
        }
    }
    segments.retain(|segment| !segment.is_empty());
    drop_asp_session(&mut segments, is_lettered_session);
    drop_asp_session(&mut segments, |segment| in_brackets(segment).is_some_and(is_asp_id));
    key.push('/');
    key.push_str(&segments.join("/"));
}

/// Drops the last folder that holds a session id and has an `.aspx` page below it.
fn drop_asp_session(segments: &mut Vec<&str>, is_session: impl Fn(&str) -> bool) {
    let Some(page) = segments.iter().rposition(|segment| segment.contains(".aspx")) else { return };
    if let Some(session) = segments[..page].iter().rposition(|segment| is_session(segment)) {
        segments.remove(session);
    }
}

fn in_brackets(text: &str) -> Option<&str> {
    text.strip_prefix('(')?.strip_suffix(')')
}

fn is_asp_id(text: &str) -> bool {
    after_run(text, 24, u8::is_ascii_alphanumeric) == Some("")
}

/// Whether a segment reads `(s(ID)f(ID)...)`.
fn is_lettered_session(segment: &str) -> bool {
    let is_part =
        |part| after_run(part, 1, u8::is_ascii_alphabetic).and_then(in_brackets).is_some_and(is_asp_id);
    in_brackets(segment).is_some_and(|parts| !parts.is_empty() && parts.split_inclusive(')').all(is_part))
}

/// What follows `count` bytes of one class.
fn after_run(text: &str, count: usize, class: fn(&u8) -> bool) -> Option<&str> {
    let (run, rest) = text.split_at_checked(count)?;
    run.as_bytes().iter().all(class).then_some(rest)
}

/// What follows a parameter's value, which must not be empty.
fn after_value(text: &str) -> Option<&str> {
    let end = text.find('&').unwrap_or(text.len());
    (end > 0).then(|| &text[end..])
}

/// How a session parameter starts, and what is left of the query after the rest of it.
type SessionParameter = (&'static str, fn(&str) -> Option<&str>);

const SESSION_PARAMETERS: [SessionParameter; 5] = [
    ("jsessionid=", |rest| after_run(rest, 32, u8::is_ascii_alphanumeric)),
    ("phpsessid=", |rest| after_run(rest, 32, u8::is_ascii_alphanumeric)),
    ("sid=", |rest| after_run(rest, 32, u8::is_ascii_alphanumeric)),
    ("aspsessionid", |rest| {
        after_run(
            after_run(rest, 8, u8::is_ascii_alphabetic)?.strip_prefix('=')?,
            24,
            u8::is_ascii_alphabetic,
        )
    }),
    ("cfid=", |rest| after_value(after_value(rest)?.strip_prefix("&cftoken=")?)),
];

fn push_query(key: &mut String, query: &str) {
    if query.is_empty() {
        return;
    }
    let mut query = canonical(query);
    for (start, after) in SESSION_PARAMETERS {
        let without = query.rmatch_indices(start).find_map(|(at, _)| {
            let rest = after(&query[at + start.len()..])?;
            let rest = if rest.is_empty() { rest } else { rest.strip_prefix('&')? };
            Some([&query[..at], rest].concat())
        });
        query = without.unwrap_or(query);
    }
    if !query.is_empty() {
        let mut pairs: Vec<&str> = query.split('&').collect();
        pairs.sort_unstable_by_key(|pair| pair.split_once('=').map_or((*pair, None), |(k, v)| (k, Some(v))));
        key.push('?');
        key.push_str(&pairs.join("&"));
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn keys_are_those_that_pywb_looks_up() {
        let id = "0123456789abcdef0123456789ABCDEF";
        for (url, key) in [
            ("https://www.Example.org/A/?b=1&a=2#top", "org,example)/a?a=2&b=1"),
            ("http://me:pw@www2.example.org.:80", "org,example)/"),
            ("https://wwwx.example.org:80/?", "org,example,wwwx:80)/"),
            ("http://127.0.0.1:8080//a/./b/../c", "1,0,0,127:8080)/a/c"),
            ("http://[::1]:81/", "::1:81)/"),
            ("http://h/%2541%20%C3%A9%2f%zz", "h)/a%20%c3%a9/%25zz"),
            ("http://h/?a-b=1&a=2&a", "h)/?a&a=2&a-b=1"),
            (&format!("http://h/?x=1&PHPSESSID={id}&a=2"), "h)/?a=2&x=1"),
            (&format!("http://h/?x=1&sid={id}"), "h)/?&x=1"),
            (&format!("http://h/(S({}))/page.aspx?cfid=1&cftoken=2", &id[..24]), "h)/page.aspx"),
        ] {
            assert_eq!(super::key(url), key, "{url}");
        }
    }
}
