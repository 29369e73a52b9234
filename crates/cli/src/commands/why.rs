//! `why`.

use std::path::Path;

use clap::Args;
use frontier_crawler::{Explanation, Flag, Lacking, Outcome, Record, Url, parse_url};

use crate::args::crawl_dir::CrawlDir;
use crate::exit::{Exit, Failure};
use crate::output::terminal::Out;
use crate::output::text::{self, counted};

/// Of a longer chain, only this many links at each end are shown.
const ENDS: usize = 10;

#[derive(Args)]
pub(crate) struct Arguments {
    /// The URL
    url: String,
    #[command(flatten)]
    crawl: CrawlDir,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub(crate) async fn run(Arguments { url, crawl, json }: Arguments) -> Result<Exit, Failure> {
    let url = parse_url(&url).map_err(|cause| Failure::usage(format!("{url} is no valid URL: {cause}")))?;
    let why = crawl.inspector().await?.why(&url).await?;
    if json {
        Out::one_json(&why)?
    } else {
        Out::lines(lines(&why, &url, &crawl.dir))?
    }
    Ok(Exit::Success)
}

pub(super) fn lines(why: &Explanation, url: &Url, dir: &Path) -> Vec<String> {
    match &why.record {
        Some(record) => known(why, record, dir),
        None if url.path() == "/robots.txt" && why.host.is_some() => {
            vec![format!("{url} is read as the crawl needs it; crawl.jsonl has a line for each time.")]
        }
        None => unknown(why, dir),
    }
}

fn known(why: &Explanation, record: &Record, dir: &Path) -> Vec<String> {
    let mut lines = vec![format!("{} {}.", record.url, text::outcome(record))];
    let mut detail =
        |label: &str, text: Option<String>| lines.extend(text.map(|text| format!("  {label:<9}{text}")));
    detail("When:", record.time.as_deref().map(text::timestamp));
    if let Some((ahead, host)) = why.ahead.zip(why.host.as_ref()) {
        let bar = why
            .would_be_forbidden
            .clone()
            .or(why.would_be_left_out.as_ref().map(|it| format!("left out: {it}")));
        let due = match (why.remaining_seconds, bar) {
            (_, Some(bar)) => format!("not as things stand, since it is {bar}"),
            (Some(left), None) => format!(
                "in about {}, behind {} at {}",
                text::duration(left),
                counted(ahead, "URL"),
                text::pace(host)
            ),
            (None, None) => format!("not yet: {}", text::wait_reason(host)),
        };
        detail("Due:", Some(due));
    }
    let media_type = record.media_type.as_deref().unwrap_or("no stated type");
    let size = |size| {
        if record.status == Some(304) { "the one from before is kept".into() } else { text::size(size) }
    };
    detail("Body:", record.size.map(|bytes| format!("{}, {media_type}", size(bytes))));
    detail("Title:", record.title.clone());
    let flags: Vec<&str> = record.flags.iter().map(|flag| flag.as_str()).collect();
    detail("Flags:", (!flags.is_empty()).then(|| flags.join(", ")));
    if let Some(rendering) = &record.rendering {
        let result =
            match (record.flags.contains(&Flag::Rendered), record.flags.contains(&Flag::RenderedInPart)) {
                (true, false) => "rendered",
                (true, true) => "rendered in part",
                (false, _) => "not rendered",
            };
        let (rounds, requests) =
            (counted(rendering.rounds.into(), "round"), counted(rendering.requests, "request"));
        let problem = rendering.problem.as_ref().map(|problem| format!(": {problem}")).unwrap_or_default();
        detail("Browser:", Some(format!("{result}, in {rounds} and with {requests}{problem}")));
        for (index, Lacking { url, reason, .. }) in rendering.lacking.iter().enumerate() {
            detail(if index == 0 { "Lacks:" } else { "" }, Some(format!("{url} ({reason})")));
        }
        let more = rendering.lacking_count - rendering.lacking.len() as u64;
        detail("", (more > 0).then(|| format!("and {}", counted(more, "more request"))));
    }
    detail("Refresh:", record.change.map(|change| change.to_string()));
    // With --no-warc, or for another worker's record, there is no such folder here.
    let folder = Some(dir.join("warc")).filter(|folder| folder.is_dir()).unwrap_or_default();
    let place = record.warc.as_ref().zip(record.offset);
    detail(
        "Archive:",
        place.map(|(name, offset)| format!("{} at offset {offset}", folder.join(name).display())),
    );
    detail("Seen at:", (!record.evidence.is_empty()).then(|| record.evidence.join(" and ")));
    let advice = match record.outcome {
        _ if let Some(shape) = &record.shape => Some(format!(
            "frontier crawl --keep-shape '{}'{} fetches all of that shape",
            shape.replace('\'', "*"),
            text::dir_flag(dir)
        )),
        Outcome::Fetched if record.flags.contains(&Flag::Nofollow) => {
            Some("it says nofollow, so its links are followed only with --ignore-nofollow".into())
        }
        Outcome::Fetched if record.flags.contains(&Flag::BuiltByScripts) && record.rendering.is_none() => {
            Some(format!("it is not rendered; frontier crawl --render auto{} does that", text::dir_flag(dir)))
        }
        Outcome::Failed => Some(format!("frontier crawl --retry-failed{}", text::dir_flag(dir))),
        Outcome::OutOfScope if record.reason.as_ref().is_some_and(|reason| reason.ends_with("(remove)")) => {
            Some(format!("frontier add SEED{} puts its seed back", text::dir_flag(dir)))
        }
        Outcome::OutOfScope | Outcome::Trap => {
            Some("change the setting in brackets, and the crawl takes it up".into())
        }
        _ => None,
    };
    detail("Next:", advice);

    lines.push(if why.chain.is_empty() { "It is a seed." } else { "It was reached by way of:" }.into());
    for (index, link) in why.chain.iter().enumerate() {
        match (index < ENDS || index + ENDS >= why.chain.len(), index == ENDS) {
            (true, _) => lines.push(format!("  {link}")),
            (false, true) => {
                lines.push(format!("  … {}", counted((why.chain.len() - 2 * ENDS) as u64, "more link")))
            }
            (false, false) => {}
        }
    }
    lines
}

fn unknown(why: &Explanation, dir: &Path) -> Vec<String> {
    let first =
        format!("{} was never seen: no seed, sitemap or link that the crawl has followed names it.", why.url);
    let similar = why.similar.as_ref().map(|url| format!("  The crawl does know {url}"));
    let scope =
        why.would_be_left_out.as_ref().map(|reason| format!("  A link to it would be left out: {reason}"));
    let last = match &why.would_be_forbidden {
        Some(ban) => format!("  It is {ban}"),
        None => format!(
            "  `frontier add URL{}` queues it as a seed, which widens the scope to it.",
            text::dir_flag(dir)
        ),
    };
    [Some(first), similar, scope, Some(last)].into_iter().flatten().collect()
}
