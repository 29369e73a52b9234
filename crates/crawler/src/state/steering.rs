//! The operator's orders, as they are stored.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// What all orders so far add up to. It is kept apart from the settings, so flags given again leave it be.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Steering {
    pub(crate) hosts: BTreeMap<String, HostOrders>,
    pub(crate) excluded: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct HostOrders {
    /// `None` leaves it to the settings.
    pub(crate) paused: Option<bool>,
    pub(crate) delay: Duration,
}
