//! Guesses the assets that a script names in plain string literals.

use std::ops::Range;

const MAX_LITERAL_BYTES: usize = 512;

const MEDIA_ENDINGS: [&str; 18] = [
    "png", "jpg", "jpeg", "gif", "webp", "avif", "svg", "ico", "css", "woff", "woff2", "ttf", "otf", "mp4",
    "webm", "mp3", "ogg", "wasm",
];

/// These also end words that are no files, like `Node.js` and `ajax.json`.
const CODE_ENDINGS: [&str; 3] = ["js", "mjs", "json"];

/// How many folders of one script its bare file names are tried in.
const MAX_FOLDERS: usize = 2;

/// Each whole literal that reads as the URL of an asset, and each bare file name in the script's folders too.
pub(crate) fn guesses(code: &str) -> impl Iterator<Item = String> {
    let folders: Vec<&str> = folders(code).take(MAX_FOLDERS).collect();
    names(code).flat_map(move |name| {
        let in_folders =
            folders.iter().filter(|_| !name.contains('/')).map(|folder| format!("{folder}{name}"));
        in_folders.collect::<Vec<_>>().into_iter().chain([name])
    })
}

/// The folders of markup that stops short of a file's name, as `"<img src='logos/"` does.
fn folders(code: &str) -> impl Iterator<Item = &str> {
    let open_ended =
        literals(code.as_bytes()).map(|range| &code[range]).filter(|literal| literal.ends_with('/'));
    let paths = open_ended.filter_map(|literal| Some(literal.rsplit_once("src=")?.1));
    paths
        .map(|path| path.trim_start_matches(['\\', '"', '\'']))
        .filter(|path| path.len() <= MAX_LITERAL_BYTES && is_url_text(path))
}

fn is_url_text(text: &str) -> bool {
    text.chars().all(|c| c.is_alphanumeric() || "/.-_~%?=&:@,+#".contains(c))
}

fn names(code: &str) -> impl Iterator<Item = String> {
    literals(code.as_bytes()).filter(|range| range.len() <= MAX_LITERAL_BYTES).filter_map(|range| {
        let before = code[..range.start - 1].trim_ascii_end();
        let after = code[range.end + 1..].trim_ascii_start();
        // A piece of a longer string, or a key, as in a bundler's table of its source files.
        let is_key = after.starts_with(':') && before.ends_with(['{', ',']);
        if before.ends_with('+') || before.ends_with("+=") || after.starts_with('+') || is_key {
            return None;
        }
        let literal = &code[range];
        let path = literal.split(['?', '#']).next()?;
        let (stem, ending) = path.rsplit('/').next()?.rsplit_once('.')?;
        let is_among = |endings: &[&str]| endings.iter().any(|known| ending.eq_ignore_ascii_case(known));
        let is_loaded = || (before.ends_with('(') && after.starts_with([')', ','])) || is_source(before);
        let is_bundled = before.ends_with("require(") || before.ends_with("require__(");
        let is_asset =
            is_among(&MEDIA_ENDINGS) || (is_among(&CODE_ENDINGS) && (path.contains('/') || is_loaded()));
        if stem.is_empty() || !is_asset || is_bundled {
            return None;
        }
        let url = literal.replace("\\/", "/");
        is_url_text(&url).then_some(url)
    })
}

/// Whether `before` ends as `script.src =` or `url:` does.
fn is_source(before: &str) -> bool {
    let name =
        before.strip_suffix(['=', ':']).unwrap_or_default().trim_ascii_end().trim_end_matches(['"', '\'']);
    ["src", "url", "Url", "URL"].iter().any(|ending| name.ends_with(ending))
}

/// What stands between the quotes of each string, outside comments and regular expressions.
fn literals(code: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let open =
                at + code.get(at..)?.iter().position(|byte| matches!(byte, b'"' | b'\'' | b'`' | b'/'))?;
            let rest = &code[open + 1..];
            at = match (code[open], rest.first()) {
                (b'/', Some(b'/')) => open + 1 + memchr::memchr2(b'\n', b'\r', rest)?,
                (b'/', Some(b'*')) => open + 4 + memchr::memmem::find(&rest[1..], b"*/")?,
                (b'/', _) if !expects_value(&code[..open]) => open + 1,
                (delimiter, _) => {
                    let close = closing(code, open)?;
                    if delimiter != b'/' && code[close] == delimiter {
                        at = close + 1;
                        return Some(open + 1..close);
                    }
                    close + 1
                }
            };
        }
    })
}

/// Whether a slash after `before` opens a regular expression and does not divide.
fn expects_value(before: &[u8]) -> bool {
    let before = before.trim_ascii_end();
    before.last().is_none_or(|byte| b"(,=:[!&|?{};".contains(byte)) || before.ends_with(b"return")
}

/// The end of a string or regular expression. One that is not closed ends with its line, so a misreading heals.
fn closing(code: &[u8], open: usize) -> Option<usize> {
    let delimiter = code[open];
    let mut in_class = false;
    let mut at = open + 1;
    loop {
        match *code.get(at)? {
            b'\\' => at += 1,
            b'\n' if delimiter != b'`' => return Some(at),
            b'[' if delimiter == b'/' => in_class = true,
            b']' => in_class = false,
            byte if byte == delimiter && !in_class => return Some(at),
            _ => {}
        }
        at += 1;
    }
}
