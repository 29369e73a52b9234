//! From what a document names to the links that are queued, each with what it takes from that document.

use frontier_fetch::Exchange;
use frontier_links::{Destination, Environment, Found, LinkKind, ReferrerPolicy, Renditions, names_file};
use frontier_scheduler::{Job, Link, LinkSource, PageRules, Url};
use http::HeaderValue;
use http::header::REFERRER_POLICY;

use crate::scope::ScopeFilter;
use crate::settings::Assets;
use crate::state::{Embedding, JobData};

/// Where a URL stands in the crawl.
#[derive(Clone, Copy)]
pub(crate) struct Position {
    depth: u32,
    is_seed: bool,
}

impl Position {
    pub(crate) fn of(job: &Job) -> Self {
        Self { depth: job.depth(), is_seed: job.stands_for_seed() }
    }
}

/// An answer whose links are followed.
pub(super) struct Parent<'a> {
    pub(super) answer: &'a Exchange,
    pub(super) job_data: &'a JobData,
    pub(super) position: Position,
    pub(super) is_page: bool,
    pub(super) nofollow: bool,
    pub(super) scope: &'a ScopeFilter,
}

impl Parent<'_> {
    /// The links of the body and the headers, but for those that are known.
    pub(super) fn links(&self, found: Found, is_known: impl Fn(&Url) -> bool) -> Vec<Link> {
        let Exchange { url, status, headers, .. } = self.answer;
        // A variant that is missing leads to the next best.
        if !status.is_success() && self.job_data.destination() != Destination::Variant {
            return Vec::new();
        }
        // The scope filter applies `nofollow`, so that what it leaves out is remembered and can be taken up.
        let rules = &PageRules::default();
        let source = LinkSource { url, depth: self.position.depth, status: *status, headers, rules };
        let path = self.job_data.path.leaving(url);
        // A refresh or a frame may be the shorter way to a page that is known.
        let is_wanted = |link: &frontier_links::Link| {
            matches!(link.kind, LinkKind::Refresh | LinkKind::Frame) || !is_known(&link.url)
        };
        let queued = |link: frontier_links::Link| {
            let kind = match link.kind {
                // With no assets, a frame is a page at its parent's depth, as the target of a refresh is.
                LinkKind::Frame if self.scope.settings().assets == Assets::None => LinkKind::Refresh,
                other => other,
            };
            let job_data = JobData {
                path: path.step(&link.url, kind != LinkKind::Page),
                guessed: kind == LinkKind::Guess,
                nofollow: self.nofollow && LinkSource::nofollow_binds(kind),
                linked_from_seed: self.position.is_seed && kind == LinkKind::Page,
                action: (!link.texts.is_empty())
                    .then(|| frontier_judge::action(&link.url, &link.texts))
                    .flatten(),
                embedding: self.embedding(&link, &found.environment).map(Box::new),
                ..JobData::default()
            };
            source.link(link.url, kind).data(job_data.encode())
        };
        found.links.into_iter().chain(source.in_headers()).filter(is_wanted).map(queued).collect()
    }

    /// `None` for a link to another page.
    fn embedding(&self, link: &frontier_links::Link, environment: &Environment) -> Option<Embedding> {
        let destination = match link.kind {
            LinkKind::Page | LinkKind::Refresh => {
                let is_file = self.scope.keeps_linked_files()
                    && (link.destination == Destination::Download || names_file(&link.url))
                    && self.scope.has_host(&link.url);
                is_file.then_some(Destination::Download)?
            }
            _ => link.destination,
        };
        let own = self.job_data.embedding.as_deref().filter(|_| !self.is_page);
        let header = self.answer.headers.get_all(REFERRER_POLICY).iter().map(HeaderValue::as_bytes);
        let policy = link.referrer_policy.or_else(|| ReferrerPolicy::of_header(header));
        // A style sheet and a module ask in their own name. What else a script or a playlist loads, its page asks for.
        let is_of_film =
            matches!(destination, Destination::Variant | Destination::Companion | Destination::Segment);
        let page = own.map(|own| &own.referrer).filter(|_| is_of_film || link.kind == LinkKind::Guess);
        let environment = match destination {
            Destination::Script | Destination::Style | Destination::Variant => environment.clone(),
            Destination::Companion => {
                Environment { renditions: Some(Renditions::default()), ..Environment::default() }
            }
            _ if link.kind == LinkKind::Guess && link.url.path().ends_with("js") => environment.clone(),
            _ => Environment::default(),
        };
        Some(Embedding {
            referrer: page.unwrap_or(&self.answer.url).clone(),
            policy: policy.or(own.map(|own| own.policy)).unwrap_or_default(),
            destination,
            environment,
        })
    }
}
