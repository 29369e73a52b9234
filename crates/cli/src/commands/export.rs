//! `export`.

use std::time::SystemTime;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use frontier_crawler::{Filter, Outcome, Record};

use crate::args::crawl_dir::CrawlDir;
use crate::exit::{Exit, Failure};
use crate::output::terminal::{Out, printable};

const COLUMNS: [&str; 19] = [
    "url",
    "outcome",
    "status",
    "referrer",
    "kind",
    "depth",
    "time",
    "media_type",
    "size",
    "title",
    "reason",
    "line",
    "rule",
    "to",
    "change",
    "flags",
    "warc",
    "offset",
    "length",
];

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
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    #[value(alias = "json")]
    Jsonl,
    Csv,
}

fn outcome() -> impl TypedValueParser<Value = Outcome> {
    let words =
        Outcome::ALL.iter().filter(|outcome| **outcome != Outcome::Retrying).map(|outcome| outcome.as_str());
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
    let inspector = arguments.crawl.inspector().await?;
    let mut records = inspector.export(filter).await?;
    let mut count = 0_u64;
    match if arguments.json { Format::Jsonl } else { arguments.format } {
        Format::Jsonl => {
            let mut out = Out::new();
            while let Some(record) = records.next().await? {
                out.json(&record)?;
                count += 1;
            }
            out.flush()?;
        }
        Format::Csv => {
            let mut out = csv::Writer::from_writer(std::io::stdout());
            out.write_record(COLUMNS).map_err(io_error)?;
            while let Some(record) = records.next().await? {
                out.write_record(cells(record).map(escape_cell)).map_err(io_error)?;
                count += 1;
            }
            out.flush()?;
        }
    }
    if let Some(host) = arguments.host.filter(|_| count == 0 && arguments.since.is_none()) {
        tracing::warn!("no URL on {host} matches; `frontier status` lists the crawl's hosts");
    }
    Ok(Exit::Success)
}

fn io_error(error: csv::Error) -> Failure {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error.into(),
        other => Failure::error(format!("cannot write CSV: {other:?}")),
    }
}

fn cells(record: Record) -> [Option<String>; COLUMNS.len()] {
    [
        Some(record.url),
        Some(record.outcome.to_string()),
        record.status.map(|status| status.to_string()),
        record.referrer,
        Some(record.kind.to_string()),
        Some(record.depth.to_string()),
        record.time,
        record.media_type,
        record.size.map(|size| size.to_string()),
        record.title,
        record.reason,
        record.line.map(|line| line.to_string()),
        record.rule,
        record.to,
        record.change.map(|change| change.to_string()),
        Some(record.flags.iter().map(|flag| flag.as_str()).collect::<Vec<_>>().join(" ")),
        record.warc,
        record.offset.map(|offset| offset.to_string()),
        record.length.map(|length| length.to_string()),
    ]
}

/// Quotes a cell that starts like a formula, since a spreadsheet would run it.
fn escape_cell(cell: Option<String>) -> String {
    let text = printable(cell.as_deref().unwrap_or_default());
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text.into() }
}
