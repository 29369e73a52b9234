//! A handshake that only looks at the server's key, and never completes.
//!
//! A server whose key we cannot verify shows no certificate, and sends the same alert as one with old ciphers. To
//! tell them apart, this one claims to know more kinds of key.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{ActiveKeyExchange, CryptoProvider, SupportedKxGroup};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, NamedGroup, SignatureScheme};
use tokio_rustls::TlsConnector;

use super::certificate::Certificate;
use super::failure::Rejection;
use crate::socket::Socket;

/// ECDSA on P-521, Ed448, and keys that are for RSA-PSS alone (RFC 8446, section 4.2.3).
const CLAIMED_SCHEMES: [u16; 5] = [0x0603, 0x0808, 0x0809, 0x080a, 0x080b];

/// Such as `a P-521 key`, if the server has one that cannot be verified.
pub(super) async fn run(
    socket: Box<dyn Socket>,
    name: ServerName<'static>,
    mut provider: CryptoProvider,
) -> Option<String> {
    provider.kx_groups.push(&ClaimedP521);
    let mut schemes = provider.signature_verification_algorithms.supported_schemes();
    schemes.extend(CLAIMED_SCHEMES.map(SignatureScheme::from));
    let config = ClientConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .ok()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(RejectAll(schemes)))
        .with_no_client_auth();
    let cause = TlsConnector::from(Arc::new(config)).connect(name, socket).await.err()?;
    Rejection::within(&cause).map(ToString::to_string)
}

/// TLS 1.2 shows a key only on a curve that the client has named.
#[derive(Debug)]
struct ClaimedP521;

impl SupportedKxGroup for ClaimedP521 {
    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
        Err(Error::HandshakeNotComplete)
    }

    fn name(&self) -> NamedGroup {
        NamedGroup::secp521r1
    }
}

#[derive(Debug)]
struct RejectAll(Vec<SignatureScheme>);

impl ServerCertVerifier for RejectAll {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let key = Certificate::parse(leaf).and_then(|leaf| leaf.unverifiable_key());
        Err(key.map_or(CertificateError::ApplicationVerificationFailure.into(), |key| {
            Rejection::new(key).into()
        }))
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Err(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Err(CertificateError::BadSignature.into())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.clone()
    }
}
