//! Which URLs the crawl's pages and sitemaps still link to.

use foldhash::{HashMap, HashSet};

use crate::model::history::{LinkHash, Named};
use crate::model::identity::UrlKey;
use crate::model::job::{Job, Kind};
use crate::model::report::Outcome;

#[derive(Debug, Default)]
pub(crate) struct Linked {
    urls: HashSet<LinkHash>,
    /// What assets and other spellings lead to. It counts only once they are linked themselves.
    onward: HashMap<LinkHash, Vec<LinkHash>>,
    /// Some page's links are not known, so any URL may be linked.
    is_incomplete: bool,
}

impl Linked {
    /// `outcome` is `None` for a job that is queued.
    pub(crate) fn add(&mut self, job: &Job, outcome: Option<&Outcome>, key: UrlKey) {
        let history = job.history();
        let at = |to: &str| to.parse().ok().map(|url| LinkHash::from(key.of(&url)));
        let mut links: Vec<LinkHash> = match (outcome, &history.named) {
            (Some(Outcome::Redirected { to, .. } | Outcome::Moved { to }), _) => at(to).into_iter().collect(),
            (Some(Outcome::Folded { into }), _) => vec![key.of_identity(into).into()],
            (_, Named::Links(links)) => links.to_vec(),
            (_, Named::Entries(entries)) => entries.iter().map(|entry| entry.url.into()).collect(),
            (_, Named::Unknown) => {
                let had_body = match outcome {
                    Some(outcome) => matches!(outcome, Outcome::Fetched { status: 200..300 | 304 }),
                    None => history.answered.is_some() && history.misses == 0,
                };
                self.is_incomplete |= had_body && job.kind() != Kind::Sitemap;
                return;
            }
        };
        links.extend(&history.amended);
        let own = LinkHash::from(job.fingerprint);
        links.retain(|link| *link != own);
        let is_spelling = matches!(outcome, Some(Outcome::Folded { .. } | Outcome::Moved { .. }));
        if job.from_seed || (job.kind() != Kind::Asset && !is_spelling) {
            self.urls.extend(links);
        } else if !links.is_empty() {
            self.onward.entry(own).or_default().extend(links);
        }
    }

    /// Follows assets to what they need. It comes after the last [`add`](Self::add).
    pub(crate) fn finish(&mut self) {
        let mut reached: Vec<LinkHash> =
            self.onward.keys().filter(|url| self.urls.contains(url)).copied().collect();
        while let Some(url) = reached.pop() {
            let links = self.onward.remove(&url).into_iter().flatten();
            reached.extend(links.filter(|link| self.urls.insert(*link)));
        }
    }

    pub(crate) fn contains(&self, url: impl Into<LinkHash>) -> bool {
        self.is_incomplete || self.urls.contains(&url.into())
    }
}
