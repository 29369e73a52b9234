//! A site with one of everything that a report lists, and markup wherever it can put text.

use frontier_testweb::{Reply, Site};

use crate::chromium::Browser;
use crate::support::wait_until;

/// Were this to become markup, `b.planted` would exist, a script would run and an image would load.
const MARKUP: &str = "\"'></a><b class=planted><script>window.ran=1</script><img src=x onerror=window.ran=1>";
const RULE: &str = "Disallow: /private*<script>window.ran=1</script>";

pub(crate) fn site() -> Site {
    let site = Site::start();
    site.robots(format!("User-agent: *\nCrawl-delay: 0.05\n{RULE}\n"));
    let escaped = MARKUP.replace('<', "&lt;").replace('"', "&quot;");
    let titled = |title: &str| format!("<title>{title} \u{202e}\u{1b}{escaped}</title>");
    let links = [
        &format!("/missing?{escaped}#{escaped}"),
        &format!("/missing/{}", "long".repeat(900)),
        "/private/<script>window.ran=1</script>",
        &"/a".repeat(60),
        "/moved",
        "/odd",
        "/down",
        "/excluded",
    ];
    let links = links.map(|link| format!("<a href=\"{link}\">link</a>")).concat();
    site.set("/", Reply::html(titled("Home") + &links));
    site.set("/missing", Reply::html(titled("Lost")).with_status(404));
    site.set("/moved", Reply::redirect("javascript:window.ran=1"));
    site.set("/odd", Reply::bytes("text/<b>odd", "odd"));
    site.set("/down", Reply::status(410));
    site
}

/// A crawl of `site` that then hangs on the one page of `silent`.
pub(crate) fn endless_crawl(site: &Site, silent: &Site) -> String {
    silent.set("/", Reply::silent());
    format!(
        "crawl --delay 0 --retries 0 --stall-timeout 10m --exclude excluded {} {}",
        site.url("/"),
        silent.url("/")
    )
}

/// Waits until `page` yields a report with all of the site's broken links, and returns it.
pub(crate) fn complete(mut page: impl FnMut() -> String) -> String {
    let mut html = String::new();
    wait_until("the site is crawled", || {
        std::thread::sleep(std::time::Duration::from_millis(50));
        html = page();
        html.contains("410 Gone")
    });
    html
}

/// The text of the section with this id, with `|` for each run of tags.
pub(crate) fn section(html: &str, id: &str) -> String {
    let (_, rest) = html.split_once(&format!("<section id=\"{id}\"")).unwrap();
    let tags = rest.split_once("</section>").unwrap().0.split('<');
    let texts = tags.filter_map(|tag| Some(tag.split_once('>')?.1.trim())).filter(|text| !text.is_empty());
    texts.collect::<Vec<_>>().join("|")
}

#[track_caller]
pub(crate) fn assert_reported(html: &str, site: &Site) {
    let host = site.address().ip();
    let home = site.url("/");
    for (id, text) in [
        ("hosts", "No request came sooner than robots.txt asks".into()),
        ("hosts", format!("|{host}|7|0|0.05 s|")),
        ("hosts", "|kept|Crawl-delay 0.05|".into()),
        ("broken", format!("|{home}down|410|{home}|Home ")),
        ("rules", "|1|Disallow: /private*&lt;script&gt;window.ran=1&lt;/script&gt; (line 3)|".into()),
        ("omissions", "|1|A trap|".into()),
        ("omissions", "|Out of scope|".into()),
    ] {
        assert!(section(html, id).contains(&text), "no {text:?} in {}", section(html, id));
    }
    assert_eq!(html.matches("role=\"img\"").count(), 1, "the plot of progress");
    for harm in ["<script", "<img", "<b ", "<b>", "href=\"javascript", "\u{202e}", "\u{1b}"] {
        assert!(!html.contains(harm), "{harm:?} in {html}");
    }
}

/// Opens a report of this site in every guise.
pub(crate) fn assert_harmless_and_fitting(browser: &mut Browser, url: &str, name: &str) {
    let mut backgrounds = Vec::new();
    for (width, scheme) in [(1200, "light"), (1200, "dark"), (850, "light"), (340, "light"), (340, "dark")] {
        browser.screen(width, scheme);
        browser.open(url);
        // One look, since a live page may reload at any moment.
        let look = "document.querySelector('footer') && ({
            text: document.body.innerText,
            planted: document.querySelectorAll('b, script, img').length + (window.ran ?? 0),
            schemes: [...new Set([...document.links].map(link => link.protocol))],
            overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
            plots: [...document.querySelectorAll('svg')].map(plot => plot.getBBox().width > 0),
            background: getComputedStyle(document.body).backgroundColor,
        })";
        let mut seen = serde_json::Value::Null;
        wait_until("the page shows", || {
            seen = browser.evaluate(look);
            seen.is_object()
        });
        let text = seen["text"].as_str().unwrap();
        assert!(text.contains(MARKUP) && text.contains(RULE), "{text}");
        assert_eq!((&seen["planted"], &seen["overflow"]), (&0.into(), &0.into()), "{width} pixels wide");
        assert_eq!(seen["schemes"], serde_json::json!(["http:"]));
        let plots = seen["plots"].as_array().unwrap();
        assert!(plots.len() >= 4 && plots.iter().all(|is_drawn| is_drawn == true), "{plots:?}");
        assert_eq!(Vec::from_iter(browser.loads().into_keys()), [url]);
        assert!(browser.complaints().is_empty(), "{:?}", browser.complaints());
        backgrounds.push(seen["background"].clone());
        browser.screenshot(&format!("{name}-{width}-{scheme}"));
    }
    assert_ne!(backgrounds[0], backgrounds[1], "the style sheet applies, and follows the scheme");
}
