//! The name that `Content-Disposition` gives a file.

use frontier_links::parameter;
use percent_encoding::percent_decode_str;

/// A name that a server suggests. It is no path, but may hold any other character.
pub(crate) struct Suggested {
    pub(crate) name: String,
    /// Whether browsers save the file instead of showing it.
    pub(crate) is_attachment: bool,
}

impl Suggested {
    pub(crate) fn of(header: &[u8]) -> Option<Self> {
        let value = text(header);
        let extended =
            parameter(&value, "filename*").and_then(|it| Some(unescape(it.splitn(3, '\'').nth(2)?)));
        // Browsers undo escapes in the plain form too, and Windows servers leave their backslashes bare.
        let plain = || {
            parameter(&value.replace("\\\"", "%22").replace('\\', "/"), "filename").map(|it| unescape(&it))
        };
        let path = extended.filter(|it| !it.is_empty()).or_else(plain)?;
        let name = path.rsplit(['/', '\\']).next()?.trim_matches(['.', ' ']);
        let is_attachment = value.trim_start().to_ascii_lowercase().starts_with("attachment");
        (!name.is_empty()).then(|| Self { name: name.into(), is_attachment })
    }
}

fn unescape(escaped: &str) -> String {
    text(&percent_decode_str(escaped).collect::<Vec<u8>>())
}

/// UTF-8, or else ISO-8859-1, which is the one other charset that the header may be in.
fn text(bytes: &[u8]) -> String {
    str::from_utf8(bytes).map_or_else(|_| bytes.iter().copied().map(char::from).collect(), String::from)
}
