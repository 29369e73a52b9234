//! Text and times as the report shows them.

use jiff::Timestamp;

use crate::output::terminal::printable;

/// The most characters shown of one text, so that no site can swell the page.
const MAX_SHOWN_CHARS: usize = 200;

/// Text from the web, with its control characters spelt out and its length bounded.
pub(super) fn untrusted(text: &str) -> String {
    let text = printable(text);
    let cut = text.char_indices().nth(MAX_SHOWN_CHARS).map(|(end, _)| format!("{}…", &text[..end]));
    cut.unwrap_or_else(|| text.into_owned())
}

pub(super) fn time(unix_millis: u64, format: &str) -> String {
    let time = Timestamp::from_millisecond(unix_millis.cast_signed()).unwrap_or_default();
    time.strftime(format).to_string()
}
