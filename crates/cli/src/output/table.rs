//! The rows of an export, as JSON Lines or CSV.

use std::io::Stdout;

use clap::ValueEnum;
use frontier_crawler::{Content, Record};
use serde::Serialize;

use super::terminal::{Out, printable, printable_lines};
use crate::exit::Failure;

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

const CONTENT_COLUMNS: [&str; 5] = ["language", "author", "date", "canonical", "content"];

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Format {
    #[value(alias = "json")]
    Jsonl,
    Csv,
}

pub(crate) struct Table {
    out: Writer,
    has_content: bool,
}

enum Writer {
    Jsonl(Out),
    Csv(Box<csv::Writer<Stdout>>),
}

#[derive(Serialize)]
struct Joined<T> {
    #[serde(flatten)]
    record: Record,
    #[serde(flatten)]
    content: T,
}

impl Table {
    pub(crate) fn new(format: Format, has_content: bool) -> Result<Self, Failure> {
        let out = match format {
            Format::Jsonl => Writer::Jsonl(Out::new()),
            Format::Csv => {
                let mut out = csv::Writer::from_writer(std::io::stdout());
                out.write_record(COLUMNS.iter().chain(CONTENT_COLUMNS.iter().filter(|_| has_content)))
                    .map_err(io_error)?;
                Writer::Csv(out.into())
            }
        };
        Ok(Self { out, has_content })
    }

    pub(crate) fn write(&mut self, record: Record, content: Option<Content>) -> Result<(), Failure> {
        match (&mut self.out, content) {
            (Writer::Jsonl(out), _) if !self.has_content => out.json(&record)?,
            (Writer::Jsonl(out), Some(content)) => out.json(&Joined { record, content })?,
            (Writer::Jsonl(out), None) => {
                out.json(&Joined {
                    record,
                    content: serde_json::json!({ "content": null, "language": null }),
                })?;
            }
            (Writer::Csv(out), content) => {
                let Content { text, language, author, date, canonical, .. } = content.unwrap_or_default();
                let facts = [language.map(Into::into), author, date, canonical]
                    .into_iter()
                    .filter(|_| self.has_content);
                let lines = cells(record)
                    .into_iter()
                    .chain(facts)
                    .map(|it| printable(&it.unwrap_or_default()).into());
                let text = self.has_content.then(|| printable_lines(&text));
                out.write_record(lines.chain(text).map(escape_formula)).map_err(io_error)?;
            }
        }
        Ok(())
    }

    pub(crate) fn flush(&mut self) -> std::io::Result<()> {
        match &mut self.out {
            Writer::Jsonl(out) => out.flush(),
            Writer::Csv(out) => out.flush(),
        }
    }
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
fn escape_formula(text: String) -> String {
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}
