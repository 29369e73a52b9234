//! The plain data that every other part shares. It does no I/O, and imports nothing from them.

pub(crate) mod amendment;
pub(crate) mod candidate;
pub(crate) mod change_rate;
pub(crate) mod failure;
pub(crate) mod history;
pub(crate) mod host;
pub(crate) mod identity;
pub(crate) mod job;
pub(crate) mod journal;
pub(crate) mod link;
pub(crate) mod policy;
pub(crate) mod refusal;
pub(crate) mod report;
pub(crate) mod robots_file;
pub(crate) mod saved_host;
pub(crate) mod status;
pub(crate) mod traps;
pub(crate) mod url_state;
