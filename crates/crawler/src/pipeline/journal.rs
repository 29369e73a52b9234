//! The archive, the crawl log and sites' cookies, which are written just before each commit.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant, SystemTime};

use frontier_archive::{Info, Prepared, Retraction, Writer};
use frontier_fetch::CookieStore;
use frontier_scheduler::store::StoreError;
use frontier_scheduler::{Entry, Journal, Link, NotContent, Outcome, Report};
use tokio::sync::OwnedSemaphorePermit;

use super::own_archive::OwnArchive;
use super::rendered::{RenderAttachment, info_of_route};
use crate::error::{Context, Error};
use crate::record::{Change, Flag, Record, timestamp};
use crate::scope::ScopeFilter;
use crate::settings::{Life, SOFTWARE, Settings};
use crate::state::{
    ArchiveWatermark, Checkpoint, Directory, FetchInfo, JobData, StateLog, WATERMARK_FILE, checkpoint,
};

/// How often a running crawl writes its watermark. It is only a lower bound, so not every commit need pay for it.
const WATERMARK_INTERVAL: Duration = Duration::from_secs(1);

/// What an exchange hands to the journal.
pub(crate) struct Attachment {
    pub(crate) info: FetchInfo,
    pub(crate) records: Option<Prepared>,
    /// Its share of the memory for records that wait to be written.
    pub(crate) _backlog_share: Option<OwnedSemaphorePermit>,
}

#[derive(Clone, Copy, PartialEq)]
enum RunStage {
    Opening,
    Running,
    Closed,
}

/// The scheduler's [`Journal`]: it makes a batch's records durable before the store commits that batch.
pub(crate) struct CrawlJournal {
    dir: Directory,
    id: String,
    settings: Arc<Settings>,
    scope: Arc<ScopeFilter>,
    pass: Arc<AtomicU32>,
    archive: Option<Writer>,
    own_archive: Option<OwnArchive>,
    log: Option<File>,
    cookies: Option<CookieStore>,
    written: Checkpoint,
    watermark_written: Instant,
}

impl CrawlJournal {
    pub(crate) fn new(
        dir: Directory,
        id: String,
        settings: Arc<Settings>,
        scope: Arc<ScopeFilter>,
        pass: Arc<AtomicU32>,
        cookies: Option<CookieStore>,
    ) -> Self {
        Self {
            dir,
            id,
            settings,
            scope,
            pass,
            archive: None,
            own_archive: None,
            log: None,
            cookies,
            written: Checkpoint::default(),
            watermark_written: Instant::now(),
        }
    }

    fn warcinfo(&self) -> Info {
        let settings = &*self.settings;
        let mut info = Info::new(&self.id, SOFTWARE);
        let own = [("http-header-user-agent", settings.full_user_agent()), ("robots", "obey".into())];
        let listed =
            settings.pairs(Life::Crawl).into_iter().map(|(setting, texts)| (setting.name, texts.join(" ")));
        let listed =
            listed.filter(|(name, _)| !["operator", "collection", "rights"].contains(&name.as_str()));
        info.settings = own.into_iter().map(|(name, value)| (name.into(), value)).chain(listed).collect();
        info.operator = settings.operator.clone();
        info.collection = settings.collection.clone();
        info.rights = settings.rights.clone();
        info.roll_size = settings.warc_size.0;
        info
    }

    fn write_watermark(&self, stage: RunStage) -> Result<(), Error> {
        let Checkpoint { archive, commits, .. } = &self.written;
        let watermark = ArchiveWatermark {
            archive: archive.clone(),
            commits: *commits,
            closed: stage == RunStage::Closed,
        };
        // Only the write at opening is synced, since only a stale "closed" would do harm.
        watermark.write(&self.dir, stage == RunStage::Opening)
    }

    fn open(&mut self, checkpoint: Option<&[u8]>) -> Result<(), Error> {
        let dir = &self.dir;
        let watermark = ArchiveWatermark::read(&self.dir);

        let unreadable = |why| dir.refusal(format_args!("has a checkpoint in its store that {why}"));
        self.written =
            checkpoint.map(checkpoint::decode).transpose().map_err(unreadable)?.unwrap_or_default();
        // A shared store refuses the commits of a worker whose lease has run out, so it may lag a little.
        let may_lag = self.settings.store.is_some() && (checkpoint.is_some() || !watermark.closed);
        if self.written.commits < watermark.commits && !may_lag {
            return Err(dir.refusal(format_args!(
                "has an archive that is newer than its store. Check --store, or restore state/. Or delete \
                 state/{WATERMARK_FILE}, to set the newer records aside and fetch them again"
            )));
        }
        self.written.archive.check(&dir.captures(), &self.id)?;
        self.write_watermark(RunStage::Opening)?;

        let private = dir.private_captures();
        if self.settings.warc && private.is_dir() {
            fs::rename(&private, dir.warc()).cannot("move", &private)?;
        } else if !self.settings.warc && self.settings.captures() && !dir.warc().is_dir() {
            fs::create_dir_all(&private).cannot("create", &private)?;
        }
        if self.settings.captures() || dir.captures().is_dir() {
            self.archive = Some(Writer::open(
                &dir.captures(),
                &dir.state("aside"),
                self.warcinfo(),
                &self.written.archive,
            )?);
        }

        let path = dir.log();
        let log = File::options().append(true).create(true).open(&path).cannot("open", &path)?;
        // The log may have been rotated or deleted. Nothing depends on it.
        self.written.log = self.written.log.min(log.metadata().cannot("read", &path)?.len());
        log.set_len(self.written.log).cannot("write", &path)?;
        self.log = Some(log);
        ["", "state"]
            .iter()
            .try_for_each(|name| File::open(dir.root().join(name))?.sync_all())
            .cannot("sync", dir.root())
    }

    /// Keeps an answer from standing for its URL: in the archive, and in what the next refresh goes by.
    fn retract(&mut self, report: &Report, info: &mut FetchInfo, why: NotContent) -> Result<(), Error> {
        let (reason, flag) = match why {
            NotContent::NotFound => ("the site's page for what is not found", Some(Flag::Soft404)),
            NotContent::Check => ("a check for a block", None),
            _ => ("part of a block", Some(Flag::Blocked)),
        };
        let was_there = JobData::of(&report.job).previous(report.job.url()).is_some_and(|it| !it.gone);
        info.change = (why == NotContent::NotFound && was_there).then_some(Change::Gone);
        info.last_capture = None;
        info.flags.retain(|other| {
            !matches!(other, Flag::BuiltByScripts | Flag::Rendered | Flag::RenderedInPart)
                && Some(*other) != flag
        });
        info.flags.extend(flag);
        if let Some((archive, (worker, place))) = self.archive.as_mut().zip(info.capture.as_ref()) {
            let file_name = &frontier_archive::file_name(worker, place.file);
            archive.retract(Retraction {
                url: report.job.url().as_str(),
                file_name,
                offset: place.offset,
                reason,
            })?;
        }
        Ok(())
    }

    /// Stores a step of a page's rendering, or a route that one has found. Gives the line for the log, if there is one.
    fn amend(&mut self, Entry { report, attachment, .. }: &mut Entry) -> Result<Option<Record>, Error> {
        let pass = self.pass.load(Ordering::Relaxed);
        let is_new_route = report.note.is_empty();
        let mut info = if is_new_route { info_of_route(pass) } else { FetchInfo::of(report)? };
        let Some(mut rendered) = attachment.take().and_then(|it| it.downcast::<RenderAttachment>().ok())
        else {
            if matches!(report.outcome, Outcome::LeftOut { .. }) {
                return Ok(Some(Record::settled(report, FetchInfo::default())));
            }
            report.note = info.encode();
            return Ok(None);
        };
        if let Some((archive, records)) = self.archive.as_mut().zip(rendered.records.take()) {
            self.dir.check_free_space(records.len())?;
            archive.add_rendered(records)?;
        }
        let is_over = rendered.apply(report, &mut info, pass);
        report.note = info.encode();
        if !is_over {
            return Ok(None);
        }
        StateLog::record(report, &info, SystemTime::now());
        let info = FetchInfo { capture: None, size: None, ..info };
        let (time, outcome) = (timestamp(SystemTime::now()), crate::record::Outcome::Rendered);
        Ok(Some(Record { time, outcome, status: None, ..Record::settled(report, info) }))
    }

    fn append(&mut self, entries: &mut [Entry]) -> Result<(), Error> {
        if self.watermark_written.elapsed() > WATERMARK_INTERVAL {
            self.watermark_written = Instant::now();
            self.write_watermark(RunStage::Running)?;
        }
        let attached = |entry: &mut Entry| {
            entry.attachment.take_if(|_| !entry.is_amendment)?.downcast::<Attachment>().ok()
        };
        let attachments: Vec<_> = entries.iter_mut().map(attached).collect();
        self.dir.check_free_space(
            attachments.iter().flatten().flat_map(|it| &it.records).map(Prepared::len).sum(),
        )?;

        let mut lines = Vec::new();
        for (entry, attachment) in entries.iter_mut().zip(attachments) {
            if entry.is_amendment {
                self.amend(entry)?.iter().for_each(|record| log_line(&mut lines, record));
                continue;
            }
            let Entry { report, not_content, .. } = entry;
            let (mut info, records) = match attachment {
                Some(attachment) => (attachment.info, attachment.records),
                None if not_content.is_some() => (FetchInfo::of(report)?, None),
                None => Default::default(),
            };
            if let Some((archive, records)) = self.archive.as_mut().zip(records) {
                info.capture = Some((self.id.clone(), archive.append(records)?));
            }
            if let (Some(archive), Outcome::SetAside(why)) = (&mut self.archive, &report.outcome)
                && let Some(original) = &why.same_as
            {
                archive.add_duplicate(report.job.url().as_str(), original)?;
            }
            if let Some(not_content) = not_content {
                self.retract(report, &mut info, *not_content)?;
            }
            if info.size.is_some() || matches!(report.outcome, Outcome::Failed { .. }) {
                info.pass = self.pass.load(Ordering::Relaxed);
                report.note = info.encode();
            }
            StateLog::record(report, &info, SystemTime::now());
            if report.job.stands_for_seed() {
                self.scope.warn_of_redirect(report);
            }
            log_line(&mut lines, &Record::settled(report, info));
        }

        if let Some(log) = &mut self.log {
            log.write_all(&lines).cannot("write", &self.dir.log())?;
            self.written.log += lines.len() as u64;
        }
        if let Some(archive) = &mut self.archive {
            self.written.archive = archive.sync()?;
        }
        // The page that set a cookie is not asked for again once it is committed.
        self.cookies.iter_mut().try_for_each(CookieStore::save).cannot("write", &self.dir.cookies())?;
        self.log.iter().try_for_each(File::sync_data).cannot("write", &self.dir.log())
    }

    /// The folder of the captures is settled only once the journal has been recovered.
    fn own_archive(&mut self) -> &mut OwnArchive {
        self.own_archive.get_or_insert_with(|| OwnArchive::new(self.dir.captures(), self.id.clone()))
    }

    fn finish(&mut self) -> Result<(), Error> {
        if let Some(archive) = self.archive.take() {
            archive.close()?;
            frontier_archive::extend_index(
                &self.dir.captures(),
                &self.dir.index(),
                &self.dir.index_coverage(),
            )?;
        }
        self.cookies.iter_mut().try_for_each(CookieStore::compact).cannot("write", &self.dir.cookies())?;
        self.write_watermark(RunStage::Closed)
    }
}

fn log_line(lines: &mut Vec<u8>, record: &Record) {
    // Writing to memory cannot fail.
    let _ = serde_json::to_writer(&mut *lines, record);
    lines.push(b'\n');
}

impl Journal for CrawlJournal {
    fn id(&self) -> String {
        self.id.clone()
    }

    fn recover(&mut self, checkpoint: Option<&[u8]>) -> Result<(), StoreError> {
        Ok(self.open(checkpoint)?)
    }

    fn write(&mut self, entries: &mut [Entry]) -> Result<Vec<u8>, StoreError> {
        self.append(entries)?;
        self.written.commits += 1;
        Ok(checkpoint::encode(&self.written))
    }

    fn links(&mut self, report: &Report) -> Option<Vec<Link>> {
        let scope = self.scope.clone();
        self.own_archive().links(report, &scope)
    }

    fn body(&mut self, report: &Report) -> Option<Box<dyn Read + Send>> {
        self.own_archive().body(report)
    }

    fn publish(&mut self) -> Result<bool, StoreError> {
        Ok(self.archive.as_mut().map_or(Ok(false), Writer::roll).map_err(Error::from)?)
    }

    fn close(&mut self) -> Result<(), StoreError> {
        Ok(self.finish()?)
    }
}
