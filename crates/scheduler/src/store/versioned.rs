//! Records that say which version of their layout they are in.
//!
//! postcard stores fields by position, so a record that gains a field needs a new version, and a reader for each old one.

use serde::Serialize;

/// Zero, spelled in two bytes. postcard never writes a number so, which sets these records apart from those of
/// version 1, which have no prefix.
const PREFIX: [u8; 2] = [0x80, 0x00];

/// The record in postcard, behind its version.
pub fn encode(version: u8, record: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(256);
    bytes.extend(PREFIX);
    bytes.push(version);
    // postcard fails only on sequences of unknown length, and on times before 1970.
    postcard::to_extend(record, bytes).unwrap_or_default()
}

/// A record's version, and its fields in postcard.
pub fn split(bytes: &[u8]) -> (u8, &[u8]) {
    match bytes.strip_prefix(&PREFIX) {
        Some([version, fields @ ..]) => (*version, fields),
        _ => (1, bytes),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_with_no_prefix_is_of_version_1() {
        assert_eq!(split(&encode(7, &5u32)), (7, &[5][..]));
        for number in 0..70_000u32 {
            let bytes = postcard::to_stdvec(&(number, 0u8, 2u8)).unwrap();
            assert_eq!(split(&bytes), (1, &bytes[..]));
        }
    }
}
