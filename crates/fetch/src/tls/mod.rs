//! TLS, verified against the system's roots and the user's.

mod certificate;
mod failure;
mod intermediates;
mod key_probe;
mod verifier;

use std::path::Path;
use std::sync::Arc;

use http::Version;
use rustls::client::Resumption;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, NamedGroup, RootCertStore};
use tokio::sync::OnceCell;
use tokio::time::{Instant, timeout_at};
use tokio_rustls::TlsConnector;
use url::Host;

pub(crate) use self::intermediates::Intermediates;
use self::verifier::{Trust, Verifier};
use crate::socket::Socket;
use crate::{ConfigError, Error, ErrorKind};

/// A host whose connection was not kept is spared the certificates on its next one. rustls counts 8 sessions a host.
const RESUMABLE_SESSIONS: usize = 4096 * 8;

pub(crate) struct Tls {
    own_roots: Vec<CertificateDer<'static>>,
    pub(crate) intermediates: Arc<Intermediates>,
    configs: OnceCell<Configs>,
}

struct Configs {
    trust: Arc<Trust>,
    http1: Arc<ClientConfig>,
    both: Arc<ClientConfig>,
}

pub(crate) enum Handshake {
    Done(Box<dyn Socket>, Version),
    /// The server has nothing in common with us, and does not say what is lacking.
    Declined(Error),
}

impl Tls {
    pub(crate) fn new(ca_file: Option<&Path>) -> Result<Self, ConfigError> {
        let own_roots = ca_file.map(read_roots).transpose()?.unwrap_or_default();
        Ok(Self { own_roots, intermediates: Arc::default(), configs: OnceCell::new() })
    }

    pub(crate) async fn handshake(
        &self,
        socket: Box<dyn Socket>,
        host: &Host,
        offers_http2: bool,
        deadline: Instant,
    ) -> Result<Handshake, Error> {
        let configs = self.configs.get_or_try_init(|| self.build()).await?;
        let mut config = if offers_http2 { &configs.both } else { &configs.http1 }.clone();
        let (name, true_name) = server_name(host)?;
        if true_name.is_some() {
            let config = Arc::make_mut(&mut config);
            config.resumption = Resumption::disabled();
            config.dangerous().set_certificate_verifier(Verifier::new(configs.trust.clone(), true_name));
        }
        match timeout_at(deadline, TlsConnector::from(config).connect(name, socket)).await {
            Ok(Ok(socket)) => {
                let is_http2 = socket.get_ref().1.alpn_protocol() == Some(b"h2");
                Ok(Handshake::Done(
                    Box::new(socket),
                    if is_http2 { Version::HTTP_2 } else { Version::HTTP_11 },
                ))
            }
            Ok(Err(cause)) if failure::is_declined(&cause) => {
                Ok(Handshake::Declined(failure::explain(host, &cause)))
            }
            Ok(Err(cause)) => Err(failure::explain(host, &cause)),
            Err(_) => Err(failure::of(host, ErrorKind::Exchange, "timed out")),
        }
    }

    /// The error that names the server's key, if that is why it has [declined](Handshake::Declined).
    pub(crate) async fn blame_key(
        &self,
        socket: Box<dyn Socket>,
        host: &Host,
        deadline: Instant,
    ) -> Option<Error> {
        let probe = key_probe::run(socket, server_name(host).ok()?.0, provider());
        let weakness = timeout_at(deadline, probe).await.ok()??;
        Some(failure::of(host, ErrorKind::Tls, &failure::unverifiable(&weakness)))
    }

    async fn build(&self) -> Result<Configs, Error> {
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
        let provider = provider();
        let trust = Arc::new(Trust {
            roots,
            own_roots: self.own_roots.clone(),
            intermediates: self.intermediates.clone(),
            algorithms: provider.signature_verification_algorithms,
        });
        let mut http1 = ClientConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .map_err(|cause| failed(&cause))?
            .dangerous()
            .with_custom_certificate_verifier(Verifier::new(trust.clone(), None))
            .with_no_client_auth();
        http1.alpn_protocols = vec![b"http/1.1".to_vec()];
        http1.resumption = Resumption::in_memory_sessions(RESUMABLE_SESSIONS);
        let mut both = http1.clone();
        both.alpn_protocols.insert(0, b"h2".to_vec());
        Ok(Configs { trust, http1: http1.into(), both: both.into() })
    }
}

/// The name to send, and the host's true name if that is another.
///
/// rustls sends no label that begins or ends with a hyphen. Public authorities certify such hosts only by a wildcard,
/// and with an underscore there the server chooses that certificate, but no other site's.
fn server_name(host: &Host) -> Result<(ServerName<'static>, Option<String>), Error> {
    let name = match host {
        Host::Domain(name) => name.trim_end_matches('.'),
        Host::Ipv4(address) => return Ok(((*address).into(), None)),
        Host::Ipv6(address) => return Ok(((*address).into(), None)),
    };
    let sent = format!(".{name}.").replace(".-", "._").replace("-.", "_.");
    let sent = &sent[1..sent.len() - 1];
    let parsed = ServerName::try_from(sent.to_owned())
        .map_err(|_| failure::of(host, ErrorKind::Tls, "no certificate can have such a name"))?;
    Ok((parsed, (sent != name).then(|| name.to_owned())))
}

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds anywhere")]
fn provider() -> CryptoProvider {
    let mut provider = rustls::crypto::ring::default_provider();
    // A key of the first group is made for every handshake. This one is the cheapest, and what most servers choose.
    provider.kx_groups.sort_by_key(|group| group.name() != NamedGroup::X25519);
    provider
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
