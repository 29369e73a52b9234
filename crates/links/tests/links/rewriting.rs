use crate::rewritten;

#[track_caller]
fn check(content_type: &str, head: &str, cases: &[(&str, &str)]) {
    for (body, expected) in cases {
        let copy = rewritten(content_type, format!("{head}{body}"));
        assert_eq!(String::from_utf8_lossy(&copy), format!("{head}{expected}"));
    }
}

#[track_caller]
fn check_html(cases: &[(&str, &str)]) {
    check("text/html", "<meta charset=utf-8>", cases);
}

#[test]
fn saved_links_become_relative_and_others_absolute() {
    check_html(&[
        ("<A  HREF = 'a#é b'\r\n>x</A >", "<A  HREF = 'L/d/a#é b'\r\n>x</A >"),
        ("<a href=\"live?a&amp;b#c\">", "<a href=\"http://s.test/d/live?a&amp;b#c\">"),
        (
            "<a href=//o.test/live><a href=HTTP://O.test/live>",
            "<a href=http://o.test/live><a href=HTTP://O.test/live>",
        ),
        ("<a href=a#b&#32;c>", "<a href=\"L/d/a#b c\">"),
        ("<form action=/live>", "<form action=http://s.test/live>"),
        ("<img srcset='a 1x,  live 2x'>", "<img srcset='L/d/a 1x,  http://s.test/d/live 2x'>"),
        (
            "<meta http-equiv=refresh content='3;url=a#b'>",
            "<meta http-equiv=refresh content='3;url=L/d/a#b'>",
        ),
        ("<p style=\"a:url('a');c:d\">", "<p style=\"a:url('L/d/a');c:d\">"),
        ("<style>a>b{c:url(a)}</style>", "<style>a>b{c:url(L/d/a)}</style>"),
        ("<iframe srcdoc=\"<a href=&quot;a&quot;>\">", "<iframe srcdoc=\"<a href=&quot;L/d/a&quot;>\">"),
    ]);
}

#[test]
fn the_rest_stays() {
    let body =
        "<a href=#top><a href=''><a href=mailto:a@b><!-- <a href=a> --><script>a='a.png'</script>&nbsp;<p";
    check_html(&[(body, body)]);
}

#[test]
fn only_local_links_lose_their_checks() {
    check_html(&[
        ("<script integrity='x' src=a crossorigin></script>", "<script src=L/d/a></script>"),
        ("<script src=a integrity='x'defer></script>", "<script src=L/d/a defer></script>"),
        (
            "<style>@import 'a'</style><img src=/live crossorigin>",
            "<style>@import 'L/d/a'</style><img src=http://s.test/live crossorigin>",
        ),
    ]);
}

#[test]
fn the_base_is_applied_and_removed() {
    check_html(&[
        (
            "<base href=/r/ target=_top><a href=a><a href=#b>",
            "<base target=_top><a href=L/r/a><a href=L/r/#b>",
        ),
        ("<base href='page?q'><base href=x><a href=#b>", "<base><base><a href=#b>"),
    ]);
}

#[test]
fn style_sheets_keep_their_spelling() {
    check(
        "text/css",
        "",
        &[
            (
                "@import \"a\" print;p{b:URL( a#f ) /* url(a) */}",
                "@import \"L/d/a\" print;p{b:URL( L/d/a#f ) /* url(a) */}",
            ),
            ("p{b:url(a\\(1\\))}", "p{b:url(L/d/a\\(1\\))}"),
            ("p{b:image-set('live' 1x)}", "p{b:image-set('http://s.test/d/live' 1x)}"),
            ("p{b:url(a", "p{b:url(L/d/a"),
        ],
    );
}
