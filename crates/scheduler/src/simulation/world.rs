//! Sites made from a seed.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::net::{IpAddr, Ipv4Addr};
use std::ops::Range;
use std::rc::Rc;
use std::time::Duration;

use fastrand::Rng;
use url::Url;

use super::engine::Servers;
use super::log::Answer;
use super::{MILLI, SECOND, pick, within};
use crate::model::failure::FailureKind;
use crate::model::link::Link;

/// Minutes of the day, from the first up to the second. It may wrap midnight.
pub(super) type Hours = (u64, u64);

/// One version of a robots.txt. A page's path is `/FOLDER/NUMBER`.
#[derive(Debug, Default)]
pub(super) struct Edition {
    pub(super) closed_folders: Vec<u8>,
    /// Paths that are allowed, whatever their folder.
    pub(super) exceptions: Vec<String>,
    pub(super) crawl_delay: Duration,
    /// Seconds for each request.
    pub(super) rates: Vec<(u64, Option<Hours>)>,
    pub(super) visit: Option<Hours>,
    pub(super) max_age: Option<Duration>,
}

impl Edition {
    fn new(dice: &mut Rng, brisk: bool) -> Self {
        if dice.u8(..6) == 0 {
            return Self::default();
        }
        // Workers that share a store talk to it every few seconds, so their crawls must not last for days.
        let hours = |dice: &mut Rng| match (brisk, dice.u64(..1440)) {
            (true, start) => (start % 5 + 2, start % 2),
            (false, start) => (start, (start + pick(dice, [1, 10, 600, 1430])) % 1440),
        };
        let long = if brisk { 65 } else { pick(dice, [100, 4000, 100_000]) };
        let rate = |dice: &mut Rng| (pick(dice, [1, 7, long]), dice.bool().then(|| hours(dice)));
        Self {
            closed_folders: (0..4).filter(|_| dice.u8(..4) == 0).collect(),
            exceptions: (0..dice.u8(..3)).map(|_| format!("/{}/{}", dice.u8(..4), dice.u8(..4))).collect(),
            crawl_delay: MILLI * pick(dice, [0, 0, 0, 500, 2500, 15_000, long as u32 * 1000]),
            rates: (0..pick(dice, [0, 0, 0, 1, 2])).map(|_| rate(dice)).collect(),
            visit: (dice.u8(..6) == 0).then(|| hours(dice)),
            max_age: pick(dice, [None, None, Some(0), Some(60), Some(700), Some(200_000)])
                .map(Duration::from_secs),
        }
    }

    fn text(&self) -> Result<String, std::fmt::Error> {
        let hours =
            |(from, to): Hours| format!("{:02}{:02}-{:02}{:02}", from / 60, from % 60, to / 60, to % 60);
        let mut text = format!("User-agent: *\nCrawl-delay: {}\n", self.crawl_delay.as_secs_f64());
        self.closed_folders.iter().try_for_each(|folder| writeln!(text, "Disallow: /{folder}/"))?;
        self.exceptions.iter().try_for_each(|path| writeln!(text, "Allow: {path}$"))?;
        for (seconds, window) in &self.rates {
            writeln!(text, "Request-rate: 1/{seconds} {}", window.map(hours).unwrap_or_default())?;
        }
        self.visit.iter().try_for_each(|window| writeln!(text, "Visit-time: {}", hours(*window)))?;
        Ok(text)
    }
}

#[derive(Debug)]
pub(super) enum Resource {
    Page(Vec<Link>),
    Redirect(Url),
    /// Always a 500.
    Broken,
    /// The end of a robots.txt's redirects, which serves any of these editions.
    Rules(Range<usize>),
}

#[derive(Debug)]
pub(super) struct Site {
    /// One request in this many fails.
    flakiness: u32,
    down: Range<Duration>,
    /// Its robots.txt is answered with a 403.
    bans: Range<Duration>,
    /// Its pages are answered with a block's, which has this status.
    block: (Range<Duration>, u16),
    slowest: Duration,
}

#[derive(Debug, Default)]
pub(super) struct World {
    pub(super) editions: Vec<Edition>,
    pub(super) resources: BTreeMap<Url, Resource>,
    /// For each URL on the way to a robots.txt, the root of the origin that it speaks for.
    pub(super) speaks_for: BTreeMap<Url, Url>,
    pub(super) seeds: Vec<Url>,
    sites: Vec<Site>,
    /// No host can be reached.
    outage: Range<Duration>,
    longest_retry_after: Duration,
}

/// Host `n` is named `n.test` or `www.n.test`.
pub(super) fn host_number(url: &Url) -> usize {
    usize::from(url.host_str().unwrap().bytes().find(u8::is_ascii_digit).unwrap() - b'0')
}

/// Names share two addresses, by their first character.
pub(super) fn address_of(url: &Url) -> IpAddr {
    Ipv4Addr::new(192, 0, 2, url.host_str().unwrap().trim_start_matches("www.").as_bytes()[0] % 2).into()
}

fn span(dice: &mut Rng, one_in: u8, longest: Duration) -> Range<Duration> {
    let start = within(dice, SECOND * 20).saturating_sub(SECOND * 4);
    if dice.u8(..one_in) == 0 { start..start + within(dice, longest) } else { Range::default() }
}

impl World {
    pub(super) fn new(dice: &mut Rng, brisk: bool) -> Self {
        let long =
            if brisk { SECOND * 100 } else { pick(dice, [SECOND * 100, SECOND * 600, SECOND * 200_000]) };
        let mut world = Self { outage: span(dice, 8, long), longest_retry_after: long, ..Self::default() };
        let mut roots = Vec::new();
        // A block needs many pages to show, so at most one site has one.
        let has_block = dice.u8(..3) == 0;
        for host in 0..dice.u8(1..=5) {
            let begins = pick(dice, [SECOND * 3, SECOND * 30, SECOND * 200]).mul_f64(dice.f64());
            let lasts = pick(dice, [SECOND * 10, long]).mul_f64(dice.f64());
            world.sites.push(Site {
                flakiness: pick(dice, [u32::MAX, u32::MAX, 12, 4]),
                down: span(dice, 6, long),
                bans: match dice.u8(..8) {
                    0 => span(dice, 1, long),
                    1 | 2 => within(dice, SECOND * 20)..Duration::MAX,
                    _ => Range::default(),
                },
                block: (
                    if has_block && host == 0 { begins..begins + lasts } else { Range::default() },
                    pick(dice, [200, 403]),
                ),
                slowest: pick(dice, [MILLI * 5, MILLI * 300, SECOND * 9]),
            });
            roots.push(Url::parse(&format!("http://{host}.test/")).unwrap());
            if dice.u8(..3) == 0 {
                roots.push(Url::parse(&format!("https://www.{host}.test/")).unwrap());
            }
        }
        let mut pages = Vec::new();
        for (index, root) in roots.iter().enumerate() {
            world.add_rules(dice, index, &roots, brisk);
            let count = if has_block && index == 0 { 40 } else { pick(dice, [1, 3, 6, 12]) };
            pages.extend((0..count).map(|page| root.join(&format!("{}/{page}", dice.u8(..4))).unwrap()));
        }
        let any = |dice: &mut Rng| dice.choice(&pages).unwrap().clone();
        for url in &pages {
            let link = |dice: &mut Rng| match dice.u8(..6) {
                0 => Link::asset(any(dice)),
                _ => Link::new(any(dice)).priority(dice.i8(-1..=1)),
            };
            let resource = match dice.u8(..16) {
                0 => Resource::Broken,
                1..=3 => Resource::Redirect(any(dice)),
                _ => Resource::Page((0..dice.u8(..7)).map(|_| link(dice)).collect()),
            };
            world.resources.insert(url.clone(), resource);
        }
        world.seeds = (0..dice.u8(2..8)).map(|_| any(dice)).collect();
        world
    }

    fn add_rules(&mut self, dice: &mut Rng, index: usize, roots: &[Url], brisk: bool) {
        let mut url = roots[index].join("robots.txt").unwrap();
        for hop in 0..pick(dice, [0, 0, 0, 1, 1, 2]) {
            let next = dice.choice(roots).unwrap().join(&format!("rules-{index}-{hop}")).unwrap();
            self.speaks_for.insert(url.clone(), roots[index].clone());
            self.resources.insert(std::mem::replace(&mut url, next.clone()), Resource::Redirect(next));
        }
        let first = self.editions.len();
        self.editions.extend((0..dice.u8(1..=3)).map(|_| Edition::new(dice, brisk)));
        let rules =
            if dice.u8(..20) == 0 { Resource::Broken } else { Resource::Rules(first..self.editions.len()) };
        self.speaks_for.insert(url.clone(), roots[index].clone());
        self.resources.insert(url, rules);
    }

    pub(super) fn servers(self: Rc<Self>, mut dice: Rng) -> Servers {
        let stamped = dice.bool();
        Box::new(move |url, time| {
            let site = &self.sites[host_number(url)];
            let answer = match &self.resources[url] {
                _ if self.outage.contains(&time) => {
                    Answer::None(pick(&mut dice, [FailureKind::Unreachable, FailureKind::NoSuchName]))
                }
                _ if site.down.contains(&time) => Answer::None(FailureKind::Unreachable),
                _ if dice.u32(..site.flakiness) == 0 => match dice.u8(..4) {
                    0 => Answer::None(FailureKind::Exchange),
                    1 => Answer::Busy(None),
                    2 => Answer::Busy(Some(within(&mut dice, SECOND * 20))),
                    _ => Answer::Busy(Some(within(&mut dice, self.longest_retry_after))),
                },
                _ if site.block.0.contains(&time) && !self.speaks_for.contains_key(url) => {
                    Answer::Block(site.block.1)
                }
                Resource::Page(links) => Answer::Page(links.clone()),
                Resource::Redirect(to) => Answer::Redirect {
                    to: to.clone(),
                    sets_cookie: false,
                    retry_after: (dice.u8(..8) == 0).then(|| within(&mut dice, SECOND * 20)),
                },
                Resource::Rules(_) if site.bans.contains(&time) => Answer::Banned,
                Resource::Broken => Answer::Busy(None),
                Resource::Rules(editions) => {
                    let edition = dice.usize(editions.clone());
                    let mut text = self.editions[edition].text().unwrap();
                    text.extend(stamped.then(|| format!("# made at {time:?}\n")));
                    Answer::Rules { text, max_age: self.editions[edition].max_age, edition }
                }
            };
            (answer, MILLI + within(&mut dice, site.slowest))
        })
    }
}
