//! The seeds that a command line names.

use std::path::PathBuf;

use frontier_crawler::Seeds;

use crate::failure::Failure;
use crate::source::Source;

const MAX_COMPLAINTS: u64 = 1000;

/// Reads every source. It blocks.
pub(crate) fn read(arguments: &[PathBuf]) -> Result<Seeds, Failure> {
    let (mut seeds, mut complaints) = (Seeds::default(), 0);
    for argument in arguments {
        match Source::of(argument)? {
            Source::Url(url) => seeds.push(url.as_str())?,
            Source::File(file) => {
                let name =
                    if argument == "-" { "the standard input".into() } else { argument.to_string_lossy() };
                seeds.read(&name, file, |complaint| {
                    complaints += 1;
                    if complaints <= MAX_COMPLAINTS {
                        tracing::warn!("{complaint}");
                    }
                })?;
            }
        }
    }
    if complaints > MAX_COMPLAINTS {
        tracing::warn!("{} more lines are bad or doubtful", complaints - MAX_COMPLAINTS);
    }
    if seeds.is_empty() && !arguments.is_empty() {
        let names: Vec<_> = arguments.iter().map(|path| path.to_string_lossy()).collect();
        let state = if complaints == 0 { "is empty" } else { "has only bad lines" };
        return Err(Failure::error(format!(
            "there is no valid seed: {} {state}. Put one URL on each line, such as https://example.org/",
            names.join(" and ")
        )));
    }
    Ok(seeds)
}
