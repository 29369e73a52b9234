//! Walks the URLs of HTML, XHTML and SVG.

use std::borrow::Cow;
use std::ops::Range;

use encoding_rs::{Encoding, UTF_8};
use memchr::memmem;

use crate::places::{self, Holds};
use crate::splice::Splice;
use crate::tags::{Attribute, Syntax, Tag, Tags, lower_case, starts_with_word};
use crate::visit::{Base, Role, Visitor, visit_url};
use crate::{LinkKind, css, values};

/// How many `srcdoc` documents are entered, one inside another.
const MAX_INNER_DOCUMENTS: u8 = 3;

/// Returns the new text if the visitor replaced anything.
pub(crate) fn walk<V: Visitor>(
    text: &[u8],
    syntax: Syntax,
    encoding: &'static Encoding,
    base: &Base,
    visitor: &mut V,
) -> Option<Vec<u8>> {
    Document { text, syntax, encoding, own_base: base, base_tag: None, depth: 0 }.walk(visitor)
}

struct Document<'a> {
    text: &'a [u8],
    syntax: Syntax,
    encoding: &'static Encoding,
    own_base: &'a Base,
    /// Where the `<base>` that counts stands, and what it says.
    base_tag: Option<(usize, Base)>,
    depth: u8,
}

type Edit = (Range<usize>, Vec<u8>);

impl<'a> Document<'a> {
    fn walk<V: Visitor>(mut self, visitor: &mut V) -> Option<Vec<u8>> {
        self.base_tag = self.find_base_tag();
        let mut splice = Splice::new(self.text);
        let mut edits = Vec::new();
        let mut tags = Tags::new(self.text, self.syntax);
        while let Some(tag) = tags.next_after(|between| {
            if let Some(reader) = visitor.text_reader() {
                reader.between(between, self.encoding);
            }
        }) {
            if let Some(reader) = visitor.text_reader() {
                reader.start_tag(&tag, &self.text[tag.content.clone()], self.encoding);
            }
            for attribute in tag.attributes {
                let name = &self.text[attribute.name.clone()];
                // By far the commonest attribute.
                if name != b"class" {
                    edits.extend(self.visit_attribute(&tag, attribute, visitor));
                }
            }
            if V::REWRITES {
                self.drop_attributes(&tag, visitor.take_made_local(), &mut edits);
            }
            if !tag.content.is_empty() {
                edits.extend(self.visit_content(&tag, visitor));
            } else if tag.is("meta") {
                self.visit_meta(&tag, visitor);
            }
            // A local URL in a style sheet says nothing about the next tag.
            visitor.take_made_local();
            if !edits.is_empty() {
                edits.sort_by_key(|(range, _)| range.start);
                edits.drain(..).for_each(|(range, with)| splice.replace(range, &with));
            }
        }
        splice.finish()
    }

    fn find_base_tag(&self) -> Option<(usize, Base)> {
        // Few pages have one, and this search is far quicker than reading the tags.
        let mut candidates = memmem::find_iter(self.text, b"<b").chain(memmem::find_iter(self.text, b"<B"));
        candidates.find(|&at| starts_with_word(&self.text[at..], b"<base"))?;
        let mut tags = Tags::new(self.text, self.syntax);
        while let Some(tag) = tags.next() {
            if tag.is("base")
                && let Some(href) = tag.attribute("href")
            {
                return Some((tag.span.start, self.own_base.moved_to(&self.value(href))?));
            }
        }
        None
    }

    /// The base for what loads while the page is being read: only a `<base>` above it counts.
    fn base_at(&self, tag: &Tag) -> &Base {
        self.base_tag.as_ref().filter(|(at, _)| *at < tag.span.start).map_or(self.own_base, |(_, base)| base)
    }

    fn final_base(&self) -> &Base {
        self.base_tag.as_ref().map_or(self.own_base, |(_, base)| base)
    }

    fn decode(&self, range: Range<usize>) -> Cow<'a, str> {
        self.encoding.decode_without_bom_handling(&self.text[range]).0
    }

    fn value(&self, attribute: &Attribute) -> Cow<'a, str> {
        htmlize::unescape_attribute(self.decode(attribute.value.clone()))
    }

    fn visit_attribute(&self, tag: &Tag, attribute: &Attribute, visitor: &mut impl Visitor) -> Option<Edit> {
        let name = &self.text[attribute.name.clone()];
        let is_repeat = (tag.attributes.iter().take_while(|earlier| earlier.name != attribute.name))
            .any(|earlier| self.text[earlier.name.clone()].eq_ignore_ascii_case(name));
        if is_repeat || attribute.span() == attribute.name {
            return None;
        }
        let holds = places::holds(tag, lower_case(name, &mut [0; _]))?;
        let value = self.value(attribute);
        let base = self.base_at(tag);
        let asset = Role::Follow(LinkKind::Asset);
        let new = match holds {
            Holds::Url(role @ (Role::Follow(LinkKind::Page) | Role::Mention)) => {
                visit_url(&value, role, self.final_base(), visitor)
            }
            Holds::Url(role) => visit_url(&value, role, base, visitor),
            Holds::MaybeUrl if value.contains("url(") => css::walk(&value, base, visitor),
            Holds::MaybeUrl if values::looks_like_url(&value) => visit_url(&value, asset, base, visitor),
            Holds::MaybeUrl => None,
            Holds::Srcset => visit_parts(&value, values::in_srcset(&value), asset, base, visitor),
            Holds::Refresh => visit_parts(
                &value,
                values::in_refresh(&value),
                Role::Follow(LinkKind::Refresh),
                base,
                visitor,
            ),
            Holds::Css => css::walk(&value, base, visitor),
            Holds::Html => self.visit_inner_document(&value, base, visitor),
        }?;
        Some((attribute.value.clone(), self.encode(&self.escape(new, attribute.quote))))
    }

    fn visit_inner_document(
        &self,
        html: &str,
        own_base: &Base,
        visitor: &mut impl Visitor,
    ) -> Option<String> {
        let depth = Some(self.depth + 1).filter(|depth| *depth <= MAX_INNER_DOCUMENTS)?;
        let text = html.as_bytes();
        let inner = Document { text, syntax: Syntax::Html, encoding: UTF_8, own_base, base_tag: None, depth };
        String::from_utf8(inner.walk(visitor)?).ok()
    }

    /// Removes what would lead a copy astray: the base, and checks that a rewritten local file cannot pass.
    fn drop_attributes(&self, tag: &Tag, made_local: bool, edits: &mut Vec<Edit>) {
        let names: &[&[u8]] = match made_local {
            true => &[b"integrity", b"crossorigin"],
            false if tag.is("base") => &[b"href"],
            false => return,
        };
        for attribute in tag.attributes {
            if names.contains(&lower_case(&self.text[attribute.name.clone()], &mut [0; _])) {
                let mut span = attribute.span();
                // The blank before it goes too, unless what follows would then join its new neighbour.
                if self.text[span.start - 1] == b' ' && b"> \t\r\n".contains(&self.text[span.end]) {
                    span.start -= 1;
                }
                edits.push((span, Vec::new()));
            }
        }
    }

    fn visit_content(&self, tag: &Tag, visitor: &mut impl Visitor) -> Option<Edit> {
        let content = &self.text[tag.content.clone()];
        let base = self.base_at(tag);
        if tag.is("style") {
            let new = if tag.foreign && memmem::find(content, b"<![CDATA[").is_none() {
                let css = htmlize::unescape(self.decode(tag.content.clone()));
                self.encode(&htmlize::escape_text(css::walk(&css, base, visitor)?))
            } else {
                css::walk_bytes(content, self.encoding, base, visitor)?
            };
            return Some((tag.content.clone(), new));
        }
        if tag.is("script") && tag.holds_code() {
            visitor.script(content, self.encoding, base);
        } else if tag.is("title") && self.depth == 0 && (!tag.foreign || self.syntax == Syntax::Xml) {
            visitor.title(&htmlize::unescape(self.decode(tag.content.clone())));
        }
        None
    }

    fn visit_meta(&self, tag: &Tag, visitor: &mut impl Visitor) {
        if let (0, Some(name), Some(content)) = (self.depth, tag.attribute("name"), tag.attribute("content"))
        {
            visitor.meta(&self.value(name), &self.value(content));
        }
    }

    /// `value` as it must be written between `quote`s. An unquoted value gets quotes if it needs them.
    fn escape(&self, value: String, quote: Option<u8>) -> String {
        let mut value = value.replace('&', "&amp;");
        if self.syntax == Syntax::Xml {
            value = value.replace('<', "&lt;");
        }
        match quote {
            Some(b'\'') => value.replace('\'', "&#39;"),
            None if value.is_empty() || value.contains(|c: char| c <= ' ' || "\"'<>`".contains(c)) => {
                format!("\"{}\"", value.replace('"', "&quot;"))
            }
            _ => value.replace('"', "&quot;"),
        }
    }

    /// What the charset lacks becomes a character reference.
    fn encode(&self, text: &str) -> Vec<u8> {
        self.encoding.encode(text).0.into_owned()
    }
}

fn visit_parts(
    value: &str,
    urls: impl IntoIterator<Item = Range<usize>>,
    role: Role,
    base: &Base,
    visitor: &mut impl Visitor,
) -> Option<String> {
    let mut splice = Splice::new(value.as_bytes());
    for range in urls {
        if let Some(url) = visit_url(&value[range.clone()], role, base, visitor) {
            splice.replace(range, url.as_bytes());
        }
    }
    splice.finish_text()
}
