use frontier_links::{Options, binary_type, find, rewrite};

use crate::{found, links, source};

#[test]
fn too_many_links_are_cut_and_robots_rules_still_read() {
    let page: String =
        (0..50).map(|n| format!("<a href={n}>")).collect::<String>() + "<meta name=robots content=none>";
    let with_limit = |max_links| {
        let mut options = Options::default();
        options.max_links = max_links;
        find(&source("text/html", page.as_bytes()), &options)
    };
    let found = with_limit(49);
    assert_eq!((found.links.len(), found.overflowed, found.metas.len()), (49, true, 1));
    assert!(!with_limit(50).overflowed);
}

#[test]
fn a_long_base_cannot_multiply_a_page() {
    let anchors: String = (0..5000).map(|n| format!("<a href={n}>")).collect();
    let found = found("text/html", format!("<base href=/{}/>{anchors}", "b".repeat(16_000)));
    assert!(found.overflowed);
    assert!((1000..1100).contains(&found.links.len()));
}

#[test]
fn deep_nesting_needs_no_stack() {
    assert_eq!(links("text/html", "<div><svg>".repeat(100_000) + "<a href=/a>"), "Page:/a");
    assert_eq!(links("text/css", "({".repeat(100_000) + &"})".repeat(100_000) + "url(/a)"), "Asset:/a");
    let inner = (0..50).fold("<a href=/no>".to_owned(), |html, _| {
        format!("<iframe srcdoc=\"{}\"></iframe>", html.replace('&', "&amp;").replace('"', "&quot;"))
    });
    assert_eq!(links("text/html", inner), "");
}

/// Once every link is absolute, the copy must name the same URLs as the original.
#[test]
fn random_documents_keep_their_links_when_rewritten() {
    let pieces: Vec<&[u8]> = b"<a href=|<img srcset=|<p style=|<style>|</style>|<iframe srcdoc=|</iframe>|<svg>|\
        <script>|</script>|<meta http-equiv=refresh content=0;|<link rel=icon integrity href=|<base href=/r/>|\
        url(|url(|url('|@import |)|)|{|}|;|\"|\"|'|'|>|>|>| | |a|b.png|/|#|,|\\|&amp;|&quot;|/*|\xc3\xa9|\xff|\x95\x5c|\n|\0"
        .split(|&byte| byte == b'|')
        .collect();
    let types =
        ["text/html;charset=utf-8", "text/html;charset=sjis", "image/svg+xml", "text/css", "text/javascript"];
    let mut random = fastrand::Rng::with_seed(2);
    let mut total = 0;
    for round in 0..30_000 {
        let body: Vec<u8> =
            (0..random.usize(1..25)).flat_map(|_| pieces[random.usize(..pieces.len())]).copied().collect();
        if binary_type(&body).is_some() {
            continue;
        }
        let content_type = types[round % types.len()];
        let original = source(content_type, &body);
        let urls = |source| -> Vec<String> {
            let links = find(source, &Options::default()).links;
            let mut urls: Vec<_> = links.iter().map(|link| link.url.as_str().replace('\'', "%27")).collect();
            urls.dedup();
            urls
        };
        let copy = rewrite(&original, |_| None);
        let (before, after) = (body.escape_ascii(), copy.escape_ascii());
        assert_eq!(urls(&source(content_type, &copy)), urls(&original), "{content_type}\n{before}\n{after}");
        total += found(content_type, &body).links.len();
    }
    assert!(total > 3000, "only {total} links were compared");
}
