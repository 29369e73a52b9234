use std::io::Read;

use frontier_testweb::Reply;

use crate::support::{Running, Workdir, wait_until};
use crate::{fan, leaf};

const SECRETS: [&str; 4] = ["hunter2", "YW5uOmh1bnRlcjI=", "key-123", "crumb-456"];

fn assert_no_secret(workdir: &Workdir, output: &str) {
    for (path, mut bytes) in workdir.snapshot("crawl").into_iter().chain([("output".into(), output.into())]) {
        if path.extension().is_some_and(|ending| ending == "gz") {
            let packed = std::mem::take(&mut bytes);
            flate2::read::MultiGzDecoder::new(&packed[..]).read_to_end(&mut bytes).unwrap();
        }
        let text = String::from_utf8_lossy(&bytes);
        assert!(!SECRETS.iter().any(|secret| text.contains(secret)), "{}", path.display());
    }
}

#[test]
fn secrets_reach_only_the_seeds_origin_are_never_stored_and_are_needed_again() {
    let workdir = Workdir::new();
    let site = fan(&[]);
    let other = fan(&[]);
    let sibling = site.sibling();
    site.set("/", Reply::page(["/go".to_owned(), sibling.url("/port")]))
        .set("/go", Reply::redirect(other.url("/far")));
    let cookie = |site: &frontier_testweb::Site| {
        format!("{}\tFALSE\t/\tFALSE\t0\tid\tcrumb-456\n", site.address().ip())
    };
    let added = fan(&[]);
    workdir.write("cookies.txt", cookie(&site) + &cookie(&other) + &cookie(&added));
    let secrets = "--user ann --header X-Key:key-123 --cookies cookies.txt";
    let mut command = workdir
        .command(&format!("crawl {} -vvv --delay 0 --scope any --allow-private {secrets}", site.url("/")));
    let finished = Running::of(command.env("FRONTIER_PASSWORD", "hunter2")).wait().exits(0);

    let head = &site.hits().of("/")[0].head;
    assert!(SECRETS[1..].iter().all(|secret| head.contains(secret)), "{head}");
    assert!(SECRETS.iter().all(|secret| !other.hits().of("/far")[0].head.contains(secret)));
    // As in a browser, cookies know no ports.
    assert!(SECRETS[..3].iter().all(|secret| !sibling.hits().of("/port")[0].head.contains(secret)));
    assert_no_secret(&workdir, &(finished.out + &finished.err));

    workdir.run("crawl --user a:b").exits(1).says("--cookies and --header");
    workdir.run(&format!("add {}", added.url("/"))).exits(0);
    workdir.crawl("--user ann:hunter2 --header X-Key:key-123 --cookies cookies.txt");
    assert!(SECRETS.iter().all(|secret| !added.hits().of("/")[0].head.contains(secret)));
    workdir.crawl("--forget-secrets");
    workdir.crawl("");
}

#[test]
fn a_password_in_a_seed_logs_in_and_is_not_stored() {
    let workdir = Workdir::new();
    let site = fan(&["/a"]);
    let finished = workdir.crawl(&format!("-vv {}", site.url("/").replace("://", "://ann:hunter2@")));
    assert_eq!(site.hits().of("/a")[0].header("authorization"), Some("Basic YW5uOmh1bnRlcjI="));
    assert_no_secret(&workdir, &(finished.out + &finished.err));
    workdir.run("crawl").exits(1).says("a seed with a password");
}

#[test]
fn a_proxy_comes_from_the_flag_or_the_environment_and_its_password_is_a_secret() {
    let site = fan(&[]);
    let proxy = frontier_testweb::Site::start();
    proxy.fallback(|_| leaf());
    let workdir = Workdir::new();
    let finished = workdir.crawl(&format!(
        "{} -vv --proxy {}",
        site.url("/a"),
        proxy.url("/").replace("://", "://ann:hunter2@")
    ));
    assert_eq!(
        proxy.hits().of(&site.url("/a"))[0].header("proxy-authorization"),
        Some("Basic YW5uOmh1bnRlcjI=")
    );
    assert_no_secret(&workdir, &(finished.out + &finished.err));
    workdir.run("crawl").exits(1).says("--proxy");

    for (path, flags) in [("/b", ""), ("/c", "--proxy direct")] {
        let workdir = Workdir::new();
        let mut command = workdir.command(&format!("crawl --delay 0 {} {flags}", site.url(path)));
        Running::of(command.env("http_proxy", proxy.url("/"))).wait().exits(0);
    }
    proxy.hits().assert_once(&site.url("/b"));
    assert_eq!(crate::asked(&site), ["/c"]);
}

#[test]
fn behind_a_proxy_a_429_that_the_sites_cdn_marked_is_waited_for() {
    let workdir = Workdir::new();
    let proxy = frontier_testweb::Site::start();
    let busy = Reply::status(429).header("Proxy-Status", "cdn; error=http_request_denied");
    proxy.fallback(|_| Reply::status(404)).set("http://a.test/", busy.header("Retry-After", 3600));
    workdir.run(&format!("crawl http://a.test/ --delay 0 --max-wait 1m --proxy {}", proxy.url("/")));
    proxy.hits().assert_once("http://a.test/");
    assert_eq!(workdir.logged("http://a.test/")["status"], 429);
}

#[test]
fn a_socks_proxy_is_asked_in_socks() {
    let proxy = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let workdir = Workdir::new();
    let address = proxy.local_addr().unwrap();
    let _crawl = workdir.start(&format!("crawl http://a.test/ --proxy socks5://{address}"));
    proxy.set_nonblocking(true).unwrap();
    let mut client = None;
    wait_until("it connects", || {
        client = proxy.accept().ok();
        client.is_some()
    });
    let mut version = [0];
    client.unwrap().0.read_exact(&mut version).unwrap();
    assert_eq!(version, [5]);
}

#[test]
fn a_login_that_is_given_later_takes_up_what_was_refused() {
    let workdir = Workdir::new();
    let site = fan(&[]);
    site.set_with("/", |hit| hit.header("authorization").map_or(Reply::status(401), |_| Reply::page(["/a"])));
    workdir.crawl(&site.url("/")).says("--retry-failed --user");
    workdir.crawl("--retry-failed --user ann:word");
    site.hits().assert_once("/a");
}

#[test]
fn secrets_that_a_server_echoes_in_its_headers_are_not_stored() {
    let workdir = Workdir::new();
    let site = fan(&[]);
    site.set_with("/", |hit| {
        let sent = |name| hit.header(name).unwrap_or_default();
        let reply = Reply::page(["/a"]).header("ETag", format!("\"{}\"", sent("x-key")));
        reply.header("X-Login", sent("authorization")).header("X-Debug", format!("got {}", sent("cookie")))
    });
    workdir.write("cookies.txt", format!("{}\tFALSE\t/\tFALSE\t0\tid\tcrumb-456\n", site.address().ip()));
    let secrets =
        "--user ann:hunter2 --header X-Key:key-123456 --cookies cookies.txt --header Accept:text/html";
    let finished = workdir.crawl(&format!("{} -vvv --mirror {secrets}", site.url("/")));
    site.hits().assert_once("/a");
    assert_no_secret(&workdir, &(finished.out + &finished.err));
    workdir.run("verify").exits(0);
}

#[test]
fn a_released_crawl_still_gives_its_credentials_to_its_seeds_origin_alone() {
    let workdir = Workdir::new();
    let proxy = frontier_testweb::Site::start();
    let pinned = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/0.1.0/sled");
    for (path, bytes) in workdir.snapshot(&pinned) {
        let target = workdir.path("crawl").join(path.strip_prefix(&pinned).unwrap());
        std::fs::create_dir_all(target.parent().unwrap()).unwrap();
        std::fs::write(target, bytes).unwrap();
    }
    proxy.fallback(|_| Reply::page(["http://pinned.test:81/"]));
    workdir.crawl(&format!("--max-pages none --header X-Key:key-123 --proxy {}", proxy.url("/")));
    let key_at = |url| proxy.hits().of(url)[0].header("x-key").map(String::from);
    assert_eq!(
        (key_at("http://pinned.test/a"), key_at("http://pinned.test:81/")),
        (Some("key-123".into()), None)
    );
}
