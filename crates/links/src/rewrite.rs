//! Points a document's URLs at a local copy.

use encoding_rs::{Encoding, UTF_8};
use foldhash::HashMap;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use url::Url;

use crate::html::Markup;
use crate::tags::{Syntax, starts_with_word};
use crate::visit::{Base, Role, Visitor};
use crate::{Format, HeaderLinks, Source, charset};

/// All replacements together. A long `<base>` could otherwise turn a small page into gigabytes.
const MAX_WRITTEN_BYTES: usize = 64 << 20;
const MAX_REMEMBERED_TEXTS: usize = 100_000;

/// What would end a URL in a `srcset` or a refresh. Non-ASCII is escaped too, so the charset does not matter.
const DELIMITERS: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'\'').add(b'<').add(b'>');

/// What a copy is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target<'a> {
    /// The file of this HTTP or HTTPS URL, which has no fragment.
    File(&'a Url),
    /// The folder with the files below this URL. Its link ends in a slash.
    Folder(&'a Url),
    /// A file of its own for this link, whose fragment starts with `/` or `!`. With none, the link is like any other.
    Route(&'a Url),
}

/// The document as it must be to work from a folder.
///
/// `local` is asked about each HTTP or HTTPS URL, without its fragment. If it returns a relative URL, the link
/// becomes that, keeps its fragment unless that has one, and its tag loses `integrity` and `crossorigin`. Otherwise the
/// link becomes absolute. Form actions and a script's imports are treated alike. `<base>` loses its `href`, a `<meta>`
/// security policy allows local files, and the document declares its charset.
///
/// All else stays byte for byte, with these exceptions. Character references in a value that changes are spelled
/// anew. UTF-16 and ISO-2022-JP become UTF-8 with a byte order mark, and so does a script that is not ASCII and has
/// its charset from its header. After 64 MiB of new URLs, the rest are left alone.
pub fn rewrite(source: &Source, mut local: impl FnMut(&Url) -> Option<String>) -> Vec<u8> {
    rewrite_all(source, &HeaderLinks::default(), |target| match target {
        Target::File(url) => local(url),
        Target::Folder(_) | Target::Route(_) => None,
    })
}

/// As [`rewrite`]. It also asks about the folders of import maps, and gives a page the tags that stand for `headers`.
pub fn rewrite_all(
    source: &Source,
    headers: &HeaderLinks,
    local: impl FnMut(Target) -> Option<String>,
) -> Vec<u8> {
    let mut rewriter =
        Rewriter { local, decided: HashMap::default(), key: Vec::new(), made_local: false, written_bytes: 0 };
    let mut text = match (source.walk(&mut rewriter), source.format) {
        (Some(text), _) => text,
        // What names its own charset, or none, reads from a file as it did from its server.
        (None, Format::Xml)
            if Source::new(Format::Xml, source.body, source.base.url(), None).encoding == source.encoding =>
        {
            return source.body.to_vec();
        }
        (None, _) => source.text.to_vec(),
    };
    let markup = headers.markup();
    if source.format == Format::Html && !markup.is_empty() {
        let tags = Markup::inner(markup, &source.base).walk(&mut rewriter).unwrap_or_else(|| markup.into());
        let at = charset::start_of_head(&text, source.syntax);
        // XML takes a tag only inside its root, and SVG has no head.
        if source.syntax == Syntax::Html || text[..at].ends_with(b"<head>") {
            text.splice(at..at, source.encoding.encode(&String::from_utf8_lossy(&tags)).0.iter().copied());
        }
    }
    match source.format {
        // Only a mark can give a script another charset than its page's.
        Format::Script if source.is_labelled && !text.is_ascii() && Encoding::for_bom(&text).is_none() => {
            return format!("\u{feff}{}", source.encoding.decode_without_bom_handling(&text).0).into_bytes();
        }
        // It has the charset of its page, in a copy too.
        Format::Css if !source.is_labelled && source.encoding != UTF_8 => {}
        format => charset::declare(format, source.syntax, source.encoding, &mut text),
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

impl<F: FnMut(Target) -> Option<String>> Rewriter<F> {
    fn decide(&mut self, written: &str, role: Role, base: &Base) -> Decision {
        let Some(url) = base.resolve(written) else { return Decision::default() };
        let local =
            (self.local)(if role == Role::Folder { Target::Folder(&url) } else { Target::File(&url) });
        let is_absolute =
            ["http://", "https://"].iter().any(|s| starts_with_word(written.as_bytes(), s.as_bytes()));
        if local.is_none() && is_absolute {
            return Decision::default();
        }
        let new = utf8_percent_encode(local.as_deref().unwrap_or(url.as_str()), DELIMITERS).to_string();
        Decision { replacement: (new != written).then_some(new), is_local: local.is_some() }
    }
}

impl<F: FnMut(Target) -> Option<String>> Visitor for Rewriter<F> {
    const REWRITES: bool = true;

    fn url(&mut self, written: &str, role: Role, base: &Base) -> Option<String> {
        if self.written_bytes > MAX_WRITTEN_BYTES {
            return None;
        }
        base.key(written, &mut self.key);
        self.key.push((role == Role::Folder).into());
        let decision = self.decided.get(&self.key).cloned().unwrap_or_else(|| {
            let decision = self.decide(written, role, base);
            if self.decided.len() < MAX_REMEMBERED_TEXTS {
                self.decided.insert(self.key.clone(), decision.clone());
            }
            decision
        });
        self.made_local |= decision.is_local;
        self.written_bytes += decision.replacement.as_ref().map_or(0, String::len);
        decision.replacement
    }

    fn route(&mut self, written: &str, base: &Base) -> Option<String> {
        let url = base.resolve(written).filter(|_| self.written_bytes <= MAX_WRITTEN_BYTES)?;
        let local = utf8_percent_encode(&(self.local)(Target::Route(&url))?, DELIMITERS).to_string();
        self.written_bytes += local.len();
        Some(local)
    }

    fn take_made_local(&mut self) -> bool {
        std::mem::take(&mut self.made_local)
    }
}
