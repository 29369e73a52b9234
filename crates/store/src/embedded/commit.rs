//! Turns a batch into changes of the tree. Its cost depends on the batch and on the rows that it unparks.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use frontier_scheduler::store::{Batch, Committed, Record, Row, Slot};
use frontier_scheduler::{Fingerprint, Host};

use super::fault::Fault;
use super::layout::{self, BLOCK, Chunk, Item, KeySpace, Totals};
use super::ledgers::{Ledger, Ledgers};
use super::seen::{self, Seen, SeenEntry};
use super::tree::{Change, Changes, Tree};

struct Pending {
    rank: u32,
    item: Item,
    /// Its index among the batch's offers.
    offer: Option<usize>,
}

impl Pending {
    fn new(row: Row, offer: Option<usize>) -> Self {
        Self { rank: row.rank, item: Item { fingerprint: row.fingerprint, bytes: row.bytes }, offer }
    }
}

/// A host that the batch names.
#[derive(Default)]
struct Touched {
    ledger: Ledger,
    queue: Vec<Pending>,
    parked: Vec<Pending>,
    unparked: bool,
}

pub(super) struct Commit<'a> {
    tree: &'a Tree,
    seen: &'a mut Seen,
    totals: &'a mut Totals,
    ledgers: &'a mut Ledgers,
    hosts: HashMap<Host, Touched>,
    seen_entries: Vec<(Fingerprint, SeenEntry)>,
    changes: Changes,
}

impl<'a> Commit<'a> {
    pub(super) fn new(
        tree: &'a Tree,
        seen: &'a mut Seen,
        totals: &'a mut Totals,
        ledgers: &'a mut Ledgers,
    ) -> Self {
        Self {
            tree,
            seen,
            totals,
            ledgers,
            hosts: HashMap::default(),
            seen_entries: Vec::new(),
            changes: Changes::default(),
        }
    }

    /// Changes what is in memory, and gives the changes that the tree needs to match.
    pub(super) fn plan(mut self, batch: Batch) -> Result<(Committed, Changes), Fault> {
        let mut committed = Committed { slots: vec![None; batch.offers.len()], ..Committed::default() };
        self.totals.census.spend(&batch);
        for (host, slot) in &batch.removed {
            self.remove(host, *slot)?;
        }
        self.record(batch.records);
        for (index, row) in batch.offers.into_iter().enumerate() {
            if row.fingerprint.is_none_or(|fingerprint| self.seen.state(fingerprint) <= row.replaces) {
                self.enqueue(&row.host.clone(), row.depth, Pending::new(row, Some(index)))?;
            }
        }
        for (fingerprint, depth) in batch.depths {
            if let Some(seen_entry) =
                self.seen.get(fingerprint).filter(|seen_entry| seen_entry.depth() > depth)
            {
                self.set_seen(fingerprint, seen_entry.no_deeper_than(depth));
            }
        }
        for row in batch.parked {
            let host = self.host(&row.host)?;
            host.ledger.parked += 1;
            host.parked.push(Pending::new(row, None));
        }
        for host in &batch.unparked {
            self.unpark(host)?;
            committed.unparked.push(self.host(host)?.ledger.claim());
        }
        for (host, state) in batch.hosts {
            self.host(&host)?.ledger.state = Some(state);
        }
        for (host, origin, rules) in batch.rules {
            self.changes.insert(layout::named(&layout::rules_of(&host), &origin), Change::Set(rules));
        }
        for (key, value) in batch.memos {
            self.changes.insert(layout::memo(&key), Change::Set(layout::encode(&(&key, value))));
        }

        let mut ledgers = Vec::new();
        for Touched { ledger, queue, parked, .. } in std::mem::take(&mut self.hosts).into_values() {
            self.add_chunks(&KeySpace::Queue.of(ledger.id), queue, &mut committed.slots);
            self.add_chunks(&KeySpace::Parked.of(ledger.id), parked, &mut committed.slots);
            ledgers.push(ledger);
        }
        self.ledgers.write(ledgers, &mut self.changes);
        for seen_entries in self.seen_entries.chunks(seen::PER_VALUE) {
            let key = layout::numbered(layout::SEEN, self.totals.new_block());
            self.changes.insert(key, Change::Add(seen::encode(seen_entries)));
        }
        self.changes.insert(layout::TOTALS.into(), Change::Set(layout::encode(self.totals)));
        Ok((Committed { census: self.totals.census, ..committed }, self.changes))
    }

    fn host(&mut self, host: &Host) -> Result<&mut Touched, Fault> {
        Ok(match self.hosts.entry(host.clone()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let new =
                    || Ledger { name: host.to_string(), id: self.totals.new_host(), ..Ledger::default() };
                entry.insert(Touched {
                    ledger: self.ledgers.get(self.tree, host)?.unwrap_or_else(new),
                    ..Touched::default()
                })
            }
        })
    }

    fn set_seen(&mut self, fingerprint: Fingerprint, seen_entry: SeenEntry) {
        let before = self.seen.set(fingerprint, seen_entry);
        if let Some(state) = seen_entry.state() {
            self.totals.census.shift(before.and_then(SeenEntry::state), state);
        }
        self.seen_entries.push((fingerprint, seen_entry.after(before)));
    }

    fn remove(&mut self, host: &Host, slot: Slot) -> Result<(), Fault> {
        let (chunk, (bit, all)) = (Chunk::of(slot), Chunk::bits(slot));
        let ledger = &self.host(host)?.ledger;
        let key = chunk.key(&KeySpace::Queue.of(ledger.id));
        let removed = match ledger.removed.get(&chunk.block).copied() {
            Some(removed) => removed,
            None if !self.changes.contains_key(&key) && self.tree.contains(&key)? => 0,
            None => all,
        };
        if removed & bit != 0 {
            return Ok(());
        }
        let ledger = &mut self.host(host)?.ledger;
        ledger.queued = ledger.queued.saturating_sub(1);
        if removed | bit == all {
            ledger.removed.remove(&chunk.block);
            self.changes.insert(key, Change::Remove);
        } else {
            ledger.removed.insert(chunk.block, removed | bit);
        }
        Ok(())
    }

    fn record(&mut self, records: Vec<Record>) {
        let mut records = records.into_iter().peekable();
        while records.peek().is_some() {
            let block = self.totals.new_block();
            let mut items = Vec::new();
            for Record { fingerprint, replaces, state, depth, bytes } in records.by_ref().take(BLOCK) {
                if self.seen.state(fingerprint) <= replaces {
                    self.set_seen(
                        fingerprint,
                        SeenEntry::recorded(state, block * BLOCK as u64 + items.len() as u64, depth),
                    );
                    items.push(Item { fingerprint: Some(fingerprint), bytes });
                }
            }
            self.changes
                .insert(layout::numbered(layout::RECORDS, block), Change::Add(layout::pack(items.iter())));
        }
    }

    fn enqueue(&mut self, host: &Host, depth: u8, row: Pending) -> Result<(), Fault> {
        if let Some(fingerprint) = row.item.fingerprint {
            self.set_seen(fingerprint, SeenEntry::queued(depth));
        }
        let host = self.host(host)?;
        host.ledger.queued += 1;
        host.queue.push(row);
        Ok(())
    }

    fn unpark(&mut self, host: &Host) -> Result<(), Fault> {
        let touched = self.host(host)?;
        if std::mem::replace(&mut touched.unparked, true) {
            return Ok(());
        }
        touched.ledger.parked = 0;
        let latest = std::mem::take(&mut touched.parked);
        let key_space = KeySpace::Parked.of(touched.ledger.id);
        for entry in self.tree.scan_all(&key_space) {
            let (key, block) = entry?;
            let rank = Chunk::parse(&key)?.rank;
            for item in layout::unpack(&block)? {
                self.enqueue(host, u8::MAX, Pending { rank, item, offer: None })?;
            }
            self.changes.insert(key, Change::Remove);
        }
        latest.into_iter().try_for_each(|row| self.enqueue(host, u8::MAX, row))
    }

    fn add_chunks(&mut self, key_space: &[u8], mut rows: Vec<Pending>, slots: &mut [Option<Slot>]) {
        rows.sort_by_key(|row| row.rank);
        for rows in rows.chunk_by(|a, b| a.rank == b.rank).flat_map(|rows| rows.chunks(BLOCK)) {
            let chunk = Chunk { rank: rows[0].rank, block: self.totals.new_block() };
            for (index, row) in rows.iter().enumerate() {
                if let Some(offer) = row.offer {
                    slots[offer] = Some(chunk.slot(index, rows.len()));
                }
            }
            self.changes
                .insert(chunk.key(key_space), Change::Add(layout::pack(rows.iter().map(|row| &row.item))));
        }
    }
}
