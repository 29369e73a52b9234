//! A document as a string, for those who want its text and not its links.

use std::borrow::Cow;

use crate::Source;
use crate::tags::{Between, Tags, lower_case};
use crate::text::is_inline;

impl Source<'_> {
    /// The whole document, decoded from its charset.
    pub fn decoded(&self) -> Cow<'_, str> {
        self.encoding.decode_with_bom_removal(&self.text).0
    }

    /// The text of markup, with a line for each block. No tree is built, so it takes linear time on any page.
    pub fn plain_text(&self) -> String {
        let markup = self.decoded();
        let mut tags = Tags::new(markup.as_bytes(), self.syntax);
        let mut text = String::new();
        let end_block = |name: &[u8], text: &mut String| {
            if !is_inline(lower_case(name, &mut [0; _])) && !text.ends_with('\n') {
                text.push('\n');
            }
        };
        while let Some(tag) = tags.next_after(|between| match between {
            Between::Text(written) => {
                text.push_str(&htmlize::unescape(String::from_utf8_lossy(written)).replace('\n', " "));
            }
            Between::EndTag(name) => end_block(name, &mut text),
        }) {
            end_block(tag.name, &mut text);
        }
        text
    }
}
