//! Servers and certificates that only OpenSSL still makes.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use super::*;

const ROOT: &str = "req -x509 -nodes -subj /CN=root -keyout root.key -out root.pem -newkey";
const LEAF: &str = "req -x509 -nodes -subj /CN=leaf -keyout leaf.key -out leaf.pem \
                    -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1";
const BY_ROOT: &str = "-CA root.pem -CAkey root.key -newkey";
const P256: &str = "ec -pkeyopt ec_paramgen_curve:P-256";
const P521: &str = "ec -pkeyopt ec_paramgen_curve:P-521";

/// `openssl s_server` with `leaf.pem`, and a client that trusts `root.pem`.
struct Server {
    child: Child,
    url: String,
    client: Client,
    folder: TempDir,
}

impl Server {
    fn start(steps: &[String], flags: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let openssl = |line: &str| {
            let mut command = Command::new("openssl");
            command.args(line.split_whitespace()).current_dir(&folder).stdin(Stdio::null());
            command
        };
        for step in steps {
            let output = openssl(step).output().expect("openssl is installed");
            assert!(output.status.success(), "{step}: {output:?}");
        }
        let line = format!("s_server -www -accept 127.0.0.1:0 -cert leaf.pem -key leaf.key {flags}");
        let mut child = openssl(&line).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
        let url = lines
            .find_map(|line| Some(format!("https://{}/", line.unwrap().strip_prefix("ACCEPT ")?)))
            .unwrap();
        let client = client_with(|config| config.ca_file = Some(folder.path().join("root.pem")));
        Self { child, url, client, folder }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

#[tokio::test]
#[ignore = "needs openssl"]
async fn outside_each_tls_failure_names_its_cause() {
    for (root, leaf, flags, cause) in [
        (P256, "rsa:2048", "-tls1_2 -cipher ECDHE-RSA-AES128-SHA", "only old ones (CBC"),
        (P256, "rsa:2048", "-tls1_2 -cipher AES128-GCM-SHA256", "RSA key exchange"),
        (P256, "rsa:2048", "-tls1 -cipher DEFAULT:@SECLEVEL=0", "only old protocols"),
        (P256, "rsa:1024", "-cipher DEFAULT:@SECLEVEL=0", "an RSA key of only 1024 bits"),
        ("rsa:2048", "rsa:2048 -sha1", "-cipher DEFAULT:@SECLEVEL=0", "a SHA-1 signature"),
        (P256, P521, "-tls1_3", "a P-521 key"),
        (P256, P521, "-tls1_2", "a P-521 key"),
        (P521, P256, "", "a P-521 key"),
        (P256, "rsa-pss", "", "an RSA-PSS key"),
    ] {
        let server = Server::start(&[format!("{ROOT} {root}"), format!("{LEAF} {BY_ROOT} {leaf}")], flags);
        assert_says(&get(&server.client, &server.url).await.unwrap_err(), cause);
    }
}

#[tokio::test]
#[ignore = "needs openssl"]
async fn outside_a_self_signed_certificate_is_trusted_however_it_was_made() {
    let request = "req -nodes -subj /CN=127.0.0.1 -keyout leaf.key -newkey rsa:2048";
    let version_1 = ["x509 -req -in request -signkey leaf.key -out leaf.pem".into()];
    for steps in [
        vec![format!("{request} -x509 -out leaf.pem")],
        vec![format!("{LEAF} -newkey {P256}")],
        [&[format!("{request} -out request")], version_1.as_slice()].concat(),
    ] {
        for flags in ["-tls1_2", "-tls1_3"] {
            let server = Server::start(
                &[steps.clone(), vec!["x509 -in leaf.pem -out root.pem".into()]].concat(),
                flags,
            );
            assert_eq!(get(&server.client, &server.url).await.unwrap().status, 200, "{steps:?}");
            let other = frontier_testweb::Authority::new();
            let stranger = client_with(|config| config.ca_file = Some(other.ca_file().into()));
            assert_says(&get(&stranger, &server.url).await.unwrap_err(), "self-signed");
        }
    }
}

#[tokio::test]
#[ignore = "needs openssl"]
async fn outside_an_intermediate_may_come_in_pkcs7() {
    let named =
        "-addext authorityInfoAccess=caIssuers;URI:ldap://ca.test/,caIssuers;URI:http://ca.test/a.p7c";
    let steps = [
        format!("{ROOT} {P256}"),
        format!("req -x509 -nodes -subj /CN=middle -keyout middle.key -out middle.pem {BY_ROOT} {P256}"),
        format!("{LEAF} {named} -CA middle.pem -CAkey middle.key -newkey {P256}"),
        "crl2pkcs7 -nocrl -certfile root.pem -certfile middle.pem -outform DER -out a.p7c".into(),
    ];
    let Server { client, url, folder, .. } = &Server::start(&steps, "");
    let error = get(client, url).await.unwrap_err();
    assert_eq!(error.issuer_urls(), ["http://ca.test/a.p7c".parse().unwrap()]);
    assert!(
        client
            .add_intermediates(&error.issuer_urls()[0], &std::fs::read(folder.path().join("a.p7c")).unwrap())
    );
    get(client, url).await.unwrap();
}
