//! `robots`.

pub(crate) mod check;
mod file;
pub(crate) mod lint;
