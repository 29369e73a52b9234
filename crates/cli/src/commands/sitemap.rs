//! `sitemap`.

use std::io;
use std::ops::ControlFlow;
use std::path::PathBuf;

use clap::Args;
use frontier_sitemap::{Entry, Kind, Reader};
use serde::Serialize;

use crate::args::settings::SettingFlags;
use crate::args::source::Source;
use crate::exit::{Exit, Failure};
use crate::output::terminal::Out;

#[derive(Args)]
pub(crate) struct Arguments {
    /// A file or -, for its own entries; a sitemap's URL or a site's, for every page below it
    #[arg(value_name = "FILE-OR-URL")]
    source: PathBuf,
    /// Print a JSON object for each URL, with lastmod, changefreq and priority
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: SettingFlags<false>,
}

#[derive(Serialize)]
struct Line<'a> {
    url: &'a str,
    kind: &'a str,
    lastmod: Option<&'a str>,
    changefreq: Option<&'a str>,
    priority: Option<f64>,
    sitemap: &'a str,
}

pub(crate) async fn run(arguments: Arguments) -> Result<Exit, Failure> {
    let mut out = Out::new();
    let mut print = |sitemap: &str, entry: Entry| -> io::Result<()> {
        if !arguments.json {
            return out.line(entry.loc);
        }
        let kind = if entry.kind == Kind::Page { "page" } else { "sitemap" };
        let lastmod = entry.lastmod.as_deref();
        let changefreq = entry.changefreq.as_deref();
        let priority = entry.priority.as_ref().and_then(|text| text.replace(',', ".").parse().ok());
        out.json(&Line { url: &entry.loc, kind, lastmod, changefreq, priority, sitemap })
    };
    let mut problems = Vec::new();
    match Source::of(&arguments.source)? {
        Source::File(file) => {
            let name = arguments.source.to_string_lossy();
            for entry in Reader::new(file) {
                match entry {
                    Ok(entry) => print(&name, entry)?,
                    Err(error) => problems.push(format!("{name}: {error}")),
                }
            }
        }
        Source::Url(url) => {
            let mut printed = Ok(());
            let take = |sitemap: &frontier_crawler::Url, entry| {
                printed = print(sitemap.as_str(), entry);
                if printed.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            };
            problems = frontier_crawler::list_sitemaps(&url, &arguments.flags.settings()?, take).await?;
            printed?;
        }
    }
    out.flush()?;
    problems.iter().for_each(|problem| tracing::error!("{problem}"));
    Ok(Exit::unless(!problems.is_empty()))
}
