//! Seeded comparisons with readings that are too simple to be wrong.

use fastrand::Rng;
use frontier_robots::{Purpose, lint};
use url::Url;

use crate::{for_everyone, parse};

fn text(rng: &mut Rng, pieces: &[&str], most: usize) -> String {
    (0..rng.usize(..=most)).map(|_| pieces[rng.usize(..pieces.len())]).collect()
}

fn naive_match(pattern: &[u8], path: &[u8]) -> bool {
    match pattern {
        [] => true,
        b"$" => path.is_empty(),
        [b'*', rest @ ..] => (0..=path.len()).any(|skip| naive_match(rest, &path[skip..])),
        [byte, rest @ ..] => path.first() == Some(byte) && naive_match(rest, &path[1..]),
    }
}

/// Whether it allows, and its pattern.
type Rule = (bool, String);

/// Few letters, so that the rules overlap.
fn rules(rng: &mut Rng) -> Vec<Rule> {
    let rule = |_| {
        let start = ["/", "/", "/", "*"][rng.usize(..4)];
        let middle = text(rng, &["a", "a", "b", "/", "?", "*"], 4);
        (rng.bool(), format!("{start}{middle}{}", if rng.u8(..4) == 0 { "$" } else { "" }))
    };
    (0..12).map(rule).collect()
}

fn path(rng: &mut Rng) -> String {
    // Long paths are searched another way.
    let padding = if rng.u8(..20) == 0 { "c".repeat(100) } else { String::new() };
    let pieces = ["a", "a", "b", "/", "?"];
    format!("/{}{padding}{}", text(rng, &pieces, 4), text(rng, &pieces, 3))
}

fn lines(rules: &[Rule]) -> String {
    rules
        .iter()
        .map(|(allow, pattern)| format!("{}: {pattern}\n", if *allow { "Allow" } else { "Disallow" }))
        .collect()
}

/// The verdict and its line, the rules starting on line 2.
fn naive_verdict(rules: &[Rule], path: &str) -> (bool, Option<u32>) {
    let matching =
        (2..).zip(rules).filter(|(_, (_, pattern))| naive_match(pattern.as_bytes(), path.as_bytes()));
    let best = matching.max_by_key(|(line, (allow, pattern))| (pattern.len(), *allow, u32::MAX - line));
    best.map_or((true, None), |(line, (allow, _))| (*allow, Some(line)))
}

/// Escapes some of the letters.
fn respell(rng: &mut Rng, text: &str) -> String {
    let spell =
        |c| if matches!(c, 'a' | 'b') && rng.u8(..5) == 0 { format!("%{:x}", c as u8) } else { c.into() };
    text.chars().map(spell).collect()
}

#[test]
fn the_matcher_agrees_with_a_naive_one_however_letters_are_spelt() {
    let rng = &mut Rng::with_seed(1);
    for _ in 0..600 {
        let rules = &rules(rng)[..rng.usize(..=12)];
        let respelt: Vec<Rule> =
            rules.iter().map(|(allow, pattern)| (*allow, respell(rng, pattern))).collect();
        let robots = for_everyone(&lines(&respelt));
        for _ in 0..30 {
            let path = path(rng);
            let verdict = robots.check_str(&format!("https://a.org{}", respell(rng, &path)));
            assert_eq!(
                (verdict.allowed(), verdict.line()),
                naive_verdict(rules, &path),
                "{path} under {rules:?}"
            );
        }
    }
}

#[test]
fn no_spelling_of_delimiters_gets_past_a_disallow() {
    let rng = &mut Rng::with_seed(5);
    let respell = |rng: &mut Rng, text: &str| -> String {
        let spell =
            |c: char| if "[=&:".contains(c) && rng.bool() { format!("%{:x}", c as u8) } else { c.into() };
        text.chars().map(spell).collect()
    };
    let mut forbidden = 0;
    for _ in 0..5000 {
        let pattern = format!("/{}", text(rng, &["a", "[", "=", "&", ":", "?", "/", "*", "*"], 3));
        let path = format!("/{}", text(rng, &["a", "[", "=", "&", ":", "?", "/"], 5));
        let robots = for_everyone(&format!("Disallow: {}", respell(rng, &pattern)));
        let expected = naive_match(pattern.as_bytes(), path.as_bytes());
        assert_eq!(!robots.check_str(&respell(rng, &path)).allowed(), expected, "{path} under {robots:?}");
        forbidden += usize::from(expected);
    }
    assert!(forbidden > 1000);
}

#[test]
fn a_string_is_judged_as_its_parsed_url_is() {
    let rng = &mut Rng::with_seed(2);
    let robots =
        for_everyone("Disallow: /a\nAllow: /a/\nDisallow: /$\nDisallow: /*.$\nDisallow: /*/?\nAllow: /*@");
    let hosts = ["a", "a", "a", "B", ".", ".", "-", "1", "0x", "999", "xn--", ":8", "@", "é"];
    let paths = ["/", "/", "/", "a", "a", "a", ".", "..", "?", "@", "[", "#", "%2e", "\\", " ", "\t"];
    for _ in 0..30_000 {
        let url = format!("http://{}{}", text(rng, &hosts, 4), text(rng, &paths, 5));
        let parsed = Url::parse(&url).map(|url| robots.check(&url));
        let verdict = robots.check_str(&url);
        let expected = parsed.map_or((false, None), |verdict| (verdict.allowed(), verdict.line()));
        assert_eq!((verdict.allowed(), verdict.line()), expected, "{url:?}");
    }
}

#[test]
fn a_rule_said_never_to_decide_does_not() {
    let rng = &mut Rng::with_seed(3);
    let mut reported = 0;
    for _ in 0..300 {
        let rules = rules(rng);
        let findings = lint(format!("User-agent: *\n{}", lines(&rules)).as_bytes());
        let idle: Vec<_> =
            findings.iter().filter(|one| one.code == "never-decides").map(|one| Some(one.line)).collect();
        reported += idle.len();
        for path in (0..40).map(|_| path(rng)) {
            assert!(!idle.contains(&naive_verdict(&rules, &path).1), "{path} under {rules:?}");
        }
    }
    assert!(reported > 100);
}

#[test]
fn any_bytes_parse_and_lint_to_printable_findings_on_real_lines() {
    let rng = &mut Rng::with_seed(4);
    let pieces: Vec<_> = "\nUser-agent: |\nUser-agent: *|\nAllow: /|\nDisallow:|\nCrawl-delay: |\nRequest-rate: 1/|\
        \nVisit-time: |\nHost: |\nClean-param: |\nContent-Usage: |\nSitemap |\n|search=|n|/|*|$|%|#|:|-|,| |0|59|e|é|“|\x1b|.js"
        .split('|')
        .collect();
    for _ in 0..2000 {
        let mut file = text(rng, &pieces, 30).into_bytes();
        file.insert(rng.usize(..=file.len()), rng.u8(..));
        let robots = parse(&file);
        assert!(robots.check_str("/robots.txt").allowed());
        assert!(robots.until_visit(std::time::UNIX_EPOCH).as_secs() < 86_400);
        let rules = [robots.check_str("/n").rule(), robots.check_purpose("/n", Purpose::Search).rule()];
        assert!(!rules.iter().flatten().any(|rule| rule.contains(char::is_control)));
        let last_line = file.split(|byte| b"\r\n".contains(byte)).count() as u32;
        for finding in lint(&file) {
            assert!(
                (1..=last_line).contains(&finding.line) && !finding.message.contains(char::is_control),
                "{finding:?}"
            );
        }
    }
}
