//! From a page's last round to what is stored: its records, its links, and whether it is whole.

use std::time::SystemTime;

use foldhash::HashSet;
use frontier_archive::{Rendered, with_route};
use frontier_browser::{Failure, Resource, Snapshot};
use frontier_fetch::Exchange;
use frontier_scheduler::{Amendment, Host, Link};
use http::header::{CONTENT_TYPE, REFRESH};
use http::{HeaderMap, HeaderValue, StatusCode};
use url::Url;

use super::page::{MAX_ROUNDS, Page};
use super::renderer::Renderer;
use super::round::{Requests, Use};
use crate::error::Error;
use crate::pipeline::{BodyFilter, Extracted, MAX_TITLE_CHARS, Position, RenderAttachment};
use crate::record::Flag;
use crate::state::{Asked, Got, JobData, Shown, Stage};

/// Ends the page's rendering. It blocks.
pub(super) fn conclude(
    renderer: &Renderer,
    page: &mut Page,
    snapshot: Result<Snapshot, Failure>,
    requests: Requests,
) -> Result<(Amendment, RenderAttachment), Error> {
    let mut amendment = Amendment::default();
    let (mut records, mut flags) = (None, Vec::new());
    let is_bare = snapshot.as_ref().is_ok_and(|snapshot| snapshot.is_bare);
    match snapshot {
        Err(failure) => page.state.problem = Some(failure.to_string()),
        Ok(mut snapshot) => {
            page.state.problem = page.state.problem.take().or(snapshot.cut.map(|cut| cut.to_string()));
            name_what_was_fetched(&mut snapshot.html, page, &requests);
            (records, flags) = keep(renderer, page, snapshot, &mut amendment)?;
        }
    }

    let mut lacks_something = false;
    let mut earlier = std::mem::take(&mut page.state.asked);
    for (place, used) in requests.used {
        let Asked { url, got } = &mut earlier[place];
        match got {
            // It was asked for as the page was being taken.
            Got::Pending if !page.abandoned.contains(&place) => *got = Got::Aside,
            Got::Pending if page.state.rounds >= MAX_ROUNDS => {
                *got = Got::Barred("not there in the last round".into())
            }
            _ => {}
        }
        lacks_something |= is_missed(url, got, used, is_bare, page.url());
        page.state.asked.push(earlier[place].clone());
    }
    page.state.stage =
        if lacks_something || page.state.problem.is_some() { Stage::InPart } else { Stage::Whole };
    page.state.with_screenshot = renderer.session.settings.screenshots;
    Ok((amendment, RenderAttachment { records, flags, ..page.attachment() }))
}

/// Whether the page is incomplete without this. Other sites' scripts and what is posted to them mostly count visitors,
/// so they matter only if the page has stayed empty.
fn is_missed(asked: &str, got: &Got, used: Use, is_bare: bool, page: &Url) -> bool {
    let url = asked.rsplit(' ').next().and_then(|url| url.parse().ok());
    let is_own = url.is_none_or(|url| Host::domain_name_of(&url) == Host::domain_name_of(page));
    match (got, used.resource) {
        (Got::Answer { .. } | Got::Aside, _) | (_, Resource::Aside) => false,
        (Got::Pending, _) => true,
        (_, Resource::Data) if used.is_get => true,
        (_, Resource::Data | Resource::Script) => is_own || is_bare,
        _ => false,
    }
}

/// Has the page name the URLs that were fetched in place of its cache busters, or each would be fetched as a link.
fn name_what_was_fetched(html: &mut String, page: &Page, requests: &Requests) {
    let last_part = |url: &str| url.rsplit('/').next().unwrap_or_default().replace('&', "&amp;");
    for (url, place) in &requests.stand_ins {
        if requests.used.get(place).is_some_and(|used| used.resource != Resource::Data) {
            *html = html.replace(&last_part(url), &last_part(&page.state.asked[*place].url));
        }
    }
}

/// Puts the snapshot's links into the amendment. Gives its records, unless it asks not to be kept, and its flags.
fn keep(
    renderer: &Renderer,
    page: &mut Page,
    Snapshot { html, screenshot, navigations, fragment_links, .. }: Snapshot,
    amendment: &mut Amendment,
) -> Result<(Option<Rendered>, Vec<Flag>), Error> {
    let mut headers = HeaderMap::new();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("text/html; charset=utf-8"));
    for target in navigations.iter().flat_map(|url| HeaderValue::try_from(format!("0; url={url}"))) {
        headers.append(REFRESH, target);
    }
    if page.document.says_nofollow {
        headers.insert("x-robots-tag", HeaderValue::from_static("nofollow"));
    }
    let (job, scope) = (&page.report.job, &renderer.session.scope);
    let answer = Exchange::archived(
        page.document.url.clone(),
        SystemTime::now(),
        StatusCode::OK,
        headers,
        html.clone().into(),
    );
    let job_data = JobData::of(job);
    let path = job_data.path.leaving(job.url());
    let Extracted { links, title, fingerprint, mut flags, .. } =
        Extracted::of(&answer, &job_data, Position::of(job), |_| false, scope);
    flags.retain(|flag| matches!(flag, Flag::Noindex | Flag::Nofollow | Flag::Noarchive | Flag::ReadInPart));
    amendment.linked = links.iter().map(|link| link.url().clone()).collect();
    amendment.links = links;

    let mut seen = HashSet::default();
    for route in fragment_links
        .iter()
        .map(with_route)
        .filter(|url| url.fragment().is_some() && seen.insert(url.clone()))
    {
        if renderer.routes.admit(&route) {
            let nofollow = flags.contains(&Flag::Nofollow);
            let job_data = JobData { path: path.step(&route, false), nofollow, ..JobData::default() };
            amendment.routes.push(Link::new(route).data(job_data.encode()));
        } else {
            page.state.problem = Some(format!("its URL has more than {} routes", renderer.routes.limit));
        }
    }

    let title = title.map(|title| title.chars().take(MAX_TITLE_CHARS).collect());
    let content = fingerprint.map(|fingerprint| fingerprint.content()).unwrap_or_default();
    page.state.shown = Some(Shown { document: page.document.version, content, title });
    if BodyFilter(scope.settings()).withholds(&flags, &Default::default()) {
        return Ok((None, flags));
    }
    let from = page.document.digest.map(|digest| digest.to_string()).unwrap_or_default();
    let records = Rendered::new(page.url(), &from, &html, screenshot.as_deref());
    Ok((Some(records.map_err(|error| Error::Storage(error.to_string()))?), flags))
}
