use frontier_robots::{Purpose, Usage};

use crate::{for_everyone, parse};

const PURPOSES: [Purpose; 3] = [Purpose::Search, Purpose::AiInput, Purpose::AiTrain];

#[test]
fn sitemaps_are_file_wide_and_keep_their_case() {
    let robots = parse(
        "Sitemap: https://a.org/One.XML\nUser-agent: other\nDisallow: /\nsitemap:/two.xml # note\nSitemap:\n\
         User-agent: acmebot\nSITEMAP:\u{A0}https://b.org/?three",
    );
    assert!(robots.sitemaps().eq(["https://a.org/One.XML", "/two.xml", "https://b.org/?three"]));
}

#[test]
fn clean_param_is_file_wide_case_sensitive_and_bound_to_its_prefix() {
    let robots = parse(
        "User-agent: other\nClean-param: ref&sid /books\nClean-param: utm\nClean-param: s /forum*/t.php\nDisallow: /\n\
         User-agent: acmebot",
    );
    let ignored = |path| {
        ["ref", "sid", "Ref", "utm", "s", ""]
            .into_iter()
            .filter(|name| robots.ignores_param(path, name))
            .collect::<Vec<_>>()
    };
    assert_eq!(ignored("/%62ooks/1"), ["ref", "sid", "utm"]);
    assert_eq!(ignored("/forum2/t.php"), ["utm", "s"]);
    assert_eq!(ignored("/"), ["utm"]);
    assert!(robots.has_clean_params());
}

#[test]
fn a_malformed_clean_param_is_ignored() {
    for value in ["", "&", "/books", "ref books", "ref=1", "a /b /c"] {
        assert!(!parse(format!("Clean-param: {value}")).has_clean_params(), "{value}");
    }
}

#[test]
fn the_first_valid_host_counts() {
    for bad in ["", "a.org:80", "a.org/", "https://a.org", "10.0.0.1", "-a.org", "a..org", "a.org, b.org"] {
        let robots = parse(format!("Host: {bad}\nUser-agent: other\nHost: www.a.org\nHost: b.org"));
        assert_eq!(robots.host(), Some("www.a.org"), "{bad}");
    }
}

fn permitted(lines: &str, path: &str) -> [bool; 3] {
    PURPOSES.map(|purpose| for_everyone(lines).check_purpose(path, purpose).allowed())
}

#[test]
fn only_a_no_forbids_and_only_for_its_purpose() {
    assert_eq!(permitted("Content-Signal: search=yes, ai-train=no", "/"), [true, true, false]);
    assert_eq!(permitted("content-signal: Search = NO,ai-input=no", "/"), [false, false, true]);
    assert_eq!(permitted("Content-Usage: train-ai=n", "/"), [true, true, false]);
    assert_eq!(permitted("Content-Signal: search=maybe, other=no", "/"), [true; 3]);
    assert!(for_everyone("Content-Signal: search=no").check_str("/").allowed());
}

#[test]
fn the_longest_path_wins_and_no_wins_a_tie() {
    let lines = "Content-Usage: /open train-ai=y\nContent-Usage: train-ai=n\n\
                 Content-Usage: /tie search=y\nContent-Usage: /tie search=n";
    assert_eq!(permitted(lines, "/open/a"), [true, true, true]);
    assert_eq!(permitted(lines, "/tie"), [false, true, false]);
    let robots = for_everyone(lines);
    let verdict = robots.check_purpose("https://a.org/b", Purpose::AiTrain);
    assert_eq!((verdict.line(), verdict.rule().unwrap()), (Some(3), "Content-Usage: train-ai=n".into()));
}

#[test]
fn raw_pairs_are_kept_whatever_their_keys() {
    let robots = for_everyone("Content-Signal: search=yes, quote=short\nContent-Signal: /a search=no");
    assert_eq!(robots.signals("/"), [("search", "yes"), ("quote", "short")]);
    assert_eq!(robots.signals("/a"), [("search", "no"), ("quote", "short")]);
}

#[test]
fn ai_use_answers_to_ai_input() {
    assert_eq!(permitted("Content-Usage: ai-use=n", "/"), [true, false, true]);
}

#[test]
fn a_no_holds_in_either_spelling_of_its_path() {
    assert_eq!(permitted("Content-Signal: /a:b search=no", "/a%3Ab"), [false, true, true]);
    assert_eq!(permitted("Content-Usage: /a%3Ab search=n", "/a:b"), [false, true, true]);
    let lines = "Content-Usage: search=n\nContent-Usage: /a:b search=y";
    assert_eq!(["/a:b", "/a%3Ab"].map(|path| permitted(lines, path)[0]), [true, false]);
}

#[test]
fn disallow_ai_training_is_a_no_to_that_purpose_and_no_more() {
    for key in ["DisallowAITraining:", "disallowaitraining :", "Disallow-AI-Training:", "DisallowAITraining"]
    {
        let lines = format!("{key} /art\nContent-Signal: /art/1 ai-train=yes\nAllowAITraining: /art/1");
        assert_eq!(
            ["/art/1", "/b"].map(|path| permitted(&lines, path)),
            [[true, true, false], [true; 3]],
            "{key}"
        );
        let robots = for_everyone(&lines);
        assert!(robots.check_str("/art/1").allowed());
        assert_eq!(robots.signals("/art"), [("ai-train", "no")]);
        assert_eq!(
            robots.check_purpose("/art", Purpose::AiTrain).rule().unwrap(),
            "DisallowAITraining: /art"
        );
    }
    assert_eq!(permitted("DisallowAITraining:", "/"), [true; 3]);
}

#[test]
fn headers_are_read_like_the_directives_and_a_no_stays() {
    let mut usage = Usage::default();
    usage.add_header("search=y, train-ai=n;x=1");
    usage.add_header("Train-AI=y, search=n");
    assert_eq!(PURPOSES.map(|purpose| usage.permits(purpose)), [false, true, false]);
    assert!(usage.pairs().eq([("search", "n"), ("train-ai", "n"), ("x", "1")]));
}

#[test]
fn no_number_of_other_pairs_hides_a_no() {
    let mut usage = Usage::default();
    (0..100).for_each(|number| usage.add(&format!("key{number}"), "no"));
    usage.add("ai-train", "no");
    assert_eq!((usage.pairs().count(), usage.permits(Purpose::AiTrain)), (16, false));
}

#[test]
fn a_purpose_reads_back_and_an_unknown_one_lists_the_choices() {
    assert_eq!(PURPOSES.map(|purpose| purpose.to_string().parse()), PURPOSES.map(Ok));
    assert!("ai".parse::<Purpose>().unwrap_err().to_string().contains("search, ai-input or ai-train"));
}
