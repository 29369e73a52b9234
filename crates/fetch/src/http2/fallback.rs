//! Which URLs and origins get HTTP/1.1, because their HTTP/2 has failed.
//!
//! Some servers refuse HTTP/1.1, so one fault is not enough, and a fallback that fails too is taken back.

use std::hash::BuildHasher;
use std::sync::Mutex;

use foldhash::HashMap;
use foldhash::quality::RandomState;
use http::StatusCode;
use url::{Position, Url};

use crate::{Error, ErrorKind, lock};

/// The weight of faults in a row at which a URL falls back, and at which all of an origin does.
const URL_LIMIT: u8 = 8;
const ORIGIN_LIMIT: u8 = 16;
const MAX_RECORDS: usize = 100_000;

/// What went wrong with an exchange over HTTP/2, and how much that weighs.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Fault {
    /// The server refused the request unread, as a healthy one does when it is busy or restarts.
    Unread = 1,
    /// A malformed answer, a reset, a close or silence.
    Failed = 4,
    Http1Required = URL_LIMIT as isize,
    /// What a new connection brought is not HTTP/2.
    Garbage = ORIGIN_LIMIT as isize,
}

/// How a URL is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Plan {
    /// HTTP/2 is offered.
    Http2,
    Http1ForUrl,
    Http1ForOrigin,
}

#[derive(Default)]
struct Record {
    weight: u8,
    /// Its refusal over HTTP/1.1 has been doubted once, and is believed from now on.
    was_doubted: bool,
}

#[derive(Default)]
pub(crate) struct Fallback {
    hasher: RandomState,
    /// By the hash of a URL or an origin.
    records: Mutex<HashMap<u64, Record>>,
}

impl Fallback {
    fn keys(&self, url: &Url) -> [u64; 2] {
        [Position::AfterQuery, Position::BeforePath].map(|end| self.hasher.hash_one(&url[..end]))
    }

    pub(crate) fn plan(&self, url: &Url) -> Plan {
        let keys = self.keys(url);
        let records = lock(&self.records);
        match keys.map(|key| records.get(&key).map_or(0, |record| record.weight)) {
            [_, origin] if origin >= ORIGIN_LIMIT => Plan::Http1ForOrigin,
            [url, _] if url >= URL_LIMIT => Plan::Http1ForUrl,
            _ => Plan::Http2,
        }
    }

    pub(crate) fn on_http2_end(&self, url: &Url, fault: Option<Fault>) {
        let keys = self.keys(url);
        let mut records = lock(&self.records);
        if records.len() >= MAX_RECORDS {
            records.clear();
        }
        for key in keys {
            match fault {
                Some(fault) => {
                    let record = records.entry(key).or_default();
                    record.weight = record.weight.saturating_add(fault as u8);
                }
                None => drop(records.remove(&key)),
            }
        }
    }

    /// A fallback has failed in a way that costs a try, so HTTP/2 was not the cause.
    pub(crate) fn on_http1_failure(&self, url: &Url, error: &Error) {
        if matches!(error.kind(), ErrorKind::Tls | ErrorKind::Exchange) {
            reset(&mut lock(&self.records), self.keys(url));
        }
    }

    /// Has HTTP/2 tried once more if the answer to a fallback may be a refusal of HTTP/1.1. Taken for the site's
    /// word, such a refusal would lose a page, or read as "there is no robots.txt".
    pub(crate) fn on_http1_answer(&self, url: &Url, status: StatusCode) -> Result<(), Error> {
        if !matches!(status.as_u16(), 403 | 426 | 505) {
            return Ok(());
        }
        let keys = self.keys(url);
        let mut records = lock(&self.records);
        if std::mem::replace(&mut records.entry(keys[0]).or_default().was_doubted, true) {
            return Ok(());
        }
        reset(&mut records, keys);
        Err(Error::new(ErrorKind::Resend, format!("HTTP/2 has failed, and HTTP/1.1 gets {status}")))
    }
}

fn reset(records: &mut HashMap<u64, Record>, keys: [u64; 2]) {
    for key in keys {
        records.entry(key).and_modify(|record| record.weight = 0);
    }
}
