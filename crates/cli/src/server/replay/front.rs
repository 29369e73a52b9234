//! The origin that runs no script: the list of sites, and the way from one site to another or to the live web.

use std::sync::Arc;

use frontier_crawler::Url;
use frontier_replay::host_of;
use hyper::StatusCode;
use hyper::header::{CONTENT_SECURITY_POLICY, HeaderValue};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::origins::{MAX_PORTS, Origins, after_prefix, local_origin, prefix_of, target_of};
use crate::server::messages::{Head, Response, plain, redirect, response};

/// The most sites in the list.
const MAX_LISTED: usize = 10_000;
/// How many of them are linked by their own origins, which opens their ports.
pub(crate) const OPENED_AT_ONCE: usize = 20;
const STYLE: &str =
    ":root { color-scheme: light dark; font: 1rem/1.6 system-ui; margin: 2rem; overflow-wrap: anywhere }";
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

pub(super) fn answer(origins: &Arc<Origins>, request: &Head) -> Result<Response, frontier_archive::Error> {
    let target = request.uri.path_and_query().map_or("/", |it| it.as_str());
    Ok(match after_prefix(target) {
        Some(url) if origins.replay.clone().find(&url)?.is_some() => to_own_origin(origins, request, &url),
        Some(url) => missing(&url, url.as_str()),
        None if request.uri.path() == "/" => list(origins, request),
        None => plain(StatusCode::NOT_FOUND, "Each site has a port of its own. The page at / lists them."),
    })
}

/// Sends the browser to the origin of this URL's host.
pub(super) fn to_own_origin(origins: &Arc<Origins>, request: &Head, url: &Url) -> Response {
    match origins.port_of(host_of(url)) {
        Some(port) => redirect(&(local_origin(request, Some(port)) + target_of(url))),
        None => plain(
            StatusCode::SERVICE_UNAVAILABLE,
            &format!("No port is left for this host. One run of `frontier serve` opens up to {MAX_PORTS}."),
        ),
    }
}

/// Says that the archive lacks `url`, with a link that leads to it on the live web.
pub(super) fn missing(url: &Url, link: &str) -> Response {
    let text = html! {
        p { "The archive does not have " code { (url) } "." }
        p { "To learn why, give that URL to " code { "frontier why" } "." }
        p { a href=(link) { "Go on to the live web" } }
    };
    page(StatusCode::NOT_FOUND, "Not in the archive", text)
}

fn list(origins: &Arc<Origins>, request: &Head) -> Response {
    let sites = origins.replay.sites(MAX_LISTED);
    let link = |number: usize, page: &Url| {
        let port = (number < OPENED_AT_ONCE).then(|| origins.port_of(host_of(page))).flatten();
        port.map_or_else(|| prefix_of(page), |port| local_origin(request, Some(port))) + target_of(page)
    };
    let text = html! {
        @if sites.is_empty() { p { "The archive has no page yet." } }
        ul {
            @for (number, page) in sites.iter().enumerate() {
                li { a href=(link(number, page)) { (host_of(page)) (target_of(page)) } }
            }
        }
    };
    page(StatusCode::OK, "Saved sites", text)
}

fn page(status: StatusCode, title: &str, text: Markup) -> Response {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            meta name="viewport" content="width=device-width";
            title { (title) }
            style { (PreEscaped(STYLE)) }
            h1 { (title) }
            (text)
        }
    };
    let mut page = response(status, "text/html; charset=utf-8", page.into_string());
    page.headers_mut().insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY));
    page
}
