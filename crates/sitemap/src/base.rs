//! A feed's `xml:base`.

use crate::MAX_FIELD;

/// `reference` under `base`. Both may be relative, so the result may be too, and its dot segments stay.
pub(crate) fn join(base: &str, reference: &str) -> String {
    let reference = reference.trim();
    let first_part = reference.split(['/', '?', '#']).next().unwrap_or_default();
    let base = base.split('#').next().unwrap_or_default();
    let path = base.split('?').next().unwrap_or_default();
    let slashes = path.find("//").filter(|at| *at == 0 || path[..*at].ends_with(':'));
    let origin = slashes.map_or(0, |at| path[at + 2..].find('/').map_or(path.len(), |end| at + 2 + end));
    let (kept, slash) = match reference.as_bytes() {
        _ if first_part.contains(':') => ("", ""),
        [b'/', b'/', ..] => (&path[..slashes.unwrap_or(0)], ""),
        [b'/', ..] => (&path[..origin], ""),
        [] | [b'#', ..] => (base, ""),
        [b'?', ..] => (path, ""),
        _ if (origin > 0 && origin == path.len()) || path.rsplit('/').next() == Some("..") => (path, "/"),
        _ => (&path[..path.rfind('/').map_or(0, |at| at + 1)], ""),
    };
    [kept, slash, reference].concat()
}

/// The base inside an element whose `xml:base` is `own`. One that is too long for a URL is ignored.
pub(crate) fn inside(outer: &str, own: Option<&str>) -> String {
    let base = own.map(|own| join(outer, &htmlize::unescape_attribute(own)));
    base.filter(|base| base.len() <= MAX_FIELD).unwrap_or_else(|| outer.into())
}
