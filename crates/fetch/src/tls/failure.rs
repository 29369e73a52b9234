//! Why a handshake failed, in plain words, and what helps.

use std::io;
use std::sync::Arc;

use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::{AlertDescription as Alert, CertificateError, InvalidMessage, OtherError, PeerIncompatible};
use url::{Host, Url};

use super::certificate::Certificate;
use crate::{Error, ErrorKind};

/// How many of a certificate's names are quoted.
const MAX_NAMES: usize = 3;

/// Why a certificate was not accepted. It travels through rustls inside its error.
#[derive(Debug, thiserror::Error)]
#[error("{reason}")]
pub(super) struct Rejection {
    kind: ErrorKind,
    reason: String,
    issuer_urls: Vec<Url>,
}

impl Rejection {
    /// `others` holds the certificates that may stand above `leaf`.
    pub(super) fn of<'a>(
        cause: &rustls::Error,
        host: &str,
        leaf: &[u8],
        others: impl Iterator<Item = &'a CertificateDer<'a>>,
        issuer_urls: Vec<Url>,
    ) -> Self {
        use CertificateError::*;
        let (rustls::Error::InvalidCertificate(cause), Some(leaf)) = (cause, Certificate::parse(leaf)) else {
            return Self::new(format!("its certificate cannot be used: {cause}"));
        };
        let untrusted = |reason: &str, issuer_urls| Self {
            kind: ErrorKind::Untrusted,
            reason: format!("unknown issuer: its certificate is {reason}"),
            issuer_urls,
        };
        Self::new(match cause {
            ExpiredContext { not_after, .. } => format!(
                "its certificate expired on {}; unless this machine's clock is wrong, only the site's owner can mend that",
                date(*not_after)
            ),
            NotValidYetContext { not_before, .. } => {
                format!(
                    "its certificate is not valid before {}; check this machine's clock",
                    date(*not_before)
                )
            }
            NotValidForName | NotValidForNameContext { .. } => misnamed(host, &leaf),
            _ if leaf.is_self_issued() => {
                let reason =
                    "self-signed, not signed by a trusted authority; give it as a CA file to trust it";
                return untrusted(reason, Vec::new());
            }
            UnknownIssuer => {
                return untrusted(
                    "not signed by a trusted authority; give a CA file to trust one",
                    issuer_urls,
                );
            }
            _ if let Some(weakness) = weakness(leaf, others) => unverifiable(&weakness),
            BadSignature => {
                "its certificate is not signed by the authority that it names; check the CA file".into()
            }
            InvalidPurpose | InvalidPurposeContext { .. } => {
                "its certificate is not meant for a web server; only the site's owner can mend that".into()
            }
            other => {
                format!("its certificate cannot be used ({other}); if you trust it, give it as a CA file")
            }
        })
    }

    /// For a server that has not shown that it holds the key of `leaf`.
    pub(super) fn of_handshake(cause: &rustls::Error, leaf: &[u8]) -> Self {
        Self::new(match Certificate::parse(leaf).and_then(|leaf| leaf.unverifiable_key()) {
            Some(weakness) => unverifiable(&weakness),
            None => format!("the server has not proved that the certificate is its own ({cause})"),
        })
    }

    pub(super) fn new(reason: String) -> Self {
        Self { kind: ErrorKind::Tls, reason, issuer_urls: Vec::new() }
    }

    pub(super) fn within(cause: &io::Error) -> Option<&Self> {
        match from_rustls(cause)? {
            rustls::Error::InvalidCertificate(CertificateError::Other(other)) => other.0.downcast_ref(),
            _ => None,
        }
    }
}

impl From<Rejection> for rustls::Error {
    fn from(rejection: Rejection) -> Self {
        CertificateError::Other(OtherError(Arc::new(rejection))).into()
    }
}

fn date(time: UnixTime) -> String {
    let time = i64::try_from(time.as_secs()).ok().and_then(|it| jiff::Timestamp::from_second(it).ok());
    time.unwrap_or(jiff::Timestamp::MAX).strftime("%Y-%m-%d").to_string()
}

fn misnamed(host: &str, leaf: &Certificate) -> String {
    let names = leaf.hosts();
    let shown = Vec::from_iter(
        names.iter().take(MAX_NAMES).map(|name| format!("{name:.100}").escape_debug().to_string()),
    );
    let rest = match names.len() {
        0 => "since it has no subjectAltName; only the site's owner can mend that".into(),
        1..=MAX_NAMES => format!("only for {}; ask for the site by such a name", shown.join(", ")),
        _ => format!("only for {} and others; ask for the site by such a name", shown.join(", ")),
    };
    format!("wrong name: its certificate is not valid for name {host}, {rest}")
}

/// The first key or signature on the way up from `leaf` that cannot be verified.
fn weakness<'a>(leaf: Certificate, others: impl Iterator<Item = &'a CertificateDer<'a>>) -> Option<String> {
    let mut others = Vec::from_iter(others.filter_map(|der| Certificate::parse(der)));
    let mut chain = std::iter::successors(Some(leaf), |child| {
        others.iter().position(|it| child.names_as_issuer(it)).map(|at| others.swap_remove(at))
    });
    chain.find_map(|it| {
        it.unverifiable_key().or_else(|| it.broken_signature().filter(|_| !it.is_self_issued()))
    })
}

pub(super) fn unverifiable(weakness: &str) -> String {
    format!(
        "its certificate rests on {weakness}, which cannot be verified; the site needs SHA-2 and keys of P-256, P-384, \
         Ed25519 or RSA from 2048 bits"
    )
}

fn from_rustls(cause: &io::Error) -> Option<&rustls::Error> {
    cause.get_ref()?.downcast_ref()
}

/// Whether the server has sent an alert that stands for a lack of ciphers, and also of key types.
pub(super) fn is_declined(cause: &io::Error) -> bool {
    matches!(
        from_rustls(cause),
        Some(rustls::Error::AlertReceived(Alert::HandshakeFailure | Alert::InsufficientSecurity))
    )
}

pub(super) fn explain(host: &Host, cause: &io::Error) -> Error {
    use rustls::Error::{AlertReceived, InvalidMessage as Invalid, PeerIncompatible as Incompatible};
    if let Some(Rejection { kind, reason, issuer_urls }) = Rejection::within(cause) {
        return of(host, *kind, reason).with_issuer_urls(issuer_urls.clone());
    }
    let reason = match from_rustls(cause) {
        _ if is_declined(cause) => {
            "the server takes none of our ciphers. Most likely it has only old ones (CBC, or RSA key exchange), which are \
             unsafe; only its owner can mend that, but the site may answer at http://"
        }
        Some(
            AlertReceived(Alert::ProtocolVersion)
            | Incompatible(PeerIncompatible::ServerDoesNotSupportTls12Or13),
        ) => {
            "the server has only old protocols, from before TLS 1.2, which are unsafe; only its owner can mend that, but \
             the site may answer at http://"
        }
        Some(AlertReceived(Alert::UnrecognisedName)) => "the server has no site of this name; check the URL",
        Some(AlertReceived(Alert::NoApplicationProtocol)) => {
            "the server takes no version of HTTP that was offered"
        }
        Some(Invalid(InvalidMessage::InvalidContentType)) => "this port does not speak it; try http://",
        Some(other) => &other.to_string(),
        None if matches!(cause.kind(), io::ErrorKind::UnexpectedEof | io::ErrorKind::ConnectionReset) => {
            let reason = "the server closed or reset the connection; if it always does, it may have only old \
                          protocols or ciphers";
            return of(host, ErrorKind::Exchange, reason);
        }
        None => return of(host, ErrorKind::Exchange, &cause.to_string()),
    };
    of(host, ErrorKind::Tls, reason)
}

pub(super) fn of(host: &Host, kind: ErrorKind, reason: &str) -> Error {
    Error::new(kind, format!("TLS with {host} failed: {reason}"))
}
