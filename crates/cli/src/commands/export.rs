//! `export`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use frontier_crawler::{Export, Filter, Form, Omission, Outcome, Row};

use crate::args::crawl_dir::CrawlDir;
use crate::exit::{Exit, Failure};
use crate::output::table::{Format, Table};
use crate::output::text::number;

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    crawl: CrawlDir,
    /// JSON Lines, or CSV with a header row
    #[arg(long, default_value = "jsonl")]
    format: Format,
    /// The same as --format jsonl
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Only URLs with one of these outcomes
    #[arg(long, value_delimiter = ',', value_parser = outcome())]
    outcome: Vec<Outcome>,
    /// Only URLs on this host
    #[arg(long)]
    host: Option<String>,
    /// Only broken links: those that failed, or answered with a status of 400 or more
    #[arg(long)]
    broken: bool,
    /// Only what is new, changed, gone, redirected or withdrawn since then: a date or time in UTC, or how long ago, such as 3d
    #[arg(long, value_name = "TIME", value_parser = crate::args::time::parse)]
    since: Option<SystemTime>,
    /// With --since, leave out what was found from this time on
    #[arg(long, value_name = "TIME", requires = "since", value_parser = crate::args::time::parse)]
    until: Option<SystemTime>,
    /// Only pages, each with its content: the whole page in UTF-8, or its main content as text or Markdown
    #[arg(long, value_name = "FORM", value_parser = crate::args::form::parser())]
    content: Option<Form>,
    /// Go on with each row that the crawl commits, until it ends
    #[arg(long, conflicts_with = "until")]
    follow: bool,
    /// With --content, the folder of another worker of the same shared crawl
    #[arg(long, value_name = "DIR", num_args = 1.., requires = "content")]
    also: Vec<PathBuf>,
}

fn outcome() -> impl TypedValueParser<Value = Outcome> {
    let words = Outcome::ALL
        .iter()
        .filter(|outcome| !matches!(outcome, Outcome::Retrying | Outcome::Rendered))
        .map(|outcome| outcome.as_str());
    PossibleValuesParser::new(words).try_map(|word| serde_json::from_value::<Outcome>(word.into()))
}

pub(crate) async fn run(arguments: Arguments) -> Result<Exit, Failure> {
    let mut filter = Filter::default();
    filter.outcomes = arguments.outcome;
    filter.host = arguments.host.clone();
    filter.broken = arguments.broken;
    // No crawl is older, and a time before 1970 cannot be sent to one that is running.
    filter.since = arguments.since.map(|time| time.max(SystemTime::UNIX_EPOCH));
    filter.until = arguments.until.map(|time| time.max(SystemTime::UNIX_EPOCH));
    if filter.until.is_some() && filter.until < filter.since {
        return Err(Failure::usage("--until lies before --since; give a later time"));
    }
    let format = if arguments.json { Format::Jsonl } else { arguments.format };
    let mut count = 0_u64;
    if arguments.content.is_none() && !arguments.follow {
        let inspector = arguments.crawl.inspector().await?;
        let mut records = inspector.export(filter).await?;
        let mut table = Table::new(format, false)?;
        while let Some(record) = records.next().await? {
            table.write(record, None)?;
            count += 1;
        }
        table.flush()?;
    } else {
        let mut export = Export::default();
        export.filter = filter;
        export.content = arguments.content;
        export.follow = arguments.follow;
        export.store = arguments.crawl.store();
        export.others = arguments.also;
        let mut rows = export.open(&arguments.crawl.dir).await?;
        let mut table = Table::new(format, arguments.content.is_some())?;
        while let Some(Row { record, content, .. }) = rows.next().await? {
            table.write(record, content)?;
            count += 1;
            if arguments.follow {
                table.flush()?;
            }
        }
        table.flush()?;
        tell_omissions(rows.omitted())?;
    }
    if let Some(host) = arguments.host.filter(|_| count == 0 && arguments.since.is_none()) {
        tracing::warn!("no URL on {host} matches; `frontier status` lists the crawl's hosts");
    }
    Ok(Exit::Success)
}

fn tell_omissions(omitted: &BTreeMap<Omission, u64>) -> Result<(), Failure> {
    if !omitted.is_empty() {
        let counts: Vec<_> =
            omitted.iter().map(|(cause, count)| format!("{} {cause}", number(*count))).collect();
        tracing::warn!("pages left out: {}", counts.join(", "));
    }
    if omitted.contains_key(&Omission::Unreadable) {
        return Err(Failure::error(
            "some bodies cannot be read. Name the other workers' folders of a shared crawl with --also; \
             `frontier verify` lists any damage",
        ));
    }
    Ok(())
}
