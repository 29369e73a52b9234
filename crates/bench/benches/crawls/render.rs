//! An application that scripts build, rendered by frontier and by a plain Playwright script in the same browser.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use frontier_browser::{Program, affordable_browsers};
use frontier_testweb::{Reply, Site};
use rustix::process::{WaitOptions, getpid, set_child_subreaper, wait};
use serde_json::json;

use crate::process::Job;

const PAGES: usize = 200;

const SHELL: &str = "<!doctype html><title>Shop</title><link rel=stylesheet href=/app.css><div id=app></div>
    <script src=/vue.js></script><script src=/app.js></script>";

const APP: &str = "fetch('/api' + location.pathname).then(answer => answer.json()).then(page => Vue.createApp({
    data: () => page,
    template: `<h1>Article {{number}} is built</h1><nav><a v-for='link in links' :href='link'>{{link}}</a></nav>
        <p v-for='text in texts'>{{text}}</p>`,
}).mount('#app'))";

/// What `just bench` or `.ci/tools` has installed from npm.
fn modules() -> PathBuf {
    let usual = || PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../../target/tools");
    std::env::var_os("FRONTIER_TOOLS").map_or_else(usual, PathBuf::from).join("node/node_modules")
}

fn application() -> Site {
    let vue = fs::read(modules().join("vue/dist/vue.global.prod.js")).expect("`just bench` installs Vue");
    let cached =
        |media_type, body: Vec<u8>| Reply::bytes(media_type, body).header("Cache-Control", "max-age=3600");
    let site = Site::start();
    site.set("/vue.js", cached("text/javascript", vue)).set("/app.js", cached("text/javascript", APP.into()));
    site.set("/app.css", cached("text/css", "body { font: 16px/1.5 sans-serif } a { margin: 1em }".into()));
    site.fallback(|hit| {
        match (hit.target.strip_prefix("/api/p/").map(str::parse::<usize>), hit.target.starts_with("/p/")) {
            (Some(Ok(number)), _) => {
                let mut random = fastrand::Rng::with_seed(number as u64);
                let mut letter = || if random.usize(..6) == 0 { ' ' } else { random.lowercase() };
                let texts: Vec<String> = (0..20).map(|_| (0..400).map(|_| letter()).collect()).collect();
                let links: Vec<_> =
                    (1..=10).map(|step| format!("/p/{}", (number * 10 + step) % PAGES)).collect();
                Reply::bytes(
                    "application/json",
                    json!({"number": number, "links": links, "texts": texts}).to_string(),
                )
            }
            (_, true) => Reply::html(SHELL),
            _ => Reply::status(404),
        }
    });
    site
}

/// A field of `/proc/PID/stat`, counted from the one after the name.
fn stat(pid: &str, field: usize) -> Option<u64> {
    fs::read_to_string(format!("/proc/{pid}/stat"))
        .ok()?
        .rsplit_once(") ")?
        .1
        .split(' ')
        .nth(field)?
        .parse()
        .ok()
}

fn cpu_of_children() -> f64 {
    (stat("self", 13).unwrap() + stat("self", 14).unwrap()) as f64
        / rustix::param::clock_ticks_per_second() as f64
}

/// The memory of all our descendants, with each shared page counted once.
fn megabytes_of_children() -> f64 {
    let own = u64::from(std::process::id());
    let is_ours = |pid: &u64| {
        std::iter::successors(Some(*pid), |pid| stat(&pid.to_string(), 1)).skip(1).any(|it| it == own)
    };
    let pids =
        fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let kibibytes = |pid: u64| {
        let rollup = fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).ok()?;
        rollup.split_once("Pss:")?.1.split_whitespace().next()?.parse::<f64>().ok()
    };
    pids.filter(is_ours).filter_map(kibibytes).sum::<f64>() / 1024.0
}

/// Prints what it took, and gives its CPU seconds. `saved` is the folder that the rendered pages must then be in.
fn measure(name: &str, command: &mut Command, saved: PathBuf, tabs: usize) -> f64 {
    let (began, before) = (Instant::now(), cpu_of_children());
    let mut child = command.stdout(Stdio::null()).spawn().unwrap();
    let mut peak = 0.0_f64;
    while child.try_wait().unwrap().is_none() {
        peak = peak.max(megabytes_of_children());
        std::thread::sleep(Duration::from_secs(1));
    }
    assert!(child.wait().unwrap().success(), "{name} failed");
    // A browser leaves some of its processes for us to reap, and only then does their time count.
    while wait(WaitOptions::empty()).is_ok() {}
    let (wall, cpu) = (began.elapsed().as_secs_f64(), cpu_of_children() - before);
    let files =
        fs::read_dir(saved).unwrap().flatten().filter_map(|file| fs::read_to_string(file.path()).ok());
    assert_eq!(files.filter(|page| page.contains(" is built</h1>")).count(), PAGES, "{name}");
    let (each, share) = (cpu / PAGES as f64, peak / tabs as f64);
    println!(
        "  {name}: {wall:.0} s; {each:.3} CPU s a page; {peak:.0} MB at most, {share:.0} MB for each of {tabs} open pages"
    );
    cpu
}

pub(crate) fn render() {
    set_child_subreaper(Some(getpid())).unwrap();
    let (site, browser, tabs) = (application(), Program::find(None).unwrap(), affordable_browsers());
    let job = Job::new([site.url("/p/0")]);
    let mut playwright = job.command("node");
    playwright
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/crawls/playwright.cjs"))
        .env("NODE_PATH", modules());
    playwright.arg(browser.path()).args([site.url("/p/0"), tabs.to_string()]);
    let theirs = measure("Playwright", &mut playwright, job.folder().into(), tabs);
    let copy = job.folder().join("crawl/mirror").join(site.address().to_string().replace(':', "+")).join("p");
    let ours = measure(
        "frontier",
        &mut job.command("frontier crawl seeds.txt --quiet --delay 0 --mirror --render auto"),
        copy,
        tabs,
    );
    println!("  our CPU to Playwright's: {:.2}", ours / theirs);
}
