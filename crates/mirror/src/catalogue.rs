//! Decides, from the heads of all captures, which one is each URL's copy and where each link leads.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use foldhash::HashMap;
use frontier_archive::{Digest, Kind, Record};
use frontier_links::Format;
use url::Url;

use crate::answer::{Answer, Meaning, web_url};
use crate::clean_params::CleanParams;
use crate::names::Names;
use crate::receipts::Receipts;
use crate::shelf::{Shelf, Spot};
use crate::{Error, Options, ending, fingerprint};

/// As in browsers.
const MAX_REDIRECTS: usize = 20;

/// Milliseconds since 1970.
type Time = u64;

/// The capture that is a URL's copy.
pub(crate) struct Page {
    pub(crate) path: Box<str>,
    /// The record with the HTTP head.
    pub(crate) head: Spot,
    /// The record with the body; another one for a revisit.
    pub(crate) body: Spot,
    /// Stands for everything in the capture that shapes the file.
    pub(crate) content: u64,
    pub(crate) treatment: Treatment,
    captured: Time,
}

#[derive(Clone, Copy)]
pub(crate) enum Treatment {
    Rewrite(Format),
    Decode,
    Verbatim,
}

/// The first page captured on a host.
pub(crate) struct Entrance {
    pub(crate) url: Url,
    identity: u64,
    captured: Time,
}

#[derive(Default)]
pub(crate) struct Catalogue {
    pages: Vec<Page>,
    by_identity: HashMap<u64, usize>,
    /// The newest redirect from each identity.
    redirects: HashMap<u64, (u64, Time)>,
    entrances: BTreeMap<String, Entrance>,
    clean_params: CleanParams,
}

impl Catalogue {
    /// `None` if the build was stopped.
    pub(crate) fn read(
        warcs: &[PathBuf],
        receipts: &Receipts,
        options: &Options,
    ) -> Result<Option<Self>, Error> {
        let mut survey = Survey {
            catalogue: Self::default(),
            names: Names::new(),
            originals: HashMap::default(),
            receipts,
            options,
        };
        let (mut heads, mut bodies) = (Shelf::new(warcs), Shelf::new(warcs));
        // With several writers, an original can be in a file that was begun after its revisit's.
        let mut early = Vec::new();
        for (file, path) in (0..).zip(warcs) {
            for offset in frontier_archive::capture_offsets(path)? {
                let spot = Spot { file, offset };
                if options.stopped() {
                    return Ok(None);
                } else if !survey.take(spot, heads.record(spot)?, &mut bodies)? {
                    early.push(spot);
                }
            }
        }
        for spot in early {
            survey.take(spot, heads.record(spot)?, &mut bodies)?;
        }
        Ok(Some(survey.catalogue))
    }

    pub(crate) fn pages(&self) -> &[Page] {
        &self.pages
    }

    /// The page that a link to this URL opens.
    pub(crate) fn target_of(&self, url: &Url, options: &Options) -> Option<&Page> {
        let by_another_spelling = || self.target(identity_of(&self.clean_params.apply(url)?, options));
        self.target(identity_of(url, options)).or_else(by_another_spelling)
    }

    /// The last saved page along the redirects from this identity.
    fn target(&self, mut identity: u64) -> Option<&Page> {
        let mut saved = None;
        for _ in 0..=MAX_REDIRECTS {
            let page = self.page(identity);
            saved = page.or(saved);
            match self.redirects.get(&identity) {
                Some(&(next, when)) if page.is_none_or(|page| page.captured < when) => identity = next,
                _ => break,
            }
        }
        saved
    }

    /// Changes whenever any link would lead to another file.
    pub(crate) fn links_fingerprint(&self) -> u64 {
        let identities = self.by_identity.keys().chain(self.redirects.keys());
        let links = identities.filter_map(|&identity| Some((identity, self.target(identity)?)));
        links
            .map(|(identity, page)| fingerprint(&[&identity.to_le_bytes(), page.path.as_bytes()]))
            .fold(0, u64::wrapping_add)
    }

    /// Each host's first page, by the host's name.
    pub(crate) fn entrances(&self) -> impl Iterator<Item = (&Entrance, &Page)> {
        self.entrances.values().filter_map(|entrance| Some((entrance, self.target(entrance.identity)?)))
    }

    fn page(&self, identity: u64) -> Option<&Page> {
        self.by_identity.get(&identity).map(|&index| &self.pages[index])
    }

    fn add_page(&mut self, identity: u64, page: Page) {
        let index = *self.by_identity.entry(identity).or_insert(self.pages.len());
        match self.pages.get_mut(index) {
            Some(old) if old.captured > page.captured => {}
            Some(old) => *old = page,
            None => self.pages.push(page),
        }
    }

    fn add_redirect(&mut self, from: u64, to: u64, when: Time) {
        if from != to && self.redirects.get(&from).is_none_or(|&(_, known)| known <= when) {
            self.redirects.insert(from, (to, when));
        }
    }

    fn add_entrance(&mut self, entrance: Entrance) {
        // Many sites answer a request for robots.txt or a sitemap with a page.
        let is_for_robots = [".txt", ".xml"].iter().any(|ending| entrance.url.path().ends_with(ending));
        let host = &entrance.url[url::Position::BeforeHost..url::Position::AfterPort];
        if !is_for_robots && self.entrances.get(host).is_none_or(|first| first.captured > entrance.captured) {
            self.entrances.insert(host.to_owned(), entrance);
        }
    }
}

/// What is needed only while the heads are read.
struct Survey<'a> {
    catalogue: Catalogue,
    names: Names,
    /// Every whole response, by its identity and payload.
    originals: HashMap<u64, Spot>,
    receipts: &'a Receipts,
    options: &'a Options,
}

impl Survey<'_> {
    /// Returns false for a revisit whose original has not been seen.
    fn take(&mut self, spot: Spot, record: Record<'_>, bodies: &mut Shelf<'_>) -> Result<bool, Error> {
        let since_1970 = record.date().and_then(|date| date.duration_since(UNIX_EPOCH).ok());
        let captured = since_1970.unwrap_or_default().as_millis() as Time;
        if record.kind() == Kind::Response {
            if let (Some(url), Some(digest), None) =
                (record.url(), record.payload_digest(), record.truncated())
            {
                self.originals.insert(self.original_key(url, digest), spot);
            }
            self.judge(Sighting { head: spot, body: spot, captured }, record, None);
        } else if let Some(original) = record.original() {
            let Some(&body) = self.originals.get(&self.original_key(&original.url, original.digest)) else {
                return Ok(false);
            };
            let original = bodies.record(body)?;
            match record.status() {
                None | Some(304) => self.judge(Sighting { head: body, body, captured }, original, None),
                Some(_) => self.judge(Sighting { head: spot, body, captured }, record, Some(original)),
            }
        }
        Ok(true)
    }

    fn original_key(&self, url: &str, digest: Digest) -> u64 {
        let identity = web_url(url).map(|url| identity_of(&url, self.options));
        fingerprint(&[&identity.unwrap_or_default().to_le_bytes(), digest.to_string().as_bytes()])
    }

    /// The body is in `original` if there is one, else in `record`.
    fn judge<'r>(&mut self, sighting: Sighting, record: Record<'r>, original: Option<Record<'r>>) {
        let Some(answer) = Answer::of(&record) else { return };
        if let Some(cleaned) = self.catalogue.clean_params.apply(&answer.url) {
            // As the oldest of redirects, it yields to any capture of the cleaned URL itself.
            let [from, to] = [&cleaned, &answer.url].map(|url| identity_of(url, self.options));
            self.catalogue.add_redirect(from, to, 0);
        }
        match answer.meaning(&record) {
            Meaning::Content => self.add_content(sighting, answer, original.unwrap_or(record)),
            Meaning::Redirect(mut target) => {
                target.set_fragment(None);
                let [from, to] = [&answer.url, &target].map(|url| identity_of(url, self.options));
                self.catalogue.add_redirect(from, to, sighting.captured);
            }
            Meaning::Nothing => {}
        }
    }

    fn add_content(
        &mut self,
        Sighting { head, body, captured }: Sighting,
        answer: Answer,
        payload: Record<'_>,
    ) {
        let digest = payload.field("WARC-Payload-Digest").or(payload.field("WARC-Record-ID"));
        let content = fingerprint(&[
            digest.unwrap_or_default().as_bytes(),
            answer.url.as_str().as_bytes(),
            answer.content_type.as_deref().unwrap_or_default().as_bytes(),
            answer.coding.as_bytes(),
            &self.options.max_body.to_le_bytes(),
        ]);

        let start = match answer.url.path() {
            "/robots.txt" => self.catalogue.clean_params.learn(&answer, payload),
            _ => answer.sniff(payload),
        };
        let essence = answer.essence();
        let format = answer.format(&start);
        let (treatment, essence) = match format {
            Some(format @ (Format::Html | Format::Css)) => (Treatment::Rewrite(format), &*essence),
            _ if answer.is_gzip_file(&start) => (Treatment::Verbatim, ""),
            _ => (Treatment::Decode, &*essence),
        };
        let identity = (self.options.identity)(&answer.url);
        let named_as = (identity != answer.url.as_str()).then(|| web_url(&identity)).flatten();
        let identity = fingerprint(&[identity.as_bytes()]);
        let needed = |own: &str| ending::needed(essence, format, &start, own);
        let path = self.names.give(identity, named_as.as_ref().unwrap_or(&answer.url), needed);
        // It keeps the name, or other pages would move once it proved broken.
        if self.receipts.is_broken(content) {
            return;
        }

        if format == Some(Format::Html) && !path.ends_with(".svg") {
            self.catalogue.add_entrance(Entrance { url: answer.url, identity, captured });
        }
        let path = path.as_str().into();
        self.catalogue.add_page(identity, Page { path, head, body, content, treatment, captured });
    }
}

/// One answer's records, and when the server gave it.
#[derive(Clone, Copy)]
struct Sighting {
    head: Spot,
    body: Spot,
    captured: Time,
}

fn identity_of(url: &Url, options: &Options) -> u64 {
    fingerprint(&[(options.identity)(url).as_bytes()])
}
