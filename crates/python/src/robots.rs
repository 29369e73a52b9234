//! robots.txt on its own. Python calls these classes with no wrapper between, since a check takes less than a call would.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::convert::{self, purpose};
use crate::error::{BadUrl, BadUserAgent, guarded};

/// The name that robots.txt knows a user agent by, such as "acmebot" for "acmebot/1.0".
#[pyfunction]
pub(crate) fn token(user_agent: &str) -> PyResult<&str> {
    let token = frontier_robots::token(user_agent);
    if frontier_robots::is_token(token) {
        return Ok(token);
    }
    Err(BadUserAgent::new_err(frontier_scheduler::Error::BadUserAgent(user_agent.into()).to_string()))
}

/// What one robots.txt asks of one crawler.
///
/// Any `text` parses, and its first MiB is read. `user_agent` is the crawler's name, or its whole User-Agent header.
#[pyclass(frozen, module = "frontier")]
pub(crate) struct Robots(frontier_robots::Robots);

impl Robots {
    fn judge(&self, url: &str, for_purpose: Option<&str>) -> PyResult<frontier_robots::Verdict<'_>> {
        let for_purpose = for_purpose.map(purpose).transpose()?;
        let verdict = guarded(|| {
            let verdict = self.0.check_str(url);
            let signal = for_purpose.filter(|_| verdict.allowed()).map(|it| self.0.check_purpose(url, it));
            Ok(signal.filter(|signal| !signal.allowed()).unwrap_or(verdict))
        })?;
        if !verdict.allowed() && verdict.line().is_none() {
            return Err(BadUrl::new_err(format!(
                "{url:?} cannot be checked: give a whole URL, or a path that starts with /"
            )));
        }
        Ok(verdict)
    }
}

#[pymethods]
impl Robots {
    #[new]
    fn new(text: &Bound<'_, PyAny>, user_agent: &str) -> PyResult<Self> {
        let tokens = if user_agent == "*" { &[][..] } else { &[token(user_agent)?] };
        let text = convert::bytes(text)?;
        guarded(|| Ok(Self(frontier_robots::Robots::parse(&text, tokens))))
    }

    /// Whether a URL, or a path that starts with "/", may be fetched.
    ///
    /// With a `purpose` ("search", "ai-input" or "ai-train"), a Content-Signal or Content-Usage line may forbid it too.
    #[pyo3(signature = (url, *, purpose = None))]
    fn allowed(&self, url: &str, purpose: Option<&str>) -> PyResult<bool> {
        Ok(self.judge(url, purpose)?.allowed())
    }

    /// As `allowed`, with the line that decides.
    #[pyo3(signature = (url, *, purpose = None))]
    fn check(&self, url: &str, purpose: Option<&str>) -> PyResult<Verdict> {
        let verdict = self.judge(url, purpose)?;
        Ok(Verdict { allowed: verdict.allowed(), line: verdict.line(), rule: verdict.rule() })
    }

    /// The name whose groups apply, or "*". None if no group does.
    #[getter]
    fn group(&self) -> Option<&str> {
        self.0.group()
    }

    /// The seconds that Crawl-delay asks for.
    #[getter]
    fn crawl_delay(&self) -> Option<f64> {
        self.0.crawl_delay().map(|delay| delay.as_secs_f64())
    }

    /// Every Sitemap in the file, as written.
    #[getter]
    fn sitemaps(&self) -> Vec<&str> {
        self.0.sitemaps().collect()
    }

    /// The seconds between two requests that Request-rate asks for, now or `at` a time as `time.time()` gives it.
    #[pyo3(signature = (at = None))]
    fn request_interval(&self, at: Option<f64>) -> PyResult<Option<f64>> {
        Ok(self.0.request_interval(moment(at)?).map(|interval| interval.as_secs_f64()))
    }

    /// The seconds until Visit-time admits a visit, from now or from `at`. 0 if it does then.
    #[pyo3(signature = (at = None))]
    fn until_visit(&self, at: Option<f64>) -> PyResult<f64> {
        Ok(self.0.until_visit(moment(at)?).as_secs_f64())
    }

    /// The mistakes in a robots.txt, in line order.
    #[staticmethod]
    fn lint(py: Python<'_>, text: &Bound<'_, PyAny>) -> PyResult<Vec<Finding>> {
        let text = convert::bytes(text)?;
        let finding = |found: frontier_robots::Finding| Finding {
            line: found.line,
            level: found.level.to_string(),
            code: found.code,
            message: found.message,
        };
        py.detach(|| guarded(|| Ok(frontier_robots::lint(&text).into_iter().map(finding).collect())))
    }
}

fn moment(at: Option<f64>) -> PyResult<SystemTime> {
    let Some(at) = at else { return Ok(SystemTime::now()) };
    let time = Duration::try_from_secs_f64(at).ok().and_then(|since| UNIX_EPOCH.checked_add(since));
    time.ok_or_else(|| PyValueError::new_err(format!("{at:?} is no time; give seconds since 1970")))
}

/// Whether a URL is `allowed`, and the `line` and `rule` that say so, if any does. It is true if the URL is allowed.
#[pyclass(frozen, get_all, module = "frontier")]
pub(crate) struct Verdict {
    allowed: bool,
    line: Option<u32>,
    rule: Option<String>,
}

#[pymethods]
impl Verdict {
    fn __bool__(&self) -> bool {
        self.allowed
    }

    fn __repr__(&self) -> String {
        let cause = self.line.zip(self.rule.as_ref()).map(|(line, rule)| format!(" by line {line}, {rule}"));
        format!(
            "<Verdict {}{}>",
            if self.allowed { "allowed" } else { "forbidden" },
            cause.unwrap_or_default()
        )
    }
}

/// One mistake in a robots.txt: its `line`, a `level` of "error" or "warning", a stable `code` and a `message`.
#[pyclass(frozen, get_all, module = "frontier")]
pub(crate) struct Finding {
    line: u32,
    level: String,
    code: &'static str,
    message: String,
}

#[pymethods]
impl Finding {
    fn __repr__(&self) -> String {
        format!("<Finding line {}, {} {}: {}>", self.line, self.level, self.code, self.message)
    }
}
