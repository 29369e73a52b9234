//! Gathers one entry from what stands inside a `<url>`, `<sitemap>`, `<item>` or `<entry>`.

use std::borrow::Cow;

use quick_xml::events::BytesStart;

use crate::format::{Root, split_name};
use crate::{Entry, Kind, MAX_FIELD, base, text};

/// Elements deeper than this inside a record are not tracked.
const MAX_DEPTH: usize = 32;
/// Names are compared again and again, so an element with a longer one is not tracked.
const MAX_NAME: usize = 128;
/// The most links of one entry of a feed, as for its languages.
const MAX_LINKS: usize = 64;

#[derive(Clone, Copy)]
enum Field {
    Loc,
    /// An id, which stands in for a missing link if it is a URL.
    Id,
    /// An id that says it is no link.
    OpaqueId,
    Modified,
    Published,
    ChangeFreq,
    Priority,
}

impl Field {
    fn named(root: Root, name: &str) -> Option<Field> {
        let fields: &[(&str, Field)] = match root {
            Root::UrlSet | Root::Index => &[
                ("loc", Field::Loc),
                ("lastmod", Field::Modified),
                ("changefreq", Field::ChangeFreq),
                ("priority", Field::Priority),
            ],
            Root::Rss => &[("link", Field::Loc), ("guid", Field::Id), ("pubdate", Field::Published)],
            Root::Atom => &[
                ("link", Field::Loc),
                ("updated", Field::Modified),
                ("modified", Field::Modified),
                ("published", Field::Published),
            ],
        };
        fields.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|&(_, field)| field)
    }
}

/// Text that arrives in pieces.
#[derive(Default)]
struct Gathered {
    text: String,
    too_long: bool,
}

impl Gathered {
    fn push(&mut self, piece: &str) {
        let piece = if self.text.is_empty() { piece.trim_start() } else { piece };
        if self.text.len() + piece.len() <= MAX_FIELD {
            self.text.push_str(piece);
        } else {
            self.too_long |= !piece.trim().is_empty();
        }
    }

    fn finish(self) -> Option<String> {
        Some(text::clean(&self.text)).filter(|text| !self.too_long && !text.is_empty())
    }
}

pub(crate) struct Record {
    root: Root,
    kind: Kind,
    name: String,
    /// Open elements that are no field, such as `<image:image>`. What they hold is not ours.
    foreign: Vec<String>,
    open: Option<(Field, Gathered)>,
    /// Text in no element: some indexes leave out `<loc>`.
    bare: Gathered,
    values: [Option<String>; 7],
    /// The `xml:base` of the record, and of its open link.
    base: String,
    link_base: String,
    /// Those after the first.
    alternates: Vec<String>,
}

impl Record {
    /// Starts a record, if an element of this name is one.
    pub(crate) fn open(root: Root, tag: &BytesStart<'_>, outer_base: &str) -> Option<Record> {
        let name = tag.name().into_inner();
        let is = |own: &str| name.len() <= MAX_NAME && split_name(name).1.eq_ignore_ascii_case(own);
        let kind = match root {
            Root::UrlSet | Root::Index if is("sitemap") => Kind::Sitemap,
            Root::Index if is("url") => Kind::Sitemap,
            Root::UrlSet if is("url") => Kind::Page,
            Root::Rss if is("item") => Kind::Page,
            Root::Atom if is("entry") => Kind::Page,
            _ => return None,
        };
        let base = base_inside(root, outer_base, tag);
        let (foreign, bare, values, link_base, alternates) = Default::default();
        Some(Record {
            root,
            kind,
            name: name.to_owned(),
            foreign,
            open: None,
            bare,
            values,
            base,
            link_base,
            alternates,
        })
    }

    /// Whether a start tag begins the next record, this one's end tag being missing.
    pub(crate) fn is_followed_by(&self, name: &str) -> bool {
        self.foreign.is_empty() && self.name.eq_ignore_ascii_case(name)
    }

    pub(crate) fn start(&mut self, tag: &BytesStart<'_>) {
        let name = tag.name().into_inner();
        self.close_field();
        let (prefix, local) = split_name(name);
        let field = match self.root {
            _ if !self.foreign.is_empty() => None,
            Root::Rss if name == "dc:date" => Some(Field::Published),
            Root::Rss if local == "link" && attribute(tag, "rel").is_some() => Some(Field::Loc),
            _ if prefix.is_empty() || prefix == split_name(&self.name).0 => Field::named(self.root, local),
            _ => None,
        };
        self.link_base = base_inside(self.root, &self.base, tag);
        match field {
            Some(Field::Loc)
                if self.root == Root::Atom
                    || (self.root == Root::Rss && attribute(tag, "href").is_some()) =>
            {
                self.add_atom_link(tag)
            }
            Some(Field::Id)
                if attribute(tag, "isPermaLink")
                    .is_some_and(|it| it.trim().eq_ignore_ascii_case("false")) =>
            {
                self.open = Some((Field::OpaqueId, Gathered::default()))
            }
            Some(field) => self.open = Some((field, Gathered::default())),
            None if self.foreign.len() < MAX_DEPTH && name.len() <= MAX_NAME => {
                self.foreign.push(name.to_owned())
            }
            None => {}
        }
    }

    fn add_atom_link(&mut self, tag: &BytesStart<'_>) {
        let is_alternate = |rel: &str| {
            rel.trim()
                .trim_start_matches("http://www.iana.org/assignments/relation/")
                .eq_ignore_ascii_case("alternate")
        };
        if attribute(tag, "rel").is_none_or(|rel| is_alternate(&rel)) {
            let mut href = Gathered::default();
            href.push(&htmlize::unescape_attribute(attribute(tag, "href").unwrap_or_default()));
            self.open = Some((Field::Loc, href));
        }
    }

    pub(crate) fn text(&mut self, piece: &str) {
        match &mut self.open {
            Some((_, gathered)) => gathered.push(piece),
            None if self.foreign.is_empty() => self.bare.push(piece),
            None => {}
        }
    }

    /// Takes the place of text that was too long to read.
    pub(crate) fn overflow(&mut self) {
        if let Some((_, gathered)) = &mut self.open {
            gathered.too_long = true;
        }
    }

    /// Takes an end tag. True if it is the record's own.
    pub(crate) fn end(&mut self, name: &str) -> bool {
        self.close_field();
        match self.foreign.iter().rposition(|open| open.eq_ignore_ascii_case(name)) {
            Some(depth) => {
                self.foreign.truncate(depth);
                false
            }
            None => self.name.eq_ignore_ascii_case(name),
        }
    }

    fn close_field(&mut self) {
        let Some((field, Some(mut text))) = self.open.take().map(|(field, it)| (field, it.finish())) else {
            return;
        };
        let is_feed_link = matches!((field, self.root), (Field::Loc, Root::Rss | Root::Atom));
        if is_feed_link {
            text = text::clean(&base::join(&self.link_base, &text));
        }
        match &mut self.values[field as usize] {
            _ if text.is_empty() || text.len() > MAX_FIELD => {}
            Some(first) if is_feed_link && *first != text && !self.alternates.contains(&text) => {
                self.alternates.extend(Some(text).filter(|_| self.alternates.len() + 1 < MAX_LINKS));
            }
            Some(_) => {}
            value => *value = Some(text),
        }
    }

    /// `None` if it has no URL.
    pub(crate) fn finish(mut self) -> Option<Entry> {
        self.close_field();
        let [loc, id, opaque_id, modified, published, changefreq, priority] = self.values;
        let is_id = loc.is_none() && opaque_id.is_some();
        let loc =
            loc.or_else(|| text::url(&opaque_id.or(id).or_else(|| self.bare.finish())?).map(str::to_owned))?;
        let lastmod = modified.or(published);
        Some(Entry {
            kind: self.kind,
            loc,
            lastmod,
            changefreq,
            priority,
            alternates: self.alternates,
            is_id,
        })
    }

    /// Finishes a record that was cut, without any text that the cut may have shortened.
    pub(crate) fn salvage(self) -> Option<Entry> {
        Record { open: None, bare: Gathered::default(), ..self }.finish()
    }
}

/// The base inside this element. Only feeds have one.
pub(crate) fn base_inside(root: Root, outer: &str, tag: &BytesStart<'_>) -> String {
    match root {
        Root::Rss | Root::Atom => base::inside(outer, attribute(tag, "xml:base").as_deref()),
        Root::UrlSet | Root::Index => String::new(),
    }
}

fn attribute<'a>(tag: &'a BytesStart<'_>, name: &str) -> Option<Cow<'a, str>> {
    let mut all = tag.html_attributes();
    all.with_checks(false)
        .flatten()
        .find(|one| one.key.into_inner().eq_ignore_ascii_case(name))
        .map(|one| one.value)
}
