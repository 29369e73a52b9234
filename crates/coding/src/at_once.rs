//! Inflates a body that is in memory with libdeflate, which takes under half of the time that a stream does.

use libdeflater::Decompressor;

/// What [`decode`](crate::decode) gives, if `body` is one sound gzip member of up to `limit` bytes when decoded.
pub fn decode_at_once(content_encoding: &str, body: &[u8], limit: u64) -> Option<Vec<u8>> {
    let mut codings = crate::codings(content_encoding);
    let (Some(crate::Coding::Gzip), None) = (codings.next(), codings.next()) else { return None };
    let stated = *body.last_chunk::<4>()?;
    let length = Some(u32::from_le_bytes(stated)).filter(|length| u64::from(*length) <= limit)? as usize;
    // libdeflate stops after the first member, which may be as long as the last.
    if memchr::memmem::find(body, &[&stated[..], &[0x1f, 0x8b]].concat()).is_some() {
        return None;
    }
    let mut decoded = vec![0; length];
    (Decompressor::new().gzip_decompress(body, &mut decoded).ok()? == length).then_some(decoded)
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn it_gives_all_of_a_body_or_nothing() {
        let mut member = Vec::new();
        flate2::read::GzEncoder::new(&b"some text"[..], Default::default()).read_to_end(&mut member).unwrap();
        assert_eq!(decode_at_once("gzip", &member, 9).unwrap(), b"some text");
        assert_eq!(decode_at_once("gzip", &member, 8), None);
        assert_eq!(decode_at_once("gzip, gzip", &member, 99), None);
        assert_eq!(decode_at_once("gzip", &member.repeat(2), 99), None);
        (0..member.len()).for_each(|cut| assert_eq!(decode_at_once("gzip", &member[..cut], 99), None));
    }
}
