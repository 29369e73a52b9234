//! Intermediate certificates that were downloaded for servers that leave them out. None is trusted for itself.

use std::sync::Mutex;

use foldhash::HashMap;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use url::Url;
use x509_cert::der::asn1::AnyRef;
use x509_cert::der::{Decode, Encode, Reader, SliceReader};

use super::certificate::Certificate;
use crate::lock;

/// How many downloads one chain may need.
const MAX_DEPTH: usize = 3;
/// How far up a chain is followed, which ends one that goes in a circle.
const MAX_CHAIN: usize = 8;
const MAX_FILES: usize = 1024;
const MAX_CERTIFICATES_PER_FILE: usize = 8;

/// They are kept by their URL, so that a file affects only the chains that name it.
#[derive(Default)]
pub(crate) struct Intermediates(Mutex<HashMap<Url, Vec<CertificateDer<'static>>>>);

/// A server's chain, as far as it is known.
pub(super) struct Completed {
    /// What the server sent after its own certificate, and then what was downloaded.
    pub(super) intermediates: Vec<CertificateDer<'static>>,
    /// Where the next one up can be had.
    pub(super) missing: Vec<Url>,
}

impl Intermediates {
    /// Says whether `file`, in DER, PEM or PKCS #7, holds a certificate.
    pub(crate) fn add(&self, url: &Url, file: &[u8]) -> bool {
        let blocks = CertificateDer::pem_slice_iter(file).flatten().map(|it| it.to_vec());
        let candidates = [file.to_vec()].into_iter().chain(blocks).chain(in_pkcs7(file).unwrap_or_default());
        let certificates = candidates.filter(|der| Certificate::parse(der).is_some());
        let certificates =
            Vec::from_iter(certificates.take(MAX_CERTIFICATES_PER_FILE).map(CertificateDer::from));
        if certificates.is_empty() {
            return false;
        }
        let mut files = lock(&self.0);
        if files.len() >= MAX_FILES {
            let mut kept = 0..MAX_FILES / 2;
            files.retain(|_, _| kept.next().is_some());
        }
        files.insert(url.clone(), certificates);
        true
    }

    /// Follows the issuers' names up from `leaf`.
    pub(super) fn complete(&self, leaf: &[u8], sent: &[CertificateDer<'_>]) -> Completed {
        let mut intermediates = Vec::from_iter(sent.iter().map(|it| it.clone().into_owned()));
        let (mut top, mut depth) = (Certificate::parse(leaf), 0);
        for _ in 0..MAX_CHAIN {
            let Some(child) = top.filter(|it| !it.is_self_issued()) else { break };
            let issuer_among = |pool: &[CertificateDer<'_>]| {
                pool.iter().filter_map(|der| Certificate::parse(der)).find(|it| child.names_as_issuer(it))
            };
            top = issuer_among(&intermediates);
            if top.is_none() && depth < MAX_DEPTH {
                let (urls, files) = (child.issuer_urls(), lock(&self.0));
                let downloaded =
                    Vec::from_iter(urls.iter().filter_map(|url| files.get(url)).flatten().cloned());
                top = issuer_among(&downloaded);
                if top.is_none() {
                    return Completed { intermediates, missing: urls };
                }
                intermediates.extend(downloaded);
                depth += 1;
            }
        }
        Completed { intermediates, missing: Vec::new() }
    }
}

/// The certificates of a `.p7c` file: the fourth field of the `SignedData` in a `ContentInfo` (RFC 5652).
fn in_pkcs7(file: &[u8]) -> Option<Vec<Vec<u8>>> {
    let mut value = AnyRef::from_der(file).ok()?;
    for field in [1, 0, 3] {
        value = fields(value).nth(field)?;
    }
    fields(value).map(|certificate| certificate.to_der().ok()).collect()
}

fn fields(value: AnyRef<'_>) -> impl Iterator<Item = AnyRef<'_>> {
    let mut reader = SliceReader::new(value.value()).ok();
    std::iter::from_fn(move || reader.as_mut()?.decode().ok())
}
