//! One round: the browser shows the page, and each of its requests is answered from the archive, queued or refused.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use foldhash::HashMap;
use frontier_browser::{Browser, Failure, Options, Request, Resource, Snapshot};
use frontier_scheduler::{Amendment, Link};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep};
use url::Url;

use super::access::Access;
use super::answers::{Archived, Availability};
use super::cache_busters::{Likeness, likeness, rename_callback};
use super::page::{Interruption, MAX_ROUNDS, Page};
use super::renderer::Renderer;
use crate::state::{Asked, Embedding, Got, JobData};

/// How long a page stays open with no answer coming. It is above the default pause, since waiting costs less than a
/// further round.
const PATIENCE: Duration = Duration::from_secs(2);

/// After this long, a round that still lacks answers makes room for other pages.
const MAX_ROUND_TIME: Duration = Duration::from_secs(45);

/// How often the store is asked about what is queued, at first and at last.
const POLL_INTERVALS: [Duration; 2] = [Duration::from_millis(5), Duration::from_millis(100)];

/// The most URLs that one page may add to the crawl by asking for them.
const MAX_NEW_URLS: u16 = 500;

/// The most different URLs of a page, and the most requests and bytes of one round.
const MAX_URLS: usize = 2000;
const MAX_REQUESTS: usize = 5000;
const MAX_BYTES: usize = 512 << 20;

/// The headers that a queued request keeps, since servers choose their answers by them. Any other may be a secret.
const KEPT_HEADERS: [&str; 3] = ["accept", "origin", "x-requested-with"];
const MAX_HEADER_BYTES: usize = 256;

/// What a round has shown of the page's requests.
#[derive(Default)]
pub(super) struct Requests {
    /// By their place in the page's state.
    pub(super) used: BTreeMap<usize, Use>,
    /// The URLs that were answered as an earlier one was, each with the place of that.
    pub(super) stand_ins: Vec<(String, usize)>,
}

#[derive(Clone, Copy)]
pub(super) struct Use {
    pub(super) resource: Resource,
    pub(super) is_get: bool,
}

pub(super) struct Round<'a> {
    renderer: &'a Renderer,
    page: &'a mut Page,
    access: Access<'a>,
    began: (Instant, SystemTime),
    /// The place of each request in the page's state, by its text there.
    places: HashMap<String, usize>,
    requests: Requests,
    /// The requests that stand in for another though that is only [possible](Likeness::Possible), by its place.
    unsure: HashMap<usize, String>,
    held: Vec<(Request, usize)>,
    /// When a request last began to wait, or got its answer.
    last_progress: Instant,
    count: usize,
    bytes: usize,
    /// The last round has stopped waiting.
    is_closing: bool,
    /// A request was given another's answer by mistake.
    is_spoilt: bool,
}

impl Round<'_> {
    /// `None` if the page needs another round.
    pub(super) async fn run(
        renderer: &Renderer,
        page: &mut Page,
        browser: &mut Browser,
    ) -> Result<Option<(Result<Snapshot, Failure>, Requests)>, Interruption> {
        let url = page.url().clone();
        let scope = &renderer.session.scope;
        let mut round = Round {
            renderer,
            access: Access {
                scope,
                had_credentials: renderer.had_credentials,
                page: &url,
                has_foreign_frame: false,
            },
            began: (Instant::now(), SystemTime::now()),
            places: page.state.asked.iter().map(|asked| asked.url.clone()).zip(0..).collect(),
            page,
            requests: Requests::default(),
            unsure: HashMap::default(),
            held: Vec::new(),
            last_progress: Instant::now(),
            count: 0,
            bytes: 0,
            is_closing: false,
            is_spoilt: false,
        };
        let mut options = Options::default();
        options.screenshot = renderer.session.settings.screenshots;
        let (sender, mut receiver) = mpsc::unbounded_channel();
        let (give_up, given_up) = oneshot::channel::<()>();
        let render = async {
            tokio::select! {
                snapshot = browser.render(&url, options, sender) => Some(snapshot),
                Ok(()) = given_up => None,
            }
        };
        // The answers are never cut off, since an amendment may be on its way.
        let answer = async {
            let goes_on = round.answer_all(&mut receiver).await;
            if !matches!(goes_on, Ok(true)) {
                let _ = give_up.send(());
            }
            goes_on
        };
        let (snapshot, goes_on) = tokio::join!(render, answer);
        let goes_on = goes_on?;
        Ok(snapshot.filter(|_| goes_on).map(|snapshot| (snapshot, round.requests)))
    }

    /// Returns when no more requests will come or be taken, or with `false` when the round must end for want of answers.
    async fn answer_all(
        &mut self,
        receiver: &mut mpsc::UnboundedReceiver<Request>,
    ) -> Result<bool, Interruption> {
        let is_last = self.page.state.rounds + 1 >= MAX_ROUNDS;
        let mut interval = POLL_INTERVALS[0];
        loop {
            let mut batch = Vec::new();
            if self.held.is_empty() {
                receiver.recv_many(&mut batch, MAX_REQUESTS).await;
                self.last_progress = Instant::now();
            } else {
                sleep(interval).await;
                batch.extend(std::iter::from_fn(|| receiver.try_recv().ok()).take(MAX_REQUESTS));
            }
            if batch.is_empty() && receiver.is_closed() {
                self.held.clear();
                return Ok(true);
            }
            batch.into_iter().for_each(|request| self.admit(request));
            if self.is_over_limit() {
                self.page.state.problem = Some("it made too many requests".into());
                receiver.close();
            }
            let before = self.last_progress;
            self.answer_held().await?;
            interval = if self.last_progress == before {
                (interval * 2).min(POLL_INTERVALS[1])
            } else {
                POLL_INTERVALS[0]
            };
            let is_stuck = self.last_progress.elapsed() > PATIENCE || self.began.0.elapsed() > MAX_ROUND_TIME;
            if self.is_spoilt || (is_stuck && !self.held.is_empty()) {
                if !is_last {
                    return Ok(false);
                }
                self.page.state.problem = Some(format!("it still asked for more after {MAX_ROUNDS} rounds"));
                self.is_closing = true;
            }
        }
    }

    fn is_over_limit(&self) -> bool {
        self.count > MAX_REQUESTS || self.bytes > MAX_BYTES || self.page.state.asked.len() >= MAX_URLS
    }

    /// Notes the request, and holds it unless it is refused outright.
    fn admit(&mut self, request: Request) {
        self.count += 1;
        if self.is_over_limit() {
            return;
        }
        let url = request.url.as_str();
        let is_get = request.method == "GET";
        let max_length = self.renderer.session.settings.max_url_length as usize;
        let (place, barred) = match () {
            () if !is_get => {
                (self.place_of(format!("{:.10} {url:.200}", request.method)), Some("only GET is sent"))
            }
            () if url.len() > max_length => {
                (self.place_of(format!("{url:.200}…")), Some("too long (max-url-length)"))
            }
            () => (self.place_or_stand_in(url), None),
        };
        let given = Use { resource: request.resource, is_get };
        let known = self.requests.used.entry(place).or_insert(given);
        if known.resource == Resource::Aside {
            *known = given;
        }
        match barred {
            Some(reason) => self.page.state.asked[place].got = Got::Barred(reason.into()),
            None => self.held.push((request, place)),
        }
    }

    fn place_of(&mut self, url: String) -> usize {
        let asked = &mut self.page.state.asked;
        *self.places.entry(url).or_insert_with_key(|url| {
            asked.push(Asked { url: url.clone(), got: Got::Aside });
            asked.len() - 1
        })
    }

    fn place_or_stand_in(&mut self, url: &str) -> usize {
        if let Some(&place) = self.places.get(url) {
            // The page asks for both, so they differ after all.
            if let Some(other) = self.unsure.remove(&place) {
                self.place_of(other);
                self.is_spoilt = true;
            }
            return place;
        }
        let stands_in = |(place, asked): (usize, &Asked)| {
            let likeness = likeness(&asked.url, url, self.began.1)?;
            (likeness == Likeness::Certain || !self.requests.used.contains_key(&place))
                .then_some((place, likeness))
        };
        let Some((place, likeness)) = self.page.state.asked.iter().enumerate().find_map(stands_in) else {
            // A poll that follows a stand-in is alike to the URL which was asked for, and not to the one that answered.
            let is_alike =
                |(other, _): &&(String, usize)| likeness(other, url, self.began.1) == Some(Likeness::Certain);
            let Some(&(_, place)) = self.requests.stand_ins.iter().find(is_alike) else {
                return self.place_of(url.into());
            };
            self.requests.stand_ins.push((url.into(), place));
            return place;
        };
        if likeness == Likeness::Possible {
            self.unsure.insert(place, url.into());
        }
        self.requests.stand_ins.push((url.into(), place));
        place
    }

    /// Answers or refuses the held requests that have an outcome, and queues those that the crawl does not know.
    async fn answer_held(&mut self) -> Result<(), Interruption> {
        let has_passed = self.renderer.fetching.has_passed(self.page.mark);
        let held = std::mem::take(&mut self.held);
        let url_of = |(request, place): &(Request, usize)| {
            self.page.state.asked[*place].url.parse().unwrap_or_else(|_| request.url.clone())
        };
        let urls: Vec<Url> = held.iter().map(url_of).collect();
        let found = self.renderer.answers.look_up(&urls).await?;
        let mut links = BTreeMap::new();
        for (((request, place), url), availability) in held.into_iter().zip(urls).zip(found) {
            let is_offered = self.page.offered.contains(&place);
            let is_unknown = matches!(availability, Availability::Unknown);
            let got = match availability {
                Availability::Archived(_) | Availability::Refused(_)
                    if request.resource == Resource::Aside =>
                {
                    continue;
                }
                Availability::Archived(archived) => self.give(request, &url, &archived).await?,
                Availability::Refused(reason) => Got::Refused(reason),
                Availability::LeftOut(reason) if is_offered => Got::Refused(reason),
                Availability::Unknown if is_offered => Got::Barred("no URL that can be fetched".into()),
                _ if self.is_closing => Got::Barred("not there in the last round".into()),
                Availability::Unknown
                    if self.page.state.new_urls >= MAX_NEW_URLS && !links.contains_key(&place) =>
                {
                    self.page.state.problem = Some(format!("it asked for more than {MAX_NEW_URLS} new URLs"));
                    Got::Barred("beyond the page's limit".into())
                }
                _ => {
                    if !is_offered && links.insert(place, self.link(url, &request)).is_none() {
                        self.page.state.new_urls += u16::from(is_unknown);
                    }
                    if request.resource != Resource::Aside {
                        self.page.state.asked[place].got = Got::Pending;
                        if is_offered && (has_passed || self.page.abandoned.contains(&place)) {
                            self.page.abandoned.insert(place);
                        } else {
                            self.held.push((request, place));
                        }
                    }
                    continue;
                }
            };
            if self.page.state.asked[place].got == Got::Pending {
                self.last_progress = Instant::now();
            }
            self.page.state.asked[place].got = got;
        }
        if !links.is_empty() {
            self.page.offered.extend(links.keys());
            let mut amendment = Amendment::default();
            amendment.links = links.into_values().collect();
            let began = Instant::now();
            self.page.amend(self.renderer, amendment, self.page.attachment()).await?;
            // A slow commit is no fault of the host's.
            self.last_progress += began.elapsed();
        }
        Ok(())
    }

    async fn give(&mut self, request: Request, url: &Url, archived: &Archived) -> Result<Got, Interruption> {
        if self.is_over_limit() {
            return Ok(Got::Barred("beyond the page's limit".into()));
        }
        let answer = self.renderer.answers.read(archived).await?;
        let checked =
            answer.and_then(|mut it| self.access.check(&request, &archived.url, &mut it).map(|()| it));
        let mut answer = match checked {
            Ok(answer) => answer,
            Err(reason) => return Ok(Got::Barred(reason.into())),
        };
        if request.resource == Resource::Script {
            rename_callback(&mut answer.body, url.as_str(), request.url.as_str());
        }
        self.bytes += answer.body.len();
        request.fulfil(answer.status, answer.headers, &answer.body);
        Ok(Got::Answer { version: archived.version, status: archived.status })
    }

    fn link(&self, url: Url, request: &Request) -> Link {
        let header = |name: &str| {
            let is_chosen = name != "accept" || request.resource == Resource::Data;
            let value = request.header(name).filter(|value| is_chosen && value.len() <= MAX_HEADER_BYTES)?;
            Some((name.into(), value.into()))
        };
        let path = JobData::of(&self.page.report.job).path.leaving(self.page.url()).step(&url, true);
        let headers = KEPT_HEADERS.into_iter().filter_map(header).collect();
        let embedding =
            request.header("referer").and_then(|referrer| referrer.parse().ok()).map(|referrer| {
                let (policy, destination, environment) = Default::default();
                Box::new(Embedding { referrer, policy, destination, environment })
            });
        Link::asset(url).data(JobData { path, headers, embedding, ..JobData::default() }.encode())
    }
}
