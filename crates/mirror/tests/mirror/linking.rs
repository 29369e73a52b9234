//! Where the links of a copy lead.

use crate::*;

/// Builds with a page that links to `targets`, and says where each link leads.
fn follow(site: &mut Site, targets: &[&str]) -> Vec<String> {
    site.add("deep/in/page", HTML, targets.iter().map(|to| format!("<a href=\"{to}\">")).collect::<String>());
    site.build();
    let root = Url::from_directory_path(site.root()).unwrap();
    hrefs(&site.path("deep/in/page.html")).iter().map(|url| url.as_str().replace(root.as_str(), "")).collect()
}

#[test]
fn saved_urls_become_relative_and_others_absolute() {
    let mut site = Site::new();
    site.add("/", HTML, "");
    site.add("deep/inner/b?x=1", HTML, "");
    site.add("https://cdn.test:8443/c.js", "200 OK\r\nContent-Type: text/javascript", "");
    site.add("error", "500 Oops", "");
    site.add("broken", GZIPPED_TEXT, "not gzip");
    assert_eq!(
        follow(
            &mut site,
            &["/#top", "../inner/b?x=1", "https://cdn.test:8443/c.js", "page", "/error", "/broken", "no#x"]
        ),
        [
            "s.test/index.html#top",
            "s.test/deep/inner/b@x=1.html",
            "cdn.test+8443/c.js",
            "s.test/deep/in/page.html",
            "http://s.test/error",
            "http://s.test/broken",
            "http://s.test/deep/in/no#x",
        ]
    );
}

#[test]
fn every_spelling_under_clean_param_leads_to_the_saved_one() {
    let mut site = Site::new();
    site.add("robots.txt", "200 OK\r\nContent-Type: text/plain", "Clean-param: ref /r");
    site.add("r?id=1&ref=a", HTML, "");
    site.add("s?ref=a", HTML, "");
    let links =
        follow(&mut site, &["/r?id=1&ref=a", "/r?ref=b&id=1", "/r?id=1", "/r?id=2&ref=a", "/s?ref=b"]);
    assert!(
        links[0].starts_with("s.test/r@") && links[..3].iter().all(|link| *link == links[0]),
        "{links:?}"
    );
    assert_eq!(links[3..], ["http://s.test/r?id=2&amp;ref=a", "http://s.test/s?ref=b"]);
}

#[test]
fn links_go_through_redirects() {
    let mut site = Site::new();
    site.redirect("one", "two#part");
    site.redirect("two", "/end");
    site.add("end", HTML, "");
    site.redirect("ring", "ring2");
    site.redirect("ring2", "ring");
    site.redirect("out", "http://other.test/");
    site.add("self", HTML, "");
    site.redirect("self", "self");
    assert_eq!(
        follow(&mut site, &["/one#f", "/two#f", "/ring", "/out", "/self"]),
        [
            "s.test/end.html#part",
            "s.test/end.html#f",
            "http://s.test/ring",
            "http://s.test/out",
            "s.test/self.html"
        ]
    );
}

#[test]
fn the_newer_of_a_redirect_and_a_copy_decides() {
    let mut site = Site::new();
    site.add("end", HTML, "");
    site.add("moved", HTML, "kept");
    site.redirect("moved", "end");
    site.add("lost", HTML, "");
    site.redirect("lost", "nowhere");
    site.redirect("back", "end");
    site.add("back", HTML, "");
    site.add("looping", HTML, "");
    site.redirect("looping", "gate");
    site.redirect("gate", "gate2");
    site.redirect("gate2", "gate");
    assert_eq!(
        follow(&mut site, &["/moved", "/lost", "/back", "/looping"]),
        ["s.test/end.html", "s.test/lost.html", "s.test/back.html", "s.test/looping.html"]
    );
    assert!(site.text("moved.html").ends_with("kept"));
}

#[test]
fn style_sheets_are_rewritten_and_pages_declare_their_charset() {
    let mut site = Site::new();
    site.add(
        "css/a.css",
        "200 OK\r\nContent-Type: text/css\r\nContent-Encoding: gzip",
        gzip("a{b:url(/img)}"),
    );
    site.add("img", "200 OK\r\nContent-Type: image/png", "url(/img)");
    site.add("/", "200 OK\r\nContent-Type: text/html; charset=koi8-r", b"<html><p>\xc4\xc1");
    site.build();
    assert_eq!(site.text("css/a.css").replace('"', ""), "a{b:url(../img.png)}");
    assert_eq!(site.text("img.png"), "url(/img)");
    assert_eq!(fs::read(site.path("index.html")).unwrap(), b"<html><meta charset=\"koi8-r\"><p>\xc4\xc1");
}

#[test]
fn the_entry_is_the_first_page_or_the_list_of_hosts() {
    let mut site = Site::new();
    site.add("robots.txt", HTML, "the site's answer to everything");
    site.add("logo", "200 OK\r\nContent-Type: image/svg+xml", "<svg/>");
    site.add("docs/start", HTML, "");
    site.add("/", HTML, "");
    site.add("http://cdn.test/a.txt", TEXT, "");
    assert_eq!(site.build().entry, Some(site.path("docs/start.html")));

    site.add("http://me:secret@index.html/?a&lt", HTML, "");
    let list = site.build().entry.unwrap();
    assert_eq!(list, site.root().join("index.html"));
    let pages: Vec<_> = hrefs(&list).iter().map(|url| url.to_file_path().unwrap()).collect();
    assert!(pages.len() == 2 && pages[0].is_file() && pages[1] == site.path("docs/start.html"), "{pages:?}");
    assert!(fs::read_to_string(list).unwrap().contains(">index.html/?a&amp;lt<"));
}
