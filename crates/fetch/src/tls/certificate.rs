//! What a certificate says. Nothing here checks a signature.

use std::net::IpAddr;

use rustls::pki_types::{SubjectPublicKeyInfoDer, UnixTime};
use url::Url;
use x509_cert::der::asn1::{ObjectIdentifier, UintRef};
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{AuthorityInfoAccessSyntax, SubjectAltName};

const COMMON_NAME: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.5.4.3");
const CA_ISSUERS: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.6.1.5.5.7.48.2");
const MAX_ISSUER_URLS: usize = 2;
const MAX_URL_BYTES: usize = 1024;
const LEAST_RSA_BITS: usize = 2048;

pub(super) struct Certificate(x509_cert::TbsCertificate);

impl Certificate {
    pub(super) fn parse(der: &[u8]) -> Option<Self> {
        x509_cert::Certificate::from_der(der).ok().map(|it| Self(it.tbs_certificate))
    }

    pub(super) fn names_as_issuer(&self, other: &Self) -> bool {
        self.0.issuer == other.0.subject
    }

    pub(super) fn is_self_issued(&self) -> bool {
        self.names_as_issuer(self)
    }

    /// From when, and until when.
    pub(super) fn validity(&self) -> [UnixTime; 2] {
        [self.0.validity.not_before, self.0.validity.not_after]
            .map(|time| UnixTime::since_unix_epoch(time.to_unix_duration()))
    }

    pub(super) fn public_key(&self) -> Option<SubjectPublicKeyInfoDer<'static>> {
        self.0.subject_public_key_info.to_der().ok().map(Into::into)
    }

    /// The host names and addresses in its `subjectAltName`.
    pub(super) fn hosts(&self) -> Vec<String> {
        let host = |name| match name {
            GeneralName::DnsName(name) => Some(name.to_string()),
            GeneralName::IpAddress(bytes) => {
                let v4 = <[u8; 4]>::try_from(bytes.as_bytes()).map(IpAddr::from);
                v4.or_else(|_| <[u8; 16]>::try_from(bytes.as_bytes()).map(IpAddr::from))
                    .ok()
                    .map(|it| it.to_string())
            }
            _ => None,
        };
        self.0.filter::<SubjectAltName>().flatten().flat_map(|(_, names)| names.0).filter_map(host).collect()
    }

    pub(super) fn common_name(&self) -> Option<String> {
        let mut attributes = self.0.subject.0.iter().flat_map(|part| part.0.iter());
        String::from_utf8(attributes.rfind(|it| it.oid == COMMON_NAME)?.value.value().into()).ok()
    }

    /// Where its issuer's certificate can be downloaded (RFC 5280, section 4.2.2.1).
    pub(super) fn issuer_urls(&self) -> Vec<Url> {
        let places = self.0.filter::<AuthorityInfoAccessSyntax>().flatten().flat_map(|(_, places)| places.0);
        let urls = places.filter(|place| place.access_method == CA_ISSUERS).filter_map(|place| {
            let GeneralName::UniformResourceIdentifier(text) = place.access_location else { return None };
            Url::parse(text.as_str()).ok()
        });
        urls.filter(|url| matches!(url.scheme(), "http" | "https") && url.as_str().len() <= MAX_URL_BYTES)
            .take(MAX_ISSUER_URLS)
            .collect()
    }

    /// Such as `a P-521 key`, if its key is of a kind that cannot be verified.
    pub(super) fn unverifiable_key(&self) -> Option<String> {
        let key = &self.0.subject_public_key_info;
        let curve = key.algorithm.parameters.as_ref().and_then(|it| it.decode_as::<ObjectIdentifier>().ok());
        Some(match curve.unwrap_or(key.algorithm.oid).to_string().as_str() {
            // P-256, P-384 and Ed25519.
            "1.2.840.10045.3.1.7" | "1.3.132.0.34" | "1.3.101.112" => return None,
            "1.2.840.113549.1.1.1" => {
                let [modulus, _] = <[UintRef; 2]>::from_der(key.subject_public_key.raw_bytes()).ok()?;
                let bits = 8 * modulus.as_bytes().len();
                return (bits < LEAST_RSA_BITS).then(|| format!("an RSA key of only {bits} bits"));
            }
            "1.3.132.0.35" => "a P-521 key".into(),
            "1.3.132.0.10" => "a secp256k1 key".into(),
            "1.3.101.113" => "an Ed448 key".into(),
            "1.2.840.113549.1.1.10" => "an RSA-PSS key".into(),
            "1.2.840.10040.4.1" => "a DSA key".into(),
            other => format!("a key of the type {other}"),
        })
    }

    /// Such as `a SHA-1 signature`, if it is signed with a hash that is broken.
    pub(super) fn broken_signature(&self) -> Option<String> {
        match self.0.signature.oid.to_string().as_str() {
            "1.2.840.113549.1.1.4" => Some("an MD5 signature".into()),
            "1.2.840.113549.1.1.5" | "1.2.840.10045.4.1" => Some("a SHA-1 signature".into()),
            _ => None,
        }
    }
}

/// Whether a certificate's name stands for `host`. A wildcard stands for one whole label of a name.
pub(super) fn name_covers(name: &str, host: &str) -> bool {
    match (name.strip_prefix("*."), host.split_once('.')) {
        (Some(parent), Some((_, rest))) => {
            parent.contains('.') && parent.eq_ignore_ascii_case(rest) && host.parse::<IpAddr>().is_err()
        }
        _ => name.eq_ignore_ascii_case(host),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_wildcard_covers_one_label_of_a_name() {
        for (name, host, expected) in [
            ("*.Blog.test", "a-.blog.test", true),
            ("A-.blog.test", "a-.blog.test", true),
            ("*.blog.test", "a-.b.blog.test", false),
            ("*.blog.test", "blog.test", false),
            ("*.test", "a-.test", false),
            ("a_.blog.test", "a-.blog.test", false),
            ("*.0.0.1", "127.0.0.1", false),
        ] {
            assert_eq!(super::name_covers(name, host), expected, "{name} {host}");
        }
    }
}
