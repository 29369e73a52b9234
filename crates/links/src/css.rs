//! Walks the URLs of a style sheet or a `style` attribute.

use std::fmt::Write;
use std::ops::Range;

use cssparser::{ParseError, Parser, Token};
use encoding_rs::Encoding;

use crate::Destination;
use crate::splice::Splice;
use crate::visit::{Base, Role, Visitor, visit_url};

/// What lies in deeper blocks is passed over.
const MAX_NESTING: u8 = 64;

/// Returns the new text if the visitor replaced anything.
pub(crate) fn walk(text: &str, base: &Base, visitor: &mut impl Visitor) -> Option<String> {
    let mut splice = Splice::new(text.as_bytes());
    replace_urls(text, base, visitor, |range, url| splice.replace(range, url.as_bytes()));
    splice.finish_text()
}

/// Like [`walk`], and keeps even bytes that are not valid in `encoding`.
pub(crate) fn walk_bytes(
    bytes: &[u8],
    encoding: &'static Encoding,
    base: &Base,
    visitor: &mut impl Visitor,
) -> Option<Vec<u8>> {
    let (text, _) = encoding.decode_with_bom_removal(bytes);
    // Every charset here decodes the bytes below `0` to themselves and nothing else to them. A URL stands between
    // two of them (quotes, parentheses or blanks), so counting them finds its place in the undecoded bytes.
    let mut landmarks = landmarks(text.as_bytes()).zip(landmarks(bytes));
    let mut undecoded = |offset| landmarks.find(|&(decoded, _)| decoded == offset).map(|(_, raw)| raw);
    let mut splice = Splice::new(bytes);
    replace_urls(&text, base, visitor, |range, url| {
        if let Some(before) = undecoded(range.start - 1) {
            splice.replace(before + 1..undecoded(range.end).unwrap_or(bytes.len()), url.as_bytes());
        }
    });
    splice.finish()
}

fn landmarks(bytes: &[u8]) -> impl Iterator<Item = usize> {
    bytes.iter().enumerate().filter(|(_, byte)| **byte < b'0').map(|(offset, _)| offset)
}

fn replace_urls(
    text: &str,
    base: &Base,
    visitor: &mut impl Visitor,
    mut replace: impl FnMut(Range<usize>, &str),
) {
    if memchr::memchr2(b'(', b'@', text.as_bytes()).is_none() {
        return;
    }
    let mut parser = Parser::new(text);
    parser.set_nested_block_limit(MAX_NESTING);
    each_url(&mut parser, false, Role::ASSET, &mut |url, role, token| {
        if let Some(url) = visit_url(url, role, base, visitor) {
            replace(inside(text, token), &escape(&url));
        }
    });
}

/// Calls `found` with each URL's value and role, and the range of its token.
fn each_url(
    parser: &mut Parser,
    strings_are_urls: bool,
    outer: Role,
    found: &mut dyn FnMut(&str, Role, Range<usize>),
) {
    #[derive(PartialEq)]
    enum After {
        Import,
        /// A URL in `@namespace` or `@supports` is never loaded.
        OtherAtRule,
        Anything,
    }
    let mut after = After::Anything;
    loop {
        parser.skip_whitespace();
        let start = parser.position().byte_index();
        let Ok(token) = parser.next().cloned() else { return };
        let span = start..parser.position().byte_index();
        let role = if after == After::Import { Role::As(Destination::Style) } else { outer };
        let mut descend = |strings_are_urls| {
            // The only error is a block that lies too deep.
            let _ = parser.parse_nested_block(|block| {
                each_url(block, strings_are_urls, role, found);
                Ok::<(), ParseError<()>>(())
            });
        };
        match token {
            Token::AtKeyword(name) if name.eq_ignore_ascii_case("import") => {
                after = After::Import;
                continue;
            }
            Token::AtKeyword(_) => after = After::OtherAtRule,
            Token::Semicolon => after = After::Anything,
            Token::CurlyBracketBlock => {
                descend(false);
                after = After::Anything;
            }
            _ if after == After::OtherAtRule => {}
            Token::UnquotedUrl(url) => found(&url, role, span),
            Token::QuotedString(url) if strings_are_urls || after == After::Import => found(&url, role, span),
            Token::Function(name) => {
                let takes_urls = ["url", "src", "image-set", "-webkit-image-set"];
                descend(takes_urls.iter().any(|function| name.eq_ignore_ascii_case(function)));
            }
            Token::ParenthesisBlock | Token::SquareBracketBlock => descend(false),
            _ => {}
        }
        if after == After::Import {
            after = After::OtherAtRule;
        }
    }
}

/// The part of a string or `url(...)` token between its delimiters. The closing one is missing at the end of input.
fn inside(text: &str, token: Range<usize>) -> Range<usize> {
    let written = &text[token.clone()];
    let (rest, closing) = match written.chars().next() {
        Some(quote @ ('"' | '\'')) => (&written[1..], quote),
        _ => (written.split_once('(').map_or("", |(_, rest)| rest.trim_ascii_start()), ')'),
    };
    let start = token.end - rest.len();
    start..start + rest.strip_suffix(closing).unwrap_or(rest).trim_ascii_end().len()
}

/// ASCII that means `url` inside either kind of quotes or none, and cannot end a `<style>`.
fn escape(url: &str) -> String {
    let mut escaped = String::with_capacity(url.len());
    for c in url.chars() {
        match c {
            '"' | '\'' | '(' | ')' | '\\' => escaped.extend(['\\', c]),
            '!'..='~' if c != '<' => escaped.push(c),
            _ => _ = write!(escaped, "\\{:x} ", u32::from(c)),
        }
    }
    escaped
}
