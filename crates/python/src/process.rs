//! What belongs to one process. A child of `fork` has its parent's memory, but none of its threads.

use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use tokio::runtime::{Builder, Runtime};

use crate::error::Error;

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// This process's runtime. It is never dropped, so the interpreter's exit waits for none of its tasks.
pub(crate) fn runtime(_: Python<'_>) -> PyResult<&'static Runtime> {
    // It is locked only with the GIL, so no other thread has it during a fork.
    static RUNTIME: Mutex<Option<(u32, &Runtime)>> = Mutex::new(None);
    let mut current = lock(&RUNTIME);
    if let Some((_, runtime)) = current.filter(|(owner, _)| *owner == std::process::id()) {
        return Ok(runtime);
    }
    let runtime =
        Builder::new_multi_thread().worker_threads(2).thread_name("frontier").enable_all().build()?;
    let runtime = &*Box::leak(Box::new(runtime));
    *current = Some((std::process::id(), runtime));
    Ok(runtime)
}

/// A value that only the process which made it may use or drop. It is empty once it has been spent.
pub(crate) struct Owned<T> {
    process: u32,
    value: Mutex<Option<T>>,
}

impl<T> Owned<T> {
    pub(crate) fn new(value: T) -> Self {
        Self { process: std::process::id(), value: Mutex::new(Some(value)) }
    }

    /// Call no Python code while the guard lives, since that may hand the GIL to a thread which wants the lock.
    pub(crate) fn lock(&self) -> PyResult<MutexGuard<'_, Option<T>>> {
        if self.process != std::process::id() {
            return Err(Error::new_err(
                "this object was inherited through a fork, and works only in the parent; make a new one in this process",
            ));
        }
        Ok(lock(&self.value))
    }

    pub(crate) fn take(&self) -> PyResult<Option<T>> {
        Ok(self.lock()?.take())
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        if self.process != std::process::id() {
            // Dropping it would wait for the parent's threads, or end the parent's turn.
            std::mem::forget(self.value.get_mut().unwrap_or_else(PoisonError::into_inner).take());
        }
    }
}
