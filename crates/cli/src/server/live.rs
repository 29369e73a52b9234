//! What `--listen` serves: the report as a page that refreshes itself, and metrics.

use std::sync::Arc;
use std::time::Duration;

use frontier_crawler::{Error, Inspector};
use hyper::StatusCode;
use hyper::header::{CONTENT_SECURITY_POLICY, HeaderValue, REFRESH};
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::listener::Server;
use super::messages::{Response, plain, response};
use super::metrics;
use crate::output::logging::PROGRESS;
use crate::report::facts::{StatusFacts, UrlFacts};
use crate::report::page;

/// How often the page reloads itself.
const REFRESH_SECONDS: u16 = 5;
/// An answer is kept for this many times as long as it took, which bounds what onlookers cost the crawl.
const CACHE_COST_FACTOR: u32 = 20;
/// The longest that an answer is kept, since a slow one may have waited out a database's outage.
const MAX_CACHE_AGE: Duration = Duration::from_secs(60);
/// How long the metrics may take: less than the 10 s that Prometheus waits.
const METRICS_TIMEOUT: Duration = Duration::from_secs(8);

/// Serves until the runtime ends.
pub(crate) fn start(server: Server, inspector: Inspector) {
    tracing::info!(target: PROGRESS, "Live page at {0} and metrics at {0}metrics", server.url());
    let live = Arc::new(Live { inspector, facts: Cache::new(), urls: Cache::new() });
    tokio::spawn(server.run(move |request| {
        let live = live.clone();
        async move {
            match request.uri().path() {
                "/" => live.page().await,
                "/metrics" => match tokio::time::timeout(METRICS_TIMEOUT, live.metrics()).await {
                    Ok(metrics) => metrics.unwrap_or_else(unavailable),
                    Err(_) => plain(
                        StatusCode::SERVICE_UNAVAILABLE,
                        "The crawl's store is slow to answer, or away.",
                    ),
                },
                _ => plain(StatusCode::NOT_FOUND, "There are only / and /metrics."),
            }
        }
    }));
}

struct Live {
    inspector: Inspector,
    facts: Cache<StatusFacts>,
    urls: Cache<UrlFacts>,
}

impl Live {
    async fn facts(&self) -> Result<Arc<StatusFacts>, Error> {
        let inspector = self.inspector.clone();
        self.facts.get(async move { Ok(StatusFacts::of(inspector.status().await?)) }).await
    }

    async fn html(&self) -> Result<String, Error> {
        let inspector = self.inspector.clone();
        let urls = self.urls.get(async move { UrlFacts::read(&inspector).await }).await?;
        Ok(page::html(&*self.facts().await?, &urls, Some(REFRESH_SECONDS)))
    }

    async fn page(&self) -> Response {
        let page = |html| response(StatusCode::OK, "text/html; charset=utf-8", html);
        let mut page = self.html().await.map_or_else(unavailable, page);
        let policy = HeaderValue::try_from(format!("{}; frame-ancestors 'none'", page::policy()));
        page.headers_mut().extend(policy.map(|policy| (CONTENT_SECURITY_POLICY, policy)));
        page.headers_mut().insert(REFRESH, REFRESH_SECONDS.into());
        page
    }

    async fn metrics(&self) -> Result<Response, Error> {
        Ok(response(StatusCode::OK, metrics::MEDIA_TYPE, metrics::text(&*self.facts().await?)))
    }
}

fn unavailable(error: Error) -> Response {
    plain(StatusCode::SERVICE_UNAVAILABLE, &format!("The crawl does not answer, and may be ending: {error}"))
}

/// A value, and until when it will do.
type Expiring<T> = (Arc<T>, Instant);

struct Cache<T>(Arc<Mutex<Option<Expiring<T>>>>);

impl<T: Send + Sync + 'static> Cache<T> {
    fn new() -> Self {
        Self(Arc::default())
    }

    async fn get(
        &self,
        read: impl Future<Output = Result<T, Error>> + Send + 'static,
    ) -> Result<Arc<T>, Error> {
        let mut slot = self.0.clone().lock_owned().await;
        if let Some((value, _)) = slot.as_ref().filter(|(_, until)| Instant::now() < *until) {
            return Ok(value.clone());
        }
        // The read has a task of its own, so that the work is not lost each time that a client leaves.
        let renew = tokio::spawn(async move {
            let began = Instant::now();
            let value = Arc::new(read.await?);
            *slot = Some((
                value.clone(),
                Instant::now() + (began.elapsed() * CACHE_COST_FACTOR).min(MAX_CACHE_AGE),
            ));
            Ok(value)
        });
        renew.await?
    }
}

#[cfg(test)]
mod tests {

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_value_is_kept_in_proportion_to_its_cost_even_if_its_reader_left() {
        const SECOND: Duration = Duration::from_secs(1);
        let cache = Cache::new();
        let get = |value: u8| {
            cache.get(async move {
                tokio::time::sleep(SECOND).await;
                Ok(value)
            })
        };
        tokio::time::timeout(SECOND / 2, get(1)).await.unwrap_err();
        tokio::time::sleep(SECOND * CACHE_COST_FACTOR).await;
        assert_eq!(*get(2).await.unwrap(), 1);
        tokio::time::sleep(SECOND).await;
        assert_eq!(*get(3).await.unwrap(), 3);
    }

    #[tokio::test(start_paused = true)]
    async fn a_value_that_waited_out_an_outage_is_soon_replaced() {
        let cache = Cache::new();
        let slow = async {
            tokio::time::sleep(MAX_CACHE_AGE * 10).await;
            Ok(1)
        };
        cache.get(slow).await.unwrap();
        tokio::time::sleep(MAX_CACHE_AGE).await;
        assert_eq!(*cache.get(async { Ok(2) }).await.unwrap(), 2);
    }
}
