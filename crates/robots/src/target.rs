//! The part of a URL that rules are matched against: its path and query, as a request would send them.

use std::borrow::Cow;

use url::{Position, Url};

use crate::escape;

pub(crate) fn of_url(url: &Url) -> Option<Cow<'_, [u8]>> {
    let target = &url[Position::BeforePath..Position::AfterQuery];
    target.starts_with('/').then(|| escape::path(target.as_bytes()))
}

/// Takes a whole URL, or a path that begins with `/`.
pub(crate) fn of_str(url_or_path: &str) -> Option<Cow<'_, [u8]>> {
    if let Some(target) = already_normal(url_or_path) {
        return Some(target.into());
    }
    let url = match url_or_path.trim_start() {
        // Joined as text, or `//a` would name a host.
        path if path.starts_with('/') => Url::parse(&format!("http://site{path}")),
        url => Url::parse(url),
    };
    Some(of_url(&url.ok()?)?.into_owned().into())
}

/// Parsing a URL costs several times what matching it does, and most URLs have nothing for a parser to change
/// or refuse: no escape, dot segment, port, address or Punycode.
fn already_normal(url: &str) -> Option<&[u8]> {
    let rest = url.strip_prefix("https://").or_else(|| url.strip_prefix("http://"))?.as_bytes();
    let host_len = rest.iter().position(|&byte| !byte.is_ascii_alphanumeric() && !b".-".contains(&byte))?;
    let (host, target) = rest.split_at(host_len);
    let has = |text: &[u8], pair: &[u8; 2]| text.windows(2).any(|window| window == pair);
    let is_name =
        host.rsplit(|&byte| byte == b'.').next()?.first()?.is_ascii_alphabetic() && !has(host, b"--");
    (is_name && target.starts_with(b"/") && escape::is_plain(target) && !has(target, b"/.")).then_some(target)
}
