//! A request that the browser has paused.

use data_encoding::BASE64;
use serde_json::{Value, json};
use tokio::sync::watch;
use url::Url;

use crate::connection::Connection;

/// They describe a transfer that is over, or would have the browser connect or report somewhere.
const DROPPED_HEADERS: [&str; 8] = [
    "alt-svc",
    "content-encoding",
    "content-length",
    "nel",
    "report-to",
    "reporting-endpoints",
    "speculation-rules",
    "transfer-encoding",
];

/// What a page wants a URL for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Resource {
    /// The page itself, or a frame.
    Document,
    /// A script, also a worker's.
    Script,
    /// What a script fetches.
    Data,
    /// A picture.
    Image,
    /// A style sheet or a font.
    Style,
    /// Something that changes nothing on the page: sound, video, an icon, a prefetch, a beacon or a report.
    Aside,
}

/// How many requests the caller holds, and how many different ones the page has made.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Traffic {
    pub(crate) open: usize,
    pub(crate) different: usize,
}

/// A request of a page, a frame or a worker, which waits for its answer. Dropping it makes it fail.
#[derive(Debug)]
#[non_exhaustive]
pub struct Request {
    /// An HTTP or HTTPS URL, with no fragment.
    pub url: Url,
    /// `GET`, `POST` and so on. CORS preflights are answered without asking.
    pub method: String,
    /// What it is for.
    pub resource: Resource,
    /// Whether the page itself or one of its own workers asks, and no frame.
    pub is_from_page: bool,
    paused: Paused,
    traffic: watch::Sender<Traffic>,
}

impl Request {
    pub(crate) fn new(url: Url, paused: Paused, is_from_page: bool, traffic: watch::Sender<Traffic>) -> Self {
        let resource = match paused.resource_type() {
            "Document" => Resource::Document,
            "Script" => Resource::Script,
            "XHR" | "Fetch" | "EventSource" if paused.header("sec-purpose").is_none() => Resource::Data,
            "Image" => Resource::Image,
            "Stylesheet" | "Font" => Resource::Style,
            // Workers' scripts have no type of their own.
            "Other" if paused.header("sec-purpose").is_none() && paused.header("accept") == Some("*/*") => {
                Resource::Script
            }
            _ => Resource::Aside,
        };
        traffic.send_modify(|traffic| traffic.open += 1);
        Self { url, method: paused.method().into(), resource, is_from_page, paused, traffic }
    }

    /// The value of a header, in any letter case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.paused.header(name)
    }

    /// Answers it. The body must be decoded, and no longer than [`MAX_BODY`](crate::MAX_BODY). A redirect is followed
    /// by a request of its own.
    pub fn fulfil<N: AsRef<str>, V: AsRef<str>>(
        mut self,
        status: u16,
        headers: impl IntoIterator<Item = (N, V)>,
        body: &[u8],
    ) {
        self.paused.fulfil(status, headers, body);
    }
}

impl Drop for Request {
    fn drop(&mut self) {
        self.traffic.send_modify(|traffic| traffic.open -= 1);
    }
}

/// The event `Fetch.requestPaused`. Dropping it unanswered fails the request, so none is ever let through.
#[derive(Debug)]
pub(crate) struct Paused {
    event: Value,
    /// `None` once it is answered.
    connection: Option<Connection>,
}

impl Paused {
    pub(crate) fn new(event: Value, connection: Connection) -> Self {
        Self { event, connection: Some(connection) }
    }

    pub(crate) fn url(&self) -> Option<Url> {
        Url::parse(self.event["request"]["url"].as_str()?)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
    }

    pub(crate) fn method(&self) -> &str {
        self.event["request"]["method"].as_str().unwrap_or_default()
    }

    pub(crate) fn resource_type(&self) -> &str {
        self.event["resourceType"].as_str().unwrap_or_default()
    }

    pub(crate) fn frame(&self) -> &Value {
        &self.event["frameId"]
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        let headers = self.event["request"]["headers"].as_object()?;
        headers.iter().find(|(found, _)| found.eq_ignore_ascii_case(name))?.1.as_str()
    }

    /// Lets a CORS preflight pass. The answer to the request itself still decides who may read it.
    pub(crate) fn allow_preflight(&mut self) -> bool {
        let asked = |name| self.header(name).map(String::from);
        let Some(method) = asked("access-control-request-method").filter(|_| self.method() == "OPTIONS")
        else {
            return false;
        };
        let headers = [
            ("access-control-allow-origin", asked("origin").unwrap_or_default()),
            ("access-control-allow-methods", method),
            ("access-control-allow-headers", asked("access-control-request-headers").unwrap_or_default()),
            ("access-control-allow-credentials", "true".into()),
        ];
        self.fulfil(204, headers, &[]);
        true
    }

    fn fulfil<N: AsRef<str>, V: AsRef<str>>(
        &mut self,
        status: u16,
        headers: impl IntoIterator<Item = (N, V)>,
        body: &[u8],
    ) {
        // One header that Chromium refuses would leave the request paused for ever.
        let header = |(name, value): (N, V)| {
            let name = http::HeaderName::try_from(name.as_ref()).ok()?;
            let is_kept =
                !DROPPED_HEADERS.contains(&name.as_str()) && !value.as_ref().contains(['\0', '\r', '\n']);
            is_kept.then(|| json!({"name": name.as_str(), "value": value.as_ref()}))
        };
        let headers: Vec<Value> = headers.into_iter().filter_map(header).collect();
        let id = &self.event["requestId"];
        let mut answer = json!({"requestId": id, "responseCode": status, "responsePhrase": "OK", "responseHeaders": headers});
        answer["body"] = BASE64.encode(body).into();
        if let Some(connection) = self.connection.take() {
            connection.send("Fetch.fulfillRequest", answer);
        }
    }
}

impl Drop for Paused {
    fn drop(&mut self) {
        if let Some(connection) = self.connection.take() {
            // Any other reason would replace a page that navigates with an error page.
            let reason = if self.resource_type() == "Document" { "Aborted" } else { "Failed" };
            connection.send(
                "Fetch.failRequest",
                json!({"requestId": self.event["requestId"], "errorReason": reason}),
            );
        }
    }
}
