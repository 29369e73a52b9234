//! `report`.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use frontier_crawler::parse_url;

use crate::args::crawl_dir::CrawlDir;
use crate::args::output_file::check_replaceable;
use crate::exit::{Exit, Failure};
use crate::output::terminal::Out;
use crate::report::facts::{StatusFacts, UrlFacts};
use crate::report::page;

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    crawl: CrawlDir,
    /// The HTML file to write, or - for the standard output [default: report.html in the crawl's folder]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// List only this host and its pauses among the hosts. The rest still covers the whole crawl
    #[arg(long)]
    host: Option<String>,
}

pub(crate) async fn run(Arguments { crawl, output, host }: Arguments) -> Result<Exit, Failure> {
    let inspector = crawl.inspector().await?;
    let status = inspector.status().await?;
    let facts = match host {
        None => StatusFacts::of(status),
        Some(name) => {
            let url = parse_url(&if name.contains("://") { name.clone() } else { format!("https://{name}") });
            let url =
                url.map_err(|cause| Failure::usage(format!("--host {name:?} names no host: {cause}")))?;
            let unknown = format!("the crawl has no URL on {name}; `frontier status` lists its hosts");
            let host = inspector.why(&url).await?.host.ok_or(Failure::error(unknown))?;
            StatusFacts::of(status).narrowed_to(host)
        }
    };
    let html = page::html(&facts, &UrlFacts::read(&inspector).await?, None);
    drop(inspector);

    let path = output.unwrap_or_else(|| crawl.dir.join("report.html"));
    if path.as_os_str() == "-" {
        std::io::stdout().write_all(html.as_bytes())?;
    } else if path.to_string_lossy().ends_with(".warc.gz") {
        return Err(Failure::usage(format!(
            "{} is the name of a WARC file; name another with -o",
            path.display()
        )));
    } else {
        check_replaceable(&path, "<!DOCTYPE html>", "report")?;
        std::fs::write(&path, html).map_err(|cause| {
            Failure::error(format!("cannot write {}: {cause}; name another file with -o", path.display()))
        })?;
        Out::lines([path.display().to_string()])?;
    }
    Ok(Exit::Success)
}
