//! From what someone typed to a URL.

use url::{Host, Url};

/// Reads a URL as people write it: with blanks or quotes around it, or as a bare `example.org`, which is https.
pub fn parse_url(text: &str) -> Result<Url, String> {
    let text = unwrapped(text);
    if text.contains('\u{fffd}') {
        return Err("it is not UTF-8 text; save the file as UTF-8".into());
    }
    if text.split_whitespace().skip(1).any(has_scheme) {
        return Err("put each URL on a line of its own, with nothing before it".into());
    }
    let url = if has_scheme(text) {
        Url::parse(text).map_err(|cause| cause.to_string())?
    } else {
        bare(text).ok_or("it must start with http:// or https://, or be a name such as example.org")?
    };
    let is_name = |name: &str| {
        name.len() <= 254 && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
    };
    match url.host() {
        Some(Host::Domain(name)) if !is_name(name) => Err(format!("{name:.60} is no host name")),
        _ => Ok(url),
    }
}

/// A URL on the host that is named as `example.org` or by one of its URLs.
pub(crate) fn url_of_host(name: &str) -> Result<Url, String> {
    let url = if name.contains(['.', ':']) { parse_url(name) } else { parse_url(&format!("https://{name}")) };
    url.map_err(|cause| format!("{name:?} names no host: {cause}"))
}

pub(super) fn unwrapped(text: &str) -> &str {
    const PAIRS: [(char, char); 7] =
        [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’'), ('„', '“'), ('<', '>'), ('`', '`')];
    let is_blank = |c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}' | '\u{1a}');
    let text = text.trim_matches(is_blank);
    let inner = PAIRS.iter().find_map(|(open, close)| text.strip_prefix(*open)?.strip_suffix(*close));
    inner.unwrap_or(text).trim_matches(is_blank)
}

pub(super) fn has_scheme(text: &str) -> bool {
    let starts_with =
        |scheme: &str| text.get(..scheme.len()).is_some_and(|it| it.eq_ignore_ascii_case(scheme));
    starts_with("http:") || starts_with("https:")
}

/// A word, a number or an e-mail address would parse as a host too, so the name must look like one.
fn bare(text: &str) -> Option<Url> {
    let text = text.strip_prefix("//").unwrap_or(text);
    let authority = text.split(['/', '?', '#']).next()?;
    let url = Url::parse(&format!("https://{text}")).ok()?;
    let plausible = match url.host()? {
        Host::Domain(name) => {
            let dotted = name.trim_end_matches('.').rsplit_once('.');
            let ends_in_a_word = dotted.is_some_and(|(start, end)| !start.is_empty() && end.len() > 1);
            ends_in_a_word || name == "localhost" || url.port().is_some()
        }
        Host::Ipv4(address) => authority.starts_with(&address.to_string()),
        Host::Ipv6(_) => true,
    };
    (plausible && !authority.contains('@') && !authority.ends_with(':')).then_some(url)
}

/// The text with anything that may be a password left out, for a message.
pub(super) fn without_password(text: &str) -> String {
    let start = text.find("//").map_or(0, |at| at + 2);
    match text[start..].rfind('@').filter(|at| text[start..start + at].contains(':')) {
        Some(at) => format!("{}…{}", &text[..start], &text[start + at..]),
        None => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_are_read_as_people_write_them() {
        for (text, url) in [
            (" “HTTP://Example.org/A” ", "http://example.org/A"),
            ("example.org", "https://example.org/"),
            ("localhost:8080/x", "https://localhost:8080/x"),
            ("<127.0.0.1:81>", "https://127.0.0.1:81/"),
            ("http://a.org/my page", "http://a.org/my%20page"),
        ] {
            assert_eq!(parse_url(text).map(String::from).as_deref(), Ok(url));
        }
        for text in [
            "url",
            "2024",
            "1.5",
            "ann@example.org",
            "ftp://a.org/",
            "http://[bad",
            "http://a http://b",
            "e.g.",
        ] {
            assert!(parse_url(text).is_err(), "{text}");
        }
        assert_eq!(without_password("http://ann:word@[bad"), "http://…@[bad");
    }
}
