use frontier_robots::PageRules;

fn restrictions(rules: PageRules) -> String {
    let all = [(rules.noindex, "noindex"), (rules.nofollow, "nofollow"), (rules.noarchive, "noarchive")];
    all.into_iter().filter_map(|(set, name)| set.then_some(name)).collect::<Vec<_>>().join(" ")
}

fn headers(lines: &[&str]) -> String {
    let mut rules = PageRules::default();
    lines.iter().for_each(|line| rules.add_header(line, &["acmebot"]));
    restrictions(rules)
}

#[test]
fn none_is_noindex_and_nofollow() {
    assert_eq!(headers(&["NONE"]), "noindex nofollow");
    assert_eq!(headers(&["all, nosnippet, noimageindex"]), "");
}

#[test]
fn restrictions_add_up_and_nothing_lifts_one() {
    assert_eq!(
        headers(&["noarchive nofollow", "noindex,follow", "index, all"]),
        "noindex nofollow noarchive"
    );
}

#[test]
fn a_prefix_covers_its_own_line_only() {
    assert_eq!(headers(&["otherbot: noindex, nofollow", "noarchive"]), "noarchive");
    assert_eq!(headers(&["AcmeBot: noindex, nofollow"]), "noindex nofollow");
    assert_eq!(headers(&["noarchive, acmebot-news: noindex, acmebot: nofollow"]), "nofollow noarchive");
}

#[test]
fn a_directive_with_a_value_is_no_prefix() {
    for start in [
        "max-snippet: 20",
        "max-image-preview:none",
        "max-image-preview: none",
        "max-audio-preview:5",
        "unavailable_after: 2030-01-02T10:00:00Z",
        "unavailable_after: Wednesday, 02-Jan-30 10:00:00 GMT",
    ] {
        assert_eq!(headers(&[&format!("{start}, noarchive")]), "noarchive", "{start}");
    }
}

#[test]
fn a_meta_element_counts_if_it_is_general_or_names_us() {
    let meta = |name| {
        let mut rules = PageRules::default();
        rules.add_meta(name, "nofollow", &["acmebot-img", "acmebot"]);
        restrictions(rules)
    };
    assert_eq!(
        [" ROBOTS", "AcmeBot", "otherbot", "description", ""].map(meta),
        ["nofollow", "nofollow", "", "", ""]
    );
}
