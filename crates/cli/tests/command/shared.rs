//! One crawl on PostgreSQL, by several processes.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use frontier_testdb::{Database, PASSWORD};
use frontier_testweb::{Farm, Reply};
use rustix::process::Signal;

use crate::support::{Workdir, wait_until};
use crate::{asked, fan};

const HOSTS: usize = 200;
const PAGES: usize = 30;
const PAUSE: Duration = Duration::from_millis(500);

/// Each page links to the next on its own host and on another. One host in ten keeps its robots.txt elsewhere.
fn linked_hosts() -> Farm {
    let homes = Arc::new(OnceLock::<Vec<String>>::new());
    let known = homes.clone();
    let farm = Farm::builder(HOSTS).start(move |host, hit| {
        let other = |step: usize| &known.get().unwrap()[(host + step) % HOSTS];
        match hit.target[1..].parse::<usize>() {
            Ok(page) => {
                let next = (page + 1) % PAGES;
                Reply::page([
                    format!("/{next}"),
                    format!("{}{next}", other(page + 1)),
                    format!("{}no/{page}", other(7)),
                ])
            }
            Err(_) if hit.target == "/robots.txt" && host % 10 == 0 => {
                Reply::redirect(format!("{}rules", other(3)))
            }
            Err(_) => Reply::text("User-agent: *\nDisallow: /no\nCrawl-delay: 0.5"),
        }
    });
    homes.set(farm.urls("/").collect()).unwrap();
    farm
}

#[test]
#[ignore = "needs PostgreSQL"]
fn outside_three_workers_keep_the_promises_through_a_kill_a_freeze_a_cut_and_a_restart() {
    let workdir = Workdir::new();
    let database = Database::start();
    let farm = linked_hosts();
    let relay = database.relay();
    workdir.write("seeds.txt", farm.urls("/0").collect::<Vec<_>>().join("\n"));
    let start = |name: &str, url: String| {
        workdir.start(&format!(
            "crawl seeds.txt --delay 0.5 --mirror --dir {name} --store {url}?lease=3s&worker={name}"
        ))
    };
    let killed = start("a", database.url());
    let frozen = start("b", database.url());
    let cut = start("c", relay.url());
    let after = |requests| wait_until("the crawl goes on", || farm.hit_count() >= requests);
    let workers = || {
        workdir.run(&format!("status --json --store {}", database.url())).exits(0).json()[0]["workers"]
            .clone()
    };
    let is_alive =
        |name: &str| workers().as_array().unwrap().iter().any(|it| it["name"] == name && it["alive"] == true);

    after(600);
    wait_until("the hosts are spread", || {
        workers().as_array().unwrap().iter().filter(|worker| worker["hosts"].as_u64() > Some(40)).count() == 3
    });
    killed.kill();
    frozen.signal(Signal::STOP);
    wait_until("both leases have run out", || !is_alive("a") && !is_alive("b"));
    after(farm.hit_count() + 400);
    frozen.signal(Signal::CONT);
    let again = start("a", database.url());
    relay.cut();
    wait_until("the third lease has run out", || !is_alive("c"));
    relay.heal();
    assert!(farm.hit_count() < HOSTS * PAGES, "the crawl ended before the last fault");
    database.restart();
    for worker in [again, frozen, cut] {
        let finished = worker.wait().exits(0);
        assert!(!(finished.out + &finished.err).contains(PASSWORD));
    }

    for host in 0..HOSTS {
        let hits = farm.hits(host);
        hits.assert_never("/no").assert_paced(PAUSE);
        (0..PAGES).for_each(|page| _ = hits.assert_fetched(&format!("/{page}")));
    }
    let repeats = farm.hit_count() - HOSTS * (PAGES + 1) - HOSTS / 10;
    assert!(repeats <= 3 * HOSTS, "{repeats} requests were repeated");
    let captured: BTreeSet<String> =
        ["a", "b", "c"].iter().flat_map(|dir| workdir.captures(dir)).map(|it| it.url).collect();
    assert!(
        (0..PAGES)
            .flat_map(|page| farm.urls(&format!("/{page}")).collect::<Vec<_>>())
            .all(|url| captured.contains(&url))
    );

    let store = format!("--store {}", database.url());
    workdir.run(&format!("verify --dir a --also b c {store}")).exits(0).says("6,000 finished URLs");
    workdir.run(&format!("verify --dir a --also b {store}")).exits(1).says("is missing");
    workdir.run("pack --dir a -o part.wacz").exits(0).says("one worker's part");
    workdir.run("pack --dir a --also b c -o all.wacz").exits(0);
    workdir.run("rebuild --dir a --also b c").exits(0);
    assert!(
        workdir
            .snapshot("a/mirror")
            .keys()
            .filter(|path| path.extension().is_some_and(|it| it == "html"))
            .count()
            > HOSTS * PAGES
    );
    assert!(!workdir.snapshot("a").values().any(|bytes| String::from_utf8_lossy(bytes).contains(PASSWORD)));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn outside_a_shared_crawl_is_joined_questioned_and_steered_from_any_machine() {
    let workdir = Workdir::new();
    let database = Database::start();
    let slow = fan(&[]);
    let added = fan(&["/a", "/b"]);
    let store = format!("--store {}", database.url());
    workdir.run(&format!("status {store}")).exits(1).says("holds no crawl");
    slow.robots("User-agent: *\nCrawl-delay: 600");
    let first = workdir.start(&format!("crawl {} --dir a --delay 0 --max-wait 1h {store}", slow.url("/")));
    wait_until("it runs", || slow.hits().len() == 1);

    workdir.run(&format!("crawl --dir b --depth 1 {store}")).exits(1).says("depth is unset");
    let wrong = store.replace(PASSWORD, "hunter2");
    assert!(
        !workdir.run(&format!("crawl --dir c {wrong}")).exits(1).says("password").err.contains("hunter2")
    );
    workdir.run(&format!("exclude /b$ {store}")).exits(0);
    workdir.run(&format!("add {} {store}", added.url("/"))).exits(0);
    wait_until("the added site is done", || {
        workdir.run(&format!("export --outcome fetched {store}")).json().len() == 2
    });
    assert_eq!(asked(&added), ["/", "/a"]);
    workdir.run(&format!("why {} {store}", slow.url("/"))).exits(0).says("is queued");
    workdir.run(&format!("status {store}")).exits(0).says("Running").says("Worker ");
    workdir.run(&format!("report -o r.html {store}")).exits(0);

    first.signal(Signal::INT);
    first.wait().exits(130);
    let mut command = workdir.command("crawl --dir a --max-wait 0 --refresh");
    crate::support::Running::of(command.env("PGPASSWORD", PASSWORD)).wait().exits(3);
    assert_eq!((asked(&added).len(), slow.hits().len()), (4, 1));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn outside_an_interrupt_ends_the_wait_for_the_database() {
    let workdir = Workdir::new();
    let database = Database::start();
    let site = fan(&[]);
    let relay = database.relay();
    site.set("/", Reply::silent());
    let crawl = workdir.start(&format!("crawl {} --delay 0 --store {}", site.url("/"), relay.url()));
    wait_until("it runs", || asked(&site).len() == 1);
    relay.cut();
    crawl.signal(Signal::INT);
    crawl.wait().exits(130);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn outside_a_worker_on_a_standby_says_so_and_sends_nothing() {
    let workdir = Workdir::new();
    let database = Database::start();
    let farm = Farm::builder(1).start(|_, _| Reply::page(["/more"]));
    let seed = farm.urls("/").next().unwrap();
    let store = format!("--store {}", database.url());
    workdir.run(&format!("crawl {seed} --delay 0 --max-pages 1 {store}")).exits(0);
    let requests = farm.hit_count();
    database.demote();
    for worker in ["--max-pages none", "--dir joining", &format!("{seed} --dir new")] {
        workdir.run(&format!("crawl {worker} {store}")).exits(1).says("read-only");
    }
    workdir.run(&format!("status {store}")).exits(0).says("1 queued");
    assert_eq!(farm.hit_count(), requests);
}
