//! Signed requests, and the command that makes their key.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::{SystemTime, UNIX_EPOCH};

use frontier_testweb::{Authority, Reply, Site};
use serde_json::{Value, json};

use crate::support::{Finished, Workdir};

const SIGNED: &str = "--signing-key signing-key.pem --signature-agent https://bot.example";
const DIRECTORY: &str = "http-message-signatures-directory";

fn parameter<'a>(input: &'a str, name: &str) -> &'a str {
    input.split(';').find_map(|it| it.strip_prefix(name)?.strip_prefix('=')).unwrap().trim_matches('"')
}

#[test]
fn each_request_is_signed_after_its_wait_and_the_key_stays_secret() {
    let (workdir, site) = (Workdir::new(), Site::start());
    site.robots("User-agent: *\nCrawl-delay: 2").set("/", Reply::text(""));
    workdir.run("keygen").exits(0);
    let began = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
    let run = workdir.crawl(&format!("{} {SIGNED} -vvv", site.url("/")));

    let directory: Value = serde_json::from_slice(&fs::read(workdir.path(DIRECTORY)).unwrap()).unwrap();
    let times = Vec::from_iter(site.hits().iter().map(|hit| {
        let input = hit.header("signature-input").unwrap();
        let [created, expires] =
            ["created", "expires"].map(|name| parameter(input, name).parse::<u64>().unwrap());
        assert_eq!((expires - created, hit.header("signature-agent")), (60, Some("\"https://bot.example\"")));
        assert_eq!(directory["keys"][0]["kid"], parameter(input, "keyid"));
        created
    }));
    assert!(times[0] >= began && times[1] >= times[0] + 2, "{times:?}");

    let key = fs::read_to_string(workdir.path("signing-key.pem")).unwrap();
    let written = workdir.snapshot("crawl").into_values().chain([run.out.into(), run.err.into()]);
    assert!(written.into_iter().all(|bytes| !String::from_utf8_lossy(&bytes).contains(&key[52..90])));
    workdir.run("crawl --refresh").exits(1).says("--signing-key");
    workdir.crawl("--refresh --signing-key signing-key.pem");
    assert!(site.hits().len() > 2 && site.hits().iter().all(|hit| hit.header("signature").is_some()));
}

#[test]
fn keygen_overwrites_nothing() {
    let workdir = Workdir::new();
    workdir.run("keygen").exits(0).says("/.well-known/http-message-signatures-directory");
    assert_eq!(workdir.path("signing-key.pem").metadata().unwrap().permissions().mode() & 0o077, 0);
    let before = workdir.snapshot("");
    workdir.run("keygen").exits(0);
    workdir.run("keygen -o signing-key.pem").exits(2);
    workdir.run(&format!("keygen {DIRECTORY}")).exits(2).says("Ed25519");
    assert_eq!(workdir.snapshot(""), before);
}

#[test]
fn half_a_setup_is_refused_before_any_request() {
    let (workdir, site) = (Workdir::new(), Site::start());
    workdir.write("other.pem", "no key").run("keygen").exits(0);
    for (flags, advice) in [
        ("--signing-key signing-key.pem", "needs signature-agent"),
        ("--signature-agent https://bot.example", "needs signing-key"),
        ("--signing-key signing-key.pem --signature-agent bot.example", "such as https://"),
        ("--signing-key other.pem --signature-agent https://bot.example", "Ed25519"),
        ("--signing-key absent.pem --signature-agent https://bot.example", "absent.pem"),
    ] {
        workdir.run(&format!("crawl {} {flags}", site.url("/"))).exits(2).says(advice);
    }
    assert!(site.hits().is_empty());
}

#[test]
#[ignore = "needs openssl, and a Python with http-message-signatures in SIGNATURES_PYTHON"]
fn outside_a_library_verifies_both_forms_and_the_directory() {
    let python = std::env::var("SIGNATURES_PYTHON").expect("SIGNATURES_PYTHON names a Python");
    let (workdir, authority) = (Workdir::new(), Authority::new().http2());
    workdir.write("verify.py", include_str!("verify_signatures.py"));
    let verify = |messages: &[Value]| {
        let lines = String::from_iter(messages.iter().map(|message| format!("{message}\n")));
        Finished::with_input(workdir.program(&python).args(["verify.py", DIRECTORY]), lines)
    };
    let printed = workdir.run("keygen --signature-agent https://bot.example").exits(0).out;
    assert!(
        workdir
            .program("openssl")
            .args(["pkey", "-in", "signing-key.pem", "-noout"])
            .status()
            .unwrap()
            .success()
    );
    let headers = Vec::from_iter(printed.lines().filter_map(|line| line.split_once(": ")));
    let directory = json!({"url": "https://bot.example/", "headers": headers, "tag": DIRECTORY});
    assert_eq!(verify(&[directory]).exits(0).out, "1\n");

    for (form, agent) in
        [("cloudflare", "\"https://bot.example\""), ("draft", "sig1=\"https://bot.example\"")]
    {
        let sites = [Site::start(), Site::start_tls(&authority)];
        let (seeds, root) =
            (sites.each_ref().map(|site| site.url("/")).join(" "), authority.ca_file().display());
        workdir.crawl(&format!("{seeds} {SIGNED} --signature-form {form} --dir {form} --ca-file {root}"));
        let mut messages = Vec::new();
        for (site, hit) in sites.iter().flat_map(|site| site.hits().into_iter().map(move |hit| (site, hit))) {
            assert_eq!(hit.header("signature-agent"), Some(agent));
            let headers = Vec::from_iter(hit.headers());
            messages.push(json!({"url": site.url(&hit.target), "headers": headers, "tag": "web-bot-auth"}));
        }
        assert_eq!(verify(&messages).exits(0).out, "4\n");
        messages[0]["url"] = "https://other.example/".into();
        verify(&messages).exits(1).says("InvalidSignature");
    }
}
