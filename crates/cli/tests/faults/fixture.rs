//! A small web, and the judge of the three promises on it.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use frontier_testweb::{Authority, Hit, Reply, Site};

use crate::run;
use crate::support::Workdir;

pub(crate) const CRAWL: &str = "crawl seeds.txt --config settings.toml";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Transport {
    Http1,
    Http2,
    Http2ByNginx,
}

pub(crate) struct Fixture {
    transport: Transport,
    pub(crate) workdir: Workdir,
    /// It asks for no pause.
    quick: Site,
    /// Its robots.txt asks for the pause.
    pub(crate) paced: Site,
    /// Our settings ask for the pause.
    spared: Site,
    pause: Duration,
    edition: Arc<AtomicUsize>,
}

const QUICK_PAGES: usize = 15;
const PACED_PAGES: usize = 4;

/// Pages `/0` and on, as a tree. The odd ones change with each edition.
fn page(hit: &Hit, pages: usize, edition: usize) -> Reply {
    let Some(number) = hit.target[1..].parse::<usize>().ok().filter(|number| *number < pages) else {
        return Reply::status(404);
    };
    let edition = edition * (number % 2);
    let tag = format!("\"{edition}\"");
    if hit.header("if-none-match") == Some(&tag) {
        return Reply::status(304);
    }
    let [left, right] = [1, 2].map(|step| (2 * number + step) % pages);
    let mut random = fastrand::Rng::with_seed(number as u64);
    let noise: String = std::iter::repeat_with(|| random.alphanumeric()).take(600 * number).collect();
    // The noise looks like tokens, and pages that differ in nothing else would be checked for a block.
    let words: String = (0..200).map(|at| if at % 5 == 0 { ' ' } else { random.lowercase() }).collect();
    let links = format!("<a href=/{left}></a><a href=/{right}></a><a href=/private/{number}></a>");
    Reply::html(format!("{links}{noise}<p>{words}<p>page {number}, edition {edition}")).header("ETag", tag)
}

impl Fixture {
    pub(crate) fn new(pause: Duration) -> Self {
        Self::over(Transport::Http1, pause)
    }

    pub(crate) fn over(transport: Transport, pause: Duration) -> Self {
        let (workdir, authority) = (Workdir::new(), Authority::new().http2());
        fs::copy(authority.ca_file(), workdir.path("root.pem")).unwrap();
        let edition = Arc::<AtomicUsize>::default();
        let site = |pages: usize, more: &str| {
            let site = match transport {
                Transport::Http1 => Site::start(),
                Transport::Http2 => Site::start_tls(&authority),
                Transport::Http2ByNginx => Site::behind_nginx(&authority),
            };
            let edition = edition.clone();
            site.robots(format!("User-agent: *\nDisallow: /private\n{more}"));
            site.fallback(move |hit| page(hit, pages, edition.load(Ordering::Relaxed)));
            site
        };
        let quick = site(QUICK_PAGES, "Sitemap: /map.txt");
        let listed = ["/moved", "/absent", "/private/listed"].map(|path| quick.url(path));
        quick.set("/map.txt", Reply::text(listed.join("\n")));
        quick.set("/moved", Reply::redirect("/target")).set("/target", Reply::redirect("/private/target"));
        let paced = site(PACED_PAGES, &format!("Crawl-delay: {}", pause.as_secs_f64()));
        let spared = site(2, "");

        workdir.write("seeds.txt", [&quick, &paced, &spared].map(|site| site.url("/0")).join("\n"));
        let own = format!("[hosts.\"{}\"]\ndelay = {}", spared.address().ip(), pause.as_secs_f64());
        let trust = if transport == Transport::Http1 { "" } else { "ca-file = \"root.pem\"\n" };
        workdir
            .write("settings.toml", format!("{trust}delay = 0\nmirror = true\nwarc-size = \"12KB\"\n{own}"));
        Self { transport, workdir, quick, paced, spared, pause, edition }
    }

    /// For faults that have nothing to do with pace.
    pub(crate) fn brisk() -> Self {
        Self::new(Duration::from_millis(10))
    }

    /// A crawl that a budget has stopped, with several WARC files.
    pub(crate) fn half_crawled() -> Self {
        let fixture = Self::brisk();
        run(&fixture.workdir, &format!("{CRAWL} --max-pages 16")).exits(0);
        fixture
    }

    /// Changes half of the pages. The judge then expects one more pass.
    pub(crate) fn publish(&self) {
        self.edition.fetch_add(1, Ordering::Relaxed);
    }

    pub(crate) fn request_count(&self) -> usize {
        self.sites().iter().map(|(site, _)| site.hits().len()).sum()
    }

    /// Runs the crawl to its end, and judges all runs together.
    #[track_caller]
    pub(crate) fn finish(&self) {
        run(&self.workdir, &format!("{CRAWL} --max-pages 1000")).exits(0);
        self.judge();
    }

    pub(crate) fn judge(&self) {
        self.sites().iter().for_each(|(site, _)| _ = site.hits().assert_never("/private"));
        self.spared.hits().assert_paced(self.pause);
        // Until the first robots.txt is committed, a kill can lose what it asks for.
        let hits = self.paced.hits();
        let lost = hits.iter().take_while(|hit| hit.target == "/robots.txt").count() - 1;
        hits.into_iter().skip(lost).collect::<frontier_testweb::Hits>().assert_paced(self.pause);

        run(&self.workdir, "verify").exits(0);
        self.judge_captures();
        self.judge_mirror();
    }

    fn sites(&self) -> [(&Site, usize); 3] {
        [(&self.quick, QUICK_PAGES), (&self.paced, PACED_PAGES), (&self.spared, 2)]
    }

    fn judge_captures(&self) {
        let pages = self
            .sites()
            .into_iter()
            .flat_map(|(site, pages)| (0..pages).map(move |number| site.url(&format!("/{number}"))));
        let others = ["/map.txt", "/moved", "/target", "/absent"].map(|path| self.quick.url(path));
        let passes = self.edition.load(Ordering::Relaxed) + 1;
        let expected: BTreeMap<String, usize> = pages.chain(others).map(|url| (url, passes)).collect();

        let captures = self.workdir.captures("crawl");
        assert!(captures.iter().all(|capture| capture.kind == "revisit" || capture.truncated.is_none()));
        assert!(captures.iter().all(|capture| capture.is_http2 == (self.transport != Transport::Http1)));
        assert_eq!(tally(captures.into_iter().map(|capture| capture.url)), expected, "in the archive");
        let answers = self.workdir.log().into_iter().filter(|line| !line["status"].is_null());
        assert_eq!(tally(answers.map(|line| line["url"].as_str().unwrap().into())), expected, "in the log");
    }

    fn judge_mirror(&self) {
        let edition = self.edition.load(Ordering::Relaxed);
        for (site, pages) in self.sites() {
            for number in 0..pages {
                let name = format!("crawl/mirror/{}/{number}.html", site.url("").rsplit('/').next().unwrap())
                    .replace(':', "+");
                let text = fs::read_to_string(self.workdir.path(&name)).expect(&name);
                assert!(
                    text.ends_with(&format!("page {number}, edition {}", edition * (number % 2))),
                    "{name}"
                );
            }
        }
        assert!(fs::read_to_string(self.workdir.path("crawl/mirror/index.html")).unwrap().contains("0.html"));
    }
}

fn tally(urls: impl Iterator<Item = String>) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    urls.filter(|url| !url.ends_with("/robots.txt")).for_each(|url| *counts.entry(url).or_default() += 1);
    counts
}
