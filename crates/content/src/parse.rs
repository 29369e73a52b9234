//! Builds a page's tree, within limits that bound the time of all that follows.

use std::borrow::Cow;
use std::cell::Cell;
use std::time::Duration;

use cpu_time::ThreadTime;
use dom_query::{Document, NodeId};
use html5ever::ParseOpts;
use html5ever::tendril::TendrilSink;
use html5ever::tree_builder::{Tracer, TreeBuilderOpts};

const MAX_HTML_BYTES: usize = 16 << 20;
const MAX_NODES: usize = 1_000_000;
/// The parser's time grows with the square of the depth, and the tree is walked by recursion.
const MAX_DEPTH: usize = 256;
/// The guard for what the other limits miss, such as one tag with a million attributes.
const MAX_CPU_TIME: Duration = Duration::from_secs(5);
/// How much is parsed between two looks at the limits.
const CHUNK_BYTES: usize = 2048;

/// The page passes a limit.
#[derive(Debug)]
pub(crate) struct TooComplex;

/// Counts the elements that the parser holds open. It holds some twice.
#[derive(Default)]
struct OpenElements(Cell<usize>);

impl Tracer for OpenElements {
    type Handle = NodeId;

    fn trace_handle(&self, _: &NodeId) {
        self.0.update(|count| count + 1);
    }
}

pub(crate) fn document(html: &str, is_xml: bool) -> Result<Document, TooComplex> {
    if html.len() > MAX_HTML_BYTES {
        return Err(TooComplex);
    }
    let html = if is_xml { with_end_tags(html).into() } else { Cow::Borrowed(html) };
    // Some forums have their posts only in `<noscript>`.
    let tree_builder = TreeBuilderOpts { scripting_enabled: false, ..TreeBuilderOpts::default() };
    let mut parser =
        html5ever::parse_document(Document::default(), ParseOpts { tree_builder, ..ParseOpts::default() });
    let began = ThreadTime::now();
    let mut rest = &*html;
    while !rest.is_empty() {
        let chunk;
        (chunk, rest) = rest.split_at(rest.floor_char_boundary(CHUNK_BYTES));
        parser.process(chunk.into());
        let (builder, open) = (&parser.tokenizer.sink, OpenElements::default());
        builder.trace_handles(&open);
        builder.sink.errors.borrow_mut().clear();
        if open.0.get() > 2 * MAX_DEPTH
            || builder.sink.tree.len() > MAX_NODES
            || began.elapsed() > MAX_CPU_TIME
        {
            return Err(TooComplex);
        }
    }
    let document = parser.finish();
    crate::shadow::compose(&document);
    let mut level = vec![document.root()];
    for _ in 0..=MAX_DEPTH {
        level = level.iter().flat_map(|node| node.children_it(false)).collect();
    }
    if level.is_empty() { Ok(document) } else { Err(TooComplex) }
}

/// Gives XHTML's `<script/>` and the like an end tag, without which they would hold the rest of the page.
fn with_end_tags(xhtml: &str) -> String {
    let mut html = String::with_capacity(xhtml.len());
    for piece in xhtml.split_inclusive('>') {
        html.push_str(piece);
        let tag = piece.strip_suffix("/>").and_then(|it| it.rsplit_once('<'));
        // `</br>` is a second break. The end tags of the other void elements are ignored.
        if let Some(name) =
            tag.and_then(|(_, tag)| tag.split_whitespace().next()).filter(|name| *name != "br")
        {
            html.extend(["</", name, ">"]);
        }
    }
    html
}
