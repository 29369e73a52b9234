//! Whether a server's certificate is accepted.
//!
//! These are rustls's checks, and three cases more that browsers or curl accept: a chain that downloaded
//! intermediates complete, a host name with a hyphen at a label's edge, and the very certificate that the user trusts.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, SubjectPublicKeyInfoDer, UnixTime};
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

use super::certificate::{Certificate, name_covers};
use super::failure::Rejection;
use super::intermediates::Intermediates;

pub(super) struct Trust {
    pub(super) roots: RootCertStore,
    pub(super) own_roots: Vec<CertificateDer<'static>>,
    pub(super) intermediates: Arc<Intermediates>,
    pub(super) algorithms: WebPkiSupportedAlgorithms,
}

pub(super) struct Verifier {
    trust: Arc<Trust>,
    /// The host's name, if another had to be sent.
    true_name: Option<String>,
}

impl Verifier {
    pub(super) fn new(trust: Arc<Trust>, true_name: Option<String>) -> Arc<Self> {
        Arc::new(Self { trust, true_name })
    }

    /// `leaf`, if the user trusts that very certificate.
    fn pinned(&self, leaf: &CertificateDer<'_>) -> Option<Certificate> {
        self.trust.own_roots.contains(leaf).then(|| Certificate::parse(leaf))?
    }

    /// webpki takes no key from a certificate of X.509 version 1, which `openssl x509 -signkey` makes.
    fn pinned_key(&self, leaf: &CertificateDer<'_>) -> Option<SubjectPublicKeyInfoDer<'static>> {
        self.pinned(leaf)?.public_key()
    }

    fn check_chain(
        &self,
        leaf: &CertificateDer<'_>,
        above: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<(), Error> {
        let Trust { roots, algorithms, .. } = &*self.trust;
        verify_server_cert_signed_by_trust_anchor(&leaf.try_into()?, roots, above, now, algorithms.all)
    }

    fn check_name(&self, leaf: &CertificateDer<'_>, name: &ServerName<'_>) -> Result<(), Error> {
        match &self.true_name {
            None => verify_server_name(&leaf.try_into()?, name),
            Some(host) => {
                check_covers(&Certificate::parse(leaf).map(|it| it.hosts()).unwrap_or_default(), host)
            }
        }
    }
}

fn check_covers(names: &[String], host: &str) -> Result<(), Error> {
    let is_covered = names.iter().any(|name| name_covers(name, host));
    is_covered.then_some(()).ok_or(CertificateError::NotValidForName.into())
}

/// It needs no issuer, and may be marked as an authority. As for curl, its common name counts if it has no other.
fn check_pinned(leaf: &Certificate, host: &str, time: UnixTime) -> Result<(), Error> {
    let ([not_before, not_after], mut names) = (leaf.validity(), leaf.hosts());
    if time < not_before {
        return Err(CertificateError::NotValidYetContext { time, not_before }.into());
    } else if time > not_after {
        return Err(CertificateError::ExpiredContext { time, not_after }.into());
    } else if names.is_empty() {
        names.extend(leaf.common_name());
    }
    check_covers(&names, host)
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        sent: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let host = self.true_name.as_deref().map_or_else(|| name.to_str(), Into::into);
        let mut completed = None;
        let verdict = match self.pinned(leaf) {
            Some(pinned) => check_pinned(&pinned, &host, now),
            None => match self.check_chain(leaf, sent, now) {
                Err(Error::InvalidCertificate(CertificateError::UnknownIssuer)) => {
                    let completed = completed.insert(self.trust.intermediates.complete(leaf, sent));
                    self.check_chain(leaf, &completed.intermediates, now)
                }
                verdict => verdict,
            }
            .and_then(|()| self.check_name(leaf, name)),
        };
        let Err(mut cause) = verdict else { return Ok(ServerCertVerified::assertion()) };
        let (above, mut missing) = match &completed {
            Some(completed) => (completed.intermediates.as_slice(), completed.missing.clone()),
            None => (sent, Vec::new()),
        };
        // No download would help a certificate for another name.
        if !missing.is_empty()
            && let Err(misnamed) = self.check_name(leaf, name)
        {
            (cause, missing) = (misnamed, Vec::new());
        }
        Err(Rejection::of(&cause, &host, leaf, above.iter().chain(&self.trust.own_roots), missing).into())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let verdict = match self.pinned_key(leaf) {
            None => crypto::verify_tls12_signature(message, leaf, signature, &self.trust.algorithms),
            Some(key) => {
                let schemes = self.trust.algorithms.mapping.iter().filter(|(it, _)| *it == signature.scheme);
                let is_valid = webpki::RawPublicKeyEntity::try_from(&key).is_ok_and(|key| {
                    let mut algorithms = schemes.flat_map(|(_, algorithms)| *algorithms);
                    algorithms.any(|it| key.verify_signature(*it, message, signature.signature()).is_ok())
                });
                is_valid.then(HandshakeSignatureValid::assertion).ok_or(CertificateError::BadSignature.into())
            }
        };
        verdict.map_err(|cause| Rejection::of_handshake(&cause, leaf).into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let algorithms = &self.trust.algorithms;
        let verdict = match self.pinned_key(leaf) {
            None => crypto::verify_tls13_signature(message, leaf, signature, algorithms),
            Some(key) => crypto::verify_tls13_signature_with_raw_key(message, &key, signature, algorithms),
        };
        verdict.map_err(|cause| Rejection::of_handshake(&cause, leaf).into())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.trust.algorithms.supported_schemes()
    }
}

impl std::fmt::Debug for Verifier {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Verifier").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, KeyPair};

    use super::*;

    fn self_signed(names: &[&str], last_year: i32) -> CertificateDer<'static> {
        let mut params =
            CertificateParams::new(Vec::from_iter(names.iter().map(ToString::to_string))).unwrap();
        params.distinguished_name.push(DnType::CommonName, "common.test");
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.not_after = rcgen::date_time_ymd(last_year, 1, 1);
        params.self_signed(&KeyPair::generate().unwrap()).unwrap().into()
    }

    #[test]
    fn a_self_signed_certificate_must_be_trusted_current_and_rightly_named() {
        let [trusted, expired, stranger] =
            [3000, 2001, 3000].map(|year| self_signed(&["a.test", "::1"], year));
        let bare = self_signed(&[], 3000);
        let own_roots = vec![trusted.clone(), expired.clone(), bare.clone()];
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(own_roots.clone());
        let algorithms = crate::tls::provider().signature_verification_algorithms;
        let verifier =
            Verifier::new(Trust { roots, own_roots, intermediates: Arc::default(), algorithms }.into(), None);
        let passes = |leaf, name: &str| {
            verifier.verify_server_cert(leaf, &[], &name.try_into().unwrap(), &[], UnixTime::now()).is_ok()
        };
        assert!(passes(&trusted, "a.test") && passes(&trusted, "::1") && passes(&bare, "common.test"));
        assert!(!passes(&trusted, "b.test") && !passes(&trusted, "common.test") && !passes(&bare, "a.test"));
        assert!(!passes(&expired, "a.test") && !passes(&stranger, "a.test"));
    }
}
