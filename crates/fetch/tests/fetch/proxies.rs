//! HTTP and SOCKS5 proxies: small ones that lead to one site, and a real one.

use std::io;
use std::net::SocketAddr;
use std::process::{Child, Command, Stdio};

use frontier_fetch::{ErrorKind, Proxy};
use frontier_testweb::{Authority, NameServer};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;

use super::*;

fn through(proxy: String, authority: &Authority, names: &NameServer) -> Client {
    client_with(|config| {
        config.proxy = Proxy::Url(proxy);
        config.ca_file = Some(authority.ca_file().into());
        config.name_server = Some(names.address());
    })
}

#[derive(Clone, Copy)]
enum Tunnel {
    Connect,
    Socks5,
}

/// Tunnels one connection to `site`. The task's result is what the client asked for.
async fn tunnel(kind: Tunnel, site: SocketAddr) -> (SocketAddr, JoinHandle<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let task = tokio::spawn(async move {
        let (mut client, _) = listener.accept().await.unwrap();
        let asked = match kind {
            Tunnel::Connect => accept_connect(&mut client).await,
            Tunnel::Socks5 => accept_socks5(&mut client).await,
        };
        let mut site = TcpStream::connect(site).await.unwrap();
        tokio::spawn(async move { tokio::io::copy_bidirectional(&mut client, &mut site).await });
        asked.unwrap()
    });
    (address, task)
}

async fn accept_connect(client: &mut TcpStream) -> io::Result<String> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        head.push(client.read_u8().await?.into());
    }
    client.write_all(b"HTTP/1.0 200 Connection established\r\n\r\n").await?;
    Ok(head)
}

/// RFC 1928 with the login of RFC 1929, for a target given by name.
async fn accept_socks5(client: &mut TcpStream) -> io::Result<String> {
    async fn counted(client: &mut TcpStream, skipped: usize) -> io::Result<String> {
        client.read_exact(&mut vec![0; skipped]).await?;
        let mut bytes = vec![0; client.read_u8().await?.into()];
        client.read_exact(&mut bytes).await?;
        Ok(String::from_utf8_lossy(&bytes).into())
    }
    counted(client, 1).await?;
    client.write_all(&[5, 2]).await?;
    let (user, password) = (counted(client, 1).await?, counted(client, 0).await?);
    client.write_all(&[1, 0]).await?;
    let (host, port) = (counted(client, 4).await?, client.read_u16().await?);
    client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).await?;
    Ok(format!("{user} {password} {host} {port}"))
}

#[tokio::test]
async fn a_tunnel_carries_the_name_and_keeps_the_login_from_the_site() {
    let (authority, names) = (Authority::new(), NameServer::start());
    let (http2, mut streams) = (authority.http2(), 0);
    let connect =
        "CONNECT a.test:443 HTTP/1.1\r\nHost: a.test:443\r\nProxy-Authorization: Basic bWU6cEBzcw==\r\n\r\n";
    for (kind, scheme, site, url, expected) in [
        (Tunnel::Connect, "http", Site::start_tls(&authority), "https://a.test/", connect),
        (Tunnel::Socks5, "socks5", Site::start_tls(&authority), "https://a.test/", "me p@ss a.test 443"),
        (Tunnel::Connect, "http", Site::start_tls(&http2), "https://a.test/", connect),
        (Tunnel::Socks5, "socks5", Site::start_tls(&http2), "https://a.test/", "me p@ss a.test 443"),
        (Tunnel::Socks5, "socks5h", Site::start(), "http://a.test/", "me p@ss a.test 80"),
    ] {
        site.set("/", Reply::text("ok"));
        let (address, asked) = tunnel(kind, site.address()).await;
        let client = through(format!("{scheme}://me:p%40ss@{address}"), &authority, &names);
        for _ in 0..2 {
            let exchange = get(&client, url).await.unwrap();
            assert_eq!((&*text(&exchange), exchange.address), ("ok", None));
        }
        assert_eq!(asked.await.unwrap(), expected);
        assert_eq!(site.hits()[0].header("proxy-authorization"), None);
        streams += site.hits().iter().filter(|hit| hit.stream.is_some()).count();
    }
    assert_eq!(streams, 4);
    assert_eq!(names.question_count(), 0);
}

#[tokio::test]
async fn plain_http_is_handed_to_the_proxy_whole() {
    let (authority, names) = (Authority::new(), NameServer::start());
    for proxy in [Site::start(), Site::start_tls(&authority), Site::start_tls(&authority.http2())] {
        let client = through(proxy.url("").replace("//", "//me:p%40ss@"), &authority, &names);
        let exchange = get(&client, "http://a.test:81/b?c").await.unwrap();
        let hit = &proxy.hits()[0];
        assert_eq!(
            (&*hit.target, hit.header("proxy-authorization")),
            ("http://a.test:81/b?c", Some("Basic bWU6cEBzcw=="))
        );
        assert!(!format!("{exchange:?}").contains("bWU6"), "{exchange:?}");

        let guarded = client.route(&proxy.url("/").parse().unwrap(), Reach::Public).await;
        assert_eq!(guarded.unwrap_err().kind(), ErrorKind::Guarded);
    }
}

#[tokio::test]
async fn trouble_with_the_proxy_is_never_taken_for_the_sites_answer() {
    let (authority, names) = (Authority::new(), NameServer::start());
    let (strict, mute) = (serving(Reply::status(407)), serving(Reply::hang_up()));
    let denying = serving(Reply::status(403).header("Proxy-Status", "gate; error=http_request_denied"));
    for (proxy, url, cause) in [
        (denying.address().to_string(), "http://a.test/", "refused with status 403"),
        (strict.address().to_string(), "http://a.test/", "check the user and password"),
        (strict.address().to_string(), "https://a.test/", "check the user and password"),
        (mute.address().to_string(), "https://a.test/", "no complete answer"),
        ("missing.test".into(), "http://a.test/", "missing.test does not exist"),
    ] {
        let error = get(&through(format!("me:hunter2@{proxy}"), &authority, &names), url).await.unwrap_err();
        assert_says(&error, cause);
        assert!(
            error.kind() == ErrorKind::Unreachable && !format!("{error:?}").contains("hunter2"),
            "{error:?}"
        );
    }
}

#[tokio::test]
async fn the_marks_of_a_sites_cdn_do_not_make_its_answer_the_proxys() {
    let (authority, names) = (Authority::new(), NameServer::start());
    for (status, proxy_status, waits, is_the_sites) in [
        (429, "cdn; error=http_request_denied", false, true),
        (503, "cdn; error=connection_limit_reached", true, true),
        (403, "cdn; error=http_request_denied, gate", false, true),
        (404, "cdn; error=http_response_incomplete; received-status=404", false, true),
        (404, r#"cdn; details="a \"; error=no\"""#, false, true),
        (403, r#"cdn, gate; error=http_request_denied; details="no, never""#, false, false),
        (403, "gate; error=http_request_denied", true, false),
        (502, "gate; error=connection_refused", false, false),
    ] {
        let reply = Reply::status(status).header("Proxy-Status", proxy_status);
        let proxy = serving(if waits { reply.header("Retry-After", 5) } else { reply });
        let result = get(&through(proxy.address().to_string(), &authority, &names), "http://a.test/").await;
        assert_eq!(result.is_ok(), is_the_sites, "{status} {proxy_status}");
    }
}

struct Tinyproxy {
    process: Child,
    address: SocketAddr,
    _settings: tempfile::NamedTempFile,
}

impl Tinyproxy {
    async fn start() -> Self {
        let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let settings = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(
            &settings,
            format!("Listen 127.0.0.1\nPort {}\nBasicAuth me secret\n", address.port()),
        )
        .unwrap();
        let process =
            Command::new("tinyproxy").arg("-d").arg("-c").arg(settings.path()).stdout(Stdio::null()).spawn();
        let proxy = Self { process: process.expect("tinyproxy on the PATH"), address, _settings: settings };
        for _ in 0..200 {
            if TcpStream::connect(address).await.is_ok() {
                return proxy;
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        panic!("tinyproxy did not start");
    }
}

impl Drop for Tinyproxy {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

#[tokio::test]
#[ignore = "needs tinyproxy"]
async fn outside_tinyproxy_forwards_and_tunnels() {
    let (authority, names, proxy) = (Authority::new(), NameServer::start(), Tinyproxy::start().await);
    let client = through(format!("http://me:secret@{}", proxy.address), &authority, &names);
    for (site, forwarded) in [(Site::start(), true), (Site::start_tls(&authority), false)] {
        site.set("/", Reply::text("ok").gzip().chunked(5));
        for _ in 0..5 {
            // It closes each forwarded connection unannounced.
            let exchange = match get(&client, &site.url("/")).await {
                Err(error) if error.kind() == ErrorKind::Stale => get(&client, &site.url("/")).await,
                result => result,
            };
            assert_eq!(text(&exchange.unwrap()), "ok");
        }
        let hits = site.hits();
        assert_eq!((hits.len(), hits[0].header("via").is_some()), (5, forwarded));
        assert_eq!(hits[0].header("proxy-authorization"), None);
    }
}

#[tokio::test]
#[ignore = "needs tinyproxy"]
async fn outside_tinyproxy_refuses_a_bad_login() {
    let (authority, names, proxy) = (Authority::new(), NameServer::start(), Tinyproxy::start().await);
    for site in [Site::start(), Site::start_tls(&authority)] {
        for login in ["", "me:wrong@"] {
            let client = through(format!("http://{login}{}", proxy.address), &authority, &names);
            assert_says(&get(&client, &site.url("/")).await.unwrap_err(), "check the user and password");
        }
        assert!(site.hits().is_empty());
    }
}
