//! Names, and the guard on where they lead.

use std::net::IpAddr;

use frontier_fetch::ErrorKind;
use frontier_testweb::NameServer;

use super::*;

fn asking(names: &NameServer) -> Client {
    client_with(|config| config.name_server = Some(names.address()))
}

fn named(name: &str, site: &Site) -> String {
    format!("http://{name}:{}/", site.address().port())
}

async fn refusal(client: &Client, url: &str, reach: Reach) -> ErrorKind {
    client.route(&url.parse().unwrap(), reach).await.expect_err(url).kind()
}

#[tokio::test]
async fn no_spelling_of_loopback_gets_a_public_route() {
    let names = NameServer::start();
    let client = asking(&names);
    let spellings = "127.0.0.1 127.1 127.0.0.1. 2130706433 0x7f000001 0177.0.0.01 0x7f.1 %31%32%37.0.0.1 １２７。０。０。１
        [::1] [0:0:0:0:0:0:0:1] [::ffff:127.0.0.1] [::ffff:7f00:1] [::127.0.0.1] localhost LOCALHOST. a.localhost";
    for host in spellings.split_whitespace() {
        assert_eq!(
            refusal(&client, &format!("http://{host}/"), Reach::Public).await,
            ErrorKind::Guarded,
            "{host}"
        );
    }
    assert_eq!(names.question_count(), 0);
}

#[tokio::test]
async fn a_name_is_judged_by_its_addresses_even_with_a_connection_kept() {
    let (site, names) = (serving(Reply::text("ok")), NameServer::start());
    let mapped: IpAddr = format!("::ffff:{}", site.address().ip()).parse().unwrap();
    names.set("four.test", [site.address().ip()], 60).set("six.test", [mapped], 60);
    let client = asking(&names);
    get(&client, &named("four.test", &site)).await.unwrap();
    for name in ["four.test", "six.test"] {
        assert_eq!(refusal(&client, &named(name, &site), Reach::Public).await, ErrorKind::Guarded);
    }
    assert_eq!(site.hits().len(), 1);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn an_answer_that_changes_after_the_check_leads_nowhere_new() {
    let farm = frontier_testweb::Farm::builder(2).start(|host, _| Reply::text(host.to_string()));
    let [first, second] =
        [0, 1].map(|host| request(&farm.url(host, "/")).url.socket_addrs(|| None).unwrap()[0]);
    let names = NameServer::start();
    let (client, request) = (asking(&names), request(&format!("http://a.test:{}/", first.port())));

    names.set("a.test", [first.ip()], 0);
    let route = client.route(&request.url, Reach::Any).await.unwrap();
    names.set("a.test", [second.ip()], 0);
    assert_eq!(text(&client.fetch(route, request.clone()).await.unwrap()), "0");
    // The connection that was kept does not serve a route that leaves its address out.
    assert_eq!(text(&send(&client, request).await.unwrap()), "1");
}

#[tokio::test]
async fn a_name_is_looked_up_once() {
    let (site, names) = (serving(Reply::text("ok")), NameServer::start());
    names.set("odd_name-.test", [site.address().ip()], 60);
    let client = asking(&names);
    for _ in 0..3 {
        get(&client, &named("odd_name-.test", &site)).await.unwrap();
    }
    assert_eq!(names.question_count(), 2, "one for each family");
    assert!(site.hits()[0].header("host").unwrap().starts_with("odd_name-.test:"));
}

#[tokio::test]
async fn a_name_that_does_not_exist_differs_from_dns_trouble() {
    let names = NameServer::start();
    names.fail("broken.test").set("bare.test", [], 60);
    let client = asking(&names);
    for (name, kind) in [
        ("missing.test", ErrorKind::NoSuchName),
        (&format!("{}.test", "x".repeat(64)), ErrorKind::NoSuchName),
        ("a..test", ErrorKind::NoSuchName),
        ("broken.test", ErrorKind::Unreachable),
        ("bare.test", ErrorKind::Unreachable),
    ] {
        assert_eq!(refusal(&client, &format!("http://{name}/"), Reach::Any).await, kind, "{name}");
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_dead_address_gives_way_to_the_next() {
    let (site, names) = (serving(Reply::text("ok")), NameServer::start());
    // Bound but not listening, so it refuses.
    let dead = tokio::net::TcpSocket::new_v4().unwrap();
    dead.bind(([127, 2, 0, 1], site.address().port()).into()).unwrap();
    let dead = dead.local_addr().unwrap();
    names.set("a.test", [dead.ip(), site.address().ip()], 60);
    let (client, url) = (asking(&names), named("a.test", &site));

    assert_eq!(get(&client, &url).await.unwrap().address, Some(site.address().ip()));
    let route = client.route(&url.parse().unwrap(), Reach::Any).await.unwrap();
    assert_eq!(route.address(), Some(site.address().ip()));
    assert_eq!(get(&client, &format!("http://{dead}/")).await.unwrap_err().kind(), ErrorKind::Unreachable);
}

#[tokio::test]
async fn hundreds_of_names_resolve_at_once() {
    let names = NameServer::start();
    let (client, mut lookups) = (asking(&names), tokio::task::JoinSet::new());
    for number in 0..600 {
        names.set(&format!("h{number}.test"), [[127, 0, 0, 1].into()], 60);
        let (client, url) = (client.clone(), format!("http://h{number}.test/").parse().unwrap());
        lookups.spawn(async move { client.route(&url, Reach::Any).await });
    }
    assert!(lookups.join_all().await.into_iter().all(|route| route.unwrap().address().is_some()));
}

#[tokio::test]
async fn a_lookup_of_which_one_half_failed_is_not_cached() {
    let (site, names) = (serving(Reply::text("ok")), NameServer::start());
    names.set("a.test", [site.address().ip(), "::1".parse().unwrap()], 3600).fail_for_ipv4(true);
    let (client, url) = (asking(&names), named("a.test", &site).parse().unwrap());
    assert!(client.route(&url, Reach::Any).await.unwrap().address().unwrap().is_ipv6());
    assert_eq!(refusal(&client, "http://missing.test/", Reach::Any).await, ErrorKind::Unreachable);
    names.fail_for_ipv4(false);
    assert_eq!(client.route(&url, Reach::Any).await.unwrap().address(), Some(site.address().ip()));
}

#[tokio::test]
async fn a_lookup_goes_on_without_its_caller_and_keeps_its_result_for_one() {
    let names = NameServer::start();
    let client = asking(&names);
    assert!(client.prefetch(&"http://a.silent.test/".parse().unwrap(), Duration::ZERO).await.is_some());
    assert!(client.prefetch(&"http://late.test/".parse().unwrap(), Duration::from_secs(600)).await.is_none());
    names.set("late.test", [[127, 0, 0, 1].into()], 60);
    assert_eq!(refusal(&client, "http://late.test/", Reach::Any).await, ErrorKind::NoSuchName);
    client.route(&"http://late.test/".parse().unwrap(), Reach::Any).await.unwrap();
}
