//! Sites that answer, but not with their content.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use frontier_testdb::Database;
use frontier_testweb::{Hit, Reply, Site};

use crate::support::{Workdir, wait_until};
use crate::{asked, fan};

const PAGES: usize = 40;
const OLD: &str = "Mon, 01 Jan 2001 00:00:00 GMT";

type Block = fn(&Hit) -> Reply;

fn captcha(hit: &Hit) -> Reply {
    let page = format!(
        "<h1>One more step</h1><p>Show that you are human, to see {}. Ray {:x}",
        hit.target,
        fastrand::u64(..)
    );
    Reply::html(page).header("ETag", "\"captcha\"")
}

fn login(hit: &Hit) -> Reply {
    match hit.path() {
        "/login" => Reply::html("<h1>Please sign in to go on</h1>"),
        path => Reply::redirect(format!("/login?next={path}")),
    }
}

/// A page with words of its own. The home page links to the others.
fn real(path: &str) -> Reply {
    let mut dice = fastrand::Rng::with_seed(path.bytes().fold(0, |seed, byte| seed * 131 + u64::from(byte)));
    let words: String = (0..300).map(|at| if at % 6 == 0 { ' ' } else { dice.lowercase() }).collect();
    let links: String =
        (0..PAGES).filter(|_| path == "/").map(|n| format!("<a href=/p{n}>more</a>")).collect();
    Reply::html(format!("<p>REAL {words}{links}")).header("Last-Modified", OLD)
}

/// A site that can be made to give a block's answers, once it has answered a number of further requests.
struct Blockable {
    site: Site,
    block: Arc<Mutex<Option<(usize, Block)>>>,
    blocked: Arc<AtomicUsize>,
}

impl Blockable {
    fn start() -> Self {
        let this = Self { site: Site::start(), block: Arc::default(), blocked: Arc::default() };
        let (block, blocked) = (this.block.clone(), this.blocked.clone());
        this.site.robots("").fallback(move |hit| match &mut *block.lock().unwrap() {
            Some((0, block)) => {
                blocked.fetch_add(1, Relaxed);
                block(hit)
            }
            state => {
                state.iter_mut().for_each(|(left, _)| *left -= 1);
                if hit.path() == "/login" { Reply::status(404) } else { real(hit.path()) }
            }
        });
        this
    }

    fn block_after(&self, answers: usize, block: Block) {
        *self.block.lock().unwrap() = Some((answers, block));
    }

    fn lift(&self) {
        *self.block.lock().unwrap() = None;
    }
}

fn copies_with(workdir: &Workdir, text: &str) -> usize {
    let files = workdir.snapshot("crawl/mirror").into_values();
    files.filter(|bytes| String::from_utf8_lossy(bytes).contains(text)).count()
}

/// `flags` are for `crawl`, unless they name the store, which every command needs.
fn is_blocked_and_continues(block: Block, flags: &str) {
    let store = if flags.starts_with("--store") { flags } else { "" };
    let (workdir, it) = (Workdir::new(), Blockable::start());
    it.block_after(10, block);
    let command = format!("crawl {} --delay 0 --mirror --max-wait 1s {flags}", it.site.url("/"));
    let run = workdir.run(&command).exits(3).says("it is blocked, and gives");
    assert!(run.out.starts_with("Missing:") && !run.out.contains("Finished"), "{}", run.out);
    let sent = it.blocked.load(Relaxed);
    assert!(sent <= 30, "{sent}");
    assert_eq!((copies_with(&workdir, "REAL"), copies_with(&workdir, "human")), (10, 0));
    assert_eq!(workdir.run(&format!("status --json {store}")).json()[0]["hosts"][0]["state"], "blocked");
    workdir.run(&format!("why {} {store}", it.site.url("/p12"))).says("is queued").says("blocked");

    let pages = workdir.run(&format!("export --content text {store}")).exits(0).says(" blocked");
    assert!(pages.json().len() == 10 && pages.out.matches("REAL").count() == 10, "{}", pages.out);

    let summary = workdir.run(&format!("{command} --json")).exits(3).json().remove(0);
    assert_eq!(summary["overview"]["missing"][0]["cause"], "blocked");
    assert_eq!(it.blocked.load(Relaxed), sent + 1);
    it.lift();
    workdir.run(&command).exits(0).says("Finished, after");
    assert_eq!(copies_with(&workdir, "REAL"), PAGES + 1);
    workdir.run(&format!("verify {store}")).exits(0);
}

#[test]
fn a_block_of_any_kind_keeps_the_queue() {
    is_blocked_and_continues(captcha, "");
    is_blocked_and_continues(login, "");
    is_blocked_and_continues(|_| Reply::status(403), "--per-host 8");
    is_blocked_and_continues(|_| Reply::text("Too many requests from your address"), "");
    is_blocked_and_continues(|hit| captcha(hit).header("cf-mitigated", "challenge"), "");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn outside_a_block_holds_on_postgresql() {
    let database = Database::start();
    is_blocked_and_continues(captcha, &format!("--store {}", database.url()));
}

#[test]
fn a_block_in_a_refresh_replaces_nothing_even_through_a_kill() {
    let (workdir, it) = (Workdir::new(), Blockable::start());
    workdir.crawl(&format!("{} --mirror", it.site.url("/")));
    let feed = format!("export --since {}", jiff::Timestamp::now());
    it.block_after(0, captcha);
    let crawl = workdir.start("crawl --refresh --delay 50ms");
    wait_until("the block has begun", || it.blocked.load(Relaxed) >= 5);
    crawl.kill();
    workdir.run("crawl --delay 0 --max-wait 1s").exits(3);
    assert!(workdir.captures("crawl").iter().filter(|it| it.kind == "response").count() > PAGES + 10);
    workdir.run("pack -o a.wacz").exits(0).says(&format!(" {} pages.", PAGES + 1));
    assert_eq!(workdir.run(&feed).exits(0).out, "");

    let alone = Workdir::new();
    std::fs::create_dir_all(alone.path("crawl/warc")).unwrap();
    for file in frontier_archive::files(&workdir.path("crawl/warc")).unwrap() {
        std::fs::copy(&file, alone.path("crawl/warc").join(file.file_name().unwrap())).unwrap();
    }
    alone.run("rebuild").exits(0);
    assert_eq!([&workdir, &alone].map(|it| copies_with(it, "REAL")), [PAGES + 1; 2]);

    it.lift();
    workdir.crawl("").says("0 new, 0 changed, 41 unchanged");
    assert_eq!(workdir.run(&feed).exits(0).out, "");
    assert!(it.site.hits().iter().all(|hit| hit.header("if-none-match").is_none()));
}

#[test]
fn a_challenge_fails_only_its_own_url_unless_it_is_the_first_page() {
    let (workdir, it) = (Workdir::new(), Blockable::start());
    let challenge = Reply::html("Are you human?").header("cf-mitigated", "challenge");
    it.site.set("/p3", challenge.clone());
    workdir.crawl(&format!("{} --mirror", it.site.url("/")));
    assert_eq!(workdir.logged(&it.site.url("/p3"))["outcome"], "failed");
    assert_eq!((asked(&it.site).len(), copies_with(&workdir, "human")), (PAGES + 2, 0));

    let (workdir, site) = (Workdir::new(), fan(&[]));
    site.set_each("/", [challenge, real("/p1")]);
    workdir.run(&format!("crawl {} --delay 0 --max-wait 1s", site.url("/"))).exits(3).says("a challenge");
    workdir.crawl("").says("Finished, after");
}

#[test]
fn a_members_area_is_no_block_and_is_named_as_missing() {
    let (workdir, it) = (Workdir::new(), Blockable::start());
    (5..35).for_each(|page| _ = it.site.set(&format!("/p{page}"), Reply::status(403)));
    workdir
        .crawl(&it.site.url("/"))
        .says("Missing:  30 URLs for which the site needs a login")
        .says("Finished except");
    assert_eq!(asked(&it.site).len(), PAGES + 4);
}

#[test]
fn a_soft_404_is_gone_until_its_page_is_back() {
    let (workdir, it) = (Workdir::new(), Blockable::start());
    workdir.crawl(&format!("{} --mirror", it.site.url("/")));
    let deleted = ["/p3", "/p17", "/p39"];
    deleted.iter().for_each(|path| {
        _ = it.site.set(path, Reply::html(format!("<p>Oh dear, {path} is lost. Try a search.")))
    });
    workdir.crawl("--refresh").says("0 changed, 38 unchanged, 3 gone");
    workdir.run(&format!("why {}", it.site.url("/p3"))).says("is gone");
    assert!(!workdir.run("export --content text").says("3 soft-404").out.contains("Oh dear"));
    workdir.crawl("--refresh");
    assert_eq!(copies_with(&workdir, "REAL"), PAGES + 1);
    deleted.iter().for_each(|path| _ = it.site.set(path, real(path)));
    workdir.crawl("--refresh").says("3 new");
}

#[test]
fn a_maintenance_page_that_nothing_noticed_does_not_stick_and_can_be_undone() {
    let (workdir, site) = (Workdir::new(), fan(&[]));
    let serve = |page: Reply| {
        let is_newer = |hit: &Hit| hit.header("if-modified-since").is_some_and(|date| date != OLD);
        site.set_with("/", move |hit| if is_newer(hit) { Reply::status(304) } else { page.clone() });
    };
    serve(real("/p1"));
    workdir.crawl(&format!("{} --mirror", site.url("/")));
    let before = jiff::Timestamp::now();
    serve(Reply::html("<h1>Down for maintenance").header("Last-Modified", "Tue, 01 Jan 2030 00:00:00 GMT"));
    workdir.crawl("--refresh");
    assert_eq!(copies_with(&workdir, "REAL"), 0);
    workdir.run(&format!("rebuild --as-of {before}")).exits(0);
    assert_eq!(copies_with(&workdir, "REAL"), 1);
    workdir.run("rebuild --as-of 2001-01-01").exits(1).says("give a later time");
    workdir.run("rebuild --as-of soon").exits(2).says("how long ago");

    serve(real("/p1"));
    workdir.crawl("--refresh");
    assert_eq!(copies_with(&workdir, "REAL"), 1);
}

#[test]
fn a_stream_is_sampled_once() {
    let (workdir, site) = (Workdir::new(), fan(&["/live", "/after"]));
    let sound = Reply::bytes("audio/mpeg", vec![0; 1600]).chunked(1600).dripping(Duration::from_millis(100));
    site.set("/live", sound.repeated(u64::MAX));
    workdir.crawl(&site.url("/")).says("endless stream");
    workdir.crawl("--retry-failed");
    assert_eq!(asked(&site), ["/", "/after", "/live"]);
    assert_eq!(workdir.logged(&site.url("/live"))["flags"][0], "truncated-stream");
}

#[test]
fn a_crawl_with_credentials_does_not_act_as_its_user() {
    let site = fan(&[]);
    let links = "<a href=/x?k=1>Sign out</a><a href=/7/delete>x</a><a href=/hop>x</a><a href=/how-to-log-out>Read</a>";
    site.set("/", Reply::html(links)).set("/hop", Reply::redirect("/logout"));
    let workdir = Workdir::new();
    let login = format!("{} --user a:b", site.url("/"));
    workdir.crawl(&login).says("3 URLs left out, so as not to log out");
    assert_eq!(asked(&site), ["/", "/hop", "/how-to-log-out"]);
    assert!(workdir.logged(&site.url("/x?k=1"))["reason"].as_str().unwrap().contains("would log out"));

    workdir.crawl(&format!("{login} {} --include delete", site.url("/x?k=1")));
    site.hits().assert_once("/7/delete").assert_once("/x?k=1").assert_never("/logout");
    Workdir::new().crawl(&site.url("/"));
    site.hits().assert_once("/logout");
}

#[test]
fn nofollow_binds_links_but_not_assets_until_it_is_ignored() {
    let body = "<img src=/i.gif><a href=/a>a</a><a href=/no>b</a>";
    let in_meta = Reply::html(format!("<meta name=robots content=nofollow>{body}"));
    for page in [in_meta, Reply::html(body).header("X-Robots-Tag", "nofollow")] {
        let (workdir, site) = (Workdir::new(), fan(&[]));
        site.set("/", page).robots("User-agent: *\nDisallow: /no");
        workdir.crawl(&site.url("/")).says("say nofollow").says("--ignore-nofollow");
        workdir.run(&format!("why {}", site.url("/a"))).says("says nofollow");
        assert_eq!(asked(&site), ["/", "/i.gif"]);
        workdir.crawl("--ignore-nofollow").says("Missing:  1 URL forbidden");
        assert_eq!(asked(&site), ["/", "/a", "/i.gif"]);
    }
}

#[test]
fn a_page_that_scripts_build_is_named_as_missing_and_other_sites_are_not() {
    let site = fan(&["https://elsewhere.test/"]);
    assert!(Workdir::new().crawl(&site.url("/")).out.starts_with("Finished, after"));
    site.set("/", Reply::html("<div id=app></div><script src=/app.js></script>"))
        .set("/app.js", Reply::text(""));
    Workdir::new().crawl(&site.url("/")).says("Missing:  1 URL built by scripts");
}

#[test]
fn a_follower_is_told_to_delete_the_pages_of_a_block() {
    let (workdir, it) = (Workdir::new(), Blockable::start());
    let is_followed = Arc::new(std::sync::atomic::AtomicBool::new(false));
    let flag = is_followed.clone();
    // The block is slow, so that its first pages go out before it is told.
    it.block_after(3, |hit| captcha(hit).delay(Duration::from_millis(150)));
    it.site.set_with("/p0", move |_| match flag.load(Relaxed) {
        true => real("/p0"),
        false => Reply::status(503).header("Retry-After", 1),
    });
    let crawl = workdir.start(&format!("crawl {} --delay 0 --max-wait 3s --retries 200", it.site.url("/")));
    wait_until("the crawl runs", || !it.site.hits().of("/p0").is_empty());
    let follower = workdir.start("export --follow --content text");
    wait_until("it is followed", || follower.output()[0].contains("REAL"));
    is_followed.store(true, Relaxed);
    crawl.wait().exits(3);

    let rows = follower.wait().exits(0).json();
    let index: std::collections::HashMap<_, _> =
        rows.iter().map(|row| (&row["url"], &row["content"])).collect();
    let kept: Vec<_> = index.values().filter_map(|content| content.as_str()).collect();
    assert!(kept.len() >= 3 && kept.iter().all(|text| text.contains("REAL")), "{kept:?}");
}
