//! Tells a robots.txt from the other things that servers send in its place.

use crate::agent::names_everyone;
use crate::pace::{self, RequestRate, Window};
use crate::scan::{Directive, Key, Source, starts_with};
use crate::signal;
use crate::site::CleanParam;

/// Whether a body is a robots.txt: it has a directive, or nothing but blanks and comments.
///
/// A page, a message such as `Access denied`, JSON or binary data is none, so it says nothing about a site's rules.
/// Its lines that only look like directives, as in a style sheet, a script or an echo of the request, do not count.
///
/// ```
/// use frontier_robots::is_robots_txt;
///
/// assert!(is_robots_txt(b"User-agent: *\nDisallow:"));
/// assert!(is_robots_txt(b"# Crawl what you like.\n"));
/// assert!(!is_robots_txt(b"<!doctype html><title>Log in</title>"));
/// ```
pub fn is_robots_txt(body: &[u8]) -> bool {
    let source = Source::new(body);
    let lines = || source.lines().map(|line| Directive::parse(line.text));
    let mut in_group = false;
    let is_real = |directive: Directive<'_>| match directive.key {
        Key::UserAgent => {
            in_group |= !is_code(directive.value);
            names_everyone(directive.value)
        }
        _ => is_well_formed(&directive, in_group),
    };
    // A block page may echo our User-Agent and Host headers, so those count only if there is no other text.
    lines().flatten().any(is_real) || lines().all(|line| line.is_some_and(|directive| directive.colon))
}

/// Whether a value ends as a property does in a script or a style sheet.
fn is_code(value: &[u8]) -> bool {
    matches!(value.last(), Some(b',' | b';' | b'{'))
}

/// Whether the value is one that its key takes.
fn is_well_formed(directive: &Directive<'_>, in_group: bool) -> bool {
    let value = &*String::from_utf8_lossy(directive.value);
    let is_path = value.starts_with(['/', '*']);
    let is_url = ["http://", "https://"].iter().any(|scheme| starts_with(directive.value, scheme));
    match directive.key {
        // A rule in a group is obeyed, however it ends.
        Key::Allow | Key::Disallow | Key::DisallowAiTraining | Key::LikeAllow if in_group => {
            is_path || value.is_empty()
        }
        Key::Allow | Key::Disallow | Key::DisallowAiTraining | Key::LikeAllow => {
            is_path && !is_code(directive.value)
        }
        Key::Sitemap => (is_path || is_url) && !is_code(directive.value),
        Key::CrawlDelay => pace::crawl_delay(value).is_some() && (in_group || !is_code(directive.value)),
        Key::RequestRate => RequestRate::parse(value).is_some(),
        Key::VisitTime => value.split(',').any(|one| Window::parse(one.trim()).is_some()),
        Key::ContentSignal | Key::ContentUsage => signal::pairs(value).next().is_some(),
        Key::CleanParam => CleanParam::parse(value).is_some(),
        Key::UserAgent | Key::Host => false,
    }
}
