//! One tab of a headless Chromium, driven over the DevTools protocol.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::net::IpAddr;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Child;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Workdir, wait_until};

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --no-proxy-server --remote-debugging-pipe";

pub(crate) struct Browser {
    process: Child,
    pipe: BufReader<UnixStream>,
    session: Option<Value>,
    calls: u64,
    /// Since the latest [`open`](Self::open).
    events: Vec<Value>,
    workdir: Workdir,
}

impl Browser {
    /// It can reach 127.0.0.1 and `also`. Every other name and address fails before a packet is sent.
    pub(crate) fn start(also: Option<IpAddr>) -> Self {
        let (workdir, (ours, theirs)) = (Workdir::new(), UnixStream::pair().unwrap());
        ours.set_read_timeout(Some(Duration::from_secs(240))).unwrap();
        let also = also.map(|address| format!(", EXCLUDE {address}")).unwrap_or_default();
        // The protocol runs on descriptors 3 and 4, which only a shell can set up without unsafe code.
        let process =
            (workdir.program("sh").args(["-c", "exec chromium \"$@\" 3<&0 4<&0 </dev/null >&2", "sh"]))
                .args(FLAGS.split(' '))
                .arg(format!("--user-data-dir={}", workdir.path("profile").display()))
                .arg(format!("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1{also}"))
                .args(rustix::process::geteuid().is_root().then_some("--no-sandbox"))
                .arg("about:blank")
                .stdin(OwnedFd::from(theirs))
                .stderr(File::create(workdir.path("log")).unwrap())
                .spawn()
                .unwrap();
        let pipe = BufReader::new(ours);
        let mut browser = Self { process, pipe, session: None, calls: 0, events: Vec::new(), workdir };
        let tab = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attach = json!({"targetId": tab["targetId"], "flatten": true});
        browser.session = Some(browser.call("Target.attachToTarget", attach)["sessionId"].take());
        for domain in ["Page", "Network", "Log"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.call("Network.setCacheDisabled", json!({"cacheDisabled": true}));
        browser.screen(1200, "light");
        browser
    }

    fn receive(&mut self) -> Value {
        let mut message = Vec::new();
        let read = self.pipe.read_until(0, &mut message);
        if message.pop() != Some(0) {
            let log = fs::read_to_string(self.workdir.path("log")).unwrap();
            panic!("chromium does not answer: {read:?}\n{log}");
        }
        serde_json::from_slice(&message).unwrap()
    }

    /// The answer, with either a `result` or an `error`.
    fn try_call(&mut self, method: &str, parameters: Value) -> Value {
        self.calls += 1;
        let mut call = json!({"id": self.calls, "method": method, "params": parameters});
        if let Some(session) = &self.session {
            call["sessionId"] = session.clone();
        }
        // If it has gone, the read says why.
        let _ = self.pipe.get_mut().write_all(format!("{call}\0").as_bytes());
        loop {
            match self.receive() {
                answer if answer["id"] == self.calls => return answer,
                event => self.events.push(event),
            }
        }
    }

    fn call(&mut self, method: &str, parameters: Value) -> Value {
        let mut answer = self.try_call(method, parameters);
        assert!(answer["error"].is_null(), "{method}: {answer}");
        answer["result"].take()
    }

    /// Sets the width in pixels, and `light` or `dark`.
    pub(crate) fn screen(&mut self, width: u32, scheme: &str) {
        let size = json!({"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", size);
        let features = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        self.call("Emulation.setEmulatedMedia", features);
    }

    /// Opens `url`, and waits until it has nothing more to load.
    pub(crate) fn open(&mut self, url: &str) {
        self.events.clear();
        let opened = self.call("Page.navigate", json!({"url": url}));
        assert!(opened["errorText"].is_null(), "{url}: {opened}");
        self.wait_for("document.readyState == 'complete' && document.fonts.ready.then(() => true)");
        wait_until("every load has ended", || {
            self.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done, 0, true)))");
            self.requests().values().all(|(_, outcome)| outcome.is_some())
        });
    }

    /// The value of a JavaScript expression, or null if it throws or the page is being replaced.
    pub(crate) fn evaluate(&mut self, expression: &str) -> Value {
        let call = json!({"expression": expression, "returnByValue": true, "awaitPromise": true});
        self.try_call("Runtime.evaluate", call)["result"]["result"]["value"].take()
    }

    pub(crate) fn wait_for(&mut self, condition: &str) {
        wait_until(condition, || {
            std::thread::sleep(Duration::from_millis(50));
            self.evaluate(condition) == true
        });
    }

    /// By request: its latest URL, and whether it worked, once it has ended.
    fn requests(&self) -> HashMap<&str, (&str, Option<bool>)> {
        let mut requests = HashMap::new();
        for event in &self.events {
            let details = &event["params"];
            let id = event["params"]["requestId"].as_str().unwrap_or_default();
            let outcome = match event["method"].as_str() {
                // `Other` is the tab's icon, which the browser asks for whenever it likes.
                Some("Network.requestWillBeSent") if details["type"] != "Other" => {
                    requests.insert(id, (details["request"]["url"].as_str().unwrap(), None));
                    continue;
                }
                Some("Network.responseReceived") if details["response"]["status"].as_u64() >= Some(400) => {
                    false
                }
                Some("Network.loadingFailed") => false,
                Some("Network.loadingFinished") => true,
                _ => continue,
            };
            requests.entry(id).and_modify(|(_, known)| *known = known.or(Some(outcome)));
        }
        requests
    }

    /// Each URL that the page has asked for, and whether that worked.
    pub(crate) fn loads(&self) -> BTreeMap<String, bool> {
        let loads = self.requests().into_values().filter(|(url, _)| !url.starts_with("data:"));
        loads.map(|(url, outcome)| (url.to_owned(), outcome == Some(true))).collect()
    }

    /// What the browser has complained of, such as a breach of the Content-Security-Policy.
    pub(crate) fn complaints(&self) -> Vec<&Value> {
        let entries = self.events.iter().filter(|event| event["method"] == "Log.entryAdded");
        entries.map(|event| &event["params"]["entry"]["text"]).collect()
    }

    /// Saves a picture of the page's top, if `FRONTIER_SCREENSHOTS` names a folder.
    pub(crate) fn screenshot(&mut self, name: &str) {
        let Some(folder) = std::env::var_os("FRONTIER_SCREENSHOTS") else { return };
        let picture = self.call("Page.captureScreenshot", json!({}));
        let bytes = data_encoding::BASE64.decode(picture["data"].as_str().unwrap().as_bytes()).unwrap();
        fs::create_dir_all(&folder).unwrap();
        fs::write(Path::new(&folder).join(format!("{name}.png")), bytes).unwrap();
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // It ends by itself when its pipe closes, and only so takes its other processes along.
        let _ = self.pipe.get_ref().shutdown(std::net::Shutdown::Both);
        for _ in 0..200 {
            if !matches!(self.process.try_wait(), Ok(None)) {
                return;
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        let _ = (self.process.kill(), self.process.wait());
    }
}
