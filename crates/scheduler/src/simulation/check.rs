//! Judges a crawl by the servers' logs and the sites' own facts. It uses nothing of the gate or of the parser.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use url::Url;

use super::log::{Answer, Exchange, Log};
use super::world::{Edition, Hours, Resource, World, address_of, host_number};
use super::{DAY, MILLI, MINUTE, SECOND};
use crate::model::report::{Outcome, Report};

/// A demand that was heard this shortly before a kill may be lost.
const INSTANT: Duration = Duration::from_millis(150);

/// A block that touches so many URLs in a row must be told. Fewer are enough, unless answers are settled out of order.
const TELLING_STREAK: usize = 7;

static NO_RULES: std::sync::LazyLock<Edition> = std::sync::LazyLock::new(Edition::default);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Breach {
    Forbidden,
    Early,
    Lost,
    Repeated,
    Idle,
    Endless,
}

pub(super) type Verdict = Result<(), (Breach, String)>;

fn require(holds: bool, breach: Breach, what: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err((breach, what())) }
}

/// The settings of the crawl.
pub(super) struct Settings {
    pub(super) delay: Duration,
    pub(super) per_host: usize,
    pub(super) per_address: usize,
    /// The least time between two requests of a worker to one address.
    pub(super) address_period: Duration,
    pub(super) retries: usize,
    pub(super) shared: bool,
    /// How long work may take to reach its worker.
    pub(super) lag: Duration,
    /// How long the hosts of a worker that has gone may lie unowned.
    pub(super) takeover: Duration,
}

fn since_opening((from, _): Hours, wall: SystemTime) -> Duration {
    let millis = wall.duration_since(UNIX_EPOCH).unwrap().as_millis() as u64;
    Duration::from_millis((millis - from * 60_000) % 86_400_000)
}

fn covers((from, to): Hours, wall: SystemTime) -> bool {
    // A window that ends at 1659 runs up to 1700.
    since_opening((from, to), wall).as_secs() / 60 < (to + 1440 - from) % 1440 + u64::from(to % 60 == 59)
}

/// Whether a host's exchanges have given grounds to take it for blocked or dead.
fn may_be_blocked(exchanges: &[&Exchange]) -> bool {
    exchanges.iter().any(|it| it.is_check && (it.failed() || it.met_block()))
        || (exchanges.iter().filter(|it| it.failed()).count() >= 3
            && exchanges.iter().any(|it| matches!(it.answer, Some(Answer::None(_)))))
}

impl Edition {
    fn allows(&self, url: &Url) -> bool {
        let folder = url.path().as_bytes()[1] - b'0';
        !self.closed_folders.contains(&folder) || self.exceptions.iter().any(|path| path == url.path())
    }

    fn pause_at(&self, wall: SystemTime) -> Duration {
        let slowest = |applies: &dyn Fn(Option<Hours>) -> bool| {
            self.rates.iter().filter(|(_, hours)| applies(*hours)).map(|(seconds, _)| *seconds).max()
        };
        let timed = slowest(&|hours| hours.is_some_and(|hours| covers(hours, wall)));
        self.crawl_delay.max(Duration::from_secs(timed.or(slowest(&|hours| hours.is_none())).unwrap_or(0)))
    }

    fn longest_pause(&self) -> Duration {
        self.rates
            .iter()
            .map(|(seconds, _)| Duration::from_secs(*seconds))
            .fold(self.crawl_delay, Duration::max)
    }
}

/// A robots.txt that the crawler was served, and may be going by.
struct Served<'a> {
    edition: &'a Edition,
    /// It is a robots.txt, and not the lack of rules that a ban stands for.
    is_real: bool,
    at: Duration,
    /// A kill cannot have made the crawler forget it.
    sure: bool,
    /// The run that last sent a page by it. The first page may go after the copy has expired.
    used_by: Option<usize>,
    stands_in: bool,
}

#[derive(Default)]
struct Knowledge<'a> {
    copies: Vec<Served<'a>>,
    /// The crawler must have one of them.
    certain: bool,
}

pub(super) struct Checker<'a> {
    world: &'a World,
    log: &'a Log,
    settings: Settings,
    /// By the root of the origin.
    origins: BTreeMap<Url, Knowledge<'a>>,
    /// By host, every edition served so far.
    served: BTreeMap<usize, Vec<&'a Edition>>,
}

impl<'a> Checker<'a> {
    pub(super) fn new(world: &'a World, log: &'a Log, settings: Settings) -> Self {
        Self { world, log, settings, origins: BTreeMap::new(), served: BTreeMap::new() }
    }

    pub(super) fn check_requests(&mut self) -> Verdict {
        let mut by_end: Vec<&Exchange> = self.log.exchanges.iter().collect();
        by_end.sort_by_key(|exchange| exchange.end);
        let (mut by_end, mut ended) = (by_end.into_iter().peekable(), BTreeMap::<_, Vec<_>>::new());
        let mut started = BTreeMap::<_, usize>::new();
        for (index, request) in self.log.exchanges.iter().enumerate() {
            while let Some(exchange) =
                by_end.next_if(|it| it.end <= request.start && it.start < request.start)
            {
                self.learn(exchange);
                ended.entry(host_number(&exchange.url)).or_default().push(exchange);
            }
            let host = host_number(&request.url);
            let (earlier, started) = (ended.entry(host).or_default(), started.entry(host).or_default());
            if !self.world.speaks_for.contains_key(&request.url) {
                self.check_allowed(request)?;
            }
            self.check_not_early(request, earlier, *started - earlier.len())?;
            self.check_not_late(request, earlier)?;
            self.check_address(request, &self.log.exchanges[..index])?;
            *started += 1;
        }
        by_end.for_each(|exchange| self.learn(exchange));
        Ok(())
    }

    /// Whether its run could commit for this long after it.
    fn is_sure(&self, exchange: &Exchange, margin: Duration) -> bool {
        let mut upsets = self.log.upsets.iter().filter(|upset| upset.run == Some(exchange.run));
        !upsets.any(|upset| upset.from <= exchange.end + margin && exchange.end <= upset.to)
    }

    fn learn(&mut self, exchange: &Exchange) {
        let Some(root) = self.world.speaks_for.get(&exchange.url) else { return };
        let sure = self.is_sure(exchange, INSTANT);
        let known = self.origins.entry(root.clone()).or_default();
        if let Some(Answer::Rules { edition, .. }) = exchange.answer {
            // From another host, the news takes a while to arrive.
            if sure && host_number(root) == host_number(&exchange.url) {
                *known = Knowledge { copies: Vec::new(), certain: true };
            }
            let edition = &self.world.editions[edition];
            known.copies.push(Served {
                edition,
                is_real: true,
                at: exchange.end,
                sure,
                used_by: None,
                stands_in: false,
            });
            self.served.entry(host_number(root)).or_default().push(edition);
        } else if matches!(exchange.answer, Some(Answer::Banned)) {
            known.copies.iter_mut().for_each(|copy| copy.stands_in = true);
            let is_young = |copy: &Served| copy.is_real && exchange.end - copy.at + self.log.doubt < DAY * 30;
            if !known.certain || !known.copies.iter().all(is_young) {
                let at = exchange.end;
                known.copies.push(Served {
                    edition: &NO_RULES,
                    is_real: false,
                    at,
                    sure: false,
                    used_by: None,
                    stands_in: false,
                });
            }
        } else if exchange.failed() {
            known.copies.iter_mut().for_each(|copy| copy.stands_in = true);
        }
    }

    fn longest_pause(&self, host: usize) -> Duration {
        let editions = self.served.get(&host).into_iter().flatten();
        editions.map(|edition| edition.longest_pause()).fold(self.settings.delay, Duration::max)
    }

    fn check_allowed(&mut self, request: &Exchange) -> Verdict {
        let first_use = DAY + self.longest_pause(host_number(&request.url)).max(SECOND * 120);
        let sure = self.is_sure(request, INSTANT);
        let known = self.origins.entry(request.url.join("/").unwrap()).or_default();
        let justifies = |copy: &Served| {
            let lifetime = match copy {
                Served { stands_in: true, .. } => DAY * 30 + first_use,
                Served { used_by, .. } if *used_by != Some(request.run) => first_use,
                Served { edition, .. } => edition.max_age.unwrap_or(DAY).clamp(MINUTE * 10, DAY),
            };
            request.start - copy.at <= lifetime + self.log.doubt
                && copy.edition.allows(&request.url)
                && copy.edition.visit.is_none_or(|hours| covers(hours, request.wall))
        };
        let oldest = known.copies.iter().position(justifies);
        require(oldest.is_some(), Breach::Forbidden, || format!("no rules allow {request:?}"))?;
        let oldest = oldest.unwrap();
        if sure && oldest + 1 == known.copies.len() {
            known.copies[oldest].used_by = Some(request.run);
        }
        if known.copies[oldest].sure {
            known.copies.drain(..oldest);
            known.certain = true;
        }
        Ok(())
    }

    /// `earlier` are the host's exchanges that have ended, and `open` counts those that have not.
    fn check_not_early(&self, request: &Exchange, earlier: &[&Exchange], open: usize) -> Verdict {
        let wait = |after: &Exchange, pause: Duration, why: &str| {
            // Between two runs there is only the wall clock to go by.
            let leaps = self.log.leaps.iter().filter(|(at, _)| (after.end..=request.start).contains(at));
            let blind = !self.settings.shared && after.run != request.run;
            let excused: Duration = leaps.filter(|_| blind).map(|(_, leap)| *leap).sum();
            require(request.start + excused >= after.end + pause, Breach::Early, || {
                format!("{why} of {pause:?} after {after:?} was not kept by {request:?}")
            })
        };
        let host = host_number(&request.url);
        let origins = self.origins.iter().filter(|(root, known)| host_number(root) == host && known.certain);
        let asked = origins
            .filter_map(|(_, known)| {
                known.copies.iter().map(|copy| copy.edition.pause_at(request.wall)).min()
            })
            .fold(self.settings.delay, Duration::max);
        require(open == 0 || (asked.is_zero() && open < self.settings.per_host), Breach::Early, || {
            format!("{open} more were open with {request:?}")
        })?;
        let Some(&last) = earlier.last() else { return Ok(()) };
        wait(last, asked, "the pause")?;
        if self.is_sure(last, INSTANT) && !self.settings.delay.is_zero() {
            wait(last, ((last.end - last.start) * 2).min(SECOND * 30), "twice the response time")?;
        }

        let (mut back_off, mut previous_end) = (Duration::ZERO, Duration::ZERO);
        // A new run, or a host's new owner, tries a blocked host at once, and backs off from the start.
        let may_start_anew = may_be_blocked(earlier);
        let carried_over = |back_off: Duration, run: usize, next: &Exchange| {
            let is_anew = may_start_anew && (run != next.run || self.settings.shared);
            if is_anew { back_off.min(SECOND) } else { back_off }
        };
        let mut previous_run = 0;
        for exchange in earlier {
            back_off = carried_over(back_off, std::mem::replace(&mut previous_run, exchange.run), exchange);
            let sure = self.is_sure(exchange, INSTANT);
            if let Some(retry_after) = exchange.retry_after().filter(|_| sure) {
                wait(exchange, retry_after, "Retry-After")?;
            }
            back_off = match (exchange.failed() && sure, exchange.start >= previous_end) {
                (true, true) => (back_off * 2).clamp(SECOND, SECOND * 120),
                (true, false) => SECOND,
                (false, _) => Duration::ZERO,
            };
            previous_end = exchange.end;
        }
        wait(last, carried_over(back_off, last.run, request), "back-off")
    }

    /// A worker keeps to the limits on one address, whichever names lead there.
    fn check_address(&self, request: &Exchange, before: &[Exchange]) -> Verdict {
        let is_neighbour =
            |it: &&Exchange| it.run == request.run && address_of(&it.url) == address_of(&request.url);
        let neighbours = || before.iter().rev().take(50).filter(is_neighbour);
        let open = neighbours().filter(|it| it.end > request.start).count();
        require(open < self.settings.per_address, Breach::Early, || {
            format!("{open} more were open at the address of {request:?}")
        })?;
        // A request that was late by up to 5 ms does not put off the later ones.
        let mut gaps = neighbours().zip(1..).map(|(earlier, turns)| (request.start - earlier.start, turns));
        require(
            gaps.all(|(gap, turns)| gap + MILLI * 5 >= self.settings.address_period * turns),
            Breach::Early,
            || format!("the rate of its address was not kept by {request:?}"),
        )
    }

    /// A permit is handed out soon after the last thing that can have stood in its way.
    fn check_not_late(&self, request: &Exchange, earlier: &[&Exchange]) -> Verdict {
        let (host, handed) = (host_number(&request.url), request.handed);
        let (mut pause, mut free, mut back_off) = (self.longest_pause(host), Duration::ZERO, SECOND);
        for exchange in earlier {
            if exchange.failed() {
                back_off = (back_off * 3).min(SECOND * 120);
                pause = pause.max(back_off);
            }
            if let Some(retry_after) = exchange.retry_after() {
                free = free.max(exchange.end + retry_after);
            }
            pause = pause.max(((exchange.end - exchange.start) * 2).min(SECOND * 30));
        }
        if may_be_blocked(earlier) {
            let since_check =
                earlier.iter().skip_while(|it| !(it.is_check && (it.met_block() || it.failed())));
            let tries = earlier.iter().filter(|it| it.failed()).count()
                + since_check.filter(|it| it.met_block()).count();
            pause = pause.max((SECOND * 4 * 3_u32.pow(tries.min(7) as u32)).min(MINUTE * 60));
        }
        let upsets = self.log.upsets.iter().filter(|upset| upset.from <= handed);
        let ends =
            upsets.map(|upset| upset.to + self.settings.takeover).chain(earlier.last().map(|last| last.end));
        let concerns = |url: &Option<Url>| url.as_ref().is_none_or(|url| host_number(url) == host);
        let news = self.log.news.iter().filter(|(at, url)| *at <= handed && concerns(url));
        // A shared store does not say how long ago a worker was lost, so the pause runs from the next load.
        let unsure =
            self.settings.shared && self.log.upsets.iter().any(|it| it.run.is_some() && it.from <= handed);
        let news = news.map(|(at, _)| if unsure { *at + pause } else { *at });
        let free = ends.map(|end| end + pause).chain(news).fold(free, Duration::max);

        let lag = self.settings.lag + self.log.doubt;
        let wall = request.wall - (request.start - handed);
        let mut openings = self.served.get(&host).into_iter().flatten().filter_map(|edition| edition.visit);
        let has_just_opened = openings.any(|hours| since_opening(hours, wall + lag) <= lag * 2);
        require(handed <= free + lag || has_just_opened, Breach::Idle, || {
            format!("its host was free at {free:?}, long before {request:?}")
        })
    }

    /// Every URL that can be reached from the seeds was fetched once, or has a good reason not to be.
    pub(super) fn check_complete(&self, reports: &[Report]) -> Verdict {
        let outcomes: BTreeMap<&Url, &Outcome> =
            reports.iter().map(|it| (it.job.url(), &it.outcome)).collect();
        let (mut wanted, mut seen): (Vec<&Url>, _) = (self.world.seeds.iter().collect(), BTreeSet::new());
        while let Some(url) = wanted.pop() {
            if !seen.insert(url) {
                continue;
            }
            let exchanges = || self.log.exchanges.iter().filter(|it| it.url == *url && !it.is_check);
            let answered = || {
                exchanges().filter(|it| it.answer.is_some() && !it.failed() && !it.dropped && !it.met_block())
            };
            let root = url.join("/").unwrap();
            let accounted_for = match (outcomes.get(url), &self.world.resources[url]) {
                (Some(Outcome::Fetched { .. }), _)
                    if let Some(last) = exchanges().next_back().filter(|it| it.met_block()) =>
                {
                    !self.was_block_plain(last)
                }
                (Some(Outcome::Failed { .. }), _) if self.has_fallen_silent(url) => true,
                (Some(Outcome::Fetched { .. }), Resource::Page(links)) => {
                    let for_good = answered().filter(|exchange| self.is_sure(exchange, SECOND * 3)).count();
                    let revisits = self.log.revisits.iter().filter(|it| *it == url).count();
                    require(for_good <= 1 + revisits, Breach::Repeated, || {
                        format!("{url} was fetched {for_good} times")
                    })?;
                    wanted.extend(links.iter().map(|link| &link.url));
                    answered().count() > 0
                }
                (
                    Some(Outcome::Redirected { .. } | Outcome::Failed { status: Some(302), .. }),
                    Resource::Redirect(to),
                ) => {
                    wanted.push(to);
                    answered().count() > 0
                }
                (Some(Outcome::Forbidden { .. }), _) => self.origins.get(&root).is_some_and(|known| {
                    let latest = known.copies.iter().rposition(|copy| copy.sure).unwrap_or(0);
                    known.copies[latest..].iter().any(|copy| !copy.edition.allows(url))
                }),
                (Some(Outcome::Failed { .. }), _) => {
                    let for_rules = |it: &&Exchange| self.world.speaks_for.get(&it.url) == Some(&root);
                    self.is_hopeless(exchanges())
                        || self.is_hopeless(self.log.exchanges.iter().filter(for_rules))
                }
                _ => false,
            };
            require(accounted_for, Breach::Lost, || format!("{url} ended as {:?}", outcomes.get(url)))?;
        }
        Ok(())
    }

    /// Whether this answer was one of a long row of a block's, after a good page that could be asked for again.
    fn was_block_plain(&self, answer: &Exchange) -> bool {
        let host = host_number(&answer.url);
        let of_host = || self.log.exchanges.iter().filter(move |it| host_number(&it.url) == host);
        let pages: Vec<&Exchange> =
            of_host().filter(|it| !self.world.speaks_for.contains_key(&it.url)).collect();
        let is_kept = |it: &Exchange| self.is_sure(it, SECOND * 3);
        let mut rows = pages.chunk_by(|one, next| [one, next].iter().all(|it| it.met_block() && is_kept(it)));
        let row = rows.find(|row| row.iter().any(|it| std::ptr::eq(*it, answer))).unwrap();
        let before = pages.iter().take_while(|it| !it.met_block());
        let has_good_page =
            before.filter(|it| matches!(it.answer, Some(Answer::Page(_)))).any(|it| is_kept(it));
        // Rules that change, or cannot be read, may bar the pages that would show it.
        let rules =
            self.log.exchanges.iter().filter(|it| {
                self.world.speaks_for.get(&it.url).is_some_and(|root| host_number(root) == host)
            });
        let rules_stay = rules.clone().all(|it| !it.failed() && !matches!(it.answer, Some(Answer::Banned)))
            && self.served.get(&host).is_some_and(|served| {
                served.iter().all(|it| {
                    it.closed_folders == served[0].closed_folders && it.exceptions == served[0].exceptions
                })
            });
        // A URL that is revisited says nothing more about its host.
        let urls: BTreeSet<&Url> = row.iter().filter(|it| !it.is_check).map(|it| &it.url).collect();
        has_good_page && rules_stay && urls.len() >= TELLING_STREAK
    }

    /// Whether the URL's host has failed to answer a check, or so many requests that it may have been given up.
    fn has_fallen_silent(&self, url: &Url) -> bool {
        let of_host = self
            .log
            .exchanges
            .iter()
            .filter(|it| host_number(&it.url) == host_number(url) && it.answer.is_some());
        let pages: Vec<&Exchange> =
            of_host.filter(|it| !self.world.speaks_for.contains_key(&it.url)).collect();
        let is_silent = |it: &Exchange| matches!(it.answer, Some(Answer::None(_)));
        pages.iter().any(|it| it.is_check && is_silent(it))
            || pages.iter().filter(|it| is_silent(it)).count() >= 5
    }

    fn is_hopeless<'e>(&self, tries: impl Iterator<Item = &'e Exchange>) -> bool {
        let weight = |exchange: &Exchange| match exchange.answer {
            Some(Answer::None(crate::FailureKind::NoSuchName)) => self.settings.retries + 1,
            _ => usize::from(exchange.failed() || exchange.dropped || exchange.met_block()),
        };
        tries.map(weight).sum::<usize>() > self.settings.retries
    }
}
