//! Fetches a list of URLs through a tower service that keeps the rules: `tower_layer URL...`.

use frontier_scheduler::{PoliteLayer, Refusal, ReqwestClient, Scheduler, reqwest};
use http_body_util::BodyExt;
use tokio::task::JoinSet;
use tower::{BoxError, ServiceBuilder, ServiceExt};

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let client = ReqwestClient::new()?;
    let for_rules = client.clone();
    let door = Scheduler::builder("examplebot/1.0").door(move |request| for_rules.get(request))?;

    // Any service from `http::Request` to `http::Response` will do, if it follows no redirects.
    let service = ServiceBuilder::new().layer(PoliteLayer::new(door)).service_fn(move |request: http::Request<_>| {
        let client = client.inner().clone();
        async move { client.execute(request.try_into()?).await.map(http::Response::<reqwest::Body>::from) }
    });

    // All are asked for at once, and the layer spaces them out.
    let mut fetches = JoinSet::new();
    for url in std::env::args().skip(1) {
        let response = service.clone().oneshot(http::Request::get(&url).body(String::new())?);
        fetches.spawn(async move {
            match response.await {
                Ok(response) => {
                    let (status, body) = (response.status(), response.into_body().collect().await?);
                    println!("{url} {status}, {} bytes", body.to_bytes().len());
                }
                Err(error) if error.is::<Refusal>() => println!("{url} refused: {error}"),
                Err(error) => println!("{url} failed: {error}"),
            }
            Ok(())
        });
    }
    fetches.join_all().await.into_iter().collect()
}
