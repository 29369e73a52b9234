//! The sitemap reader, over a Python file.

use std::io::{self, Read};
use std::sync::{Arc, Mutex};

use frontier_sitemap::{Kind, Reader};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::error::{BadSitemap, guarded};
use crate::process::lock;

/// What the file raised. The reader would turn it into text.
type Raised = Arc<Mutex<Option<PyErr>>>;

struct File {
    file: Py<PyAny>,
    raised: Raised,
}

impl Read for File {
    fn read(&mut self, mut buffer: &mut [u8]) -> io::Result<usize> {
        let read = Python::attach(|py| {
            let chunk = self.file.bind(py).call_method1("read", (buffer.len(),))?;
            let chunk = chunk.extract::<&[u8]>().ok().filter(|chunk| chunk.len() <= buffer.len());
            let wrong = || {
                PyTypeError::new_err(
                    "read(size) must give at most that many bytes; open the file with \"rb\"",
                )
            };
            Ok(io::Write::write(&mut buffer, chunk.ok_or_else(wrong)?)?)
        });
        read.map_err(|error: PyErr| {
            *lock(&self.raised) = Some(error);
            io::Error::other("the file failed")
        })
    }
}

#[pyclass(module = "frontier._native")]
pub(crate) struct SitemapReader {
    /// The lock only makes it `Sync`.
    reader: Mutex<Reader<File>>,
    raised: Raised,
}

#[pymethods]
impl SitemapReader {
    #[new]
    fn new(file: Py<PyAny>) -> Self {
        let raised = Raised::default();
        Self { reader: Reader::new(File { file, raised: raised.clone() }).into(), raised }
    }

    fn __iter__(this: PyRef<'_, Self>) -> PyRef<'_, Self> {
        this
    }

    fn __next__(&mut self) -> PyResult<Option<SitemapEntry>> {
        let entry = guarded(|| Ok(lock(&self.reader).next()))?.transpose().map_err(|error| {
            lock(&self.raised).take().unwrap_or_else(|| BadSitemap::new_err(error.to_string()))
        })?;
        Ok(entry.map(|entry| SitemapEntry {
            is_sitemap: entry.kind == Kind::Sitemap,
            loc: entry.loc,
            lastmod: entry.lastmod,
            changefreq: entry.changefreq,
            priority: entry.priority,
        }))
    }
}

/// One URL of a sitemap, with its fields as written. `is_sitemap` says that an index lists it.
#[pyclass(frozen, get_all, module = "frontier")]
pub(crate) struct SitemapEntry {
    loc: String,
    is_sitemap: bool,
    lastmod: Option<String>,
    changefreq: Option<String>,
    priority: Option<String>,
}

#[pymethods]
impl SitemapEntry {
    fn __repr__(&self) -> String {
        format!("<SitemapEntry {:?}>", self.loc)
    }
}
