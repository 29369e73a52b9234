//! What commands print: answers on the standard output, logs and progress on the standard error.

pub(crate) mod logging;
pub(crate) mod progress;
pub(crate) mod summary;
pub(crate) mod table;
pub(crate) mod terminal;
pub(crate) mod text;
