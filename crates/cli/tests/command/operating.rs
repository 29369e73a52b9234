use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use frontier_testweb::{Reply, Site};
use serde_json::Value;

use crate::support::{Running, Workdir, wait_until};
use crate::{asked, fan};

fn status(workdir: &Workdir) -> Value {
    workdir.run("status --json").exits(0).json().remove(0)
}

/// A crawl that has finished `done`, and has a long wait ahead on `slow`.
fn waiting_crawl(workdir: &Workdir) -> (Running, Site, Site) {
    let done = fan(&["/a", "/no", "/fails", &"/x".repeat(40), "http://127.0.0.1:1/far"]);
    let slow = fan(&[]);
    done.robots("User-agent: *\nDisallow: /no").set("/fails", Reply::hang_up().then_reset());
    done.set("/a", Reply::html("<title>=1+1\u{1b}[2J</title><a href=/gone>"))
        .set("/gone", Reply::status(404));
    slow.robots("User-agent: *\nCrawl-delay: 600");
    let seeds = [done.url("/"), slow.url("/1"), slow.url("/2")].join(" ");
    let crawl = workdir.start(&format!("crawl {seeds} --delay 0 --retries 0 --max-wait 1h"));
    wait_until("the quick site is done", || {
        let status = workdir.run("status --json").json();
        status
            .first()
            .is_some_and(|status| status["totals"]["fetched"] == 3 && status["totals"]["queued"] == 2)
    });
    (crawl, done, slow)
}

fn check_questions(workdir: &Workdir, done: &Site, slow: &Site, running: bool) {
    let status = status(workdir);
    let name = slow.address().ip().to_string();
    assert_eq!((&status["running"], &status["totals"]["forbidden"]), (&running.into(), &1.into()));
    let host = &status["hosts"][0];
    assert_eq!(
        (&host["host"], &host["queued"], &host["pace_source"]),
        (&(*name).into(), &2.into(), &"Crawl-delay".into())
    );
    assert!((900.0..1260.0).contains(&status["remaining_seconds"].as_f64().unwrap()));
    workdir.run("status").exits(0).says(&format!("{name}: 2 URLs left at Crawl-delay 600: "));

    let why = |url: String| workdir.run(&format!("why {url}")).exits(0);
    why(done.url("/gone")).says("status 404").says(".warc.gz at offset").says(&format!(
        "  {}\n  {}",
        done.url("/"),
        done.url("/a")
    ));
    assert!(!why(done.url("/a")).out.contains('\u{1b}'));
    why(done.url("/no")).says("line 2 of robots.txt, \"Disallow: /no\"");
    why(done.url("/fails")).says("failed: ").says("--retry-failed");
    why(done.url(&"/x".repeat(40))).says("trap").says("max-repeated-segments");
    why("http://127.0.0.1:1/far".into()).says("out of scope: on another host (scope)");
    why(slow.url("/2")).says("is queued").says("behind 1 URL");
    why(done.url("/a/")).says("never seen").says(&format!("does know {}", done.url("/a")));

    let urls = |flags: &str| -> Vec<Value> {
        workdir
            .run(&format!("export {flags}"))
            .exits(0)
            .json()
            .iter()
            .map(|line| line["url"].clone())
            .collect()
    };
    assert_eq!((urls("").len(), urls("--json").len()), (9, 9));
    assert_eq!(urls("--outcome forbidden,trap").len(), 2);
    assert_eq!(urls(&format!("--host {name}")), [slow.url("/1"), slow.url("/2")]);
    let csv = workdir.run("export --format csv").exits(0).says(",'=1+1\\u{1b}[2J,");
    assert!(csv.out.starts_with("url,outcome,status,referrer,") && csv.out.contains(",2,Disallow: /no,"));
    let broken = workdir.run("export --broken --format csv").says(&format!(
        "{},fetched,404,{}",
        done.url("/gone"),
        done.url("/a")
    ));
    assert_eq!(broken.out.lines().count(), 3);
}

#[test]
fn questions_are_answered_by_a_running_crawl_and_a_killed_one() {
    let workdir = Workdir::new();
    let (crawl, done, slow) = waiting_crawl(&workdir);
    assert_eq!(workdir.path("crawl/state/control").metadata().unwrap().permissions().mode() & 0o077, 0);
    check_questions(&workdir, &done, &slow, true);
    workdir.run("crawl").exits(1).says("in use");
    crawl.kill();
    check_questions(&workdir, &done, &slow, false);
    workdir.run("crawl --max-wait 0").exits(3);
}

#[test]
fn a_folder_with_a_long_path_can_be_reached_too() {
    let workdir = Workdir::new();
    let site = fan(&[]);
    let dir = "d".repeat(150);
    site.set("/", Reply::silent());
    let _crawl = workdir.start(&format!("crawl {} --delay 0 --dir {dir}", site.url("/")));
    wait_until("it runs", || asked(&site).len() == 1);
    workdir.run(&format!("status --dir {dir}")).exits(0).says("Running");
}

#[test]
fn orders_take_effect_on_a_running_crawl() {
    let workdir = Workdir::new();
    let site = fan(&["/a", "/b", "/no", "/later"]);
    let (_crawl, done, _slow) = waiting_crawl(&workdir);
    let name = done.address().ip();
    workdir.run(&format!("host {name} --pause")).exits(0);
    workdir.run("exclude later$").exits(0);
    workdir.run(&format!("add {} {} {}", site.url("/"), done.url("/1"), done.url("/2"))).exits(0);
    wait_until("the added site is done", || asked(&site).len() == 4);
    done.hits().assert_never("/1");
    workdir.run("status").says("paused").says("Excluded: later$");

    done.robots("");
    let before = done.hits().len();
    workdir.run(&format!("host {name} --resume --delay 200ms --reread-robots")).exits(0);
    wait_until("the host goes on under its new rules", || done.hits().len() == before + 4);
    let hits = done.hits();
    assert_eq!(hits.targets()[before], "/robots.txt");
    assert!(
        hits.assert_fetched("/no").pauses()[before..]
            .iter()
            .all(|pause| *pause >= Duration::from_millis(200))
    );

    site.hits().assert_never("/later");
    workdir.run("exclude --remove later$").exits(0);
    wait_until("what was excluded is taken up", || asked(&site).len() == 5);
}

#[test]
fn orders_to_a_stopped_crawl_are_stored_and_never_beat_the_sites_pace() {
    let workdir = Workdir::new();
    let site = fan(&["/a", "/b", "/c"]);
    let added = fan(&[]);
    site.robots("User-agent: *\nCrawl-delay: 0.2").set("/a", Reply::page([added.url("/linked")]));
    let name = site.address().ip();
    let command = format!("{} --exclude nothing --max-wait 0.5", site.url("/"));
    workdir.crawl(&format!("{command} --max-pages 2"));
    for order in
        [format!("host {name} --pause --delay 1ms"), "exclude /b$".into(), format!("add {}", added.url("/"))]
    {
        workdir.run(&order).exits(0);
    }
    workdir.run(&format!("crawl {command} --max-pages none")).exits(3).says("paused");
    assert_eq!((asked(&site).join(" "), asked(&added).join(" ")), ("/ /a".into(), "/ /linked".into()));
    workdir.run(&format!("host {name} --resume")).exits(0);
    workdir.crawl(&command);
    assert_eq!(asked(&site), ["/", "/a", "/c"]);
    site.hits().assert_paced(Duration::from_millis(200));
}

#[test]
fn bad_questions_get_a_message() {
    let workdir = Workdir::new();
    let site = fan(&[]);
    for command in [
        "status",
        "why http://a.test/",
        "export",
        "add http://127.0.0.1:1/",
        "exclude x",
        "verify",
        "pack -o a",
    ] {
        workdir.run(command).exits(1).says("holds no crawl");
        assert!(!workdir.path("crawl").exists());
    }
    workdir.crawl(&site.url("/"));
    workdir.run("why http://[bad").exits(2).says("no valid URL");
    workdir.run("host a.test --pause").exits(1).says("no URL on a.test");
    workdir.run("export --host a.test").exits(0).says("no URL on a.test");
    workdir.run("pack -o -").exits(2).says("standard output");
    workdir.run("report -o crawl/warc/a.warc.gz").exits(2).says("WARC file");
    workdir.run(&format!("robots lint {}", site.url("/draft.txt"))).says("only names the site");
    workdir.run("exclude (").exits(2).says("regular expression");
    workdir.run("exclude --remove x").exits(2).says("has not excluded");
}

#[test]
fn help_opens_with_examples_and_there_are_completions_and_a_man_page() {
    let workdir = Workdir::new();
    for command in
        ["", "crawl", "mirror", "status", "why", "export", "report", "add", "pack", "serve", "robots check"]
    {
        assert!(workdir.run(&format!("{command} --help")).exits(0).out.starts_with("Examples:"), "{command}");
        let short = workdir.run(&format!("{command} -h")).exits(0).out;
        assert!(short.lines().count() <= 80, "{short}");
    }
    workdir.run("completions bash").exits(0).says("--max-pages-per-host");
    workdir.run("man").exits(0).says(".TH frontier");
    workdir.run("man --output man").exits(0);
    assert!(workdir.path("man/frontier-crawl.1").exists());
}

#[test]
fn a_settings_file_pauses_a_host_that_was_once_resumed() {
    let workdir = Workdir::new();
    let site = fan(&["/a"]);
    let name = site.address().ip();
    workdir.crawl(&format!("{} --max-pages 1", site.url("/")));
    for order in ["pause", "resume"] {
        workdir.run(&format!("host {name} --{order}")).exits(0);
    }
    workdir.write("pause.toml", format!("[hosts.'{name}']\npaused = true"));
    workdir.run("crawl --config pause.toml --max-pages none --max-wait 0").exits(3);
    site.hits().assert_never("/a");
    workdir.run(&format!("host {name} --resume")).exits(0);
    workdir.crawl("");
    site.hits().assert_once("/a");
}

#[test]
fn an_empty_challenge_in_place_of_robots_txt_erases_no_rule() {
    let (workdir, site) = (Workdir::new(), fan(&["/private"]));
    site.robots("User-agent: *\nDisallow: /private");
    workdir.crawl(&site.url("/"));
    site.set("/robots.txt", Reply::status(202).header("x-amzn-waf-action", "challenge"));
    workdir.run(&format!("host {} --reread-robots", site.address().ip())).exits(0);
    workdir.crawl("--refresh");
    assert!(site.hits().of("/robots.txt").len() > 1);
    site.hits().assert_never("/private");
}
