//! A file compiled for one crawler.

use std::time::{Duration, SystemTime};

use url::Url;

use crate::agent::Audience;
use crate::pace::{self, RequestRate, Window};
use crate::rules::{Rules, RulesBuilder};
use crate::scan::{Directive, Key, Source};
use crate::signal::{self, Purpose, Signal};
use crate::site::{self, CleanParam};
use crate::{Verdict, escape, target};

/// What one robots.txt asks of one crawler. The default has no rules, as for a site without the file.
#[derive(Clone, Debug, Default)]
pub struct Robots {
    rules: Rules,
    group: Option<Box<str>>,
    crawl_delay: Option<Duration>,
    /// Each ends with a line feed.
    sitemaps: Box<str>,
    rare: Option<Box<Rare>>,
}

/// What few files have, kept apart so that the others do not pay for it.
#[derive(Clone, Debug, Default)]
struct Rare {
    /// The rules with their delimiters folded, if any of them escapes one.
    folded: Option<Rules>,
    request_rates: Vec<RequestRate>,
    visit_times: Vec<Window>,
    signals: Vec<Signal>,
    clean_params: Vec<CleanParam>,
    host: Option<Box<str>>,
}

static NOTHING_RARE: Rare = Rare {
    folded: None,
    request_rates: Vec::new(),
    visit_times: Vec::new(),
    signals: Vec::new(),
    clean_params: Vec::new(),
    host: None,
};

impl Robots {
    /// Compiles up to [`MAX_BYTES`](crate::MAX_BYTES) of a file. It never fails.
    ///
    /// `tokens` are the crawler's names in order of preference, such as `["Googlebot-Image", "Googlebot"]`. The
    /// groups of the first one that the file names apply, or else those of `*`.
    pub fn parse(bytes: &[u8], tokens: &[&str]) -> Robots {
        let source = Source::new(bytes);
        let mut audience = Audience::new(tokens);
        let mut rules = RulesBuilder::for_file(source.text.len());
        let mut sitemaps = String::new();
        let mut robots = Robots::default();
        for line in source.lines() {
            let Some(Directive { key, value, .. }) = Directive::parse(line.text) else { continue };
            if !audience.is_bound_by(key) {
                continue;
            }
            match key {
                Key::Disallow if line.cut => rules.add_cut_disallow(line.number, value),
                // The start of any other value may grant what the whole does not.
                _ if line.cut && !matches!(key, Key::CrawlDelay | Key::DisallowAiTraining) => {}
                Key::Allow | Key::Disallow => rules.add(line.number, key == Key::Allow, value),
                Key::LikeAllow => {}
                Key::UserAgent => {
                    if audience.name(value) {
                        rules.clear();
                        robots.forget_group();
                    }
                }
                _ => match (key, String::from_utf8_lossy(value).trim()) {
                    (_, "") => {}
                    (Key::Sitemap, url) => sitemaps.extend([url, "\n"]),
                    (_, value) => robots.add_extension(line.number, key, value),
                },
            }
        }
        let rules = rules.build();
        if let Some(folded) = rules.folded() {
            robots.rare.get_or_insert_default().folded = Some(folded);
        }
        Robots { rules, group: audience.group().map(Box::from), sitemaps: sitemaps.into(), ..robots }
    }

    fn add_extension(&mut self, line: u32, key: Key, value: &str) {
        if key == Key::CrawlDelay {
            self.crawl_delay = self.crawl_delay.max(pace::crawl_delay(value));
            return;
        }
        let rare = self.rare.get_or_insert_default();
        match key {
            Key::RequestRate => rare.request_rates.extend(RequestRate::parse(value).map(|(rate, _)| rate)),
            Key::VisitTime => {
                rare.visit_times.extend(value.split(',').filter_map(|one| Window::parse(one.trim())))
            }
            Key::ContentSignal | Key::ContentUsage | Key::DisallowAiTraining => {
                rare.signals.push(Signal::new(line, key, value))
            }
            Key::CleanParam => rare.clean_params.extend(CleanParam::parse(value)),
            Key::Host if rare.host.is_none() && site::is_host_name(value) => rare.host = Some(value.into()),
            _ => {}
        }
    }

    fn forget_group(&mut self) {
        self.crawl_delay = None;
        if let Some(rare) = &mut self.rare {
            rare.request_rates.clear();
            rare.visit_times.clear();
            rare.signals.clear();
        }
    }

    fn rare(&self) -> &Rare {
        self.rare.as_deref().unwrap_or(&NOTHING_RARE)
    }

    /// Judges a URL's path and query by Allow and Disallow. That the URL is on this file's origin is not checked.
    pub fn check(&self, url: &Url) -> Verdict<'_> {
        target::of_url(url).map_or(Verdict::BAD_URL, |target| self.judge(&target))
    }

    /// As [`check`](Self::check), for a whole URL or a path that begins with `/`. Anything else is forbidden, by
    /// no line.
    pub fn check_str(&self, url_or_path: &str) -> Verdict<'_> {
        target::of_str(url_or_path).map_or(Verdict::BAD_URL, |target| self.judge(&target))
    }

    fn judge(&self, target: &[u8]) -> Verdict<'_> {
        if target == b"/robots.txt" {
            return Verdict::NO_RULE;
        }
        let as_written = self.rules.decide(target).map_or(Verdict::NO_RULE, |rule| self.rules.verdict(rule));
        let folded = self.rare().folded.as_ref();
        if !as_written.allowed() || (folded.is_none() && !escape::has_escaped_delimiter(target)) {
            return as_written;
        }
        // A server may or may not tell a delimiter from its escape, so both readings must allow the URL.
        let (rules, paths) = (folded.unwrap_or(&self.rules), escape::fold_path(target));
        let winner = paths.iter().filter_map(|path| rules.decide(path)).max_by_key(|rule| rule.precedence());
        winner.filter(|rule| !rule.allows()).map_or(as_written, |rule| rules.verdict(rule))
    }

    /// Judges a URL or path by Content-Signal, Content-Usage and DisallowAITraining alone. Only a "no" for `purpose` forbids.
    pub fn check_purpose(&self, url_or_path: &str, purpose: Purpose) -> Verdict<'_> {
        let Some(target) = target::of_str(url_or_path) else { return Verdict::BAD_URL };
        signal::check(&self.rare().signals, &target, purpose)
    }

    /// The Content-Signal and Content-Usage pairs in force for a URL or path, as written, one for each key.
    /// DisallowAITraining is the pair `ai-train=no`.
    pub fn signals(&self, url_or_path: &str) -> Vec<(&str, &str)> {
        let Some(target) = target::of_str(url_or_path) else { return Vec::new() };
        signal::in_force(&self.rare().signals, &target).iter().map(|pair| (pair.key, pair.value)).collect()
    }

    /// The token, or `*`, whose groups apply. `None` if no group does.
    pub fn group(&self) -> Option<&str> {
        self.group.as_deref()
    }

    /// The longest Crawl-delay that binds us, up to 100 years.
    pub fn crawl_delay(&self) -> Option<Duration> {
        self.crawl_delay
    }

    /// The pause that Request-rate asks for at a time, up to 100 years: that of the slowest rate whose window
    /// covers it, or else of the slowest without a window.
    pub fn request_interval(&self, at: SystemTime) -> Option<Duration> {
        pace::request_interval(self.request_rates(), at)
    }

    /// Every Request-rate that binds us.
    pub fn request_rates(&self) -> &[RequestRate] {
        &self.rare().request_rates
    }

    /// Every Visit-time that binds us. Any one of them admits a visit.
    pub fn visit_times(&self) -> &[Window] {
        &self.rare().visit_times
    }

    /// How long after `at` Visit-time next admits a visit; zero if it does then.
    pub fn until_visit(&self, at: SystemTime) -> Duration {
        pace::until_visit(self.visit_times(), at)
    }

    /// Every Sitemap in the file, as written, so perhaps relative.
    pub fn sitemaps(&self) -> impl Iterator<Item = &str> {
        self.sitemaps.split_terminator('\n')
    }

    /// The first Host that is a domain name with no scheme, port or path, as written.
    pub fn host(&self) -> Option<&str> {
        self.rare().host.as_deref()
    }

    /// Whether the file has a valid Clean-param.
    pub fn has_clean_params(&self) -> bool {
        !self.rare().clean_params.is_empty()
    }

    /// Whether Clean-param says that the query parameter `name` makes no difference at `path`.
    pub fn ignores_param(&self, path: &str, name: &str) -> bool {
        let path = escape::path(path.as_bytes());
        self.rare().clean_params.iter().any(|clean| clean.covers(&path, name))
    }
}
