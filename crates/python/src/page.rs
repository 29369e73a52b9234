//! A scheduler's pages, and their links.

use frontier_scheduler::{IntoLink, Url};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::call::Call;
use crate::convert::count;
use crate::error::{Error, guarded, raised};
use crate::process::Owned;

/// A URL to queue, which may be relative to the page that it is found on.
///
/// Within a host, a higher `priority` (-128 to 127) goes first. `data` is kept with the URL, and comes back as
/// `Page.data`. An `asset` is something that a page needs: it goes before pages, and adds no depth.
#[pyclass(frozen, module = "frontier")]
pub(crate) struct Link {
    #[pyo3(get)]
    url: String,
    #[pyo3(get)]
    priority: i8,
    #[pyo3(get)]
    data: Vec<u8>,
    #[pyo3(get)]
    asset: bool,
    /// As `Page.links` found it, with what only the scheduler knows of it.
    found: Option<frontier_scheduler::Link>,
}

#[pymethods]
impl Link {
    #[new]
    #[pyo3(signature = (url, *, priority = 0, data = &[][..], asset = false))]
    #[pyo3(text_signature = "(url, *, priority=0, data=b'', asset=False)")]
    fn new(url: String, priority: i64, data: &[u8], asset: bool) -> PyResult<Self> {
        let priority = count("priority", priority, i8::MIN.into()..=i8::MAX.into())? as i8;
        Ok(Self { url, priority, data: data.into(), asset, found: None })
    }

    fn __repr__(&self) -> String {
        format!("<Link {:?}>", self.url)
    }
}

/// A link that Python gave, as text or as a [`Link`].
pub(crate) enum GivenLink {
    Text(String),
    Link(Py<Link>),
}

impl GivenLink {
    pub(crate) fn all(given: &Bound<'_, PyAny>) -> PyResult<Vec<Self>> {
        let one = |item: &Bound<'_, PyAny>| match item.cast::<pyo3::types::PyString>() {
            Ok(text) => Some(Self::Text(text.to_string_lossy().into())),
            Err(_) => item.cast::<Link>().ok().map(|link| Self::Link(link.clone().unbind())),
        };
        if let Some(link) = one(given) {
            return Ok(vec![link]);
        }
        let wrong = |item: &Bound<'_, PyAny>| {
            PyTypeError::new_err(format!("give each URL as a str or a Link, not as {}", item.get_type()))
        };
        given.try_iter()?.map(|item| item.and_then(|item| one(&item).ok_or_else(|| wrong(&item)))).collect()
    }
}

impl IntoLink for &GivenLink {
    fn into_link(self, base: Option<&Url>) -> Result<frontier_scheduler::Link, frontier_scheduler::Error> {
        let link = match self {
            GivenLink::Text(text) => return text.into_link(base),
            GivenLink::Link(link) => link.get(),
        };
        if let Some(found) = &link.found {
            return Ok(found.clone());
        }
        let page = link.url.as_str().into_link(base)?;
        let made = if link.asset { frontier_scheduler::Link::asset(page.url().clone()) } else { page };
        Ok(made.priority(link.priority).data(link.data.clone()))
    }
}

#[pyclass(frozen, module = "frontier._native")]
pub(crate) struct Page {
    #[pyo3(get)]
    url: String,
    #[pyo3(get)]
    status: u16,
    #[pyo3(get)]
    headers: Vec<(String, String)>,
    #[pyo3(get)]
    is_whole: bool,
    #[pyo3(get)]
    depth: u32,
    #[pyo3(get)]
    referrer: Option<String>,
    #[pyo3(get)]
    data: Vec<u8>,
    body: bytes::Bytes,
    page: Owned<frontier_scheduler::Page>,
}

impl From<frontier_scheduler::Page> for Page {
    fn from(page: frontier_scheduler::Page) -> Self {
        let latin = |value: &[u8]| value.iter().copied().map(char::from).collect();
        Self {
            url: page.url().to_string(),
            status: page.status().as_u16(),
            headers: page
                .headers()
                .iter()
                .map(|(name, value)| (name.to_string(), latin(value.as_bytes())))
                .collect(),
            is_whole: page.is_whole(),
            depth: page.job().depth(),
            referrer: page.job().referrer().map(Into::into),
            data: page.job().data().into(),
            body: page.body().clone(),
            page: Owned::new(page),
        }
    }
}

fn spent() -> PyErr {
    Error::new_err("this page has been finished or put back, or its scheduler has been closed")
}

#[pymethods]
impl Page {
    #[getter]
    fn body<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, &self.body)
    }

    #[getter]
    fn is_out(&self) -> PyResult<bool> {
        Ok(self.page.lock()?.is_some())
    }

    fn links(&self, py: Python<'_>) -> PyResult<Vec<Link>> {
        let found = py.detach(|| guarded(|| Ok(self.page.lock()?.as_ref().ok_or_else(spent)?.links())))?;
        let link = |found: frontier_scheduler::Link| Link {
            url: found.url().to_string(),
            priority: 0,
            data: Vec::new(),
            asset: found.is_asset(),
            found: Some(found),
        };
        Ok(found.into_iter().map(link).collect())
    }

    fn finish(&self, py: Python<'_>, links: &Bound<'_, PyAny>) -> PyResult<Call> {
        let links = GivenLink::all(links)?;
        let page = self.page.take()?.ok_or_else(spent)?;
        let finish = || {
            let links: Vec<_> =
                links.iter().filter_map(|link| link.into_link(Some(page.url())).ok()).collect();
            Ok(page.finish(links))
        };
        let caught_up = py.detach(|| guarded(finish))?;
        Ok(Call::new(async { caught_up.await.map_err(raised) }))
    }

    fn put_back(&self) -> PyResult<()> {
        guarded(|| self.page.take().map(|page| page.into_iter().for_each(frontier_scheduler::Page::put_back)))
    }
}
