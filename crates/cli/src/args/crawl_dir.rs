//! `--dir` and `--store`.

use std::path::PathBuf;

use clap::Args;
use frontier_crawler::{Inspector, Secret};

use crate::exit::Failure;

/// Which crawl a command is about.
#[derive(Args)]
pub(crate) struct CrawlDir {
    /// The crawl's folder
    #[arg(long, default_value = "crawl")]
    pub(crate) dir: PathBuf,
    /// A shared crawl's postgres:// URL, in place of the one that the folder remembers
    #[arg(long, value_name = "URL")]
    store: Option<String>,
}

impl CrawlDir {
    pub(crate) fn store(&self) -> Option<Secret> {
        self.store.as_ref().map(Secret::from)
    }

    pub(crate) async fn inspector(&self) -> Result<Inspector, Failure> {
        Ok(Inspector::open(&self.dir, self.store()).await?)
    }
}
