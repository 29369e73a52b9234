//! The settings that a crawl remembers.

use serde::{Deserialize, Serialize};

use super::backend::Backend;
use super::directory::{FORMAT, Manifest};
use super::meta;
use crate::error::Error;
use crate::settings::{Life, Settings};

/// The settings that belong to the crawl, as a settings file would give them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct StoredSettings {
    format: u32,
    pub(crate) settings: String,
}

impl StoredSettings {
    pub(crate) fn of(settings: &Settings) -> Self {
        Self { format: FORMAT, settings: settings.table(Life::Crawl).to_string() }
    }

    /// The settings that the crawl and this worker have stored, and whether the crawl has stored any.
    pub(crate) fn load(
        backend: &mut Backend,
        manifest: Option<&Manifest>,
    ) -> Result<(Settings, bool), Error> {
        let stored: Self = meta::peek(backend.store(), meta::SETTINGS)?;
        if stored.format > FORMAT {
            return Err(Error::Directory("the crawl was begun by a newer version; upgrade frontier".into()));
        }
        let mut settings = Settings::default();
        settings.restore(&stored.settings)?;
        // Format 1 stored the defaults too, and a limit that is set no longer gives way to content.
        if stored.format == 1 {
            let default = frontier_scheduler::TrapLimits::default();
            settings.max_repeated_segments.take_if(|limit| *limit == default.repeated_segments);
            settings.max_repeated_pairs.take_if(|limit| *limit == default.repeated_pairs);
            settings.max_number_chain.take_if(|limit| *limit == default.number_chain);
        }
        manifest.iter().try_for_each(|manifest| settings.restore(&manifest.settings.to_string()))?;
        Ok((settings, stored.format > 0))
    }
}
