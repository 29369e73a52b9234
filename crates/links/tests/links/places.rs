//! The places beyond a page's own tags: headers, XML, manifests, import maps and modules.

use frontier_links::{
    Destination, Format, HeaderLinks, Options, Problem, ReferrerPolicy, Source, Target, content_type, find,
    find_in_headers, names_file, rewrite_all,
};

use crate::{found, links, rewritten, source, url};

const SCRIPT: &str = "text/javascript";

fn copy(content_type: &str, body: &str) -> String {
    String::from_utf8(rewritten(content_type, body)).expect("UTF-8")
}

/// The paths that a script at `/app/assets/main.js` names, for the page `/d/page` with this head.
fn named_by_script(head: &str, code: &str) -> String {
    let environment = found("text/html", head).environment;
    let script = url("http://s.test/app/assets/main.js");
    let source = Source::loaded_in(&environment, Format::Script, code.as_bytes(), &script, None);
    let mut options = Options::default();
    options.guess_in_scripts = true;
    let links = find(&source, &options).links;
    links.iter().map(|link| link.url.path()).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_name_in_a_script_resolves_as_its_use_implies() {
    for (code, expected) in [
        (
            "import a from './a.js';export * from\"../b\";import'./c.js'",
            "/app/assets/a.js /app/b /app/assets/c.js",
        ),
        (
            "import( /* chunk */ `./a.js`);import('./'+x);import 'react';Array.from('./no')",
            "/app/assets/a.js",
        ),
        ("new Image().src='img/a.png';icons=['./b.gif']", "/d/img/a.png /d/b.gif"),
        (
            "h='<img src=\"a.png\" alt=\"'+x;s=`<b style='background:url(b.jpg)'>${x}<img src=c.png>`",
            "/d/a.png /d/b.jpg /d/c.png",
        ),
        (
            "deps=['assets/a.js','app/css/b.css','assets/c.png','./d.js']",
            "/app/assets/a.js /app/css/b.css /app/assets/c.png /app/assets/d.js",
        ),
        ("new URL('a.png', import.meta.url);importScripts('b.js')", "/app/assets/a.png /app/assets/b.js"),
        (
            "fetch('a.json');s.src='js/b.js';load('x/c.js')",
            "/d/a.json /d/js/b.js /app/assets/x/c.js /d/x/c.js",
        ),
        ("t=`${f({a:`'`})} import './no.js'`;import './yes.js'", "/app/assets/yes.js"),
    ] {
        assert_eq!(named_by_script("", code), expected, "in {code}");
    }
    assert_eq!(named_by_script("<base href=/r/>", "i.src='a.png'"), "/r/a.png");
}

#[test]
fn imports_go_through_the_import_map() {
    let map = r#"<script type=importmap>{"imports":{"a":"./a.js","lib/":"/v2/","/old.js":"/new.js"},
        "scopes":{"/s/":{"b":"/b.js"}}}</script>"#;
    let page = format!("{map}<script type=module>import 'a';import 'lib/x.js'</script>");
    assert_eq!(links("text/html", &page), "Asset:/d/a.js Asset:/new.js Asset:/b.js Asset:/v2/x.js");
    assert_eq!(named_by_script(map, "import 'lib/y.js';import '../../old.js'"), "/v2/y.js /new.js");

    let local = |(Target::File(url) | Target::Folder(url) | Target::Route(url)): Target| {
        Some(url.path()[1..].to_owned())
    };
    let copy = rewrite_all(&source("text/html", page.as_bytes()), &HeaderLinks::default(), local);
    let copy = String::from_utf8_lossy(&copy);
    assert!(copy.contains(r#"{"a":"./d/a.js","lib/":"./v2/","./old.js":"./new.js"}"#), "{copy}");
    assert!(copy.contains(r#"{"./s/":{"b":"./b.js"}}"#) && copy.contains("import 'lib/x.js'"), "{copy}");
}

#[test]
fn only_the_imports_of_a_script_are_rewritten() {
    assert_eq!(
        copy(SCRIPT, "import a from '/a.js?v=1';import(\"./live.js\");b='/b.png';c='é'"),
        "import a from './L/a.js';import(\"http://s.test/d/live.js\");b='/b.png';c='é'"
    );
    assert_eq!(rewritten("text/javascript; charset=latin1", b"a='\xe9'"), "\u{feff}a='é'".as_bytes());
    assert_eq!(rewritten(SCRIPT, b"a='\xe9'"), b"a='\xe9'");
}

#[test]
fn a_web_app_manifest_has_its_images() {
    let kind = "application/manifest+json";
    let manifest = r#"{"name":"a.png","start_url":"/","icons":[{"src":"i\u002epng"}],"screenshots":[{"src":"/s"}],
        "shortcuts":[{"url":"/u","icons":[{"src":"/j"}]}]}"#;
    assert_eq!(links(kind, format!("\u{feff}{manifest}")), "Asset:/d/i.png Asset:/s Asset:/j");
    assert!(
        copy(kind, manifest).starts_with(r#"{"name":"a.png","start_url":"L/","icons":[{"src":"L/d/i.png"}]"#)
    );
    for broken in [&manifest[..60], &"[".repeat(1_000_000)] {
        let found = found(kind, broken);
        assert_eq!((found.links.len(), found.problem), (0, Some(Problem::Malformed)));
    }
}

#[test]
fn previews_are_assets() {
    let page = "<meta property=og:image content=/a><meta name=twitter:image content=b><meta property=og:url content=/no>";
    assert_eq!(links("text/html", page), "Asset:/a Asset:/d/b");
}

#[test]
fn xml_is_read_by_its_namespaces() {
    let svg = r#"<s:svg xmlns:s="http://www.w3.org/2000/svg" xmlns:l="http://www.w3.org/1999/xlink" xmlns:x="urn:x">
        <s:image l:href="/a"/><x:image href="/no"/><s:use x:href="/no"/><s:style>a{b:url(/b)}</s:style></s:svg>"#;
    assert_eq!(links("image/svg+xml", svg), "Asset:/a Asset:/b");
    let xhtml = r#"<h:html xmlns:h="http://www.w3.org/1999/xhtml"><h:base href="/r/"/><h:title>T</h:title><h:a href="a"/>"#;
    for kind in ["application/xhtml+xml", "text/xml"] {
        assert_eq!((links(kind, xhtml), found(kind, xhtml).title), ("Page:/r/a".into(), Some("T".into())));
    }
    let data = r#"<?xml-stylesheet href="/v.xsl"?><list><img src="/no"/><p xmlns="http://www.w3.org/1999/xhtml">
        <img src="/a"/></p><img src="/no"/></list>"#;
    assert_eq!(links("application/xml", data), "Asset:/v.xsl Asset:/a");
    assert!(
        copy("application/xml", data)
            .starts_with(r#"<?xml-stylesheet href="L/v.xsl"?><list><img src="/no"/>"#)
    );
    let xslt = r#"<x:stylesheet xmlns:x="http://www.w3.org/1999/XSL/Transform"><x:import href="b.xsl"/>
        <link rel="stylesheet" href="/s.css"/><img src="{@url}"/></x:stylesheet>"#;
    assert_eq!(links("text/xsl", xslt), "Asset:/d/b.xsl Asset:/s.css");
}

#[test]
fn a_feed_has_its_enclosures() {
    let rss = r#"<rss><channel><image><url>/logo</url></image><item><link>/post</link><enclosure url="/a.mp3"/>
        <media:content url="/b"/><itunes:image href="/c"/></item></channel></rss>"#;
    assert_eq!(links("application/rss+xml", rss), "Asset:/logo Asset:/a.mp3 Asset:/b Asset:/c");
    let atom = r#"<feed xml:base="/f/"><entry xml:base="e/"><link rel="enclosure" href="a"/><link href="live"/></entry><icon>i</icon></feed>"#;
    assert_eq!(
        copy("application/atom+xml", atom),
        r#"<feed><entry><link rel="enclosure" href="L/f/e/a"/><link href="http://s.test/f/e/live"/></entry><icon>L/f/i</icon></feed>"#
    );
}

#[test]
fn a_base_in_a_template_does_not_count() {
    let page = "<template><template></template><base href=/no/></template><a href=a><base href=/r/>";
    assert_eq!(links("text/html", page), "Page:/r/a");
}

#[test]
fn headers_are_read_and_kept_as_tags() {
    let link = br#"</a,b.css>; rel="alternate stylesheet"; title="x, \"<y>", <//o.test>; rel=preconnect,</f>;REL=preload"#;
    let headers = HeaderLinks::new([&link[..]], [&b"0; url=/next#x"[..], b"30"]);
    let found = find_in_headers(&headers, &url("http://s.test/"));
    assert_eq!(found.iter().map(|link| link.url.path()).collect::<Vec<_>>(), ["/a,b.css", "/f", "/next"]);
    assert_eq!(found[0].destination, Destination::Style);
    let copy = rewrite_all(&source("text/html", b"<!doctype html><p>"), &headers, |_| Some("L".into()));
    assert_eq!(
        String::from_utf8_lossy(&copy),
        "<!doctype html><meta charset=\"utf-8\"><link href=\"L\" rel=\"alternate stylesheet\" title=\"x, &#34;&#60;y&#62;\"/>\
         <link href=\"L\" rel=\"preload\"/><meta http-equiv=\"refresh\" content=\"0; url=L#x\"/><p>"
    );
}

#[test]
fn a_security_policy_allows_the_copy_and_still_forbids_the_rest() {
    let page = |policy| {
        format!("<meta charset=utf-8><meta http-equiv=Content-Security-Policy content=\"{policy}\">")
    };
    assert_eq!(
        copy(
            "text/html",
            &page("script-src 'none';img-src https://s.test;style-src 'sha256-x';base-uri 'self'")
        ),
        page(
            "script-src 'none';img-src https://s.test 'self' file:;style-src 'unsafe-inline' 'self' file:;base-uri 'self'"
        )
    );
}

#[test]
fn the_content_type_is_extracted_as_fetch_says() {
    for (lines, expected) in [
        (&["text/plain;charset=gbk, text/html"][..], "text/html"),
        (&["text/html;charset=gbk;a=b", "text/html;x=y"], "text/html; charset=gbk"),
        (&["text/html;charset=gbk", "x/x", "text/html;x=y"], "text/html"),
        (&["text/html", "cannot-parse", "*/*", ""], "text/html"),
        (&["text/html;x=\",text/plain;charset=no\";charset=\"gbk\""], "text/html; charset=gbk"),
    ] {
        assert_eq!(
            content_type(lines.iter().map(|line| line.as_bytes())).as_deref(),
            Some(expected),
            "{lines:?}"
        );
    }
}

#[test]
fn a_file_is_what_its_page_loads_it_as_unless_it_is_a_page() {
    let format = |destination, kind, body: &str| {
        Format::used_as(destination, Some(kind), &url("http://s.test/a"), body.as_bytes())
    };
    assert_eq!(format(Destination::Script, "text/html", "<!--\nf('<a>')"), Some(Format::Script));
    assert_eq!(format(Destination::Style, "text/plain", "p{}"), Some(Format::Css));
    assert_eq!(format(Destination::Manifest, "application/json", "{}"), Some(Format::Manifest));
    assert_eq!(format(Destination::Style, "text/html", "<!DOCTYPE html>Not found"), Some(Format::Html));
    assert_eq!(format(Destination::Script, "application/json", "{}"), None);
}

#[test]
fn the_referer_follows_the_policy() {
    let from = url("https://me:secret@s.test/p?q#f");
    let (whole, origin) = ("https://s.test/p?q", "https://s.test/");
    for (name, expected) in [
        ("unknown", [whole, origin, ""]),
        ("origin, no-referrer, unknown", ["", "", ""]),
        ("no-referrer-when-downgrade", [whole, whole, ""]),
        ("same-origin", [whole, "", ""]),
        ("origin", [origin, origin, origin]),
        ("strict-origin", [origin, origin, ""]),
        ("origin-when-cross-origin", [whole, origin, origin]),
        ("Unsafe-URL", [whole, whole, whole]),
    ] {
        let policy = ReferrerPolicy::of_header([name.as_bytes()]).unwrap_or_default();
        let sent = ["https://s.test/a", "https://o.test/", "http://s.test/"]
            .map(|to| policy.referer(&from, &url(to)));
        assert_eq!(sent.map(Option::unwrap_or_default), expected, "{name}");
    }
    let page = "<img src=a><meta name=referrer content=always><img src=b><img src=c referrerpolicy=origin><a href=d rel=noreferrer>";
    let policies: Vec<_> = found("text/html", page).links.iter().map(|link| link.referrer_policy).collect();
    use ReferrerPolicy::*;
    assert_eq!(policies, [None, Some(UnsafeUrl), Some(Origin), Some(NoReferrer)]);
}

#[test]
fn files_are_told_from_pages_by_their_names() {
    let is_file = |path: &str| names_file(&url(&format!("http://s.test{path}")));
    assert!(["/a.PDF", "/a.jpg?w=1", "/fetch.php?w=1&media=wiki:a.png"].into_iter().all(is_file));
    assert!(!["/a.pdf/", "/a.html", "/index.php?title=File:A.png", "/pdf"].into_iter().any(is_file));
}
