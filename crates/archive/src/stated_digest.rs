//! Checks a record's digests, in the algorithms and spellings that archiving tools use.

use std::io::{self, Read};

use data_encoding::{BASE32_NOPAD, BASE64_NOPAD, BASE64URL_NOPAD, HEXLOWER_PERMISSIVE};
use sha2::digest::DynDigest;

use crate::chunks::Unchunked;
use crate::{Error, Record};

/// A digest that a record states, and the hash of what has been read.
struct Check {
    stated: String,
    hasher: Box<dyn DynDigest>,
}

impl Check {
    /// `None` if the record states none, or one of an unknown algorithm.
    fn of(record: &Record<'_>, field: &str) -> Option<Self> {
        let (algorithm, value) = record.field(field)?.split_once(':')?;
        let hasher: Box<dyn DynDigest> = match &*algorithm.trim().to_ascii_lowercase().replace('-', "") {
            "md5" => Box::new(md5::Md5::default()),
            "sha1" => Box::new(sha1::Sha1::default()),
            "sha256" => Box::new(sha2::Sha256::default()),
            "sha512" => Box::new(sha2::Sha512::default()),
            _ => return None,
        };
        Some(Self { stated: value.trim().trim_end_matches('=').into(), hasher })
    }

    fn holds(mut self) -> bool {
        let mut hash = vec![0; self.hasher.output_size()];
        self.hasher.finalize_into_reset(&mut hash).is_ok()
            && ([HEXLOWER_PERMISSIVE, BASE32_NOPAD]
                .iter()
                .any(|it| it.encode(&hash).eq_ignore_ascii_case(&self.stated))
                || [BASE64_NOPAD, BASE64URL_NOPAD].iter().any(|it| it.encode(&hash) == self.stated))
    }
}

/// Hashes what is read through it.
struct Checked<'a, R> {
    source: R,
    checks: &'a mut [Option<Check>],
}

impl<R: Read> Read for Checked<'_, R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(out)?;
        self.checks.iter_mut().flatten().for_each(|check| check.hasher.update(&out[..count]));
        Ok(count)
    }
}

/// Whether each digest holds. `None` for one that is not stated, or cannot be checked.
pub(crate) struct Verdicts {
    pub(crate) block: Option<bool>,
    pub(crate) payload: Option<bool>,
}

/// Reads the whole of a record, and gives the verdicts and the record's length.
pub(crate) fn check(record: &mut Record<'_>) -> Result<(Verdicts, u64), Error> {
    const PAYLOAD: &str = "WARC-Payload-Digest";
    let mut checks = [Check::of(record, "WARC-Block-Digest"), Check::of(record, PAYLOAD)];
    checks[0].iter_mut().for_each(|block| block.hasher.update(record.stored_http_head()));
    // The specification leaves chunk framing out of the payload, and wget and warcio do not.
    let mut unchunked = [Check::of(record, PAYLOAD).filter(|_| record.is_chunked())];
    if unchunked[0].is_some() {
        let source = Unchunked::new(Checked { source: &mut *record, checks: &mut checks }, true);
        let read = io::copy(&mut Checked { source, checks: &mut unchunked }, &mut io::sink());
        if let Err(Ok(damage)) = read.map_err(io::Error::downcast::<Error>) {
            return Err(damage);
        }
    }
    let length =
        record.drain(|piece| checks.iter_mut().flatten().for_each(|check| check.hasher.update(piece)))?;
    let [block, payload] = checks.map(|check| check.map(Check::holds));
    let payload = payload.map(|holds| holds || unchunked.into_iter().flatten().any(Check::holds));
    Ok((Verdicts { block, payload }, length))
}
