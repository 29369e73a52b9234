use frontier_robots::Robots;

use crate::{for_everyone, forbidden};

#[track_caller]
fn matches(pattern: &str, these: &str, not_these: &str) {
    let robots = for_everyone(&format!("Disallow: {pattern}"));
    assert_eq!(forbidden(&robots, &format!("{these} {not_these}")), these);
}

#[test]
fn a_pattern_is_a_case_sensitive_prefix_of_the_path_and_query() {
    matches("/shop", "/shop /shop/a /shopping /shop?a", "/Shop /sho /a/shop");
    matches("/a?b=1", "/a?b=1 /a?b=12", "/a /a?c&b=1");
    matches("/a?$", "/a? /a?#top", "/a /a?b");
    matches("/$", "/ http://a.org https://a.org:8/#top", "/a /? http://a.org?a");
    matches("//a", "//a http://a.org//a", "/a");
}

#[test]
fn a_star_is_any_text_and_a_final_dollar_the_end() {
    matches("/*/fork", "/a/fork /a/b/fork //forks", "/fork");
    matches("*.pdf$", "/a.pdf /a.pdf.pdf /a?b.pdf", "/a.pdfs /a.pdf?b");
    matches("/a**b*b$", "/abb /a-b-b", "/ab /abba");
    matches("/a*a$", "/aa", "/a");
    matches("/a$b", "/a$b /a%24b", "/a /ab");
}

#[test]
fn the_longest_pattern_wins_and_allow_wins_a_tie_in_any_order() {
    let mut lines = ["Disallow: /a", "Allow: /a/b", "Disallow: /a/b/c", "Disallow: /t*e", "Allow: /tie"];
    for _ in 0..2 {
        assert_eq!(forbidden(&for_everyone(&lines.join("\n")), "/a /a/b /a/b/c /tie /toe"), "/a /a/b/c /toe");
        lines.reverse();
    }
}

#[test]
fn both_sides_are_percent_normalised() {
    for (raw, escaped) in
        [("é", "%c3%A9"), ("~", "%7e"), ("b", "%62"), ("{", "%7B"), ("\"", "%22"), ("'", "%27"), ("|", "%7C")]
    {
        for written in [raw, escaped] {
            matches(&format!("/a{written}"), &format!("/a{raw} /a{escaped}"), "/a-");
            matches(&format!("/?{written}"), &format!("/?{raw} /?{escaped}"), "/?-");
        }
    }
    matches("/a b", "/a%20b", "/a+b /a");
    matches("/100%", "/100% /100%25", "/100");
    assert_eq!(forbidden(&for_everyone("Disallow: /%61%62\nAllow: /abc"), "/ab /abc"), "/ab");
}

#[test]
fn either_spelling_of_a_reserved_character_is_forbidden() {
    for raw in ":?[]@!&'()+,;=".chars() {
        let escaped = format!("%{:02x}", raw as u8);
        for written in [&raw.to_string(), &escaped] {
            matches(&format!("/a{written}b"), &format!("/a{raw}b /a{escaped}b"), "/a-b /ab");
            matches(&format!("/*x{written}$"), &format!("/?x{raw} /?x{escaped}"), "/?x-");
        }
    }
    matches("/*a=1%26b", "/?a%3D1&b /?a=1&b", "/?a=1%2526b");
    let robots = for_everyone("Disallow: /z%3a\nDisallow: /a%2c");
    assert_eq!(
        ["/z:", "/a,"].map(|path| robots.check_str(path).rule().unwrap()),
        ["Disallow: /z%3a", "Disallow: /a%2c"]
    );
}

#[test]
fn a_slash_has_two_spellings_in_a_query_only() {
    let spellings = "/go?to=https://a.org /go?to=https%3A%2F%2Fa.org /go?to=https:%2F/a.org";
    for pattern in ["/go?to=https://a.org", "/go?to=https%3A%2F%2Fa.org", "/*s://a", "/*s%3A%2F%2Fa"] {
        matches(pattern, spellings, "/go?to=https:a.org");
    }
    matches("/*%2Fb", "/a%2Fb /a?/b", "/a/b /a/b?c");
    matches("/*/b", "/a/b /a?%2Fb", "/a%2Fb /a%2Fb?c");
}

#[test]
fn an_allow_opens_no_spelling_that_may_mean_something_else() {
    let robots = for_everyone("Disallow: /\nAllow: /?a=1&b\nAllow: /c%3A\nAllow: /?d[\nAllow: /*e/f%2F");
    assert_eq!(forbidden(&robots, "/?a=1&b /?a=1%26b /c%3A /c: /?d[ /?d%5B /?e/f%2F"), "/?a=1%26b /c:");
    assert_eq!(forbidden(&for_everyone("Allow: /a%3Ab\nDisallow: /a:bc"), "/a%3Ab /a%3Abc"), "/a%3Abc");
    matches("/*%", "/a%3A", "/a:");
}

#[test]
fn an_escaped_slash_or_wildcard_is_plain_text() {
    matches("/a%2Fb", "/a%2fb", "/a/b");
    matches("/a/b", "/a/b", "/a%2Fb");
    matches("/a%2A", "/a* /a%2a", "/ab");
    matches("/%2561", "/%2561", "/%61 /a");
}

#[test]
fn the_url_is_judged_as_it_would_be_sent() {
    matches(
        "/private",
        "/a/../private /./private /a/%2e%2E/private http://a.org/b/../private",
        "/private/../a",
    );
}

#[test]
fn an_empty_rule_or_one_with_no_slash_does_nothing() {
    assert_eq!(forbidden(&for_everyone("Disallow:\nDisallow: a\nDisallow: $"), "/ /a"), "");
    assert_eq!(forbidden(&for_everyone("Allow:\nDisallow: *"), "/ /a"), "/ /a");
}

#[test]
fn robots_txt_itself_is_always_allowed() {
    matches("/", "/robots.txt.bak /a/robots.txt /robots.txt?a", "/robots.txt https://a.org/robots.txt");
}

#[test]
fn a_malformed_url_is_never_allowed() {
    for url in
        ["", "http://", "http://[/a", "http://a.org:x/", "http://1.2.3.999/", "a.org/b", "mailto:a@a.org"]
    {
        let robots = Robots::default();
        assert_eq!((robots.check_str(url).allowed(), robots.check_str(url).line()), (false, None), "{url}");
    }
}

#[test]
fn a_verdict_quotes_its_line_as_written_and_safe_to_print() {
    let robots = for_everyone("disallow: /%7eme # home\nAllow: /~me/é\nDisallow: /\u{1b}[2J");
    let why = |path| (robots.check_str(path).line(), robots.check_str(path).rule());
    assert_eq!(why("/~me"), (Some(2), Some("Disallow: /%7eme".into())));
    assert_eq!(why("/~me/é"), (Some(3), Some("Allow: /~me/é".into())));
    assert_eq!(why("/%1B[2J"), (Some(4), Some("Disallow: /\\u{1b}[2J".into())));
    assert_eq!(why("/"), (None, None));
}

/// A matcher that backtracks, or recurses at each star, would never get through these.
#[test]
fn patterns_made_to_be_costly_are_decided() {
    let path = format!("/{}", "a".repeat(20_000));
    for start in ["*a".repeat(10_000), "*".repeat(200_000), format!("*{}", "a".repeat(10_000))] {
        for end in ["b", "*b$"] {
            let robots = for_everyone(&format!("Disallow: /{start}{end}"));
            assert!(robots.check_str(&path).allowed());
            assert!(!robots.check_str(&format!("{path}b")).allowed());
        }
    }
}
