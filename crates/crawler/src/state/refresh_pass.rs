//! How far the latest refresh has come, as it is stored.

use serde::{Deserialize, Serialize};

/// The latest refresh.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct RefreshPass {
    pub(crate) number: u32,
    pub(crate) stage: RefreshStage,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum RefreshStage {
    Queueing,
    Fetching,
    #[default]
    Over,
}
