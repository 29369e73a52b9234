//! The mirror in a browser, from `file://`, with the site gone.

use std::collections::BTreeMap;

use frontier_crawler::Url;
use serde_json::Value;

use crate::chromium::Browser;
use crate::original::Original;

/// What a reader would notice, if it differed.
const SNAPSHOT_SCRIPT: &str = "({
    title: document.title,
    text: document.body.innerText,
    height: document.documentElement.scrollHeight,
    font: getComputedStyle(document.body).font,
    background: getComputedStyle(document.body).backgroundColor,
    images: [...document.images].map(image => image.naturalWidth),
})";

struct Visit {
    looks: Value,
    loads: BTreeMap<String, bool>,
    links: Vec<String>,
}

impl Visit {
    fn to(browser: &mut Browser, url: &str, name: &str) -> Self {
        browser.open(url);
        browser.screenshot(name);
        let links = browser.evaluate("[...document.links].map(link => link.href.split('#')[0])");
        Self {
            looks: browser.evaluate(SNAPSHOT_SCRIPT),
            loads: browser.loads(),
            links: serde_json::from_value(links).unwrap(),
        }
    }

    fn successes(&self) -> usize {
        self.loads.values().filter(|worked| **worked).count()
    }
}

#[test]
#[ignore = "needs chromium"]
fn outside_pages_open_from_files_as_they_did_from_the_site() {
    let original = Original::mirrored();
    original.refresh();
    let pages = original.pages(20);
    let saved = original.downloads(0);
    let Original { site, workdir, is_generated } = original;
    let origin = site.url("");
    let copy = format!(
        "file://{}/{}",
        workdir.path("crawl/mirror").display(),
        site.address().to_string().replace(':', "+")
    );

    let mut browser = Browser::start(Some(site.address().ip()));
    let visit = |(number, page)| Visit::to(&mut browser, &site.url(page), &format!("{number:02}-original"));
    let originals = Vec::from_iter(pages.iter().map(String::as_str).enumerate().map(visit));
    drop((browser, site));

    let mut browser = Browser::start(None);
    let mut faults = Vec::new();
    let mut loads = 0;
    for (number, (page, original)) in pages.iter().zip(originals).enumerate() {
        let file = format!("{copy}{page}{}", if page.ends_with('/') { "index.html" } else { "" });
        let offline = Visit::to(&mut browser, &file, &format!("{number:02}-copy"));
        let mut fault = |text: String| faults.push(format!("{page}: {text}"));
        for (url, _) in offline.loads.iter().filter(|(_, worked)| !**worked) {
            if original.loads.get(&url.replace(&copy, &origin)) != Some(&false) {
                fault(format!("{url} fails to load"));
            }
        }
        if offline.successes() < original.successes() {
            fault(format!("it loads {:?} in place of {:?}", offline.loads, original.loads));
        }
        // A real site's scripts may shuffle its pictures, or hide what needs a server.
        let must_stay = |aspect: &str| is_generated || ["title", "font", "background"].contains(&aspect);
        for (aspect, was) in original.looks.as_object().unwrap() {
            if must_stay(aspect) && offline.looks[aspect] != *was {
                fault(format!(
                    "its {aspect} is {:.300}, not {:.300}",
                    offline.looks[aspect].to_string(),
                    was.to_string()
                ));
            }
        }
        for link in &offline.links {
            let file = link.strip_prefix("file:").and_then(|_| Url::parse(link).ok()?.to_file_path().ok());
            if file.is_some_and(|file| !file.is_file())
                || link.strip_prefix(&origin).is_some_and(|path| saved.contains(path))
            {
                fault(format!("the link to {link} leads to no file"));
            }
        }
        loads += offline.successes();
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(loads > pages.len(), "the pages load nothing but themselves");
    println!("{} pages made {loads} loads from files", pages.len());
}
