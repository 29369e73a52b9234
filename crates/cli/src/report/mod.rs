//! The report: one HTML page that needs no script and makes no request.

pub(crate) mod facts;
mod labels;
pub(crate) mod page;
mod plots;
mod tables;
