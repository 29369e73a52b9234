//! Python's values as Rust's.

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::time::Duration;

use frontier_robots::Purpose;
use frontier_scheduler::http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyList, PyString};

const MAX_SECONDS: f64 = 1e9;

/// `bytes` as they are, and a `str` as UTF-8.
pub(crate) fn bytes<'a>(value: &'a Bound<'_, PyAny>) -> PyResult<Cow<'a, [u8]>> {
    if let Ok(text) = value.cast::<PyString>() {
        return Ok(match text.to_string_lossy() {
            Cow::Borrowed(text) => text.as_bytes().into(),
            Cow::Owned(text) => text.into_bytes().into(),
        });
    }
    if let Ok(bytes) = value.cast::<PyBytes>() {
        return Ok(bytes.as_bytes().into());
    }
    match value.cast::<PyByteArray>() {
        Ok(bytes) => Ok(bytes.to_vec().into()),
        Err(_) => Err(PyTypeError::new_err(format!("give str or bytes, not {}", value.get_type().name()?))),
    }
}

pub(crate) fn status(code: i64) -> PyResult<StatusCode> {
    let status = u16::try_from(code).ok().and_then(|code| StatusCode::from_u16(code).ok());
    status.ok_or_else(|| PyValueError::new_err(format!("{code} is no HTTP status; give one from 100 to 999")))
}

/// Takes pairs, or a mapping whose values may be lists. Lines that HTTP does not allow are left out.
pub(crate) fn headers(given: &Bound<'_, PyAny>) -> PyResult<HeaderMap> {
    let pairs = if given.hasattr("items")? { given.call_method0("items")? } else { given.clone() };
    let mut headers = HeaderMap::new();
    for pair in pairs.try_iter()? {
        let (name, value): (Bound<PyAny>, Bound<PyAny>) = pair?.extract()?;
        let Ok(name) = HeaderName::from_bytes(&bytes(&name)?) else { continue };
        let values =
            value.cast::<PyList>().map_or_else(|_| vec![value.clone()], |list| list.iter().collect());
        for value in values {
            if let Ok(value) = HeaderValue::from_bytes(header_bytes(&value)?.trim_ascii()) {
                // It fails only after tens of thousands of names.
                let _ = headers.try_append(&name, value);
            }
        }
    }
    Ok(headers)
}

/// Python's clients read a header as Latin-1.
fn header_bytes<'a>(value: &'a Bound<'_, PyAny>) -> PyResult<Cow<'a, [u8]>> {
    let text = value.cast::<PyString>().ok().map(|text| text.to_string_lossy());
    let latin = text.and_then(|text| text.chars().map(|c| u8::try_from(c).ok()).collect::<Option<Vec<_>>>());
    latin.map_or_else(|| bytes(value), |latin| Ok(latin.into()))
}

pub(crate) fn purpose(name: &str) -> PyResult<Purpose> {
    name.parse().map_err(|error: frontier_robots::UnknownPurpose| PyValueError::new_err(error.to_string()))
}

pub(crate) fn seconds(name: &str, value: f64) -> PyResult<Duration> {
    Duration::try_from_secs_f64(value).ok().filter(|_| value <= MAX_SECONDS).ok_or_else(|| {
        PyValueError::new_err(format!("{name} cannot be {value:?}; give seconds, from 0 to {MAX_SECONDS}"))
    })
}

pub(crate) fn count(name: &str, value: i64, range: RangeInclusive<i64>) -> PyResult<i64> {
    let (least, most) = (range.start(), range.end());
    let error = || PyValueError::new_err(format!("{name} cannot be {value}; give {least} to {most}"));
    range.contains(&value).then_some(value).ok_or_else(error)
}
