//! One pace for each host among all of a user's crawls on a machine.
//!
//! The gate keeps a crawl's own pace. Just before a request goes, the crawl also takes the host's turn in a small file
//! that all of them share. No process waits on another's lock for long, and a turn runs out unless it is renewed, so
//! one that is killed or suspended holds up nobody.

mod entry;
mod table;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, SystemTime};

use entry::Entry;
pub(crate) use entry::Pauses;
use foldhash::HashMap;
use table::Table;

use crate::model::host::Host;
use crate::model::status::Reason;
use crate::time::WallClock;

/// How often the turns of exchanges that are going on are renewed. Several renewals may be late within a lease.
const RENEWAL_INTERVAL: Duration = Duration::from_millis(400);

/// A crawl's wish to send to a host.
pub(crate) struct TurnRequest {
    /// The URL's host, and the name that the crawl paces it by, which may be its domain.
    pub(crate) hosts: [Host; 2],
    pub(crate) pauses: Pauses,
    /// The answer may bring a pause, so the turn is taken even if the host has none yet.
    pub(crate) is_for_rules: bool,
    /// When this crawl's last exchange with the host ended. The crawl that has waited longest goes first.
    pub(crate) last_end: SystemTime,
}

/// The file that is shared, in `$XDG_STATE_HOME` or the platform's like.
pub(crate) fn default_path() -> Option<PathBuf> {
    let stated = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|dir| dir.is_absolute());
    Some(stated.or_else(dirs::state_dir).or_else(dirs::data_local_dir)?.join("frontier").join("pace-1"))
}

pub(crate) struct SharedPace {
    state: Mutex<State>,
    /// Tells this scheduler's entries from those of others.
    id: u64,
    path: Option<PathBuf>,
    wall: WallClock,
}

enum State {
    /// A command that sends nothing makes no file.
    Unopened,
    Open {
        table: Table,
        in_flight: HashMap<u64, u32>,
    },
    Unusable,
}

impl SharedPace {
    pub(crate) fn new(path: Option<PathBuf>, wall: WallClock) -> Arc<Self> {
        let id = getrandom::u64().unwrap_or(std::process::id().into());
        Arc::new(Self { state: Mutex::new(State::Unopened), id, path, wall })
    }

    /// The host's turn, or how long to wait before asking again. There is none if the file cannot be used.
    pub(crate) fn take_turn(
        self: &Arc<Self>,
        ask: &TurnRequest,
    ) -> Result<Option<SharedTurn>, (Duration, Reason)> {
        self.open();
        let taken = self.with_table(|table, in_flight| {
            let mut keys = ask.hosts.iter().map(|host| table.key_of(host)).collect::<Vec<_>>();
            keys.dedup();
            // A host with no pause has no turns, and costs one read.
            if ask.pauses == Pauses::default() && !ask.is_for_rules {
                let now = self.now();
                let demands = keys.iter().map(|key| Ok(table.read(*key, now)?.has_demands(now)));
                if !demands.collect::<std::io::Result<Vec<_>>>()?.contains(&true) {
                    return Ok(Ok((keys, false)));
                }
            }
            let refusal =
                table.update(&keys, || self.now(), |entries, now| self.compete(entries, ask, now))?;
            if let Some(refusal) = refusal {
                return Ok(Err(refusal));
            }
            keys.iter().for_each(|key| *in_flight.entry(*key).or_default() += 1);
            Ok(Ok((keys, true)))
        });
        let turn = |(keys, is_leased): (Vec<u64>, bool)| SharedTurn {
            host: SharedHost { pace: self.clone(), keys: keys.into() },
            pauses: ask.pauses,
            is_leased,
        };
        Ok(taken.transpose()?.map(turn))
    }

    /// Begins an exchange in all of the entries, or lines up in them and says for how long.
    fn compete(&self, entries: &mut [Entry], ask: &TurnRequest, now: u64) -> Option<(Duration, Reason)> {
        let since = entry::nanos_since_1970(ask.last_end);
        let waits = entries.iter().filter_map(|entry| entry.wait_for(self.id, ask.pauses, since, now));
        let refusal = waits.max_by_key(|(wait, _)| *wait);
        for entry in entries {
            match refusal {
                Some((wait, _)) => entry.line_up(self.id, since, wait, now),
                None => entry.begin(self.id, ask.pauses, now),
            }
        }
        refusal
    }

    fn now(&self) -> u64 {
        entry::nanos_since_1970((self.wall)())
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn open(self: &Arc<Self>) {
        let mut state = self.lock();
        if !matches!(*state, State::Unopened) {
            return;
        }
        let weak = Arc::downgrade(self);
        let path = self.path.as_deref().ok_or_else(|| std::io::Error::other("there is no home folder"));
        let opened = path.and_then(Table::open).and_then(|table| {
            std::thread::Builder::new().name("frontier-pace".into()).spawn(move || keep_renewing(&weak))?;
            Ok(State::Open { table, in_flight: HashMap::default() })
        });
        *state = opened.unwrap_or_else(|cause| self.give_up(&cause));
    }

    fn give_up(&self, cause: &std::io::Error) -> State {
        let path = self.path.as_ref().map_or("its file".into(), |path| path.display().to_string());
        tracing::warn!(
            "this crawl cannot share its pace with others on this machine, since {path} cannot be written \
             ({cause}). Set XDG_STATE_HOME to a folder that can, or do not run two crawls of one site at once"
        );
        State::Unusable
    }

    fn with_table<T>(
        &self,
        work: impl FnOnce(&mut Table, &mut HashMap<u64, u32>) -> std::io::Result<T>,
    ) -> Option<T> {
        let mut state = self.lock();
        let State::Open { table, in_flight } = &mut *state else { return None };
        work(table, in_flight).map_err(|cause| *state = self.give_up(&cause)).ok()
    }

    fn renew(&self) {
        self.with_table(|table, in_flight| {
            let renew =
                |entries: &mut [Entry], now| entries.iter_mut().for_each(|entry| entry.renew(self.id, now));
            in_flight.keys().try_for_each(|key| table.update(&[*key], || self.now(), renew))
        });
    }
}

fn keep_renewing(pace: &Weak<SharedPace>) {
    while pace.upgrade().inspect(|pace| pace.renew()).is_some() {
        std::thread::sleep(RENEWAL_INTERVAL);
    }
}

/// A host's entries in the shared file.
#[derive(Clone)]
pub(crate) struct SharedHost {
    pace: Arc<SharedPace>,
    keys: Arc<[u64]>,
}

impl SharedHost {
    /// Passes on a Retry-After.
    pub(crate) fn hold(&self, wait: Duration) {
        let hold = |entries: &mut [Entry], now| entries.iter_mut().for_each(|entry| entry.hold(wait, now));
        self.pace.with_table(|table, _| table.update(&self.keys, || self.pace.now(), hold));
    }
}

impl std::fmt::Debug for SharedHost {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("SharedHost").finish_non_exhaustive()
    }
}

/// A host's turn among the machine's crawls. Their pause starts when it is dropped.
#[derive(Debug)]
pub(crate) struct SharedTurn {
    host: SharedHost,
    pauses: Pauses,
    /// Others have been told that the exchange is going on.
    is_leased: bool,
}

impl SharedTurn {
    pub(crate) fn host(&self) -> SharedHost {
        self.host.clone()
    }

    pub(crate) fn set_pauses(&mut self, pauses: Pauses) {
        self.pauses = pauses;
    }
}

impl Drop for SharedTurn {
    fn drop(&mut self) {
        if !self.is_leased && self.pauses == Pauses::default() {
            return;
        }
        let SharedHost { pace, keys } = &self.host;
        pace.with_table(|table, in_flight| {
            for key in keys.iter().filter(|_| self.is_leased) {
                match in_flight.get_mut(key) {
                    Some(count @ 2..) => *count -= 1,
                    _ => drop(in_flight.remove(key)),
                }
            }
            let end = |entries: &mut [Entry], now| {
                for (entry, key) in entries.iter_mut().zip(keys.iter()) {
                    entry.end(pace.id, self.pauses, now);
                    if in_flight.contains_key(key) {
                        entry.renew(pace.id, now);
                    }
                }
            };
            table.update(keys, || pace.now(), end)
        });
    }
}
