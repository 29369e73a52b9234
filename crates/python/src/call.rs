//! Rust futures that Python polls.
//!
//! A future runs on the thread that polls it. So a turn is checked for the last time just before its request is sent,
//! and a caller who gives up has taken nothing.

use std::io::{Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::error::{Error, guarded};
use crate::logging;
use crate::process::{Owned, lock, runtime};

/// Makes a result's Python object, once the GIL is had.
type Output = Box<dyn FnOnce(Python<'_>) -> PyResult<Py<PyAny>> + Send>;

#[pyclass(frozen, generic, module = "frontier._native")]
pub(crate) struct Call(Owned<Pin<Box<dyn Future<Output = Output> + Send>>>);

impl Call {
    pub(crate) fn new<T>(future: impl Future<Output = PyResult<T>> + Send + 'static) -> Self
    where
        T: for<'py> IntoPyObject<'py> + Send + 'static,
    {
        Self(Owned::new(Box::pin(async {
            let result = future.await;
            Box::new(|py: Python<'_>| result?.into_py_any(py)) as Output
        })))
    }
}

#[pymethods]
impl Call {
    /// The result, in a tuple. Or else `None`, and `wakeups` is given `key` when it is time to poll again.
    fn poll(&self, py: Python<'_>, wakeups: &Wakeups, key: u64) -> PyResult<Option<(Py<PyAny>,)>> {
        let waker = Waker::from(Arc::new(Wakeup { pipe: wakeups.0.clone(), key }));
        let runtime = runtime(py)?;
        let polled = py.detach(|| {
            let mut slot = self.0.lock()?;
            let mut future = slot.take().ok_or_else(|| Error::new_err("the call has ended"))?;
            let _context = runtime.enter();
            let polled = guarded(|| Ok(future.as_mut().poll(&mut Context::from_waker(&waker))))?;
            *slot = polled.is_pending().then_some(future);
            PyResult::Ok(polled)
        })?;
        logging::pass_on(py)?;
        match polled {
            Poll::Ready(output) => Ok(Some((output(py)?,))),
            Poll::Pending => Ok(None),
        }
    }

    /// Gives the call up, unless it has ended.
    fn cancel(&self) {
        drop(self.0.take());
    }
}

/// A file descriptor that is readable while calls should be polled again. Any number of them may share it.
#[pyclass(frozen, module = "frontier._native")]
pub(crate) struct Wakeups(Arc<Pipe>);

/// It holds one byte while there are keys, and none otherwise.
struct Pipe {
    keys: Mutex<Vec<u64>>,
    reader: UnixStream,
    writer: UnixStream,
}

#[pymethods]
impl Wakeups {
    #[new]
    fn new() -> PyResult<Self> {
        let (reader, writer) = UnixStream::pair()?;
        reader.set_nonblocking(true)?;
        Ok(Self(Arc::new(Pipe { keys: Mutex::default(), reader, writer })))
    }

    fn fileno(&self) -> RawFd {
        self.0.reader.as_raw_fd()
    }

    /// The keys of the calls that have been woken.
    fn take(&self) -> Vec<u64> {
        let mut keys = lock(&self.0.keys);
        // It fails only if there is no byte.
        let _ = (&self.0.reader).read_exact(&mut [0]);
        std::mem::take(&mut keys)
    }
}

struct Wakeup {
    pipe: Arc<Pipe>,
    key: u64,
}

impl Wake for Wakeup {
    fn wake(self: Arc<Self>) {
        let mut keys = lock(&self.pipe.keys);
        if keys.is_empty() {
            // The other end is open, and has room.
            let _ = (&self.pipe.writer).write_all(&[0]);
        }
        keys.push(self.key);
    }
}
