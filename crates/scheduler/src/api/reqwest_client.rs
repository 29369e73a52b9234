//! reqwest, set up as the scheduler needs it.

use std::sync::Arc;
use std::time::Duration;

use frontier_address::is_public;
use http::header::{CONTENT_ENCODING, USER_AGENT};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{ClientBuilder, redirect, retry};
use url::{Host, Url};

use crate::model::failure::{Failure, FailureKind};
use crate::wire::message::{Request, Response};

/// A reqwest client that follows no redirect, tries nothing twice, bounds bodies and undoes their content coding.
/// It refuses loopback, private and other non-public addresses, unless the request is for a [seed](Request::seed).
///
/// HTTPS is verified against the system's roots. If the process has no rustls provider yet, making a client
/// installs *ring* as that provider. Clones share their connections.
#[derive(Debug, Clone)]
pub struct ReqwestClient {
    client: reqwest::Client,
    max_body: u64,
    allow_private: bool,
}

impl ReqwestClient {
    /// A client that gives up after 30 s with no connection, or 60 s with no byte.
    pub fn new() -> reqwest::Result<Self> {
        Self::from_builder(
            ClientBuilder::new()
                .connect_timeout(Duration::from_secs(30))
                .read_timeout(Duration::from_secs(60)),
        )
    }

    /// A client with your own proxy, roots, headers or timeouts. Redirects and retries are turned off regardless,
    /// and names are looked up by the system. Behind a proxy, names are not checked for private addresses.
    pub fn from_builder(builder: ClientBuilder) -> reqwest::Result<Self> {
        // It fails only if there is a provider already.
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds anywhere")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let builder = builder.redirect(redirect::Policy::none()).retry(retry::never());
        let client = builder.dns_resolver(Arc::new(GuardedResolver)).build()?;
        Ok(Self { client, max_body: 16 << 20, allow_private: false })
    }

    /// Lets links and redirects lead to any address. Only for sites that you trust: a page could then have requests sent
    /// into your own network.
    pub fn allow_private(self, on: bool) -> Self {
        Self { allow_private: on, ..self }
    }

    /// Cuts a page at this many decoded bytes; 16 MiB by default. robots.txt and sitemaps have limits of their own.
    pub fn max_body(self, bytes: u64) -> Self {
        Self { max_body: bytes, ..self }
    }

    /// The client inside, for the requests that you send yourself in a [`Turn`](crate::Turn).
    pub fn inner(&self) -> &reqwest::Client {
        &self.client
    }

    /// Sends the request, for [`Permit::fetch`](crate::Permit::fetch) or [`Builder::door`](crate::Builder::door).
    pub fn get(&self, request: Request) -> impl Future<Output = Result<Response, Failure>> + Send + use<> {
        let limit = usize::try_from(request.body_limit.unwrap_or(self.max_body)).unwrap_or(usize::MAX);
        let message = self.client.get(request.url.clone()).header(USER_AGENT, &request.user_agent);
        let is_guarded = !request.seed && !self.allow_private;
        async move {
            let guarded_name = if is_guarded { name_to_guard(&request.url)? } else { None };
            let answer =
                GUARDED_NAME.scope(guarded_name, async { message.send().await }).await.map_err(failure)?;
            request.saw_headers(answer.headers());
            Ok(read(answer, limit).await)
        }
    }
}

async fn read(mut answer: reqwest::Response, limit: usize) -> Response {
    let mut body = Vec::new();
    let broken = loop {
        match answer.chunk().await {
            Ok(Some(chunk)) => body.extend_from_slice(&chunk),
            Ok(None) => break coding_left(&answer),
            Err(error) => break Some(Failure::from(error).cause),
        }
        if body.len() > limit {
            break None;
        }
    };
    let cut = body.len() > limit;
    body.truncate(limit);
    let response =
        Response::new(answer.url().clone(), answer.status(), std::mem::take(answer.headers_mut()), body);
    match broken {
        Some(cause) => response.broken(cause),
        None if cut => response.cut(),
        None => response,
    }
}

/// reqwest removes the header of a coding that it undoes. A packed robots.txt would otherwise pass for an empty one.
fn coding_left(answer: &reqwest::Response) -> Option<String> {
    let coding =
        String::from_utf8_lossy(answer.headers().get(CONTENT_ENCODING)?.as_bytes()).to_ascii_lowercase();
    let packed = ["gzip", "deflate", "br", "zstd", "compress"].iter().any(|name| coding.contains(name));
    packed.then(|| format!("the content coding {coding:?} cannot be undone"))
}

fn failure(error: reqwest::Error) -> Failure {
    let mut causes = std::iter::successors(std::error::Error::source(&error), |cause| cause.source());
    if let Some(refusal) = causes.find_map(|cause| cause.downcast_ref::<NotPublic>()) {
        return Failure::new(FailureKind::Refused, refusal);
    }
    let kind = match (error.is_builder(), error.is_connect()) {
        (true, _) => FailureKind::Refused,
        (_, true) => FailureKind::Unreachable,
        _ => FailureKind::Exchange,
    };
    Failure { kind, ..error.without_url().into() }
}

#[derive(Debug, thiserror::Error)]
#[error("{0} is not at a public address (ReqwestClient::allow_private)")]
struct NotPublic(String);

/// Refuses a private address that the URL spells out, and gives a name that must still be looked up.
fn name_to_guard(url: &Url) -> Result<Option<String>, Failure> {
    let address = match url.host() {
        Some(Host::Ipv4(address)) => address.into(),
        Some(Host::Ipv6(address)) => address.into(),
        _ => return Ok(url.domain().map(Into::into)),
    };
    if is_public(address) {
        Ok(None)
    } else {
        Err(Failure::new(FailureKind::Refused, NotPublic(address.to_string())))
    }
}

tokio::task_local! {
    /// The name that must be public, in the request that this task is sending. A proxy's name need not be.
    static GUARDED_NAME: Option<String>;
}

/// Checks the very addresses that are connected to, so that a name cannot change its mind after the check.
struct GuardedResolver;

impl Resolve for GuardedResolver {
    fn resolve(&self, name: Name) -> Resolving {
        let is_guarded =
            GUARDED_NAME.try_with(|guarded| guarded.as_deref() == Some(name.as_str())).unwrap_or(false);
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let allowed: Vec<_> = found.filter(|address| !is_guarded || is_public(address.ip())).collect();
            if allowed.is_empty() && is_guarded {
                return Err(NotPublic(name.as_str().into()).into());
            }
            Ok(Box::new(allowed.into_iter()) as Addrs)
        })
    }
}
