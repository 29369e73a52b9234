//! A tower layer over a [`Door`].

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use http::header::USER_AGENT;
use http_body::{Body, Frame, SizeHint};
use tower_layer::Layer;
use tower_service::Service;

use super::door::{Door, Turn};

type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Makes each request of an HTTP service wait for its turn at a [`Door`], and sets its `User-Agent`.
///
/// A request that may not go fails with a [`Refusal`](crate::Refusal), boxed as tower's errors are. Put layers that
/// retry or follow redirects outside this one, so that each of their requests waits too.
#[derive(Debug, Clone)]
pub struct PoliteLayer(Door);

impl PoliteLayer {
    /// All services that it wraps share the door's pace.
    pub fn new(door: Door) -> Self {
        Self(door)
    }
}

impl<S> Layer<S> for PoliteLayer {
    type Service = Polite<S>;

    fn layer(&self, inner: S) -> Polite<S> {
        Polite { door: self.0.clone(), inner }
    }
}

/// The service that [`PoliteLayer`] makes.
#[derive(Debug, Clone)]
pub struct Polite<S> {
    door: Door,
    inner: S,
}

impl<S, Sent, Received> Service<http::Request<Sent>> for Polite<S>
where
    S: Service<http::Request<Sent>, Response = http::Response<Received>> + Clone + Send + 'static,
    S::Error: Into<BoxError>,
    S::Future: Send,
    Sent: Send + 'static,
    Received: Body,
{
    type Response = http::Response<PoliteBody<Received>>;
    type Error = BoxError;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, BoxError>> + Send>>;

    /// The inner service is asked only once the turn has come, or a slow host would tie up its capacity.
    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, mut request: http::Request<Sent>) -> Self::Future {
        request.headers_mut().insert(USER_AGENT, self.door.user_agent().clone());
        let (turn, mut inner) = (self.door.turn(request.uri().to_string()), self.inner.clone());
        Box::pin(async move {
            let mut turn = turn.await?;
            poll_fn(|context| inner.poll_ready(context)).await.map_err(Into::into)?;
            let response = inner.call(request).await.map_err(Into::into).inspect_err(|_| turn.failed())?;
            turn.answered(response.status(), response.headers());
            Ok(response
                .map(|inner| PoliteBody { turn: Some(turn).filter(|_| !inner.is_end_stream()), inner }))
        })
    }
}

pin_project_lite::pin_project! {
    /// A response's body. Its host gets no other request until it has been read to the end or dropped.
    #[derive(Debug)]
    pub struct PoliteBody<B> {
        #[pin]
        inner: B,
        turn: Option<Turn>,
    }
}

impl<B: Body> Body for PoliteBody<B> {
    type Data = B::Data;
    type Error = B::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<B::Data>, B::Error>>> {
        let mut this = self.project();
        let frame = ready!(this.inner.as_mut().poll_frame(context));
        match &frame {
            Some(Ok(_)) if !this.inner.is_end_stream() => {}
            Some(Err(_)) => this.turn.take().into_iter().for_each(|mut turn| turn.failed()),
            _ => *this.turn = None,
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.inner.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.inner.size_hint()
    }
}
