//! What the `Store` trait promises. Each case gets an empty store.

use frontier_scheduler::store::{
    Batch, Claim, Found, Load, MemoryStore, Record, Row, Slot, Spent, State, Store,
};
use frontier_store::SledStore;

use crate::model::Model;
use crate::rows::{fingerprint, host, load_all, noise, offer, queue, record, records, row};

pub(crate) const CASES: &[fn(&mut dyn Store)] = &[
    an_empty_store_answers_every_question,
    queues_keep_rank_then_arrival,
    the_state_decides_what_is_taken,
    a_depth_only_falls,
    a_removed_row_stays_removed,
    parked_rows_come_back_in_order,
    only_the_latest_record_counts,
    anything_may_be_of_any_length,
    names_may_be_odd,
    a_new_pass_has_spent_nothing,
    random_batches_match_the_model,
];

#[test]
fn memory_keeps_the_contract() {
    CASES.iter().for_each(|case| case(&mut MemoryStore::default()));
}

#[test]
fn sled_keeps_the_contract() {
    for case in CASES {
        let dir = tempfile::tempdir().unwrap();
        case(&mut SledStore::open(&dir).unwrap());
    }
}

fn an_empty_store_answers_every_question(store: &mut dyn Store) {
    assert_eq!(store.claim(false).unwrap().gained, []);
    assert_eq!(load_all(store, &host("a")), Default::default());
    assert_eq!(store.sift(&[fingerprint("x")]).unwrap(), [None]);
    assert_eq!((store.sift(&[]).unwrap(), store.load(&[]).unwrap()), (vec![], vec![]));
    assert_eq!(store.find(&host("a"), fingerprint("x")).unwrap(), None);
    assert_eq!(store.scan(0, 10).unwrap(), (vec![], None));
    assert_eq!((store.hosts(None).unwrap(), store.hosts(Some(&host("a"))).unwrap()), (vec![], vec![]));
    assert_eq!(store.memos("").unwrap(), []);
    assert_eq!(store.commit(Batch::default()).unwrap().census, Default::default());
    store.close().unwrap();
}

fn queues_keep_rank_then_arrival(store: &mut dyn Store) {
    offer(store, [row("a", u32::MAX, "last"), row("a", 1, "one"), row("ab", 0, "other"), row("a", 1, "two")]);
    store.claim(false).unwrap();
    let slots = offer(store, [row("a", 1, "three"), row("a", 0, "first")]);
    assert_eq!(queue(store, "a"), ["first", "one", "two", "three", "last"]);

    let rest = |limit| Load { host: host("a"), after: slots[1].unwrap(), limit, with_host: false };
    let loaded = store.load(&[rest(3), rest(0)]).unwrap();
    assert_eq!((loaded[0].rows.len(), loaded[1].rows.len()), (3, 0));
    assert_eq!(loaded[0].rows[2], (slots[0].unwrap(), b"three".into()));
    let found = store.find(&host("a"), fingerprint("three")).unwrap();
    assert_eq!(found, Some(Found::Queued { bytes: b"three".into(), ahead: 3 }));
}

fn the_state_decides_what_is_taken(store: &mut dyn Store) {
    let records = vec![record("done", State::Fetched), record("forbidden", State::Forbidden)];
    store.commit(Batch { records, ..Batch::default() }).unwrap();
    let again = |text| Row { replaces: Some(State::Failed), ..row("a", 1, text) };
    let unlisted = Row { fingerprint: None, ..row("a", 1, "robots") };
    offer(store, [row("a", 1, "new"), row("a", 1, "new"), row("a", 1, "done"), unlisted.clone(), unlisted]);
    offer(store, [again("done"), again("done"), again("forbidden")]);
    assert_eq!(queue(store, "a"), ["new", "robots", "robots", "done"]);
    let states = store.sift(&["done", "never", "forbidden"].map(fingerprint)).unwrap();
    assert_eq!(states, [Some(State::Queued), None, Some(State::Forbidden)]);
    assert_eq!(store.census().unwrap().urls, [0, 0, 0, 0, 0, 0, 1, 0, 2]);
}

fn a_depth_only_falls(store: &mut dyn Store) {
    let deep = |text, depth| Row { depth, ..row("a", 1, text) };
    let urls = ["refused", "recorded", "lowered", "unparked", "unknown"].map(fingerprint);
    offer(store, [deep("refused", 5), deep("recorded", 6), deep("lowered", 255), deep("unparked", 8)]);
    assert_eq!(store.depths(&urls).unwrap(), [5, 6, 255, 8, 0]);
    let batch = Batch {
        offers: vec![deep("refused", 1)],
        records: vec![
            Record { depth: 2, ..record("recorded", State::Fetched) },
            Record { depth: 9, ..record("unparked", State::Forbidden) },
        ],
        depths: vec![(urls[1], 4), (urls[2], 3), (urls[2], 7), (urls[4], 1)],
        parked: vec![deep("unparked", 0)],
        unparked: vec![host("a")],
        ..Batch::default()
    };
    store.commit(batch).unwrap();
    assert_eq!(store.depths(&urls).unwrap(), [5, 2, 3, 8, 0]);
    assert_eq!(store.sift(&urls[1..3]).unwrap(), [Some(State::Fetched), Some(State::Queued)]);
    assert_eq!(store.sift(&urls[4..]).unwrap(), [None]);
}

fn a_removed_row_stays_removed(store: &mut dyn Store) {
    offer(store, (0..200).map(|n| row("a", 1, &n.to_string())));
    let slots: Vec<Slot> = load_all(store, &host("a")).rows.into_iter().map(|(slot, _)| slot).collect();
    for _ in 0..2 {
        let removed = slots[..63].iter().chain(&slots[63..199]).chain(&slots[..199]);
        let removed = removed.map(|slot| (host("a"), *slot)).collect();
        store.commit(Batch { removed, ..Batch::default() }).unwrap();
        assert_eq!(queue(store, "a"), ["199"]);
        assert_eq!(store.hosts(None).unwrap()[0].claim.queued, 1);
    }
    store.commit(Batch { removed: vec![(host("a"), slots[199])], ..Batch::default() }).unwrap();
    offer(store, [row("a", 1, "later")]);
    assert!(load_all(store, &host("a")).rows[0].0 > slots[199]);
}

fn parked_rows_come_back_in_order(store: &mut dyn Store) {
    let records = vec![record("one", State::Forbidden)];
    store.commit(Batch { records, parked: vec![row("a", 1, "one")], ..Batch::default() }).unwrap();
    assert_eq!(store.claim(false).unwrap().gained, [Claim { host: host("a"), queued: 0, parked: 1 }]);
    let (offers, parked) = (vec![row("a", 1, "offered")], vec![row("a", 1, "two"), row("a", 0, "urgent")]);
    let committed =
        store.commit(Batch { offers, parked, unparked: vec![host("a")], ..Batch::default() }).unwrap();
    assert_eq!(committed.unparked, [Claim { host: host("a"), queued: 4, parked: 0 }]);
    assert_eq!(queue(store, "a"), ["urgent", "offered", "one", "two"]);
    assert_eq!(committed.census.urls, [0, 0, 0, 0, 0, 0, 0, 0, 4]);
}

fn only_the_latest_record_counts(store: &mut dyn Store) {
    let first = ["a", "b", "c"].map(|text| record(text, State::Failed));
    let later = Record { bytes: b"a again".into(), ..record("a", State::Fetched) };
    let refused = Record { replaces: None, bytes: b"refused".into(), ..record("b", State::LeftOut) };
    store
        .commit(Batch { records: first.into_iter().chain([later, refused]).collect(), ..Batch::default() })
        .unwrap();
    offer(store, [Row { replaces: Some(State::Failed), ..row("h", 1, "c") }]);
    assert_eq!(records(store, 1), [&b"b"[..], b"a again"]);
    assert_eq!(store.find(&host("h"), fingerprint("a")).unwrap(), Some(Found::Record(b"a again".into())));
}

fn anything_may_be_of_any_length(store: &mut dyn Store) {
    for length in [300_000, 8192, 0, 4095, 4096, 4097, 1] {
        let (bytes, name) = (noise(length), length.to_string());
        let batch = Batch {
            records: vec![Record { bytes: bytes.clone(), ..record("r", State::Fetched) }],
            offers: vec![Row { bytes: bytes.clone(), ..row(&name, 1, &name) }],
            hosts: vec![(host("a"), noise(20_000)), (host("a"), bytes.clone())],
            rules: vec![(host("a"), "origin".into(), bytes.clone())],
            memos: vec![("memo".into(), bytes.clone())],
            ..Batch::default()
        };
        store.commit(batch).unwrap();
        let loaded = load_all(store, &host("a"));
        assert_eq!((&loaded.state.unwrap().bytes, &loaded.rules), (&bytes, &vec![bytes.clone()]));
        assert_eq!(load_all(store, &host(&name)).rows[0].1, bytes);
        assert_eq!(store.memos("").unwrap(), [("memo".into(), bytes.clone())]);
        assert_eq!(records(store, 9), [bytes]);
    }
}

fn names_may_be_odd(store: &mut dyn Store) {
    let long: String = noise(9000).into_iter().map(char::from).collect();
    let mut names =
        ["", "a", "a\0", "a\0b", "a%_\\", "'); --", "é", &long, &format!("{long}x")].map(String::from);
    names.sort();
    for name in &names {
        let (rules, memos) = (vec![(host("h"), name.clone(), vec![])], vec![(name.clone(), vec![0])]);
        store.commit(Batch { offers: vec![row(name, 1, name)], rules, memos, ..Batch::default() }).unwrap();
    }
    assert_eq!(load_all(store, &host("h")).rules.len(), names.len());
    for name in &names {
        assert_eq!(queue(store, name), [&**name]);
        assert_eq!(store.hosts(Some(&host(name))).unwrap()[0].claim.host, host(name));
        let keys = store.memos(name).unwrap().into_iter().map(|(key, _)| key);
        assert!(keys.eq(names.iter().filter(|key| key.starts_with(name)).cloned()));
    }
}

fn a_new_pass_has_spent_nothing(store: &mut dyn Store) {
    let spent = Spent { pages: 2, bytes: 1 << 40 };
    let mut spend = |new_pass| store.commit(Batch { spent, new_pass, ..Batch::default() }).unwrap().census;
    let [_, twice, renewed] = [false, false, true].map(&mut spend);
    assert_eq!((twice.pass, twice.spent), (0, Spent { pages: 4, bytes: 1 << 41 }));
    assert_eq!((renewed.pass, renewed.spent), (1, spent));
}

fn random_batches_match_the_model(store: &mut dyn Store) {
    let mut model = Model::new(1, store);
    for _ in 0..100 {
        model.step(store);
    }
}
