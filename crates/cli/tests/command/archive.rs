use std::fs;
use std::io::Read;
use std::path::PathBuf;

use frontier_testweb::{Reply, Site};

use crate::support::{Workdir, wait_until};
use crate::{asked, fan, leaf};

fn kept(workdir: &Workdir, url: &str) -> (usize, Option<String>) {
    let capture = workdir.captures("crawl").into_iter().rfind(|capture| capture.url == url).unwrap();
    (capture.body.len(), capture.truncated)
}

fn mirror_has(workdir: &Workdir, text: &str) -> bool {
    workdir.snapshot("crawl/mirror").values().any(|bytes| String::from_utf8_lossy(bytes).contains(text))
}

fn warcs(workdir: &Workdir) -> Vec<PathBuf> {
    frontier_archive::files(&workdir.path("crawl/warc")).unwrap()
}

fn crawled_into_several_files() -> (Workdir, Site) {
    let workdir = Workdir::new();
    let site = fan(&["/a", "/b", "/c", "/d"]);
    workdir.crawl(&format!("{} --warc-size 3KB --mirror --operator Archive --rights CC0", site.url("/")));
    assert!(warcs(&workdir).len() >= 3);
    (workdir, site)
}

#[test]
fn noarchive_drops_the_body_and_noindex_the_listing() {
    let workdir = Workdir::new();
    let site = fan(&["/private", "/unlisted"]);
    site.set("/private", Reply::html("<meta name=robots content=noarchive>SHY<a href=/next>"));
    site.set("/unlisted", leaf().header("X-Robots-Tag", "noindex"));
    workdir.crawl(&format!("{} --mirror", site.url("/"))).says("1 URL whose body was dropped for noarchive");
    site.hits().assert_fetched("/next");
    assert_eq!(kept(&workdir, &site.url("/private")), (0, Some("unspecified".into())));
    assert!(!mirror_has(&workdir, "SHY"));
    assert_eq!(workdir.logged(&site.url("/unlisted"))["flags"][0], "noindex");
    workdir.run("pack -o a.wacz").exits(0).says("2 pages");

    workdir.crawl("--legal-deposit");
    assert!(mirror_has(&workdir, "SHY"));
}

#[test]
fn filters_by_type_and_size_keep_bodies_out_but_not_links() {
    let workdir = Workdir::new();
    let site = fan(&["/small.png", "/large.png", "/film"]);
    site.set("/small.png", Reply::bytes("image/png", vec![1; 10]))
        .set("/large.png", Reply::bytes("image/png", vec![1; 9000]));
    site.set("/film", Reply::bytes("video/mp4", vec![1; 10]));
    workdir.crawl(&format!("{} --accept-type image/* --reject-larger 1KB", site.url("/")));
    let sizes = || ["/small.png", "/large.png", "/film"].map(|path| kept(&workdir, &site.url(path)).0);
    assert_eq!((sizes(), kept(&workdir, &site.url("/")).0), ([10, 0, 0], 0));
    workdir.crawl("--reject-larger none");
    assert_eq!(sizes(), [10, 9000, 0]);
}

#[test]
fn a_body_past_the_limit_is_marked_and_makes_no_file() {
    let workdir = Workdir::new();
    let site = fan(&["/long", "/packed"]);
    site.set("/long", Reply::text("LONG".repeat(1000)))
        .set("/packed", Reply::text("LONG".repeat(1000)).gzip());
    workdir
        .crawl(&format!("{} --max-body 1000 --mirror", site.url("/")))
        .says("2 URLs whose body is truncated");
    assert_eq!(kept(&workdir, &site.url("/long")), (1000, Some("length".into())));
    assert_eq!(kept(&workdir, &site.url("/packed")).1, None, "its record is whole");
    assert!(!mirror_has(&workdir, "LONG"));
    workdir.crawl("--retry-failed");
    site.hits().assert_once("/long");
    workdir.crawl("--retry-failed --max-body 1MB");
    assert_eq!(kept(&workdir, &site.url("/long")), (4000, None));
}

#[test]
fn a_body_that_broke_off_is_tried_again_on_request() {
    let workdir = Workdir::new();
    let site = fan(&["/cut"]);
    site.set("/cut", Reply::raw(&b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nWH"[..]));
    workdir.crawl(&format!("{} --retries 0 --mirror", site.url("/"))).says("--retry-failed");
    site.set("/cut", Reply::text("WHOLE"));
    workdir.crawl("--retry-failed");
    assert!(mirror_has(&workdir, "WHOLE"));
    assert_eq!(asked(&site), ["/", "/cut", "/cut"]);
}

#[test]
fn only_whole_pages_are_listed() {
    let workdir = Workdir::new();
    let site = fan(&["/empty", "/drawing"]);
    site.set("/empty", Reply::html("").with_status(204))
        .set("/drawing", Reply::bytes("image/svg+xml", "<svg/>"));
    workdir.crawl(&site.url("/"));
    workdir.run("pack -o a.wacz").exits(0).says(" 1 page.");
}

#[test]
fn a_missing_file_is_noticed_from_the_others_alone() {
    let (workdir, _site) = crawled_into_several_files();
    let file = warcs(&workdir).remove(1);
    fs::remove_file(&file).unwrap();
    ["crawl/state", "crawl/mirror"].iter().for_each(|name| fs::remove_dir_all(workdir.path(name)).unwrap());
    for command in ["pack -o a.wacz", "rebuild"] {
        workdir.run(command).exits(1).says(file.file_name().unwrap().to_str().unwrap());
    }
    assert!(mirror_has(&workdir, "A leaf") && !workdir.path("a.wacz").exists());
}

#[test]
fn a_mirror_fetches_what_scripts_name_and_a_wrong_guess_is_no_broken_link() {
    let workdir = Workdir::new();
    let site = Site::start();
    site.robots("User-agent: *\nDisallow: /no.png").set("/real.png", Reply::bytes("image/png", "x"));
    site.set(
        "/d/",
        Reply::html("<script>load('/real.png', '/wrong.png')</script><img src=/no.png><a href=/up>"),
    );
    workdir
        .run(&format!("mirror {} --delay 0 --assets scope", site.url("/d/")))
        .exits(0)
        .says("1 asset among them");
    assert_eq!(asked(&site), ["/d/", "/real.png", "/wrong.png"]);
    assert_eq!(workdir.run("export --broken").exits(0).out, "");
}

#[test]
fn a_mirror_needs_no_archive() {
    let workdir = Workdir::new();
    let site = fan(&["/a"]);
    workdir.crawl(&format!("{} --no-warc --mirror", site.url("/")));
    assert!(mirror_has(&workdir, "A leaf") && !workdir.path("crawl/warc").exists());
    workdir.crawl(&format!("{} --no-warc --dir bare", site.url("/")));
    workdir.run("pack -o a.wacz --dir bare").exits(1).says("--no-warc");
}

#[test]
fn each_file_states_its_provenance_and_the_copy_is_rebuilt_from_them_alone() {
    let (workdir, site) = crawled_into_several_files();
    for file in warcs(&workdir) {
        let mut info = String::new();
        frontier_archive::Reader::open(&file)
            .unwrap()
            .next_record()
            .unwrap()
            .unwrap()
            .read_to_string(&mut info)
            .unwrap();
        assert!(
            ["software: frontierbot/", "operator: Archive", "rights: CC0", "setting: delay=0s"]
                .iter()
                .all(|it| info.contains(it))
        );
    }
    let pages = || {
        workdir
            .snapshot("crawl/mirror")
            .into_iter()
            .filter(|(path, _)| path.extension().is_some_and(|it| it == "html"))
    };
    let (before, requests): (Vec<_>, _) = (pages().collect(), site.hits().len());
    ["crawl/state", "crawl/mirror"].iter().for_each(|name| fs::remove_dir_all(workdir.path(name)).unwrap());
    workdir.run("rebuild").exits(0);
    assert_eq!((pages().collect::<Vec<_>>(), site.hits().len()), (before, requests));
    workdir.run("verify").exits(0);
}

#[test]
fn verify_names_a_cut_altered_or_missing_file() {
    let harms: [fn(&mut Vec<u8>) -> bool; 3] = [
        |bytes| bytes.drain(bytes.len() - 9..).count() > 0,
        |bytes| bytes.iter_mut().nth_back(40).map(|byte| *byte ^= 1).is_some(),
        |_| false,
    ];
    for (harm, last) in harms.into_iter().flat_map(|harm| [(harm, false), (harm, true)]) {
        let (workdir, _site) = crawled_into_several_files();
        workdir.run("verify").exits(0).says("5 finished URLs");
        let file = warcs(&workdir).into_iter().nth_back(usize::from(!last)).unwrap();
        let mut bytes = fs::read(&file).unwrap();
        if harm(&mut bytes) { fs::write(&file, bytes) } else { fs::remove_file(&file) }.unwrap();
        workdir.run("verify").exits(1).says(file.file_name().unwrap().to_str().unwrap());
        workdir.run("pack -o a.wacz").exits(1);
        workdir.run("rebuild").exits(1);
        assert!(!workdir.path("a.wacz").exists());
    }
    let (workdir, _site) = crawled_into_several_files();
    workdir.write("crawl/index.cdxj", "").run("verify").exits(1).says("index.cdxj");
    workdir.run("rebuild").exits(0);
    workdir.run("verify").exits(0);
}

#[test]
fn a_killed_crawl_is_verified_and_packed_but_a_running_one_is_not() {
    let workdir = Workdir::new();
    let site = fan(&["/silent"]);
    site.set("/silent", Reply::silent());
    let crawl = workdir.start(&format!("crawl --delay 0 {}", site.url("/")));
    wait_until("the home page is done", || asked(&site).len() == 2);
    workdir.run("verify").exits(1).says("in use");
    crawl.kill();
    workdir.run("verify").exits(0).says("1 finished URL");
    workdir.run("pack -o a.wacz").exits(0).says("2 captures");
}

#[test]
fn an_error_page_may_say_noarchive_too() {
    let workdir = Workdir::new();
    let site = fan(&[]);
    site.set("/", Reply::html("<meta name=robots content=noarchive>secret").with_status(404));
    workdir.crawl(&site.url("/"));
    assert_eq!(workdir.logged(&site.url("/"))["flags"], serde_json::json!(["noarchive", "withheld"]));
    assert!(workdir.captures("crawl").iter().all(|it| !String::from_utf8_lossy(&it.body).contains("secret")));
}

#[test]
fn the_mirror_follows_a_location_of_raw_bytes_as_the_crawl_did() {
    let workdir = Workdir::new();
    let site = fan(&["/go"]);
    let head = b"HTTP/1.1 302 Found\r\nLocation: /caf\xe9\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";
    site.set("/go", Reply::raw(&head[..]));
    workdir.crawl(&format!("{} --mirror", site.url("/")));
    site.hits().assert_once("/caf%E9");
    let copies = workdir.snapshot("crawl/mirror").into_values();
    assert!(
        !copies.map(|it| String::from_utf8_lossy(&it).into_owned()).any(|it| it.contains(&site.url("/go")))
    );
}
