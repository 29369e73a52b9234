//! The text of a page, which replay tools search in a package.

use std::io::Read;

use frontier_archive::PageText;
use frontier_archive::captures::StoredCapture;
use frontier_links::{Format, Options, Source};

/// How much of a page is read, which is far more markup than the text that a package keeps.
const MAX_READ_BYTES: u64 = 16 << 20;

/// All that a page shows, since its main content alone would leave a name in a sidebar unfound.
pub(super) fn read(capture: &mut StoredCapture<'_>) -> PageText {
    let mut body = Vec::new();
    // What was read before an error is still the page's text.
    let _ = capture.decoded(MAX_READ_BYTES).take(MAX_READ_BYTES).read_to_end(&mut body);
    let content_type = frontier_links::content_type(capture.header_values("content-type"));
    if Format::of(content_type.as_deref(), capture.url(), &body) != Some(Format::Html) {
        return PageText::default();
    }
    let source = Source::new(Format::Html, &body, capture.url(), content_type.as_deref());
    let mut no_links = Options::default();
    no_links.max_links = 0;
    let text = source.plain_text().replace(|c: char| c.is_control() && c != '\n', " ");
    let lines = text.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" "));
    PageText {
        title: frontier_links::find(&source, &no_links).title,
        text: Vec::from_iter(lines.filter(|line| !line.is_empty())).join("\n"),
    }
}
