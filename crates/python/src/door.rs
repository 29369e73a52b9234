//! The door, and its turns.

use frontier_scheduler::{Host, IntoLink, Url};
use pyo3::prelude::*;

use crate::call::Call;
use crate::client::Outbox;
use crate::convert;
use crate::error::{BadUrl, Error, closed, guarded, raised, refused};
use crate::process::Owned;
use crate::settings::Settings;

#[pyclass(frozen, module = "frontier._native")]
pub(crate) struct Door {
    door: Owned<frontier_scheduler::Door>,
    #[pyo3(get)]
    outbox: Py<Outbox>,
}

#[pymethods]
impl Door {
    #[new]
    fn new(py: Python<'_>, settings: &Settings) -> PyResult<Self> {
        let (client, outbox) = Outbox::new(py)?;
        let door = settings.open(py, |builder| builder.door(move |request| client.clone().get(request)))?;
        Ok(Self { door: Owned::new(door), outbox })
    }

    fn turn(&self, url: &str) -> PyResult<Call> {
        let url = as_sent(url)?;
        let turn = self.door.lock()?.as_ref().ok_or_else(closed)?.turn(url.clone());
        Ok(Call::new(async move {
            turn.await.map(|turn| Turn(Owned::new(turn))).map_err(|refusal| refused(url.into(), refusal))
        }))
    }

    fn close(&self) -> PyResult<Call> {
        let door = self.door.take()?;
        Ok(Call::new(async move {
            let Some(door) = door else { return Ok(()) };
            door.close().await.map_err(raised)
        }))
    }
}

/// The origin whose rules bind a URL, and the host whose pace does.
#[pyfunction]
pub(crate) fn origin_and_host(url: &str) -> PyResult<(String, String)> {
    let url = as_sent(url)?;
    Ok((url.origin().ascii_serialization(), Host::name_of(&url).into()))
}

/// The URL as Python's clients read it, without its credentials. To `url` a backslash is a slash, and to them it is not.
fn as_sent(text: &str) -> PyResult<Url> {
    let (head, rest) = text.split_at(text.find(['?', '#']).unwrap_or(text.len()));
    if head.splitn(4, '/').take(3).any(|part| part.contains('\\')) {
        return Err(BadUrl::new_err(
            "a URL with a backslash before its path names no one host; write it as %5C",
        ));
    }
    let mut url = (head.replace('\\', "%5C") + rest).into_link(None).map_err(raised)?.url().clone();
    // These fail only for a URL with no host.
    let _ = url.set_username("").and(url.set_password(None));
    Ok(url)
}

#[pyclass(frozen, module = "frontier._native")]
pub(crate) struct Turn(Owned<frontier_scheduler::Turn>);

impl Turn {
    fn with(&self, note: impl FnOnce(&mut frontier_scheduler::Turn)) -> PyResult<()> {
        let ended = || Error::new_err("the turn has ended");
        guarded(|| self.0.lock()?.as_mut().map(note).ok_or_else(ended))
    }
}

#[pymethods]
impl Turn {
    fn answered(&self, status: i64, headers: &Bound<'_, PyAny>) -> PyResult<()> {
        let (status, headers) = (convert::status(status)?, convert::headers(headers)?);
        self.with(|turn| turn.answered(status, &headers))
    }

    fn failed(&self) -> PyResult<()> {
        self.with(frontier_scheduler::Turn::failed)
    }

    fn end(&self) -> PyResult<()> {
        guarded(|| self.0.take().map(drop))
    }
}
