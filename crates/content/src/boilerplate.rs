//! Removes what a reader does not see, and what a page's own markup calls navigation, a footer or the like.

use dom_query::{Document, NodeRef};

use crate::tree::{Size, Sizes, contains, find, is_heading, name, selector};

/// Words of a class or an id that name boilerplate.
const BOILERPLATE: &[&str] = &[
    "advert",
    "advertisement",
    "breadcrumb",
    "breadcrumbs",
    "catlinks",
    "consent",
    "cookiebar",
    "editsection",
    "footer",
    "masthead",
    "navbar",
    "navfooter",
    "navheader",
    "newsletter",
    "noprint",
    "pager",
    "pagination",
    "printfooter",
    "respond",
    "sharedaddy",
    "sidebar",
    "sphinxsidebar",
    "tagline",
    "topbar",
];
/// Words that do so only if most of the text is in links: a restaurant has a menu too.
const BOILERPLATE_IF_LINKS: &[&str] = &[
    "ad",
    "ads",
    "banner",
    "header",
    "menu",
    "more",
    "nav",
    "navbox",
    "navigation",
    "navigator",
    "promo",
    "recommended",
    "related",
    "reply",
    "share",
    "sharing",
    "skip",
    "social",
    "tags",
    "toolbar",
    "tools",
    "widget",
];
/// Words that name a notice about cookies: alone outside the `<main>` element, or with one of the second list.
const NOTICES: (&[&str], &[&str]) =
    (&["cookie", "cookies", "gdpr"], &["banner", "bar", "dialog", "law", "modal", "notice", "popup"]);
/// A class that begins with one of these describes its element, and does not name it.
const ADJECTIVES: &[&str] = &["card", "category", "has", "is", "no", "tag", "with", "without"];
/// Classes that hide an element, or mark Sphinx's link to the source and DokuWiki's notes around a page.
const UNSEEN_CLASSES: &[&str] = &[
    "a11y",
    "docInfo",
    "pageId",
    "screen-reader-text",
    "sr-only",
    "viewcode-link",
    "visually-hidden",
    "visuallyhidden",
];
/// Classes of the numbers beside the lines of code.
const LINE_NUMBER_CLASSES: &[&str] =
    &["gutter", "line-number", "line-numbers", "lineno", "linenos", "ln", "lnt"];
/// All that a link to a heading, or back from a footnote, shows.
const PERMALINK_SIGNS: &str = "¶§#🔗⚓↩↑∞\u{200b}\u{fe0e}\u{fe0f}";
/// A shorter `<noscript>` only asks for scripts, and shorter navigation is never what a page is for.
const A_FEW_LINES: usize = 200;

/// Detaches the elements that `is_unwanted` picks, and does not look into those.
pub(crate) fn remove(root: &NodeRef, is_unwanted: &impl Fn(&NodeRef) -> bool) {
    for child in root.element_children() {
        if is_unwanted(&child) { child.remove_from_parent() } else { remove(&child, is_unwanted) }
    }
}

/// Removes what is not shown as text: scripts, controls, hidden elements, line numbers and permalink signs.
pub(crate) fn remove_unseen(document: &Document) {
    let Some(body) = document.body() else { return };
    remove(&body, &|node| match &*name(node) {
        "script" | "style" | "template" | "title" | "svg" | "canvas" | "iframe" | "audio" | "video"
        | "select" | "datalist" | "textarea" | "noembed" | "rp" => true,
        // The title of a section that folds is a button.
        "button" => !node.parent().is_some_and(|it| {
            (is_heading(&name(&it)) || it.has_name("dt"))
                && node.prev_sibling().is_none_or(|it| it.is_text() && !it.is_nonempty_text())
        }),
        "dialog" => !node.has_attr("open"),
        _ => false,
    });
    let sizes = Sizes::under(&body);
    let page = sizes.of(&body);
    remove(&body, &|node| {
        let size = sizes.of(node);
        // A page may be hidden until its scripts have run, or while a dialog is open.
        let is_the_page = size.landmarks > 0 && size.text * 2 > page.text;
        let is_short_noscript = node.has_name("noscript") && size.text < A_FEW_LINES;
        !is_the_page
            && (is_short_noscript || is_hidden(node) || is_line_number(node) || is_permalink(node, size))
    });
}

fn is_hidden(node: &NodeRef) -> bool {
    let is = |attribute, value: &str| node.attr(attribute).is_some_and(|it| it.eq_ignore_ascii_case(value));
    let by_style = node.attr("style").is_some_and(|style| {
        let style = style.to_ascii_lowercase().replace(' ', "");
        style.split(';').any(|rule| rule.starts_with("display:none") || rule.starts_with("visibility:hidden"))
    });
    // Other tabs and folded sections are a click away, and React streams parts of a page in hidden elements.
    let will_show = || {
        is("role", "tabpanel")
            || find(node, selector!("pre")).next().is_some()
            || is("hidden", "until-found")
            || node.id_attr().is_some_and(|id| id.starts_with("S:"))
    };
    (by_style || has_class_of(node, UNSEEN_CLASSES) || node.has_attr("hidden") || is("aria-hidden", "true"))
        && !will_show()
}

fn has_class_of(node: &NodeRef, classes: &[&str]) -> bool {
    node.class().is_some_and(|it| it.split_whitespace().any(|class| classes.contains(&class)))
}

fn is_line_number(node: &NodeRef) -> bool {
    has_class_of(node, LINE_NUMBER_CLASSES)
        && node.text().chars().all(|c| c.is_ascii_digit() || c.is_whitespace())
}

fn is_permalink(node: &NodeRef, size: Size) -> bool {
    (1..8).contains(&size.text)
        && node.has_name("a")
        && node.attr("href").is_some_and(|href| href.contains('#'))
        && node.text().trim().chars().all(|c| PERMALINK_SIGNS.contains(c))
        && find(node, selector!("code")).next().is_none()
}

/// The words of an element's classes and id, in lower case, for each of them.
pub(crate) fn labels(node: &NodeRef) -> Vec<Vec<String>> {
    // A section's id is made from its heading.
    let is_section = node.has_name("section") || node.has_class("section");
    let id = node.id_attr().filter(|id| !is_section && !id.contains('.'));
    let words = |label: &str| {
        let mut spaced = String::new();
        for c in label.chars() {
            if c.is_ascii_uppercase() && spaced.ends_with(|last: char| last.is_ascii_lowercase()) {
                spaced.push('-');
            }
            spaced.push(c);
        }
        spaced
            .split(['-', '_'])
            .filter(|word| !word.is_empty())
            .map(str::to_ascii_lowercase)
            .collect::<Vec<_>>()
    };
    let written = [node.class(), id];
    // Utility classes such as `md:w-(--sidebar-width)` name nothing.
    let labels = written
        .iter()
        .flatten()
        .flat_map(|it| it.split_whitespace())
        .filter(|it| !it.contains([':', '[', '(']));
    labels
        .map(words)
        .filter(|words| words.first().is_some_and(|first| !ADJECTIVES.contains(&&**first)))
        .collect()
}

/// Removes the boilerplate of `region`, which is the page's `<main>` or else its body.
pub(crate) fn remove_marked(region: &NodeRef) {
    let sizes = Sizes::under(region);
    let all = sizes.of(region);
    let is_main = !region.has_name("body");
    remove(region, &|node| {
        let size = sizes.of(node);
        let is_the_page = size.text > A_FEW_LINES
            && (size.unlinked() * 2 > all.unlinked() && !size.is_mostly_links() && !node.has_name("footer")
                || is_main && size.text * 5 > all.text * 4);
        !is_the_page && (has_role(node, size, region) || is_named(node, size, is_main))
    });
}

fn has_role(node: &NodeRef, size: Size, region: &NodeRef) -> bool {
    let is_within =
        |selector| node.ancestors_it(None).any(|it| it.is_match(selector) && contains(region, &it));
    let role = node.attr("role").unwrap_or_default();
    match &*name(node) {
        _ if role.starts_with("doc-") && &*role != "doc-toc" || &*role == "note" => false,
        _ if matches!(&*role, "navigation" | "contentinfo" | "search" | "menu" | "menubar" | "toolbar") => {
            true
        }
        _ if matches!(&*role, "dialog" | "alertdialog" | "tooltip" | "complementary" | "banner") => true,
        "nav" | "search" | "dialog" => true,
        "header" => !is_within(selector!("main, [role=main], article, section")),
        // A quotation has its source in one, and a comment may begin with one that names its author.
        "footer" => {
            let is_byline = node.prev_element_sibling().is_none() && is_within(selector!("article"));
            !is_byline && !is_within(selector!("blockquote, figure"))
        }
        "aside" if node.is_match(selector!("[class*=footnote]")) => false,
        "aside" => {
            size.is_mostly_links() || !is_amid_text(node) && !node.is_match(selector!("section > aside"))
        }
        "form" => {
            let asks = selector!("input[type=password], input[type=search], input[type=email]");
            size.landmarks == 0 && size.text < 2 * A_FEW_LINES && find(node, asks).next().is_some()
        }
        _ => false,
    }
}

/// Whether it stands next to a paragraph, a heading or code, as a note in the text does.
pub(crate) fn is_amid_text(node: &NodeRef) -> bool {
    let is_text = selector!("p, pre, h1, h2, h3, h4, h5, h6");
    [node.prev_element_sibling(), node.next_element_sibling()].iter().flatten().any(|it| it.is_match(is_text))
}

fn is_named(node: &NodeRef, size: Size, is_main: bool) -> bool {
    let element = name(node);
    let is_box = matches!(&*element, "div" | "section" | "ul" | "ol" | "table" | "td" | "form" | "p");
    let is_inline = matches!(&*element, "a" | "span");
    if !is_box && !is_inline
        || size.text == 0
        || size.landmarks > 0
        || size.exhibits > 0 && !size.is_mostly_links()
    {
        return false;
    }
    labels(node).iter().any(|words| {
        let has = |list: &[&str]| words.iter().any(|word| list.contains(&&**word));
        if is_inline {
            // Any other link may be part of a sentence.
            let stays_here = || node.attr("href").is_some_and(|it| it.starts_with('#'));
            let is_jump = has(&["jump"]) && stays_here() && node.parent().is_some_and(|it| !it.has_name("p"));
            return is_jump || has(&["skip", "editsection"]) && size.is_mostly_links();
        }
        // `sidebar-left` and `left-sidebar` are sidebars, and `content-sidebar-wrap` holds one.
        let is = |list: &[&str]| {
            [words.first(), words.last()].iter().flatten().any(|word| list.contains(&&***word))
        };
        // A table of other pages is a listing.
        let is_own_contents = || {
            is(&["toc", "contents"])
                && size.is_mostly_links()
                && find(node, selector!("a[href]")).all(|it| it.is_match(selector!("[href*='#']")))
        };
        is_own_contents()
            || is(BOILERPLATE)
            || is(BOILERPLATE_IF_LINKS) && size.is_mostly_links()
            || has(NOTICES.0) && (has(NOTICES.1) || !is_main && words.len() == 1)
    })
}
