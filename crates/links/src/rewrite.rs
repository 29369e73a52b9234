//! Points a document's URLs at a local copy.

use foldhash::HashMap;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use url::Url;

use crate::tags::starts_with_word;
use crate::visit::{Base, Role, Visitor};
use crate::{Source, charset};

/// All replacements together. A long `<base>` could otherwise turn a small page into gigabytes.
const MAX_WRITTEN_BYTES: usize = 64 << 20;
const MAX_REMEMBERED_TEXTS: usize = 100_000;

/// What would end a URL in a `srcset` or a refresh. Non-ASCII is escaped too, so the charset does not matter.
const DELIMITERS: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'\'').add(b'<').add(b'>');

/// The document as it must be to work from a folder.
///
/// `local` is asked about each HTTP or HTTPS URL, without its fragment. If it returns a relative URL, the link
/// becomes that, keeps its fragment, and its tag loses `integrity` and `crossorigin`. Otherwise the link becomes
/// absolute. Form actions are treated alike. `<base>` loses its `href`, and the document declares its charset.
///
/// All else stays byte for byte, scripts too, with three exceptions. Character references in a value that changes
/// are spelled anew. UTF-16 and ISO-2022-JP become UTF-8. After 64 MiB of new URLs, the rest are left alone.
pub fn rewrite(source: &Source, local: impl FnMut(&Url) -> Option<String>) -> Vec<u8> {
    let mut rewriter =
        Rewriter { local, decided: HashMap::default(), key: Vec::new(), made_local: false, written_bytes: 0 };
    let mut text = source.walk(&mut rewriter).unwrap_or_else(|| source.text.to_vec());
    if !source.inherits_encoding {
        charset::declare(source.format, source.syntax, source.encoding, &mut text);
    }
    text
}

struct Rewriter<F> {
    local: F,
    decided: HashMap<Vec<u8>, Decision>,
    key: Vec<u8>,
    made_local: bool,
    written_bytes: usize,
}

#[derive(Clone, Default)]
struct Decision {
    replacement: Option<String>,
    is_local: bool,
}

impl<F: FnMut(&Url) -> Option<String>> Rewriter<F> {
    fn decide(&mut self, written: &str, base: &Base) -> Decision {
        let Some(url) = base.resolve(written) else { return Decision::default() };
        let local = (self.local)(&url);
        let is_absolute =
            ["http://", "https://"].iter().any(|s| starts_with_word(written.as_bytes(), s.as_bytes()));
        if local.is_none() && is_absolute {
            return Decision::default();
        }
        let new = utf8_percent_encode(local.as_deref().unwrap_or(url.as_str()), DELIMITERS).to_string();
        Decision { replacement: (new != written).then_some(new), is_local: local.is_some() }
    }
}

impl<F: FnMut(&Url) -> Option<String>> Visitor for Rewriter<F> {
    const REWRITES: bool = true;

    fn url(&mut self, written: &str, _: Role, base: &Base) -> Option<String> {
        if self.written_bytes > MAX_WRITTEN_BYTES {
            return None;
        }
        base.key(written, &mut self.key);
        let decision = self.decided.get(&self.key).cloned().unwrap_or_else(|| {
            let decision = self.decide(written, base);
            if self.decided.len() < MAX_REMEMBERED_TEXTS {
                self.decided.insert(self.key.clone(), decision.clone());
            }
            decision
        });
        self.made_local |= decision.is_local;
        self.written_bytes += decision.replacement.as_ref().map_or(0, String::len);
        decision.replacement
    }

    fn take_made_local(&mut self) -> bool {
        std::mem::take(&mut self.made_local)
    }
}
