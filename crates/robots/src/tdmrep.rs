//! `/.well-known/tdmrep.json`, by which a site reserves text and data mining (the W3C's TDMRep).

use serde_json::Value;
use url::Url;

use crate::scan::printable;
use crate::{escape, pattern, target};

/// Which of a site's URLs are reserved.
///
/// ```
/// let file = br#"[{"location": "/free/", "tdm-reservation": 0}, {"location": "/*", "tdm-reservation": 1}]"#;
/// let rules = frontier_robots::TdmRep::parse(file).unwrap();
/// assert_eq!(rules.reserved_by(&"https://example.org/news".parse().unwrap()).as_deref(), Some("/*"));
/// assert_eq!(rules.reserved_by(&"https://example.org/free/a".parse().unwrap()), None);
/// ```
#[derive(Clone, Debug, Default)]
pub struct TdmRep(Vec<Rule>);

#[derive(Clone, Debug)]
struct Rule {
    pattern: Box<[u8]>,
    folded: Box<[u8]>,
    reserves: bool,
}

impl TdmRep {
    /// Where an origin keeps the file.
    pub const PATH: &str = "/.well-known/tdmrep.json";

    /// `None` if this is no such file. A rule that cannot be read is skipped.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let rules = match serde_json::from_str(&encoding_rs::UTF_8.decode(bytes).0).ok()? {
            Value::Array(rules) => rules,
            rule if rule.get("location").is_some() => vec![rule],
            _ => return None,
        };
        Some(Self(rules.iter().filter_map(Rule::of).collect()))
    }

    /// The location that reserves this URL, if the first to match it does.
    pub fn reserved_by(&self, url: &Url) -> Option<String> {
        let path = target::of_url(url)?;
        let reserves = |rule: &&Rule| rule.reserves;
        // As with Disallow, it holds with the delimiters as written or folded.
        let folded = || {
            let paths = escape::fold_path(&path);
            self.0.iter().find(|rule| paths.iter().any(|path| pattern::matches(&rule.folded, path)))
        };
        let as_written = self.0.iter().find(|rule| pattern::matches(&rule.pattern, &path));
        as_written.filter(reserves).or_else(|| folded().filter(reserves)).map(|rule| printable(&rule.pattern))
    }
}

impl Rule {
    fn of(rule: &Value) -> Option<Self> {
        let reserves = is_reserved(&rule.get("tdm-reservation")?.to_string())?;
        let location = rule.get("location")?.as_str()?.trim();
        let path = match location.split_once("://") {
            _ if location.starts_with(['/', '*']) => location.to_owned(),
            Some((_, rest)) => format!("/{}", rest.split_once('/').unwrap_or_default().1),
            None => format!("/{location}"),
        };
        let pattern = escape::pattern(path.as_bytes());
        Some(Self { folded: escape::fold_pattern(&pattern).into(), pattern, reserves })
    }
}

/// What a value of `tdm-reservation` says. `None` if it is neither 1 nor 0.
pub(crate) fn is_reserved(value: &str) -> Option<bool> {
    match value.trim().trim_matches('"') {
        "1" | "1.0" | "true" => Some(true),
        "0" | "0.0" | "false" => Some(false),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_readable_match_decides() {
        let file = r#"[{"location": "/a/open", "tdm-reservation": 0}, {"location": "/a", "tdm-reservation": "1"},
            {"location": "/a/late", "tdm-reservation": 0}, {"location": "/odd", "tdm-reservation": 2}, 7, {},
            {"location": "*.pdf$", "tdm-reservation": true}, {"location": "café", "tdm-reservation": 1},
            {"location": "https://a.test/x:y", "tdm-reservation": 1, "tdm-policy": "https://a.test/terms"}]"#;
        let rules = TdmRep::parse(format!("\u{feff}{}", file.replace('\n', "\r\n")).as_bytes()).unwrap();
        let is_reserved =
            |path: &str| rules.reserved_by(&format!("https://a.test{path}").parse().unwrap()).is_some();
        for path in ["/a", "/a/late", "/odd.pdf", "/caf%c3%a9/1", "/%61", "/x%3Ay"] {
            assert!(is_reserved(path), "{path}");
        }
        for path in ["/", "/a/open/1.pdf", "/odd", "/b.pdf?c", "/A"] {
            assert!(!is_reserved(path), "{path}");
        }
    }

    #[test]
    fn other_text_is_no_such_file() {
        for text in ["", "<p>Not found", r#"{"error": 404}"#, &"[".repeat(100_000)] {
            assert!(TdmRep::parse(text.as_bytes()).is_none(), "{text:.20}");
        }
    }
}
