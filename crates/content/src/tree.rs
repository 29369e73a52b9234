//! What the other modules ask of a page's tree.

use std::sync::LazyLock;

use dom_query::{LocalName, Matcher, NodeData, NodeId, NodeRef};
use foldhash::HashMap;

/// A CSS selector, compiled on first use.
macro_rules! selector {
    ($css:expr) => {{
        static SELECTOR: $crate::tree::Selector =
            std::sync::LazyLock::new(|| dom_query::Matcher::new($css).expect("the selector is valid"));
        &*SELECTOR
    }};
}
pub(crate) use selector;

pub(crate) type Selector = LazyLock<Matcher>;

/// An element's name, and an empty one for any other node.
pub(crate) fn name(node: &NodeRef) -> LocalName {
    node.qual_name_ref().map(|name| name.local.clone()).unwrap_or_default()
}

pub(crate) fn is_heading(name: &str) -> bool {
    matches!(name, "h1" | "h2" | "h3" | "h4" | "h5" | "h6")
}

/// The descendants that match, in the order of the page.
pub(crate) fn find<'a>(node: &NodeRef<'a>, selector: &Matcher) -> impl Iterator<Item = NodeRef<'a>> {
    node.descendants().into_iter().filter(|it| it.is_match(selector))
}

pub(crate) fn contains(outer: &NodeRef, inner: &NodeRef) -> bool {
    outer.id == inner.id || inner.ancestors_it(None).any(|it| it.id == outer.id)
}

/// The text with each run of blanks and control characters as one space.
pub(crate) fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

/// How much a node holds. Text is counted in bytes other than blanks, which weighs all scripts about alike.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Size {
    pub(crate) text: usize,
    /// The part of the text that is in links.
    pub(crate) linked: usize,
    /// Code blocks, and tables with a header.
    pub(crate) exhibits: usize,
    /// `<h1>` and `<main>` elements.
    pub(crate) landmarks: usize,
}

impl Size {
    pub(crate) fn unlinked(self) -> usize {
        self.text - self.linked
    }

    pub(crate) fn is_mostly_links(self) -> bool {
        self.linked * 2 > self.text
    }
}

/// The size of each node under a root.
pub(crate) struct Sizes(HashMap<NodeId, Size>);

impl Sizes {
    pub(crate) fn under(root: &NodeRef) -> Self {
        Self::counting(root, &|_| true)
    }

    /// Counts only the text nodes that `counts` picks.
    pub(crate) fn counting(root: &NodeRef, counts: &dyn Fn(NodeId) -> bool) -> Self {
        let mut sizes = Self(HashMap::default());
        sizes.measure(root, counts);
        sizes
    }

    pub(crate) fn of(&self, node: &NodeRef) -> Size {
        self.0.get(&node.id).copied().unwrap_or_default()
    }

    fn measure(&mut self, node: &NodeRef, counts: &dyn Fn(NodeId) -> bool) -> Size {
        if !node.is_element() {
            let text = node.query_or(0, |it| match &it.data {
                NodeData::Text { contents } if counts(node.id) => {
                    contents.bytes().filter(|byte| !byte.is_ascii_whitespace()).count()
                }
                _ => 0,
            });
            return Size { text, ..Size::default() };
        }
        let mut size = Size::default();
        for child in node.children_it(false) {
            let part = self.measure(&child, counts);
            size.text += part.text;
            size.linked += part.linked;
            size.exhibits += part.exhibits;
            size.landmarks += part.landmarks;
        }
        match &*name(node) {
            "a" if node.has_attr("href") => size.linked = size.text,
            "pre" | "th" => size.exhibits += 1,
            "h1" | "main" => size.landmarks += 1,
            _ => {}
        }
        self.0.insert(node.id, size);
        size
    }
}
