//! `pack`, `verify` and `rebuild`.

use std::path::PathBuf;
use std::time::SystemTime;

use clap::Args;
use frontier_crawler::Archive;

use crate::args::crawl_dir::CrawlDir;
use crate::args::output_file::check_replaceable;
use crate::exit::{Exit, Failure};
use crate::output::terminal::Out;
use crate::output::text::{self, counted};

#[derive(Args)]
pub(crate) struct Folders {
    #[command(flatten)]
    crawl: CrawlDir,
    /// The folder of another worker of the same shared crawl
    #[arg(long, value_name = "DIR", num_args = 1..)]
    also: Vec<PathBuf>,
}

#[derive(Args)]
pub(crate) struct Pack {
    /// The WACZ file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The title that replay tools show
    #[arg(long)]
    title: Option<String>,
    #[command(flatten)]
    folders: Folders,
}

#[derive(Args)]
pub(crate) struct Verify {
    #[command(flatten)]
    folders: Folders,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
pub(crate) struct Rebuild {
    #[command(flatten)]
    folders: Folders,
    /// Make the copy as it was then: a date or time in UTC, or how long ago, such as 3d
    #[arg(long, value_name = "TIME", value_parser = crate::args::time::parse)]
    as_of: Option<SystemTime>,
}

impl Folders {
    async fn open(&self) -> Result<Archive, Failure> {
        Ok(Archive::open(&self.crawl.dir, &self.also, self.crawl.store()).await?)
    }
}

pub(crate) async fn pack(Pack { output, title, folders }: Pack) -> Result<Exit, Failure> {
    if output.as_os_str() == "-" {
        return Err(Failure::usage(
            "a WACZ file cannot be written to the standard output; give -o a file's name",
        ));
    }
    check_replaceable(&output, "PK", "WACZ file")?;
    let packed = folders.open().await?.pack(output.clone(), title).await?;
    let captures = counted(packed.captures, "capture");
    let pages = counted(packed.pages, "page");
    Out::lines([format!("Wrote {} ({}): {captures}, {pages}.", output.display(), text::size(packed.bytes))])?;
    Ok(Exit::Success)
}

pub(crate) async fn verify(Verify { folders, json }: Verify) -> Result<Exit, Failure> {
    let result = folders.open().await?.verify().await?;
    let verdict = match result.problems.len() {
        0 => "The archive is whole".into(),
        count => format!("The archive is NOT whole, with {}", counted(count as u64, "problem")),
    };
    let [files, records, urls] =
        [(result.files, "WARC file"), (result.records, "record"), (result.urls, "finished URL")]
            .map(|(n, noun)| counted(n, noun));
    // The exit code stands whether or not anyone reads about it.
    let _ = match json {
        true => Out::one_json(&result),
        false => Out::lines(
            result.problems.iter().cloned().chain([format!("{verdict}: {files}, {records}, {urls}.")]),
        ),
    };
    Ok(Exit::unless(!result.problems.is_empty()))
}

pub(crate) async fn rebuild(Rebuild { folders, as_of }: Rebuild) -> Result<Exit, Failure> {
    let archive = folders.open().await?;
    let mirror = match as_of {
        Some(time) => archive.rebuild_as_of(time).await?,
        None => archive.rebuild().await?,
    };
    let entry = mirror.entry.unwrap_or_else(|| folders.crawl.dir.join("mirror"));
    Out::lines([format!(
        "Mirror: {} ({}, {})",
        entry.display(),
        counted(mirror.files, "file"),
        text::size(mirror.bytes)
    )])?;
    Ok(Exit::Success)
}
