//! A certificate authority that lives for one test.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use rcgen::{
    BasicConstraints, Certificate, CertificateParams, CertifiedIssuer, CustomExtension, DnType, IsCa, KeyPair,
};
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
    /// Where the certificates that it issues say that its own is.
    published_at: Option<String>,
}

#[derive(Clone, Copy)]
enum Flaw {
    Expired,
    Named(&'static str),
}

impl Authority {
    /// A new authority, which nobody trusts yet.
    pub fn new() -> Self {
        Self::under(None, None)
    }

    /// An intermediate authority under this one. Its sites leave its certificate out, and name `url` for it.
    pub fn intermediate(&self, url: &str) -> Self {
        Self::under(Some(&self.root), Some(url.into()))
    }

    /// Its own certificate, in DER.
    pub fn der(&self) -> Vec<u8> {
        self.root.issuer.der().to_vec()
    }

    fn under(parent: Option<&Root>, published_at: Option<String>) -> Self {
        let mut params = CertificateParams::default();
        params.custom_extensions.extend(parent.and_then(Root::issuer_extension));
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let file = NamedTempFile::with_suffix(".pem").expect("a temporary file");
        // No two authorities share a name, or one's certificates would look forged to the other's clients.
        params
            .distinguished_name
            .push(DnType::CommonName, file.path().file_name().unwrap_or_default().to_string_lossy());
        let issuer = match parent {
            None => CertifiedIssuer::self_signed(params, new_key()),
            Some(parent) => CertifiedIssuer::signed_by(params, new_key(), &parent.issuer),
        };
        let issuer = issuer.expect("an authority's certificate");
        std::fs::write(&file, issuer.pem()).expect("room for the root certificate");
        Self {
            root: Arc::new(Root { issuer, file, published_at }),
            flaw: None,
            http2: false,
            issued: Arc::default(),
        }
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
        self.only_for("misnamed.invalid")
    }

    /// The same authority, issuing certificates for this name whichever is asked for.
    pub fn only_for(&self, name: &'static str) -> Self {
        self.flawed(Flaw::Named(name))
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
        let name = if let Some(Flaw::Named(only)) = self.flaw { only } else { name };
        let mut params = CertificateParams::new([name.to_owned()]).expect("a host name");
        if matches!(self.flaw, Some(Flaw::Expired)) {
            params.not_after = rcgen::date_time_ymd(2001, 1, 1);
        }
        params.custom_extensions.extend(self.root.issuer_extension());
        let key = new_key();
        (params.signed_by(&key, &self.root.issuer).expect("a certificate"), key)
    }

    fn issue(&self, name: &str) -> ServerConfig {
        let (certificate, key) = self.sign(name);
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds anywhere")]
        let mut provider = rustls::crypto::ring::default_provider();
        // Most servers take the client's X25519. rustls would begin each handshake again, for the far slower P-384.
        provider.kx_groups.retain(|group| group.name() != rustls::NamedGroup::secp384r1);
        let mut config = ServerConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .expect("a TLS version")
            .with_no_client_auth()
            .with_single_cert(vec![certificate.into()], PrivateKeyDer::Pkcs8(key.serialize_der().into()))
            .expect("a key that fits its certificate");
        // As nginx does by default. rustls's own cache forgets all but 256 sessions.
        config.ticketer = rustls::crypto::ring::Ticketer::new().expect("random numbers");
        if self.http2 {
            config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        }
        config
    }
}

impl Root {
    /// The `authorityInfoAccess` of RFC 5280, for a URL of under 100 bytes.
    fn issuer_extension(&self) -> Option<CustomExtension> {
        let tagged = |tag: u8, value: &[u8]| [&[tag, value.len() as u8], value].concat();
        let method = tagged(0x06, &[0x2b, 6, 1, 5, 5, 7, 0x30, 2]);
        let place = [method, tagged(0x86, self.published_at.as_ref()?.as_bytes())].concat();
        Some(CustomExtension::from_oid_content(
            &[1, 3, 6, 1, 5, 5, 7, 1, 1],
            tagged(0x30, &tagged(0x30, &place)),
        ))
    }
}

impl Default for Authority {
    fn default() -> Self {
        Self::new()
    }
}

/// P-256, as most sites have. rcgen's default costs far more in each handshake.
fn new_key() -> KeyPair {
    KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).expect("a key pair")
}
