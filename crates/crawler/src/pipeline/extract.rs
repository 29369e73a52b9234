//! What an answer links to, and what it asks of us.

use std::borrow::Cow;
use std::io::{self, Read};

use foldhash::HashMap;
use frontier_fetch::Exchange;
use frontier_judge::{Action, Fingerprint};
use frontier_links::{Format, Found, LinkKind, Options, Source};
use frontier_scheduler::{Kind, Link, LinkSource, PageRules, Shown, Url};
use http::StatusCode;

use super::body_filter::{content_type, media_type};
use super::fetcher::{MAX_DOCUMENT, inflation_limit};
use crate::record::Flag;
use crate::scope::ScopeFilter;
use crate::settings::{Assets, Settings};
use crate::state::{JobData, LastCapture};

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
    let mut start = Vec::new();
    // What was read before an error is enough to go by.
    let _ = answer.decoded(SNIFF_BYTES).read_to_end(&mut start);
    let format = Format::of(content_type(&answer.headers).as_deref(), &answer.url, &start);
    answer.status.is_success() && format == Some(Format::Html) && !frontier_sitemap::sniff(&start)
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
    /// What it shows, if it is HTML, whatever its status.
    pub(crate) fingerprint: Option<Fingerprint>,
    pub(crate) flags: Vec<Flag>,
}

impl Extracted {
    /// Parses an answer. `job_data` and `depth` are those of the URL that answered.
    pub(crate) fn of(
        answer: &Exchange,
        job_data: JobData,
        depth: u32,
        is_known: impl Fn(&Url) -> bool,
        scope: &ScopeFilter,
    ) -> Self {
        let settings = scope.settings();
        let mut extracted = Self::default();
        // An error page is archived too, so its `<meta>` rules count.
        let found =
            if answer.status.is_redirection() { Found::default() } else { extracted.parse(answer, scope) };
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
        extracted.title = found.title;
        extracted.fingerprint = found.fingerprint;

        // A refresh or a frame may be the shorter way to a page that is known.
        let is_wanted = |link: &frontier_links::Link| {
            matches!(link.kind, LinkKind::Refresh | LinkKind::Frame) || !is_known(&link.url)
        };
        // With no assets, a frame is a page at its parent's depth, as the target of a refresh is.
        let followed_as = |kind| match kind {
            LinkKind::Frame if settings.assets == Assets::None => LinkKind::Refresh,
            other => other,
        };
        let labelled = found.links.iter().filter(|link| !link.texts.is_empty());
        let actions: HashMap<Url, Action> = labelled
            .filter_map(|link| {
                frontier_judge::action(&link.url, &link.texts).map(|action| (link.url.clone(), action))
            })
            .collect();
        let found = found.links.into_iter().filter(is_wanted).map(|link| (link.url, followed_as(link.kind)));
        let path = job_data.path.leaving(&answer.url);
        let with_data = |(link, kind): (Link, LinkKind)| {
            let path = path.step(link.url(), kind != LinkKind::Page);
            let nofollow = rules.nofollow && LinkSource::nofollow_binds(kind);
            let action = actions.get(link.url()).copied();
            link.data(
                JobData { path, guessed: kind == LinkKind::Guess, nofollow, action, ..JobData::default() }
                    .encode(),
            )
        };
        let source = LinkSource {
            url: &answer.url,
            depth,
            status: answer.status,
            headers: &answer.headers,
            // The scope filter applies `nofollow`, so that what it leaves out is remembered and can be taken up.
            rules: &PageRules::default(),
        };
        extracted.links = source.links(found).into_iter().map(with_data).collect();
        extracted
    }

    fn parse(&mut self, answer: &Exchange, scope: &ScopeFilter) -> Found {
        let settings = scope.settings();
        let guess_in_scripts =
            settings.guess_assets.unwrap_or(settings.mirror) && settings.assets != Assets::None;
        let content_type = content_type(&answer.headers);
        let format_of = |start: &[u8]| {
            Format::of(content_type.as_deref(), &answer.url, start)
                .filter(|it| *it != Format::Script || guess_in_scripts)
        };
        let (format, body) = match answer.body.as_bytes().filter(|_| !answer.is_encoded()) {
            Some(bytes) => (format_of(bytes), Cow::Borrowed(&bytes[..])),
            None => self.decode(answer, settings, format_of),
        };
        let Some(format) = format else { return Found::default() };
        let is_drawing = media_type(&answer.headers).is_some_and(|name| name.starts_with("image/"));
        self.is_page = format == Format::Html && matches!(answer.status.as_u16(), 200..=203) && !is_drawing;
        let source = Source::new(format, &body, &answer.url, content_type.as_deref());
        let mut options = Options::default();
        options.guess_in_scripts = guess_in_scripts;
        options.fingerprint = !is_drawing;
        options.served_at = Some(answer.started);
        options.link_texts = scope.has_credentials();
        let found = frontier_links::find(&source, &options);
        self.flags.extend(found.overflowed.then_some(Flag::ReadInPart));
        found
    }

    /// Decodes as much of the body as is read for links. The rest of an encoded body is only measured.
    fn decode(
        &mut self,
        answer: &Exchange,
        settings: &Settings,
        format_of: impl Fn(&[u8]) -> Option<Format>,
    ) -> (Option<Format>, Cow<'static, [u8]>) {
        let mut decoded = answer.decoded(inflation_limit(answer, settings.max_body.0));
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
