//! The text of one block, with its links, emphasis and code.

use super::escape;

/// Whether a character is no part of the text: a control code, a soft hyphen, or one that turns the text around.
pub(super) fn is_unseen(c: char) -> bool {
    c.is_control() && !c.is_whitespace()
        || matches!(c, '\u{ad}' | '\u{200b}' | '\u{feff}' | '\u{202a}'..='\u{202e}')
}

/// A paragraph so far. Its lines are separated by `\n`, and none begins with a space.
#[derive(Default)]
pub(super) struct Paragraph {
    is_markdown: bool,
    text: String,
    /// Where the text of an open link begins, and its URL.
    link: Option<(usize, String)>,
    /// Code whose backticks are not written yet, since more may follow.
    code: String,
}

impl Paragraph {
    pub(super) fn new(is_markdown: bool) -> Self {
        Self { is_markdown, ..Self::default() }
    }

    /// Where what comes next will begin.
    pub(super) fn place(&mut self) -> usize {
        self.end_code();
        self.text.len()
    }

    pub(super) fn push(&mut self, text: &str) {
        if text.contains(is_unseen) {
            return self.push(&text.replace(is_unseen, ""));
        }
        for (at, c) in text.char_indices() {
            self.end_code();
            let before = self.text.chars().next_back();
            if c.is_whitespace() {
                self.text.extend(before.filter(|it| !it.is_whitespace()).map(|_| ' '));
                continue;
            }
            if self.is_markdown && escape::is_markup(before, c, &text[at + c.len_utf8()..]) {
                self.text.push('\\');
            }
            self.text.push(c);
        }
    }

    pub(super) fn break_line(&mut self) {
        self.end_code();
        if !self.text.is_empty() {
            self.text.push('\n');
        }
    }

    pub(super) fn push_code(&mut self, code: &str) {
        if !self.is_markdown {
            return self.push(code);
        }
        let is_blank = |c: char| c.is_whitespace();
        if code.starts_with(is_blank) {
            self.push(" ");
        }
        self.code.push_str(&code.replace(is_unseen, "").split_whitespace().collect::<Vec<_>>().join(" "));
        if code.ends_with(is_blank) {
            self.push(" ");
        }
    }

    fn end_code(&mut self) {
        if !self.code.is_empty() {
            let code = std::mem::take(&mut self.code);
            let (fence, pad) = (escape::fence(&code, 1), if code.contains('`') { " " } else { "" });
            self.text.extend([&fence, pad, &code, pad, &fence]);
        }
    }

    /// Where the text from `start` on begins and ends without its blanks, if it has any.
    fn trimmed(&mut self, start: usize) -> Option<(usize, usize)> {
        self.end_code();
        let part = self.text.get(start..)?;
        let inner = part.trim();
        let start = start + part.len() - part.trim_start().len();
        (!inner.is_empty()).then_some((start, start + inner.len()))
    }

    /// Puts `mark` around the text from `start` on.
    pub(super) fn emphasize(&mut self, start: usize, mark: &'static str) {
        let Some((start, end)) = self.trimmed(start) else { return };
        // Marks that touch a word or another mark are often not read as such.
        let inner = &self.text[start..end];
        let is_apart = !self.text[..start].ends_with(|c: char| c.is_alphanumeric() || c == '*' || c == '~');
        if is_apart && inner.contains(char::is_alphanumeric) && !inner.contains('\n') {
            self.text.insert_str(end, mark);
            self.text.insert_str(start, mark);
        }
    }

    pub(super) fn open_link(&mut self, url: &str) {
        self.link = Some((self.place(), escape::destination(url)));
    }

    pub(super) fn close_link(&mut self) {
        let Some((start, url)) = self.link.take() else { return };
        let Some((start, end)) = self.trimmed(start) else { return };
        let label = self.text[start..end].replace('\n', " ");
        let (start, bang) = if self.text[..start].ends_with('!') { (start - 1, "\\!") } else { (start, "") };
        self.text.replace_range(start..end, &format!("{bang}[{label}]({url})"));
    }

    pub(super) fn push_image(&mut self, alt: &str, url: &str) {
        self.end_code();
        self.text.push_str("![");
        self.push(alt);
        self.text.extend(["](", &escape::destination(url), ")"]);
    }

    /// Ends it. A link around several blocks goes to the first that has text.
    pub(super) fn take(&mut self) -> String {
        if self.place() > 0 {
            self.close_link();
        }
        std::mem::take(&mut self.text)
    }
}
