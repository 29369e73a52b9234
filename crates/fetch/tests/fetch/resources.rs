//! Bounds on memory and open files. Each test runs its client in a process of its own.

use std::process::Command;

use frontier_fetch::{Cut, ErrorKind};
use frontier_testweb::{Farm, NameServer};
use tokio::task::JoinSet;

use super::*;

const URLS: &str = "FRONTIER_FETCH_TEST_URLS";

/// In the test's first process: starts the farm, runs the test again and returns `None`.
/// In the second: returns a URL on each host.
fn in_own_process(farm: impl FnOnce() -> Farm) -> Option<Vec<String>> {
    if let Ok(urls) = std::env::var(URLS) {
        return Some(urls.split(' ').map(String::from).collect());
    }
    let farm = farm();
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "--nocapture", std::thread::current().name().unwrap()])
        .env(URLS, Vec::from_iter(farm.urls("/")).join(" "))
        .output()
        .unwrap();
    eprint!("{}", String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success() && farm.hit_count() > 0);
    None
}

/// Fetches all at once, and drops each body as it ends.
async fn fetch_all(client: Client, urls: Vec<String>, max_body: u64) -> Vec<Result<Option<Cut>, Error>> {
    let mut exchanges = JoinSet::new();
    for url in urls {
        let (client, mut request) = (client.clone(), request(&url));
        request.max_body = max_body;
        exchanges.spawn(async move { send(&client, request).await.map(|exchange| exchange.cut) });
    }
    exchanges.join_all().await
}

fn peak_mebibytes() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let peak = status.split_whitespace().skip_while(|word| *word != "VmHWM:").nth(1).unwrap();
    let peak = peak.parse::<u64>().unwrap() >> 10;
    eprintln!("peak memory: {peak} MiB");
    peak
}

#[tokio::test]
async fn a_download_takes_far_less_memory_than_its_size() {
    let video = || Farm::builder(1).start(|_, _| Reply::bytes("video/mp4", vec![7; 1 << 20]).repeated(200));
    let Some(urls) = in_own_process(video) else { return };
    assert_eq!(get(&client(), &urls[0]).await.unwrap().body.len(), 200 << 20);
    assert!(peak_mebibytes() < 40);
}

#[tokio::test]
async fn hundreds_of_hostile_servers_at_once_fit_in_bounded_memory() {
    let hostile = [
        Reply::endless(),
        Reply::endless().header("X", "y".repeat(250_000)),
        Reply::text("x".repeat(1 << 20)).header("Content-Length", 4 << 20).then_stall(),
        Reply::raw(format!("HTTP/1.1 200 OK\r\nX: {}", "y".repeat(250_000))).then_stall(),
    ];
    let farm = || Farm::builder(256).start(move |host, _| hostile[host % hostile.len()].clone());
    let Some(urls) = in_own_process(farm) else { return };
    let client = client_with(|config| config.stall_timeout = 4 * BRIEF);
    assert!(fetch_all(client, urls, 2 << 20).await.iter().all(|ending| !matches!(ending, Ok(None))));
    assert!(peak_mebibytes() < 200);
}

#[tokio::test]
async fn thousands_of_hosts_fit_in_256_open_files() {
    let farm = || Farm::builder(2000).latency(BRIEF / 50).start(|_, _| Reply::text("ok"));
    let Some(urls) = in_own_process(farm) else { return };
    rlimit::Resource::NOFILE.set(256, 256).unwrap();
    assert_eq!([0, 10, 256].map(frontier_fetch::affordable_exchanges), [1, 10, 52]);
    let names = NameServer::start();
    let by_name = |(number, url): (usize, &String)| {
        let (name, address) = (format!("h{number}.test"), request(url).url.socket_addrs(|| None).unwrap()[0]);
        names.set(&name, [address.ip()], 60);
        format!("http://{name}:{}/", address.port())
    };
    let urls = urls.iter().enumerate().map(by_name).collect();
    let client = client_with(|config| config.name_server = Some(names.address()));
    for ending in fetch_all(client, urls, u64::MAX).await {
        assert_eq!(ending.unwrap(), None);
    }
}

#[tokio::test]
async fn running_out_of_files_is_our_fault_and_frees_idle_sockets() {
    let Some(urls) = in_own_process(|| Farm::builder(2).start(|_, _| Reply::text("ok"))) else { return };
    rlimit::Resource::NOFILE.set(256, 256).unwrap();
    let client = client();
    get(&client, &urls[0]).await.unwrap();
    let _all_the_rest = Vec::from_iter(std::iter::from_fn(|| tempfile::tempfile().ok()));
    assert_eq!(get(&client, &urls[1]).await.unwrap_err().kind(), ErrorKind::Local);
    assert_eq!(text(&get(&client, &urls[1]).await.unwrap()), "ok");
}
