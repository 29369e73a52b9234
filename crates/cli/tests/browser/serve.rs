//! `serve`.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpListener;

use frontier_testweb::{Reply, Site};

use crate::client::Client;
use crate::support::{Running, Workdir, wait_until};

/// A mirrored site, and the path of its copy.
fn mirrored() -> (Workdir, Site, String) {
    let workdir = Workdir::new();
    let site = Site::start();
    site.set("/", Reply::page(["/caf%C3%A9%20menu", "/film.mp4"]));
    site.set("/caf%C3%A9%20menu", Reply::html("<p>Soup"));
    site.set("/film.mp4", Reply::bytes("video/mp4", film()));
    workdir.run(&format!("mirror --delay 0 {}", site.url("/"))).exits(0);
    let copy = format!("/{}", site.address()).replace(':', "+");
    (workdir, site, copy)
}

fn film() -> Vec<u8> {
    let mut bytes = vec![0; 300_000];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    bytes
}

pub(crate) fn serve(workdir: &Workdir, flags: &str) -> (Running, Client) {
    let mut server = workdir.start(&format!("serve {flags}"));
    let client = Client::announced_by(&mut server, 0);
    (server, client)
}

#[test]
fn links_lead_from_the_front_page_to_every_file() {
    let (workdir, _site, copy) = mirrored();
    let (server, client) = serve(&workdir, "--listen 0");
    assert_eq!(server.output()[0], client.url("/\n"));
    let follow = |from: &str, number: usize| {
        let page = client.get(from);
        let link = page.text().split("href=\"").nth(number).unwrap().split('"').next().unwrap();
        client.url(from).parse::<frontier_crawler::Url>().unwrap().join(link).unwrap().path().to_owned()
    };
    let home = follow("/", 1);
    let menu = client.get(&follow(&home, 1));
    let video = client.get(&follow(&home, 2));
    assert!(menu.text().ends_with("<p>Soup") && video.body == film());
    assert_eq!(
        [menu.header("content-type"), video.header("content-type")],
        [Some("text/html"), Some("video/mp4")]
    );

    let folder = client.get(&copy);
    assert_eq!((folder.status, folder.header("location")), (302, Some(&*format!("{copy}/"))));
    assert_eq!(client.get(&format!("{copy}/?query")).body, client.get(&home).body);
    client.assert_guarded(&home);
}

#[test]
fn ranges_and_validators_are_honoured() {
    let (workdir, _site, copy) = mirrored();
    let (_server, client) = serve(&workdir, "--port 0");
    let ask = |header: &str| client.ask("GET", &format!("{copy}/film.mp4"), &format!("{header}\r\n"));
    let part = ask("Range: bytes=1000-1999");
    assert_eq!((part.status, part.header("content-range")), (206, Some("bytes 1000-1999/300000")));
    assert_eq!(part.body, film()[1000..2000]);
    assert_eq!(ask("Range: bytes=-10").body, film()[299_990..]);
    assert_eq!(ask("Range: bytes=400000-").status, 416);
    assert_eq!(ask(&format!("If-Modified-Since: {}", part.header("last-modified").unwrap())).status, 304);
}

#[test]
fn huge_files_stream_and_clients_that_stop_reading_lock_nobody_out() {
    let (workdir, _site, _) = mirrored();
    fs::File::create(workdir.path("crawl/mirror/huge.bin")).unwrap().set_len(1 << 40).unwrap();
    let (_server, client) = serve(&workdir, "--listen 0");
    let stall = |_| {
        let mut stream = client.connect();
        stream.write_all(b"GET /huge.bin HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
        stream.read_exact(&mut [0; 1000]).unwrap();
        stream
    };
    let _stalled = Vec::from_iter((0..64).map(stall));
    let end = client.ask("GET", "/huge.bin", "Range: bytes=-4\r\n");
    assert_eq!((end.status, end.body), (206, vec![0; 4]));
}

#[test]
fn nothing_outside_the_mirror_is_served() {
    let (workdir, _site, copy) = mirrored();
    std::os::unix::fs::symlink(workdir.path("crawl"), workdir.path("crawl/mirror/up")).unwrap();
    let (_server, client) = serve(&workdir, "--listen 0");
    let whole = format!("/{}", workdir.path("crawl/crawl.jsonl").display());
    let below = format!("{copy}/../../crawl.jsonl");
    for path in [
        "/../crawl.jsonl",
        "/%2e%2e/crawl.jsonl",
        "/..%2fcrawl.jsonl",
        "/up/crawl.jsonl",
        "/.frontier/",
        "/%00",
        "/%ff",
        &whole,
        &below,
        &format!("/{copy}"),
    ] {
        assert_eq!(client.get(path).status, 404, "{path}");
    }
}

#[test]
fn it_serves_while_the_crawl_runs_and_shows_what_that_changed() {
    let (workdir, site, copy) = mirrored();
    let home = |client: &Client| client.get(&format!("{copy}/")).text().to_owned();
    site.set("/", Reply::silent());
    let before = site.hits().of("/").len();
    let crawl = workdir.start("mirror --refresh");
    wait_until("the refresh hangs", || site.hits().of("/").len() > before);
    let (_server, client) = serve(&workdir, "--listen 0");
    assert!(home(&client).contains("film.mp4"));

    crawl.kill();
    site.set("/", Reply::html("<p>Closed"));
    workdir.run("mirror").exits(0);
    assert!(home(&client).ends_with("<p>Closed"));
}

#[test]
fn no_mirror_and_a_port_in_use_are_explained() {
    let workdir = Workdir::new();
    let site = Site::start();
    workdir.run("serve --listen 0").exits(1).says("crawl holds no mirror").says("frontier mirror SEEDS");
    workdir.crawl(&site.set("/", Reply::html("<p>Hello")).url("/"));
    workdir.run("serve --listen 0").exits(1).says("`frontier rebuild` makes it");

    workdir.run("rebuild").exits(0);
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    workdir
        .run(&format!("serve --listen {}", taken.local_addr().unwrap()))
        .exits(1)
        .says("the port is in use");
    assert_eq!(serve(&workdir, "--listen 0").1.get("/").status, 200);
}
