//! Writes the file of each page, on several threads.

use std::io::{self, Read};
use std::num::NonZero;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, panic, thread};

use frontier_archive::captures::CaptureReader;
use frontier_links::{Source, Target};

use crate::build_cache::{ANY_PAGE, BuildCache, Receipt, short};
use crate::catalogue::{Catalogue, Page, Treatment};
use crate::error::Error;
use crate::folder::{Draft, Folder};
use crate::names;
use crate::options::Options;
use crate::representation::Representation;

/// The most threads that write files, since each may hold a large document in memory.
const MAX_THREADS: usize = 8;
/// The largest document whose links are rewritten, since that needs all of it in memory, twice.
const MAX_REWRITTEN_BYTES: u64 = 64 << 20;
/// How much of any other body is in memory at once, and is written between two looks at the stop flag.
const PIECE_BYTES: u64 = 256 << 10;

#[derive(Default)]
pub(crate) struct Written {
    /// Each page that was found up to date, with its new receipt if it was written.
    pub(crate) pages: Vec<(usize, Option<Receipt>)>,
    /// The contents that could not be decoded.
    pub(crate) undecodable: Vec<u64>,
}

/// Looks at the files of the pages `wanted`, and writes those that are not up to date. Returns what was done even if an error ended the work.
pub(crate) fn all(
    wanted: &[usize],
    catalogue: &Catalogue,
    captures: &CaptureReader,
    folder: &Folder,
    cache: &BuildCache,
    options: &Options,
) -> (Written, Result<(), Error>) {
    let job = &Job { catalogue, captures, folder, cache, options, wanted, next: AtomicUsize::new(0) };
    let threads = thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS);
    thread::scope(|scope| {
        // If the system refuses a thread, the others do its share.
        let spawn = |slot| thread::Builder::new().spawn_scoped(scope, move || job.work(slot)).ok();
        let others: Vec<_> = (1..threads).filter_map(spawn).collect();
        let (mut all, mut outcome) = job.work(0);
        for other in others {
            let (written, result) = other.join().unwrap_or_else(|cause| panic::resume_unwind(cause));
            all.pages.extend(written.pages);
            all.undecodable.extend(written.undecodable);
            outcome = outcome.and(result);
        }
        (all, outcome)
    })
}

struct Job<'a> {
    catalogue: &'a Catalogue,
    captures: &'a CaptureReader,
    folder: &'a Folder,
    cache: &'a BuildCache,
    options: &'a Options,
    wanted: &'a [usize],
    /// The first of `wanted` that no thread has taken.
    next: AtomicUsize,
}

/// What one thread keeps from page to page.
struct Worker {
    slot: usize,
    captures: CaptureReader,
    buffer: Vec<u8>,
}

/// Why a file was not written.
enum NotWritten {
    Undecodable,
    Stopped,
    Failed(Error),
}

impl<E: Into<Error>> From<E> for NotWritten {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

impl Job<'_> {
    fn work(&self, slot: usize) -> (Written, Result<(), Error>) {
        let mut worker = Worker { slot, captures: self.captures.clone(), buffer: Vec::new() };
        let pages = self.catalogue.pages();
        let mut written = Written::default();
        while let Some(&index) = self.wanted.get(self.next.fetch_add(1, Ordering::Relaxed)) {
            let page = &pages[index];
            match self.update(page, self.cache.receipts[index].as_ref(), &mut worker) {
                Ok(receipt) => written.pages.push((index, receipt)),
                Err(NotWritten::Undecodable) => written.undecodable.push(page.content),
                Err(NotWritten::Stopped) => break,
                Err(NotWritten::Failed(error)) => {
                    self.next.store(pages.len(), Ordering::Relaxed);
                    return (written, Err(error));
                }
            }
        }
        (written, Ok(()))
    }

    /// Gives a new receipt, unless the old one holds.
    fn update(
        &self,
        page: &Page,
        old: Option<&Receipt>,
        worker: &mut Worker,
    ) -> Result<Option<Receipt>, NotWritten> {
        self.check_stop()?;
        if old.is_some_and(|receipt| receipt.holds(page, self.folder)) {
            return Ok(None);
        }
        let target = self.folder.join(&page.path);
        let missing_links = self.write(page, &target, worker)?;
        let file = fs::metadata(&target).map_err(Error::writing(&target))?;
        Ok(Some(Receipt::new(page, &file, missing_links)))
    }

    /// If it rewrites links, it gives those that lead to no file.
    fn write(&self, page: &Page, target: &Path, worker: &mut Worker) -> Result<Option<Vec<u32>>, NotWritten> {
        let Worker { slot, captures, buffer } = worker;
        let mut capture = captures.reopen(page.source())?;
        let head = Representation::of(&capture);
        let max_body = self.options.max_body;
        let draft = || {
            // A compression bomb must not fill the disk on its way to the limit.
            if !head.coding.is_empty() && !matches!(page.treatment, Treatment::Verbatim) {
                self.check_decodable(page)?;
            }
            Ok(self.folder.draft(*slot, target)?)
        };
        let spilled = match page.treatment {
            Treatment::Rewrite => {
                self.read(capture.decoded(max_body), MAX_REWRITTEN_BYTES + 1, buffer, draft)
            }
            Treatment::Decode => self.read(capture.decoded(max_body), PIECE_BYTES, buffer, draft),
            Treatment::Verbatim => self.read(capture.payload(), PIECE_BYTES, buffer, draft),
        };
        if let Ok(_) | Err(NotWritten::Undecodable) = spilled {
            // Only the record's checksum tells whether a fault is the server's.
            capture.finish()?;
        }
        let format = || head.format(buffer).filter(|_| matches!(page.treatment, Treatment::Rewrite));
        let mut missing_links = None;
        match (spilled?, format()) {
            (Some(draft), _) => draft.publish()?,
            (None, Some(format)) => {
                let content_type = head.content_type.as_deref();
                let source = Source::loaded_in(&head.environment, format, buffer, &head.url, content_type);
                let missing = missing_links.insert(Vec::new());
                let local = |target: Target| self.link(page, target, missing);
                self.folder.put(
                    *slot,
                    target,
                    &frontier_links::rewrite_all(&source, &head.header_links, local),
                )?;
                missing.sort_unstable();
                missing.dedup();
            }
            (None, None) => self.folder.put(*slot, target, buffer)?,
        }
        if let Some(date) = head.modified {
            // Some file systems take no dates, or not all, and the file is good without one.
            let _ = fs::File::options().write(true).open(target).and_then(|file| file.set_modified(date));
        }
        Ok(missing_links)
    }

    /// The relative URL by which `page` reaches `target`. If there is none, `missing` learns what would bring one.
    fn link(&self, page: &Page, target: Target, missing: &mut Vec<u32>) -> Option<String> {
        match target {
            Target::File(url) => {
                let (to, fragment) =
                    self.catalogue.target_of(url, self.options, |identity| missing.push(short(identity)))?;
                let mut link = names::link(&page.path, &to.path);
                link.extend(fragment.into_iter().flat_map(|fragment| ["#", fragment]));
                Some(link)
            }
            Target::Route(url) => {
                let to =
                    self.catalogue.route_of(url, self.options, |identity| missing.push(short(identity)))?;
                let mut link = names::link(&page.path, &to.path);
                link.extend(url.fragment()?.split('#').nth(1).into_iter().flat_map(|anchor| ["#", anchor]));
                Some(link)
            }
            Target::Folder(url) => {
                let folder = self.catalogue.folder_of(url);
                missing.extend(folder.is_none().then_some(ANY_PAGE));
                Some(names::link(&page.path, &folder?))
            }
        }
    }

    /// Reads a body of less than `first_piece` bytes into `buffer`, and any other into a draft.
    fn read<'t>(
        &self,
        mut body: impl Read,
        first_piece: u64,
        buffer: &mut Vec<u8>,
        draft: impl FnOnce() -> Result<Draft<'t>, NotWritten>,
    ) -> Result<Option<Draft<'t>>, NotWritten> {
        let mut fill = |buffer: &mut Vec<u8>, most| {
            buffer.clear();
            body.by_ref().take(most).read_to_end(buffer).map_err(classify)
        };
        if (fill(buffer, first_piece)? as u64) < first_piece {
            return Ok(None);
        }
        let mut draft = draft()?;
        while !buffer.is_empty() {
            self.check_stop()?;
            draft.write(buffer)?;
            fill(buffer, PIECE_BYTES)?;
        }
        Ok(Some(draft))
    }

    fn check_decodable(&self, page: &Page) -> Result<(), NotWritten> {
        let mut captures = self.captures.clone();
        let mut capture = captures.reopen(page.capture)?;
        let mut body = capture.decoded(self.options.max_body);
        while io::copy(&mut body.by_ref().take(PIECE_BYTES), &mut io::sink()).map_err(classify)? > 0 {
            self.check_stop()?;
        }
        Ok(())
    }

    fn check_stop(&self) -> Result<(), NotWritten> {
        if self.options.stopped() { Err(NotWritten::Stopped) } else { Ok(()) }
    }
}

/// Tells a damaged archive from a body that the server broke.
fn classify(error: io::Error) -> NotWritten {
    error.downcast::<frontier_archive::Error>().map_or(NotWritten::Undecodable, NotWritten::from)
}
