//! How far the latest refresh has come, as it is stored.

use std::collections::BTreeSet;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

/// The latest refresh.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct RefreshPass {
    /// Counts recrawls and watches too, so that a summary tells only what the latest found.
    pub(crate) number: u32,
    pub(crate) stage: RefreshStage,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) began: Option<SystemTime>,
    /// While it is queueing, the hosts that only go on with an earlier refresh.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) continuing: BTreeSet<String>,
    /// While it is queueing, the hosts that first take what an earlier refresh had no budget for.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) catching_up: BTreeSet<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum RefreshStage {
    Queueing,
    /// It is running, or was interrupted or killed.
    Fetching,
    /// Its run ended with work left, since time ran out or some host had to wait.
    CutShort,
    /// Its run ended with work left, since a budget was used up.
    OverBudget,
    #[default]
    Over,
}
