//! Reads the layout back.

use std::ops::ControlFlow;

use frontier_scheduler::Fingerprint;
use frontier_scheduler::store::{Found, Load, Loaded, Slot};

use super::fault::Fault;
use super::layout::{self, BLOCK, Chunk, Item, KeySpace, Totals};
use super::ledgers::Ledger;
use super::seen::{self, Replay, Seen};
use super::tree::Tree;

impl Tree {
    pub(super) fn totals(&self) -> Result<Totals, Fault> {
        layout::decode(&self.get(layout::TOTALS)?.ok_or_else(|| Fault::damaged("it has no totals"))?)
    }

    pub(super) fn seen(&self) -> Result<Seen, Fault> {
        let mut replay = Replay::new();
        for entry in self.scan_all(layout::SEEN) {
            for (fingerprint, seen_entry) in seen::decode(&entry?.1)? {
                replay.push(fingerprint, seen_entry);
            }
        }
        Ok(replay.finish())
    }

    /// Shows `visit` the rows of a queue that follow a slot, until it has had enough.
    fn walk(
        &self,
        ledger: &Ledger,
        after: Slot,
        mut visit: impl FnMut(Slot, Item) -> ControlFlow<()>,
    ) -> Result<(), Fault> {
        let key_space = KeySpace::Queue.of(ledger.id);
        let from = Chunk::of(after).key(&key_space);
        for entry in self.scan(key_space, &from) {
            let (key, value) = entry?;
            let chunk = Chunk::parse(&key)?;
            let items = layout::unpack(&value)?;
            let removed = ledger.removed.get(&chunk.block).unwrap_or(&0);
            let len = items.len();
            for (index, item) in items.into_iter().enumerate() {
                let slot = chunk.slot(index, len);
                if slot > after && removed & Chunk::bits(slot).0 == 0 && visit(slot, item).is_break() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    pub(super) fn load(&self, ledger: &Ledger, load: &Load) -> Result<Loaded, Fault> {
        let mut loaded = Loaded::default();
        if load.limit > 0 {
            self.walk(ledger, load.after, |slot, item| {
                loaded.rows.push((slot, item.bytes));
                if loaded.rows.len() < load.limit {
                    ControlFlow::Continue(())
                } else {
                    ControlFlow::Break(())
                }
            })?;
        }
        if load.with_host {
            loaded.state = ledger.row().state;
            let rules = self.scan_all(&layout::rules_of(&load.host));
            loaded.rules = rules.map(|entry| entry.map(|(_, rules)| rules)).collect::<Result<_, _>>()?;
        }
        Ok(loaded)
    }

    pub(super) fn queued(&self, ledger: &Ledger, fingerprint: Fingerprint) -> Result<Option<Found>, Fault> {
        let mut found = None;
        let mut ahead = 0;
        self.walk(ledger, Slot::default(), |_, item| {
            if item.fingerprint == Some(fingerprint) {
                found = Some(Found::Queued { bytes: item.bytes, ahead });
                return ControlFlow::Break(());
            }
            ahead += 1;
            ControlFlow::Continue(())
        })?;
        Ok(found)
    }

    /// Shows `visit` each record from a place on, replaced ones too, until it has had enough.
    pub(super) fn records(
        &self,
        from: u64,
        mut visit: impl FnMut(u64, Item) -> ControlFlow<()>,
    ) -> Result<(), Fault> {
        for entry in
            self.scan(layout::RECORDS.into(), &layout::numbered(layout::RECORDS, from / BLOCK as u64))
        {
            let (key, block) = entry?;
            for (place, item) in (layout::number_of(&key)? * BLOCK as u64..).zip(layout::unpack(&block)?) {
                if place >= from && visit(place, item).is_break() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    pub(super) fn memos(&self, prefix: &str) -> Result<Vec<(String, Vec<u8>)>, Fault> {
        let entries = self.scan_all(&layout::memos_from(prefix)).map(|entry| layout::decode(&entry?.1));
        let mut memos: Vec<(String, Vec<u8>)> = entries.collect::<Result<_, Fault>>()?;
        memos.retain(|(key, _)| key.starts_with(prefix));
        memos.sort_unstable();
        Ok(memos)
    }
}
