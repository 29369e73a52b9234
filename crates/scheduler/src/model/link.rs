//! What a spider gives to have a URL queued.

use frontier_judge::Lead;
use url::Url;

use super::job::{Job, Task};
use super::policy::Policy;
use crate::error::Error;

/// DNS allows no longer name.
const MAX_HOST_LENGTH: usize = 254;
const NO_SCHEME: &str = "it must start with http:// or https://";

/// A URL to queue, with a priority, a depth or data of the spider's own.
#[derive(Debug, Clone)]
pub struct Link {
    pub(crate) url: Url,
    task: Task,
    priority: i8,
    depth: Option<u32>,
    data: Box<[u8]>,
    is_guess: bool,
}

impl Link {
    /// A link to a page, one level deeper than the page that it was found on.
    pub fn new(url: Url) -> Self {
        Self { url, task: Task::Page, priority: 0, depth: None, data: Box::default(), is_guess: false }
    }

    /// A link to something that a page needs. It goes before pages, and adds no depth.
    pub fn asset(url: Url) -> Self {
        Self { task: Task::Asset, ..Self::new(url) }
    }

    /// An asset that a script only seems to name. Guesses stop where they keep missing.
    pub fn guess(url: Url) -> Self {
        Self { is_guess: true, ..Self::asset(url) }
    }

    /// A link to a sitemap, whose entries the scheduler will queue.
    pub fn sitemap(url: Url) -> Self {
        Self { task: Task::sitemap_named_by(url.clone()), ..Self::new(url) }
    }

    /// Where it leads.
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// Within a host, a higher priority goes first, and then a lower depth. The default is 0.
    pub fn priority(self, priority: i8) -> Self {
        Self { priority, ..self }
    }

    /// Sets the depth instead of counting it.
    pub fn depth(self, depth: u32) -> Self {
        Self { depth: Some(depth), ..self }
    }

    /// Bytes to keep with the URL, across restarts too. [`Job::data`] gives them back.
    pub fn data(self, data: impl Into<Vec<u8>>) -> Self {
        Self { data: data.into().into(), ..self }
    }

    /// Whether it is an [asset](Self::asset) or a [guess](Self::guess).
    pub fn is_asset(&self) -> bool {
        self.task == Task::Asset
    }

    /// Whether it is a page or an asset at the depth that is counted for it.
    pub(crate) fn is_ordinary(&self) -> bool {
        self.depth.is_none() && matches!(self.task, Task::Page | Task::Asset)
    }

    pub(crate) fn into_job(self, parent: Option<&Job>, policy: &Policy) -> Job {
        let step = u32::from(self.task == Task::Page);
        let depth = self.depth.unwrap_or(parent.map_or(0, |parent| parent.depth.saturating_add(step)));
        let Self { url, task, priority, data, is_guess, .. } = self;
        let path = match parent.filter(|_| policy.trap_limits.is_some()) {
            Some(parent) => parent.path.leaving(&parent.url).step(&url, task == Task::Asset),
            None => Default::default(),
        };
        Job {
            depth,
            priority,
            data,
            path,
            lead: if is_guess { Lead::Guess } else { Lead::Unknown },
            from_seed: parent.is_none(),
            ..Job::new(url, task, policy.url_key)
        }
    }
}

pub(crate) fn crawlable(url: &Url) -> Result<(), Error> {
    let cause = if !matches!(url.scheme(), "http" | "https") {
        NO_SCHEME
    } else if url.host_str().is_none_or(|host| host.len() > MAX_HOST_LENGTH) {
        "its host name is too long"
    } else {
        return Ok(());
    };
    Err(Error::BadUrl { url: url.to_string(), cause: cause.into() })
}

/// A [`Link`], a [`Url`] or text.
pub trait IntoLink {
    /// Makes the link. Text may be relative to `base`.
    fn into_link(self, base: Option<&Url>) -> Result<Link, Error>;
}

impl IntoLink for Link {
    fn into_link(self, _: Option<&Url>) -> Result<Link, Error> {
        crawlable(&self.url).map(|()| self)
    }
}

impl IntoLink for Url {
    fn into_link(self, base: Option<&Url>) -> Result<Link, Error> {
        Link::new(self).into_link(base)
    }
}

impl IntoLink for &Url {
    fn into_link(self, base: Option<&Url>) -> Result<Link, Error> {
        self.clone().into_link(base)
    }
}

impl IntoLink for &str {
    fn into_link(self, base: Option<&Url>) -> Result<Link, Error> {
        let bad = |cause| match cause {
            url::ParseError::RelativeUrlWithoutBase => {
                Error::BadUrl { url: self.into(), cause: NO_SCHEME.into() }
            }
            cause => Error::BadUrl { url: self.into(), cause: cause.to_string() },
        };
        Url::options().base_url(base).parse(self).map_err(bad)?.into_link(base)
    }
}

impl IntoLink for &String {
    fn into_link(self, base: Option<&Url>) -> Result<Link, Error> {
        self.as_str().into_link(base)
    }
}

impl IntoLink for String {
    fn into_link(self, base: Option<&Url>) -> Result<Link, Error> {
        self.as_str().into_link(base)
    }
}

/// A URL on the host that is named as `example.org` or by one of its URLs.
pub(crate) fn url_of_host(name: &str) -> Result<Url, Error> {
    let text = if name.contains("://") { name.to_owned() } else { format!("https://{name}") };
    let url =
        Url::parse(&text).map_err(|cause| Error::BadUrl { url: name.into(), cause: cause.to_string() })?;
    crawlable(&url).map(|()| url)
}
