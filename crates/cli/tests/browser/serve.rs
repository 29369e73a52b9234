//! `serve`.

use std::io::{Read, Write};
use std::net::TcpListener;

use frontier_testweb::{Reply, Site};

use crate::client::Client;
use crate::support::{Running, Workdir, wait_until};

fn mirrored() -> (Workdir, Site) {
    let workdir = Workdir::new();
    let site = Site::start();
    site.set("/", Reply::page(["/caf%C3%A9%20menu?day=1", "/film.mp4", "/packed.bin", "/old", "/gone"]));
    site.set("/caf%C3%A9%20menu?day=1", Reply::html("<p>Soup").gzip().header("Set-Cookie", "a=1"));
    site.set("/film.mp4", Reply::bytes("video/mp4", film()));
    site.set("/packed.bin", Reply::bytes("video/mp4", film()).gzip().chunked(999));
    site.set("/old", Reply::redirect(site.url("/film.mp4#t=3")).with_status(301));
    site.set("/gone", Reply::html("<p>Sold out").with_status(410));
    workdir.run(&format!("mirror --delay 0 {}", site.url("/"))).exits(0);
    (workdir, site)
}

fn film() -> Vec<u8> {
    let mut bytes = vec![0; 600_000];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    bytes
}

pub(crate) fn serve(workdir: &Workdir, flags: &str) -> (Running, Client) {
    let mut server = workdir.start(&format!("serve {flags}"));
    let client = Client::announced_by(&mut server, 0);
    (server, client)
}

/// The server and the target of a local URL.
fn split(url: &str) -> (Client, &str) {
    let rest = url.strip_prefix("http://").unwrap();
    let (address, target) = rest.split_at(rest.find('/').unwrap());
    assert!(address.starts_with("127.0.0.1:"), "{url}");
    (Client(address.into()), target)
}

fn links(page: &str) -> Vec<String> {
    page.split("=\"")
        .skip(1)
        .filter(|it| it.starts_with("http"))
        .map(|it| it.split('"').next().unwrap().into())
        .collect()
}

#[test]
fn one_site_answers_at_its_own_paths() {
    let (workdir, site) = mirrored();
    let (server, client) = serve(&workdir, "--listen 0");
    assert_eq!(server.output()[0], client.url("/\n"));
    assert_eq!(client.get("/").body, Client(site.address().to_string()).get("/").body);
    let menu = client.get("/caf%C3%A9%20menu?day=1");
    assert!(
        menu.text().ends_with("<p>Soup") && menu.header("content-type").unwrap().starts_with("text/html")
    );
    assert_eq!([menu.header("set-cookie"), menu.header("content-encoding")], [None, None]);
    assert!(menu.header("content-security-policy").unwrap().starts_with("default-src 'self' "));
    assert_eq!(client.get("/caf%C3%A9%20menu?day=2").status, 404);

    let old = client.get("/old");
    assert_eq!((old.status, old.header("location")), (302, Some(&*client.url("/film.mp4#t=3"))));
    let gone = client.get("/gone");
    assert!(gone.status == 410 && gone.text().ends_with("Sold out"));
    assert_eq!(client.ask("GET", "/", "Service-Worker: script\r\n").status, 403);
    client.assert_guarded("/");
}

#[test]
fn the_root_leads_to_the_folder_that_was_crawled() {
    let (workdir, site) = (Workdir::new(), Site::start());
    workdir.crawl(&site.set("/docs/?v=2", Reply::html("<p>Hello")).url("/docs/?v=2"));
    let (_server, client) = serve(&workdir, "--listen 0");
    assert_eq!(client.get("/").header("location"), Some(&*client.url("/docs/?v=2")));
}

#[test]
fn ranges_and_validators_are_honoured() {
    let (workdir, _site) = mirrored();
    let (_server, client) = serve(&workdir, "--port 0");
    for path in ["/film.mp4", "/packed.bin"] {
        let ask = |header: &str| client.ask("GET", path, &format!("{header}\r\n"));
        assert!(client.get(path).body == film());
        let part = ask("Range: bytes=1000-1999");
        assert_eq!((part.status, part.header("content-range")), (206, Some("bytes 1000-1999/600000")));
        assert_eq!(part.body, film()[1000..2000]);
        assert_eq!(ask("Range: bytes=-10").body, film()[599_990..]);
        assert!(ask("Range: bytes=300000-99999999").body == film()[300_000..]);
        assert_eq!(ask("Range: bytes=600000-").status, 416);
        for whole in ["Range: bytes=0-1,5-6", "Range: lines=1-2", "Range: bytes=0-1\r\nIf-Range: \"other\""] {
            assert_eq!(ask(whole).status, 200, "{whole}");
        }
        assert_eq!(ask(&format!("If-Modified-Since: {}", part.header("last-modified").unwrap())).status, 304);
        assert_eq!(client.ask("HEAD", path, "").header("content-length"), Some("600000"));
    }
}

#[test]
fn large_files_stream_and_clients_that_stop_reading_lock_nobody_out() {
    let (workdir, site) = (Workdir::new(), Site::start());
    site.set("/large.bin", Reply::bytes("video/mp4", vec![0; 1 << 20]).repeated(16));
    workdir.crawl(&site.url("/large.bin"));
    let (_server, client) = serve(&workdir, "--listen 0");
    let stall = |_| {
        let mut stream = client.connect();
        stream.write_all(b"GET /large.bin HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
        stream.read_exact(&mut [0; 1000]).unwrap();
        stream
    };
    let _stalled = Vec::from_iter((0..64).map(stall));
    let end = client.ask("GET", "/large.bin", "Range: bytes=-4\r\n");
    assert_eq!((end.status, end.body), (206, vec![0; 4]));
}

#[test]
fn nothing_but_the_archive_is_served() {
    let (workdir, site) = mirrored();
    let (_server, client) = serve(&workdir, "--listen 0");
    let requests = site.hits().len();
    let whole = format!("/{}", workdir.path("crawl/crawl.jsonl").display());
    let unsaved = format!("/.frontier/http/{}/unsaved", site.address());
    for path in [
        "/../crawl.jsonl",
        "/..%2fcrawl.jsonl",
        "/.frontier/",
        "/.frontier/file/etc/passwd",
        "/%00",
        "/%ff",
        &whole,
        &unsaved,
    ] {
        assert_eq!(client.get(path).status, 404, "{path}");
    }
    assert_eq!(site.hits().len(), requests);
}

#[test]
fn other_hosts_assets_are_served_and_links_that_leave_stop_at_a_page() {
    let (workdir, site, cdn, other) = (Workdir::new(), Site::start(), Site::start(), Site::start());
    let page =
        format!(r#"<link rel=stylesheet href="{}"><a href="{}">"#, cdn.url("/a.css"), other.url("/x?y"));
    site.set("/", Reply::html(page + &format!(r#"<iframe src="{}"></iframe>"#, cdn.url("/frame"))));
    cdn.set("/a.css", Reply::bytes("text/css", "p { background: url(/b.png) }"));
    cdn.set("/b.png", Reply::bytes("image/png", "picture")).set("/frame", Reply::html("<p>Framed"));
    workdir.run(&format!("mirror --delay 0 --allow-private {}", site.url("/"))).exits(0);

    // A frame's host is no second site.
    let (_server, client) = serve(&workdir, "--listen 0");
    let [sheet, link, frame] = &links(client.get("/").text())[..] else { panic!() };
    assert_eq!(*sheet, client.url(&format!("/.frontier/http/{}/a.css", cdn.address())));
    assert!(client.get(split(sheet).1).text().contains("url(/b.png)"));
    let picture = client.ask("GET", "/b.png", &format!("Referer: {sheet}\r\n"));
    assert_eq!(client.get(split(picture.header("location").unwrap()).1).text(), "picture");

    let (framed, target) = split(frame);
    assert!(framed.0 != client.0 && framed.get(target).text().ends_with("Framed"));
    let (front, target) = split(link);
    let stop = front.get(target);
    assert!(front.0 != client.0 && stop.status == 404);
    assert_eq!(links(stop.text()), [other.url("/x?y")]);
}

#[test]
fn feeds_and_playlists_are_pointed_here_but_a_file_that_the_reader_opens_is_not() {
    let (workdir, site) = (Workdir::new(), Site::start());
    let (live, paths) = (site.url(""), ["/feed", "/list.m3u8", "/data.json"]);
    let feed = format!("<?xml version='1.0'?><?xml-stylesheet href='{live}/a.xsl'?><rss/>");
    site.set("/feed", Reply::bytes("application/rss+xml", feed));
    site.set(
        "/list.m3u8",
        Reply::bytes("application/x-mpegurl", format!("#EXTM3U\n#EXTINF:2,\n{live}/0.ts\n#EXT-X-ENDLIST")),
    );
    site.set("/data.json", Reply::bytes("application/json", format!("[\"{live}/a\"]")));
    workdir.crawl(&paths.map(|path| site.url(path)).join(" "));
    let (_server, client) = serve(&workdir, "--listen 0");
    for path in paths {
        let answer = client.get(path);
        assert!(answer.text().contains(&client.url("/")) && !answer.text().contains(&live), "{path}");
    }
    assert!(client.ask("GET", "/data.json", "Sec-Fetch-Dest: document\r\n").text().contains(&live));
}

#[test]
fn several_sites_get_an_origin_each_and_cannot_read_each_other() {
    let (workdir, sites) = (Workdir::new(), [Site::start(), Site::start()]);
    for site in &sites {
        site.set("/", Reply::html(format!("<a href=/open></a><a href=/own></a>{}", site.address())));
        site.set("/open", Reply::bytes("application/json", "1").header("Access-Control-Allow-Origin", "*"));
        site.set("/own", Reply::bytes("application/json", "2"));
    }
    workdir.crawl(&format!("{} {}", sites[0].url("/"), sites[1].url("/")));
    let (server, front) = serve(&workdir, "--listen 0");
    let origins = links(front.get("/").text());
    let origin_of = |site: &Site| {
        let shows = |url: &&String| split(url).0.get("/").text().ends_with(&site.address().to_string());
        let url = origins.iter().find(shows).unwrap();
        assert!(server.output()[0].contains(&format!("\n{url}  {}\n", site.url("/"))));
        split(url).0
    };
    let [first, second] = sites.each_ref().map(origin_of);
    let fetch = |path: &str| {
        first.ask(
            "GET",
            &format!("/.frontier/http/{}{path}", sites[1].address()),
            "Sec-Fetch-Dest: empty\r\n",
        )
    };
    assert_eq!(fetch("/open").text(), "1");
    for path in ["/", "/own"] {
        assert_eq!(fetch(path).header("location"), Some(&*second.url(path)));
    }
    front.assert_guarded("/");
    second.assert_guarded("/");
}

#[test]
fn it_serves_what_a_running_crawl_has_so_far() {
    let (workdir, site) = (Workdir::new(), Site::start());
    site.set("/", Reply::page(["/slow"])).set("/slow", Reply::silent());
    let crawl = workdir.start(&format!("mirror --delay 0 {}", site.url("/")));
    wait_until("the crawl hangs", || !site.hits().of("/slow").is_empty());
    let (_server, client) = serve(&workdir, "--listen 0");
    wait_until("the first page is served", || client.get("/").text().contains("/slow"));
    assert_eq!(client.get("/slow").status, 404);

    crawl.kill();
    site.set("/slow", Reply::html("<p>At last"));
    workdir.run("mirror").exits(0);
    wait_until("the second page is served", || client.get("/slow").text().ends_with("At last"));

    let then = jiff::Timestamp::now();
    site.set("/slow", Reply::html("<p>Closed"));
    workdir.run("mirror --refresh").exits(0);
    wait_until("the change is served", || client.get("/slow").text().ends_with("Closed"));
    assert!(
        serve(&workdir, &format!("--listen 0 --as-of {then}")).1.get("/slow").text().ends_with("At last")
    );
}

#[test]
fn no_archive_and_a_port_in_use_are_explained() {
    let site = Site::start();
    site.set("/", Reply::html("<p>Hello"));
    let workdir = Workdir::new();
    workdir.run("serve --listen 0").exits(1).says("holds no crawl");
    workdir.crawl(&format!("--no-warc {}", site.url("/")));
    workdir.run("serve --listen 0").exits(1).says("--no-warc");

    workdir.crawl(&format!("--no-warc --mirror --dir copy {}", site.url("/")));
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    workdir
        .run(&format!("serve --dir copy --listen {}", taken.local_addr().unwrap()))
        .exits(1)
        .says("the port is in use");
    assert!(serve(&workdir, "--dir copy --listen 0").1.get("/").text().ends_with("Hello"));
}
