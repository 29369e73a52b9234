use frontier_robots::{Level, lint};

/// Each finding as `line:code`.
fn found(file: impl AsRef<[u8]>) -> String {
    lint(file.as_ref()).iter().map(|one| format!("{}:{}", one.line, one.code)).collect::<Vec<_>>().join(" ")
}

/// The findings for lines that start on line 2, in a group for every crawler.
fn in_group(lines: &str) -> String {
    found(format!("User-agent: *\n{lines}"))
}

#[track_caller]
fn flags(code: &str, mistakes: &[&str], fine: &[&str]) {
    for lines in mistakes {
        assert_eq!(in_group(lines), format!("2:{code}"), "{lines}");
    }
    for lines in fine {
        assert_eq!(in_group(lines), "", "{lines}");
    }
}

#[track_caller]
fn advises(lines: &str, advice: &str) {
    let message = &lint(format!("User-agent: *\n{lines}").as_bytes())[0].message;
    assert!(message.contains(advice), "{message}");
}

#[test]
fn a_clean_file_has_no_finding() {
    let full = "\u{FEFF}# Shop\r\nSitemap: https://a.org/s.xml\r\n\r\nUser-agent: badbot/1.0\r\nDisallow: /\r\n\r\n\
                user-agent: *\r\nAllow: /cart/help\r\nDisallow: /cart # private\r\nDisallow: /*.pdf$\r\nCrawl-delay: 2.5\r\n\
                Request-rate: 100/15m 1800-1900\r\nVisit-time: 2200-0400\r\nContent-Signal: search=yes, ai-train=no\r\n\
                Content-Usage: /a train-ai=n\r\nClean-param: ref&sid /books\r\nHost: a.org\r\n";
    for file in [full, "", "# nothing", "User-agent: *\nDisallow:", "User-agent: *\nCrawl-delay: 5"] {
        assert_eq!(found(file), "");
    }
}

#[test]
fn rules_about_ai_training() {
    flags("unknown-key", &["AllowAITraining: /"], &["DisallowAITraining: /"]);
    advises("AllowAITraining: /", "ai-train=yes");
    flags("misspelt-key", &["Allowed: /a"], &[]);
    flags("missing-slash", &["DisallowAITraining: art"], &[]);
    assert_eq!(in_group("Content-Usage: train-ai=n\nUser-agent: other\nDisallow: /"), "");
}

#[test]
fn several_things_on_one_line() {
    flags(
        "several-directives",
        &["Disallow: /a Disallow: /b", "Disallow: /aDisallow:/b", "User-agent: a Allow: /"],
        &["Disallow: /wiki/Sitemap:Index", "Sitemap: http://host:80/s.xml"],
    );
    flags("several-paths", &["Disallow: /a /b", "Disallow: /a, /b"], &["Disallow: /my files/"]);
    flags("several-agents", &["User-agent: a, b"], &["User-agent: a (x, y)"]);
}

#[test]
fn characters_from_a_word_processor() {
    flags("curly-quotes", &["Disallow: “/a”", "User-agent: ‘a’", "“Disallow: /a”"], &["Disallow: /it’s"]);
    flags(
        "invisible-character",
        &["Disallow:\u{A0}/a", "Disallow: /a\u{200B}", "\u{FEFF}Disallow: /a"],
        &["Disallow: /voilà", "\u{A0}"],
    );
    assert_eq!(found(b"User-agent: *\xA0\nDisallow: /a"), "1:invisible-character");
}

#[test]
fn keys_that_are_not_quite_right() {
    flags("missing-colon", &["Disallow /a"], &["Disallow : /a"]);
    flags("misspelt-key", &["Dissallow: /a", "Crawl delay: 1"], &["DISALLOW: /a"]);
    flags("ignored-directive", &["Disallwo: /a", "Alow: /a", "Disallow/a", "Disallow = /a"], &[]);
    flags("unknown-key", &["Cache-time: 5", "Post: /a"], &[]);
    flags("not-a-directive", &["Welcome, robots", "https://a.org/s.xml"], &[]);
    flags("noindex", &["Noindex: /a"], &[]);
    advises("Disallwo: /a", "`Disallow:`");
}

#[test]
fn a_path_with_no_slash_is_given_its_fix() {
    flags("missing-slash", &["Disallow: a/", "Allow: \"/a\""], &["Disallow: *.gif"]);
    advises("Disallow: a/", "`/a/`");
    advises("Disallow: .gif", "`/*.gif`");
    advises("Disallow: https://a.org/b?c", "`/b?c`");
}

#[test]
fn lines_outside_a_group() {
    assert_eq!(
        found("Disallow: /a\nCrawl-delay: 1\nHost: a.org\nUser-agent: *"),
        "1:rule-before-group 2:outside-group"
    );
}

#[test]
fn a_group_that_merges_into_the_next() {
    assert_eq!(in_group("Crawl-delay: 5\n\nUser-agent: badbot\nDisallow: /a"), "1:merged-group");
    assert_eq!(
        in_group("Sitemap: https://a.org/s\nUser-agent: badbot\nDisallow: /"),
        "1:merged-group 4:site-blocked"
    );
    for fine in [
        "Crawl-delay: 5\nDisallow:\nUser-agent: badbot\nDisallow: /",
        "Crawl-delay: 5\nUser-agent: b\nDisallow:\nUser-agent: c\nDisallow: /",
        "Crawl-delay: 5\nUser-agent: *\nDisallow: /a",
        "Disallow: /a\nCrawl-delay: 5\nUser-agent: b\nUser-agent: c\nCrawl-delay: 9\nDisallow: /",
    ] {
        assert_eq!(in_group(fine), "", "{fine}");
    }
}

#[test]
fn a_rule_that_never_decides() {
    flags(
        "never-decides",
        &["Disallow: /a\nDisallow: /a*", "Disallow: /a$\nDisallow: /*a*", "Disallow: *a\nDisallow: /*a"],
        &["Disallow: /a\nDisallow: /a/b", "Disallow: */a\nDisallow: /*/a"],
    );
    assert_eq!(in_group("Allow: /a\nDisallow: /a"), "3:never-decides");
    assert_eq!(in_group("Disallow: /a\nUser-agent: *\nDisallow: /a"), "4:never-decides");
    assert_eq!(in_group("Disallow: /a\nUser-agent: *\nUser-agent: b\nDisallow: /a"), "");
    assert_eq!(found("User-agent: Foo Reader\nDisallow: /\nUser-agent: Foo Saver\nDisallow: /"), "");
}

#[test]
fn an_allow_whose_result_depends_on_order() {
    assert_eq!(in_group("Disallow: /a\nAllow: /a/b"), "3:order-dependent");
    assert_eq!(in_group("Disallow: /\nAllow: *.png"), "3:order-dependent");
    flags(
        "order-dependent",
        &["Allow: /\nDisallow: /a"],
        &["Allow: /a/b\nDisallow: /a", "Disallow: /a\nAllow: /"],
    );
    advises("Disallow: /a\nAllow: /a/b", "above");
    advises("Allow: /\nDisallow: /a", "below");
}

#[test]
fn the_whole_site_or_its_assets_blocked() {
    flags(
        "site-blocked",
        &["Disallow: /", "Disallow: *", "Disallow: /*$"],
        &["Disallow: /$", "Allow: /a\nDisallow: /"],
    );
    flags(
        "assets-blocked",
        &["Disallow: /*.css$", "Disallow: *.js", "Disallow: /static/js/", "Disallow: /css"],
        &["Disallow: /*.json", "Disallow: /*.jsp", "Allow: /js/*.js\nDisallow: /js/"],
    );
    assert_eq!(
        found("User-agent: otherbot\nDisallow: /js/\nUser-agent: Googlebot\nDisallow: /js/"),
        "4:assets-blocked"
    );
}

#[test]
fn malformed_values() {
    flags("bad-user-agent", &["User-agent:", "User-agent: *bot"], &["User-agent: 360Spider"]);
    flags(
        "bad-crawl-delay",
        &["Crawl-delay: 2,5", "Crawl-delay: 500ms", "Crawl-delay: -1"],
        &["Crawl-delay: .5"],
    );
    flags("bad-request-rate", &["Request-rate: 10", "Request-rate: 1/5 at night"], &["Request-rate: 1/5"]);
    flags("bad-visit-time", &["Visit-time: 4am-8am", "Visit-time: 0400-2500"], &["Visit-time: 04:00-08:00"]);
    flags("bad-clean-param", &["Clean-param: /a ref", "Clean-param: a,b"], &["Clean-param: ref"]);
    flags("bad-signal", &["Content-Signal: no", "Content-Usage: search=0"], &["Content-Signal: quote=short"]);
    flags("relative-sitemap", &["Sitemap: /s.xml", "Sitemap: a.org/s.xml"], &[]);
    flags("bad-host", &["Host: a.org:8080", "Host: a.org/b", "Host: https://a.org"], &[]);
    assert_eq!(in_group("Host: a.org\nHost: b.org"), "3:second-host");
}

#[test]
fn a_delay_that_looks_like_milliseconds() {
    flags(
        "delay-in-milliseconds",
        &["Crawl-delay: 500", "Crawl-delay: 3000"],
        &["Crawl-delay: 120", "Crawl-delay: 3600"],
    );
    advises("Crawl-delay: 1500", "`Crawl-delay: 1.5`");
}

#[test]
fn a_file_over_500_kib() {
    let padded = |len: usize| format!("{}\nUser-agent: *", "#".repeat(len - 14));
    assert_eq!([found(padded(500 << 10)), found(padded((500 << 10) + 1))], ["", "2:too-large"]);
}

#[test]
fn a_file_in_utf16() {
    for text in ["\u{FEFF}User-agent: *\nDisallow: /a", "User-agent: *\nDisallow: /a"] {
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            assert_eq!(found(text.encode_utf16().flat_map(order).collect::<Vec<_>>()), "1:utf-16");
        }
    }
}

#[test]
fn an_html_page_is_one_error() {
    let findings = lint(b"\n<!DOCTYPE html>\n<html>\n<style>\ncolor: red\n</style>\nNot found");
    assert_eq!(
        findings.iter().map(|one| (one.code, one.level)).collect::<Vec<_>>(),
        [("html-page", Level::Error)]
    );
}

/// Comparing the long pattern with every other rule would pass the budget.
#[test]
fn a_file_made_to_be_costly_still_has_its_lines_checked() {
    let others: String = (0..5000).map(|page| format!("Disallow: /{page}/\n")).collect();
    let findings = in_group(&format!("Disallow: a\nDisallow: /*{}\n{others}", "a".repeat(400_000)));
    assert_eq!(findings, "2:missing-slash");
}

#[test]
fn findings_are_bounded_in_number_and_length() {
    assert_eq!(lint("?\n".repeat(1500).as_bytes()).len(), 1000);
    assert!(lint("?".repeat(10_000).as_bytes())[0].message.len() < 300);
}
