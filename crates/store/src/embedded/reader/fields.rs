//! The numbers and strings of sled 0.34's files.

use crate::embedded::fault::Fault;

/// What is left to read.
pub(super) struct Fields<'a>(pub(super) &'a [u8]);

impl<'a> Fields<'a> {
    pub(super) fn bytes(&mut self, count: u64) -> Result<&'a [u8], Fault> {
        let taken = usize::try_from(count).ok().and_then(|count| self.0.split_off(..count));
        taken.ok_or_else(|| Fault::damaged("one of sled's records is cut short"))
    }

    pub(super) fn byte(&mut self) -> Result<u8, Fault> {
        Ok(self.bytes(1)?[0])
    }

    /// A little-endian number of `width` bytes.
    pub(super) fn fixed(&mut self, width: u8) -> Result<u64, Fault> {
        Ok(self.bytes(width.into())?.iter().rfold(0, |number, byte| number << 8 | u64::from(*byte)))
    }

    /// A number whose first byte tells its width.
    pub(super) fn number(&mut self) -> Result<u64, Fault> {
        match self.byte()? {
            first @ ..=240 => Ok(first.into()),
            first @ ..=248 => Ok(240 + (u64::from(first - 241) << 8) + self.fixed(1)?),
            249 => Ok(2288 + (self.fixed(1)? << 8) + self.fixed(1)?),
            first => self.fixed(first - 247),
        }
    }

    /// Bytes behind their count.
    pub(super) fn string(&mut self) -> Result<&'a [u8], Fault> {
        let count = self.number()?;
        self.bytes(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_as_sled_writes_them() {
        for number in (0..70_000).chain((16..64).flat_map(|bits| [(1 << bits) - 1, 1 << bits])) {
            let bytes = sled::Serialize::serialize(&number);
            assert_eq!(Fields(&bytes).number().ok(), Some::<u64>(number));
            assert!(Fields(&bytes[..bytes.len() - 1]).number().is_err());
        }
    }
}
