//! Clean-param and Host, which speak for the whole site.

use crate::{escape, pattern};

#[derive(Clone, Debug)]
pub(crate) struct CleanParam {
    /// Joined by `&`.
    names: Box<str>,
    prefix: Box<[u8]>,
}

impl CleanParam {
    pub(crate) fn parse(value: &str) -> Option<CleanParam> {
        let mut words = value.split_ascii_whitespace();
        let (names, prefix) = (words.next()?, words.next().unwrap_or("/"));
        let valid = words.next().is_none()
            && prefix.starts_with(['/', '*'])
            && !names.contains(['/', '?', '=', ','])
            && names.bytes().any(|byte| byte != b'&');
        valid.then(|| CleanParam { names: names.into(), prefix: escape::pattern(prefix.as_bytes()) })
    }

    pub(crate) fn covers(&self, path: &[u8], name: &str) -> bool {
        !name.is_empty()
            && self.names.split('&').any(|own| own == name)
            && pattern::matches(&self.prefix, path)
    }
}

/// Whether a Host value is a domain name and nothing more.
pub(crate) fn is_host_name(value: &str) -> bool {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && !label.starts_with('-')
            && !label.ends_with('-')
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    matches!(url::Host::parse(value), Ok(url::Host::Domain(name)) if name.len() <= 253 && name.split('.').all(is_label))
}
