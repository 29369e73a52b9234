//! What is kept for each host.
//!
//! Every page changes its host's ledger, and a write at a random key is what sled does slowest. So a commit appends
//! its ledgers to a log as one value, and a ledger is filed under its own key only when it is about to drop off
//! the end of the log. That of a busy host never is.

use std::collections::{BTreeMap, VecDeque};

use foldhash::HashMap;
use frontier_scheduler::Host;
use frontier_scheduler::store::{Claim, HostRow, HostState};
use serde::{Deserialize, Serialize};

use super::fault::Fault;
use super::layout;
use super::tree::{Change, Changes, Tree};

/// The length of the log, which bounds memory and the work of an open.
const MOST_BYTES: usize = 6 << 20;
const MOST_COMMITS: usize = 1024;
/// A new host's ledger is far smaller in the log than in memory.
const MOST_HOSTS: usize = 24_000;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Ledger {
    pub(super) name: String,
    /// Stands for the host in the keys of its rows, since sled allocates for any key over 22 bytes.
    pub(super) id: u32,
    pub(super) queued: u64,
    pub(super) parked: u64,
    /// For each chunk that is partly drained, by its block, a bit for each row that has gone.
    pub(super) removed: BTreeMap<u64, u64>,
    #[serde(with = "serde_bytes")]
    pub(super) state: Option<Vec<u8>>,
}

impl Ledger {
    pub(super) fn claim(&self) -> Claim {
        Claim { host: Host::stored(&self.name), queued: self.queued, parked: self.parked }
    }

    pub(super) fn row(&self) -> HostRow {
        HostRow { claim: self.claim(), state: self.state.clone().map(|bytes| HostState { bytes, age: None }) }
    }
}

/// One commit's value in the log.
struct Entry {
    number: u64,
    hosts: Vec<Host>,
    bytes: usize,
}

#[derive(Default)]
pub(super) struct Ledgers {
    log: VecDeque<Entry>,
    bytes: usize,
    /// The latest ledger of each host in the log, and the number of its entry. It is newer than any that is filed.
    logged: HashMap<Host, (u64, Ledger)>,
}

impl Ledgers {
    pub(super) fn open(tree: &Tree) -> Result<Self, Fault> {
        let mut ledgers = Self::default();
        for entry in tree.scan_all(layout::LEDGER_LOG) {
            let (key, value) = entry?;
            ledgers.note(layout::number_of(&key)?, layout::decode(&value)?, value.len());
        }
        Ok(ledgers)
    }

    pub(super) fn get(&self, tree: &Tree, host: &Host) -> Result<Option<Ledger>, Fault> {
        if let Some((_, ledger)) = self.logged.get(host) {
            return Ok(Some(ledger.clone()));
        }
        let filed = tree.get(&layout::named(layout::LEDGERS, host.as_str()))?;
        filed.map(|bytes| layout::decode(&bytes)).transpose()
    }

    pub(super) fn for_each(&self, tree: &Tree, mut visit: impl FnMut(&Ledger)) -> Result<(), Fault> {
        for entry in tree.scan_all(layout::LEDGERS) {
            let filed: Ledger = layout::decode(&entry?.1)?;
            if !self.logged.contains_key(&Host::stored(&filed.name)) {
                visit(&filed);
            }
        }
        self.logged.values().for_each(|(_, ledger)| visit(ledger));
        Ok(())
    }

    pub(super) fn write(&mut self, ledgers: Vec<Ledger>, changes: &mut Changes) {
        if ledgers.is_empty() {
            return;
        }
        let number = self.log.back().map_or(0, |last| last.number + 1);
        let value = layout::encode(&ledgers);
        self.note(number, ledgers, value.len());
        changes.insert(layout::numbered(layout::LEDGER_LOG, number), Change::Add(value));

        while (self.bytes > MOST_BYTES || self.log.len() > MOST_COMMITS || self.logged.len() > MOST_HOSTS)
            && let Some(oldest) = self.log.pop_front()
        {
            self.bytes -= oldest.bytes;
            changes.insert(layout::numbered(layout::LEDGER_LOG, oldest.number), Change::Remove);
            for host in oldest.hosts {
                if let Some((_, ledger)) =
                    self.logged.get(&host).filter(|(number, _)| *number == oldest.number)
                {
                    let key = layout::named(layout::LEDGERS, host.as_str());
                    changes.insert(key, Change::Set(layout::encode(ledger)));
                    self.logged.remove(&host);
                }
            }
        }
    }

    fn note(&mut self, number: u64, ledgers: Vec<Ledger>, bytes: usize) {
        let hosts: Vec<Host> = ledgers.iter().map(|ledger| Host::stored(&ledger.name)).collect();
        self.logged.extend(hosts.iter().cloned().zip(ledgers.into_iter().map(|ledger| (number, ledger))));
        self.log.push_back(Entry { number, hosts, bytes });
        self.bytes += bytes;
    }
}
