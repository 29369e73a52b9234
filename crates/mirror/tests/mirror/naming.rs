//! The names of files.

use std::collections::HashMap;

use crate::*;

/// The path that a URL gets in an empty copy, with each tag as `~TAG`.
fn name_of(url: &str, content_type: &str, body: &str) -> String {
    let mut site = Site::new();
    site.add(url, &format!("200 OK\r\nContent-Type: {content_type}"), body);
    site.build();
    let name = site.files().into_keys().next().unwrap();
    let mut parts = name.trim_start_matches("s.test/").split('~');
    let first = parts.next().unwrap().to_owned();
    parts.fold(first, |name, part| name + "~TAG" + &part[8..])
}

#[test]
fn names_read_like_their_urls() {
    for (url, name) in [
        ("/", "index.html"),
        ("/news/", "news/index.html"),
        ("/News/One.HTM", "News/One.HTM"),
        ("/?p=1&q=2", "index@p=1&q=2.html"),
        ("/a.php?id=7", "a.php@id=7.html"),
        ("/a.html?id=7", "a@id=7.html"),
        ("/me/a%20b", "me/a b.html"),
        ("/caf%C3%A9/हिन्दी", "café/हिन्दी.html"),
        ("/a:b", "a_b~TAG.html"),
        ("/.git/con.x", "_git~TAG/_con.x~TAG.html"),
        ("http://s.test//a", "~TAG/a.html"),
        ("http://[::1]:81/", "[__1]+81~TAG/index.html"),
    ] {
        assert_eq!(name_of(url, "text/html", ""), name);
    }
}

#[test]
fn names_end_as_their_type_needs() {
    for (url, content_type, body, name) in [
        ("a.css?v=2", "text/css", "", "a@v=2.css"),
        ("a.php", "TEXT/CSS; charset=utf-8", "", "a.php.css"),
        ("a.png", "text/html", "", "a.png.html"),
        ("a.html", "application/xhtml+xml", "", "a.html.xhtml"),
        ("a.svgz", "image/svg+xml", "", "a.svgz.svg"),
        ("a", "application/javascript", "", "a.js"),
        ("a.mjs", "text/javascript", "", "a.mjs"),
        ("a.js", "text/plain", "", "a.js"),
        ("a", "image/jpeg", "", "a.jpg"),
        ("a.JPEG", "image/jpeg", "", "a.JPEG"),
        ("a.aspx", "image/webp", "", "a.aspx.webp"),
        ("a", "application/pdf", "", "a.pdf"),
        ("a", "application/json", "", "a.json"),
        ("a", "application/hal+json", "", "a.json"),
        ("a", "font/woff2", "", "a.woff2"),
        ("a.xml", "application/rss+xml", "", "a.xml"),
        ("a.xml", "application/atom+xml", "", "a.xml"),
        ("a", "video/mp4", "", "a.mp4"),
        ("LICENSE", "text/plain", "", "LICENSE.txt"),
        ("a.csv", "text/plain", "", "a.csv"),
        ("a.html", "text/plain", "<script>", "a.html.txt"),
        ("a.html", "application/octet-stream", "<script>", "a.html.bin"),
        ("a.whl", "application/octet-stream", "", "a.whl"),
        ("a.cbz", "application/zip", "", "a.cbz"),
        ("a.m4s", "video/mp4", "", "a.m4s"),
        ("a.zig", "text/plain", "", "a.zig"),
        ("a.php", "application/zip", "", "a.php.zip"),
        ("ann.lee", "image/png", "", "ann.lee.png"),
        ("v1.2", "application/zip", "", "v1.2.zip"),
        ("a", "*/*", "", "a"),
        ("a", "", "<!DOCTYPE html>", "a.html"),
        ("a", "text/xml", "<?xml version=\"1.0\"?><svg/>", "a.svg"),
        ("a", "text/xml", "<html/>", "a.xhtml"),
        ("a", "text/xml", "<feed/>", "a.xml"),
    ] {
        assert_eq!(name_of(url, content_type, body), name, "{content_type}");
    }
    for (name, media_type) in
        [("a.html", "text/html"), ("a.SVG", "image/svg+xml"), ("a", "application/octet-stream")]
    {
        assert_eq!(frontier_mirror::media_type(Path::new(name)), media_type);
    }
}

/// Texts that some file system refuses, or takes for one another.
const PIECES: &str = "a A a.html A.HTML index index.html . .. %2e%2e%2f %2F %5C %00 %0A %20 %ff %25 %23 %3F : * | \" < ~1 \
                      @ _ + ? ? & con NUL.txt com1 LPT%C2%B9 aux%20.x é É e%CC%81 ß ss ẞ K k %E2%84%AA ı i İ σ ς \
                      %E2%80%8D %E2%80%AE 한 %E1%84%92%E1%85%A1%E1%86%AB 😀 / / / / / / / /";

fn hostile_url(random: &mut fastrand::Rng) -> Url {
    let pieces: Vec<_> = PIECES.split_whitespace().collect();
    let origins = [
        "http://s.test",
        "https://s.test",
        "http://s.test.",
        "http://s.test:81",
        "http://s.test+81",
        "http://con",
    ];
    let mut url = format!("{}/", random.choice(origins).unwrap());
    for _ in 0..random.usize(..5) {
        let times = if random.u8(..20) == 0 { random.usize(..300) } else { 1 };
        url += &random.choice(&pieces).unwrap().repeat(times);
    }
    url.parse().unwrap()
}

fn assert_portable(path: &str) {
    assert!(path.len() <= 200, "{path}");
    for part in path.split('/') {
        let stem = part.split('.').next().unwrap().trim_end().to_lowercase();
        assert!(!["", "con", "nul", "aux", "com1", "lpt¹"].contains(&stem.as_str()), "{path}");
        assert!(!part.ends_with(['.', ' ']), "{path}");
        assert!(
            !part.contains(|c: char| c.is_control() || "<>:\"\\|?*\u{200d}\u{202e}".contains(c)),
            "{path}"
        );
    }
}

fn as_macos_compares(path: &str) -> String {
    let composed = path.replace("e\u{301}", "é").replace("\u{1112}\u{1161}\u{11ab}", "한");
    composed.to_lowercase().to_uppercase()
}

#[test]
fn hostile_urls_get_portable_files_of_their_own_that_never_move() {
    let (mut random, mut site) = (fastrand::Rng::with_seed(5), Site::new());
    let mut urls: Vec<Url> = Vec::new();
    let mut earlier = Vec::new();
    for _run in 0..2 {
        for _ in 0..700 {
            let url = hostile_url(&mut random);
            if !urls.contains(&url) {
                let head = random.choice([HTML, HTML, TEXT, "200 OK"]).unwrap();
                site.add(url.as_str(), head, format!("mark {}.", urls.len()));
                urls.push(url);
            }
        }
        let links: String =
            urls.iter().map(|url| format!("<a href=\"{}\">", url.as_str().replace('&', "&amp;"))).collect();
        site.add("all/links", HTML, links);
        assert_eq!(site.build().files as usize, urls.len() + 1);

        let targets = hrefs(&site.path("all/links.html"));
        assert_eq!(targets.len(), urls.len());
        for (number, target) in targets.iter().enumerate() {
            let file = target.to_file_path().unwrap_or_else(|()| panic!("{target} is not saved"));
            assert!(
                fs::read_to_string(&file).unwrap().ends_with(&format!("mark {number}.")),
                "{}",
                urls[number]
            );
            assert!(file.canonicalize().unwrap().starts_with(site.root().canonicalize().unwrap()));
        }
        assert!(targets.starts_with(&earlier));
        earlier = targets;
    }

    let (files, mut spellings) = (site.files(), HashMap::new());
    assert_eq!(files.len(), urls.len() + 1);
    for path in files.keys() {
        assert_portable(path);
        for end in path.match_indices('/').map(|(at, _)| at).chain([path.len()]) {
            assert_eq!(
                *spellings.entry(as_macos_compares(&path[..end])).or_insert(&path[..end]),
                &path[..end]
            );
        }
    }
    fs::remove_dir_all(site.root()).unwrap();
    site.warcs.reverse();
    site.build();
    assert!(site.files() == files, "a build from nothing differs");
}

#[test]
fn a_page_that_changes_type_frees_no_name_for_another() {
    let mut site = Site::new();
    site.add("a.html", HTML, "");
    site.add("a.html/b.txt", TEXT, "");
    site.build();
    let before = site.files();
    site.add("a.html", "200 OK\r\nContent-Type: application/pdf", "");
    site.build();
    assert!(site.files().keys().filter(|name| !before.contains_key(*name)).eq(["s.test/a.html.pdf"]));
}

#[test]
fn a_binary_file_that_is_sent_as_html_keeps_its_bytes_and_gets_its_real_ending() {
    let (png, zip) = (&b"\x89PNG\r\n\x1a\n\0<a href=x>"[..], &b"PK\x03\x04\x14\0\0\0"[..]);
    for (url, body, name) in [
        ("logo.png", png, "logo.png"),
        ("image.php", png, "image.php.png"),
        ("get", &b"%PDF-1.4\n%\xe2"[..], "get.pdf"),
        ("a.html", zip, "a.html.zip"),
        ("a.docx", zip, "a.docx"),
    ] {
        let mut site = Site::new();
        site.add(url, HTML, body);
        assert_eq!(site.build().entry, None);
        assert_eq!(fs::read(site.path(name)).unwrap(), body);
    }
}

fn sent_as(name: &str) -> String {
    format!("200 OK\r\nContent-Type: application/octet-stream\r\nContent-Disposition: attachment; {name}")
}

#[test]
fn a_suggested_name_is_used_and_stays_in_a_folder_of_its_own() {
    for (parameter, name) in [
        ("filename=\"a; b.xls\"", "a; b.xls"),
        ("filename=no; filename*=UTF-8''%E5%86%99.xls", "写.xls"),
        ("filename*=iso-8859-1'en'%E9.xls", "é.xls"),
        ("filename=../../../a.xls", "a.xls"),
        ("filename=\"C:\\x\\a.xls\"", "a.xls"),
        ("filename*=UTF-8''..%2F..%5C.profile", "profile"),
        ("filename=index.html", "index.html.bin"),
    ] {
        let mut site = Site::new();
        site.add("get?id=7", &sent_as(parameter), "");
        site.build();
        assert_eq!(Vec::from_iter(site.files().into_keys()), [format!("s.test/get@id=7/{name}")]);
    }
    let mut site = Site::new();
    site.add("d/a.xls", "200 OK", "the page's own");
    for (number, name) in
        ["a.xls", "..", "%2e%2e", "%252e%252e%252f", "con", "a%00:b", &"x".repeat(999)].iter().enumerate()
    {
        site.add(
            &if number == 0 { "d".into() } else { format!("e/{number}") },
            &sent_as(&format!("filename={name}")),
            "",
        );
    }
    assert_eq!((site.build().files, site.files().len()), (8, 8));
    assert_eq!(site.text("d/a.xls"), "the page's own");
    site.files().keys().for_each(|path| assert_portable(path));
}

#[test]
fn a_later_header_moves_no_file() {
    let mut site = Site::new();
    site.add("a", &sent_as("filename=monday.xls"), "old");
    site.add("a", &sent_as("filename=tuesday.xls"), "new");
    site.add("b", &sent_as(""), "old");
    site.add("b", &sent_as("filename=b.xls"), "new");
    site.build();
    assert_eq!([site.text("a/monday.xls"), site.text("b")], ["new", "new"]);
}

#[test]
fn the_files_of_format_1_keep_their_names() {
    let mut site = Site::new();
    let add_files = |site: &mut Site, body| {
        site.add("a.cbz", "200 OK\r\nContent-Type: application/zip", body);
        site.add("get", &sent_as("filename=b.xls"), body);
    };
    add_files(&mut site, "old");
    site.close_file();
    let block = "software: frontierbot/0.1.0\r\n";
    let fields =
        format!("WARC-Type: warcinfo\r\nWARC-Date: 2020-01-01T00:00:00Z\r\nContent-Length: {}", block.len());
    let bytes = fs::read(&site.warcs[0]).unwrap();
    let mut first = flate2::bufread::GzDecoder::new(&bytes[..]);
    std::io::copy(&mut first, &mut std::io::sink()).unwrap();
    site.warcs[0] = site.dir.path().join("old.warc.gz");
    fs::write(
        &site.warcs[0],
        [&gzip(format!("WARC/1.1\r\n{fields}\r\n\r\n{block}\r\n\r\n")), first.into_inner()].concat(),
    )
    .unwrap();

    add_files(&mut site, "new");
    site.add("c.cbz", "200 OK\r\nContent-Type: application/zip", "");
    site.build();
    assert_eq!(Vec::from_iter(site.files().into_keys()), ["s.test/a.cbz.zip", "s.test/c.cbz", "s.test/get"]);
    assert_eq!(site.text("get"), "new");
}

#[test]
fn a_file_has_the_date_of_its_server() {
    let mut site = Site::new();
    site.add("a", &format!("{HTML}\r\nLast-Modified: Sun, 09 Sep 2001 01:46:40 GMT"), "");
    site.add("b", &format!("{HTML}\r\nLast-Modified: Fri, 31 Dec 9999 00:00:00 GMT"), "");
    site.build();
    let date = |name| site.path(name).metadata().unwrap().modified().unwrap();
    assert_eq!(date("a.html"), UNIX_EPOCH + Duration::from_secs(1_000_000_000));
    assert!(date("b.html") < SystemTime::now() + Duration::from_secs(60));
}
