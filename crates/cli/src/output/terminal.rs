//! Printing that is harmless on a terminal, whatever text a site has sent.

use std::borrow::Cow;
use std::io::{self, BufWriter, Stdout, Write};

/// Whether a terminal would act on this character instead of showing it.
fn is_control(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text with its control characters spelt out.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    let spelt = |c: char| if is_control(c) { c.escape_default().to_string() } else { c.to_string() };
    if text.contains(is_control) { text.chars().map(spelt).collect() } else { text.into() }
}

/// As [`printable`], but lines and tabs stay.
pub(crate) fn printable_lines(text: &str) -> String {
    let line = |line: &str| line.split('\t').map(printable).collect::<Vec<_>>().join("\t");
    text.replace("\r\n", "\n").split('\n').map(line).collect::<Vec<_>>().join("\n")
}

/// The standard output. Whatever goes through it is harmless on a terminal.
pub(crate) struct Out(BufWriter<Stdout>);

impl Out {
    pub(crate) fn new() -> Self {
        Self(BufWriter::with_capacity(64 << 10, io::stdout()))
    }

    pub(crate) fn line(&mut self, text: impl AsRef<str>) -> io::Result<()> {
        writeln!(self.0, "{}", printable(text.as_ref()))
    }

    pub(crate) fn json(&mut self, value: &impl serde::Serialize) -> io::Result<()> {
        let mut text = serde_json::to_string(value)?;
        if text.contains(is_control) {
            let escaped =
                |c: char| if is_control(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
            text = text.chars().map(escaped).collect();
        }
        writeln!(self.0, "{text}")
    }

    pub(crate) fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }

    /// Prints a whole answer.
    pub(crate) fn lines(lines: impl IntoIterator<Item: AsRef<str>>) -> io::Result<()> {
        let mut out = Self::new();
        lines.into_iter().try_for_each(|line| out.line(line))?;
        out.flush()
    }

    pub(crate) fn one_json(value: &impl serde::Serialize) -> io::Result<()> {
        let mut out = Self::new();
        out.json(value).and_then(|()| out.flush())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_spelt_out() {
        assert_eq!(printable("a\u{1b}[2J\u{9b}\n\u{202e}é"), "a\\u{1b}[2J\\u{9b}\\n\\u{202e}é");
    }
}
