//! `robots lint`.

use std::path::PathBuf;

use clap::Args;
use frontier_crawler::fetch_robots;
use frontier_robots::Level;
use serde::Serialize;

use super::file::read;
use crate::args::settings::SettingFlags;
use crate::args::source::Source;
use crate::exit::{Exit, Failure};
use crate::output::terminal::Out;
use crate::output::text::counted;

#[derive(Args)]
pub(crate) struct Arguments {
    /// A robots.txt, - for the standard input, or any URL of a live site
    #[arg(value_name = "FILE-OR-URL")]
    source: PathBuf,
    /// Print a JSON object for each finding
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: SettingFlags<false>,
}

#[derive(Serialize)]
struct Finding<'a> {
    line: u32,
    level: String,
    code: &'a str,
    message: &'a str,
}

pub(crate) async fn run(Arguments { source, json, flags }: Arguments) -> Result<Exit, Failure> {
    let bytes = match Source::of(&source)? {
        Source::File(file) => read(file, &source)?,
        Source::Url(url) => {
            let site = url.origin().ascii_serialization();
            if !matches!(url.path(), "/" | "/robots.txt") {
                tracing::warn!(
                    "the URL only names the site, so {site}/robots.txt is read; give a draft as a file"
                );
            }
            fetch_robots(&url, &flags.settings()?).await?.unwrap_or_else(|| {
                tracing::warn!("{site} has no robots.txt, so crawlers may fetch all of it");
                Vec::new()
            })
        }
    };
    let findings = frontier_robots::lint(&bytes);
    let errors = findings.iter().filter(|finding| finding.level == Level::Error).count() as u64;
    let mut out = Out::new();
    for it in &findings {
        match json {
            true => out.json(&Finding {
                line: it.line,
                level: it.level.to_string(),
                code: it.code,
                message: &it.message,
            }),
            false => out.line(format!("line {}: {} [{}]: {}", it.line, it.level, it.code, it.message)),
        }?;
    }
    out.flush()?;
    if !json {
        let warnings = findings.len() as u64 - errors;
        tracing::info!(target: crate::output::logging::PROGRESS, "{}, {}", counted(errors, "error"), counted(warnings, "warning"));
    }
    Ok(Exit::unless(errors > 0))
}
