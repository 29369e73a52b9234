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

#[tokio::test]
async fn a_label_may_begin_or_end_with_a_hyphen() {
    let (authority, names) = (Authority::new().http2(), NameServer::start());
    let client = client_with(|config| {
        (config.ca_file, config.name_server) = (Some(authority.ca_file().into()), Some(names.address()));
    });
    for (issuer, host, cause) in [
        (authority.only_for("*.blog.test"), "-a-.blog.test", None),
        (authority.only_for("b-.blog.test"), "b-.blog.test", None),
        (authority.only_for("*.other.test"), "c-.blog.test", Some("only for *.other.test")),
        (authority.clone(), "d-.blog.test", Some("wrong name")),
        (Authority::new().only_for("*.blog.test"), "e-.blog.test", Some("unknown issuer")),
    ] {
        let site = Site::start_tls(&issuer);
        names.set(host, [site.address().ip()], 60);
        let result = get(&client, &format!("https://{host}:{}/", site.address().port())).await;
        match cause {
            None => assert!(
                result.is_ok() && site.hits()[0].header("host").unwrap().starts_with(host),
                "{result:?}"
            ),
            Some(cause) => assert_says(&result.unwrap_err(), cause),
        }
    }
}

/// Gives the client each file that it lacks. Returns how many that were, and the last error.
async fn complete(client: &Client, site: &Site, chain: &[Authority]) -> (usize, Option<Error>) {
    for count in 0.. {
        let error = get(client, &site.url("/")).await.err();
        let Some(url) = error.as_ref().and_then(|error| error.issuer_urls().first()) else {
            return (count, error);
        };
        assert!(!client.add_intermediates(url, b"<p>Not found"));
        let issuer = &chain[url.path()[1..].parse::<usize>().unwrap()];
        let file = if count == 1 { std::fs::read(issuer.ca_file()).unwrap() } else { issuer.der() };
        assert!(count < 9 && client.add_intermediates(url, &file));
    }
    unreachable!()
}

#[tokio::test]
async fn intermediates_complete_a_chain_only_up_to_a_trusted_root() {
    let mut chain = vec![Authority::new()];
    (1..=4).for_each(|at| chain.push(chain[at - 1].intermediate(&format!("http://ca.test/{at}"))));
    let stranger = Authority::new();
    for (root, issuer, downloads, cause) in [
        (&chain[0], chain[1].clone(), 1, None),
        (&chain[0], chain[3].clone(), 3, None),
        (&chain[0], chain[4].clone(), 3, Some("unknown issuer")),
        (&stranger, chain[1].clone(), 1, Some("unknown issuer")),
        (&chain[0], chain[1].misnamed(), 0, Some("wrong name")),
        (&chain[0], chain[1].expired(), 0, Some("expired on 2001-01-01")),
    ] {
        let site = Site::start_tls(&issuer);
        let (count, error) = complete(&trusting(root), &site, &chain).await;
        assert_eq!(
            (count, error.is_none(), site.hits().len()),
            (downloads, cause.is_none(), cause.is_none().into())
        );
        error.zip(cause).inspect(|(error, cause)| assert_says(error, cause));
    }
}

#[tokio::test]
async fn a_downloaded_root_is_not_trusted() {
    let chain = [Authority::new()];
    let (site, client) =
        (Site::start_tls(&chain[0].intermediate("http://ca.test/")), trusting(&Authority::new()));
    let forger = chain[0].intermediate("http://ca.test/");
    let bundle = [&forger, &chain[0]].map(|it| std::fs::read(it.ca_file()).unwrap()).concat();
    let forged = Site::start_tls(&forger);
    assert!(client.add_intermediates(&"http://ca.test/".parse().unwrap(), &bundle));
    for site in [site, forged] {
        assert_eq!(get(&client, &site.url("/")).await.unwrap_err().kind(), ErrorKind::Untrusted);
    }
}
