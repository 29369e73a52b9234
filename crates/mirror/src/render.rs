//! Writes the file of each page, on several threads.

use std::io::{self, Read};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, panic, thread};

use frontier_links::Source;

use crate::answer::Answer;
use crate::catalogue::{Catalogue, Page, Treatment};
use crate::folder::{Draft, Folder};
use crate::receipts::{Receipts, receipt};
use crate::shelf::Shelf;
use crate::{Error, Options, names};

const MAX_THREADS: usize = 8;
/// Rewriting needs the whole document in memory, twice.
const MAX_REWRITTEN: u64 = 64 << 20;
const PIECE: u64 = 256 << 10;

#[derive(Default)]
pub(crate) struct Done {
    /// One for each file that is up to date.
    pub(crate) receipts: Vec<u64>,
    pub(crate) bytes: u64,
    /// The contents that could not be decoded.
    pub(crate) broken: Vec<u64>,
}

/// Returns what was done even if an error ended the work.
pub(crate) fn all(
    catalogue: &Catalogue,
    warcs: &[PathBuf],
    folder: &Folder,
    receipts: &Receipts,
    options: &Options,
) -> (Done, Result<(), Error>) {
    let (links, next) = (catalogue.links_fingerprint(), AtomicUsize::new(0));
    let job = &Job { catalogue, warcs, folder, receipts, options, links, next };
    let threads = thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS);
    thread::scope(|scope| {
        // If the system refuses a thread, the others do its share.
        let spawn = |slot| thread::Builder::new().spawn_scoped(scope, move || job.work(slot)).ok();
        let others: Vec<_> = (1..threads).filter_map(spawn).collect();
        let (mut all, mut outcome) = job.work(0);
        for other in others {
            let (done, result) = other.join().unwrap_or_else(|cause| panic::resume_unwind(cause));
            all.receipts.extend(done.receipts);
            all.broken.extend(done.broken);
            all.bytes += done.bytes;
            outcome = outcome.and(result);
        }
        (all, outcome)
    })
}

struct Job<'a> {
    catalogue: &'a Catalogue,
    warcs: &'a [PathBuf],
    folder: &'a Folder,
    receipts: &'a Receipts,
    options: &'a Options,
    links: u64,
    /// The first page that no thread has taken.
    next: AtomicUsize,
}

/// What one thread keeps from page to page.
struct Desk<'a> {
    slot: usize,
    shelf: Shelf<'a>,
    buffer: Vec<u8>,
}

/// Why a file was not written.
enum Halt {
    Undecodable,
    Stopped,
    Failed(Error),
}

impl<E: Into<Error>> From<E> for Halt {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

impl Job<'_> {
    fn work(&self, slot: usize) -> (Done, Result<(), Error>) {
        let mut desk = Desk { slot, shelf: Shelf::new(self.warcs), buffer: Vec::new() };
        let (pages, mut done) = (self.catalogue.pages(), Done::default());
        while let Some(page) = pages.get(self.next.fetch_add(1, Ordering::Relaxed)) {
            match self.update(page, &mut desk) {
                Ok((receipt, bytes)) => {
                    done.receipts.push(receipt);
                    done.bytes += bytes;
                }
                Err(Halt::Undecodable) => done.broken.push(page.content),
                Err(Halt::Stopped) => break,
                Err(Halt::Failed(error)) => {
                    self.next.store(pages.len(), Ordering::Relaxed);
                    return (done, Err(error));
                }
            }
        }
        (done, Ok(()))
    }

    /// Returns the file's receipt and size.
    fn update(&self, page: &Page, desk: &mut Desk<'_>) -> Result<(u64, u64), Halt> {
        self.check_stop()?;
        let target = self.folder.join(&page.path);
        let links = if matches!(page.treatment, Treatment::Rewrite(_)) { self.links } else { 0 };
        let look = || {
            fs::metadata(&target).map(|file| (receipt(&page.path, [page.content, links], &file), file.len()))
        };
        match look() {
            Ok(found @ (receipt, _)) if self.receipts.has(receipt) => Ok(found),
            _ => {
                self.write(page, &target, desk)?;
                Ok(look().map_err(Error::writing(&target))?)
            }
        }
    }

    fn write(
        &self,
        page: &Page,
        target: &Path,
        Desk { slot, shelf, buffer }: &mut Desk<'_>,
    ) -> Result<(), Halt> {
        let mut record = shelf.record(page.head)?;
        let answer = Answer::of(&record).ok_or_else(|| Error::NoCapture {
            path: self.warcs[page.head.file as usize].clone(),
            offset: page.head.offset,
        })?;
        if page.body != page.head {
            record = shelf.record(page.body)?;
        }
        let (coding, first_piece) = match page.treatment {
            Treatment::Rewrite(_) => (&*answer.coding, MAX_REWRITTEN + 1),
            Treatment::Decode => (&*answer.coding, PIECE),
            Treatment::Verbatim => ("", PIECE),
        };

        let limit = if coding.is_empty() { u64::MAX } else { self.options.max_body };
        let body = frontier_fetch::decode(coding, &mut record, limit);
        let spilled = self.read(body, first_piece, buffer, || self.folder.draft(*slot, target));
        if let Ok(_) | Err(Halt::Undecodable) = spilled {
            // A decoder stops before the record's checksum, which alone tells if the fault is the server's.
            record.finish()?;
        }
        match (spilled?, page.treatment) {
            (Some(draft), _) => draft.publish()?,
            (None, Treatment::Rewrite(format)) => {
                let source = Source::new(format, buffer, &answer.url, answer.content_type.as_deref());
                let text = frontier_links::rewrite(&source, |url| {
                    let to = self.catalogue.target_of(url, self.options)?;
                    Some(names::link(&page.path, &to.path))
                });
                self.folder.put(*slot, target, &text)?;
            }
            (None, _) => self.folder.put(*slot, target, buffer)?,
        }
        Ok(())
    }

    /// Reads a body of less than `first_piece` bytes into `buffer`, and any other into a draft.
    fn read<'t>(
        &self,
        mut body: impl Read,
        first_piece: u64,
        buffer: &mut Vec<u8>,
        draft: impl FnOnce() -> Result<Draft<'t>, Error>,
    ) -> Result<Option<Draft<'t>>, Halt> {
        let mut fill = |buffer: &mut Vec<u8>, most| {
            buffer.clear();
            body.by_ref().take(most).read_to_end(buffer).map_err(blame)
        };
        if (fill(buffer, first_piece)? as u64) < first_piece {
            return Ok(None);
        }
        let mut draft = draft()?;
        while !buffer.is_empty() {
            self.check_stop()?;
            draft.write(buffer)?;
            fill(buffer, PIECE)?;
        }
        Ok(Some(draft))
    }

    fn check_stop(&self) -> Result<(), Halt> {
        if self.options.stopped() { Err(Halt::Stopped) } else { Ok(()) }
    }
}

/// Tells a damaged archive from a body that the server broke.
fn blame(error: io::Error) -> Halt {
    error.downcast::<frontier_archive::Error>().map_or(Halt::Undecodable, Halt::from)
}
