//! Finds captures and opens them.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{SystemTime, UNIX_EPOCH};

use url::Url;

use super::current::{CurrentCaptures, MAX_REDIRECTS};
use super::listing::{Listed, Listing, web_url};
use super::stored::{CaptureRef, Head, Meaning, StoredCapture};
use super::warc_set::{Bookmark, Offset, WarcSet, page_of, rendered_page_of};
use crate::index::{capture_offsets, duplicates, rendered_offsets};
use crate::reader::Heads;
use crate::{Error, Kind, Reader, Record, fields, names, with_route};

/// Settings for a [`CaptureReader`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Two URLs with one identity are one page. The default is the URL without its fragment.
    pub identity: fn(&Url) -> String,
    /// A body with a content coding that decodes to more bytes than this is never current. The default is 4 GiB.
    pub max_body: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self { identity: |url| url[..url::Position::AfterQuery].into(), max_body: 4 << 30 }
    }
}

/// Reads the captures in a set of WARC files, which may be from several writers, and may still be growing.
///
/// Making one reads only each file's first record. The first lookup of a URL, or of a revisit's original, builds an
/// index in memory from the writer's notes, and inflates the records that those lack. Give each thread a clone: clones
/// share the index, and each keeps the file that it read last open.
#[derive(Debug)]
pub struct CaptureReader {
    warcs: Arc<Mutex<WarcSet>>,
    options: Options,
    open: Option<(u32, Reader)>,
}

impl Clone for CaptureReader {
    fn clone(&self) -> Self {
        Self { warcs: self.warcs.clone(), options: self.options, open: None }
    }
}

type Earlier<'a> = &'a dyn Fn(&Url) -> Option<CaptureRef>;

/// A capture whose body the open file is at. Unlike a [`StoredCapture`], it does not borrow the reader.
struct Located {
    reference: CaptureRef,
    head: Head,
    body: Heads,
    is_retracted: bool,
}

impl Located {
    fn response(at: Offset, record: Record<'_>) -> Option<Self> {
        let reference = CaptureRef { head: at, body: at, unix_millis: time_of(&record) };
        Some(Self { reference, head: Head::of(&record)?, body: record.detach(), is_retracted: false })
    }
}

/// What a revisit says of its original. In WARC 1.0 that may be little.
struct Wanted {
    url: Option<Url>,
    /// Whether the revisit names that URL. If not, it is the revisit's own, and the payload may be another URL's.
    is_named: bool,
    digest: Option<String>,
}

impl Wanted {
    fn by(revisit: &Record<'_>) -> Self {
        let named = revisit.refers_to_url();
        let digest = revisit.refers_to_digest().map(Into::into);
        Self { url: named.or(revisit.url()).and_then(web_url), is_named: named.is_some(), digest }
    }
}

impl CaptureReader {
    /// Reads these files, given in any order.
    pub fn of_files(files: &[PathBuf], options: Options) -> Result<Self, Error> {
        Self::new(files, &[], options)
    }

    /// Reads every WARC file in these folders, and the whole records of any that is still being written.
    pub fn of_folders(folders: &[PathBuf], options: Options) -> Result<Self, Error> {
        Self::new(&[], folders, options)
    }

    fn new(files: &[PathBuf], folders: &[PathBuf], options: Options) -> Result<Self, Error> {
        let warcs = WarcSet::new(files, folders, options.identity)?;
        Ok(Self { warcs: Arc::new(Mutex::new(warcs)), options, open: None })
    }

    /// Lets lookups, by this reader and its clones, see all that has been synced until now.
    pub fn refresh(&self) -> Result<(), Error> {
        self.warcs().refresh()
    }

    /// The URL's [current capture](super), or the one that was current at the time `as_of`.
    ///
    /// A body that has a content coding is decoded once here, since only that shows whether it is whole.
    pub fn current(
        &mut self,
        url: &Url,
        as_of: Option<SystemTime>,
    ) -> Result<Option<StoredCapture<'_>>, Error> {
        let latest = as_of.map_or(u64::MAX, unix_millis);
        let first = page_of(url, self.options.identity);
        let mut found = CurrentCaptures::default();
        let mut visited = HashSet::new();
        let mut next = Some(first);
        while let Some(page) = next.filter(|&page| visited.len() <= MAX_REDIRECTS && visited.insert(page)) {
            self.add_newest(page, latest, &mut found)?;
            next = found.redirect(page);
        }
        found.get(first).map(|&reference| self.reopen(reference)).transpose()
    }

    /// What the URL itself answers, with no redirect followed: its [current](Self::current) capture if that is its own,
    /// else its newest redirect to another page, else its newest whole answer that is an error or has no content.
    pub fn own_answer(
        &mut self,
        url: &Url,
        as_of: Option<SystemTime>,
    ) -> Result<Option<StoredCapture<'_>>, Error> {
        let identity = self.options.identity;
        let page = page_of(url, identity);
        let current = self.current(url, as_of)?.filter(|capture| page_of(capture.url(), identity) == page);
        if let Some(reference) = current.map(|capture| capture.reference()) {
            return self.reopen(reference).map(Some);
        }
        let mut found = None;
        for (_, at) in self.dated(page, as_of.map_or(u64::MAX, unix_millis))?.into_iter().rev() {
            let Some(capture) = self.locate(at)?.and_then(|located| self.attach(located)) else { continue };
            match (capture.meaning(), capture.status()) {
                (Meaning::Redirect(target), _) if page_of(&target, identity) != page => {
                    found = Some(capture.reference());
                    break;
                }
                (_, Some(204 | 205 | 400..)) if !capture.head.is_truncated => {
                    found.get_or_insert(capture.reference());
                }
                _ => {}
            }
        }
        found.map(|reference| self.reopen(reference)).transpose()
    }

    /// Gives `visit` what the files hold beyond `listing`, which it moves on. It normally inflates no record. What an
    /// earlier call gave may come again.
    pub fn list(&self, listing: &mut Listing, visit: impl FnMut(Listed)) -> Result<(), Error> {
        self.warcs().list(listing, visit)
    }

    /// The response or revisit at a known place, whether or not it is current. `file_name` is the file's
    /// [closed name](crate::file_name). Only a revisit needs the index, and nothing needs a [`refresh`](Self::refresh).
    ///
    /// `None` for a revisit whose original is in none of the files.
    pub fn at(&mut self, file_name: &str, offset: u64) -> Result<Option<StoredCapture<'_>>, Error> {
        let located = match self.locate_in(file_name, offset) {
            Ok(Some(located)) => Some(located),
            // The file, or the original, may be newer than what the reader knows.
            Ok(None) | Err(_) => self.refresh().and_then(|()| self.locate_in(file_name, offset))?,
        };
        Ok(located.and_then(|located| self.attach(located)))
    }

    /// Opens a capture again, with no lookup.
    pub fn reopen(&mut self, reference: CaptureRef) -> Result<StoredCapture<'_>, Error> {
        let warcs = self.warcs.clone();
        let missing = || lock(&warcs).no_capture(reference.head);
        let mut record = self.record(reference.head)?;
        let head = Head::of(&record).ok_or_else(missing)?;
        if reference.body != reference.head {
            record = self.record(reference.body)?;
        }
        let body = record.detach();
        self.attach(Located { reference, head, body, is_retracted: false }).ok_or_else(missing)
    }

    /// Gives `visit` every capture in the order written, oldest file first, until it breaks. A revisit comes last if
    /// its original is in a later file, as it can be with several writers, and not at all if that is in none.
    pub fn for_each(
        &mut self,
        visit: impl FnMut(StoredCapture<'_>) -> ControlFlow<()>,
    ) -> Result<ControlFlow<()>, Error> {
        self.for_each_after(&Bookmark::default(), |_| None, visit)
    }

    /// Whether frontier wrote this capture in format 1, whose `warcinfo` records name no format.
    pub fn is_of_format_1(&mut self, capture: CaptureRef) -> Result<bool, Error> {
        let mut first = self.record(Offset { file: capture.head.file, byte: 0 })?;
        let mut block = Vec::new();
        if first.kind() == Kind::Warcinfo {
            first.drain(|piece| block.extend(piece.iter().take(fields::MAX_HEAD - block.len())))?;
        }
        let block = String::from_utf8_lossy(&block);
        let is_ours = fields::find(&block, "software").is_some_and(|name| name.starts_with("frontierbot/"));
        Ok(is_ours && fields::find(&block, "frontier-format").is_none())
    }

    /// Marks the end of the files, which must be closed.
    pub fn bookmark(&self) -> Result<Bookmark, Error> {
        self.warcs().bookmark()
    }

    /// Whether all that was read up to the bookmark still holds: those files come first, unchanged, and no later
    /// one takes a capture of theirs back.
    pub fn continues(&self, bookmark: &Bookmark) -> Result<bool, Error> {
        self.warcs().continues(bookmark)
    }

    /// As [`for_each`](Self::for_each), for the files after a bookmark that this reader [continues](Self::continues).
    ///
    /// `earlier` may give a URL's latest content. If a revisit has that payload, no index need be built for it.
    pub fn for_each_after(
        &mut self,
        bookmark: &Bookmark,
        earlier: impl Fn(&Url) -> Option<CaptureRef>,
        mut visit: impl FnMut(StoredCapture<'_>) -> ControlFlow<()>,
    ) -> Result<ControlFlow<()>, Error> {
        let mut deferred = Vec::new();
        self.warcs().read_retractions(bookmark)?;
        let files = self.warcs().numbers();
        for file in files.into_iter().filter(|file| *file as usize >= bookmark.files.len()) {
            let closed = self.warcs().path_of(Offset { file, byte: 0 })?;
            for byte in names::closed_or_open(&closed, capture_offsets)? {
                let at = Offset { file, byte };
                let Some(located) = self.locate_with(at, &earlier)? else { continue };
                let is_retracted = self.warcs().is_retracted(at);
                let located = Located { is_retracted, ..located };
                if located.reference.body > at && !is_retracted {
                    deferred.push(located.reference);
                } else if self.attach(located).is_some_and(|capture| visit(capture).is_break()) {
                    return Ok(ControlFlow::Break(()));
                }
            }
        }
        for reference in deferred {
            if visit(self.reopen(reference)?).is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    /// Gives `visit` each URL that was not fetched because it is a duplicate, with the URL that was, from the files
    /// after the bookmark.
    pub fn for_each_duplicate(
        &self,
        bookmark: &Bookmark,
        mut visit: impl FnMut(Url, Url),
    ) -> Result<(), Error> {
        let mut take = |url: &str, original: &str| {
            web_url(url).zip(web_url(original)).into_iter().for_each(|(url, original)| visit(url, original));
        };
        let files = self.warcs().numbers();
        for file in files.into_iter().filter(|file| *file as usize >= bookmark.files.len()) {
            let closed = self.warcs().path_of(Offset { file, byte: 0 })?;
            names::closed_or_open(&closed, |path| duplicates(path, &mut take))?;
        }
        Ok(())
    }

    /// What a browser made of the URL's [current](Self::current) capture, or of its [route](with_route), if that was
    /// rendered. It reads as a 200 answer of HTML in UTF-8.
    pub fn rendered(
        &mut self,
        url: &Url,
        as_of: Option<SystemTime>,
    ) -> Result<Option<StoredCapture<'_>>, Error> {
        let Some(answer) = self.current(url, as_of)? else { return Ok(None) };
        let (mut page, payload) = (answer.url().clone(), answer.payload_id().map(String::from));
        page.set_fragment(with_route(url).fragment());
        let offsets = self.warcs().captures_of(rendered_page_of(&page, self.options.identity))?;
        let mut found = Vec::new();
        for at in offsets {
            let record = self.record(at)?;
            if record.field(crate::rendered::RENDERED_FROM) == payload.as_deref() {
                found.extend(Located::response(at, record).map(|located| located.reference));
            }
        }
        found.retain(|reference| reference.unix_millis <= as_of.map_or(u64::MAX, unix_millis));
        found.into_iter().max_by_key(|it| it.unix_millis).map(|reference| self.reopen(reference)).transpose()
    }

    /// Gives `visit` each [rendered](Self::rendered) page in the files after the bookmark, current or not.
    pub fn for_each_rendered(
        &mut self,
        bookmark: &Bookmark,
        mut visit: impl FnMut(StoredCapture<'_>),
    ) -> Result<(), Error> {
        let files = self.warcs().numbers();
        for file in files.into_iter().filter(|file| *file as usize >= bookmark.files.len()) {
            let closed = self.warcs().path_of(Offset { file, byte: 0 })?;
            for byte in names::closed_or_open(&closed, rendered_offsets)? {
                let at = Offset { file, byte };
                let located = Located::response(at, self.record(at)?);
                located.and_then(|located| self.attach(located)).into_iter().for_each(&mut visit);
            }
        }
        Ok(())
    }

    /// Adds the page's newest content up to the time `latest`, and its redirects since. Older captures cannot count.
    fn add_newest(
        &mut self,
        page: u64,
        latest: u64,
        found: &mut CurrentCaptures<CaptureRef>,
    ) -> Result<(), Error> {
        let Options { identity, max_body } = self.options;
        let mut redirects = Vec::new();
        for (time, at) in self.dated(page, latest)?.into_iter().rev() {
            let Some(capture) = self.locate(at)?.and_then(|located| self.attach(located)) else { continue };
            let reference = capture.reference();
            match capture.meaning() {
                Meaning::Redirect(target) => redirects.push((page_of(&target, identity), time)),
                Meaning::Content => {
                    if capture.check_decodable(max_body)? {
                        found.add_content(page, reference);
                        break;
                    }
                }
                Meaning::Nothing => {}
            }
        }
        // Of two redirects in one millisecond, the one added later wins.
        redirects.into_iter().rev().for_each(|(to, time)| found.add_redirect(page, to, time));
        Ok(())
    }

    /// The time and place of the page's captures up to the time `latest` that are not retracted, oldest first.
    fn dated(&mut self, page: u64, latest: u64) -> Result<Vec<(u64, Offset)>, Error> {
        let mut offsets = self.warcs().captures_of(page)?;
        offsets.retain(|&at| !self.warcs().is_retracted(at));
        let mut dated = Vec::with_capacity(offsets.len());
        for at in offsets {
            dated.push((time_of(&self.record(at)?), at));
        }
        dated.retain(|&(time, _)| time <= latest);
        dated.sort_unstable();
        Ok(dated)
    }

    fn locate_in(&mut self, file_name: &str, offset: u64) -> Result<Option<Located>, Error> {
        let file = self.warcs().number_of(file_name);
        let file = file.ok_or_else(|| Error::NoCapture { path: file_name.into(), offset })?;
        self.locate(Offset { file, byte: offset })
    }

    /// `None` for a URL that is not of the web, and for a revisit whose original is in none of the files.
    fn locate(&mut self, at: Offset) -> Result<Option<Located>, Error> {
        self.locate_with(at, &|_| None)
    }

    fn locate_with(&mut self, at: Offset, earlier: Earlier<'_>) -> Result<Option<Located>, Error> {
        let record = self.record(at)?;
        match record.kind() {
            Kind::Response => Ok(Located::response(at, record)),
            Kind::Revisit => {
                let unix_millis = time_of(&record);
                let original = Wanted::by(&record);
                let own_head = (!matches!(record.status(), None | Some(304))).then(|| Head::of(&record));
                let Some(found) = self.locate_original(&original, at, earlier)? else { return Ok(None) };
                let reference = CaptureRef { unix_millis, ..found.reference };
                Ok(match own_head {
                    None => Some(Located { reference, ..found }),
                    Some(head) => {
                        let reference = CaptureRef { head: at, ..reference };
                        head.map(|head| Located { reference, head, ..found })
                    }
                })
            }
            _ => Err(self.warcs().no_capture(at)),
        }
    }

    /// The last whole response with the original's page and payload before `revisit`, or else the last after it.
    fn locate_original(
        &mut self,
        original: &Wanted,
        revisit: Offset,
        earlier: Earlier<'_>,
    ) -> Result<Option<Located>, Error> {
        let Some(url) = &original.url else { return Ok(None) };
        let digest = original.digest.as_deref();
        if let Some(likely) = earlier(url)
            && let Some(located) = self.response_with(digest, likely.body)?
        {
            return Ok(Some(located));
        }
        let mut candidates = self.warcs().responses_with(page_of(url, self.options.identity), digest)?;
        if let Some(digest) = digest.filter(|_| candidates.is_empty() && !original.is_named) {
            candidates = self.warcs().any_responses_with(digest);
        }
        let (before, after) = candidates.split_at(candidates.partition_point(|&at| at < revisit));
        for &at in before.iter().rev().chain(after.iter().rev()) {
            if let Some(located) = self.response_with(digest, at)? {
                return Ok(Some(located));
            }
        }
        Ok(None)
    }

    /// The response at this place, if it has the whole payload with this digest, or without one, any whole content.
    fn response_with(&mut self, digest: Option<&str>, at: Offset) -> Result<Option<Located>, Error> {
        let record = self.record(at)?;
        let has_payload = match digest {
            Some(_) => record.field("WARC-Payload-Digest") == digest,
            None => record.status() == Some(200),
        };
        let is_original = has_payload && record.kind() == Kind::Response && !record.is_cut();
        Ok(is_original.then(|| Located::response(at, record)).flatten())
    }

    fn attach(
        &mut self,
        Located { reference, head, body, is_retracted }: Located,
    ) -> Option<StoredCapture<'_>> {
        let (_, reader) = self.open.as_mut()?;
        Some(StoredCapture { reference, head, body: reader.attach(body), is_retracted })
    }

    fn record(&mut self, at: Offset) -> Result<Record<'_>, Error> {
        let reader = match self.open.take() {
            Some((file, reader)) if file == at.file => reader,
            _ => {
                let closed = self.warcs().path_of(at)?;
                names::closed_or_open(&closed, Reader::open)?
            }
        };
        let (_, reader) = self.open.insert((at.file, reader));
        reader.seek(at.byte)?;
        reader.next_record()?.ok_or_else(|| lock(&self.warcs).no_capture(at))
    }

    fn warcs(&self) -> MutexGuard<'_, WarcSet> {
        lock(&self.warcs)
    }
}

/// Poison is ignored, since a set that was half refreshed or half indexed is only behind.
fn lock(warcs: &Mutex<WarcSet>) -> MutexGuard<'_, WarcSet> {
    warcs.lock().unwrap_or_else(PoisonError::into_inner)
}

fn time_of(record: &Record<'_>) -> u64 {
    record.date().map_or(0, unix_millis)
}

fn unix_millis(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64
}
