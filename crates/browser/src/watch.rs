//! What happens beside the steps of a render: the page's requests, dialogs, windows, memory and crashes.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::{Notify, mpsc, watch};
use url::Url;

use crate::Failure;
use crate::connection::{Connection, Events};
use crate::process::{MAX_MEMORY, resident_bytes};
use crate::request::{Paused, Request, Traffic};

const MEMORY_INTERVAL: Duration = Duration::from_millis(250);

/// Further navigations of one page are dropped unnoted.
const MAX_NAVIGATIONS: usize = 20;

/// What the steps of a render learn from the events.
#[derive(Debug, Default)]
pub(crate) struct Signals {
    pub(crate) traffic: watch::Sender<Traffic>,
    pub(crate) navigations: watch::Sender<Vec<Url>>,
    /// The next document that the page asks for is the one that we are opening.
    pub(crate) is_opening: AtomicBool,
    pub(crate) virtual_time_spent: Notify,
}

pub(crate) struct Watcher<'a> {
    pub(crate) browser: &'a Connection,
    pub(crate) page: &'a Connection,
    /// The page's target, which is its main frame too.
    pub(crate) target: &'a Value,
    pub(crate) requests: mpsc::UnboundedSender<Request>,
    pub(crate) signals: &'a Signals,
}

impl Watcher<'_> {
    /// Returns only when the page has failed.
    pub(crate) async fn watch(&self, events: &mut Events) -> Failure {
        tokio::select! {
            () = self.follow(events) => Failure::Crashed,
            failure = self.watch_memory() => failure,
        }
    }

    async fn follow(&self, events: &mut Events) {
        let mut paths = HashSet::new();
        while let Some(mut event) = events.recv().await {
            let params = event["params"].take();
            match event["method"].as_str().unwrap_or_default() {
                "Fetch.requestPaused" => {
                    self.on_request(Paused::new(params, self.browser.clone()), &mut paths)
                }
                "Page.javascriptDialogOpening" => {
                    self.page.send("Page.handleJavaScriptDialog", json!({"accept": false}))
                }
                "Emulation.virtualTimeBudgetExpired" => self.signals.virtual_time_spent.notify_one(),
                "Target.targetCreated" if params["targetInfo"]["targetId"] != *self.target => {
                    self.browser
                        .send("Target.closeTarget", json!({"targetId": params["targetInfo"]["targetId"]}));
                }
                "Target.targetCrashed" if params["targetId"] == *self.target => return,
                _ => {}
            }
        }
    }

    /// `seen` has the requests so far, without the long numbers in their queries, so that polling is no news.
    fn on_request(&self, mut paused: Paused, seen: &mut HashSet<String>) {
        let Some(url) = paused.url() else { return };
        if paused.allow_preflight() {
            return;
        }
        let is_from_page = paused.frame() == self.target;
        let is_navigation = is_from_page && paused.resource_type() == "Document";
        if is_navigation && self.signals.is_opening.swap(false, Ordering::Relaxed) {
            seen.clear();
        } else if is_navigation {
            let note = |all: &mut Vec<Url>| {
                all.extend((all.len() < MAX_NAVIGATIONS && !all.contains(&url)).then_some(url))
            };
            if paused.method() == "GET" {
                self.signals.navigations.send_modify(note);
            }
            return;
        }
        let pairs = url.query().unwrap_or_default().split('&');
        let steady = pairs.filter(|pair| pair.bytes().filter(u8::is_ascii_digit).count() < 10);
        if seen.insert([&url[..url::Position::AfterPath]].into_iter().chain(steady).collect()) {
            self.signals.traffic.send_modify(|traffic| traffic.different += 1);
        }
        // With nobody to answer, it fails.
        let _ = self.requests.send(Request::new(url, paused, is_from_page, self.signals.traffic.clone()));
    }

    async fn watch_memory(&self) -> Failure {
        loop {
            tokio::time::sleep(MEMORY_INTERVAL).await;
            let processes =
                self.browser.call("SystemInfo.getProcessInfo", json!({})).await.unwrap_or_default();
            let all = processes["processInfo"].as_array().into_iter().flatten();
            if all.filter_map(|process| resident_bytes(process["id"].as_u64()?)).sum::<u64>() > MAX_MEMORY {
                return Failure::Memory;
            }
        }
    }
}
