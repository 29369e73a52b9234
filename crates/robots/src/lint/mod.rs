//! Finds mistakes in a robots.txt.

mod code;
mod groups;
mod lines;
mod outcomes;

use std::collections::HashMap;
use std::fmt;

use crate::scan::{Directive, Source, printable, starts_with};
use code::Code;

/// What Google reads of a file, and the least that RFC 9309 lets a crawler read.
const PORTABLE_BYTES: usize = 500 << 10;
const MAX_FINDINGS_PER_CODE: usize = 1000;

/// How bad a finding is. Displays as `error` or `warning`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Level {
    /// Crawlers do not do what the line says.
    Error,
    /// It works in some crawlers only, or is probably not meant.
    Warning,
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Level::Error => "error",
            Level::Warning => "warning",
        })
    }
}

/// One mistake in a file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// Its line, counted from 1.
    pub line: u32,
    /// How bad it is.
    pub level: Level,
    /// A stable name for its kind, such as `missing-slash`.
    pub code: &'static str,
    /// What crawlers will really do, and the fix. It holds no control characters.
    pub message: String,
}

/// The mistakes in a file, in line order and at most 1,000 of each code. A clean file has none.
///
/// ```
/// let findings = frontier_robots::lint(b"User-agent: *\nDisallow: private/\n");
/// assert_eq!((findings[0].line, findings[0].code), (2, "missing-slash"));
/// ```
pub fn lint(bytes: &[u8]) -> Vec<Finding> {
    let source = Source::new(bytes);
    let mut report = Report::default();
    let html = is_html(&source.text);
    if html {
        let message = "This is an HTML page, so crawlers find no rules in its markup. \
                       Serve a plain text file at /robots.txt, or answer 404.";
        report.add(1, code::HTML_PAGE, message);
    }
    let utf16_without_bom = matches!(bytes, [1..128, 0, 1..128, 0, ..] | [0, 1..128, 0, 1..128, ..]);
    if source.utf16 || utf16_without_bom {
        let message =
            "The file is in UTF-16. Most crawlers, Google's too, read no rule in it. Save it as UTF-8.";
        report.add(1, code::UTF_16, message);
    }
    if utf16_without_bom {
        return report.findings;
    }
    if bytes.len() > PORTABLE_BYTES {
        let line = Source::new(&bytes[..PORTABLE_BYTES]).lines().last().map_or(1, |line| line.number);
        let message = "The file passes 500 KiB here, and Google reads no further. \
                       Shorten it: one prefix or wildcard can stand for many rules.";
        report.add(line, code::TOO_LARGE, message);
    }

    let mut checker = lines::Checker::default();
    let mut groups = groups::Groups::default();
    for line in source.lines() {
        match Directive::parse(line.text) {
            Some(_) if line.cut => {}
            Some(directive) => {
                checker.directive(&line, &directive, &mut report);
                groups.add(line.number, &directive, &mut report);
            }
            None if html || line.cut => {}
            None => lines::unknown(&line, &mut report),
        }
    }
    outcomes::check(&groups, &mut report);
    report.findings.sort_by_key(|finding| finding.line);
    report.findings
}

fn is_html(text: &[u8]) -> bool {
    let tags = ["<!doctype html", "<html", "<head", "<body"];
    text.trim_ascii_start().starts_with(b"<")
        && memchr::memchr_iter(b'<', text).any(|at| tags.iter().any(|tag| starts_with(&text[at..], tag)))
}

#[derive(Default)]
struct Report {
    findings: Vec<Finding>,
    counts: HashMap<&'static str, usize>,
}

impl Report {
    fn add(&mut self, line: u32, Code(code, level): Code, message: impl Into<String>) {
        let count = self.counts.entry(code).or_default();
        if *count < MAX_FINDINGS_PER_CODE {
            *count += 1;
            self.findings.push(Finding { line, level, code, message: message.into() });
        }
    }
}

/// A short piece of the file, in backticks.
fn quote(text: &[u8]) -> String {
    const LONGEST: usize = 100;
    let more = if text.len() > LONGEST { "..." } else { "" };
    format!("`{}{more}`", printable(&text[..text.len().min(LONGEST)]))
}
