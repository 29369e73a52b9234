//! What the crawl has for a URL that a page asks for.

use std::io::Read;

use frontier_archive::Digest;
use frontier_archive::captures::{CaptureReader, Options};
use frontier_browser::MAX_BODY;
use frontier_scheduler::{Known, Outcome, Report, Scheduler};
use tokio::task::spawn_blocking;
use url::Url;

use crate::error::Error;
use crate::record::Flag;
use crate::state::{Directory, FetchInfo, Version};

/// How often a URL is followed to another spelling of itself.
const MAX_SPELLINGS: usize = 4;

#[derive(Debug, Clone)]
pub(super) enum Availability {
    Unknown,
    Queued,
    /// With the reason. As an asset, it may yet be admitted.
    LeftOut(String),
    Refused(String),
    Archived(Archived),
}

/// An answer in this worker's archive.
#[derive(Debug, Clone)]
pub(super) struct Archived {
    /// The spelling that was fetched.
    pub(super) url: Url,
    pub(super) status: u16,
    pub(super) version: Version,
    /// Only a whole 2xx answer has one.
    pub(super) digest: Option<Digest>,
    pub(super) says_nofollow: bool,
    file: String,
    offset: u64,
}

pub(super) struct Answer {
    pub(super) status: u16,
    pub(super) headers: Vec<(String, String)>,
    pub(super) body: Vec<u8>,
}

impl Answer {
    pub(super) fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .find(|(found, _)| found.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.as_str())
    }
}

pub(super) struct Answers {
    scheduler: Scheduler,
    reader: CaptureReader,
    worker: String,
}

impl Answers {
    pub(super) fn open(scheduler: Scheduler, dir: &Directory, worker: String) -> Result<Self, Error> {
        Ok(Self {
            scheduler,
            reader: CaptureReader::of_folders(&[dir.captures()], Options::default())?,
            worker,
        })
    }

    pub(super) async fn look_up(&self, urls: &[Url]) -> Result<Vec<Availability>, Error> {
        let mut found = Vec::with_capacity(urls.len());
        for mut known in self.scheduler.look_up(urls).await? {
            for _ in 0..MAX_SPELLINGS {
                let Some(other) = other_spelling(&known) else { break };
                match self.scheduler.look_up(&[other]).await?.pop() {
                    None | Some(Known::Nothing) => break,
                    Some(next) => known = next,
                }
            }
            found.push(match known {
                Known::Nothing => Availability::Unknown,
                Known::Queued => Availability::Queued,
                Known::Settled(report) => self.availability(&report)?,
            });
        }
        Ok(found)
    }

    fn availability(&self, report: &Report) -> Result<Availability, Error> {
        let refused = |reason: &str| Ok(Availability::Refused(reason.into()));
        let (status, to) = match &report.outcome {
            Outcome::Fetched { status, .. } => (*status, None),
            Outcome::Redirected { status, to, .. } => (*status, Some(to)),
            other @ (Outcome::LeftOut { .. } | Outcome::SetAside(_)) => {
                return Ok(Availability::LeftOut(other.to_string()));
            }
            other => return refused(&other.to_string()),
        };
        let FetchInfo { capture, last_capture, flags, .. } = FetchInfo::of(report)?;
        let (worker, place) = match capture {
            _ if flags.iter().any(|flag| matches!(flag, Flag::Withheld | Flag::Rejected)) => {
                return refused("fetched, but its body is not kept");
            }
            None => return refused("fetched while nothing was kept (refresh)"),
            Some((worker, _)) if worker != self.worker => return refused("in another worker's archive"),
            Some(_) if status < 300 && last_capture.is_none() && !flags.contains(&Flag::Soft404) => {
                return refused("fetched, but its body is not whole");
            }
            Some(capture) => capture,
        };
        Ok(Availability::Archived(Archived {
            url: report.job.url().clone(),
            status,
            version: last_capture.as_ref().map_or_else(|| Version::of(&(status, to)), Version::of_body),
            digest: last_capture.map(|capture| capture.digest),
            says_nofollow: flags.contains(&Flag::Nofollow),
            file: frontier_archive::file_name(&worker, place.file),
            offset: place.offset,
        }))
    }

    /// The answer with its body decoded, or why a browser cannot have it.
    pub(super) async fn read(&self, archived: &Archived) -> Result<Result<Answer, &'static str>, Error> {
        let (mut reader, file, offset) = (self.reader.clone(), archived.file.clone(), archived.offset);
        let read = move || {
            let Ok(Some(mut capture)) = reader.at(&file, offset) else {
                return Err("its record cannot be read");
            };
            let head = String::from_utf8_lossy(capture.http_head());
            let fields = head.lines().skip(1).filter_map(|line| line.split_once(':'));
            let headers = fields.map(|(name, value)| (name.into(), value.trim().into())).collect();
            let status = capture.status().ok_or("its record cannot be read")?;
            let mut body = Vec::new();
            let decoded = capture.decoded(u64::MAX).take(MAX_BODY as u64 + 1).read_to_end(&mut body);
            match decoded {
                _ if body.len() > MAX_BODY => Err("larger than the 32 MiB that a page is given"),
                Err(_) if status < 300 => Err("its body cannot be decoded"),
                _ => Ok(Answer { status, headers, body }),
            }
        };
        Ok(spawn_blocking(read).await?)
    }
}

fn other_spelling(known: &Known) -> Option<Url> {
    let Known::Settled(report) = known else { return None };
    match &report.outcome {
        Outcome::Folded { into: to, .. } | Outcome::Moved { to, .. } => to.parse().ok(),
        Outcome::SetAside(why) => why.same_as.as_ref()?.parse().ok(),
        _ => None,
    }
}
