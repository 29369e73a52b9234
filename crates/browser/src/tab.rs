//! The steps of a render: load, settle, scroll, let the timers run, and take the page.

use std::sync::atomic::Ordering;
use std::time::Duration;

use data_encoding::BASE64;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};
use url::{Position, Url};

use crate::Failure;
use crate::connection::Connection;
use crate::watch::Signals;

/// The most bytes of an answer, and of a rendered page. Chromium stops reading its pipe at 80 MiB.
pub const MAX_BODY: usize = 32 << 20;

/// How long a page may take, not counting the time in which it waits for the caller's answers.
const PAGE_TIME: Duration = Duration::from_secs(20);

/// How long it may take in all.
const WALL_TIME: Duration = Duration::from_secs(90);

/// How long stopping the page's scripts and taking it may take after that.
const SNAPSHOT_TIME: Duration = Duration::from_secs(15);

/// A page has settled when it has asked for nothing new for this long.
const QUIET: Duration = Duration::from_millis(300);

/// The milliseconds that the page's timers are run ahead, first and after each time that this has brought requests.
const VIRTUAL_TIMES: [u32; 4] = [5000, 1000, 1000, 1000];

/// How long one of those may take. A page that animates without pause never gets to their end.
const MAX_VIRTUAL_WAIT: Duration = Duration::from_secs(2);

const MAX_SCREENS: u32 = 100;
const WIDTH: u32 = 1280;
const HEIGHT: u32 = 1024;

/// How much of a long page a screenshot shows.
const MAX_SCREENSHOT_HEIGHT: f64 = 8192.0;

const PRELUDE: &str = include_str!("prelude.js");
const HELPERS: &str = include_str!("page.js");

/// What `page.js` writes for `srcdoc`, which a page that requires Trusted Types lets no script set.
const SRCDOC: &str = " data-frontier-srcdoc=";

/// Settings for one render.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct Options {
    /// Also take a picture.
    pub screenshot: bool,
}

/// Why a page was taken before it had settled.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Cut {
    /// Its time was up.
    #[error("its scripts were still busy when their time was up")]
    Time,
    /// It grows whenever it is scrolled.
    #[error("it was still growing after 100 screens")]
    Scrolling,
    /// Loading it a second time did not satisfy it.
    #[error("it stayed empty, and kept reloading itself")]
    Reloading,
}

/// A page as its scripts built it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Snapshot {
    /// The document, with its shadow roots and the styles that scripts inserted, and without its own scripts.
    pub html: String,
    /// A PNG of up to its first 8,192 pixels, if one was asked for.
    pub screenshot: Option<Vec<u8>>,
    /// Where scripts tried to send the reader. The page was kept in place.
    pub navigations: Vec<Url>,
    /// Its links to itself with another fragment, up to 5,000.
    pub fragment_links: Vec<Url>,
    /// Whether it shows next to no text.
    pub is_bare: bool,
    /// Why it may be incomplete.
    pub cut: Option<Cut>,
}

pub(crate) struct Tab<'a> {
    pub(crate) page: &'a Connection,
    pub(crate) frame: &'a Value,
    pub(crate) signals: &'a Signals,
}

impl Tab<'_> {
    pub(crate) async fn render(&self, url: &Url, options: Options) -> Result<Snapshot, Failure> {
        let mut world = None;
        let cut = tokio::select! {
            cut = self.run(url, &mut world) => cut?,
            () = self.spend(PAGE_TIME) => Some(Cut::Time),
            () = sleep(WALL_TIME) => Some(Cut::Time),
        };
        timeout(SNAPSHOT_TIME, self.take(url, options, cut, world)).await.map_err(|_| Failure::Hung)?
    }

    async fn run(&self, url: &Url, world: &mut Option<Value>) -> Result<Option<Cut>, Failure> {
        let screen = json!({"width": WIDTH, "height": HEIGHT, "deviceScaleFactor": 1, "mobile": false});
        self.page.send("Page.enable", json!({}));
        self.page.send("Emulation.setDeviceMetricsOverride", screen);
        self.page.call("Page.addScriptToEvaluateOnNewDocument", json!({"source": PRELUDE})).await?;
        let mut loaded = self.load(url, world).await?;
        // Such a page has set a cookie or the like, and shows itself once it finds that.
        if self.awaits_reload(url, &loaded).await? {
            *world = None;
            // Going to the same URL with a fragment would load nothing.
            self.page.call("Page.navigate", json!({"url": "about:blank"})).await?;
            loaded = self.load(url, world).await?;
            if self.awaits_reload(url, &loaded).await? {
                return Ok(Some(Cut::Reloading));
            }
        }
        let world = &loaded;
        let cut = self.scroll(world).await?;
        for milliseconds in VIRTUAL_TIMES {
            let before = self.signals.traffic.borrow().different;
            let policy = json!({
                "policy": "pauseIfNetworkFetchesPending", "budget": milliseconds, "maxVirtualTimeTaskStarvationCount": 100
            });
            self.page.call("Emulation.setVirtualTimePolicy", policy).await?;
            tokio::select! {
                () = self.signals.virtual_time_spent.notified() => {}
                () = self.spend(MAX_VIRTUAL_WAIT) => {}
            }
            self.wait_for_answers().await;
            if self.signals.traffic.borrow().different == before {
                break;
            }
        }
        Ok(cut)
    }

    /// Opens the page, and gives its world once it has settled. `world` has that as soon as there is one.
    async fn load(&self, url: &Url, world: &mut Option<Value>) -> Result<Value, Failure> {
        self.signals.navigations.send_replace(Vec::new());
        self.signals.is_opening.store(true, Ordering::Relaxed);
        if let Some(error) =
            self.page.call("Page.navigate", json!({"url": url.as_str()})).await?["errorText"].as_str()
        {
            return Err(Failure::Refused(error.into()));
        }
        let world = &*world.insert(self.create_world().await?);
        self.settle(world).await?;
        Ok(world.clone())
    }

    async fn awaits_reload(&self, url: &Url, world: &Value) -> Result<bool, Failure> {
        let is_own = |other: &Url| other.as_str() == &url[..Position::AfterQuery];
        let has_asked = self.signals.navigations.borrow().iter().any(is_own);
        Ok(has_asked && self.evaluate(world, "isBare()").await? == true)
    }

    /// Our own scripts run in a world of their own, where the page cannot have changed the built-in objects.
    async fn create_world(&self) -> Result<Value, Failure> {
        let mut created = self.page.call("Page.createIsolatedWorld", json!({"frameId": self.frame})).await?;
        let world = created["executionContextId"].take();
        self.evaluate(&world, HELPERS).await.map(|_| world)
    }

    async fn evaluate(&self, world: &Value, code: &str) -> Result<Value, Failure> {
        let call =
            json!({"contextId": world, "expression": code, "returnByValue": true, "awaitPromise": true});
        let mut reply = self.page.call("Runtime.evaluate", call).await?;
        match reply["exceptionDetails"]["exception"]["description"].as_str() {
            Some(error) => {
                Err(Failure::Refused(error.lines().next().unwrap_or_default().chars().take(200).collect()))
            }
            None => Ok(reply["result"]["value"].take()),
        }
    }

    /// Sleeps for `time`, on a clock that stands still while the caller holds a request.
    async fn spend(&self, mut time: Duration) {
        let mut traffic = self.signals.traffic.subscribe();
        loop {
            self.wait_for_answers().await;
            let began = Instant::now();
            if timeout(time, traffic.wait_for(|traffic| traffic.open > 0)).await.is_err() {
                return;
            }
            time = time.saturating_sub(began.elapsed());
        }
    }

    async fn wait_for_answers(&self) {
        // The sender lives as long as `self`.
        let _ = self.signals.traffic.subscribe().wait_for(|traffic| traffic.open == 0).await;
    }

    async fn settle(&self, world: &Value) -> Result<(), Failure> {
        loop {
            self.wait_for_answers().await;
            let before = self.signals.traffic.borrow().different;
            // The quiet counts only from when the page has worked off what it was given.
            let is_loaded = self.evaluate(world, "document.readyState").await? == "complete";
            sleep(if is_loaded { QUIET } else { QUIET / 10 }).await;
            if is_loaded && self.signals.traffic.borrow().different == before {
                return Ok(());
            }
        }
    }

    async fn scroll(&self, world: &Value) -> Result<Option<Cut>, Failure> {
        let (mut growths, mut has_moved) = (0, false);
        for _ in 0..MAX_SCREENS {
            if self.evaluate(world, "scrollOneScreen()").await? == true {
                has_moved = true;
                self.wait_for_answers().await;
            } else if std::mem::take(&mut has_moved) {
                self.settle(world).await?;
            } else {
                return Ok(None);
            }
            growths += u32::from(self.evaluate(world, "hasGrown()").await? == true);
        }
        self.settle(world).await?;
        // A page that is only long may grow once or twice, as its pictures come.
        Ok((growths > 3).then_some(Cut::Scrolling))
    }

    async fn take(
        &self,
        url: &Url,
        options: Options,
        cut: Option<Cut>,
        world: Option<Value>,
    ) -> Result<Snapshot, Failure> {
        let stop = self.page.call("Emulation.setScriptExecutionDisabled", json!({"value": true}));
        if cut == Some(Cut::Time) {
            // A script that never returns must be ended, and so must each that takes its place before the others stop.
            let interrupt = async {
                loop {
                    self.page.call("Runtime.terminateExecution", json!({})).await?;
                    sleep(QUIET).await;
                }
            };
            tokio::select! {
                biased;
                stopped = stop => drop(stopped?),
                failed = interrupt => return failed,
            }
            // An order to end that found no script would hit our next one.
            let _ = self.page.call("Runtime.evaluate", json!({"expression": "0"})).await;
        } else {
            stop.await?;
        }
        let world = match world {
            Some(world) => world,
            None => self.create_world().await?,
        };
        let screenshot = if options.screenshot { self.screenshot(&world).await? } else { None };
        let navigations = self.signals.navigations.borrow().clone();
        let arguments =
            json!([url.as_str(), navigations.iter().map(Url::as_str).collect::<Vec<_>>(), MAX_BODY]);
        let facts = self.evaluate(&world, &format!("freeze(...{arguments})")).await?;
        if facts["isTooLarge"] == true {
            return Err(Failure::TooLarge);
        }
        let document = self.page.call("DOM.getDocument", json!({"depth": 0})).await?;
        let whole = json!({"nodeId": document["root"]["nodeId"], "includeShadowDOM": true});
        match self.page.call("DOM.getOuterHTML", whole).await?["outerHTML"].take() {
            Value::String(html) if html.len() <= MAX_BODY => {
                let links = facts["fragmentLinks"].as_array().into_iter().flatten();
                let fragment_links = links.filter_map(|link| url.join(link.as_str()?).ok()).collect();
                Ok(Snapshot {
                    html: html.replace(SRCDOC, " srcdoc="),
                    screenshot,
                    navigations,
                    fragment_links,
                    is_bare: facts["isBare"] == true,
                    cut,
                })
            }
            _ => Err(Failure::TooLarge),
        }
    }

    async fn screenshot(&self, world: &Value) -> Result<Option<Vec<u8>>, Failure> {
        // No frame is drawn while the page's clock stands still.
        self.page.call("Emulation.setVirtualTimePolicy", json!({"policy": "advance"})).await?;
        let height = self.evaluate(world, "scrollToTop()").await?.as_f64().unwrap_or_default();
        let height = height.clamp(HEIGHT.into(), MAX_SCREENSHOT_HEIGHT);
        let clip = json!({"x": 0, "y": 0, "width": WIDTH, "height": height, "scale": 1});
        let picture = self
            .page
            .call("Page.captureScreenshot", json!({"clip": clip, "captureBeyondViewport": true}))
            .await?;
        Ok(picture["data"].as_str().and_then(|data| BASE64.decode(data.as_bytes()).ok()))
    }
}
