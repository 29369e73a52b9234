//! Certificates, good and bad.

use frontier_fetch::ErrorKind;
use frontier_testweb::{Authority, NameServer};

use super::*;

fn trusting(authority: &Authority) -> Client {
    client_with(|config| config.ca_file = Some(authority.ca_file().into()))
}

#[tokio::test]
async fn a_trusted_site_is_fetched_by_name_or_address_on_kept_connections() {
    let (authority, names) = (Authority::new(), NameServer::start());
    let site = Site::start_tls(&authority);
    site.set("/", Reply::text("x".repeat(100_000)));
    names.set("a.test", [site.address().ip()], 60);
    let client = client_with(|config| {
        (config.ca_file, config.name_server) = (Some(authority.ca_file().into()), Some(names.address()));
    });
    let by_name = |name| format!("https://{name}:{}/", site.address().port());
    for url in [site.url("/"), by_name("a.test"), site.url("/"), by_name("a.test."), by_name("a.test")] {
        let exchange = get(&client, &url).await.unwrap();
        assert!(exchange.body.len() == 100_000 && exchange.response_head.starts_with(b"HTTP/1.1 200"));
    }
    assert_eq!(connections(&site), [0, 1, 0, 2, 1]);
}

#[tokio::test]
async fn a_bad_certificate_gets_no_request() {
    let authority = Authority::new();
    let client = trusting(&authority);
    for (issuer, kind, cause) in [
        (Authority::new(), ErrorKind::Untrusted, "not signed by a trusted authority"),
        (authority.expired(), ErrorKind::Tls, "expired"),
        (authority.misnamed(), ErrorKind::Tls, "not valid for name"),
    ] {
        let site = Site::start_tls(&issuer);
        let error = get(&client, &site.url("/")).await.unwrap_err();
        assert_says(&error, cause);
        assert!(error.kind() == kind && site.hits().is_empty());
    }
}

#[tokio::test]
async fn a_handshake_that_is_never_answered_times_out() {
    let authority = Authority::new();
    let client = client_with(|config| {
        (config.ca_file, config.stall_timeout) = (Some(authority.ca_file().into()), BRIEF)
    });
    let mute = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}/", mute.local_addr().unwrap());
    assert_says(&get(&client, &url).await.unwrap_err(), "timed out");
}

#[test]
fn a_ca_file_with_no_certificate_is_refused_by_name() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "not a certificate").unwrap();
    for path in [file.path(), "no-such-file.pem".as_ref()] {
        assert_says(
            &try_client(|config| config.ca_file = Some(path.into())).unwrap_err(),
            path.to_str().unwrap(),
        );
    }
}

#[tokio::test]
async fn a_port_that_speaks_plain_http_is_named_as_one() {
    let plain = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}/", plain.local_addr().unwrap());
    let server = std::thread::spawn(move || {
        let mut socket = plain.accept().unwrap().0;
        std::io::Write::write_all(&mut socket, b"HTTP/1.1 400 Bad Request\r\n\r\n").map(|()| socket)
    });
    assert_says(&get(&trusting(&Authority::new()), &url).await.unwrap_err(), "try http://");
    server.join().unwrap().unwrap();
}
