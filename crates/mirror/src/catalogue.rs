//! Decides, from the heads of all captures, which file each URL has and where each link leads.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use frontier_archive::captures::{
    CaptureReader, CaptureRef, CurrentCaptures, Meaning, StoredCapture, web_url,
};
use frontier_links::Format;
use url::Url;

use crate::build_cache::BuildCache;
use crate::clean_params::CleanParams;
use crate::error::Error;
use crate::extension;
use crate::hash::fingerprint;
use crate::names::Names;
use crate::options::Options;
use crate::representation::Representation;

/// The capture that is a URL's copy.
pub(crate) struct Page {
    pub(crate) path: Box<str>,
    pub(crate) capture: CaptureRef,
    /// A hash of everything in the capture that shapes the file.
    pub(crate) content: u64,
    pub(crate) treatment: Treatment,
}

impl AsRef<CaptureRef> for Page {
    fn as_ref(&self) -> &CaptureRef {
        &self.capture
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Treatment {
    Rewrite(Format),
    Decode,
    Verbatim,
}

/// The first page captured on a host.
pub(crate) struct FirstPage {
    pub(crate) url: Url,
    identity: u64,
    unix_millis: u64,
}

#[derive(Default)]
pub(crate) struct Catalogue {
    current: CurrentCaptures<Page>,
    /// By the host's name.
    first_pages: BTreeMap<String, FirstPage>,
    clean_params: CleanParams,
    /// The paths of captures that are retracted or too late, whose files an earlier build may have written.
    withdrawn: BTreeSet<String>,
}

impl Catalogue {
    /// `None` if the build was stopped.
    pub(crate) fn read(
        captures: &mut CaptureReader,
        cache: &BuildCache,
        options: &Options,
    ) -> Result<Option<Self>, Error> {
        let mut builder = Builder { catalogue: Self::default(), names: Names::new(), cache, options };
        let flow = captures.for_each(|capture| {
            if options.stopped() {
                return ControlFlow::Break(());
            }
            builder.add(capture);
            ControlFlow::Continue(())
        })?;
        let mut catalogue = builder.catalogue;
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

    /// The page that a link to this URL opens.
    pub(crate) fn target_of(&self, url: &Url, options: &Options) -> Option<&Page> {
        let by_another_spelling = || self.current.get(identity_of(&self.clean_params.apply(url)?, options));
        self.current.get(identity_of(url, options)).or_else(by_another_spelling)
    }

    /// A hash that changes whenever any link would lead to another file.
    pub(crate) fn links_fingerprint(&self) -> u64 {
        let links = self.current.pages().filter_map(|identity| Some((identity, self.current.get(identity)?)));
        links
            .map(|(identity, page)| fingerprint(&[&identity.to_le_bytes(), page.path.as_bytes()]))
            .fold(0, u64::wrapping_add)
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
    names: Names,
    cache: &'a BuildCache,
    options: &'a Options,
}

impl Builder<'_> {
    fn add(&mut self, capture: StoredCapture<'_>) {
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
                self.add_redirect(capture.url(), &target, capture.reference().unix_millis())
            }
            Meaning::Nothing => {}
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
            Some(format @ (Format::Html | Format::Css)) => (Treatment::Rewrite(format), &*essence),
            _ if head.is_gzip_file(&start) => (Treatment::Verbatim, ""),
            _ => (Treatment::Decode, &*essence),
        };
        let identity = (self.options.identity)(&head.url);
        let named_as = (identity != head.url.as_str()).then(|| web_url(&identity)).flatten();
        let identity = fingerprint(&[identity.as_bytes()]);
        let needed = |own: &str| extension::needed(essence, format, &start, own);
        let path = self.names.give(identity, named_as.as_ref().unwrap_or(&head.url), needed);
        if standing == Standing::Withdrawn {
            self.catalogue.withdrawn.insert(path);
            return;
        }
        // An undecodable capture keeps its name, or other pages would move once it proved broken.
        if self.cache.is_undecodable(content) {
            return;
        }

        let capture = capture.reference();
        if format == Some(Format::Html) && !path.ends_with(".svg") {
            self.catalogue.add_first_page(FirstPage {
                url: head.url,
                identity,
                unix_millis: capture.unix_millis(),
            });
        }
        let path = path.as_str().into();
        self.catalogue.current.add_content(identity, Page { path, capture, content, treatment });
    }
}

fn identity_of(url: &Url, options: &Options) -> u64 {
    fingerprint(&[(options.identity)(url).as_bytes()])
}
