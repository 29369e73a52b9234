use frontier_links::refresh_target;

use crate::{found, links, url};

#[track_caller]
fn check(content_type: &str, cases: &[(&str, &str)]) {
    for (body, expected) in cases {
        assert_eq!(links(content_type, body), *expected, "in {body}");
    }
}

#[test]
fn links_are_parsed_as_browsers_do() {
    check(
        "text/html",
        &[
            ("<A HREF = x><area href='/y#z'>", "Page:/d/x Page:/y"),
            ("<a href=' \n/gu\nide\t '><a href='\\\\o.test\\p'>", "Page:/guide Page:http://o.test/p"),
            ("<a href='x?a=1&amp;b=2&copy=3&#38;d'>", "Page:/d/x?a=1&b=2&copy=3&d"),
            ("<a href=x href=y><a href=./x#1><a href=../d/x>", "Page:/d/x"),
            ("<a href=x.png><img src=x.png></a>", "Page:/d/x.png Asset:/d/x.png"),
            ("<a href=#top><a href=''><a href><img src=''><a href=?p>", "Page:/d/page?p"),
            ("<a href=mailto:a@b><a href=javascript:f()><img src=data:,x><a href=http://[>", ""),
            ("<a href='{{url}}'><img src='/i/${name}.png'>", ""),
            ("<a href=whole><a href='cut", "Page:/d/whole"),
        ],
    );
}

#[test]
fn the_first_base_counts() {
    check(
        "text/html",
        &[
            ("<base target=_top><BASE href=/r/><base href=/no/><img src=i>", "Asset:/r/i"),
            ("<a href=a><img src=i><base href=/r/><img src=i>", "Page:/r/a Asset:/d/i Asset:/r/i"),
            ("<base href=/r/><a href=#top><svg><use href=#icon>", "Page:/r/"),
            ("<!-- <base href=/r/> --><a href=a>", "Page:/d/a"),
            ("<base href=javascript:x><a href=a>", "Page:/d/a"),
        ],
    );
}

#[test]
fn everything_that_loads_is_found() {
    check(
        "text/html",
        &[
            ("<img srcset='/w_1,h_2/a 1x,/b, /c 3x (x, y),,'>", "Asset:/w_1,h_2/a Asset:/b Asset:/c"),
            ("<picture><source srcset=/a><img src=/b></picture>", "Asset:/a Asset:/b"),
            ("<video src=/a poster=/b><track src=/c></video>", "Asset:/a Asset:/b Asset:/c"),
            ("<object data=/a><param name=Movie value=/b><param name=x value=/no>", "Asset:/a Asset:/b"),
            ("<embed src=/a><td background=/b><input type=image src=/c>", "Asset:/a Asset:/b Asset:/c"),
            ("<link rel='Alternate StyleSheet' href=/a><link href=/b rel=next>", "Asset:/a Page:/b"),
            ("<link rel='shortcut icon' href=/a><link rel=preload imagesrcset='/b 2x'>", "Asset:/a Asset:/b"),
            ("<img data-src=a data-srcset='/b 2x'><p data-bg=/c.png>", "Asset:/d/a Asset:/b Asset:/c.png"),
            ("<p data-bg='url(/a)' data-lazy=true data-original=1.50 data-src=#box>", "Asset:/a"),
            ("<p style='background:url(&quot;/a&quot;)'><style>@import '/b'</style>", "Asset:/a Asset:/b"),
            ("<noscript><img src=/a></noscript><frame src=/b>", "Asset:/a Frame:/b"),
            ("<iframe src=/a srcdoc='<img src=&quot;b&quot;>'></iframe>", "Frame:/a Asset:/d/b"),
            ("<svg><style/><use xlink:href=/a#i /><a href=/b fill=url(/c#g)>", "Asset:/a Page:/b Asset:/c"),
            ("<meta content=\"0; URL='/a?b'\" http-equiv=Refresh>", "Refresh:/a?b"),
        ],
    );
}

#[test]
fn what_browsers_leave_alone_is_left_alone() {
    let body = "<!-- <a href=/a> --><form action=/b><input src=/c></form><textarea><a href=/d></textarea>\
        <script>'<a href=/e>'</script><link rel=preconnect href=//f.test><link rel=dns-prefetch href=//g.test>\
        <link rel=pingback href=/h><div href=/i title='<a href=/j>'><meta name=x content='0;url=/k'>";
    assert_eq!(links("text/html", body), "");
}

#[test]
fn xml_rules_hold_in_xml() {
    let svg = "<?xml version='1.0'?><?xml-stylesheet href='/a'?><svg><title/><script href='/b'/>\
        <style><![CDATA[ a{fill:url(/c?x&y)} ]]></style><style>a{fill:url(/d?x&amp;y)}</style>\
        <![CDATA[ > <image href='/no'/> ]]><image href='/e'/></svg>";
    assert_eq!(links("image/svg+xml", svg), "Asset:/a Asset:/b Asset:/c?x&y Asset:/d?x&y Asset:/e");
}

#[test]
fn style_sheets() {
    check(
        "text/css",
        &[
            ("@import'/a';@IMPORT url(/b) screen;@import url( '/c' );", "Asset:/a Asset:/b Asset:/c"),
            ("p{background:URL( ../a\\(1\\).png )} /* url(no) */", "Asset:/a(1).png"),
            ("p{b:image-set('/a' 1x type('image/png'), url(/b) 2x)}", "Asset:/a Asset:/b"),
            ("@media x{@font-face{src:url(/a?#iefix) format('eot')}}", "Asset:/a?"),
            ("@namespace url(/no);@supports (b:url(/no)){p{b:url(/a)}}", "Asset:/a"),
            ("p{content:'url(no)';fill:url(#g);b:url();c:url(data:,x)}", ""),
        ],
    );
}

#[test]
fn scripts_yield_guesses() {
    check(
        "text/javascript",
        &[
            ("a='/a.png';load(\"b.js\");c=`c.css?v=1`", "Guess:/a.png Guess:/d/b.js Guess:/d/c.css?v=1"),
            ("x={u:'\\/a\\/b.json'};import c from './c.mjs'", "Asset:/d/c.mjs Guess:/a/b.json"),
            ("r=/['\"/]/;h=w/2;a='/a.png' // '/no.png'\n/* '/no.gif' */", "Guess:/a.png"),
            ("a=dir+'/a.png';b='.png';c='Node.js';d='see a.png';e=`${x}/a.png`;f='/page'", ""),
            (
                "n=['a.png','/b.png'];h+=\"<img src='logos/\"",
                "Guess:/d/logos/a.png Guess:/d/a.png Guess:/b.png",
            ),
            ("m={'./src/a.js':function(){require('./b.js')}}", ""),
        ],
    );
    check(
        "text/html",
        &[
            ("<script>a='/a.png';b='/b.png'</script><img src=/a.png>", "Asset:/a.png Guess:/b.png"),
            ("<script type=text/template>'/a.png'</script>", ""),
        ],
    );
}

#[test]
fn title_and_robots_metas() {
    let found = found(
        "text/html",
        "<svg><title>icon</title></svg><title> Fish &amp;\n <chips> </title><title>second</title>\
        <meta name=viewport content=wide><META NAME=Robots CONTENT=NOINDEX><meta name=slurp content=none>",
    );
    assert_eq!(found.title.as_deref(), Some("Fish & <chips>"));
    assert_eq!(found.metas, [("robots".into(), "NOINDEX".into()), ("slurp".into(), "none".into())]);
}

#[test]
fn refresh_headers() {
    let target = |value| refresh_target(value, &url("http://s.test/d/")).map(String::from);
    for value in ["0;url=a", " 5 ; URL = 'a' x", "1.5, a#f", "0 url=\"a"] {
        assert_eq!(target(value).as_deref(), Some("http://s.test/d/a"), "for {value}");
    }
    for value in ["", "5", "5;", "5; url=", "url=a", "5x;url=a", "0;url=javascript:f()"] {
        assert_eq!(target(value), None, "for {value}");
    }
}

#[test]
fn an_svg_that_is_left_open_ends_at_the_first_tag_that_only_html_has() {
    let script = "<script><!--<script></script><a href=/no>--></script>";
    assert_eq!(links("text/html", format!("<svg><p>{script}<a href=/yes>")), "Page:/yes");
    let island = "<svg><foreignObject><p></p></foreignObject><style/><rect fill=url(/a.svg#x) /></svg>";
    assert_eq!(links("text/html", island), "Asset:/a.svg");
}

#[test]
fn svg_elements_may_have_their_usual_prefix() {
    assert_eq!(links("image/svg+xml", r#"<svg:svg><svg:image href="/a.png"/></svg:svg>"#), "Asset:/a.png");
}
