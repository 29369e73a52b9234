//! libpq's `sslmode`, on rustls.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::servers::Route;

/// `sslmode`, `sslrootcert`, `sslcert` and `sslkey`, as they were given.
#[derive(Default)]
pub(super) struct Tls {
    pub(super) mode: Option<String>,
    pub(super) roots: Option<String>,
    pub(super) certificate: Option<String>,
    pub(super) key: Option<String>,
}

impl Tls {
    /// libpq's default, `prefer`, gives the password to whoever answers, so here it holds only on loopback.
    fn mode_on(&self, route: Route) -> &str {
        match (route, &self.mode) {
            (Route::Socket, _) => "disable",
            (_, Some(mode)) => mode,
            (Route::Tcp(ip), None)
                if ip.to_canonical().is_loopback() && self.roots.as_deref() != Some("system") =>
            {
                "prefer"
            }
            (Route::Tcp(_), None) => "verify-full",
        }
    }

    /// Whether the server's certificate is checked though no `sslmode` asks for that.
    pub(super) fn verifies_by_default(&self, route: Route) -> bool {
        self.mode.is_none() && self.mode_on(route) == "verify-full"
    }

    pub(super) fn connector(&self, route: Route) -> Result<(SslMode, MakeRustlsConnect), String> {
        let name = self.mode_on(route);
        let [roots, certificate, key] = [&self.roots, &self.certificate, &self.key].map(Option::as_deref);
        let (mode, checks_chain) = match name {
            "disable" => (SslMode::Disable, false),
            "allow" | "prefer" => (SslMode::Prefer, roots.is_some()),
            "require" => (SslMode::Require, roots.is_some()),
            "verify-ca" | "verify-full" => (SslMode::Require, true),
            _ => {
                return Err(
                    "sslmode must be disable, allow, prefer, require, verify-ca or verify-full".into()
                );
            }
        };
        let own_roots = roots.filter(|roots| *roots != "system");
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds anywhere")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let verifier = Verifier {
            own_roots: own_roots
                .filter(|_| checks_chain)
                .map(read_certificates)
                .transpose()?
                .unwrap_or_default(),
            roots: checks_chain.then(|| read_roots(own_roots)).transpose()?,
            // Anybody can get a certificate from one of the system's roots, so there the name always counts.
            checks_name: name == "verify-full" || own_roots.is_none(),
            algorithms: provider.signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(|error| error.to_string())?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let config = match (certificate, key) {
            (None, None) => builder.with_no_client_auth(),
            (Some(certificate), Some(path)) => {
                let key =
                    PrivateKeyDer::from_pem_file(path).map_err(|error| format!("sslkey {path}: {error}"))?;
                let chain = read_certificates(certificate)?;
                builder
                    .with_client_auth_cert(chain, key)
                    .map_err(|error| format!("sslkey {path}: {error}"))?
            }
            _ => return Err("sslcert and sslkey go together".into()),
        };
        Ok((mode, MakeRustlsConnect::new(config)))
    }
}

fn read_certificates(path: &str) -> Result<Vec<CertificateDer<'static>>, String> {
    match CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(certificates) if certificates.is_empty() => Err(format!("{path} holds no PEM certificate")),
        read => read.map_err(|error| format!("cannot read certificates from {path}: {error}")),
    }
}

fn read_roots(path: Option<&str>) -> Result<RootCertStore, String> {
    let mut roots = RootCertStore::empty();
    let system = || Ok(rustls_native_certs::load_native_certs().certs);
    roots.add_parsable_certificates(path.map_or_else(system, read_certificates)?);
    Ok(roots)
}

#[derive(Debug)]
struct Verifier {
    /// With none, TLS only encrypts.
    roots: Option<RootCertStore>,
    /// A server may present one of these itself, as the self-signed one of PostgreSQL's manual does.
    own_roots: Vec<CertificateDer<'static>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(roots) = &self.roots {
            let parsed = ParsedCertificate::try_from(certificate)?;
            match verify_server_cert_signed_by_trust_anchor(&parsed, roots, chain, now, self.algorithms.all) {
                // Its dates are checked before it is found to be an authority's.
                Err(rustls::Error::InvalidCertificate(CertificateError::Other(_)))
                    if self.own_roots.contains(certificate) => {}
                verdict => verdict?,
            }
            if self.checks_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tcp(ip: &str) -> Route {
        Route::Tcp(ip.parse().unwrap())
    }

    #[test]
    fn only_a_server_on_this_machine_goes_unverified_by_default() {
        let default = Tls::default();
        for ip in ["127.0.0.1", "127.0.1.1", "::1", "::ffff:127.0.0.1"] {
            assert_eq!(default.mode_on(tcp(ip)), "prefer");
        }
        for ip in ["192.0.2.1", "10.0.0.1", "2001:db8::1"] {
            assert!(default.verifies_by_default(tcp(ip)));
            assert_eq!(default.connector(tcp(ip)).unwrap().0, SslMode::Require);
        }
        let chosen = Tls { mode: Some("require".into()), ..Tls::default() };
        assert_eq!(chosen.mode_on(tcp("192.0.2.1")), "require");
        assert_eq!([&default, &chosen].map(|tls| tls.mode_on(Route::Socket)), ["disable"; 2]);
    }
}
