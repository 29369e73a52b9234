//! A certificate authority that lives for one test.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use rcgen::{BasicConstraints, Certificate, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::ServerConfig;
use rustls::pki_types::PrivateKeyDer;
use tempfile::NamedTempFile;

use crate::lock;

/// A local certificate authority. Its sites get a certificate for whichever name they are asked by.
#[derive(Clone)]
pub struct Authority {
    root: Arc<Root>,
    flaw: Option<Flaw>,
    http2: bool,
    issued: Arc<Mutex<HashMap<String, Arc<ServerConfig>>>>,
}

struct Root {
    issuer: CertifiedIssuer<'static, KeyPair>,
    file: NamedTempFile,
}

#[derive(Clone, Copy)]
enum Flaw {
    Expired,
    Misnamed,
}

impl Authority {
    /// A new authority, which nobody trusts yet.
    pub fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let file = NamedTempFile::with_suffix(".pem").expect("a temporary file");
        // No two authorities share a name, or one's certificates would look forged to the other's clients.
        params
            .distinguished_name
            .push(DnType::CommonName, file.path().file_name().unwrap_or_default().to_string_lossy());
        let issuer = CertifiedIssuer::self_signed(params, new_key()).expect("a root certificate");
        std::fs::write(&file, issuer.pem()).expect("room for the root certificate");
        Self { root: Arc::new(Root { issuer, file }), flaw: None, http2: false, issued: Arc::default() }
    }

    /// The root certificate as a PEM file, for `--ca-file`.
    pub fn ca_file(&self) -> &Path {
        self.root.file.path()
    }

    /// The same authority, issuing certificates that ran out long ago.
    pub fn expired(&self) -> Self {
        self.flawed(Flaw::Expired)
    }

    /// The same authority, issuing certificates for the wrong name.
    pub fn misnamed(&self) -> Self {
        self.flawed(Flaw::Misnamed)
    }

    /// The same authority, whose sites offer HTTP/2 before HTTP/1.1.
    pub fn http2(&self) -> Self {
        Self { http2: true, issued: Arc::default(), ..self.clone() }
    }

    fn flawed(&self, flaw: Flaw) -> Self {
        Self { flaw: Some(flaw), issued: Arc::default(), ..self.clone() }
    }

    pub(crate) fn certify(&self, name: String) -> Arc<ServerConfig> {
        lock(&self.issued).entry(name).or_insert_with_key(|name| Arc::new(self.issue(name))).clone()
    }

    pub(crate) fn sign(&self, name: &str) -> (Certificate, KeyPair) {
        let name = if matches!(self.flaw, Some(Flaw::Misnamed)) { "misnamed.invalid" } else { name };
        let mut params = CertificateParams::new([name.to_owned()]).expect("a host name");
        if matches!(self.flaw, Some(Flaw::Expired)) {
            params.not_after = rcgen::date_time_ymd(2001, 1, 1);
        }
        let key = new_key();
        (params.signed_by(&key, &self.root.issuer).expect("a certificate"), key)
    }

    fn issue(&self, name: &str) -> ServerConfig {
        let (certificate, key) = self.sign(name);
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds anywhere")]
        let provider = rustls::crypto::ring::default_provider();
        let mut config = ServerConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .expect("a TLS version")
            .with_no_client_auth()
            .with_single_cert(vec![certificate.into()], PrivateKeyDer::Pkcs8(key.serialize_der().into()))
            .expect("a key that fits its certificate");
        if self.http2 {
            config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        }
        config
    }
}

impl Default for Authority {
    fn default() -> Self {
        Self::new()
    }
}

fn new_key() -> KeyPair {
    KeyPair::generate().expect("a key pair")
}
