//! A small XML document as a tree, for DASH, whose elements inherit from those above them.

use std::borrow::Cow;
use std::ops::Range;

use crate::tags::{Between, Syntax, Tags};
use crate::visit::Problem;

const MAX_ELEMENTS: usize = 4 * super::MAX_SEGMENTS;
const MAX_DEPTH: usize = 32;
/// Real elements have fewer attributes, and shorter values.
const MAX_ATTRIBUTES: usize = 32;
const MAX_VALUE_BYTES: usize = 4096;

pub(super) struct Element<'a> {
    /// Without its prefix.
    pub(super) name: &'a str,
    /// From its start tag through its end tag.
    pub(super) span: Range<usize>,
    /// What lies between its tags; `None` if it closes itself.
    pub(super) content: Option<Range<usize>>,
    attributes: Vec<(&'a str, &'a str)>,
    pub(super) children: Vec<Element<'a>>,
}

impl<'a> Element<'a> {
    /// The root of a document that is not cut short.
    pub(super) fn parse(text: &'a str) -> Result<Self, Problem> {
        let mut tags = Tags::new(text.as_bytes(), Syntax::Xml);
        let offset = |part: &[u8]| part.as_ptr().addr() - text.as_ptr().addr();
        let (mut open, mut root) = (Vec::<Self>::new(), None);
        for _ in 0..MAX_ELEMENTS {
            let tag = tags.next_after(|between| {
                let Between::EndTag(name) = between else { return };
                let Some(mut element) = open.pop() else { return };
                let start = offset(name) - "</".len();
                element.content = Some(element.span.end..start);
                element.span.end = text[start..].find('>').map_or(text.len(), |at| start + at + 1);
                match open.last_mut() {
                    Some(parent) => parent.children.push(element),
                    None => root = Some(element),
                }
            });
            let Some(tag) = tag.filter(|_| root.is_none() && open.len() < MAX_DEPTH) else {
                return root.ok_or(Problem::Malformed);
            };
            let attributes =
                tag.attributes.iter().filter(|it| it.value.len() <= MAX_VALUE_BYTES).take(MAX_ATTRIBUTES);
            let element = Self {
                name: &text[offset(tag.name)..][..tag.name.len()],
                span: tag.span.clone(),
                content: None,
                attributes: attributes.map(|it| (&text[it.name.clone()], &text[it.value.clone()])).collect(),
                children: Vec::new(),
            };
            match open.last_mut() {
                Some(parent) if tag.is_empty => parent.children.push(element),
                None if tag.is_empty => {}
                _ => open.push(element),
            }
        }
        Err(Problem::TooManySegments)
    }

    pub(super) fn value(&self, name: &str) -> Option<Cow<'a, str>> {
        let (_, value) = self.attributes.iter().find(|(own, _)| *own == name)?;
        Some(htmlize::unescape_attribute(value.trim_ascii()))
    }

    pub(super) fn number<T: std::str::FromStr>(&self, name: &str) -> Option<T> {
        self.value(name)?.parse().ok()
    }

    pub(super) fn all(&self, name: &'static str) -> impl Iterator<Item = &Self> + Clone {
        self.children.iter().filter(move |child| child.name == name)
    }

    /// The first child of this name. Those that are looked up so stand before the long lists.
    pub(super) fn child(&self, name: &str) -> Option<&Self> {
        self.children.iter().take(256).find(|child| child.name == name)
    }

    /// Its text, in the `document` that it was parsed from.
    pub(super) fn text(&self, document: &'a str) -> Option<Cow<'a, str>> {
        let content = self.content.clone().filter(|it| it.len() <= MAX_VALUE_BYTES)?;
        let written = document[content].trim_ascii();
        let data = written.strip_prefix("<![CDATA[").and_then(|rest| rest.strip_suffix("]]>"));
        Some(data.map_or_else(|| htmlize::unescape_attribute(written), Cow::from))
    }
}
