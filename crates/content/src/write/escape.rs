//! Keeps a page's text from being read as Markdown, with as few backslashes as will do.

/// Whether `c` needs a backslash in a line. `before` and `after` are the text around it, as far as it is known.
pub(super) fn is_markup(before: Option<char>, c: char, after: &str) -> bool {
    match c {
        '\\' | '*' | '`' | '[' | ']' | '~' => true,
        '_' => !(before.is_some_and(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric)),
        '<' => !after.starts_with(' '),
        '&' => after.chars().find(|c| !c.is_ascii_alphanumeric() && *c != '#').is_none_or(|c| c == ';'),
        _ => false,
    }
}

/// Keeps a line from beginning a heading, a list, a quotation, a rule or a table.
pub(super) fn line_start(line: &str) -> String {
    let digits = line.bytes().take_while(u8::is_ascii_digit).count();
    let (number, rest) = line.split_at(digits);
    let ends_marker = || rest[1..].chars().next().is_none_or(|c| c == ' ');
    let begins_block = match rest.chars().next() {
        Some('.' | ')') if digits > 0 => ends_marker(),
        Some('#' | '>') => digits == 0,
        Some('-' | '+' | '=' | '|' | ':') if digits == 0 => {
            rest.starts_with("- ") || rest.starts_with("+ ") || rest.chars().all(|c| "-+=|: ".contains(c))
        }
        _ => false,
    };
    if begins_block { format!("{number}\\{rest}") } else { line.into() }
}

/// A run of backticks that is longer than any in `code`.
pub(super) fn fence(code: &str, least: usize) -> String {
    let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

/// A URL as it may stand between parentheses.
pub(super) fn destination(url: &str) -> String {
    let mut written = String::with_capacity(url.len());
    for (at, c) in url.char_indices() {
        match c {
            '(' | ')' | '\\' => written.extend(['\\', c]),
            '&' if is_markup(None, c, &url[at + 1..]) && url.contains(';') => written.extend(['\\', c]),
            ' ' | '<' | '>' | '`' => written.push_str(&format!("%{:02X}", u32::from(c))),
            _ => written.push(c),
        }
    }
    written
}
