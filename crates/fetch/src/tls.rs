//! TLS, verified against the system's roots and the user's.

use std::path::Path;
use std::sync::Arc;

use http::Version;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{Resumption, WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio::sync::OnceCell;
use tokio::time::{Instant, timeout_at};
use tokio_rustls::TlsConnector;
use url::Host;

use crate::socket::Socket;
use crate::{ConfigError, Error, ErrorKind};

const RESUMABLE_SESSIONS: usize = 4096;

pub(crate) struct Tls {
    own_roots: Vec<CertificateDer<'static>>,
    /// The second offers HTTP/2 as well.
    connector: OnceCell<[TlsConnector; 2]>,
}

impl Tls {
    pub(crate) fn new(ca_file: Option<&Path>) -> Result<Self, ConfigError> {
        let own_roots = ca_file.map(read_roots).transpose()?.unwrap_or_default();
        Ok(Self { own_roots, connector: OnceCell::new() })
    }

    pub(crate) async fn handshake(
        &self,
        socket: Box<dyn Socket>,
        host: &Host,
        offers_http2: bool,
        deadline: Instant,
    ) -> Result<(Box<dyn Socket>, Version), Error> {
        let failed = |kind, cause: &dyn std::fmt::Display| {
            Error::new(kind, format!("TLS with {host} failed: {cause}"))
        };
        let name = match host {
            Host::Domain(name) => ServerName::try_from(name.trim_end_matches('.').to_owned())
                .map_err(|cause| failed(ErrorKind::Tls, &cause))?,
            Host::Ipv4(address) => (*address).into(),
            Host::Ipv6(address) => (*address).into(),
        };
        let connector = self.connector.get_or_try_init(|| self.build()).await?;
        match timeout_at(deadline, connector[usize::from(offers_http2)].connect(name, socket)).await {
            Ok(Ok(socket)) => {
                let is_http2 = socket.get_ref().1.alpn_protocol() == Some(b"h2");
                Ok((Box::new(socket), if is_http2 { Version::HTTP_2 } else { Version::HTTP_11 }))
            }
            Ok(Err(cause)) => Err(match cause.get_ref().and_then(|cause| cause.downcast_ref()) {
                Some(rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer)) => failed(
                    ErrorKind::Untrusted,
                    &"its certificate is not signed by a trusted authority; give a CA file to trust one",
                ),
                Some(rustls::Error::InvalidMessage(rustls::InvalidMessage::InvalidContentType)) => {
                    failed(ErrorKind::Tls, &"this port does not speak it; try http://")
                }
                Some(cause) => failed(ErrorKind::Tls, cause),
                None => failed(ErrorKind::Exchange, &cause),
            }),
            Err(_) => Err(failed(ErrorKind::Exchange, &"timed out")),
        }
    }

    async fn build(&self) -> Result<[TlsConnector; 2], Error> {
        let failed =
            |cause: &dyn std::fmt::Display| Error::new(ErrorKind::Tls, format!("cannot set up TLS: {cause}"));
        let system = tokio::task::spawn_blocking(rustls_native_certs::load_native_certs).await;
        let system = system.map_err(|cause| failed(&cause))?;
        // A set of roots made short by a lack of file descriptors must not be kept.
        for error in &system.errors {
            if let rustls_native_certs::ErrorKind::Io { inner, .. } = &error.kind {
                let error = Error::io(ErrorKind::Tls, "cannot read the system's root certificates", inner);
                if error.kind() == ErrorKind::Local {
                    return Err(error);
                }
            }
        }
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(system.certs.into_iter().chain(self.own_roots.iter().cloned()));
        if roots.is_empty() {
            return Err(failed(
                &"the system has no root certificates; install ca-certificates or give a CA file",
            ));
        }
        let chains = WebPkiServerVerifier::builder_with_provider(roots.into(), provider())
            .build()
            .map_err(|cause| failed(&cause))?;
        let mut config = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .map_err(|cause| failed(&cause))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(Verifier {
                chains,
                own_roots: self.own_roots.clone(),
            }))
            .with_no_client_auth();
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        config.resumption = Resumption::in_memory_sessions(RESUMABLE_SESSIONS);
        let mut both = config.clone();
        both.alpn_protocols.insert(0, b"h2".to_vec());
        Ok([config, both].map(|config| Arc::new(config).into()))
    }
}

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds anywhere")]
fn provider() -> Arc<rustls::crypto::CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

fn read_roots(path: &Path) -> Result<Vec<CertificateDer<'static>>, ConfigError> {
    let bad = |cause: &dyn std::fmt::Display| {
        ConfigError(format!("cannot use the CA file {}: {cause}", path.display()))
    };
    let text = std::fs::read(path).map_err(|cause| bad(&cause))?;
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
    let roots: Vec<_> =
        CertificateDer::pem_slice_iter(text).collect::<Result<_, _>>().map_err(|cause| bad(&cause))?;
    match RootCertStore::empty().add_parsable_certificates(roots.iter().cloned()) {
        (0, _) => Err(bad(&"it holds no valid certificate; give a PEM file with a BEGIN CERTIFICATE block")),
        _ => Ok(roots),
    }
}

/// The standard checks, and one more case that curl and browsers accept: a server that presents
/// the very certificate that the user trusts, marked as an authority, as `openssl req -x509` makes.
#[derive(Debug)]
struct Verifier {
    chains: Arc<WebPkiServerVerifier>,
    own_roots: Vec<CertificateDer<'static>>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match self.chains.verify_server_cert(leaf, intermediates, name, ocsp, now) {
            // The dates are checked before this error can arise, and the name after.
            Err(rustls::Error::InvalidCertificate(CertificateError::Other(cause)))
                if matches!(cause.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity)) =>
            {
                if !self.own_roots.contains(leaf) {
                    return Err(CertificateError::UnknownIssuer.into());
                }
                verify_server_name(&leaf.try_into()?, name).map(|()| ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chains.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chains.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}

#[cfg(test)]
mod tests {
    use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair};

    use super::*;

    fn self_signed(last_year: i32) -> CertificateDer<'static> {
        let mut params = CertificateParams::new(["a.test".to_owned()]).unwrap();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.not_after = rcgen::date_time_ymd(last_year, 1, 1);
        params.self_signed(&KeyPair::generate().unwrap()).unwrap().into()
    }

    #[test]
    fn a_self_signed_certificate_must_be_trusted_current_and_rightly_named() {
        let [trusted, expired, stranger] = [3000, 2001, 3000].map(self_signed);
        let own_roots = vec![trusted.clone(), expired.clone()];
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(own_roots.clone());
        let chains = WebPkiServerVerifier::builder_with_provider(roots.into(), provider()).build().unwrap();
        let verifier = Verifier { chains, own_roots };
        let passes = |leaf, name: &str| {
            verifier.verify_server_cert(leaf, &[], &name.try_into().unwrap(), &[], UnixTime::now()).is_ok()
        };
        assert!(passes(&trusted, "a.test"));
        assert!(!passes(&trusted, "b.test") && !passes(&expired, "a.test") && !passes(&stranger, "a.test"));
    }
}
