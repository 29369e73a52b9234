//! The exceptions of `frontier._errors`, and which one each Rust error becomes.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::UNIX_EPOCH;

use frontier_scheduler::Refusal;
use pyo3::prelude::*;

macro_rules! import {
    ($($name:ident),*) => { $(pyo3::import_exception!(frontier._errors, $name);)* };
}
import!(Error, BadUrl, BadUserAgent, BadSitemap, Closed, StoreError, Forbidden, RulesUnknown, TooLong);

pub(crate) fn raised(error: frontier_scheduler::Error) -> PyErr {
    use frontier_scheduler::Error as Rust;
    let message = error.to_string();
    match error {
        Rust::BadUrl { .. } => BadUrl::new_err(message),
        Rust::BadUserAgent(_) => BadUserAgent::new_err(message),
        Rust::Store(_) | Rust::StoreNotForDoor | Rust::Conflict(_) => StoreError::new_err(message),
        Rust::Closed => closed(),
        _ => Error::new_err(message),
    }
}

pub(crate) fn closed() -> PyErr {
    Closed::new_err("this door or scheduler has been closed; make a new one")
}

pub(crate) fn refused(url: String, refusal: Refusal) -> PyErr {
    let cause = refusal.to_string();
    match refusal {
        Refusal::Forbidden { line, rule, .. } => Forbidden::new_err((url, cause, line, rule)),
        Refusal::RulesUnknown { .. } => RulesUnknown::new_err((url, cause)),
        Refusal::TooLong { until, reason, .. } => {
            let until = until.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64();
            TooLong::new_err((url, cause, until, reason.to_string()))
        }
        Refusal::Error(error) => raised(error),
        _ => Error::new_err(cause),
    }
}

/// Makes a panic an ordinary exception. PyO3's own is a `BaseException`, which ends most programs.
pub(crate) fn guarded<T>(work: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        Err(Error::new_err("a bug in frontier; please report it, with what stderr shows"))
    })
}
