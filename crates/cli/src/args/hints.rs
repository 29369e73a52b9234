//! Says what to type in place of the flags and commands that other crawlers have.

use clap::error::{ContextKind, ContextValue, Error};

/// Flags and commands, and what to do instead.
const HINTS: [(&str, &str); 8] = [
    (
        "--seeds --seed --url --urls --input-file -i",
        "give a URL or a file of URLs with no flag: frontier crawl seeds.txt",
    ),
    ("--limit --max --max-urls", "--max-pages N stops a crawl after so many pages"),
    ("--ignore-robots --no-robots --robots", "robots.txt is always obeyed"),
    (
        "-o --output --out --output-dir",
        "a crawl's folder is named with --dir; what is printed goes to a file with > FILE",
    ),
    ("--resume --continue resume continue", "`frontier crawl`, with the same --dir, continues a crawl"),
    ("--every --interval", "--watch comes back to each page as it falls due, at most every --min-revisit"),
    ("refresh recrawl watch", "that is a flag of `frontier crawl`, as in `frontier crawl --refresh`"),
    ("--wait", "--delay sets the pause between two requests to a host"),
];

/// Replaces the parser's tip, which goes by spelling alone, where the meaning is known.
pub(crate) fn with_hint(mut error: Error) -> Error {
    let hint = match error.get(ContextKind::InvalidArg).or(error.get(ContextKind::InvalidSubcommand)) {
        Some(ContextValue::String(typed))
            if typed.contains("://") && error.get(ContextKind::InvalidArg).is_none() =>
        {
            Some(format!("to crawl it: frontier crawl {typed}"))
        }
        Some(ContextValue::String(typed)) if std::path::Path::new(typed).join("state").is_dir() => {
            Some(format!("name a crawl's folder with --dir {typed}"))
        }
        Some(ContextValue::String(typed)) => HINTS
            .iter()
            .find(|(names, _)| names.split(' ').any(|name| name == typed))
            .map(|(_, hint)| (*hint).into()),
        _ => None,
    };
    if let Some(hint) = hint {
        error.remove(ContextKind::SuggestedArg);
        error.remove(ContextKind::SuggestedSubcommand);
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![hint.into()]));
    }
    error
}
