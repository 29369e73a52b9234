//! What an answer links to, and what it asks of us.

use std::borrow::Cow;
use std::io::{self, Read};

use frontier_fetch::Exchange;
use frontier_judge::Fingerprint;
use frontier_links::{
    Destination, Environment, Format, Found, LinkKind, Options, Problem, Source, path_names_file,
};
use frontier_scheduler::{Kind, Link, PageRules, Shown, Url};
use http::StatusCode;
use xxhash_rust::xxh3::xxh3_64;

use super::body_filter::{content_type, media_type};
use super::fetcher::MAX_DOCUMENT;
use super::follow::{Parent, Position};
use crate::record::Flag;
use crate::scope::ScopeFilter;
use crate::settings::{Assets, Settings};
use crate::state::{Embedding, JobData, LastCapture};

/// How many bytes at the start of a body are looked at to tell its format.
const SNIFF_BYTES: u64 = 1024;

/// Whether the answer is a page or an asset. What was named as a sitemap often turns out to be a page.
pub(crate) fn is_content(kind: Kind, answer: &Exchange, previous: Option<&LastCapture>) -> bool {
    if kind != Kind::Sitemap {
        return kind != Kind::Robots;
    }
    if answer.status == StatusCode::NOT_MODIFIED {
        return previous.is_some_and(LastCapture::is_html);
    }
    let (format, start) = sniff(answer);
    answer.status.is_success() && format == Some(Format::Html) && !frontier_sitemap::sniff(&start)
}

/// Whether the answer is a feed, or XML that names its style sheet.
pub(crate) fn is_xml_with_assets(answer: &Exchange) -> bool {
    sniff(answer).0 == Some(Format::Xml)
}

fn sniff(answer: &Exchange) -> (Option<Format>, Vec<u8>) {
    let mut start = Vec::new();
    // What was read before an error is enough to go by.
    let _ = answer.decoded(SNIFF_BYTES).read_to_end(&mut start);
    (Format::of(content_type(&answer.headers).as_deref(), &answer.url, &start), start)
}

/// What an answer that is no page shows. `None` if its body was not downloaded.
pub(crate) fn shown_by_file(answer: &Exchange) -> Option<Shown> {
    if answer.cut == Some(frontier_fetch::Cut::Unwanted) {
        return None;
    }
    let mut start = Vec::new();
    answer.body.reader().take(Shown::FILE_START as u64).read_to_end(&mut start).ok()?;
    Some(Shown::file(&start, answer.body.len()))
}

/// What was found in an answer: its links, its title, and what it asks of crawlers.
#[derive(Default)]
pub(crate) struct Extracted {
    pub(crate) links: Vec<Link>,
    pub(crate) title: Option<String>,
    pub(crate) is_page: bool,
    pub(crate) format: Option<Format>,
    /// Where it refreshes to.
    pub(crate) refresh: Option<Url>,
    /// What it shows, if it is HTML, whatever its status.
    pub(crate) fingerprint: Option<Fingerprint>,
    /// The hash of any other decoded body, if all of that was at hand.
    pub(crate) body_hash: Option<u64>,
    pub(crate) flags: Vec<Flag>,
    /// Its `<meta>` elements that speak to crawlers.
    pub(crate) metas: Vec<(String, String)>,
}

impl Extracted {
    /// Parses an answer. `job_data` and `position` are those of the URL that answered.
    pub(crate) fn of(
        answer: &Exchange,
        job_data: &JobData,
        position: Position,
        is_known: impl Fn(&Url) -> bool,
        scope: &ScopeFilter,
    ) -> Self {
        let settings = scope.settings();
        let mut extracted = Self::default();
        // An error page is archived too, so its `<meta>` rules count.
        let mut found = if answer.status.is_redirection() {
            Found::default()
        } else {
            extracted.parse(answer, job_data, scope)
        };
        // A page in answer to an image, a script or a style sheet loads nothing, and its relative names would lead ever deeper.
        let is_for_file = |embedding: &Embedding| match embedding.destination {
            Destination::Script | Destination::Style => true,
            Destination::Download => false,
            _ => path_names_file(&answer.url),
        };
        if extracted.is_page && job_data.embedding.as_deref().is_some_and(is_for_file) {
            found.links.clear();
        }
        let rules = rules(answer, &found, settings);
        let flags = [
            (rules.noindex, Flag::Noindex),
            (rules.nofollow, Flag::Nofollow),
            (rules.noarchive, Flag::Noarchive),
            (
                extracted.is_page && found.fingerprint.as_ref().is_some_and(Fingerprint::is_shell),
                Flag::BuiltByScripts,
            ),
        ];
        extracted.flags.extend(flags.into_iter().filter_map(|(is_set, flag)| is_set.then_some(flag)));
        extracted.title = found.title.take();
        extracted.metas = std::mem::take(&mut found.metas);
        extracted.fingerprint = found.fingerprint.take();
        extracted.refresh =
            found.links.iter().find(|link| link.kind == LinkKind::Refresh).map(|link| link.url.clone());
        let (is_page, nofollow) = (extracted.is_page, rules.nofollow);
        extracted.links =
            Parent { answer, job_data, position, is_page, nofollow, scope }.links(found, is_known);
        extracted
    }

    /// Takes back a page that came in answer to what passed for a linked file. It is no part of the crawl.
    pub(crate) fn reject(&mut self) {
        self.links.clear();
        self.flags = vec![Flag::Rejected];
    }

    fn parse(&mut self, answer: &Exchange, job_data: &JobData, scope: &ScopeFilter) -> Found {
        let settings = scope.settings();
        let content_type = content_type(&answer.headers);
        let format_of = |start: &[u8]| {
            Format::used_as(job_data.destination(), content_type.as_deref(), &answer.url, start)
        };
        let (format, body) = match answer.decoded_at_once(MAX_DOCUMENT.min(settings.max_body.0)) {
            Some(body) => {
                let format = format_of(&body);
                self.body_hash = (format != Some(Format::Html)).then(|| xxh3_64(&body));
                (format, body)
            }
            None => self.decode(answer, settings, format_of),
        };
        self.format = format;
        let Some(format) = format else { return Found::default() };
        // A playlist that is cut would pass for a live one. Its flag says why it has no segments.
        if matches!(format, Format::Hls | Format::Dash) && (answer.cut.is_some() || !self.flags.is_empty()) {
            tracing::warn!(
                "the film of {} is left out: its playlist is not whole, or too long to read",
                answer.url
            );
            return Found::default();
        }
        let is_drawing = media_type(&answer.headers).is_some_and(|name| name.starts_with("image/"));
        self.is_page =
            format == Format::Html && matches!(answer.status.as_u16(), 200..=203 | 206) && !is_drawing;
        let none = Environment::default();
        let environment = job_data.embedding.as_ref().map_or(&none, |embedding| &embedding.environment);
        let source = Source::loaded_in(environment, format, &body, &answer.url, content_type.as_deref());
        let mut options = Options::default();
        options.guess_in_scripts =
            settings.guess_assets.unwrap_or(settings.mirror) && settings.assets != Assets::None;
        options.fingerprint = !is_drawing;
        options.served_at = Some(answer.started);
        options.link_texts = scope.has_credentials();
        let limits = [settings.reject_larger, settings.max_bytes].into_iter().flatten();
        options.max_film_bytes = limits.fold(settings.max_body.0, |least, limit| least.min(limit.0));
        let found = frontier_links::find(&source, &options);
        self.flags.extend(found.overflowed.then_some(Flag::ReadInPart));
        if let Some(problem) = found.problem.filter(|_| answer.status.is_success()) {
            self.note(problem, &answer.url);
        }
        found
    }

    fn note(&mut self, problem: Problem, url: &Url) {
        let (flag, what) = match problem {
            Problem::Live => (Flag::LiveStream, "is a live stream, which is left out"),
            Problem::TooManySegments => {
                (Flag::ReadInPart, "is a film of over 30,000 segments, which is left out")
            }
            // A copy offers the renditions whose playlists it has.
            Problem::TooLarge => {
                (Flag::Rejected, "is left out, since its film passes reject-larger, max-body or max-bytes")
            }
            _ => (Flag::Malformed, "is, or has, a manifest, an import map or a playlist that cannot be read"),
        };
        tracing::warn!("{url} {what}");
        self.flags.push(flag);
    }

    /// Decodes as much of the body as is read for links. The rest of an encoded body is only measured.
    fn decode(
        &mut self,
        answer: &Exchange,
        settings: &Settings,
        format_of: impl Fn(&[u8]) -> Option<Format>,
    ) -> (Option<Format>, Cow<'static, [u8]>) {
        let mut decoded = answer.decoded(settings.max_body.0);
        let mut body = Vec::new();
        let start = decoded.by_ref().take(SNIFF_BYTES).read_to_end(&mut body);
        let format = format_of(&body);
        let rest = start.and_then(|_| {
            decoded.by_ref().take(format.map_or(0, |_| MAX_DOCUMENT - SNIFF_BYTES)).read_to_end(&mut body)?;
            io::copy(&mut decoded.take(if answer.is_encoded() { u64::MAX } else { 1 }), &mut io::sink())
        });
        self.flags.extend(match rest {
            Ok(unread) => (unread > 0 && format.is_some()).then_some(Flag::ReadInPart),
            Err(_) if answer.cut.is_some() => None,
            Err(error) if error.kind() == io::ErrorKind::FileTooLarge => Some(Flag::TruncatedLength),
            Err(_) => Some(Flag::Undecodable),
        });
        (format, body.into())
    }
}

fn rules(answer: &Exchange, found: &Found, settings: &Settings) -> PageRules {
    let user_agent = settings.full_user_agent();
    let metas = found.metas.iter().map(|(name, content)| (&**name, &**content));
    frontier_scheduler::page_rules(&answer.headers, metas, &[frontier_robots::token(&user_agent)])
}
