//! `robots check`.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io::{self, BufRead, BufReader, IsTerminal};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use clap::Args;
use encoding_rs_io::DecodeReaderBytesBuilder;
use frontier_crawler::{Purpose, Settings, Url, fetch_robots, parse_url};
use frontier_robots::Robots;
use serde::Serialize;

use super::file::read;
use crate::args::settings::SettingFlags;
use crate::args::source::Source;
use crate::exit::{Exit, Failure};
use crate::output::terminal::Out;
use crate::output::text;

#[derive(Args)]
pub(crate) struct Arguments {
    /// A robots.txt, a live site, or a URL of one to judge
    #[arg(value_name = "FILE-OR-URL")]
    source: PathBuf,
    /// URLs or paths to judge. With none they come from the standard input
    #[arg(value_name = "URL")]
    urls: Vec<String>,
    /// The crawler to judge for, in place of ours. Repeat it for names to fall back on
    #[arg(long, value_name = "NAME")]
    agent: Vec<String>,
    /// Also hold URLs to Content-Signal, Content-Usage and DisallowAITraining: search, ai-input or ai-train
    #[arg(long)]
    purpose: Option<Purpose>,
    /// Print a JSON object for each URL
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: SettingFlags<false>,
}

#[derive(Serialize)]
struct UrlVerdict<'a> {
    url: &'a str,
    allowed: bool,
    line: Option<u32>,
    rule: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

/// The rules that URLs are judged by.
struct RobotsFiles<'a> {
    tokens: Vec<&'a str>,
    settings: &'a Settings,
    /// The live site that paths are on. With none, one file stands for every origin.
    site: Option<Url>,
    /// By the name of each robots.txt. `None` if the site has none.
    files: BTreeMap<String, Option<Robots>>,
}

impl RobotsFiles<'_> {
    /// The rules for this text, and the URL or path to ask them about; or else why it is neither.
    async fn rules_for(&mut self, text: &str) -> Result<Result<(Option<&Robots>, String), String>, Failure> {
        let url = match &self.site {
            None if text.is_empty() || text.starts_with('/') => {
                return Ok(Ok((
                    self.files.values().flatten().next(),
                    format!("/{}", text.strip_prefix('/').unwrap_or("")),
                )));
            }
            Some(site) if text.starts_with('/') => site.join(text).map_err(|cause| cause.to_string()),
            _ => parse_url(text),
        };
        let url = match url {
            Ok(url) if self.site.is_none() => {
                return Ok(Ok((self.files.values().flatten().next(), url.into())));
            }
            Ok(url) => url,
            Err(cause) => return Ok(Err(format!("no valid URL or path: {cause}"))),
        };
        // The site's URL may hold its login.
        let asked = self
            .site
            .as_ref()
            .filter(|site| site.origin() == url.origin() && url.username().is_empty())
            .unwrap_or(&url);
        let robots = match self.files.entry(format!("{}/robots.txt", url.origin().ascii_serialization())) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(
                fetch_robots(asked, self.settings).await?.map(|bytes| Robots::parse(&bytes, &self.tokens)),
            ),
        };
        Ok(Ok((robots.as_ref(), url.into())))
    }
}

pub(crate) async fn run(arguments: Arguments) -> Result<Exit, Failure> {
    let settings = arguments.flags.settings()?;
    if let Some(file) = arguments.urls.iter().find(|text| !text.starts_with('/') && Path::new(text).is_file())
    {
        return Err(Failure::usage(format!(
            "{file} is a file; give its URLs on the standard input, with < {file}"
        )));
    }
    let agents = if arguments.agent.is_empty() { vec![settings.full_user_agent()] } else { arguments.agent };
    let tokens = agents.iter().map(|agent| frontier_robots::token(agent.trim())).collect();
    let mut rules = RobotsFiles { tokens, settings: &settings, site: None, files: BTreeMap::new() };
    match Source::of(&arguments.source)? {
        Source::Url(url) => rules.site = Some(url),
        Source::File(file) => {
            let robots = Robots::parse(&read(file, &arguments.source)?, &rules.tokens);
            rules.files.insert(arguments.source.display().to_string(), Some(robots));
        }
    }

    let mut out = Out::new();
    let mut exit = Exit::Success;
    let first = rules.site.clone().map(|url| FirstUrl::of(url, &arguments.source, &arguments.urls));
    for text in urls_to_judge(first, arguments.urls) {
        let text = text
            .map_err(|cause| Failure::error(format!("cannot read URLs from the standard input: {cause}")))?;
        let mut row = UrlVerdict { url: text.trim(), allowed: true, line: None, rule: None, error: None };
        let mut group = String::new();
        match rules.rules_for(text.trim()).await? {
            Err(error) => {
                row.allowed = false;
                row.error = Some(error);
                exit = Exit::Usage;
            }
            Ok((None, _)) => {}
            Ok((Some(robots), url)) => {
                let by_purpose =
                    arguments.purpose.or(settings.purpose).map(|purpose| robots.check_purpose(&url, purpose));
                let by_path = robots.check_str(&url);
                let verdict =
                    by_purpose.filter(|verdict| by_path.allowed() && !verdict.allowed()).unwrap_or(by_path);
                row.allowed = verdict.allowed();
                row.line = verdict.line();
                row.rule = verdict.rule();
                group = robots.group().unwrap_or_default().into();
            }
        }
        if !row.allowed && exit == Exit::Success {
            exit = Exit::Error;
        }
        if arguments.json { out.json(&row) } else { out.line(sentence(&row, &group)) }?;
    }
    for (name, robots) in rules.files.iter().filter(|_| !arguments.json) {
        out.line(format!("{name}: {}", group_and_pace(robots.as_ref(), rules.tokens[0])))?;
    }
    out.flush()?;
    Ok(exit)
}

/// A first argument that is a URL.
struct FirstUrl {
    /// Without its login.
    url: String,
    /// Whether the URL only says where the rules are, in which case it is judged only if nothing else is asked.
    names_rules: bool,
}

impl FirstUrl {
    fn of(mut url: Url, written: &Path, others: &[String]) -> Self {
        // Paths and a list on the standard input need a site to be named, and whole URLs do not.
        let is_needed = others.is_empty() || others.iter().any(|other| other.starts_with('/'));
        let names_rules = match (url.path(), url.query()) {
            ("/robots.txt", None) => true,
            ("/", None) => is_needed || !written.to_string_lossy().ends_with('/'),
            _ => false,
        };
        // Removing the login fails only for a URL with no host.
        let _ = url.set_username("");
        let _ = url.set_password(None);
        Self { url: url.into(), names_rules }
    }
}

fn urls_to_judge(first: Option<FirstUrl>, given: Vec<String>) -> impl Iterator<Item = io::Result<String>> {
    let mut others = other_urls(given).peekable();
    let first = first.filter(|first| !first.names_rules || others.peek().is_none());
    first.map(|first| Ok(first.url)).into_iter().chain(others)
}

fn other_urls(given: Vec<String>) -> Box<dyn Iterator<Item = io::Result<String>>> {
    if !given.is_empty() || io::stdin().is_terminal() {
        return Box::new(given.into_iter().map(Ok));
    }
    let text = DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding_rs::UTF_8))
        .bom_override(true)
        .strip_bom(true)
        .build(io::stdin());
    Box::new(BufReader::new(text).lines())
}

fn sentence(row: &UrlVerdict, group: &str) -> String {
    let verdict = if row.allowed { "allowed" } else { "forbidden" };
    match (&row.error, row.line.zip(row.rule.as_ref())) {
        (Some(error), _) => format!("{:<10} {}  {error}", "error", row.url),
        (None, Some((line, rule))) => {
            format!("{verdict:<10} {}  line {line}, \"{rule}\", in the group for {group}", row.url)
        }
        (None, None) => format!("{verdict:<10} {}  no rule applies", row.url),
    }
}

/// The group and the pace that apply.
fn group_and_pace(robots: Option<&Robots>, token: &str) -> String {
    let Some(robots) = robots else { return "the site has none, so there are no rules".into() };
    let group = robots.group().map_or(format!("no group applies to {token}"), |group| {
        format!("the group for {group} applies to {token}")
    });
    let delay =
        robots.crawl_delay().map(|delay| format!("Crawl-delay {}", text::decimal(delay.as_secs_f64())));
    let rates = robots.request_rates().iter().map(|rate| format!("Request-rate {rate}"));
    let windows = robots.visit_times().iter().map(|window| format!("Visit-time {window} UTC"));
    let pause = match robots.crawl_delay().max(robots.request_interval(SystemTime::now())) {
        Some(pause) => format!("the pause is now {}", text::duration(pause.as_secs_f64())),
        None => "no pause is asked for now".into(),
    };
    let host = robots.host().map(|host| format!("Host {host}"));
    [group]
        .into_iter()
        .chain(delay)
        .chain(rates)
        .chain(windows)
        .chain([pause])
        .chain(host)
        .collect::<Vec<_>>()
        .join("; ")
}
