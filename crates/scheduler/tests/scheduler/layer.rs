use bytes::Bytes;
use frontier_scheduler::{PoliteLayer, Refusal};
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use tokio::time::{Instant, sleep};
use tower::{Layer, ServiceExt, service_fn};

use crate::door::{door_to, site};
use crate::web::{SECOND, builder};

/// Answers with the user agent, and says when it was called.
async fn server(request: Request<()>) -> Result<Response<Full<Bytes>>, &'static str> {
    let response = match request.uri().path() {
        "/reset" => return Err("reset"),
        "/busy" => Response::builder().status(503).header("retry-after", 5000),
        _ => Response::builder(),
    };
    let agent = Bytes::copy_from_slice(request.headers()["user-agent"].as_bytes());
    Ok(response.extension(Instant::now()).body(Full::new(agent)).unwrap())
}

#[tokio::test(start_paused = true)]
async fn the_layer_refuses_paces_from_the_end_of_the_body_and_heeds_answers() {
    let door = door_to(&site("Disallow: /no\nCrawl-delay: 1000"), builder());
    let service = PoliteLayer::new(door).layer(service_fn(server));
    let get = |path| service.clone().oneshot(Request::get(format!("http://a.test{path}")).body(()).unwrap());
    let called = async |path| *get(path).await.unwrap().extensions().get::<Instant>().unwrap();

    assert!(matches!(get("/no").await.unwrap_err().downcast_ref(), Some(Refusal::Forbidden { .. })));

    let mut body = get("/").await.unwrap().into_body();
    sleep(SECOND * 2000).await;
    let read = Instant::now();
    assert!((&mut body).collect().await.unwrap().to_bytes().starts_with(b"testbot/1.0"));
    let busy = called("/busy").await;
    assert!(busy - read >= SECOND * 1000);
    assert!(called("/").await - busy >= SECOND * 5000);
    assert_eq!(get("/reset").await.unwrap_err().to_string(), "reset");
}
