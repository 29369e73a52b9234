//! One browser, which renders one page at a time, since a paused request does not say whose it is.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::timeout;
use url::Url;

use crate::connection::{Connection, Events};
use crate::process::Process;
use crate::request::Paused;
use crate::tab::Tab;
use crate::watch::{Signals, Watcher};
use crate::{Error, Failure, Options, Program, Request, Snapshot};

/// How long a browser may take to start, on a machine that is busy.
const START_TIME: Duration = Duration::from_secs(60);

/// How long opening or closing a page may take.
const TAB_TIME: Duration = Duration::from_secs(15);

/// A running Chromium with no network. Dropping it ends it, which blocks for up to a second.
#[derive(Debug)]
pub struct Browser {
    pub(crate) program: Program,
    connection: Connection,
    events: Events,
    /// The cookies, storage and workers of the page that is open.
    context: Option<Value>,
    _process: Process,
}

impl Browser {
    /// Starts it, with its sandbox unless we are root. It keeps its files in the folder `profile`, which is emptied
    /// first and removed at its end.
    pub async fn launch(program: &Program, profile: &Path, user_agent: &str) -> Result<Self, Error> {
        let failed = |cause: String| Error::Start { program: program.path().into(), cause };
        let (process, pipe) =
            Process::spawn(program, profile, user_agent).map_err(|it| failed(it.to_string()))?;
        let (connection, events) = Connection::open(pipe).map_err(|it| failed(it.to_string()))?;
        let set_up = async {
            // On the browser, and not on a page, this pauses the requests of frames and workers too.
            connection.call("Fetch.enable", json!({"patterns": [{"urlPattern": "*"}]})).await?;
            connection
                .call("Target.setDiscoverTargets", json!({"discover": true, "filter": [{"type": "page"}]}))
                .await
        };
        match timeout(START_TIME, set_up).await {
            Ok(Ok(_)) => {
                Ok(Self { program: program.clone(), connection, events, context: None, _process: process })
            }
            Ok(Err(Failure::Refused(cause))) => Err(failed(cause)),
            Ok(Err(_)) => Err(failed(process.last_words().unwrap_or("it ended at once".into()))),
            Err(_) => Err(failed("it did not answer".into())),
        }
    }

    /// Renders a page with no cookies or storage of any earlier one. Each request, the page's own first, goes to
    /// `requests`, and the page's time does not run while one is unanswered.
    ///
    /// It may be dropped at any time. The page stays open until [`close_page`](Self::close_page) or the next render.
    pub async fn render(
        &mut self,
        url: &Url,
        options: Options,
        requests: mpsc::UnboundedSender<Request>,
    ) -> Result<Snapshot, Failure> {
        self.close_page().await?;
        let (target, page) = timeout(TAB_TIME, self.open_page()).await.map_err(|_| Failure::Crashed)??;
        let signals = &Signals::default();
        let watcher = Watcher { browser: &self.connection, page: &page, target: &target, requests, signals };
        let tab = Tab { page: &page, frame: &target, signals };
        tokio::select! {
            biased;
            failure = watcher.watch(&mut self.events) => Err(failure),
            snapshot = tab.render(url, options) => snapshot,
        }
    }

    async fn open_page(&mut self) -> Result<(Value, Connection), Failure> {
        let connection = &self.connection;
        let context =
            connection.call("Target.createBrowserContext", json!({})).await?["browserContextId"].take();
        let context = &*self.context.insert(context);
        connection
            .call("Browser.setDownloadBehavior", json!({"behavior": "deny", "browserContextId": context}))
            .await?;
        let blank = json!({"url": "about:blank", "browserContextId": context});
        let target = connection.call("Target.createTarget", blank).await?["targetId"].take();
        let attached =
            connection.call("Target.attachToTarget", json!({"targetId": target, "flatten": true})).await?;
        Ok((target, connection.to_session(attached["sessionId"].as_str().unwrap_or_default())))
    }

    /// Ends the page that is open, with its workers. After an error the browser is of no more use.
    pub async fn close_page(&mut self) -> Result<(), Failure> {
        if let Some(context) = self.context.take() {
            let dispose =
                self.connection.call("Target.disposeBrowserContext", json!({"browserContextId": context}));
            timeout(TAB_TIME, dispose).await.map_err(|_| Failure::Hung)??;
        }
        while let Ok(mut event) = self.events.try_recv() {
            if event["method"] == "Fetch.requestPaused" {
                drop(Paused::new(event["params"].take(), self.connection.clone()));
            }
        }
        Ok(())
    }
}
