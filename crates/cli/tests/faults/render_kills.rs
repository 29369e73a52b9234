//! SIGKILL at seeded moments of a crawl that renders. It takes the variables that `kills` takes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use fastrand::Rng;
use frontier_testweb::{Hits, Reply, Site};

use crate::kills::{PAUSE, variable};
use crate::support::{Workdir, wait_until};
use crate::{run, start};

const SHELL: &str = "<!doctype html><title>Shell</title><div id=root></div><script src=/app.js></script>";

/// Each page asks for something forbidden, for its links, and then for its text with a cache buster.
const APP: &str = "(async () => {
    const get = async (...parts) => (await fetch(['', ...parts].join('/'))).text();
    const name = location.hash.slice(2) || location.pathname.slice(1) || 'home';
    await get('private', name).catch(() => {});
    root.innerHTML = await get('links', name) + await get('text', `${name}?_=${Date.now()}`);
})()";

/// Each page with its links, which only a rendering finds.
const PAGES: [(&str, &str); 4] = [
    ("home", "<a href=/leaf>1</a><a href=#/route>2</a><a href=/private/page>3</a>"),
    ("leaf", ""),
    ("route", "<a href=/#/deeper>1</a>"),
    ("deeper", ""),
];

const KILLS_IN_A_PASS: u64 = 5;
const KILLS_IN_A_WATCH: u64 = 20;

struct Application {
    workdir: Workdir,
    site: Site,
    edition: Arc<AtomicUsize>,
}

impl Application {
    fn new() -> Self {
        let (site, edition) = (Site::start(), Arc::<AtomicUsize>::default());
        site.robots(format!("User-agent: *\nDisallow: /private\nCrawl-delay: {}", PAUSE.as_secs_f64()));
        site.set("/", Reply::html(SHELL)).set("/leaf", Reply::html(SHELL));
        site.set("/app.js", Reply::bytes("text/javascript", APP));
        for (name, links) in PAGES {
            site.set(&format!("/links/{name}"), Reply::text(links));
        }
        let current = edition.clone();
        site.fallback(move |hit| match hit.path().strip_prefix("/text/") {
            Some(name) => Reply::text(format!("{name}, edition {}", current.load(Ordering::Relaxed))),
            None => Reply::status(404),
        });
        Self { workdir: Workdir::new(), site, edition }
    }

    /// Kills the crawl soon after a request or a commit. Says whether that came before the run's own end.
    fn kill(&self, arguments: &str, random: &mut Rng) -> bool {
        let log = self.workdir.path("crawl/crawl.jsonl");
        let progress = || (self.site.hits().len(), log.metadata().map_or(0, |file| file.len()));
        let mut running = start(&self.workdir, arguments);
        for _ in 0..random.u8(1..8) {
            let before = progress();
            wait_until("the crawl moves", || progress() != before || running.has_ended());
        }
        std::thread::sleep(Duration::from_micros(random.u64(..600_000) >> random.u8(..8)));
        let finished = running.kill();
        wait_until("no browser is left", || !self.workdir.has_browser());
        finished.code.is_none() || finished.exits(0).code.is_none()
    }

    fn judge_promises(&self) {
        let hits = self.site.hits();
        hits.assert_never("/private");
        // Until the first robots.txt is committed, a kill can lose what it asks for.
        let lost = hits.iter().take_while(|hit| hit.target == "/robots.txt").count() - 1;
        hits.into_iter().skip(lost).collect::<Hits>().assert_paced(PAUSE);
        run(&self.workdir, "verify").exits(0);
    }

    fn has_latest_copies(&self) -> bool {
        let (edition, files) = (self.edition.load(Ordering::Relaxed), self.workdir.snapshot("crawl/mirror"));
        PAGES.iter().all(|(name, _)| {
            let text = format!("{name}, edition {edition}</div>");
            files.values().filter(|bytes| String::from_utf8_lossy(bytes).contains(&text)).count() == 1
        })
    }

    fn judge(&self) {
        self.judge_promises();
        let edition = self.edition.load(Ordering::Relaxed);
        let mut counts = BTreeMap::<String, usize>::new();
        for capture in self.workdir.captures("crawl") {
            let path = capture.url.split('?').next().unwrap().replace(&self.site.url(""), "");
            *counts.entry(path).or_default() += 1;
        }
        counts.remove("/robots.txt");
        let data = PAGES.iter().flat_map(|(name, _)| [format!("/links/{name}"), format!("/text/{name}")]);
        let paths = data.chain(["/", "/leaf", "/app.js"].map(String::from));
        // A refresh checks the URL with the old time, and the new rendering asks with the new one.
        let count = |path: &str| 1 + edition * if path.starts_with("/text/") { 2 } else { 1 };
        assert_eq!(counts, paths.map(|path| (path.clone(), count(&path))).collect(), "in the archive");

        assert!(self.has_latest_copies());
        let renderings = self.workdir.log().into_iter().filter(|line| line["outcome"] == "rendered");
        assert_eq!(renderings.count(), PAGES.len() * (edition + 1), "in the log");
    }
}

/// One crawl and its refresh. It returns how many kills struck.
fn crawl_under_fire(seed: u64) -> u64 {
    let (application, mut random) = (Application::new(), Rng::with_seed(seed));
    let crawl = format!("crawl {} --delay 0 --mirror --render auto", application.site.url("/"));
    let mut struck = 0;
    for edition in 0..2 {
        application.edition.store(edition, Ordering::Relaxed);
        let requests = || application.site.hits().iter().filter(|hit| hit.target != "/robots.txt").count();
        let before = requests();
        // Once a refresh has begun, the flag could ask for another.
        let arguments =
            || format!("{crawl} {}", if edition > 0 && requests() == before { "--refresh" } else { "" });
        struck += (0..KILLS_IN_A_PASS).take_while(|_| application.kill(&arguments(), &mut random)).count();
        println!("seed {seed}, edition {edition}");
        run(&application.workdir, &arguments()).exits(0);
        application.judge();
    }
    struck as u64
}

/// A watch of the application and of an endless calendar on another host, which has to be learned.
fn watch_under_fire(seed: u64) -> u64 {
    let (application, mut random) = (Application::new(), Rng::with_seed(seed));
    let calendar = Site::start();
    calendar.robots("User-agent: *\nDisallow: /private").fallback(|hit| {
        let day: u64 = hit.target.rsplit('=').next().and_then(|day| day.parse().ok()).unwrap_or(0);
        Reply::html(format!("<p>No events <a href=/?day={}>Next</a> <a href=/private>Add</a>", day + 1))
    });
    let seeds = [application.site.url("/"), calendar.url("/")].join(" ");
    let crawl = format!("crawl {seeds} --delay 0 --mirror --render auto");
    let watch = format!("{crawl} --watch --min-revisit 3s --max-revisit 6s");
    for kill in 0..KILLS_IN_A_WATCH {
        application.edition.store((kill * 2 / KILLS_IN_A_WATCH) as usize, Ordering::Relaxed);
        assert!(application.kill(&watch, &mut random));
    }
    println!("seed {seed}");
    // The first ends what the kills have left, and the second asks for all that they had fetched.
    run(&application.workdir, &crawl).exits(0);
    run(&application.workdir, &format!("{crawl} --refresh")).exits(0).says("set aside");
    application.judge_promises();
    calendar.hits().assert_never("/private");
    assert!(application.has_latest_copies());
    KILLS_IN_A_WATCH
}

#[test]
#[ignore = "needs Chromium"]
fn outside_killed_crawls_keep_all_three_promises_while_rendering() {
    strike(crawl_under_fire);
}

#[test]
#[ignore = "needs Chromium"]
fn outside_a_killed_watch_keeps_them_while_rendering_and_learning() {
    strike(watch_under_fire);
}

fn strike(under_fire: fn(u64) -> u64) {
    let (wanted, mut total) = (variable("FRONTIER_KILLS", 6), 0);
    for seed in variable("FRONTIER_SEED", 1).. {
        let struck = under_fire(seed);
        assert!(struck > 0);
        total += struck;
        if total >= wanted {
            return println!("{total} kills");
        }
    }
}
