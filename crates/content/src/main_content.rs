//! Chooses the part of a page that is its main content.
//!
//! Mozilla's Readability algorithm only points to it. What that returns has lost headings, tables, lists of links and
//! all posts but one, so the content is taken from the page's own tree.

use dom_query::{Document, NodeData, NodeId, NodeRef};
use dom_smoothie::{Config, Readability};
use foldhash::HashSet;
use html5ever::tendril::StrTendril;

use crate::boilerplate::{is_amid_text, labels, remove, remove_marked};
use crate::tree::{Size, Sizes, contains, find, name, one_line, selector};

/// Less text than this is no article, and Readability would only guess.
const MIN_ARTICLE: usize = 400;
/// Readability's time grows faster than the page. A larger one is a reference or a listing, and is kept whole.
const MAX_SCORED_NODES: usize = 30_000;
/// More of one text or attribute adds nothing to its score.
const MAX_SCORED_TEXT: usize = 4096;
/// Words of a class or an id that name readers' comments.
const COMMENTS: [&str; 4] = ["comment", "commentlist", "comments", "disqus"];

/// The nodes to write, after removing the boilerplate from them. `is_article` is what the page says of itself.
pub(crate) fn select(document: &Document, is_article: bool) -> Vec<NodeRef<'_>> {
    let Some(body) = document.body() else { return Vec::new() };
    let headings: Vec<_> = find(&body, selector!("h1")).collect();
    let main = declared_main(&body);
    let region = main.unwrap_or(body);
    remove_marked(&region);
    if let Some(heading) = headings.iter().find(|it| main.is_none() && contains(&region, it)) {
        remove_links_before(heading, &region);
    }
    // Beside an article, a `<main>` has teasers and comments. That of any other page is all content.
    let scored = (is_article || main.is_none()).then(|| scored(document, &region, is_article)).flatten();
    let content = scored.unwrap_or(region);
    if headings.iter().any(|it| contains(&content, it)) {
        return vec![content];
    }
    // Any other `<h1>` is the site's name.
    let title = one_line(&document.select_single("title").text());
    let begins_title = |heading: &&NodeRef| {
        let text = one_line(&heading.text());
        !text.is_empty() && title.starts_with(&text)
    };
    let heading = headings
        .iter()
        .take(5)
        .find(begins_title)
        .or_else(|| headings.iter().find(|it| contains(&region, it)));
    heading.copied().into_iter().chain([content]).collect()
}

/// In a page that marks nothing, the links above its title are its menu.
fn remove_links_before(heading: &NodeRef, body: &NodeRef) {
    let sizes = Sizes::under(body);
    let all = sizes.of(body);
    for outer in [*heading].into_iter().chain(heading.ancestors(None)).take_while(|it| it.id != body.id) {
        let before: Vec<_> =
            std::iter::successors(outer.prev_element_sibling(), NodeRef::prev_element_sibling).collect();
        let is_menu =
            |size: Size| size.is_mostly_links() && size.exhibits == 0 && size.unlinked() * 2 < all.unlinked();
        before.iter().filter(|it| is_menu(sizes.of(it))).for_each(NodeRef::remove_from_parent);
    }
}

fn declared_main<'a>(body: &NodeRef<'a>) -> Option<NodeRef<'a>> {
    let mains: Vec<_> = find(body, selector!("main, [role=main]")).collect();
    let sizes = (!mains.is_empty()).then(|| Sizes::under(body))?;
    let largest = mains.iter().rev().max_by_key(|it| sizes.of(it).text)?;
    // Some pages close it too early, or have one for each post.
    let (inside, page) = (sizes.of(largest), sizes.of(body));
    let is_alone = mains.iter().all(|it| contains(largest, it) || sizes.of(it).text == 0);
    let is_too_small = page.unlinked() > 5 * MIN_ARTICLE && inside.text * 10 < page.unlinked();
    (inside.text > 0 && is_alone && !is_too_small).then_some(*largest)
}

/// The element around the text that Readability picks, unless that is too little of the region.
fn scored<'a>(document: &'a Document, region: &NodeRef<'a>, is_article: bool) -> Option<NodeRef<'a>> {
    let sizes = Sizes::under(region);
    if sizes.of(region).text < MIN_ARTICLE || region.descendants_it().nth(MAX_SCORED_NODES).is_some() {
        return None;
    }
    let picked = picked_by_readability(document, region)?;
    let picked = Sizes::counting(region, &|id| picked.contains(&id));
    let amount = Some(picked.of(region).text).filter(|amount| *amount >= MIN_ARTICLE)?;
    let holds_all = |node: &NodeRef<'a>| node.children_it(false).find(|it| picked.of(it).text == amount);
    let around: Vec<_> = std::iter::successors(Some(*region), holds_all).collect();

    let is_column = |node: &NodeRef| {
        let table = node.ancestors_it(None).find(|it| it.has_name("table"));
        node.has_name("td") && table.is_some_and(|it| find(&it, selector!("th")).next().is_none())
    };
    let is_container =
        |node: &NodeRef| node.is_match(selector!("body, main, article, div, center")) || is_column(node);
    let mut level = around.iter().rposition(is_container).unwrap_or(0);
    // The page's title, or the other posts of a thread, may lie further out.
    let own = sizes.of(&around[level]);
    let mut is_thread = false;
    for outer in (0..level).rev() {
        let (size, inner) = (sizes.of(&around[outer]), sizes.of(&around[outer + 1]));
        let adds_title =
            inner.landmarks == 0 && size.landmarks > 0 && size.text - own.text < MIN_ARTICLE + own.text / 10;
        let has_others = is_one_of_several(&around[outer + 1], &sizes);
        is_thread |= has_others;
        if adds_title || has_others {
            level = outer;
        }
    }
    let content = around[level];
    let (size, all) = (sizes.of(&content), sizes.of(region));
    if !is_article && (size.unlinked() * 3 < all.unlinked() * 2 || size.text * 4 < all.text) {
        return None;
    }
    if is_article {
        remove(&content, &|node| {
            let is_comments =
                || !is_thread && labels(node).iter().flatten().any(|word| COMMENTS.contains(&&**word));
            let size = sizes.of(node);
            let is_teasers =
                || size.is_mostly_links() && size.exhibits + size.landmarks == 0 && !is_amid_text(node);
            picked.of(node).text == 0
                && matches!(&*name(node), "div" | "section" | "ol")
                && (is_comments() || is_teasers())
        });
    }
    Some(content)
}

/// A copy of a tree has the same ids, and Readability moves text nodes without making them anew.
fn picked_by_readability(document: &Document, region: &NodeRef) -> Option<HashSet<NodeId>> {
    let copy = document.clone();
    let body = copy.body().filter(|body| body.id != region.id);
    if let Some(body) = body {
        copy.tree.remove_from_parent(&region.id);
        body.remove_children();
        body.append_child(&region.id);
    }
    for node in copy.root().descendants() {
        node.update(|it| match &mut it.data {
            NodeData::Text { contents } => shorten(contents),
            NodeData::Element(element) => element.attrs.iter_mut().for_each(|it| shorten(&mut it.value)),
            _ => {}
        });
    }
    let config = Config {
        disable_json_ld: true,
        keep_classes: true,
        char_threshold: MIN_ARTICLE,
        ..Config::default()
    };
    let mut readability = Readability::with_document(copy, None, Some(config)).ok()?;
    readability.parse().ok()?;
    let article = readability.doc.select_single("#readability-page-1");
    Some(article.nodes().first()?.descendants_it().map(|it| it.id).collect())
}

/// Readability ends by writing HTML, in a time that grows with the square of a text's length.
fn shorten(text: &mut StrTendril) {
    if text.len() > MAX_SCORED_TEXT {
        *text = text[..text.floor_char_boundary(MAX_SCORED_TEXT)].into();
    }
}

/// Whether it has a sibling of its own kind with text, as a post in a thread or a chapter has.
fn is_one_of_several(node: &NodeRef, sizes: &Sizes) -> bool {
    let kind = |node: &NodeRef| {
        let first_class = node.class().and_then(|it| it.split_whitespace().next().map(String::from));
        (name(node), first_class)
    };
    let (element, class) = kind(node);
    // The rows and columns of a grid are alike too.
    let is_layout = |class: &str| {
        ["col", "row", "container", "grid", "flex", "wrap"].iter().any(|it| class.starts_with(it))
    };
    let is_a_kind = matches!(&*element, "article" | "section" | "li" | "dd")
        || class.as_deref().is_some_and(|it| !is_layout(it));
    let is_alike = |other: NodeRef| {
        let size = sizes.of(&other);
        other.id != node.id
            && size.text > 0
            && !size.is_mostly_links()
            && kind(&other) == (element.clone(), class.clone())
    };
    is_a_kind && node.parent().is_some_and(|parent| parent.children_it(false).any(is_alike))
}
