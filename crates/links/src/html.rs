//! Walks the URLs of HTML, XHTML, SVG, feeds and XSLT.

use std::borrow::Cow;
use std::ops::Range;

use encoding_rs::{Encoding, UTF_8};
use memchr::memmem;

use crate::places::{self, Holds};
use crate::script::import_map::{self, Imports};
use crate::splice::Splice;
use crate::tags::{Attribute, Between, Syntax, Tag, Tags, lower_case, starts_with_word};
use crate::visit::{Base, Role, Visitor, visit_url};
use crate::xml::{Scopes, Vocabulary};
use crate::{Format, LinkKind, css, script, security_policy, values};

/// How many `srcdoc` documents are entered, one inside another.
const MAX_INNER_DOCUMENTS: u8 = 3;

/// Markup, and what it is read with.
#[derive(Clone, Copy)]
pub(crate) struct Markup<'a> {
    pub(crate) text: &'a [u8],
    pub(crate) format: Format,
    pub(crate) syntax: Syntax,
    pub(crate) encoding: &'static Encoding,
    pub(crate) own_base: &'a Base,
    /// The base of the document that an XSLT style sheet is for, if that is known.
    pub(crate) page_base: Option<&'a Base>,
}

impl<'a> Markup<'a> {
    /// HTML that stands in an attribute or for a header.
    pub(crate) fn inner(html: &'a str, own_base: &'a Base) -> Self {
        let text = html.as_bytes();
        Self { text, format: Format::Html, syntax: Syntax::Html, encoding: UTF_8, own_base, page_base: None }
    }

    /// Returns the new text if the visitor replaced anything.
    pub(crate) fn walk(self, visitor: &mut impl Visitor) -> Option<Vec<u8>> {
        Document::new(self, 0).walk(visitor)
    }
}

struct Document<'a> {
    text: &'a [u8],
    syntax: Syntax,
    encoding: &'static Encoding,
    own_base: &'a Base,
    page_base: Option<&'a Base>,
    /// Where the `<base>` that counts stands, and what it says.
    base_tag: Option<(usize, Base)>,
    scopes: Scopes<'a>,
    /// That of the element which is being visited.
    vocabulary: Vocabulary,
    depth: u8,
}

type Edit = (Range<usize>, Vec<u8>);

impl<'a> Document<'a> {
    fn new(Markup { text, format, syntax, encoding, own_base, page_base }: Markup<'a>, depth: u8) -> Self {
        let (scopes, vocabulary) = (Scopes::new(format), Vocabulary::Web);
        let mut document =
            Self { text, syntax, encoding, own_base, page_base, base_tag: None, scopes, vocabulary, depth };
        if format == Format::Html {
            document.base_tag = document.find_base_tag();
        }
        document
    }

    fn walk<V: Visitor>(mut self, visitor: &mut V) -> Option<Vec<u8>> {
        let mut splice = Splice::new(self.text);
        let mut edits = Vec::new();
        let mut imports = Imports::new();
        let mut tags = Tags::new(self.text, self.syntax).without_plain_spans();
        let is_xml = self.syntax == Syntax::Xml;
        while let Some(tag) = tags.next_after(|between| {
            if is_xml && matches!(between, Between::EndTag(_)) {
                self.scopes.leave();
            }
            if let Some(reader) = visitor.text_reader() {
                reader.between(between, self.encoding);
            }
        }) {
            if is_xml {
                let xml_base = tag.attribute("xml:base").map(|attribute| self.value(attribute));
                self.scopes.enter(self.text, &tag, xml_base.as_deref(), self.own_base);
                self.vocabulary = self.scopes.of_element(&tag);
            }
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
            match self.vocabulary {
                Vocabulary::Web if !tag.content.is_empty() => {
                    edits.extend(self.visit_content(&tag, &mut imports, visitor));
                }
                Vocabulary::Web if tag.is("meta") => self.visit_meta(&tag, visitor),
                Vocabulary::Feed if !tag.is_empty => edits.extend(self.visit_feed_text(&tag, visitor)),
                _ => {}
            }
            // A local URL in a style sheet says nothing about the next tag.
            visitor.take_made_local();
            if !edits.is_empty() {
                edits.sort_by_key(|(range, _)| range.start);
                edits.drain(..).for_each(|(range, with)| splice.replace(range, &with));
            }
            if is_xml && tag.is_empty {
                self.scopes.leave();
            }
        }
        if self.depth == 0 && self.page_base.is_none() {
            visitor.page(self.final_base(), imports);
        }
        splice.finish()
    }

    fn find_base_tag(&self) -> Option<(usize, Base)> {
        // Few pages have one, and this search is far quicker than reading the tags.
        let mut candidates = memmem::find_iter(self.text, b"<b").chain(memmem::find_iter(self.text, b"<B"));
        let is_prefixed = || self.syntax == Syntax::Xml && memmem::find(self.text, b":base").is_some();
        if !candidates.any(|at| starts_with_word(&self.text[at..], b"<base")) && !is_prefixed() {
            return None;
        }
        let mut tags = Tags::new(self.text, self.syntax);
        let mut open_templates = 0_usize;
        while let Some(tag) = tags.next_after(|between| {
            if let Between::EndTag(name) = between
                && name
                    .rsplit(|byte| *byte == b':')
                    .next()
                    .is_some_and(|it| it.eq_ignore_ascii_case(b"template"))
            {
                open_templates = open_templates.saturating_sub(1);
            }
        }) {
            open_templates += usize::from(tag.is("template") && !(tag.foreign && tag.is_empty));
            if tag.is("base")
                && open_templates == 0
                && (!tag.foreign || self.syntax == Syntax::Xml)
                && let Some(href) = tag.attribute("href")
            {
                return Some((tag.span.start, self.own_base.moved_to(&self.value(href))?));
            }
        }
        None
    }

    /// The base for what loads while the page is being read: only a `<base>` above it counts.
    fn base_at(&self, tag: &Tag) -> &Base {
        let above = self.base_tag.as_ref().filter(|(at, _)| *at < tag.span.start);
        above.map(|(_, base)| base).or(self.scopes.base()).unwrap_or(self.own_base)
    }

    fn final_base(&self) -> &Base {
        self.base_tag.as_ref().map(|(_, base)| base).or(self.scopes.base()).unwrap_or(self.own_base)
    }

    fn decode(&self, range: Range<usize>) -> Cow<'a, str> {
        self.encoding.decode_without_bom_handling(&self.text[range]).0
    }

    fn value(&self, attribute: &Attribute) -> Cow<'a, str> {
        htmlize::unescape_attribute(self.decode(attribute.value.clone()))
    }

    fn visit_attribute<V: Visitor>(&self, tag: &Tag, attribute: &Attribute, visitor: &mut V) -> Option<Edit> {
        let name = &self.text[attribute.name.clone()];
        let is_repeat = (tag.attributes.iter().take_while(|earlier| earlier.name != attribute.name))
            .any(|earlier| self.text[earlier.name.clone()].eq_ignore_ascii_case(name));
        if is_repeat || attribute.span() == attribute.name {
            return None;
        }
        let (holds, base) = match self.vocabulary {
            Vocabulary::Web if self.syntax == Syntax::Xml && self.scopes.is_xlink_href(name) => {
                (places::holds(tag, b"xlink:href")?, self.base_at(tag))
            }
            Vocabulary::Web => (places::holds(tag, lower_case(name, &mut [0; _]))?, self.base_at(tag)),
            Vocabulary::Feed => {
                (places::holds_in_feed(tag, name, self.scopes.base().is_some())?, self.base_at(tag))
            }
            Vocabulary::Xslt => (places::holds_in_xslt(tag, name)?, self.own_base),
            // These resolve against each document that uses the sheet, so no one link would be right for a copy.
            Vocabulary::XsltOutput if !V::REWRITES && !self.text[attribute.value.clone()].contains(&b'{') => {
                (places::holds(tag, name).filter(|_| !tag.is("a"))?, self.page_base.unwrap_or(self.own_base))
            }
            _ => return None,
        };
        let value = self.value(attribute);
        let asset = Role::ASSET;
        if !V::REWRITES && !matches!(holds, Holds::Css) {
            visitor.referrer_policy(places::referrer_policy(tag));
        }
        let new = match holds {
            Holds::Url(role) if role.followed().is_none_or(|(kind, _)| kind == LinkKind::Page) => {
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
            Holds::SecurityPolicy => V::REWRITES.then(|| security_policy::allow_copy(&value)).flatten(),
        };
        visitor.referrer_policy(None);
        Some((attribute.value.clone(), self.encode(&self.escape(new?, attribute.quote))))
    }

    fn visit_inner_document(
        &self,
        html: &str,
        own_base: &Base,
        visitor: &mut impl Visitor,
    ) -> Option<String> {
        let depth = Some(self.depth + 1).filter(|depth| *depth <= MAX_INNER_DOCUMENTS)?;
        String::from_utf8(Document::new(Markup::inner(html, own_base), depth).walk(visitor)?).ok()
    }

    /// Removes what would lead a copy astray: the base, and checks that a rewritten local file cannot pass.
    fn drop_attributes(&self, tag: &Tag, made_local: bool, edits: &mut Vec<Edit>) {
        let names: &[&[u8]] = match made_local {
            _ if self.scopes.is_feed() => &[b"xml:base"],
            _ if self.vocabulary != Vocabulary::Web => return,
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

    fn visit_content(&self, tag: &Tag, imports: &mut Imports, visitor: &mut impl Visitor) -> Option<Edit> {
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
            let new = if tag.has("type", "importmap") {
                import_map::walk(&self.decode(tag.content.clone()), base, imports, visitor)?
            } else if script::may_name_urls(content, visitor) {
                let context = script::Context { file: None, page: base, imports };
                script::walk(&self.decode(tag.content.clone()), context, visitor)?
            } else {
                return None;
            };
            return Some((tag.content.clone(), self.encode(&new)));
        }
        if tag.is("title") && self.depth == 0 && (!tag.foreign || self.syntax == Syntax::Xml) {
            visitor.title(&htmlize::unescape(self.decode(tag.content.clone())));
        }
        None
    }

    fn visit_feed_text(&self, tag: &Tag, visitor: &mut impl Visitor) -> Option<Edit> {
        let role = places::text_in_feed(tag, self.scopes.base().is_some())?;
        let text = tag.span.end..tag.span.end + memchr::memchr(b'<', &self.text[tag.span.end..])?;
        let new = visit_url(&htmlize::unescape(self.decode(text.clone())), role, self.base_at(tag), visitor)?;
        Some((text, self.encode(&htmlize::escape_text(new))))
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
