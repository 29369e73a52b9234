//! Finds the strings of a script, outside its comments and regular expressions.

/// A string, or a part of a template between its `${...}`.
pub(super) struct Literal<'a> {
    /// With its escapes still in it.
    pub(super) text: &'a str,
    /// Whether it is no part of a template.
    pub(super) is_whole: bool,
    /// The code up to the last token before it.
    pub(super) before: &'a str,
    /// The bytes between `before` and `text`: blanks, comments and the quote.
    pub(super) gap: usize,
    /// The code from the next token on.
    pub(super) after: &'a str,
}

pub(super) fn literals(text: &str) -> impl Iterator<Item = Literal<'_>> {
    let code = text.as_bytes();
    let mut at = 0;
    // The braces that are open in each `${...}` that is.
    let mut substitutions: Vec<usize> = Vec::new();
    // Where the last token before `at` ends.
    let mut token_end = 0;
    std::iter::from_fn(move || {
        loop {
            let counts_braces = !substitutions.is_empty();
            let matters = |byte: &u8| {
                matches!(byte, b'"' | b'\'' | b'`' | b'/') || (counts_braces && matches!(byte, b'{' | b'}'))
            };
            let open = at + code.get(at..)?.iter().position(matters)?;
            let passed = code[at..open].trim_ascii_end().len();
            if passed > 0 {
                token_end = at + passed;
            }
            let (before, rest) = (&text[..token_end], &code[open + 1..]);
            let delimiter = match (code[open], rest.first(), substitutions.last_mut()) {
                (b'/', Some(b'/'), _) => {
                    at = open + 1 + memchr::memchr2(b'\n', b'\r', rest)?;
                    continue;
                }
                (b'/', Some(b'*'), _) => {
                    at = open + 4 + memchr::memmem::find(&rest[1..], b"*/")?;
                    continue;
                }
                (b'/', ..) => expects_value(before).then_some(b'/'),
                (b'}', _, Some(0)) => substitutions.pop().map(|_| b'`'),
                (brace @ (b'{' | b'}'), _, Some(depth)) => {
                    *depth = if brace == b'{' { *depth + 1 } else { *depth - 1 };
                    None
                }
                (quote, ..) => Some(quote),
            };
            let close = delimiter.map_or(Some(open), |delimiter| closing(code, open, delimiter))?;
            let substitutes = delimiter == Some(b'`') && code[close] == b'$';
            substitutions.extend(substitutes.then_some(0));
            at = close + 1 + usize::from(substitutes);
            token_end = at;
            if delimiter.is_some_and(|it| it != b'/') && code[close] != b'\n' {
                return Some(Literal {
                    text: &text[open + 1..close],
                    is_whole: code[open] == code[close],
                    before,
                    gap: open + 1 - before.len(),
                    after: text[at..].trim_ascii_start(),
                });
            }
        }
    })
}

/// Whether a slash after `before` opens a regular expression and does not divide.
fn expects_value(before: &str) -> bool {
    before.bytes().last().is_none_or(|byte| b"(,=:[!&|?{};>".contains(&byte)) || before.ends_with("return")
}

/// The end of a string, a regular expression or a part of a template. One that is not closed ends with its line, so a
/// misreading heals.
fn closing(code: &[u8], open: usize, delimiter: u8) -> Option<usize> {
    let mut in_class = false;
    let mut at = open + 1;
    loop {
        match *code.get(at)? {
            b'\\' => at += 1,
            b'\n' if delimiter != b'`' => return Some(at),
            b'$' if delimiter == b'`' && code.get(at + 1) == Some(&b'{') => return Some(at),
            b'[' if delimiter == b'/' => in_class = true,
            b']' => in_class = false,
            byte if byte == delimiter && !in_class => return Some(at),
            _ => {}
        }
        at += 1;
    }
}
