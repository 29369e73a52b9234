//! Which connections are kept, and how many.

use frontier_fetch::ErrorKind;
use frontier_testweb::Hits;
use tokio::task::JoinSet;

use super::*;

/// The connections that two requests in a row came on.
async fn two_requests(reply: Reply) -> Vec<usize> {
    let (site, client) = (serving(reply), client());
    for _ in 0..2 {
        get(&client, &site.url("/")).await.unwrap();
    }
    connections(&site)
}

#[tokio::test]
async fn a_sound_connection_is_used_again() {
    for reply in [
        Reply::text("ok"),
        Reply::text("ok").chunked(1),
        Reply::text("x".repeat(1000)).chunked(1),
        Reply::text("x".repeat(1 << 20)).repeated(5),
        Reply::status(304),
        Reply::redirect("/elsewhere"),
        Reply::raw("HTTP/1.0 200 OK\r\nConnection: keep-alive\r\nContent-Length: 0\r\n\r\n").then_keep(),
    ] {
        assert_eq!(two_requests(reply.clone()).await, [0, 0], "{reply:.200?}");
    }
}

#[tokio::test]
async fn a_doubtful_connection_is_not() {
    for reply in [
        Reply::text("ok").header("Connection", "close"),
        Reply::text("ok").header("Keep-Alive", "timeout=0, max=5"),
        Reply::text("okHTTP/1.1 200 OK\r\n\r\n").header("Content-Length", 2),
        Reply::text("ok").chunked(1).header("Content-Length", 2),
        Reply::text("ok").with_status(304),
        Reply::raw("HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n").then_keep(),
    ] {
        assert_eq!(two_requests(reply.clone()).await, [0, 1], "{reply:?}");
    }
}

#[tokio::test]
async fn a_connection_closed_while_idle_costs_no_request() {
    let (site, client) = (serving(Reply::text("ok").then_close()), client());
    for _ in 0..2 {
        get(&client, &site.url("/")).await.unwrap();
        tokio::time::sleep(BRIEF / 2).await;
    }
    assert_eq!(connections(&site), [0, 1]);
}

#[tokio::test]
async fn a_kept_connection_that_ends_unanswered_is_stale_and_nothing_is_resent() {
    for ending in [Reply::hang_up(), Reply::reset()] {
        let (site, client) = (Site::start(), client());
        site.set_each("/", [Reply::text("first"), ending, Reply::text("third")]);
        get(&client, &site.url("/")).await.unwrap();
        assert_eq!(get(&client, &site.url("/")).await.unwrap_err().kind(), ErrorKind::Stale);
        assert_eq!(connections(&site), [0, 0]);
        assert_eq!(text(&get(&client, &site.url("/")).await.unwrap()), "third");
    }
}

#[tokio::test]
async fn a_late_hang_up_on_a_kept_connection_is_the_servers() {
    let (site, client) = (serving(Reply::text("ok")), client_with(|_| ()));
    site.set("/late", Reply::hang_up().delay(std::time::Duration::from_millis(2100)));
    get(&client, &site.url("/")).await.unwrap();
    assert_eq!(get(&client, &site.url("/late")).await.unwrap_err().kind(), ErrorKind::Exchange);
    assert_eq!(connections(&site), [0, 0]);
}

#[tokio::test]
async fn the_newest_idle_connection_makes_room_while_the_others_are_fresh() {
    let sites = [(); 3].map(|()| serving(Reply::text("ok")));
    let client = client_with(|config| config.max_sockets = 2);
    for index in [0, 1, 0, 2, 0, 1] {
        get(&client, &sites[index].url("/")).await.unwrap();
    }
    assert_eq!(sites.each_ref().map(connections), [vec![0, 0, 1], vec![0, 0], vec![0]]);
}

#[tokio::test]
async fn exchanges_past_the_cap_wait_their_turn() {
    let sites = [(); 4].map(|()| serving(Reply::text("ok").delay(BRIEF / 10)));
    let client = client_with(|config| config.max_sockets = 3);
    let mut exchanges = JoinSet::new();
    for site in sites.iter().cycle().take(12) {
        let (client, url) = (client.clone(), site.url("/"));
        exchanges.spawn(async move { get(&client, &url).await.unwrap() });
    }
    exchanges.join_all().await;
    let hits: Hits = sites.iter().flat_map(Site::hits).collect();
    assert!(hits.len() == 12 && hits.most_at_once() <= 3, "{hits:?}");
}

#[tokio::test]
async fn a_dropped_exchange_gives_its_place_back() {
    let (site, client) = (serving(Reply::text("ok")), client_with(|config| config.max_sockets = 1));
    site.set("/silent", Reply::silent());
    assert!(tokio::time::timeout(BRIEF, get(&client, &site.url("/silent"))).await.is_err());
    assert_eq!(text(&get(&client, &site.url("/")).await.unwrap()), "ok");
    assert_eq!(connections(&site), [0, 1]);
}
