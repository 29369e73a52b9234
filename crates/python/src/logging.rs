//! Passes the gate's warnings to Python's `logging`. They wait in a list until a Python thread comes by.

use std::sync::Mutex;

use pyo3::prelude::*;

use crate::process::lock;

static WARNINGS: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// It is given one whole event at a time.
struct ToList;

impl std::io::Write for ToList {
    fn write(&mut self, event: &[u8]) -> std::io::Result<usize> {
        lock(&WARNINGS).push(String::from_utf8_lossy(event).trim().into());
        Ok(event.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

pub(crate) fn start() {
    let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::WARN).with_writer(|| ToList);
    let subscriber = subscriber.without_time().with_level(false).with_target(false).finish();
    // It fails only if it has been done before.
    let _ = tracing::subscriber::set_global_default(subscriber);
}

pub(crate) fn pass_on(py: Python<'_>) -> PyResult<()> {
    let warnings = WARNINGS.try_lock().map(|mut list| std::mem::take(&mut *list)).unwrap_or_default();
    for warning in warnings {
        py.import("logging")?
            .call_method1("getLogger", ("frontier",))?
            .call_method1("warning", (warning,))?;
    }
    Ok(())
}
