//! The site to mirror: a small generated one, or the folder that `FRONTIER_SITE` names.

use std::collections::BTreeSet;
use std::fs;
use std::time::{Duration, SystemTime};

use frontier_archive::{Capture, Payload};
use frontier_testweb::{Authority, Reply, Site};

use crate::support::Workdir;

const HOME: &str = r#"<!doctype html><meta charset=utf-8><title>Harbour notes</title>
<link rel=stylesheet href="/style/main.css?v=2" crossorigin><script src="/script.js" crossorigin></script>
<h1>Harbour notes</h1><p class=tiled>Tides, boats and weather.
<p style="background: url(/images/4.bmp)"><img src="/images/10.bmp"> <img src="/logo"> <img src="/moved.bmp">
<img src="/images/20.bmp" srcset="/images/20.bmp 400w, /images/30.bmp 1200w">
<picture><source media="(min-width: 600px)" srcset="/images/40.bmp"><img src="/images/50.bmp"></picture>
<img src="/images/absent.bmp"> <img src="/drawing.svg"> <iframe src="/guide/frame.html"></iframe>
<p><a href="/guide">Guide</a> <a href="/old#tides">Tides</a> <a href="/news.html">News</a>
<a href="/packed.html">Packed</a> <a href="/latin.html">Latin</a>"#;

const FILES: [(&str, &str); 9] = [
    ("index.html", HOME),
    (
        "style/main.css",
        "@import 'more.css'; @font-face { font-family: Own; src: url(../fonts/own.woff2) }
        h1 { font-family: Own, serif } .tiled { background: url('/images/2.bmp') }",
    ),
    ("style/more.css", "body { margin: 3em; background: #eef url(../images/3.bmp) no-repeat }"),
    // Only its loading is checked, so it needs no glyphs.
    ("fonts/own.woff2", "wOF2"),
    ("script.js", "onload = () => document.body.append('Written by a script.')"),
    ("drawing.svg", "<svg xmlns='http://www.w3.org/2000/svg' width='70' height='9'><circle r='9'/></svg>"),
    (
        "guide/index.html",
        "<!doctype html><title>Guide</title><base href='/style/'><link rel=stylesheet href='main.css?v=2'>
        <h1 id=tides>Guide</h1><img src='../images/10.bmp'><a href='/'>Home</a>",
    ),
    ("guide/frame.html", "<!doctype html><title>Frame</title><img src='../images/60.bmp'>"),
    ("news.html", "<!doctype html><title>News</title><p>The ferry is late."),
];

/// A grey picture, one pixel high.
fn bitmap(width: u32) -> Vec<u8> {
    let header = [54 + 4 * width, 0, 54, 40, width, 1, 1 | 32 << 16, 0, 0, 0, 0, 0, 0];
    [b"BM", header.map(u32::to_le_bytes).as_flattened(), &vec![0x80; 4 * width as usize]].concat()
}

fn generate(site: &Site, workdir: &Workdir) {
    let images =
        [2, 3, 4, 10, 20, 30, 40, 50, 60].map(|width| (format!("images/{width}.bmp"), bitmap(width)));
    for (name, bytes) in FILES.map(|(name, text)| (name.into(), text.into())).into_iter().chain(images) {
        let name = format!("site/{name}");
        fs::create_dir_all(workdir.path(&name).parent().unwrap()).unwrap();
        workdir.write(&name, bytes);
    }
    site.serve_folder(workdir.path("site"));
    site.set("/old", Reply::redirect("/guide")).set("/moved.bmp", Reply::redirect("/images/60.bmp"));
    site.set("/logo", Reply::bytes("image/bmp", bitmap(80)));
    let pages = [
        ("/packed.html", Reply::html("<!doctype html><title>Packed</title><p>Größe").gzip().chunked(16)),
        (
            "/latin.html",
            Reply::bytes("text/html; charset=iso-8859-2", &b"<title>\xa3\xf3d\xbc</title>\xb1"[..]),
        ),
    ];
    for (path, page) in pages {
        site.set_with(path, move |hit| match hit.header("if-none-match") {
            Some(_) => Reply::status(304),
            None => page.clone().header("ETag", "\"1\""),
        });
    }
}

/// A site, and its mirror in the workdir's `crawl`.
pub(crate) struct Original {
    pub(crate) site: Site,
    pub(crate) workdir: Workdir,
    pub(crate) is_generated: bool,
}

impl Original {
    pub(crate) fn mirrored() -> Self {
        Self::mirror(Site::start(), Workdir::new(), "")
    }

    pub(crate) fn mirrored_over_http2() -> Self {
        let (authority, workdir) = (Authority::new(), Workdir::new());
        fs::copy(authority.ca_file(), workdir.path("root.pem")).unwrap();
        let original = Self::mirror(Site::behind_nginx(&authority), workdir, "--ca-file root.pem");
        assert!(original.workdir.captures("crawl").iter().all(|capture| capture.is_http2));
        original
    }

    fn mirror(site: Site, workdir: Workdir, flags: &str) -> Self {
        let folder = std::env::var_os("FRONTIER_SITE");
        match &folder {
            Some(folder) => _ = site.serve_folder(folder),
            None => generate(&site, &workdir),
        }
        // A real site's robots.txt may name a sitemap that is not on loopback.
        workdir
            .run(&format!("mirror --delay 0 --assets scope --no-sitemaps {flags} {}", site.url("/")))
            .exits(0);
        Self { site, workdir, is_generated: folder.is_none() }
    }

    /// The targets that have answered with a body, robots.txt apart, after the first `skipped` requests.
    pub(crate) fn downloads(&self, skipped: usize) -> BTreeSet<String> {
        let hits = self.site.hits().into_iter().skip(skipped);
        hits.filter(|hit| hit.status == Some(200) && hit.target != "/robots.txt")
            .map(|hit| hit.target)
            .collect()
    }

    /// Up to `most` pages: the first in order of their paths, and others evenly spread.
    pub(crate) fn pages(&self, most: usize) -> Vec<String> {
        let is_page = |path: &String| path.ends_with(".html") || path.ends_with('/');
        let pages = Vec::from_iter(self.downloads(0).into_iter().filter(is_page));
        let count = most.min(pages.len());
        assert!(count > 0, "the site has no page");
        (0..count).map(|number| pages[number * pages.len() / count].clone()).collect()
    }

    /// Adds so many small captures that a package's index is compressed. Their keys sort among the site's own.
    pub(crate) fn enlarge(&self) {
        let urls = (0..1000).map(|number| {
            self.site.url(&format!("/{}-{number}.txt", char::from(b'a' + (number % 26) as u8)))
        });
        let info = frontier_archive::Info::new("filler", "test");
        let (dir, aside) = (self.workdir.path("crawl/warc"), self.workdir.path("aside"));
        let mut writer = frontier_archive::Writer::open(&dir, &aside, info, &Default::default()).unwrap();
        for url in urls {
            let capture =
                Capture::new(&url, SystemTime::now(), b"GET / HTTP/1.1\r\n\r\n", b"HTTP/1.1 200 OK\r\n\r\n");
            writer.append(capture.response(Payload::Bytes(b"filler"), &aside).unwrap()).unwrap();
        }
        writer.sync().unwrap();
        writer.close().unwrap();
    }

    /// Refreshes the mirror, with one page changed if the site is ours.
    pub(crate) fn refresh(&self) {
        // Replay tools tell captures apart by the second.
        std::thread::sleep(Duration::from_secs(1));
        // The logo has no validator, so it is downloaded and then found to be the same.
        let mut expected = BTreeSet::new();
        if self.is_generated {
            self.workdir
                .write("site/news.html", "<!doctype html><title>Later news</title><p>The ferry has come.");
            expected.extend(["/logo".to_owned(), "/news.html".to_owned()]);
        }
        let before = self.site.hits().len();
        let saved = self.downloads(0);
        self.workdir.run("mirror --refresh").exits(0);
        assert_eq!(self.downloads(before), expected);
        let asked = BTreeSet::from_iter(self.site.hits().into_iter().skip(before).map(|hit| hit.target));
        assert!(saved.is_subset(&asked), "not asked for again: {:?}", saved.difference(&asked));
    }
}

#[test]
fn a_refresh_downloads_only_what_may_have_changed() {
    Original::mirrored().refresh();
}
