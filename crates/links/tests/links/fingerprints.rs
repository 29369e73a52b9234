//! A page's fingerprint and the texts of its links.

use frontier_judge::Fingerprint;
use frontier_links::{Format, Options, Source, find};

use crate::{found, url};

fn print_at(path: &str, html: impl AsRef<[u8]>) -> Fingerprint {
    let mut options = Options::default();
    options.fingerprint = true;
    let page = url(&format!("http://s.test{path}"));
    find(&Source::new(Format::Html, html.as_ref(), &page, None), &options)
        .fingerprint
        .expect("a page has one")
}

fn print(html: impl AsRef<[u8]>) -> Fingerprint {
    print_at("/", html)
}

fn alike(first: &Fingerprint, second: &Fingerprint) -> bool {
    first.signature().is_like(&second.signature())
}

fn prose(seed: u64, words: usize) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..words).map(|_| (0..6).map(|_| random.lowercase()).chain([' ']).collect::<String>()).collect()
}

#[test]
fn only_what_a_reader_sees_counts() {
    let plain = print("<title>Tea</title><p>Green tea &amp; caf\u{e9}</p><p>Black tea");
    let noisy = print(
        b"<meta charset=latin1><TITLE>Tea</TITLE><!-- 12:00 --><style>p{}</style><input name=csrf value=x>\
          <P class=a>Green\n  <b>tea</b>&nbsp;&#38; caf\xe9<script nonce=1>var t</script><div>Black tea 5f3a9c0e71</div>",
    );
    assert!(alike(&plain, &noisy));
    assert_eq!(plain.content(), noisy.content());
}

#[test]
fn content_changes_with_any_edit() {
    let edits = [
        "<p>It is 5 degrees<p>Dry",
        "<p>It is -5 degrees<p>Dry",
        "<p>It is 6 degrees<p>Dry",
        "<p>it is 5 degrees<p>Dry",
        "<p>Dry<p>It is 5 degrees",
        "<p>It is 5 degrees<p><a href=/x?id=1>Dry</a>",
        "<p>It is 5 degrees<p><a href=/x?id=2>Dry</a>",
        "<p>It is 5 degrees<p>Dry<img src=sun.png>",
    ];
    let contents: std::collections::HashSet<_> =
        edits.iter().map(|it| print_at("/5", it).content()).collect();
    assert_eq!(contents.len(), edits.len());
}

#[test]
fn tokens_and_versions_in_urls_are_no_change_of_content() {
    let page = |token: &str, time: u64| {
        print(format!(
            "<script src=/app.{token}.js?v={time}></script><a href='/a?sid={token}&t={time}'>A</a>"
        ))
    };
    let (first, second) = (page("1a2b3c4d5e", 1_700_000_000), page("9f8e7d6c5b", 1_700_000_009));
    assert_eq!(first.content(), second.content());
}

#[test]
fn an_echo_of_the_url_is_left_out() {
    let missing = |path: &str, shown: &str| print_at(path, format!("<h1>Sorry</h1><p>No {shown} here."));
    let first = missing("/2024/Green_tea?q=1", "/2024/Green_tea?q=1");
    for (path, shown) in [("/caf%C3%A9", "/caf\u{e9}"), ("/a%20b", "/a%20b"), ("/black_tea", "Black Tea")] {
        assert_eq!(first.signature(), missing(path, shown).signature(), "{path}");
    }
}

#[test]
fn challenges_with_ids_and_times_are_alike() {
    let challenge = |n: u64| {
        let id = fastrand::Rng::with_seed(n).u64(..);
        let html = format!(
            "<h1>One more step</h1><p>Show that you are human. Ray {id:x}, incident {id}-{n}, at 12:{n}:{}, node {}\
             <img src=/captcha/{n}.png><a href=/login?next=/p{n}>Log in</a>",
            n * 7 % 60,
            prose(n, 1),
        );
        print_at(&format!("/p{n}"), html)
    };
    assert!((1..200).all(|n| alike(&challenge(0), &challenge(n))));
}

#[test]
fn pages_differ_by_their_own_text_however_large_their_menus() {
    let menu = prose(0, 3000);
    let page = |n| print(format!("<nav>{menu}</nav><p>{}", prose(n, 15)));
    assert!((2..200).all(|n| !alike(&page(1), &page(n))));
    assert!(!alike(&print("<p>Welcome"), &print("<p>Banned")));
}

#[test]
fn tables_of_numbers_and_lists_of_links_differ() {
    let table = |day: u64| print((0..24).map(|hour| format!("<td>{}", day * 100 + hour)).collect::<String>());
    let list =
        |from: u64| print((from..from + 40).map(|n| format!("<a href=/{n}>more</a>")).collect::<String>());
    assert!(!alike(&table(1), &table(2)));
    assert!(!alike(&list(0), &list(40)));
}

#[test]
fn a_shell_has_a_script_and_little_else() {
    let (script, menu) = ("<script src=a.js></script>", "<a href=a>A</a><a href=b>B</a><a href=c>C</a>");
    let is_shell = |html: String| print(html).is_shell();
    assert!(is_shell(format!("{script}<p>Loading")));
    assert!(is_shell(format!("{script}{menu}<div id=root> </div>{}", prose(1, 500))));
    assert!(is_shell(format!("{script}{menu}<noscript>Please turn JavaScript on</noscript>")));
    assert!(!is_shell(format!("{script}{menu}<div id=root><p>Text</p></div>")));
    assert!(!is_shell(format!("{script}<noscript>Comments need JavaScript</noscript>{}", prose(1, 500))));
    assert!(!is_shell("<script type=application/ld+json>{}</script><div id=app></div>".into()));
}

#[test]
fn a_link_has_the_texts_of_all_its_anchors() {
    let html = "<link rel=next href=/out><a href=/out><img src=i.png alt='Door'></a> between \
                <a href='/out#x' title='Leave'>Log\n<b>out</b></a><a name=top>Top</a><a href=/b>B &amp; C";
    let texts: Vec<_> = found("text/html", html).links.into_iter().map(|link| link.texts.join("|")).collect();
    assert_eq!(texts, ["Door|Log out|Leave", "", "B & C"]);
}

#[test]
fn where_the_visitor_has_been_is_no_change_of_content() {
    let page = |trail: &str, body: &str| {
        let crumbs = format!("<div class='top breadcrumbs'><div>Trace:</div>{trail}</div>");
        let page = print(format!("{crumbs}<p>{body}<a href=/b>B</a>"));
        (page.content(), page.signature())
    };
    let first = page("", "<a href=/a>A</a>");
    assert_eq!(first, page("<a href=/b>B</a><a href=/c>C</a>", "<a href=/a>A</a>"));
    assert_ne!(first.0, page("<a href=/c>C</a>", "<a href=/c>A</a>").0);
    assert_ne!(first.0, page("", "<a href=/a>Other</a>").0);

    let unclosed = |end| print(format!("<nav class=breadcrumb><p>{}<p>{end}", "word ".repeat(300))).content();
    assert_ne!(unclosed("first"), unclosed("second"));
}

#[test]
fn ids_of_requests_are_no_change_but_accounts_and_documents_are() {
    for (first, second, is_same) in [
        (
            "Request 3f2b8c1e-9d4a-4c7b-a1f0-5e6d7c8b9a01.",
            "Request c0ffee12-abcd-4e21-8f3c-0123456789ab.",
            true,
        ),
        ("Pay to DE89370400440532013000", "Pay to DE02120300000000202051", false),
        ("<a href=/Report2024Q1final.pdf>Report</a>", "<a href=/Report2025Q2final.pdf>Report</a>", false),
        ("<a href=/1a2b3c4d5e/report.pdf>Report</a>", "<a href=/9f8e7d6c5b/report.pdf>Report</a>", true),
        ("Songs of the 1980s", "Songs of the 1990s", false),
    ] {
        assert_eq!(print(first).content().is_same(&print(second).content()), is_same, "{first}");
    }
}
