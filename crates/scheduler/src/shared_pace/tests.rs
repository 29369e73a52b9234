use std::sync::atomic::{AtomicU64, Ordering};
use std::time::UNIX_EPOCH;

use super::*;

const SECOND: Duration = Duration::from_secs(1);

/// A folder for the shared file, and a clock in milliseconds.
struct Machine(tempfile::TempDir, Arc<AtomicU64>);

impl Machine {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap(), Arc::new(AtomicU64::new(1_000_000_000)))
    }

    fn path(&self) -> PathBuf {
        self.0.path().join("state/pace")
    }

    fn now(&self) -> SystemTime {
        UNIX_EPOCH + Duration::from_millis(self.1.load(Ordering::SeqCst))
    }

    fn crawl(&self) -> Arc<SharedPace> {
        let clock = self.1.clone();
        SharedPace::new(
            Some(self.path()),
            Arc::new(move || UNIX_EPOCH + Duration::from_millis(clock.load(Ordering::SeqCst))),
        )
    }

    fn pass(&self, span: Duration) {
        self.1.fetch_add(span.as_millis() as u64, Ordering::SeqCst);
    }
}

fn ask(host: &str, own: u32, asked: u32) -> TurnRequest {
    let pauses = Pauses { own: SECOND * own, asked: SECOND * asked };
    TurnRequest { hosts: [host, host].map(Host::stored), pauses, is_for_rules: false, last_end: UNIX_EPOCH }
}

fn wait(crawl: &Arc<SharedPace>, ask: &TurnRequest) -> Option<(Duration, Reason)> {
    crawl.take_turn(ask).err()
}

#[test]
fn the_shorter_of_two_delays_and_the_longer_of_what_the_site_asks_hold() {
    for (first, second, expected) in
        [((5, 0), (2, 0), 2), ((2, 0), (5, 0), 2), ((1, 9), (0, 0), 9), ((1, 0), (1, 7), 7)]
    {
        let machine = Machine::new();
        drop(machine.crawl().take_turn(&ask("a.test", first.0, first.1)));
        let later = machine.crawl();
        assert_eq!(wait(&later, &ask("b.test", 1, 0)), None);
        assert_eq!(
            wait(&later, &ask("a.test", second.0, second.1)),
            Some((SECOND * expected, Reason::OtherCrawl))
        );
        machine.pass(SECOND * expected);
        assert_eq!(wait(&later, &ask("a.test", second.0, second.1)), None);
    }
}

#[test]
fn a_retry_after_binds_a_crawl_with_no_delay_and_a_clock_set_back_does_not_lengthen_it() {
    let machine = Machine::new();
    machine.crawl().take_turn(&ask("a.test", 0, 0)).unwrap().unwrap().host().hold(SECOND * 90);
    machine.1.fetch_sub(1_000_000, Ordering::SeqCst);
    assert_eq!(wait(&machine.crawl(), &ask("a.test", 0, 0)), Some((SECOND * 90, Reason::RetryAfter)));
}

#[test]
fn a_long_exchange_keeps_its_turn_and_a_killed_crawl_loses_it() {
    let machine = Machine::new();
    let (one, other) = (machine.crawl(), machine.crawl());
    let turn = one.take_turn(&ask("a.test", 1, 0));
    machine.pass(SECOND * 60);
    one.renew();
    assert!(wait(&other, &ask("a.test", 1, 0)).is_some());

    *one.lock() = State::Unusable;
    drop(turn);
    machine.pass(SECOND * 3);
    assert_eq!(wait(&other, &ask("a.test", 1, 0)), None);
}

#[test]
fn three_crawls_take_turns_though_one_always_asks_first() {
    let machine = Machine::new();
    let mut crawls = [(); 3].map(|()| (machine.crawl(), UNIX_EPOCH, machine.now()));
    let mut order = Vec::new();
    while order.len() < 9 {
        for (index, (crawl, last_end, due)) in
            crawls.iter_mut().enumerate().filter(|(_, it)| it.2 <= machine.now())
        {
            let refusal = wait(crawl, &TurnRequest { last_end: *last_end, ..ask("a.test", 1, 0) });
            *due = machine.now() + refusal.map_or(SECOND, |(wait, _)| wait);
            if refusal.is_none() {
                *last_end = machine.now();
                order.push((index, machine.now()));
            }
        }
        machine.pass(SECOND / 100);
    }
    assert!(
        order
            .windows(2)
            .all(|pair| (SECOND..SECOND * 11 / 10).contains(&pair[1].1.duration_since(pair[0].1).unwrap()))
    );
    assert!(
        order.chunks(3).all(|round| round.iter().map(|(index, _)| 1 << index).sum::<u8>() == 7),
        "{order:?}"
    );
}

#[test]
fn the_file_stays_small_names_no_host_and_keeps_a_long_wait_among_many() {
    let machine = Machine::new();
    let crawl = machine.crawl();
    crawl.take_turn(&ask("held.test", 1, 0)).unwrap().unwrap().host().hold(SECOND * 3600);
    (0..30_000).for_each(|n| drop(crawl.take_turn(&ask(&format!("{n}.test"), 1, 0))));
    let bytes = std::fs::read(machine.path()).unwrap();
    assert!(bytes.len() < 2 << 20 && !bytes.windows(5).any(|part| part == b".test"));
    assert!(wait(&machine.crawl(), &ask("held.test", 1, 0)).is_some());
}

#[test]
fn a_folder_that_cannot_be_made_holds_up_nothing() {
    let machine = Machine::new();
    std::fs::write(machine.0.path().join("state"), "").unwrap();
    assert!(matches!(machine.crawl().take_turn(&ask("a.test", 1, 0)), Ok(None)));
}
