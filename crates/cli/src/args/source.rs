//! An argument that is a file, `-` or a URL.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use frontier_crawler::{Url, parse_url};

use crate::exit::Failure;

pub(crate) enum Source {
    File(Box<dyn Read>),
    Url(Url),
}

impl Source {
    /// A bare name is a site only if no file has it and it has a public suffix, so a mistyped file is no host.
    pub(crate) fn of(argument: &Path) -> Result<Self, Failure> {
        let text = argument.to_string_lossy();
        if text == "-" {
            return Ok(Self::File(Box::new(std::io::stdin())));
        }
        if text.contains("://") {
            // What stands before an `@` may be a password.
            let shown = text.rsplit('@').next().unwrap_or_default();
            let refuse = |cause| Failure::usage(format!("{shown} is no valid URL: {cause}"));
            return parse_url(&text).map(Self::Url).map_err(refuse);
        }
        let is_site = |url: &Url| {
            let suffix =
                url.domain().map(|name| psl::suffix(name.as_bytes()).is_some_and(|suffix| suffix.is_known()));
            url.port().is_some() || suffix.unwrap_or(true)
        };
        match File::open(argument) {
            Ok(_) if argument.is_dir() => {
                Err(Failure::error(format!("{text} is a folder; give a file or a URL")))
            }
            Ok(file) => Ok(Self::File(Box::new(file))),
            Err(cause) => parse_url(&text).ok().filter(is_site).map(Self::Url).ok_or_else(|| {
                Failure::error(format!(
                    "cannot read {text}: {cause}; give a file that exists, or a URL with its https://"
                ))
            }),
        }
    }
}
