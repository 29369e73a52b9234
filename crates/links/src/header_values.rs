//! The lists, parameters and quoted strings of HTTP headers, and `Content-Type` as the Fetch standard extracts it.

use std::borrow::Cow;

/// The parts of `value` between the `separator`s that stand outside quoted strings.
pub(crate) fn split(value: &str, separator: char) -> impl Iterator<Item = &str> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    value.split(move |c| {
        let was_escaped = is_escaped;
        is_escaped = is_quoted && c == '\\' && !was_escaped;
        is_quoted ^= c == '"' && !was_escaped;
        c == separator && !is_quoted
    })
}

/// The first parameter of this name in a header's value, such as `filename` in `attachment; filename="a.pdf"`.
pub fn parameter(value: &str, name: &str) -> Option<String> {
    let pairs = split(value, ';').filter_map(|pair| pair.split_once('='));
    let mut named = pairs.filter(|(key, _)| key.trim_ascii().eq_ignore_ascii_case(name));
    let written = named.find_map(|(_, it)| Some(it.trim_ascii()).filter(|it| !it.is_empty()))?;
    let Some(quoted) = written.strip_prefix('"') else { return Some(written.into()) };
    let (mut characters, mut plain) = (quoted.chars(), String::new());
    while let Some(c) = characters.next().filter(|c| *c != '"') {
        plain.push(if c == '\\' { characters.next().unwrap_or(c) } else { c });
    }
    Some(plain)
}

/// The `Content-Type` that counts among a response's: the last that can be read, which keeps the charset of an
/// earlier one of its type.
pub fn content_type<'a>(lines: impl IntoIterator<Item = &'a [u8]>) -> Option<Cow<'a, str>> {
    let all = lines.into_iter().map(String::from_utf8_lossy).reduce(|all, line| all + "," + line)?;
    if !all.contains(',') {
        return Some(all);
    }
    let MediaType { essence, charset } = MediaType::of(&all)?;
    let label = charset.filter(|label| !label.contains([',', ';', '"']));
    Some(label.map_or_else(|| essence.clone(), |label| format!("{essence}; charset={label}")).into())
}

/// The `charset` of the [`content_type`] among these lines.
pub fn charset<'a>(lines: impl IntoIterator<Item = &'a [u8]>) -> Option<String> {
    MediaType::of(&content_type(lines)?)?.charset
}

pub(crate) struct MediaType {
    /// `type/subtype`, in lower case.
    pub(crate) essence: String,
    pub(crate) charset: Option<String>,
}

impl MediaType {
    pub(crate) fn of(content_type: &str) -> Option<Self> {
        let (mut last, mut first_charset) = (None::<Self>, None);
        for mut next in split(content_type, ',').filter_map(Self::parse) {
            if last.as_ref().is_none_or(|last| last.essence != next.essence) {
                first_charset.clone_from(&next.charset);
            }
            next.charset = next.charset.or_else(|| first_charset.clone());
            last = Some(next);
        }
        last
    }

    fn parse(value: &str) -> Option<Self> {
        // Browsers end the type at a blank too, as in `text/html charset=utf-8`.
        let value = value.trim_ascii();
        let (essence, parameters) = value.split_once([';', ' ', '\t']).unwrap_or((value, ""));
        let is_token = |part: &str| {
            !part.is_empty()
                && part.bytes().all(|it| it.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&it))
        };
        let (kind, subtype) = essence.split_once('/')?;
        (is_token(kind) && is_token(subtype) && essence != "*/*").then(|| Self {
            essence: essence.to_ascii_lowercase(),
            charset: parameter(parameters, "charset"),
        })
    }
}
