//! An application in a browser, through `serve`.

use frontier_testweb::{Reply, Site};

use crate::chromium::Browser;
use crate::serve::serve;
use crate::support::Workdir;

fn script(code: impl Into<String>) -> Reply {
    Reply::bytes("text/javascript", code.into())
}

#[test]
#[ignore = "needs chromium"]
fn outside_an_application_runs_and_reaches_nothing_else() {
    let (workdir, site, cdn) = (Workdir::new(), Site::start(), Site::start());
    let (own, other) = (site.url(""), cdn.url(""));
    site.set(
        "/app/page",
        Reply::html(format!(
            "<!doctype html><meta http-equiv=Content-Security-Policy content='default-src {own} {other}'>
            <base href=/app/><link rel=stylesheet href={other}/s.css><script type=module src=main.js?v=1></script>
            <iframe src={other}/frame></iframe><a href={other}/unsaved>Away</a>"
        )),
    );
    let main = format!(
        "import {{ word }} from '{other}/lib.js';
        const data = await (await fetch('{own}/api' + '?_=' + Date.now())).json();
        document.title = [location.pathname, word, data.word].join(' ');"
    );
    site.set("/app/main.js?v=1", script(main));
    site.set("/api?_=1", Reply::bytes("application/json", r#"{"word": "fetched"}"#));
    cdn.set("/lib.js", script("export * from '/deep/word.js'"));
    cdn.set("/deep/word.js", script("export const word = 'imported'"));
    cdn.set("/s.css", Reply::bytes("text/css", "@import '/deep/more.css';"));
    cdn.set("/deep/more.css", Reply::bytes("text/css", "body { color: rgb(1, 2, 3) }"));
    cdn.set("/frame", Reply::html("<script>parent.postMessage('framed', '*')</script>"));
    cdn.set("/unsaved", Reply::html("<p>Live"));
    let seeds = [site.url("/app/page"), site.url("/api?_=1"), cdn.url("/lib.js"), cdn.url("/deep/word.js")];
    workdir.run(&format!("mirror --delay 0 --scope page {}", seeds.join(" "))).exits(0);
    let requests = || site.hits().len() + cdn.hits().len();
    let before = requests();

    let (_server, client) = serve(&workdir, "--listen 0");
    let mut browser = Browser::start(Some(cdn.address().ip()));
    browser.open(&client.url("/"));
    browser.wait_for("document.title == '/app/page imported fetched'");
    assert_eq!(browser.evaluate("getComputedStyle(document.body).color"), "rgb(1, 2, 3)");
    let framed = "new Promise(done => { onmessage = it => done(it.data); document.querySelector('iframe').src += '' })";
    assert_eq!(browser.evaluate(framed), "framed");
    assert_eq!(browser.evaluate("document.querySelector('iframe').contentDocument === null"), true);

    let refused = format!(
        "Promise.allSettled([
            fetch('{other}/lib.js', {{ mode: 'no-cors' }}),
            Object.assign(new Image(), {{ src: '{other}/a.png' }}).decode(),
            fetch('/.frontier/http/{}/frame'),
            navigator.serviceWorker.register('main.js?v=1', {{ type: 'module' }}),
        ]).then(all => all.map(it => it.status).join())",
        cdn.address()
    );
    assert_eq!(browser.evaluate(&refused), ["rejected"; 4].join(","));
    browser.evaluate("document.links[0].click()");
    browser.wait_for("document.title == 'Not in the archive'");
    assert_eq!(requests(), before);
    browser.evaluate("document.links[0].click()");
    browser.wait_for(&format!("location.href == '{other}/unsaved'"));
}
