//! Which finished pages are to be rendered: those that never were, and those for which something has changed.

use foldhash::{HashMap, HashSet};
use frontier_scheduler::{Kind, Outcome, Report};
use url::Url;

use super::answers::{Archived, Availability};
use super::page::Page;
use super::renderer::Renderer;
use crate::error::Error;
use crate::record::Flag;
use crate::scope::ScopeFilter;
use crate::settings::Render;
use crate::state::{FetchInfo, Got, JobData, RenderState, Stage};

/// How many URLs are looked up between two commits, which they must not hold up.
const LOOK_UPS: usize = 500;

fn wants_rendering(report: &Report, scope: &ScopeFilter) -> Result<bool, Error> {
    let job = &report.job;
    if !job.is_route() && !matches!(report.outcome, Outcome::Fetched { status: 200..=203 | 304, .. }) {
        return Ok(false);
    }
    let info = FetchInfo::of(report)?;
    let is_shell = info.flags.contains(&Flag::BuiltByScripts);
    let is_wanted = match job.kind() {
        _ if job.is_route() => true,
        // An application may answer with its shell for any file, so an asset counts only if it may be a page's frame.
        Kind::Asset if is_shell => {
            let job_data = JobData::of(job);
            !job_data.guessed && job_data.path.nesting <= 1 && scope.judge_link(job.url()).is_ok()
        }
        Kind::Asset => false,
        _ => {
            is_shell
                || (scope.settings().render == Render::All && info.media_type.as_deref() == Some("text/html"))
        }
    };
    Ok(is_wanted && scope.judge(job).is_ok())
}

fn document_of(report: &Report) -> Url {
    let mut url = report.job.url().clone();
    url.set_fragment(None);
    url
}

/// `retried` has the pages that `retry-failed` need not take up again in this run.
pub(super) async fn pages_due(
    renderer: &Renderer,
    reports: Vec<Report>,
    retried: &mut HashSet<u64>,
) -> Result<Vec<Page>, Error> {
    let session = &renderer.session;
    let mut wanted = Vec::new();
    let mut urls = HashSet::default();
    for report in reports {
        if wants_rendering(&report, &session.scope)? {
            report.job.is_route().then(|| renderer.routes.admit(report.job.url()));
            let state = JobData::of(&report.job).rendering(&report.job).cloned();
            urls.insert(document_of(&report));
            let asked = state.iter().flat_map(|state| &state.asked);
            urls.extend(
                asked
                    .filter(|it| !matches!(it.got, Got::Aside | Got::Barred(_)))
                    .flat_map(|it| it.url.parse()),
            );
            wanted.push((report, state));
        }
    }
    let mut now = HashMap::default();
    for urls in urls.into_iter().collect::<Vec<Url>>().chunks(LOOK_UPS) {
        now.extend(urls.iter().map(Url::to_string).zip(renderer.answers.look_up(urls).await?));
    }

    let settings = &session.settings;
    let due = |(report, state): (Report, Option<RenderState>)| {
        let Some(Availability::Archived(document @ Archived { digest: Some(_), .. })) =
            now.get(document_of(&report).as_str())
        else {
            return None;
        };
        let page = report.job.fingerprint().0;
        let is_first_look = settings.retry_failed && retried.insert(page);
        let afresh =
            |shown| RenderState { page, document: document.version, shown, ..RenderState::default() };
        let state = match state {
            None => afresh(None),
            Some(state) => match news(&state, &now) {
                _ if state.document != document.version => afresh(state.shown),
                _ if state.stage == Stage::Going => state,
                News::Unsure => return None,
                News::Changed => afresh(state.shown),
                _ if is_first_look && state.problem.is_some() => afresh(state.shown),
                _ if settings.screenshots && !state.with_screenshot => afresh(state.shown),
                News::Arrived => RenderState { stage: Stage::Going, ..state },
                News::None => return None,
            },
        };
        Some(Page::new(report, document.clone(), state))
    };
    Ok(wanted.into_iter().filter_map(due).collect())
}

/// What has become of a page's requests since it was rendered; the later in this list wins.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum News {
    None,
    /// Something that it waited for in vain is no longer queued.
    Arrived,
    Changed,
    /// Something that it used is being fetched again.
    Unsure,
}

fn news(state: &RenderState, now: &HashMap<String, Availability>) -> News {
    let news = state.asked.iter().map(|asked| match (&asked.got, now.get(&asked.url)) {
        (Got::Answer { .. }, Some(Availability::Queued)) => News::Unsure,
        // A failure is no change: the page that was rendered is better than one without this.
        (Got::Answer { version, .. }, Some(Availability::Archived(it))) if it.version != *version => {
            News::Changed
        }
        (Got::Refused(_), Some(Availability::Archived(_))) => News::Changed,
        (Got::Pending, Some(availability)) if !matches!(availability, Availability::Queued) => News::Arrived,
        _ => News::None,
    });
    news.max().unwrap_or(News::None)
}
