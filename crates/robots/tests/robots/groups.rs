use frontier_robots::{Robots, token};

use crate::{forbidden, parse};

#[test]
fn the_token_ends_at_a_slash_or_blank() {
    assert_eq!(["acme/1.0 (x)", " acme bot", "acme", ""].map(token), ["acme", "acme", "acme", ""]);
}

#[test]
fn a_browser_like_agent_goes_by_the_bots_name() {
    let webkit = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko)";
    for agent in [
        "Mozilla/5.0 (compatible; Acme/0.1)",
        "mozilla/5.0(Compatible;Acme;+https://a.org/bot)",
        "Mozilla/5.0 (compatible; Acme +https://a.org/bot)",
        "Mozilla/5.0 (compatible) Acme",
        "Mozilla/4.0 (compatible; MSIE 8.0; Windows NT 6.1; Trident/4.0; Acme/2)",
        "Mozilla/5.0 (Linux; Android 9; CUBOT X19) Chrome/99.0 Mobile Safari/537.36 (compatible; Acme/2.1)",
        "Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; Acme/2.1) Chrome/99.0 Safari/537.36",
        &format!("{webkit}; compatible; Acme/1.1; +https://a.org/bot"),
        &format!("{webkit} Version/17.4 Safari/605.1.15 (Acme/0.1; +http://a.org/bot)"),
        &format!("{webkit} Chrome/99.0 Safari/537.36 Acme/1.0 (+robots@a.org)"),
        "Acme/1.0 Mozilla/5.0 (compatible; OtherBot/1.0)",
        "Acme(+https://a.org)",
    ] {
        assert_eq!(token(agent), "Acme", "{agent}");
    }
    assert_eq!(token(&format!("{webkit} Shell/1.0 acme-spider")), "acme-spider");
    assert_eq!(token("Mozilla/5.0 (Linux; Android 10; CUBOT X30) AcmeBot/2"), "AcmeBot");
    assert_eq!(token("Mozilla/5.0 (compatible; Desktop; AcmeBot/1.0)"), "AcmeBot");
    for agent in
        [&format!("{webkit} Chrome/99.0 (+The robot team)"), "Mozilla/5.0 (compatible; http://a.org/bot)"]
    {
        assert_eq!(token(agent), "Mozilla", "{agent}");
    }
}

#[test]
fn a_name_matches_whole_ignoring_case_and_what_follows_it() {
    let binds = |value: &&str| !parse(format!("User-agent: {value}\nDisallow: /")).check_str("/").allowed();
    let ours = ["acmebot", "AcmeBot", "acmebot/2.1", "acmebot (new)", "acmebot*", "acmebot.x", "*", "* too"];
    let others = ["acme", "acmebot2", "acmebot-news", "acmebot_x", "my acmebot", "*acmebot", ""];
    assert_eq!(ours.into_iter().chain(others).filter(binds).collect::<Vec<_>>(), ours);
}

#[test]
fn digits_are_part_of_a_name() {
    let group = |name| Robots::parse(b"User-agent: MJ12bot\nDisallow: /", &[name]).group().is_some();
    assert_eq!(["mj12bot", "MJ", ""].map(group), [true, false, false]);
}

#[test]
fn groups_that_name_us_merge_and_nothing_comes_from_the_star() {
    let robots = parse(
        "User-agent: *\nDisallow: /a\nCrawl-delay: 9\nRequest-rate: 1/9\nVisit-time: 0100-0200\nContent-Signal: search=no\n\
         User-agent: acmebot\nDisallow: /b\n\
         User-agent: *\nDisallow: /c\n\
         User-agent: other\nUser-agent: ACMEBOT\nDisallow: /d\n\
         User-agent: other\nDisallow: /e",
    );
    assert_eq!(forbidden(&robots, "/a /b /c /d /e"), "/b /d");
    assert_eq!((robots.group(), robots.crawl_delay()), (Some("acmebot"), None));
    assert!(
        robots.request_rates().is_empty()
            && robots.visit_times().is_empty()
            && robots.signals("/").is_empty()
    );
}

#[test]
fn a_group_with_no_rules_still_replaces_the_star() {
    for ours in ["User-agent: acmebot", "User-agent: acmebot\nDisallow:"] {
        assert_eq!(forbidden(&parse(format!("User-agent: *\nDisallow: /\n{ours}")), "/a"), "");
    }
}

#[test]
fn the_first_token_that_the_file_names_is_used() {
    let groups = [
        "User-agent: *\nDisallow: /a\n",
        "User-agent: bot\nDisallow: /b\n",
        "User-agent: bot-img\nDisallow: /c\n",
    ];
    for (order, group, paths) in [
        (&[0, 1, 2][..], "bot-img", "/c"),
        (&[2, 1, 0], "bot-img", "/c"),
        (&[1, 0], "bot", "/b"),
        (&[0], "*", "/a"),
    ] {
        let file: String = order.iter().map(|&at| groups[at]).collect();
        let robots = Robots::parse(file.as_bytes(), &["bot-img", "bot"]);
        assert_eq!((robots.group(), &*forbidden(&robots, "/a /b /c")), (Some(group), paths));
    }
}

#[test]
fn only_a_rule_ends_a_run_of_agents() {
    let joined = |line: &str| {
        !parse(format!("User-agent: acmebot\n{line}\nUser-agent: other\nDisallow: /"))
            .check_str("/a")
            .allowed()
    };
    for line in
        ["", "# note", "Crawl-delay: 1", "Sitemap: /s", "Host: a.org", "Content-Signal: search=no", "Foo: 1"]
    {
        assert!(joined(line), "{line}");
    }
    for line in
        ["Disallow:", "Allow: /x", "Content-Usage: train-ai=n", "DisallowAITraining: /", "AllowAITraining: /"]
    {
        assert!(!joined(line), "{line}");
    }
}

#[test]
fn content_usage_binds_its_whole_group_and_no_other() {
    let file = b"User-agent: a\nContent-Signal: search=yes\nUser-agent: b\nContent-Usage: train-ai=n\nUser-agent: c\nAllow: /";
    let refused = |name| Robots::parse(file, &[name]).signals("/").contains(&("train-ai", "n"));
    assert_eq!(["a", "b", "c"].map(refused), [true, true, false]);
}

#[test]
fn a_rule_before_any_group_binds_nobody_but_a_pace_is_for_everyone() {
    let robots = parse("Disallow: /a\nCrawl-delay: 3\nUser-agent: *\nDisallow: /b");
    assert_eq!(forbidden(&robots, "/a /b"), "/b");
    assert_eq!(robots.crawl_delay().unwrap().as_secs(), 3);
}

#[test]
fn a_pace_inside_a_run_binds_the_agents_since_the_previous_one_of_its_kind() {
    let file = b"User-agent: a\nUser-agent: b\nCrawl-delay: 10\n\
                 User-agent: c\nCrawl-delay: 2\nRequest-rate: 1/7\n\
                 User-agent: d\nDisallow: /x";
    let pace = |name| {
        let robots = Robots::parse(file, &[name]);
        let rate = robots.request_rates().first().map(|rate| rate.interval().as_secs());
        (robots.crawl_delay().map(|delay| delay.as_secs()), rate)
    };
    let expected = [(Some(10), Some(7)), (Some(10), Some(7)), (Some(2), Some(7)), (None, None)];
    assert_eq!(["a", "b", "c", "d"].map(pace), expected);
}

#[test]
fn a_pace_after_a_rule_binds_the_whole_group() {
    let robots = parse("User-agent: acmebot\nCrawl-delay: 1\nUser-agent: b\nDisallow: /x\nCrawl-delay: 5");
    assert_eq!(robots.crawl_delay().unwrap().as_secs(), 5);
}
