//! Pages that scripts build.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use frontier_testdb::{Database, PASSWORD};
use frontier_testweb::{Reply, Site};
use serde_json::Value;

use crate::chromium::Browser;
use crate::support::{Running, Workdir, wait_until};

const SHELL: &str = "<!doctype html><title>Shell</title><div id=root></div><script src=/app.js></script>";

/// The script has `get`, whose paths no crawler can guess, and may `await`.
fn app(script: &str) -> Site {
    let site = Site::start();
    let prelude = "const get = async name => (await fetch('/api/' + name)).text();";
    site.set("/", Reply::html(SHELL));
    site.set("/app.js", Reply::bytes("text/javascript", format!("{prelude} (async () => {{ {script} }})()")));
    site
}

/// Each answer names the next, and the second is asked for with a cache buster.
fn chain() -> Site {
    let site = app("const second = await get('first'), third = await get(`${second}?_=${Date.now()}`);
        root.innerHTML = `<p>${await get(third)}</p><a href='/${third}'>on</a>`; document.title = 'Built';");
    site.set("/api/first", Reply::text("second")).set("/api/third", Reply::text("Otters sleep at noon."));
    site.set("/third", Reply::html("<p>The end"));
    site.fallback(|hit| if hit.path() == "/api/second" { Reply::text("third") } else { Reply::status(404) });
    site
}

fn record(workdir: &Workdir, url: &str) -> Value {
    workdir.run(&format!("why --json {url}")).exits(0).json().remove(0)["record"].take()
}

fn has_flag(record: &Value, flag: &str) -> bool {
    record["flags"].as_array().is_some_and(|flags| flags.contains(&flag.into()))
}

fn renderings(workdir: &Workdir) -> usize {
    workdir.log().iter().filter(|line| line["outcome"] == "rendered").count()
}

/// The pages of the copy that hold this text.
fn copies_with(workdir: &Workdir, text: &str) -> Vec<std::path::PathBuf> {
    let files = workdir.snapshot("crawl/mirror").into_iter();
    let pages = files.filter(|(path, _)| path.extension().is_some_and(|it| it == "html"));
    pages.filter(|(_, bytes)| String::from_utf8_lossy(bytes).contains(text)).map(|(path, _)| path).collect()
}

#[test]
fn a_missing_browser_is_named_before_any_request_and_only_if_one_is_needed() {
    let (workdir, site) = (Workdir::new(), chain());
    let seed = site.url("/");
    workdir.run(&format!("crawl {seed} --render auto --browser ./none")).exits(2).says("install Chromium");
    assert!(site.hits().is_empty() && !workdir.path("crawl").exists());
    workdir.crawl(&format!("{seed} --browser ./none")).says("--render auto");
    workdir.run("crawl --render auto --browser false").exits(2).says("did not start");
    workdir.crawl("").says("--render auto");
}

#[test]
#[ignore = "needs Chromium"]
fn outside_a_page_is_taken_up_later_and_rendered_again_only_when_what_it_used_has_changed() {
    let (workdir, site) = (Workdir::new(), chain());
    let seed = site.url("/");
    workdir.crawl(&format!("{seed} --mirror")).says("--render auto");
    assert!(!workdir.crawl("--render auto --screenshots").says("1 URL rendered").out.contains("Missing"));
    site.hits().assert_once("/").assert_once("/app.js").assert_once("/api/third").assert_once("/third");
    assert_eq!(
        (copies_with(&workdir, "Otters").len(), record(&workdir, &seed)["title"].as_str()),
        (1, Some("Built"))
    );
    workdir.run(&format!("why {seed}")).says("rendered, in ");
    workdir.run("verify").exits(0);
    workdir.run(&format!("cat --content text {seed}")).says("Otters");
    assert_eq!(workdir.run(&format!("cat {seed}")).out, SHELL);
    workdir.run("pack -o site.wacz").exits(0);
    let mut package = zip::ZipArchive::new(std::fs::File::open(workdir.path("site.wacz")).unwrap()).unwrap();
    let pages = std::io::read_to_string(package.by_name("pages/pages.jsonl").unwrap()).unwrap();
    assert!(pages.contains("Otters") && pages.contains("Built"), "{pages}");

    for _ in 0..2 {
        workdir.crawl("--refresh");
        assert_eq!(
            (renderings(&workdir), record(&workdir, &seed)["change"].as_str()),
            (1, Some("unchanged"))
        );
    }
    site.set("/api/third", Reply::status(503));
    workdir.crawl("--refresh --retries 0");
    assert_eq!((renderings(&workdir), copies_with(&workdir, "Otters").len()), (1, 1));

    let since = workdir.log().pop().unwrap()["time"].as_str().unwrap().to_owned();
    site.set("/api/third", Reply::text("Badgers dig at night."));
    workdir.crawl("--refresh");
    assert_eq!((renderings(&workdir), record(&workdir, &seed)["change"].as_str()), (2, Some("changed")));
    assert!(workdir.run(&format!("export --since {since}")).json().iter().any(|line| line["url"] == *seed));
    assert_eq!((copies_with(&workdir, "Otters").len(), copies_with(&workdir, "Badgers").len()), (0, 1));
    workdir.run(&format!("rebuild --as-of {since}")).exits(0);
    assert_eq!(copies_with(&workdir, "Otters").len(), 1);
}

/// Kills the crawl after each request of the page has been committed, and so in each round.
fn survives_kills(store: &str) {
    let (workdir, site) = (Workdir::new(), chain());
    site.robots("User-agent: *\nCrawl-delay: 3");
    let start = || {
        let mut command =
            workdir.command(&format!("crawl {} --delay 0 --mirror --render auto {store}", site.url("/")));
        Running::of(command.env("PGPASSWORD", PASSWORD))
    };
    for path in ["/api/first", "/api/second"] {
        let running = start();
        let log = || std::fs::read_to_string(workdir.path("crawl/crawl.jsonl")).unwrap_or_default();
        wait_until("the answer is logged", || log().contains(path));
        // This is answered only once that commit is over.
        workdir.command("status").env("PGPASSWORD", PASSWORD).output().unwrap();
        running.kill();
    }
    assert!(!start().wait().exits(0).out.contains("Missing"));
    assert_eq!(copies_with(&workdir, "Otters").len(), 1);
    let hits = site.hits();
    hits.assert_paced(Duration::from_secs(3)).assert_once("/api/first").assert_fetched("/third");
    assert_eq!(hits.iter().filter(|hit| hit.path() == "/api/second").count(), 1, "{:?}", hits.targets());
    wait_until("no browser is left", || !workdir.has_browser());
}

#[test]
#[ignore = "needs Chromium"]
fn outside_a_kill_in_any_round_loses_nothing() {
    survives_kills("");
}

#[test]
#[ignore = "needs Chromium and PostgreSQL"]
fn outside_a_kill_in_any_round_loses_nothing_on_postgres() {
    let database = Database::start();
    survives_kills(&format!("--store {}", database.url()));
}

#[test]
#[ignore = "needs Chromium"]
fn outside_what_a_page_may_not_have_is_never_sent_and_why_lists_it() {
    let (workdir, stranger) = (Workdir::new(), Site::start());
    let site = app(&format!(
        "await Promise.allSettled([get('closed'), get('excluded'), get('absent'), fetch('{}'),
            fetch('/order', {{method: 'POST', body: 'x'}}), fetch('/api/open', {{headers: {{accept: 'a/b', 'x-key': 'hush'}}}})]);
        root.append('Still here.');",
        stranger.url("/inner")
    ));
    site.robots("User-agent: *\nDisallow: /api/closed").set("/api/open", Reply::text("x"));
    let seed = site.url("/");
    workdir
        .crawl(&format!("{seed} --render auto --assets any --no-warc --exclude excluded"))
        .says("1 URL rendered only in part");
    let hits = site.hits();
    hits.assert_never("/api/closed").assert_never("/api/excluded").assert_never("/order");
    assert!(stranger.hits().is_empty());
    let open = &hits.of("/api/open")[0];
    assert_eq!((open.header("accept"), open.header("x-key")), (Some("a/b"), None));
    let why =
        workdir.run(&format!("why {seed}")).says("rendered in part").says("/api/closed (forbidden by line 2");
    why.says("(exclude)").says("status 404").says("/order (only GET is sent)").says("allow-private");
}

#[test]
#[ignore = "needs Chromium"]
fn outside_a_page_cannot_read_what_was_fetched_with_credentials_for_another_origin() {
    let (workdir, bank) = (Workdir::new(), Site::start());
    bank.set("/", Reply::html("<p>A bank"));
    bank.set("/balance", Reply::text("hidden-balance").header("Access-Control-Allow-Origin", "*"));
    bank.set("/account.js", Reply::bytes("text/javascript", "root.append('hidden-account')"));
    bank.set_with("/shared", |hit| {
        let reply = Reply::text("shared-on-purpose").header("Access-Control-Allow-Credentials", "true");
        reply.header("Access-Control-Allow-Origin", hit.header("origin").unwrap_or("none"))
    });
    let site = app(&format!(
        "document.head.append(Object.assign(document.createElement('script'), {{src: '{0}' + ['account', 'js'].join('.')}}));
        for (const name of ['balance', 'shared']) root.append(await fetch('{0}' + name).then(it => it.text(), () => 'no'));
        root.append(await get('own'));",
        bank.url("/")
    ));
    site.set("/api/own", Reply::text("own-data"));
    workdir.crawl(&format!("{} {} --user ann:secret --mirror --render auto", site.url("/"), bank.url("/")));
    assert!(bank.hits().of("/balance")[0].header("authorization").is_some());
    assert_eq!(
        ["noshared-on-purposeown-data", "hidden-"].map(|text| copies_with(&workdir, text).len()),
        [1, 0]
    );
    workdir.run(&format!("why {}", site.url("/"))).says("your credentials, for another origin");
}

#[test]
#[ignore = "needs Chromium"]
fn outside_routes_are_pages_and_lead_to_each_other_from_disk() {
    let workdir = Workdir::new();
    let site = app("root.innerHTML = await get(location.hash.replace(/^#[!/]+/, '') || 'home')");
    site.set("/api/home", Reply::text("At home <a href='#/guide/one#top'>1</a> <a href='#/private'>x</a>"));
    site.set("/api/guide/one", Reply::text("First step <a href='/#!two'>2</a>"));
    site.set("/api/two", Reply::text("Second step <a href='#/'>0</a>"));
    workdir.crawl(&format!("{} --mirror --render auto --depth 1 --exclude #/private", site.url("/")));
    site.hits().assert_never("/api/two").assert_never("/api/private");
    workdir.run(&format!("why {}", site.url("/#!two"))).says("depth 1");
    workdir.crawl("--depth 2");
    assert!(has_flag(&record(&workdir, &site.url("/#!two")), "rendered"));
    workdir.crawl("--refresh");
    assert_eq!((site.hits().of("/").len(), renderings(&workdir)), (2, 3));

    let rows = workdir.run("export --content text").exits(0).json();
    let row = rows.iter().find(|row| row["url"] == site.url("/#!two")).unwrap();
    assert!(row.to_string().contains("Second step"), "{row}");

    let mut browser = Browser::start(None);
    let mut page = format!("file://{}", copies_with(&workdir, "At home")[0].display());
    for text in ["At home", "First step", "Second step", "At home"] {
        browser.open(&page);
        assert!(
            browser.evaluate("document.body.innerText").as_str().unwrap().contains(text),
            "no {text} in {page}"
        );
        page = browser.evaluate("document.links[0].href").as_str().unwrap().to_owned();
    }
}

#[test]
#[ignore = "needs Chromium"]
fn outside_custom_elements_that_are_hidden_until_defined_show_from_disk() {
    let workdir = Workdir::new();
    let site = app("customElements.define('tea-card', class extends HTMLElement {
            connectedCallback() { this.attachShadow({mode: 'open'}).append('Sencha') }
        });
        root.innerHTML = '<link rel=stylesheet href=/app.css><tea-card></tea-card><never-defined>x</never-defined>';");
    site.set("/app.css", Reply::bytes("text/css", ":not(:defined) { display: none }"));
    workdir.crawl(&format!("{} --mirror --render auto", site.url("/")));
    let mut browser = Browser::start(None);
    browser.open(&format!("file://{}", copies_with(&workdir, "Sencha")[0].display()));
    let shown = "[...root.children].filter(it => it.offsetWidth).map(it => it.shadowRoot.textContent).join()";
    assert_eq!(browser.evaluate(shown), "Sencha");
}

#[test]
#[ignore = "needs Chromium"]
fn outside_a_page_that_a_budget_cut_short_is_completed_by_the_next_run() {
    let (workdir, site) = (Workdir::new(), chain());
    workdir
        .crawl(&format!("{} --mirror --render auto --max-pages 3", site.url("/")))
        .says("rendered only in part");
    workdir.run(&format!("why {}", site.url("/"))).says("(still queued)");
    assert!(!workdir.crawl("--max-pages none").out.contains("Missing"));
    assert_eq!(copies_with(&workdir, "Otters").len(), 1);
    assert_eq!(site.hits().iter().filter(|hit| hit.path() == "/api/second").count(), 1);
}

#[test]
#[ignore = "needs Chromium"]
fn outside_a_page_that_asks_without_end_is_flagged_and_holds_up_no_other() {
    let workdir = Workdir::new();
    let site = app("if (location.search) return root.append('A quiet page.');
        root.innerHTML = '<a href=/?quiet>x</a>';
        for (let n = 0; ; n += 50) await Promise.allSettled(Array.from({length: 50}, (_, more) => get(n + more)));");
    site.set("/?quiet", Reply::html(SHELL));
    site.fallback(|hit| Reply::text(hit.target.clone()));
    workdir.crawl(&format!("{} --mirror --render auto", site.url("/"))).says("1 URL rendered only in part");
    assert!((400..=505).contains(&site.hits().len()), "{} requests", site.hits().len());
    assert_eq!(copies_with(&workdir, "A quiet page.").len(), 1);
}

#[test]
#[ignore = "needs Chromium"]
fn outside_a_watch_renders_a_page_again_when_its_data_changes() {
    let (workdir, site) = (Workdir::new(), app("root.append(await get('news'))"));
    let is_later = Arc::new(AtomicBool::new(false));
    let later = is_later.clone();
    site.set_with("/api/news", move |_| {
        Reply::text(if later.load(Ordering::Relaxed) { "Evening" } else { "Morning" })
    });
    let _running = workdir
        .start(&format!("crawl {} --delay 0 --mirror --render auto --watch --max-revisit 3s", site.url("/")));
    let folder = site.address().to_string().replace(':', "+");
    let shows = |text| {
        std::fs::read_to_string(workdir.path(format!("crawl/mirror/{folder}/index.html")))
            .is_ok_and(|page| page.contains(text))
    };
    wait_until("the copy has the first text", || shows("Morning"));
    is_later.store(true, Ordering::Relaxed);
    wait_until("the copy has the second text", || shows("Evening"));
}
