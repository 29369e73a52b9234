//! What holds for an XML element because of those around it: its namespace, and a feed's `xml:base`.

use crate::Format;
use crate::tags::Tag;
use crate::visit::Base;

/// Further declarations that are in force at once are passed over.
const MAX_IN_FORCE: usize = 64;

/// The language of an element or an attribute, as far as it holds URLs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Vocabulary {
    /// XHTML or SVG.
    Web,
    XLink,
    Xslt,
    /// What an XSLT style sheet writes into its page.
    XsltOutput,
    Feed,
    Other,
}

/// The declarations in force, each with the depth of its element.
pub(crate) struct Scopes<'a> {
    /// The vocabulary of elements whose namespace says no more.
    rest: Vocabulary,
    format: Format,
    depth: usize,
    prefixes: Vec<(usize, &'a [u8], Vocabulary)>,
    bases: Vec<(usize, Base)>,
}

impl<'a> Scopes<'a> {
    pub(crate) fn new(format: Format) -> Self {
        Self { rest: Vocabulary::Other, format, depth: 0, prefixes: Vec::new(), bases: Vec::new() }
    }

    /// `xml_base` is the value of that attribute.
    pub(crate) fn enter(&mut self, text: &'a [u8], tag: &Tag, xml_base: Option<&str>, own_base: &Base) {
        self.depth += 1;
        for attribute in tag.attributes {
            let prefix = match text[attribute.name.clone()].strip_prefix(b"xmlns") {
                Some([b':', prefix @ ..] | prefix @ []) if self.prefixes.len() < MAX_IN_FORCE => prefix,
                _ => continue,
            };
            let vocabulary = match &text[attribute.value.clone()] {
                b"http://www.w3.org/1999/xhtml" | b"http://www.w3.org/2000/svg" => Vocabulary::Web,
                b"http://www.w3.org/1999/xlink" => Vocabulary::XLink,
                b"http://www.w3.org/1999/XSL/Transform" => Vocabulary::Xslt,
                // Illustrator names namespaces by entities, such as `&ns_xlink;`.
                [b'&', ..] => continue,
                _ => Vocabulary::Other,
            };
            self.prefixes.push((self.depth, prefix, vocabulary));
        }
        if self.depth == 1 && self.format == Format::Xml {
            self.rest = match self.declared(tag.prefix) {
                Some(Vocabulary::Xslt) => Vocabulary::XsltOutput,
                _ if ["rss", "feed", "rdf"].iter().any(|root| tag.is(root)) => Vocabulary::Feed,
                _ => Vocabulary::Other,
            };
        }
        if self.is_feed() && self.bases.len() < MAX_IN_FORCE {
            let base = xml_base.and_then(|href| self.base().unwrap_or(own_base).moved_to(href));
            self.bases.extend(base.map(|base| (self.depth, base)));
        }
    }

    pub(crate) fn leave(&mut self) {
        self.depth = self.depth.saturating_sub(1);
        self.prefixes.retain(|(depth, ..)| *depth <= self.depth);
        self.bases.retain(|(depth, _)| *depth <= self.depth);
    }

    pub(crate) fn is_feed(&self) -> bool {
        self.rest == Vocabulary::Feed
    }

    pub(crate) fn base(&self) -> Option<&Base> {
        self.bases.last().map(|(_, base)| base)
    }

    pub(crate) fn of_element(&self, tag: &Tag) -> Vocabulary {
        match (self.declared(tag.prefix), tag.prefix) {
            _ if tag.is("?xml-stylesheet") => Vocabulary::Web,
            (Some(Vocabulary::Xslt), _) => Vocabulary::Xslt,
            (Some(Vocabulary::Web), _) if self.rest != Vocabulary::XsltOutput => Vocabulary::Web,
            (_, b"") | (None, b"svg") if self.format == Format::Html => Vocabulary::Web,
            _ => self.rest,
        }
    }

    /// Whether this attribute is XLink's `href`, under any prefix.
    pub(crate) fn is_xlink_href(&self, name: &[u8]) -> bool {
        name.strip_suffix(b":href").is_some_and(|prefix| self.declared(prefix) == Some(Vocabulary::XLink))
    }

    fn declared(&self, prefix: &[u8]) -> Option<Vocabulary> {
        self.prefixes.iter().rfind(|(_, it, _)| *it == prefix).map(|(.., vocabulary)| *vocabulary)
    }
}
