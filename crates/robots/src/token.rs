//! A crawler's name, from its User-Agent header.

/// What browsers put in their User-Agent, in lower case. None of it names a crawler.
#[rustfmt::skip]
const BROWSER_WORDS: &[&str] = &[
    "mozilla", "compatible", "applewebkit", "khtml", "gecko", "trident", "presto", "version", "mobile", "build", "safari",
    "chrome", "chromium", "headlesschrome", "crios", "firefox", "fxios", "edg", "edge", "edga", "edgios", "opr", "opera",
    "samsungbrowser", "konqueror", "msie", "windows", "win64", "wow64", "x64", "macintosh", "x11", "linux", "ubuntu",
    "android", "iphone", "ipad",
];

/// The name that robots.txt knows a crawler by: the first word of its User-Agent header, without the version.
///
/// A header that begins with `Mozilla` goes by the crawler named in it: the word after `compatible`, or else one with
/// `bot`, `crawl` or `spider` in it, or else a `Name/version` that is no browser's.
///
/// ```
/// use frontier_robots::token;
///
/// assert_eq!(token("acmebot/1.0 (+https://acme.example)"), "acmebot");
/// assert_eq!(token("Mozilla/5.0 (compatible; AcmeBot/1.0; +https://acme.example)"), "AcmeBot");
/// ```
pub fn token(user_agent: &str) -> &str {
    let first = name(user_agent.trim_start());
    if first.eq_ignore_ascii_case("mozilla") { crawler_in(user_agent).map_or(first, name) } else { first }
}

/// Whether a `User-agent` line could name a crawler by this token.
pub fn is_token(token: &str) -> bool {
    token.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
}

const PUNCTUATION: [char; 4] = ['(', ')', ';', ','];

fn name(text: &str) -> &str {
    text.split(|c: char| c == '/' || c.is_whitespace() || PUNCTUATION.contains(&c)).next().unwrap_or_default()
}

fn crawler_in(user_agent: &str) -> Option<&str> {
    // A contact runs to the next punctuation.
    let is_contact =
        |word: &str| word.starts_with('+') || word.starts_with("www.") || word.contains([':', '@']);
    let words = || {
        user_agent
            .split(PUNCTUATION)
            .flat_map(|part| part.split_whitespace().take_while(|word| !is_contact(word)))
    };
    let may_be_ours = |word: &&str| {
        word.starts_with(|c: char| c.is_ascii_alphanumeric())
            && !BROWSER_WORDS.iter().any(|other| other.eq_ignore_ascii_case(name(word)))
    };
    let says_crawler = |word: &&str| {
        let name = name(word).to_ascii_lowercase();
        ["bot", "crawl", "spider"].iter().any(|part| name.contains(part))
    };
    let after_compatible = || words().skip_while(|word| !word.eq_ignore_ascii_case("compatible")).skip(1);
    let next = after_compatible().next().filter(may_be_ours);
    next.filter(|word| word.contains('/'))
        .or_else(|| after_compatible().find(says_crawler))
        .or(next)
        .or_else(|| words().filter(says_crawler).min_by_key(|word| !word.contains('/')))
        .or_else(|| words().filter(may_be_ours).find(|word| word.contains('/')))
}
