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

    fn judge(&self) {
        let hits = self.site.hits();
        hits.assert_never("/private");
        // Until the first robots.txt is committed, a kill can lose what it asks for.
        let lost = hits.iter().take_while(|hit| hit.target == "/robots.txt").count() - 1;
        hits.into_iter().skip(lost).collect::<Hits>().assert_paced(PAUSE);
        run(&self.workdir, "verify").exits(0);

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

        let files = self.workdir.snapshot("crawl/mirror");
        for (name, _) in PAGES {
            let text = format!("{name}, edition {edition}</div>");
            let copies = files.values().filter(|bytes| String::from_utf8_lossy(bytes).contains(&text));
            assert_eq!(copies.count(), 1, "{text}");
        }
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

#[test]
#[ignore = "needs Chromium"]
fn outside_killed_crawls_keep_all_three_promises_while_rendering() {
    let (wanted, mut total) = (variable("FRONTIER_KILLS", 6), 0);
    for seed in variable("FRONTIER_SEED", 1).. {
        let struck = crawl_under_fire(seed);
        assert!(struck > 0);
        total += struck;
        if total >= wanted {
            return println!("{total} kills");
        }
    }
}
