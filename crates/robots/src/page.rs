//! `<meta name="robots">` and `X-Robots-Tag`.

use crate::scan::starts_with;

/// What one page asks of crawlers. Restrictions add up: nothing lifts one.
///
/// ```
/// let mut rules = frontier_robots::PageRules::default();
/// rules.add_meta("robots", "noindex", &["acmebot"]);
/// rules.add_header("otherbot: nofollow", &["acmebot"]);
/// assert!(rules.noindex && !rules.nofollow);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PageRules {
    /// Do not follow the page's links.
    pub nofollow: bool,
    /// Do not list the page.
    pub noindex: bool,
    /// Do not keep a copy of the page.
    pub noarchive: bool,
}

impl PageRules {
    /// Adds a `<meta>` element, if its `name` is `robots` or one of `tokens`.
    pub fn add_meta(&mut self, name: &str, content: &str, tokens: &[&str]) {
        if addresses_us(name.trim(), tokens) {
            self.add_header(content, tokens);
        }
    }

    /// Adds one `X-Robots-Tag` header line. A prefix such as `otherbot:` covers the line up to the next prefix.
    pub fn add_header(&mut self, value: &str, tokens: &[&str]) {
        let mut ours = true;
        for mut item in value.split([',', ';']) {
            if let Some((name, rest)) = item.split_once(':').filter(|(name, _)| is_crawler_name(name.trim()))
            {
                ours = addresses_us(crate::token(name), tokens);
                item = rest;
            }
            let mut words = item.split([' ', '\t', '\r', '\n', ':']).filter(|word| ours && !word.is_empty());
            while let Some(word) = words.next() {
                if takes_a_value(word) {
                    words.next();
                }
                self.add(word);
            }
        }
    }

    fn add(&mut self, word: &str) {
        let is = |name: &str| word.trim_matches(['"', '\'']).eq_ignore_ascii_case(name);
        self.nofollow |= is("nofollow") || is("none");
        self.noindex |= is("noindex") || is("none");
        self.noarchive |= is("noarchive");
    }
}

fn addresses_us(name: &str, tokens: &[&str]) -> bool {
    !name.is_empty() && ["robots", "*"].iter().chain(tokens).any(|token| token.eq_ignore_ascii_case(name))
}

/// Directives such as `max-snippet` take a value after a colon, and so look like a crawler's name.
fn takes_a_value(word: &str) -> bool {
    ["max-", "unavailable_after", "unavailable-after"].iter().any(|start| starts_with(word.as_bytes(), start))
}

/// Tells a prefix from a directive, and from the date and time in `unavailable_after`.
fn is_crawler_name(text: &str) -> bool {
    !text.contains(char::is_whitespace)
        && text.contains(|c: char| c.is_alphabetic() || c == '*')
        && !takes_a_value(text)
}
