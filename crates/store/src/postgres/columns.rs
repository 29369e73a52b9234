//! A batch as arrays, for `apply_batch` in `sql/commit.sql`.

use std::collections::HashMap;

use frontier_scheduler::store::{Batch, Row, State};
use frontier_scheduler::{Fingerprint, Host};
use tokio_postgres::types::ToSql;

pub(super) const APPLY: &str = "
    SELECT base, taken, owned FROM apply_batch(
        $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17,
        $18, $19, $20, $21, $22, $23, $24, $25, $26, $27, $28, $29, $30, $31, $32, $33, $34, $35, $36, $37
    )";

// The SQL spells this state as a number.
const _: () = assert!(State::Queued as u8 == 8);

type Column<'a> = Box<dyn ToSql + Sync + 'a>;

pub(super) struct Columns<'a> {
    /// The arguments of `apply_batch` after its first three.
    pub(super) all: Vec<Column<'a>>,
    hosts: HashMap<&'a Host, usize>,
}

impl<'a> Columns<'a> {
    pub(super) fn of(batch: &'a Batch) -> Self {
        let named = (batch.removed.iter().map(|(host, _)| host))
            .chain(batch.offers.iter().chain(&batch.parked).map(|row| &row.host))
            .chain(batch.hosts.iter().map(|(host, _)| host))
            .chain(batch.rules.iter().map(|(host, ..)| host))
            .chain(batch.unparked.iter().chain(&batch.released));
        let mut names = Vec::new();
        let mut hosts = HashMap::new();
        for host in named {
            hosts.entry(host).or_insert_with(|| {
                names.push(host.as_str().as_bytes());
                names.len() - 1
            });
        }
        let mut states = vec![None; names.len()];
        batch.hosts.iter().for_each(|(host, state)| states[hosts[host]] = Some(&state[..]));
        let [unparks, releases] = [&batch.unparked, &batch.released].map(|chosen| {
            let mut flags = vec![false; names.len()];
            chosen.iter().for_each(|host| flags[hosts[host]] = true);
            flags
        });
        // Arrays in SQL start at 1.
        let number = |host: &Host| hosts[host] as i32 + 1;
        let rows = |rows: &'a [Row]| {
            [
                column(rows, |row| number(&row.host)),
                column(rows, |row| i64::from(row.rank)),
                column(rows, |row| row.fingerprint.map(signed)),
                column(rows, |row| &row.bytes[..]),
            ]
        };

        let mut all: Vec<Column> = vec![
            Box::new(names),
            Box::new(states),
            Box::new(unparks),
            Box::new(releases),
            column(&batch.removed, |(host, _)| number(host)),
            column(&batch.removed, |(_, slot)| i64::from(slot.rank)),
            column(&batch.removed, |(_, slot)| slot.serial.cast_signed()),
            column(&batch.records, |record| signed(record.fingerprint)),
            rounds(&batch.records, |record| Some(record.fingerprint)),
            column(&batch.records, |record| state_number(record.replaces)),
            column(&batch.records, |record| record.state as i16),
            column(&batch.records, |record| i16::from(record.depth)),
            column(&batch.records, |record| &record.bytes[..]),
        ];
        all.extend(rows(&batch.offers));
        all.push(rounds(&batch.offers, |row| row.fingerprint));
        all.push(column(&batch.offers, |row| state_number(row.replaces)));
        all.push(column(&batch.offers, |row| i16::from(row.depth)));
        all.push(column(&batch.depths, |(fingerprint, _)| signed(*fingerprint)));
        all.push(column(&batch.depths, |(_, depth)| i16::from(*depth)));
        all.extend(rows(&batch.parked));
        all.extend([
            column(&batch.rules, |(host, ..)| number(host)),
            column(&batch.rules, |(_, origin, _)| origin.as_bytes()),
            column(&batch.rules, |(.., rules)| &rules[..]),
            column(&batch.memos, |(key, _)| key.as_bytes()),
            column(&batch.memos, |(_, value)| &value[..]),
            Box::new(batch.new_pass),
            Box::new(batch.spent.pages.cast_signed()),
            Box::new(batch.spent.bytes.cast_signed()),
        ]);
        Self { all, hosts }
    }

    /// Where a host of the batch stands in the answer's `owned`.
    pub(super) fn index_of(&self, host: &Host) -> usize {
        self.hosts[host]
    }
}

pub(super) fn signed(fingerprint: Fingerprint) -> i64 {
    fingerprint.0.cast_signed()
}

fn state_number(state: Option<State>) -> i16 {
    state.map_or(-1, |state| state as i16)
}

fn column<'a, T, V: ToSql + Sync + 'a>(items: &'a [T], value: impl FnMut(&'a T) -> V) -> Column<'a> {
    Box::new(items.iter().map(value).collect::<Vec<_>>())
}

/// For each item, how many times its URL has occurred so far. One statement can change a row only once.
fn rounds<'a, T>(items: &'a [T], fingerprint: impl Fn(&T) -> Option<Fingerprint>) -> Column<'a> {
    let mut counts = HashMap::with_capacity(items.len());
    column(items, |item| {
        fingerprint(item).map_or(0i32, |url| *counts.entry(url).and_modify(|count| *count += 1).or_insert(1))
    })
}
