use std::collections::{BTreeMap, VecDeque};

use super::*;
use crate::{Fingerprinter, Signature};

const SEED: u64 = 0;

fn signature(text: &str, is_shell: bool) -> Signature {
    let mut page = Fingerprinter::new(&"http://a.test/".parse().unwrap());
    page.text(text.as_bytes());
    if is_shell {
        page.script();
    }
    page.finish().signature()
}

fn text(text: &str) -> Answer {
    Answer::Page(signature(text, false))
}

fn words(topic: u64, count: usize) -> String {
    let mut random = fastrand::Rng::with_seed(topic);
    (0..count * 7).map(|at| if at % 7 == 6 { ' ' } else { random.lowercase() }).collect()
}

/// A page that only this topic has.
fn prose(topic: u64) -> Answer {
    text(&words(topic, 43))
}

fn refusal(status: u16, body: &str) -> Answer {
    Answer::Refusal(status, signature(body, false))
}

fn captcha() -> Answer {
    text("One more step. Show that you are human.")
}

fn blocks() -> [Answer; 7] {
    let (ban, missing) = (refusal(403, "banned"), refusal(404, ""));
    [ban, missing, captcha(), Answer::Redirect(1), Answer::Failure(503), Answer::Challenge, Answer::Silence]
}

/// A crawl of one host, whose URLs are numbers.
#[derive(Default)]
struct Crawl {
    watch: Watch,
    queue: VecDeque<u64>,
    current: BTreeMap<u64, Answer>,
    earlier: BTreeMap<u64, Answer>,
    gone: Vec<u64>,
    requests: u64,
    overlaps: bool,
}

impl Crawl {
    fn of(pages: u64) -> Self {
        Self { queue: (0..pages).collect(), ..Self::default() }
    }

    /// A crawl that has fetched every page, and is about to do so again.
    fn refreshing(pages: u64, site: impl Fn(u64) -> Answer) -> Self {
        let mut first = Self::of(pages);
        first.run(|id, _| site(id));
        Self { watch: first.watch, earlier: first.current, ..Self::of(pages) }
    }

    /// Goes on until the queue is empty or the host is found blocked. `site` is told the URL and the requests so far.
    fn run(&mut self, site: impl Fn(u64, u64) -> Answer) -> &mut Self {
        loop {
            // A kill may come at any moment.
            self.watch = postcard::from_bytes(&postcard::to_stdvec(&self.watch).unwrap()).unwrap();
            let rulings = match self.watch.next() {
                Next::Check(url) => {
                    let answer = site(url.parse().unwrap(), self.requests);
                    self.requests += 1;
                    self.watch.on_check(answer)
                }
                _ if self.queue.is_empty() => self.watch.on_queue_empty(),
                _ => self.fetch(&site),
            };
            for Ruling { id, finding } in rulings {
                self.current.remove(&id);
                if finding == Finding::NotFound { self.gone.push(id) } else { self.queue.push_back(id) }
            }
            let is_done = self.queue.is_empty() && self.watch.clone().on_queue_empty().is_empty() && {
                let mut after = self.watch.clone();
                after.on_queue_empty();
                after == self.watch && after.next() == Next::Any
            };
            if is_done || self.watch.block().is_some() {
                return self;
            }
        }
    }

    fn fetch(&mut self, site: impl Fn(u64, u64) -> Answer) -> Vec<Ruling> {
        let id = self.queue.pop_front().unwrap();
        let answer = site(id, self.requests);
        self.requests += 1;
        self.current.insert(id, answer);
        let earlier =
            self.earlier.get(&id).and_then(|it| if let Answer::Page(it) = it { Some(*it) } else { None });
        let seen = Observation {
            id,
            url: &id.to_string(),
            answer,
            earlier,
            is_seed: id == SEED,
            is_asset: false,
            may_overtake: self.overlaps,
        };
        if self.watch.next() == Next::Trial { self.watch.on_trial(seen) } else { self.watch.on_answer(seen) }
    }

    fn is_blocked(&self) -> bool {
        self.watch.block().is_some()
    }

    fn has_only(&self, site: impl Fn(u64) -> Answer) -> bool {
        self.current.iter().all(|(id, answer)| *answer == site(*id))
    }
}

#[test]
fn a_block_of_any_kind_is_told_soon_and_loses_nothing() {
    for block in blocks() {
        let mut crawl = Crawl::of(100);
        crawl.run(|id, sent| if sent < 20 { prose(id) } else { block });
        assert!(crawl.requests <= 31, "{block}");
        assert_eq!(crawl.watch.block().map(Block::answer), Some(block));
        assert_eq!(crawl.watch.next(), Next::Check("0"));
        assert!(crawl.has_only(prose));

        assert_eq!(crawl.run(|_, _| block).watch.blocked_tries(), 2);
        assert!(!crawl.run(|id, _| prose(id)).is_blocked());
        assert_eq!(crawl.current.len(), 100);
        assert!(crawl.has_only(prose));
    }
}

#[test]
fn a_blocks_first_answer_is_not_lost_for_overtaking_good_ones() {
    for block in [refusal(403, "banned"), captcha(), Answer::Redirect(1)] {
        let mut crawl = Crawl { overlaps: true, ..Crawl::of(100) };
        crawl.run(|id, sent| if sent == 12 || sent >= 20 { block } else { prose(id) });
        assert!(crawl.is_blocked() && crawl.has_only(prose), "{block}");
    }
}

#[test]
fn a_block_may_take_turns_among_answers() {
    let mut crawl = Crawl::of(100);
    crawl.run(
        |id, sent| if sent < 20 { prose(id) } else { [Answer::Redirect(1), captcha()][sent as usize % 2] },
    );
    assert!(crawl.is_blocked() && crawl.has_only(prose) && crawl.requests <= 32);
}

#[test]
fn a_captcha_with_many_questions_replaces_no_page() {
    for (questions, seed) in [4, 5, 8].into_iter().flat_map(|count| (0..40).map(move |seed| (count, seed))) {
        let mut crawl = Crawl::refreshing(60, prose);
        crawl.run(|_, sent| prose(1000 + fastrand::Rng::with_seed(seed * 100 + sent).u64(..questions)));
        assert!(
            crawl.is_blocked() && crawl.current.is_empty() && crawl.gone.is_empty(),
            "{questions}, {seed}"
        );
    }
}

#[test]
fn such_a_captcha_is_taken_for_no_new_page() {
    let question = |number: u64| titled(999, &words(1000 + number, 43));
    for seed in 0..40 {
        let mut crawl = Crawl::of(100);
        crawl.run(|id, sent| match sent {
            ..20 => prose(id),
            _ => question(fastrand::Rng::with_seed(seed * 100 + sent).u64(..6)),
        });
        assert!(crawl.is_blocked() && crawl.has_only(prose), "{seed}");
    }
}

#[test]
fn a_block_lifts_though_the_page_to_check_is_lost() {
    for block in blocks() {
        let mut crawl = Crawl::of(100);
        crawl.run(|id, sent| if sent < 20 { prose(id) } else { block });
        let tries =
            (1..9).find(|_| !crawl.run(|id, _| if id == SEED { block } else { prose(id) }).is_blocked());
        assert_eq!((tries, crawl.current.len()), (Some(4), 100), "{block}");
    }
}

#[test]
fn a_block_lifts_though_that_page_and_all_in_the_queue_fail_for_good() {
    let mut crawl = Crawl::of(23);
    let site =
        |id, sent| if sent >= 20 && (id == SEED || id >= 20) { Answer::Failure(500) } else { prose(id) };
    assert_eq!((1..9).find(|_| !crawl.run(site).is_blocked()), Some(6));
}

/// A page with a heading of its own.
fn titled(id: u64, rest: &str) -> Answer {
    let mut page = Fingerprinter::new(&"http://a.test/".parse().unwrap());
    let mut random = fastrand::Rng::with_seed(id);
    page.text(&(0..13).map(|at| if at == 6 { b' ' } else { random.lowercase() as u8 }).collect::<Vec<_>>());
    page.end_heading();
    page.text(rest.as_bytes());
    Answer::Page(page.finish().signature())
}

const MENUS: &str =
    "Home Prints Shows Lessons Journal News About Contact Terms Privacy Jobs Press Help Search";

#[test]
fn bare_pages_that_gain_menus_are_neither_blocked_nor_gone() {
    let captioned = |id, rest: &str| text(&(words(id, 3) + rest));
    for page in [titled, captioned] {
        let mut crawl = Crawl::refreshing(40, |id| page(id, ""));
        crawl.run(|id, _| page(id, MENUS));
        assert_eq!((crawl.is_blocked(), crawl.requests, crawl.gone), (false, 40, Vec::new()));
    }
}

#[test]
fn a_long_block_page_with_changing_headings_is_still_one() {
    assert!(Crawl::refreshing(40, prose).run(|id, _| titled(id, &words(1000, 200))).is_blocked());
}

#[test]
fn pages_that_keep_their_headings_are_not_gone_but_may_be_blocked() {
    let full = |id| titled(id, &format!("{MENUS} {}", words(id, 40)));
    for sold in [vec![3, 17, 31, 39], (10..25).collect()] {
        let mut crawl = Crawl::refreshing(40, full);
        crawl.run(
            |id, _| if sold.contains(&id) { titled(id, &format!("{MENUS} Sold out")) } else { full(id) },
        );
        assert_eq!((crawl.is_blocked(), crawl.gone), (false, Vec::new()));
    }
    assert!(Crawl::refreshing(40, full).run(|id, _| titled(id, &format!("{MENUS} Log in"))).is_blocked());
}

#[test]
fn a_block_is_told_at_the_end_of_the_queue_and_on_a_small_site() {
    assert!(Crawl::of(26).run(|id, sent| if sent < 20 { prose(id) } else { captcha() }).is_blocked());
    for block in [captcha(), refusal(403, ""), refusal(404, ""), Answer::Redirect(1)] {
        let mut crawl = Crawl::refreshing(2, prose);
        assert!(crawl.run(|_, _| block).is_blocked() && crawl.current.is_empty(), "{block}");
    }
}

#[test]
fn a_block_that_lifts_by_itself_loses_nothing() {
    for length in 5..14 {
        let mut crawl = Crawl::of(60);
        let site = |id, sent| if (20..20 + length).contains(&sent) { captcha() } else { prose(id) };
        while crawl.run(site).is_blocked() {}
        assert!(crawl.current.len() == 60 && crawl.has_only(prose), "{length}");
    }
}

#[test]
fn short_pages_that_differ_a_little_on_each_visit_are_no_block() {
    // The first has no words of its own, the others are only just like it, and a teaser comes and goes.
    let page = |id, teaser| {
        text(&(words(1000, 200) + &words(id, if id == 1 { 0 } else { 9 }) + &words(999, teaser)))
    };
    let mut crawl = Crawl::of(8);
    crawl.run(|id, requests| if id == SEED { prose(id) } else { page(id, if requests < 8 { 0 } else { 6 }) });
    assert_eq!((crawl.current.len(), crawl.requests), (8, 10), "one check and one sample");
}

#[test]
fn a_members_area_costs_few_requests_and_hides_no_later_ban() {
    let site = |id| if (1..=300).contains(&id) { refusal(403, "members only") } else { prose(id) };
    let mut crawl = Crawl::of(320);
    assert!(!crawl.run(|id, _| site(id)).is_blocked());
    assert!(crawl.requests <= 326 && crawl.current.len() == 320, "{}", crawl.requests);

    crawl.requests = 0;
    crawl.queue.extend(400..500);
    assert!(crawl.run(|_, _| refusal(403, "members only")).is_blocked());
    assert!(crawl.requests <= 21);

    let mut crawl = Crawl::of(320);
    crawl.run(|id, sent| if sent < 100 { site(id) } else { refusal(403, "you are banned") });
    assert!(crawl.is_blocked() && crawl.requests <= 111);
}

#[test]
fn a_sample_that_fails_is_asked_for_again() {
    let site = |id| if (1..=12).contains(&id) { refusal(403, "members only") } else { prose(id) };
    let mut crawl = Crawl::of(20);
    crawl.run(|id, sent| if sent == 12 { Answer::Failure(503) } else { site(id) });
    assert!(crawl.has_only(site) && crawl.requests == 23, "one check and two samples");
}

#[test]
fn with_no_good_page_there_is_no_block() {
    for answer in [captcha(), refusal(403, ""), Answer::Failure(500)] {
        let mut crawl = Crawl::of(500);
        assert!(!crawl.run(|_, _| answer).is_blocked());
        assert_eq!(crawl.requests, 500);
    }
}

#[test]
fn a_busy_host_is_not_dead_for_one_silence() {
    let mut crawl = Crawl::of(8);
    assert!(!crawl.run(|id, _| if id == 6 { Answer::Silence } else { Answer::Failure(503) }).is_blocked());
    assert_eq!(Crawl::of(8).run(|_, _| Answer::Silence).requests, 5);
}

#[test]
fn a_redesign_a_new_shell_and_304s_are_no_block() {
    let shell = |words| Answer::Page(signature(words, true));
    let mut redesigned = Crawl::refreshing(50, prose);
    redesigned.run(|id, _| prose(id + 1000));
    let mut released = Crawl::refreshing(50, |_| shell("Loading the shop"));
    released.run(|_, _| shell("Please wait"));
    let mut edited = Crawl::refreshing(50, |_| prose(1));
    edited.run(|_, _| prose(2));
    let mut unchanged = Crawl::refreshing(50, prose);
    unchanged.run(|_, _| Answer::Unchanged);
    for crawl in [redesigned, released, edited, unchanged] {
        assert_eq!((crawl.is_blocked(), crawl.requests, crawl.gone), (false, 50, Vec::new()));
    }
    assert!(Crawl::refreshing(50, |_| shell("Loading the shop")).run(|_, _| captcha()).is_blocked());
}

#[test]
fn a_challenge_is_checked_at_once() {
    let mut crawl = Crawl::of(10);
    crawl.run(|id, _| if id == 5 { Answer::Challenge } else { prose(id) });
    assert_eq!((crawl.is_blocked(), crawl.requests), (false, 11));

    let mut crawl = Crawl::of(10);
    crawl.run(|_, _| Answer::Challenge);
    assert_eq!((crawl.watch.next(), crawl.requests, crawl.queue.len()), (Next::Trial, 1, 10));
    assert_eq!(crawl.run(|_, _| Answer::Challenge).queue.len(), 10);
    assert_eq!(crawl.run(|id, _| prose(id)).current.len(), 10);
}

#[test]
fn pages_that_turn_into_one_page_are_gone() {
    let lost = text("Oh dear. Try the search box, or go to our front page.");
    for deleted in [vec![3, 17, 31], (10..25).collect(), (1..40).step_by(3).collect()] {
        let mut crawl = Crawl::refreshing(40, prose);
        crawl.run(|id, _| if deleted.contains(&id) { lost } else { prose(id) });
        crawl.gone.sort_unstable();
        assert_eq!((crawl.is_blocked(), crawl.gone), (false, deleted));
    }
}

#[test]
fn a_page_that_redirects_to_not_found_is_gone() {
    for (to, gone) in
        [("/404.html", 1), ("/errors/404?from=a", 1), ("/en/Page-Not-Found/", 1), ("/items/404", 0)]
    {
        let from: url::Url = "http://a.test/4".parse().unwrap();
        let redirect = Answer::redirect(&from, &from.join(to).unwrap());
        let mut crawl = Crawl::refreshing(10, prose);
        assert_eq!(crawl.run(|id, _| if id == 4 { redirect } else { prose(id) }).gone.len(), gone, "{to}");
    }
}

#[test]
fn one_page_is_gone_only_if_it_newly_says_so() {
    let gone = |before: Answer, after: Answer| {
        let mut crawl = Crawl::refreshing(10, |id| if id == 4 { before } else { prose(id) });
        crawl.run(|id, _| if id == 4 { after } else { prose(id) });
        crawl.gone
    };
    assert_eq!(gone(prose(4), text("Sorry, we could not find that.")), [4]);
    assert_eq!(gone(prose(4), prose(44)), []);
    assert_eq!(gone(text("What is a 404 error?"), text("All about status 404 and how to mend it")), []);
    let article = |heading: &str, length| {
        let mut page = Fingerprinter::new(&"http://a.test/".parse().unwrap());
        page.text(heading.as_bytes());
        page.end_heading();
        page.text(words(4, length).as_bytes());
        Answer::Page(page.finish().signature())
    };
    assert_eq!(gone(article("Broken links", 300), article("How to fix a 404 error", 350)), []);
    assert_eq!(gone(article("Broken links", 300), article("Error 404", 250)), [4]);
}

#[test]
fn a_check_that_is_refused_gives_way_to_another_page() {
    let mut crawl = Crawl::of(30);
    while crawl.watch.next() == Next::Any {
        crawl.fetch(|id, sent| if sent < 5 { prose(id) } else { captcha() });
    }
    crawl.watch.on_check_refused();
    assert_eq!(crawl.watch.next(), Next::Check("4"));
}

#[test]
fn the_stored_form_and_its_hashes_do_not_change() {
    let mut crawl = Crawl::refreshing(20, prose);
    crawl.run(|id, sent| if sent < 5 { prose(id + 100) } else { captcha() });
    let stored = postcard::to_stdvec(&crawl.watch).unwrap();
    assert_eq!(postcard::from_bytes::<Watch>(&stored).unwrap(), crawl.watch);
    assert_eq!(xxhash_rust::xxh3::xxh3_64(&stored), 15_483_176_438_377_560_975);
}

#[test]
fn any_answers_leave_a_small_record() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut crawl = Crawl::refreshing(3000, prose);
    let answers: Vec<Answer> = (0..5000)
        .scan(captcha(), |answer, at| {
            if random.u8(..if at < 2500 { 2 } else { 200 }) == 0 {
                *answer = if random.bool() { prose(random.u64(..)) } else { blocks()[random.usize(..7)] };
            }
            Some(*answer)
        })
        .collect();
    while crawl.requests < 4000 && !crawl.queue.is_empty() {
        crawl.run(|id, sent| if id == SEED { prose(id) } else { answers[sent as usize % 5000] });
        assert!(postcard::to_stdvec(&crawl.watch).unwrap().len() < 4000);
    }
}
