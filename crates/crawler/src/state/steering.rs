//! The operator's orders, as they are stored.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// What all orders so far add up to. It is kept apart from the settings, so flags given again leave it be.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Steering {
    pub(crate) hosts: BTreeMap<String, HostOrders>,
    pub(crate) excluded: Vec<String>,
    /// By the host's name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) removed: BTreeMap<String, Removal>,
}

/// The seeds of a host on which some have been removed, by their identities.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Removal {
    pub(crate) seeds: BTreeSet<String>,
    /// Those that are left. With none, the whole host is out of the crawl.
    pub(crate) kept: BTreeSet<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct HostOrders {
    /// `None` leaves it to the settings.
    pub(crate) paused: Option<bool>,
    pub(crate) delay: Duration,
}
