//! Decides, from the heads of all captures, which file each URL has and where each link leads.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use foldhash::{HashMap, HashSet};
use frontier_archive::captures::{
    Bookmark, CaptureReader, CaptureRef, CurrentCaptures, MAX_REDIRECTS, Meaning, StoredCapture, web_url,
};
use frontier_archive::with_route;
use frontier_links::Format;
use percent_encoding::{CONTROLS, percent_encode};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::clean_params::CleanParams;
use crate::error::Error;
use crate::extension;
use crate::folder::Folder;
use crate::hash::fingerprint;
use crate::names::{Names, Naming};
use crate::options::Options;
use crate::representation::Representation;
use crate::routes;

const FILE: &str = "catalogue";
/// Saving a page takes about this many times less than reading a capture's head again.
const PAGES_PER_HEAD: usize = 100;
/// Opening a WARC file takes about as long as reading this many heads.
const HEADS_PER_FILE: usize = 10;

/// The capture that is a URL's copy.
#[derive(Serialize, Deserialize)]
pub(crate) struct Page {
    pub(crate) identity: u64,
    pub(crate) path: Box<str>,
    pub(crate) capture: CaptureRef,
    /// A hash of everything in the capture that shapes the file.
    pub(crate) content: u64,
    pub(crate) treatment: Treatment,
    /// A hash of the capture's payload, and what a browser made of that.
    payload: u64,
    rendered: Option<Rendered>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Rendered {
    capture: CaptureRef,
    content: u64,
    /// The [`Page::payload`] that it was made from.
    from: u64,
}

impl Page {
    /// A hash of all that shapes the file, but for where its links lead.
    pub(crate) fn made_from(&self) -> u64 {
        self.place() ^ self.rendered.map_or(self.content, |rendered| rendered.content)
    }

    /// The record that the file is written from.
    pub(crate) fn source(&self) -> CaptureRef {
        self.rendered.map_or(self.capture, |rendered| rendered.capture)
    }

    fn place(&self) -> u64 {
        fingerprint(&[self.path.as_bytes()]) ^ self.identity
    }
}

impl AsRef<CaptureRef> for Page {
    fn as_ref(&self) -> &CaptureRef {
        &self.capture
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Treatment {
    /// Its links are rewritten, in the format that its start shows.
    Rewrite,
    Decode,
    Verbatim,
}

/// The first page captured on a host.
#[derive(Serialize, Deserialize)]
pub(crate) struct FirstPage {
    pub(crate) url: Url,
    identity: u64,
    unix_millis: u64,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Catalogue {
    /// How far the WARC files have been read, and with which [`Options::max_body`].
    bookmark: Bookmark,
    max_body: u64,
    /// What it would take to read again all that the saved catalogue lacks, counted in heads.
    #[serde(skip)]
    unsaved: usize,
    names: Names,
    current: CurrentCaptures<Page>,
    /// The fragment of each identity's newest redirect, with that redirect's time. It may be empty.
    fragments: HashMap<u64, (u64, Box<str>)>,
    /// The newest rendering of each identity, which counts while its answer is current.
    rendered: HashMap<u64, Rendered>,
    /// By the host's name.
    first_pages: BTreeMap<String, FirstPage>,
    clean_params: CleanParams,
    /// The paths of captures that are retracted or too late, whose files an earlier build may have written.
    withdrawn: BTreeSet<String>,
}

impl Catalogue {
    /// The catalogue of an earlier build if `captures` only add to it, or else an empty one.
    pub(crate) fn resume(
        folder: &Folder,
        captures: &CaptureReader,
        options: &Options,
    ) -> Result<Self, Error> {
        let saved = folder.load::<Self>(FILE).filter(|it| it.max_body == options.max_body);
        Ok(match saved {
            Some(saved) if options.as_of.is_none() && captures.continues(&saved.bookmark)? => saved,
            _ => Self::default(),
        })
    }

    /// Saves it, unless the next build catches up sooner than that. One as of an earlier time is not to go on from.
    pub(crate) fn save(&self, folder: &Folder, options: &Options) -> Result<(), Error> {
        match options.as_of {
            Some(_) => folder.forget(FILE),
            None if self.unsaved * PAGES_PER_HEAD < self.pages().len() => Ok(()),
            None => folder.save(FILE, self),
        }
    }

    /// Adds the captures that it has not seen. `None` if the build was stopped.
    pub(crate) fn read(
        mut self,
        captures: &mut CaptureReader,
        undecodable: &HashSet<u64>,
        options: &Options,
    ) -> Result<Option<Self>, Error> {
        let bookmark = std::mem::replace(&mut self.bookmark, captures.bookmark()?);
        self.max_body = options.max_body;
        self.unsaved = (self.bookmark.file_count() - bookmark.file_count()) * HEADS_PER_FILE;
        let builder =
            RefCell::new(Builder { catalogue: self, undecodable, options, files: captures.clone() });
        let earlier =
            |url: &Url| Some(builder.borrow().catalogue.current.content(identity_of(url, options))?.capture);
        let flow = captures.for_each_after(&bookmark, earlier, |capture| {
            if options.stopped() {
                return ControlFlow::Break(());
            }
            builder.borrow_mut().add(capture);
            ControlFlow::Continue(())
        })?;
        let mut builder = builder.into_inner();
        // The oldest of redirects yields to any capture that the URL has had since.
        captures.for_each_duplicate(&bookmark, |url, original| builder.add_redirect(&url, &original, 0))?;
        captures.for_each_rendered(&bookmark, |page| builder.add_rendered(&page))?;
        let mut catalogue = builder.catalogue;
        for (identity, rendered) in &catalogue.rendered {
            if let Some(page) = catalogue.current.content_mut(*identity) {
                page.rendered = Some(*rendered).filter(|rendered| rendered.from == page.payload);
            }
        }
        for page in catalogue.current.contents() {
            catalogue.withdrawn.remove(&*page.path);
        }
        Ok(flow.is_continue().then_some(catalogue))
    }

    /// The paths that must have no file.
    pub(crate) fn withdrawn(&self) -> impl Iterator<Item = &str> {
        self.withdrawn.iter().map(String::as_str)
    }

    pub(crate) fn pages(&self) -> &[Page] {
        self.current.contents()
    }

    /// The page that a link to this URL opens, and the fragment that a redirect adds, if one does.
    ///
    /// `missing` is given each identity that was tried and has no page.
    pub(crate) fn target_of(
        &self,
        url: &Url,
        options: &Options,
        mut missing: impl FnMut(u64),
    ) -> Option<(&Page, Option<&str>)> {
        let mut look_up = |url: &Url| {
            let identity = identity_of(url, options);
            let page = self.current.get(identity);
            if page.is_none() {
                missing(identity);
            }
            page.map(|page| (page, self.fragment(identity, page)))
        };
        look_up(url).or_else(|| look_up(&self.clean_params.apply(url)?))
    }

    /// The last fragment of the redirects from `identity` to its `page`.
    fn fragment(&self, identity: u64, page: &Page) -> Option<&str> {
        let next = |from: &u64| self.current.redirect(*from).filter(|to| *to != page.identity);
        let way = std::iter::successors(Some(identity).filter(|it| *it != page.identity), next);
        let fragments = way.take(MAX_REDIRECTS).filter_map(|from| self.fragments.get(&from));
        fragments.map(|(_, fragment)| &**fragment).filter(|fragment| !fragment.is_empty()).last()
    }

    pub(crate) fn folder_of(&self, url: &Url) -> Option<String> {
        self.names.folder(url)
    }

    /// The rendered page that a link with `#/` or `#!` opens. `missing` is as for [`target_of`](Self::target_of).
    pub(crate) fn route_of(
        &self,
        url: &Url,
        options: &Options,
        mut missing: impl FnMut(u64),
    ) -> Option<&Page> {
        let (document, _) = self.target_of(url, options, &mut missing)?;
        let Some(route) = with_route(url).fragment().map(|route| route_identity(document.identity, route))
        else {
            return document.rendered.map(|_| document);
        };
        let page = self.current.content(route);
        page.is_none().then(|| missing(route));
        page
    }

    pub(crate) fn has_content(&self, identity: u64) -> bool {
        self.current.content(identity).is_some()
    }

    /// A hash of where the first `count` pages lie, and of which other spellings lead to them.
    pub(crate) fn layout(&self, count: usize) -> u64 {
        let places = self.pages().iter().take(count).map(Page::place);
        places.fold(self.clean_params.fingerprint(), |all, place| all.rotate_left(1).wrapping_add(place))
    }

    /// The identities that redirects lead from to another page, each with a hash of that page's place and its fragment.
    pub(crate) fn aliases(&self) -> HashMap<u64, u64> {
        let target = |alias| self.current.get(alias).filter(|page| page.identity != alias);
        let place = |alias| {
            let page = target(alias)?;
            Some(page.place() ^ fingerprint(&[self.fragment(alias, page).unwrap_or_default().as_bytes()]))
        };
        self.current.redirected().filter_map(|alias| Some((alias, place(alias)?))).collect()
    }

    /// Each host's first page, by the host's name.
    pub(crate) fn first_pages(&self) -> impl Iterator<Item = (&FirstPage, &Page)> {
        self.first_pages.values().filter_map(|first| Some((first, self.current.get(first.identity)?)))
    }

    fn add_first_page(&mut self, page: FirstPage) {
        // Many sites answer a request for robots.txt or a sitemap with a page.
        let is_for_robots = [".txt", ".xml"].iter().any(|extension| page.url.path().ends_with(extension));
        let host = &page.url[url::Position::BeforeHost..url::Position::AfterPort];
        if !is_for_robots
            && self.first_pages.get(host).is_none_or(|first| first.unix_millis > page.unix_millis)
        {
            self.first_pages.insert(host.to_owned(), page);
        }
    }
}

/// Whether a capture may be its URL's copy. One that may not still takes a name, so that no other page moves.
#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Counts,
    Withdrawn,
}

/// A catalogue, with what is needed only while the heads are read.
struct Builder<'a> {
    catalogue: Catalogue,
    undecodable: &'a HashSet<u64>,
    options: &'a Options,
    /// A second reader, for what a capture's file says of it.
    files: CaptureReader,
}

impl Builder<'_> {
    fn add(&mut self, capture: StoredCapture<'_>) {
        self.catalogue.unsaved += 1;
        if capture.is_retracted() || self.options.is_too_late(capture.reference().unix_millis()) {
            if matches!(capture.meaning(), Meaning::Content) {
                self.add_content(capture, Standing::Withdrawn);
            }
            return;
        }
        if let Some(cleaned) = self.catalogue.clean_params.apply(capture.url()) {
            // The cleaned URL leads here by the oldest of redirects, which yields to any capture of its own.
            self.add_redirect(&cleaned, capture.url(), 0);
        }
        match capture.meaning() {
            Meaning::Content => self.add_content(capture, Standing::Counts),
            Meaning::Redirect(target) => {
                self.add_fragment(&capture);
                self.add_redirect(capture.url(), &target, capture.reference().unix_millis())
            }
            Meaning::Nothing => {}
        }
    }

    fn add_fragment(&mut self, redirect: &StoredCapture<'_>) {
        let location = redirect.header_values("location").next().unwrap_or_default();
        let fragment = location.splitn(2, |byte| *byte == b'#').nth(1).unwrap_or_default();
        let (from, time) = (identity_of(redirect.url(), self.options), redirect.reference().unix_millis());
        let known = self.catalogue.fragments.get(&from);
        if known.map_or(!fragment.is_empty(), |(earlier, _)| *earlier <= time) {
            // The link may stand in a script's string.
            const ESCAPED: &percent_encoding::AsciiSet = &CONTROLS.add(b'\\').add(b'`').add(b'{');
            self.catalogue
                .fragments
                .insert(from, (time, percent_encode(fragment, ESCAPED).to_string().into()));
        }
    }

    fn add_rendered(&mut self, page: &StoredCapture<'_>) {
        let hash = |text: Option<&str>| fingerprint(&[text.unwrap_or_default().as_bytes()]);
        let rendered = Rendered {
            capture: page.reference(),
            content: hash(page.payload_id()),
            from: hash(page.rendered_from()),
        };
        let (document, time) = (identity_of(page.url(), self.options), rendered.capture.unix_millis());
        let is_too_late = self.options.is_too_late(time);
        let catalogue = &mut self.catalogue;
        catalogue.unsaved += 1;
        let Some(route) = page.url().fragment() else {
            if !is_too_late
                && catalogue.rendered.get(&document).is_none_or(|known| known.capture.unix_millis() <= time)
            {
                catalogue.rendered.insert(document, rendered);
            }
            return;
        };
        let (identity, html) =
            (route_identity(document, route), &|own: &str| (own != "html").then_some("html"));
        let url = &routes::named_as(page.url());
        let naming =
            Naming { url, essence: "text/html", suggested: None, extension: html, old_extension: html };
        let path = catalogue.names.give(identity, &naming, || false);
        if is_too_late {
            catalogue.withdrawn.insert(path);
        } else {
            let (Rendered { capture, content, from: payload }, treatment) = (rendered, Treatment::Rewrite);
            let page =
                Page { identity, path: path.into(), capture, content, treatment, payload, rendered: None };
            catalogue.current.add_content(identity, page);
        }
    }

    fn add_redirect(&mut self, from: &Url, to: &Url, unix_millis: u64) {
        let [from, to] = [from, to].map(|url| identity_of(url, self.options));
        self.catalogue.current.add_redirect(from, to, unix_millis);
    }

    fn add_content(&mut self, mut capture: StoredCapture<'_>, standing: Standing) {
        let head = Representation::of(&capture);
        let content = fingerprint(&[
            capture.payload_id().unwrap_or_default().as_bytes(),
            head.url.as_str().as_bytes(),
            head.content_type.as_deref().unwrap_or_default().as_bytes(),
            head.coding.as_bytes(),
            head.destination.resource_type().unwrap_or_default().as_bytes(),
            head.environment.charset.as_deref().unwrap_or_default().as_bytes(),
            head.header_links.markup().as_bytes(),
            &self.options.max_body.to_le_bytes(),
        ]);

        let start = match head.url.path() {
            "/robots.txt" if standing == Standing::Counts => {
                self.catalogue.clean_params.add_robots(&mut capture)
            }
            _ => head.sniff(&mut capture),
        };
        let essence = head.essence();
        let format = head.format(&start);
        let (treatment, essence) = match format {
            _ if head.is_gzip_file(&start) => (Treatment::Verbatim, ""),
            Some(_) => (Treatment::Rewrite, &*essence),
            _ => (Treatment::Decode, &*essence),
        };
        let identity = (self.options.identity)(&head.url);
        let named_as = (identity != head.url.as_str()).then(|| web_url(&identity)).flatten();
        let identity = fingerprint(&[identity.as_bytes()]);
        // A page, a script or a playlist is used where it lies, whatever a browser would save it as.
        let is_file = matches!(format, None | Some(Format::Xml));
        let naming = Naming {
            url: named_as.as_ref().unwrap_or(&head.url),
            essence,
            suggested: head.suggested.as_ref().filter(|_| is_file),
            extension: &|own| extension::needed(essence, format, &start, own),
            old_extension: &|own| extension::for_type(essence, format, &start, own),
        };
        // A file that cannot be read shows when its captures are written.
        let is_old = || self.files.is_of_format_1(capture.reference()).unwrap_or(false);
        let path = self.catalogue.names.give(identity, &naming, is_old);
        if standing == Standing::Withdrawn {
            self.catalogue.withdrawn.insert(path);
            return;
        }
        // An undecodable capture keeps its name, or other pages would move once it proved broken.
        if self.undecodable.contains(&content) {
            return;
        }

        let payload = fingerprint(&[capture.payload_id().unwrap_or_default().as_bytes()]);
        let capture = capture.reference();
        if format == Some(Format::Html) && !path.ends_with(".svg") {
            self.catalogue.add_first_page(FirstPage {
                url: head.url,
                identity,
                unix_millis: capture.unix_millis(),
            });
        }
        let path = path.as_str().into();
        self.catalogue.current.add_content(
            identity,
            Page { identity, path, capture, content, treatment, payload, rendered: None },
        );
    }
}

fn identity_of(url: &Url, options: &Options) -> u64 {
    fingerprint(&[(options.identity)(url).as_bytes()])
}

fn route_identity(document: u64, route: &str) -> u64 {
    fingerprint(&[&document.to_le_bytes(), route.as_bytes()])
}
