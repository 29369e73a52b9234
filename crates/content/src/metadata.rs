//! What a page says of itself, in `<meta>` and `<link>`, JSON-LD, microdata and microformats. Nothing is guessed.

use dom_query::{Document, Matcher, NodeRef};
use jiff::civil::Date;
use serde_json::Value;
use url::{Position, Url};

use crate::tree::{find, one_line, selector};

/// The names of `<meta>`, in lower case, best first.
const AUTHOR_NAMES: [&str; 6] =
    ["author", "citation_author", "dc.creator", "dcterms.creator", "parsely-author", "article:author"];
const DATE_NAMES: [&str; 9] = [
    "article:published_time",
    "datepublished",
    "citation_publication_date",
    "citation_date",
    "dcterms.issued",
    "dc.date",
    "dcterms.date",
    "pubdate",
    "date",
];
/// The ends of schema.org's types for articles, and for pages where the answers are content too.
const ARTICLE_TYPES: [&str; 2] = ["Article", "BlogPosting"];
const THREAD_TYPES: [&str; 2] = ["DiscussionForumPosting", "QAPage"];
const MAX_AUTHOR_BYTES: usize = 300;
const MAX_AUTHORS: usize = 20;

pub(crate) struct Metadata {
    /// What its links are relative to.
    pub(crate) base: Url,
    pub(crate) language: Option<String>,
    pub(crate) author: Option<String>,
    pub(crate) date: Option<String>,
    pub(crate) canonical: Option<String>,
    /// Whether it is one article, and no thread or listing.
    pub(crate) is_article: bool,
}

/// The places where a page states facts.
struct Statements<'a> {
    /// The elements that can state any.
    elements: Vec<NodeRef<'a>>,
    /// Each `<meta>`'s name and content.
    metas: Vec<(String, String)>,
    /// The objects at the top of JSON-LD, or of its `@graph`.
    things: Vec<Value>,
}

impl Metadata {
    pub(crate) fn of(document: &Document, url: &Url) -> Self {
        let page = Statements::of(document);
        let link = |selector, base: &Url| {
            let url = base.join(&page.all(selector).next()?.attr("href")?).ok();
            url.filter(|url| matches!(url.scheme(), "http" | "https"))
        };
        let base = link(selector!("base[href]"), url).unwrap_or_else(|| url.clone());
        let root = document.html_root();
        let language = root.attr("lang").or_else(|| root.attr("xml:lang")).filter(|it| !it.is_empty());

        let canonical = link(selector!("link[rel~=canonical i][href]"), &base);

        let entries: Vec<_> = page.all(selector!(".hentry, .h-entry")).collect();
        let leads_away = |href: &str| {
            let is_at = |to: &Url, own: &Url| {
                to[Position::BeforePath..Position::AfterQuery]
                    == own[Position::BeforePath..Position::AfterQuery]
            };
            base.join(href).is_ok_and(|to| {
                to.host() == url.host() && ![url].into_iter().chain(&canonical).any(|own| is_at(&to, own))
            })
        };
        let is_listing =
            entries.len() > 1 || entries.first().and_then(title_link).is_some_and(|it| leads_away(&it));
        let says_article = !entries.is_empty() && !is_listing
            || page.meta("og:type").any(|it| it == "article")
            || page.has_type(&ARTICLE_TYPES);
        Self {
            language: language
                .map(String::from)
                .or_else(|| page.meta("content-language").next().map(Into::into)),
            author: page.stated_author().or_else(|| page.byline().filter(|_| !is_listing)),
            date: page
                .stated_date()
                .or_else(|| page.dateline().filter(|_| !is_listing))
                .map(|it| it.to_string()),
            canonical: canonical.map(String::from),
            is_article: says_article && !page.has_type(&THREAD_TYPES),
            base,
        }
    }
}

impl<'a> Statements<'a> {
    fn of(document: &'a Document) -> Self {
        let relevant = selector!(
            "meta, link, base, script, time, article, [itemprop], [itemtype], [rel], .hentry, .h-entry, .author, .p-author, .byline"
        );
        let elements = document.select_matcher(relevant).nodes().to_vec();
        let mut page = Self { elements, metas: Vec::new(), things: Vec::new() };
        let named = |meta: NodeRef| {
            let name =
                ["name", "property", "itemprop", "http-equiv"].iter().find_map(|key| meta.attr(key))?;
            Some((name.to_ascii_lowercase(), one_line(&meta.attr("content")?)))
        };
        page.metas = page.all(selector!("meta")).filter_map(named).collect();
        let scripts = page.all(selector!("script[type='application/ld+json' i]"));
        let tops: Vec<Value> = scripts.filter_map(|it| serde_json::from_str(&it.text()).ok()).collect();
        page.things = tops
            .iter()
            .flat_map(list)
            .flat_map(|top| list(top.get("@graph").unwrap_or(top)))
            .cloned()
            .collect();
        page
    }

    fn all(&self, selector: &Matcher) -> impl Iterator<Item = NodeRef<'a>> {
        self.elements.iter().copied().filter(|it| it.is_match(selector))
    }

    fn meta(&self, name: &str) -> impl Iterator<Item = &str> {
        self.metas.iter().filter(move |(found, _)| found == name).map(|(_, content)| &**content)
    }

    fn has_type(&self, ends: &[&str]) -> bool {
        let is_wanted = |name: &str| ends.iter().any(|end| name.ends_with(end));
        self.things.iter().flat_map(|it| list(&it["@type"])).filter_map(Value::as_str).any(is_wanted)
            || self.elements.iter().filter_map(|it| it.attr("itemtype")).any(|it| is_wanted(&it))
    }

    fn stated_author(&self) -> Option<String> {
        let name_of = |author: &Value| {
            let described =
                || self.things.iter().find(|it| it["@id"].is_string() && it["@id"] == author["@id"]);
            author
                .as_str()
                .or(author["name"].as_str())
                .or_else(|| described()?["name"].as_str())
                .map(one_line)
        };
        let authors = self.things.iter().find_map(|it| it.get("author")).map(list).unwrap_or_default();
        names(authors.iter().take(MAX_AUTHORS).filter_map(name_of))
            .or_else(|| AUTHOR_NAMES.iter().find_map(|name| names(self.meta(name).map(Into::into))))
    }

    fn byline(&self) -> Option<String> {
        let marks = [
            selector!("[itemprop~=author], a[rel~=author], .p-author"),
            selector!(".author"),
            selector!(".byline"),
        ];
        let element = marks.iter().find_map(|mark| self.all(mark).find(|it| !is_beside_the_text(it)))?;
        let inner = find(&element, selector!("[itemprop~=name], .fn, .p-name")).next();
        let text =
            inner.map(|it| it.attr("content").unwrap_or_else(|| it.text())).unwrap_or_else(|| element.text());
        let text = one_line(&text);
        let name = ["By ", "by "].iter().find_map(|word| text.strip_prefix(word)).unwrap_or(&text);
        // More is a biography or a dateline.
        names([name.into()].into_iter())
            .filter(|it| it.split(' ').count() <= 8 && !it.contains(|c: char| c.is_ascii_digit()))
    }

    fn stated_date(&self) -> Option<Date> {
        let in_things = self.things.iter().filter_map(|it| it["datePublished"].as_str());
        in_things.chain(DATE_NAMES.iter().flat_map(|name| self.meta(name))).find_map(day)
    }

    fn dateline(&self) -> Option<Date> {
        let marked = selector!("[itemprop~=datePublished], time[pubdate], time.published, time.dt-published");
        let is_one_article = self.all(selector!("article")).filter(|it| !is_beside_the_text(it)).count() == 1;
        let unmarked = self.all(selector!("article time")).filter(|_| is_one_article);
        let element = self.all(marked).chain(unmarked).find(|it| !is_beside_the_text(it))?;
        day(&element.attr("datetime").or_else(|| element.attr("content")).unwrap_or_else(|| element.text()))
    }
}

/// Where an entry's title leads, unless that is the page's `<h1>`. A listing of one entry is told by it.
fn title_link(entry: &NodeRef) -> Option<String> {
    let title = find(entry, selector!("h1, h2, h3")).next().filter(|it| !it.has_name("h1"))?;
    let link = find(&title, selector!("a[href]")).next()?;
    link.attr("href").filter(|_| link.text().trim() == title.text().trim()).map(String::from)
}

/// Whether it belongs to a reader's comment, a teaser or the site.
fn is_beside_the_text(node: &NodeRef) -> bool {
    node.ancestors_it(None)
        .any(|it| it.is_match(selector!("aside, nav, #comments, .comments, .comment, .sidebar")))
}

/// JSON-LD gives one value or an array of them.
fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn names(names: impl Iterator<Item = String>) -> Option<String> {
    let is_name = |name: &String| (1..=MAX_AUTHOR_BYTES).contains(&name.len()) && !name.contains("://");
    let mut names: Vec<String> = names.filter(is_name).take(MAX_AUTHORS).collect();
    names.dedup();
    (!names.is_empty()).then(|| names.join(", "))
}

/// The day as it is written, in the page's own time zone.
fn day(text: &str) -> Option<Date> {
    let text = text.trim();
    let at_start = || text.get(..10).unwrap_or(text).replace('/', "-").parse().ok();
    at_start().or_else(|| jiff::fmt::rfc2822::parse(text).ok().map(|time| time.date()))
}
