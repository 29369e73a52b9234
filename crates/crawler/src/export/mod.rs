//! Getting pages out of a crawl: one body, or a stream of rows with their content.

mod bodies;
mod follow;
mod spool;

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use frontier_content::{Content, Form};
use serde::Serialize;
use tokio::sync::Semaphore;
use tokio::task::{JoinHandle, JoinSet, spawn_blocking};

pub use self::bodies::{Bodies, Body};
use self::follow::{Heard, Recent, Scans, wait_for_start};
use self::spool::{SpoolReader, spool};
use crate::error::Error;
use crate::inspect::{Filter, Inspector, Item, Omission, Scan, Yield};
use crate::record::{Change, Flag, Record};
use crate::settings::Secret;
use crate::state::Directory;

/// How many rows for each core are made ahead of the reader, so that one large page leaves no core idle.
const ROWS_AHEAD: usize = 8;

/// What to export from a crawl, running or not.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Export {
    /// Which records.
    pub filter: Filter,
    /// Gives only pages, each with its content in this form. With [`since`](Filter::since) or `follow`, a page that is to
    /// be deleted has a row with no content.
    pub content: Option<Form>,
    /// Goes on with what the crawl commits, until it ends.
    pub follow: bool,
    /// The URL of a shared store, in place of the one that the directory remembers.
    pub store: Option<Secret>,
    /// The directories of the other workers of a shared crawl, which have the bodies that those fetched.
    pub others: Vec<PathBuf>,
}

/// A URL's record, and its content if that was asked for.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// Its latest record.
    #[serde(flatten)]
    pub record: Record,
    /// Its content.
    #[serde(flatten)]
    pub content: Option<Content>,
}

/// The rows of an [`Export`], in the order of their commits. They are made on all cores.
#[derive(Debug)]
pub struct Rows {
    spool: SpoolReader,
    /// The one task that fills the spool. It ends when this is dropped.
    scans: JoinSet<Result<(), Error>>,
    maker: Option<RowMaker>,
    recent: Option<Recent>,
    making: VecDeque<JoinHandle<Result<Made, Error>>>,
    max_making: usize,
    omitted: BTreeMap<Omission, u64>,
}

#[derive(Debug, Clone)]
struct RowMaker {
    bodies: Bodies,
    form: Form,
    until: Option<SystemTime>,
    cores: Arc<Semaphore>,
}

/// What an item comes to.
#[derive(Debug)]
struct Made {
    row: Option<Row>,
    omission: Option<Omission>,
}

impl Export {
    /// Begins the export of the crawl in `dir`. However slowly its rows are read, it holds up no crawl.
    pub async fn open(self, dir: impl AsRef<Path>) -> Result<Rows, Error> {
        let Self { mut filter, content, follow, store, others } = self;
        let dir = dir.as_ref().to_owned();
        if follow {
            filter.until = None;
            wait_for_start(&Directory::new(&dir)).await;
        }
        let inspector = Inspector::open(&dir, store.clone()).await?;
        let cores = std::thread::available_parallelism().map_or(2, usize::from);
        let maker = |form| {
            let bodies = Bodies::open(&dir, &others)?;
            Ok::<_, Error>(RowMaker {
                bodies,
                form,
                until: filter.until,
                cores: Semaphore::new(cores).into(),
            })
        };
        let maker = content.map(maker).transpose()?;
        let scan = Scan { filter, pages: content.is_some(), follow, after: None };
        let recent = (follow && scan.is_of_states()).then(Recent::default);
        let (writer, spool) = spool()?;
        let mut scans = JoinSet::new();
        scans.spawn(Scans { dir, store, scan, spool: writer }.run(inspector));
        let (making, omitted) = Default::default();
        Ok(Rows { spool, scans, maker, recent, making, max_making: cores * ROWS_AHEAD, omitted })
    }
}

impl Rows {
    /// The next row.
    pub async fn next(&mut self) -> Result<Option<Row>, Error> {
        loop {
            while self.making.len() < self.max_making
                && let Some(item) = self.spool.pop()?
            {
                let heard = self.recent.as_mut().and_then(|recent| recent.replace(&item));
                if heard == Some(Heard::of(&item)) {
                    continue;
                }
                let Some(maker) = self.maker.clone() else {
                    return Ok(Some(Row { record: item.record, content: None }));
                };
                let has_changed = item.is_change && item.record.change == Some(Change::Changed);
                let may_be_held = heard.map_or(has_changed, |it| it.has_content);
                self.making.push_back(tokio::spawn(maker.make(item, may_be_held)));
            }
            if let Some(making) = self.making.front_mut() {
                let made = making.await;
                self.making.pop_front();
                let Made { row, omission } = made??;
                omission.into_iter().for_each(|omission| *self.omitted.entry(omission).or_default() += 1);
                if row.is_some() {
                    return Ok(row);
                }
            } else if !self.spool.wait().await {
                return self.scans.join_next().await.unwrap_or(Ok(Ok(())))?.map(|()| None);
            }
        }
    }

    /// How many pages have been left out so far, for each cause.
    pub fn omitted(&self) -> &BTreeMap<Omission, u64> {
        &self.omitted
    }
}

impl RowMaker {
    /// `may_be_held` says that the reader may have content of this URL, and so must hear if it has none now.
    async fn make(mut self, Item { mut record, yields, .. }: Item, may_be_held: bool) -> Result<Made, Error> {
        let _core = self.cores.clone().acquire_owned().await;
        let make = move || {
            let (content, omission) = match self.content(&record, &yields) {
                Ok(content) => (content, None),
                Err(omission) => (None, Some(omission)),
            };
            if let Some(content) = &content {
                let flags = [(content.is_cut, Flag::ReadInPart), (content.is_too_complex, Flag::TooComplex)];
                let is_new =
                    |(is_set, flag): (bool, Flag)| (is_set && !record.flags.contains(&flag)).then_some(flag);
                let flags: Vec<_> = flags.into_iter().filter_map(is_new).collect();
                record.flags.extend(flags);
            } else if yields != Yield::Record {
                if !may_be_held || omission == Some(Omission::Unreadable) {
                    return Made { row: None, omission };
                }
                record.change =
                    Some(if omission == Some(Omission::Soft404) { Change::Gone } else { Change::Withdrawn });
            }
            Made { row: Some(Row { record, content }), omission }
        };
        Ok(spawn_blocking(make).await?)
    }

    fn content(&mut self, record: &Record, yields: &Yield) -> Result<Option<Content>, Omission> {
        let unreadable = |cause: &dyn std::fmt::Display| {
            tracing::warn!("{} is left out: {cause}", record.url);
            Omission::Unreadable
        };
        match yields {
            Yield::Record => Ok(None),
            Yield::Nothing(omission) => Err(*omission),
            Yield::Capture { same_as } => {
                let content =
                    self.bodies.content_at(record, self.form).map_err(|cause| unreadable(&cause))?;
                let agrees = same_as.is_some() && content.as_ref().is_some_and(|it| it.canonical == *same_as);
                if agrees { Err(Omission::Duplicate) } else { Ok(content) }
            }
            Yield::EarlierCapture => {
                let url = record.url.parse().map_err(|cause| unreadable(&cause))?;
                let found =
                    self.bodies.content(&url, self.until, self.form).map_err(|cause| unreadable(&cause))?;
                found.ok_or_else(|| unreadable(&"the archive does not have its body"))
            }
        }
    }
}
