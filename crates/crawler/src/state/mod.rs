//! What the crawler stores, in its directory and in the store. A change here may be a change of format.
//!
//! A binary record is stored through types of its own, `…V1` and `…V2`, so that the working type can change and
//! break no crawl.
//!
//! A layout that a release has written never changes, and its test pins its bytes. To store more, add a type for the
//! next version and keep reading the old ones. An old record is upgraded when it is next written.
//!
//! A record with no version prefix is of version 1. None of those can be taken for a prefix: each begins with a
//! number in postcard, or is JSON.

mod backend;
pub(crate) mod checkpoint;
mod codec;
mod directory;
mod embedding;
mod fetch_info;
mod job_data;
mod job_states;
mod last_capture;
pub(crate) mod meta;
mod refresh_pass;
mod render_state;
mod state_log;
mod steering;
mod stored_settings;
mod to_record;

pub use self::backend::Worker;
pub(crate) use self::backend::{Backend, SetupLock};
pub(crate) use self::checkpoint::{ArchiveWatermark, Checkpoint, WATERMARK_FILE};
pub(crate) use self::directory::{Directory, LOCK_POLL_INTERVAL, Lock, Manifest, warc_files};
pub(crate) use self::embedding::Embedding;
pub(crate) use self::fetch_info::FetchInfo;
pub(crate) use self::job_data::JobData;
pub(crate) use self::last_capture::LastCapture;
pub(crate) use self::refresh_pass::{RefreshPass, RefreshStage};
pub(crate) use self::render_state::{Asked, Got, RenderState, Shown, Stage, Version};
pub(crate) use self::state_log::{StateLog, means_gone};
pub(crate) use self::steering::{Removal, Steering};
pub(crate) use self::stored_settings::StoredSettings;

#[cfg(test)]
mod tests;
