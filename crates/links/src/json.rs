//! Walks the strings of a JSON document, for web app manifests and import maps.

use serde::de::IgnoredAny;

use crate::splice::Splice;
use crate::visit::{Base, Problem, Role, Visitor, visit_url};

/// What lies deeper holds no URL that matters.
const MAX_DEPTH: usize = 8;

/// A string, and the keys of the objects around it. A value's own key is the last of them.
pub(crate) struct Text<'a> {
    pub(crate) path: &'a [&'a str],
    pub(crate) is_key: bool,
    pub(crate) value: &'a str,
}

/// Shows each string to `visit`, which may replace it. As in browsers, nothing of broken JSON counts.
pub(crate) fn walk(
    json: &str,
    mut visit: impl FnMut(Text) -> Option<String>,
) -> Result<Option<String>, Problem> {
    let start = json.len() - json.trim_start_matches('\u{feff}').len();
    serde_json::from_str::<IgnoredAny>(&json[start..]).map_err(|_| Problem::Malformed)?;
    let mut splice = Splice::new(json.as_bytes());
    let (mut keys, mut at) = (Vec::<String>::new(), start);
    while let Some(open) = memchr::memchr3(b'{', b'}', b'"', &json.as_bytes()[at..]).map(|it| at + it) {
        at = open + 1;
        match json.as_bytes()[open] {
            b'{' => keys.push(String::new()),
            b'}' => drop(keys.pop()),
            _ => {
                let mut strings = serde_json::Deserializer::from_str(&json[open..]).into_iter::<String>();
                // Half of a surrogate pair passes the check above.
                let value = strings.next().and_then(Result::ok).ok_or(Problem::Malformed)?;
                at = open + strings.byte_offset();
                let is_key = json[at..].trim_ascii_start().starts_with(':');
                let around = &keys[..keys.len().saturating_sub(is_key.into())];
                if around.len() <= MAX_DEPTH {
                    let path: Vec<&str> = around.iter().map(String::as_str).collect();
                    if let Some(new) = visit(Text { path: &path, is_key, value: &value }) {
                        // An escaped `<` cannot end the `<script>` around an import map.
                        let new = serde_json::Value::from(new).to_string().replace('<', "\\u003c");
                        splice.replace(open..at, new.as_bytes());
                    }
                }
                if let (true, Some(key)) = (is_key, keys.last_mut()) {
                    *key = value;
                }
            }
        }
    }
    Ok(splice.finish_text())
}

/// Walks the URLs of a web app manifest.
pub(crate) fn walk_manifest(json: &str, base: &Base, visitor: &mut impl Visitor) -> Option<String> {
    let walked = walk(json, |text| {
        let role = match text.path {
            _ if text.is_key => return None,
            [.., "icons" | "screenshots", "src"] => Role::ASSET,
            ["start_url"] | ["shortcuts", "url"] => Role::Mention,
            _ => return None,
        };
        visit_url(text.value, role, base, visitor)
    });
    walked.inspect_err(|problem| visitor.problem(*problem)).ok()?
}
