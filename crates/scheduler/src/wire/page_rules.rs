//! What a page asks of crawlers.

use frontier_robots::PageRules;
use http::HeaderMap;

/// What `X-Robots-Tag` and these `<meta>` names and contents ask of a crawler that goes by `tokens`.
pub fn page_rules<'a>(
    headers: &HeaderMap,
    metas: impl IntoIterator<Item = (&'a str, &'a str)>,
    tokens: &[&str],
) -> PageRules {
    let mut rules = PageRules::default();
    for value in headers.get_all("x-robots-tag") {
        rules.add_header(&String::from_utf8_lossy(value.as_bytes()), tokens);
    }
    metas.into_iter().for_each(|(name, content)| rules.add_meta(name, content, tokens));
    rules
}
