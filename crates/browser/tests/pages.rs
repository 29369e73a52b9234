//! Pages in a real browser. They need Chromium, and the last needs `unshare` and `ip`.
#![allow(clippy::unwrap_used, reason = "a test may panic")]

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use frontier_browser::{Browser, Cut, Error, Failure, Options, Program, Request, Resource, Snapshot};
use tempfile::TempDir;

struct Rig {
    browser: Browser,
    asked: Vec<(String, String, Resource)>,
    _folder: TempDir,
}

impl Rig {
    async fn of(program: &Program) -> Self {
        let folder = TempDir::new().unwrap();
        let browser = Browser::launch(program, &folder.path().join("profile"), "testbot/1").await.unwrap();
        Self { browser, asked: Vec::new(), _folder: folder }
    }

    async fn new() -> Self {
        Self::of(&Program::find(None).unwrap()).await
    }

    /// `/` is the page. A `.js` fetches its own name, a `.css` has one rule, and any other path gives its name.
    async fn render(&mut self, html: &str, options: Options) -> Result<Snapshot, Failure> {
        let (requests, mut asked) = tokio::sync::mpsc::unbounded_channel::<Request>();
        let answer = async {
            while let Some(request) = asked.recv().await {
                let path = request.url.path().to_owned();
                self.asked.push((request.method.clone(), path.clone(), request.resource));
                let (kind, body) = match &path[1..] {
                    "" => ("text/html;charset=utf-8", format!("<!doctype html><title>t</title><body>{html}")),
                    name if name.ends_with(".js") => ("text/javascript", format!("fetch('/from-{name}x')")),
                    name if name.ends_with(".css") => ("text/css", "i { background: url(dot.png) }".into()),
                    name => ("text/plain", format!("text of {name}")),
                };
                request.fulfil(200, [("content-type", kind)], body.as_bytes());
            }
        };
        let url = "http://localhost/".parse().unwrap();
        tokio::join!(self.browser.render(&url, options, requests), answer).0
    }

    async fn script(&mut self, code: &str) -> Result<Snapshot, Failure> {
        self.render(&format!("<p id=out>start</p><script>{code}</script>"), Options::default()).await
    }

    fn resource_of(&self, path: &str) -> Option<Resource> {
        self.asked.iter().find(|(_, asked, _)| asked == path).map(|(.., resource)| *resource)
    }
}

#[test]
fn a_browser_that_is_not_there_is_named() {
    let error = Program::find(Some("/no/such/browser".as_ref())).unwrap_err().to_string();
    assert!(error.contains("/no/such/browser") && error.contains("--browser"), "{error}");
}

#[tokio::test]
async fn a_program_that_is_no_browser_is_refused_and_leaves_no_profile() {
    let folder = TempDir::new().unwrap();
    let (program, profile) = (Program::find(Some("false".as_ref())).unwrap(), folder.path().join("profile"));
    assert!(matches!(Browser::launch(&program, &profile, "testbot/1").await, Err(Error::Start { .. })));
    assert!(!profile.exists());
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn outside_a_snapshot_has_all_that_scripts_built_and_no_script() {
    let page = r##"<style id=empty></style><div id=host></div><div id=late></div><noscript>turn it on</noscript>
        <iframe id=inner></iframe><input id=field><a id=jump href="#/?id=late" onclick="go()">x</a>
        <div style="height: 5000px"></div><div id=far>…</div><script>
        const root = host.attachShadow({mode: 'closed'}), sheet = new CSSStyleSheet();
        root.innerHTML = '<b>in the ' + 'shadow</b><script>1<\/script>';
        sheet.replaceSync('b { color: teal }'), root.adoptedStyleSheets = [sheet];
        empty.sheet.insertRule('p { color: olive }');
        inner.contentDocument.body.append('in the ' + 'frame');
        field.value = navigator.userAgent + '😀'.slice(0, 1);
        new Worker('/worker.js');
        const load = (element, name) => fetch(name).then(it => it.text()).then(text => element.append(text));
        setTimeout(() => load(late, '/timer'), 4000);
        new IntersectionObserver(([seen]) => seen.isIntersecting && load(far, '/scrolled')).observe(far);
        </script>"##;
    let mut rig = Rig::new().await;
    let mut options = Options::default();
    options.screenshot = true;
    let Snapshot { html, screenshot, cut, .. } = rig.render(page, options).await.unwrap();
    let built =
        ["in the shadow", "teal", "olive", "in the frame", "testbot/1", "text of timer", "text of scrolled"];
    for part in built.into_iter().chain(["href=\"#late\"", "<!DOCTYPE html>"]) {
        assert!(html.contains(part), "no {part} in {html}");
    }
    assert!(!html.contains("script") && !html.contains("onclick") && cut.is_none(), "{html}");
    assert!(screenshot.unwrap().starts_with(b"\x89PNG"));
    assert_eq!(rig.resource_of("/worker.js"), Some(Resource::Script));
    assert_eq!(rig.resource_of("/from-worker.jsx"), Some(Resource::Data));
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn outside_a_snapshot_has_each_style_sheet_as_scripts_left_it() {
    let page = "<style id=edited>p { color: red }</style><style>b { -moz-only: 1 }</style>
        <link id=grown rel=stylesheet href=/styles/grown.css><link id=off rel=stylesheet href=/off.css>
        <link rel=stylesheet href=/plain.css><script>
        edited.sheet.cssRules[0].style.color = 'navy', grown.sheet.insertRule('u { color: plum }'), off.sheet.disabled = true
        </script>";
    let html = Rig::new().await.render(page, Options::default()).await.unwrap().html;
    let picture = "http://localhost/styles/dot.png";
    for part in ["navy", "-moz-only", "plum", picture, r#"off.css" media="not all""#, r#"plain.css">"#] {
        assert!(html.contains(part), "no {part} in {html}");
    }
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn outside_a_frame_is_kept_with_its_shadow_roots_though_the_page_requires_trusted_types() {
    let page = r#"<script>
        document.head.append(Object.assign(document.createElement('meta'),
            {httpEquiv: 'content-security-policy', content: "require-trusted-types-for 'script'"}));
        const frame = document.body.appendChild(document.createElement('iframe'));
        frame.contentDocument.body.attachShadow({mode: 'open'}).append('deep ' + 'inside');
        </script>"#;
    let html = Rig::new().await.render(page, Options::default()).await.unwrap().html;
    assert!(html.contains("<iframe srcdoc=") && html.contains("deep inside"), "{html}");
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn outside_an_empty_page_may_reload_itself_once_and_cannot_leave() {
    let mut rig = Rig::new().await;
    for (code, cut) in [
        ("if (sessionStorage.x) out.append(42); else sessionStorage.x = 1, location.reload()", None),
        ("if (document.cookie) out.append(42); else document.cookie = 'x=1', location = location.href", None),
        ("out.append(42), location.reload()", Some(Cut::Reloading)),
        ("out.append(42), history.back()", None),
        ("out.append(42), setTimeout(() => location = 'about:blank', 50)", None),
    ] {
        let snapshot = rig.script(code).await.expect(code);
        assert_eq!((snapshot.html.contains("start42"), snapshot.cut), (true, cut), "{code}");
    }
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn outside_a_page_stays_in_place_and_the_next_knows_nothing_of_it() {
    let mut rig = Rig::new().await;
    let code = "localStorage.x = document.cookie = 'x=1'; alert(1); confirm(2); open('/window'); location = '/elsewhere'";
    let first = rig.script(code).await.unwrap();
    assert_eq!(first.navigations, ["http://localhost/elsewhere".parse().unwrap()]);
    assert!(
        first.html.contains("start") && first.html.contains("0; url=http://localhost/elsewhere"),
        "{}",
        first.html
    );
    assert_eq!((rig.resource_of("/window"), rig.resource_of("/elsewhere")), (None, None));
    let next = rig.script("out.append(`[${localStorage.length}${document.cookie}]`)").await.unwrap();
    assert!(next.html.contains("[0]"), "{}", next.html);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn outside_a_page_that_never_ends_costs_only_itself() {
    let cut_of = async |code: &str| {
        let mut rig = Rig::new().await;
        let snapshot = rig.script(code).await;
        assert!(rig.script("out.append(6 * 7)").await.unwrap().html.contains("start42"), "after {code}");
        snapshot.map(|snapshot| snapshot.cut.filter(|_| snapshot.html.contains("start")))
    };
    let feed = "const more = () => out.style.height = scrollY + 3000 + 'px'; onscroll = more; more()";
    assert_eq!(cut_of(feed).await, Ok(Some(Cut::Scrolling)));
    assert_eq!(cut_of("setInterval(() => fetch('/poll?' + Date.now()), 100)").await, Ok(None));
    let hoard = "const all = []; for (;;) all.push(new Uint8Array(1 << 26).fill(1))";
    assert_eq!(cut_of(hoard).await, Err(Failure::Memory));
    assert_eq!(cut_of("out.append('x'.repeat(40e6)); out.hidden = true").await, Err(Failure::TooLarge));
    let (looping, asking) =
        tokio::join!(cut_of("setInterval(() => { for (;;); }); for (;;);"), cut_of("for (;;) alert(1)"));
    assert_eq!(looping, Ok(Some(Cut::Time)));
    assert_eq!(asking, Ok(Some(Cut::Time)));
}

/// Runs the test `name` again where every address leads to loopback. Says whether this is that run.
fn is_in_own_network(name: &str) -> bool {
    if std::env::var_os("IN_OWN_NETWORK").is_some() {
        return true;
    }
    let mut command = Command::new("unshare");
    command.args([
        "--map-root-user",
        "--net",
        "sh",
        "-c",
        "ip link set lo up && ip route add default dev lo && exec \"$@\"",
        "sh",
    ]);
    command
        .arg(std::env::current_exe().unwrap())
        .args(["--ignored", "--exact", name])
        .env("IN_OWN_NETWORK", "1");
    let output = command.output().unwrap();
    assert!(
        String::from_utf8_lossy(&output.stdout).contains("1 passed"),
        "{}{}",
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr)
    );
    false
}

/// The flags that close TCP, and those that close UDP, as the shell's patterns.
const BARRIERS: [&str; 2] = ["--proxy*|--host-resolver*", "*webrtc-ip*"];

/// A browser that drops these flags. Even so it looks up no name, and reaches no address but 127.0.0.1.
fn ignoring(flags: &str, folder: &TempDir) -> Program {
    let wrapper = folder.path().join("browser");
    let code = format!(
        "#!/bin/sh\nfor flag; do shift; case $flag in {flags}) ;; *) set -- \"$@\" \"$flag\";; esac; done
        exec {:?} '--host-resolver-rules=MAP * ^NOTFOUND, EXCLUDE 127.0.0.1' \"$@\"",
        Program::find(None).unwrap().path()
    );
    std::fs::write(&wrapper, code).unwrap();
    std::fs::set_permissions(&wrapper, PermissionsExt::from_mode(0o755)).unwrap();
    Program::find(Some(&wrapper)).unwrap()
}

#[tokio::test]
#[ignore = "needs Chromium, unshare and ip"]
async fn outside_a_browser_that_ignores_its_flags_is_refused() {
    if !is_in_own_network("outside_a_browser_that_ignores_its_flags_is_refused") {
        return;
    }
    let folder = TempDir::new().unwrap();
    for ignored in BARRIERS {
        let error = Rig::of(&ignoring(ignored, &folder)).await.browser.prove_isolation().await.unwrap_err();
        assert!(
            matches!(&error, Error::NotIsolated { cause: found, .. } if found.contains("by itself")),
            "{ignored}: {error}"
        );
    }
}

/// How many packets there have been in this network namespace.
fn packets() -> u64 {
    let devices = std::fs::read_to_string("/proc/net/dev").unwrap();
    devices.split_once("lo:").unwrap().1.split_whitespace().nth(1).unwrap().parse().unwrap()
}

#[tokio::test]
#[ignore = "needs Chromium, unshare and ip"]
async fn outside_no_packet_leaves_the_browser() {
    if !is_in_own_network("outside_no_packet_leaves_the_browser") {
        return;
    }
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let page = r#"<link rel=dns-prefetch href="//a.test"><link rel=preconnect href="http://HERE">
        <link rel=prefetch href="http://HERE/prefetch"><iframe src="http://HERE/frame"></iframe>
        <a id=link href="http://HERE/file" download ping="http://HERE/ping" target=_blank>x</a>
        <form id=form method=post action="http://HERE/form" target=_blank></form><p id=out></p>
        <script type=speculationrules>{"prefetch": [{"urls": ["/a", "http://HERE/b"]}], "prerender": [{"urls": ["/c"]}]}</script>
        <script>
        const peer = new RTCPeerConnection({iceServers: [{urls: ['stun:HERE', 'stun:b.test']},
            {urls: ['turn:HERE', 'turn:HERE?transport=tcp'], username: 'u', credential: 'c'}]});
        peer.createDataChannel('x'), peer.setLocalDescription();
        for (const host of ['HERE', 'c.test', 'd.local']) new WebSocket(`ws://${host}/`), new WebTransport(`https://${host}/`);
        new Worker(URL.createObjectURL(new Blob(['new WebSocket("ws://HERE/"); fetch("http://HERE/worker")'])));
        navigator.serviceWorker.register('/service.js'), new SharedWorker('/shared.js'), new EventSource('http://HERE/events');
        navigator.sendBeacon('http://HERE/beacon', 'x'), onpagehide = () => navigator.sendBeacon('http://HERE/last', 'x');
        link.click(), form.submit(), out.append('all were ' + 'tried');
        </script>"#;
    let page = page.replace("HERE", &listener.local_addr().unwrap().to_string());
    for program in [None, Some("chromium".as_ref())] {
        let mut rig = Rig::of(&Program::find(program).unwrap()).await;
        rig.browser.prove_isolation().await.unwrap();
        assert!(rig.render(&page, Options::default()).await.unwrap().html.contains("all were tried"));
        assert!(
            rig.resource_of("/frame").is_some() && rig.resource_of("/beacon").is_some(),
            "{:?}",
            rig.asked
        );
        drop(rig);
        assert_eq!(packets(), 0, "{program:?}");
    }
    let folder = TempDir::new().unwrap();
    for ignored in BARRIERS {
        let before = packets();
        Rig::of(&ignoring(ignored, &folder)).await.render(&page, Options::default()).await.unwrap();
        assert!(packets() > before, "the page does not get out even without {ignored}");
    }
}
