use crate::support::{Finished, Running, Workdir};
use crate::{asked, fan};

#[test]
fn bad_input_names_its_cause_and_creates_nothing() {
    let workdir = Workdir::new();
    workdir
        .write("empty.txt", "# none\n")
        .write("bad.txt", "ftp://127.0.0.1/\n")
        .write("ok.txt", "http://127.0.0.1:1/");
    workdir.write("typo.toml", "max-page = 5").write("cookies.txt", "# Netscape\nnot a cookie\n");
    for (arguments, code, cause) in [
        ("", 1, "no seeds"),
        ("missing.txt", 1, "cannot read missing.txt"),
        ("empty.txt", 1, "empty.txt is empty"),
        ("bad.txt", 1, "line 1: skipped ftp://127.0.0.1/"),
        ("http://[bad", 2, "no valid URL"),
        ("ok.txt --delay soon", 2, "--delay: \"soon\" is no duration"),
        ("ok.txt --delay -1", 2, "no duration"),
        ("ok.txt --max-body big", 2, "no size"),
        ("ok.txt --concurrency 0", 2, "more than 0"),
        ("ok.txt --scope world", 2, "prefix"),
        ("ok.txt --exclude (", 2, "regular expression, such as \\.pdf$, not (: unclosed group"),
        ("ok.txt --user-agent /1", 2, "user agent"),
        ("ok.txt --header nocolon", 2, "Name: value"),
        ("ok.txt --user ann", 2, "FRONTIER_PASSWORD"),
        ("ok.txt --cookies cookies.txt", 2, "line 2"),
        ("ok.txt --ca-file missing.pem", 2, "missing.pem"),
        ("ok.txt --config typo.toml", 2, "did you mean \"max-pages\""),
        ("ok.txt --config missing.toml", 2, "missing.toml"),
        ("ok.txt --store mysql://x", 2, "postgres://"),
        ("ok.txt --dir ok.txt", 1, "is a file"),
        ("ok.txt --dir ok.txt/under", 1, "cannot create ok.txt/under"),
    ] {
        workdir.run(&format!("crawl {arguments}")).exits(code).says(cause);
        assert!(!workdir.path("crawl").exists(), "{arguments}");
    }
}

#[test]
fn what_other_crawlers_take_gets_a_hint() {
    let workdir = Workdir::new();
    workdir.crawl(&fan(&[]).url("/"));
    workdir.write("urls.txt", "/a");
    for (arguments, hint) in [
        ("crawl --ignore-robots", "always obeyed"),
        ("crawl --limit 2", "--max-pages"),
        ("resume", "`frontier crawl`"),
        ("http://127.0.0.1:1/", "frontier crawl http://127.0.0.1:1/"),
        ("verify crawl", "--dir crawl"),
        ("robots check urls.txt urls.txt", "< urls.txt"),
    ] {
        workdir.run(arguments).exits(2).says(hint);
    }
}

#[test]
fn an_output_replaces_only_a_file_of_its_kind() {
    let workdir = Workdir::new();
    workdir.crawl(&fan(&[]).url("/"));
    workdir.write("notes.txt", "mine");
    for command in ["pack", "report"] {
        workdir.run(&format!("{command} -o notes.txt")).exits(2).says("notes.txt exists");
        (0..2).for_each(|_| _ = workdir.run(&format!("{command} -o {command}.out")).exits(0));
    }
    assert_eq!(std::fs::read_to_string(workdir.path("notes.txt")).unwrap(), "mine");
}

#[test]
fn seeds_come_from_files_urls_and_the_standard_input() {
    let workdir = Workdir::new();
    let site = fan(&[]);
    let file = format!("Name;URL\r\nA;{}\r\nB;nonsense\r\n", site.url("/a"));
    workdir.write("seeds.csv", &file);
    let mut command = workdir.command(&format!("crawl --delay 0 seeds.csv - {}", site.url("/c")));
    Finished::with_input(&mut command, site.url("/b")).exits(0).says("seeds.csv, line 3");
    assert_eq!(asked(&site), ["/a", "/b", "/c"]);
    assert_eq!(std::fs::read_to_string(workdir.path("seeds.csv")).unwrap(), file);
}

#[test]
fn flags_win_over_the_file_which_may_name_the_folder() {
    let workdir = Workdir::new();
    let site = fan(&["/a", "/b"]);
    workdir.write("c.toml", "\u{feff}dir = 'here'\r\nexclude = ['/a']\r\nmax_pages = 1\r\n");
    workdir.crawl(&format!("{} --config c.toml --max-pages 9", site.url("/")));
    assert_eq!(asked(&site), ["/", "/b"]);
    assert!(workdir.path("here/crawl.jsonl").exists());
}

#[test]
fn strangers_seeds_are_refused_and_nothing_is_stored() {
    let workdir = Workdir::new();
    let site = fan(&["/a"]);
    let stranger = fan(&[]);
    workdir.crawl(&format!("{} --max-pages 1", site.url("/")));
    workdir
        .run(&format!("crawl {} --max-pages 9", stranger.url("/")))
        .exits(1)
        .says("--dir")
        .says("frontier add");
    workdir.crawl("");
    assert_eq!((asked(&site), stranger.hits().len()), (vec!["/".into()], 0));
}

#[test]
fn logs_go_to_the_standard_error_and_quiet_silences_the_rest() {
    let workdir = Workdir::new();
    let site = fan(&[]);
    let finished = workdir.crawl(&format!("{} -vv --log-format json --json", site.url("/")));
    assert_eq!(finished.json()[0]["overview"]["totals"]["fetched"], 1);
    let logs: Vec<serde_json::Value> =
        finished.err.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(logs.iter().any(|line| line["fields"]["url"] == site.url("/")));
    let finished = workdir.crawl("--quiet");
    assert_eq!(finished.out + &finished.err, "");
}

#[test]
fn rust_log_wins_over_the_flags_but_hides_no_failure() {
    let workdir = Workdir::new();
    let site = fan(&[]);
    let run =
        |arguments: &str, filter| Running::of(workdir.command(arguments).env("RUST_LOG", filter)).wait();
    run("status", "off").exits(1).says("holds no crawl");
    let finished = run(&format!("crawl {} --delay 0 -q", site.url("/")), "frontier=debug").exits(0);
    assert!(finished.err.contains(&site.url("/robots.txt")), "{}", finished.err);
}
