//! The finished lines, each behind the marks of the lists and quotations that it is in.

/// Lists and quotations that lie deeper are indented no further.
const MAX_INDENTS: usize = 16;

struct Indent {
    /// What stands before its first line, until that is written.
    first: Option<String>,
    rest: String,
}

#[derive(Default)]
pub(super) struct Lines {
    pub(super) text: String,
    indents: Vec<Indent>,
    /// No empty line comes before the next block.
    pub(super) is_tight: bool,
}

impl Lines {
    pub(super) fn indent(&mut self, first: String, rest: String) {
        self.indents.push(Indent { first: Some(first), rest });
    }

    /// Ends the last indent, and says whether it has any line.
    pub(super) fn outdent(&mut self) -> bool {
        self.is_tight = false;
        self.indents.pop().is_some_and(|it| it.first.is_none())
    }

    /// Adds a paragraph, a heading or the like. It stops once there is too much text.
    pub(super) fn block(&mut self, lines: impl Iterator<Item: AsRef<str>>) {
        if !std::mem::take(&mut self.is_tight) && !self.text.is_empty() {
            self.line("");
        }
        for line in lines {
            if self.text.len() > crate::MAX_BYTES {
                break;
            }
            self.line(line.as_ref());
        }
    }

    fn line(&mut self, line: &str) {
        for indent in self.indents.iter_mut().take(MAX_INDENTS) {
            match &indent.first {
                Some(_) if line.is_empty() => break,
                Some(_) => self.text.extend(indent.first.take()),
                None => self.text.push_str(&indent.rest),
            }
        }
        if line.is_empty() {
            self.text.truncate(self.text.trim_end_matches(' ').len());
        }
        self.text.extend([line, "\n"]);
    }
}
