//! The seeds that a command line names.

use std::path::PathBuf;

use frontier_crawler::Seeds;

use crate::args::source::Source;
use crate::exit::Failure;

/// The bad or doubtful lines that get a warning each. The rest are counted, so that a wrong file floods no log.
const MAX_WARNINGS: u64 = 1000;

/// Reads every source. It blocks.
pub(crate) fn read(arguments: &[PathBuf]) -> Result<Seeds, Failure> {
    let mut seeds = Seeds::default();
    let mut warnings = 0;
    for argument in arguments {
        match Source::of(argument)? {
            Source::Url(url) => seeds.push(url.as_str())?,
            Source::File(file) => {
                let name =
                    if argument == "-" { "the standard input".into() } else { argument.to_string_lossy() };
                seeds.read(&name, file, |warning| {
                    warnings += 1;
                    if warnings <= MAX_WARNINGS {
                        tracing::warn!("{warning}");
                    }
                })?;
            }
        }
    }
    if warnings > MAX_WARNINGS {
        tracing::warn!("{} more lines are bad or doubtful", warnings - MAX_WARNINGS);
    }
    if seeds.is_empty() && !arguments.is_empty() {
        let names: Vec<_> = arguments.iter().map(|path| path.to_string_lossy()).collect();
        let state = if warnings == 0 { "is empty" } else { "has only bad lines" };
        return Err(Failure::error(format!(
            "there is no valid seed: {} {state}. Put one URL on each line, such as https://example.org/",
            names.join(" and ")
        )));
    }
    Ok(seeds)
}
