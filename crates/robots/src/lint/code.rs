//! The lint codes. They are stable: scripts filter on them.

use super::Level;

#[derive(Clone, Copy)]
pub(super) struct Code(pub(super) &'static str, pub(super) Level);

macro_rules! codes {
    ($($constant:ident = $level:ident $name:literal,)*) => {
        $(pub(super) const $constant: Code = Code($name, Level::$level);)*
        #[cfg(test)]
        const ALL: &[Code] = &[$($constant),*];
    };
}

codes! {
    HTML_PAGE = Error "html-page",
    UTF_16 = Error "utf-16",
    TOO_LARGE = Error "too-large",
    SEVERAL_DIRECTIVES = Error "several-directives",
    SEVERAL_PATHS = Error "several-paths",
    SEVERAL_AGENTS = Error "several-agents",
    CURLY_QUOTES = Error "curly-quotes",
    INVISIBLE_CHARACTER = Error "invisible-character",
    IGNORED_DIRECTIVE = Error "ignored-directive",
    MISSING_SLASH = Error "missing-slash",
    RULE_BEFORE_GROUP = Error "rule-before-group",
    BAD_USER_AGENT = Error "bad-user-agent",
    BAD_CRAWL_DELAY = Error "bad-crawl-delay",
    BAD_REQUEST_RATE = Error "bad-request-rate",
    BAD_VISIT_TIME = Error "bad-visit-time",
    BAD_CLEAN_PARAM = Error "bad-clean-param",
    BAD_SIGNAL = Error "bad-signal",
    MISSING_COLON = Warning "missing-colon",
    MISSPELT_KEY = Warning "misspelt-key",
    UNKNOWN_KEY = Warning "unknown-key",
    NOT_A_DIRECTIVE = Warning "not-a-directive",
    NOINDEX = Warning "noindex",
    OUTSIDE_GROUP = Warning "outside-group",
    MERGED_GROUP = Warning "merged-group",
    NEVER_DECIDES = Warning "never-decides",
    ORDER_DEPENDENT = Warning "order-dependent",
    SITE_BLOCKED = Warning "site-blocked",
    ASSETS_BLOCKED = Warning "assets-blocked",
    DELAY_IN_MILLISECONDS = Warning "delay-in-milliseconds",
    RELATIVE_SITEMAP = Warning "relative-sitemap",
    BAD_HOST = Warning "bad-host",
    SECOND_HOST = Warning "second-host",
}

#[cfg(test)]
mod tests {
    use super::{ALL, Code};

    #[test]
    fn the_documented_table_lists_every_code_with_its_level() {
        let page =
            std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/robots.md")).unwrap();
        let rows = page.split_once("## Lint codes").unwrap().1.lines().filter(|line| line.starts_with("| `"));
        let documented: Vec<_> = rows.map(|row| row.split('|').take(3).collect::<String>()).collect();
        let coded: Vec<_> = ALL.iter().map(|Code(name, level)| format!(" `{name}`  {level} ")).collect();
        assert_eq!(documented, coded);
    }
}
