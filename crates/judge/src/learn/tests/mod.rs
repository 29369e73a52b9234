//! Crawls sites that are built from real parts and traps, with no limit but what is learned.

mod parts;

use std::collections::{BTreeMap, HashMap, HashSet};

use url::Url;

use self::parts::{Page, Part, REAL_PARTS, TRAPS, prose};
use super::*;
use crate::Fingerprinter;

/// A crawl may take this many requests for each real page, and [`REQUESTS_PER_TRAP`] more for each trap.
const REQUESTS_PER_PAGE: usize = 2;
const REQUESTS_PER_TRAP: usize = 400;

struct Job {
    url: Url,
    referrer: String,
    lead: Lead,
    depth: u32,
}

impl Job {
    fn target(&self) -> Target<'_> {
        Target { url: &self.url, referrer: Some(&self.referrer), lead: self.lead, is_asset: false }
    }
}

/// Does what the scheduler does with a learner.
#[derive(Default)]
struct Crawl {
    learner: Learner,
    queue: BTreeMap<(bool, u32, usize), Job>,
    serial: usize,
    seen: HashSet<Url>,
    set_aside: BTreeMap<Url, (Job, SetAside)>,
    fetched: HashSet<String>,
}

impl Crawl {
    fn push(&mut self, job: Job) {
        self.serial += 1;
        self.queue.insert((job.lead.is_weak(), job.depth, self.serial), job);
    }

    fn run(parts: &[Part], most: usize) -> Self {
        let mut crawl = Self::default();
        let home = Url::parse("http://a.org/").unwrap();
        let mut serve: HashMap<_, _> =
            parts.iter().map(|part| (part.name.as_str(), (part.serve)(&part.name))).collect();
        crawl.push(Job { url: home, referrer: String::new(), lead: Lead::Unknown, depth: 0 });
        while let Some((_, job)) = crawl.queue.pop_first() {
            if let Some(why) = crawl.learner.judge(job.target()) {
                crawl.set_aside.insert(job.url.clone(), (job, why));
                continue;
            }
            let (name, rest) = job.url[url::Position::BeforePath..][1..].split_once('/').unwrap_or_default();
            let page = match serve.get_mut(name) {
                Some(serve) => serve(rest),
                None => Page::new(prose("home")).links(parts.iter().map(|part| part.url(part.entrance))),
            };
            crawl.fetched.insert(job.url[url::Position::BeforePath..].into());
            assert!(crawl.fetched.len() <= most, "more than {most} requests, the last for {}", job.url);
            crawl.take(&job, &page);
            // What is learned must outlast a restart at any moment.
            if crawl.fetched.len() % 256 == 0 {
                crawl.learner = postcard::from_bytes(&postcard::to_stdvec(&crawl.learner).unwrap()).unwrap();
            }
        }
        crawl
    }

    fn take(&mut self, job: &Job, page: &Page) {
        let lesson = self.learner.learn(job.target(), &fingerprint(&job.url, page).into());
        for link in &page.links {
            let url = job.url.join(link).unwrap();
            let lead = lesson.lead(&job.url, &url);
            let link = Job { url, referrer: job.url.to_string(), lead, depth: job.depth + 1 };
            self.learner.on_link(link.target());
            let is_trap = |(_, why): &(Job, SetAside)| why.same_as.is_none();
            let is_better = lead == Lead::Content && self.set_aside.get(&link.url).is_some_and(is_trap);
            if self.seen.insert(link.url.clone()) || is_better {
                self.set_aside.remove(&link.url);
                self.push(link);
            }
        }
        if lesson.frees {
            std::mem::take(&mut self.set_aside).into_values().for_each(|(job, _)| self.push(job));
        }
    }
}

fn fingerprint(url: &Url, page: &Page) -> Fingerprint {
    let mut print = Fingerprinter::new(url);
    for block in page.text.lines().chain(["Welcome to the site of our parish"]) {
        print.text(block.as_bytes());
        print.end_block();
    }
    for link in &page.links {
        print.link_text(b"link");
        print.link(&url.join(link).unwrap());
    }
    page.picture.iter().for_each(|picture| print.asset(&url.join(picture).unwrap()));
    page.canonical.iter().for_each(|href| print.canonical(href));
    if page.is_shell {
        print.script();
        print.empty_mount();
    }
    print.finish()
}

fn check(parts: &[Part], traps: usize) -> Crawl {
    let real = |part: &Part| (part.real)().iter().map(|page| part.url(page)).collect::<Vec<_>>();
    let real: Vec<String> = parts.iter().flat_map(real).collect();
    let crawl = Crawl::run(parts, 1 + real.len() * REQUESTS_PER_PAGE + traps * REQUESTS_PER_TRAP);
    // A real page that ends in `*` may be fetched with any query.
    let is_fetched = |page: &String| match page.strip_suffix('*') {
        Some(start) => crawl.fetched.iter().any(|url| url.starts_with(start)),
        None => crawl.fetched.contains(page),
    };
    let lost: Vec<_> = real.iter().filter(|page| !is_fetched(page)).take(5).collect();
    assert!(lost.is_empty(), "lost {lost:?} among {:?}", parts.iter().map(|it| &it.name).collect::<Vec<_>>());
    crawl
}

#[test]
fn each_part_alone_loses_no_page_and_each_trap_ends() {
    for part in REAL_PARTS {
        check(&[part()], 0);
    }
    for trap in TRAPS {
        let crawl = check(&[trap()], 1);
        assert!(!crawl.set_aside.is_empty(), "{}", trap().name);
        for (url, (_, why)) in &crawl.set_aside {
            assert!(has_shape(url, &why.shape), "{url} {why:?}");
            let was_fetched = |url: &String| crawl.fetched.contains(&url["http://a.org".len()..]);
            assert!(
                why.evidence.len() == 2 && why.evidence.iter().chain(&why.same_as).all(was_fetched),
                "{why:?}"
            );
        }
    }
}

#[test]
fn random_mixes_of_real_parts_and_traps_lose_no_page_and_end() {
    for seed in 0..8 {
        let mut random = fastrand::Rng::with_seed(seed);
        let traps = random.usize(1..=3);
        let mut parts: Vec<Part> = (0..traps).map(|_| TRAPS[random.usize(..TRAPS.len())]()).collect();
        parts.extend((0..random.usize(1..=4)).map(|_| REAL_PARTS[random.usize(..REAL_PARTS.len())]()));
        random.shuffle(&mut parts);
        for part in &mut parts {
            part.name.extend((0..5).map(|_| random.lowercase()));
        }
        check(&parts, traps);
    }
}

#[test]
fn guesses_stop_in_the_folder_where_they_miss_until_one_hits() {
    let mut learner = Learner::default();
    let mut guess = |path: String, content: Shown| {
        let url = Url::parse(&format!("http://a.org/{path}")).unwrap();
        let target = Target { url: &url, referrer: None, lead: Lead::Guess, is_asset: true };
        learner.judge(target).is_none().then(|| learner.learn(target, &content))
    };
    let tried = (0..400).filter_map(|n| guess(format!("emoji/{n}.png"), Shown::Nothing)).count();
    assert_eq!(tried, 10);
    assert!((0..50).all(|n| guess(format!("icons/{n}.png"), Shown::File(n)).is_some()));
    assert!((400..2000).find_map(|n| guess(format!("emoji/{n}.png"), Shown::File(n))).unwrap().frees);
    assert!((0..9).all(|n| guess(format!("emoji/{n}.gif"), Shown::Nothing).is_some()));

    let tried = (0..300).filter_map(|n| guess(format!("flags/{n}/flag.png"), Shown::Nothing)).count();
    assert!(tried < 20, "{tried}");
    assert!((0..2).find_map(|n| guess(format!("img/{n}.gif"), Shown::File(n))).unwrap().frees);
}

#[test]
fn a_learner_is_bounded() {
    let mut learner = Learner::default();
    let mut random = fastrand::Rng::with_seed(1);
    let mut most = 0;
    for round in 0..5000 {
        let mut word = |len| -> String { (0..len).map(|_| random.lowercase()).collect() };
        let url: Url = format!("http://a.org/{}/{}?{}=1", word(2), word(150), word(20)).parse().unwrap();
        let text = (0..20 * (round % 2)).map(|_| format!("{} {}\n", word(5), word(5))).collect();
        let target = Target { url: &url, referrer: None, lead: Lead::Barren, is_asset: false };
        learner.learn(target, &fingerprint(&url, &Page::new(text)).into());
        learner.on_link(Target { is_asset: true, ..target });
        if round % 100 == 0 {
            most = most.max(postcard::to_stdvec(&learner).unwrap().len());
        }
    }
    assert!((200_000..500_000).contains(&most), "{most}");
}
