//! The numbered lines of a text file, whatever its line ends.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

/// The most bytes of a line: far more than a URL has, and a bound on memory for a file with no line ends.
pub(super) const MAX_LINE: usize = 64 << 10;

pub(super) struct Lines<R> {
    text: BufReader<DecodeReaderBytes<R, Vec<u8>>>,
    number: u64,
    after_return: bool,
    first_with_nul: Option<u64>,
}

impl<R: Read> Lines<R> {
    pub(super) fn new(file: R) -> Self {
        let text = DecodeReaderBytesBuilder::new().strip_bom(true).utf8_passthru(true).build(file);
        Self {
            text: BufReader::with_capacity(MAX_LINE, text),
            number: 0,
            after_return: false,
            first_with_nul: None,
        }
    }

    fn read(&mut self) -> io::Result<Option<(u64, String)>> {
        let mut line = Vec::new();
        let number = self.number + 1;
        let refuse = |cause: &str| Err(io::Error::other(format!("line {number} {cause}")));
        loop {
            let buffer = self.text.fill_buf()?;
            if std::mem::take(&mut self.after_return) && buffer.first() == Some(&b'\n') {
                self.text.consume(1);
                continue;
            }
            if buffer.is_empty() && line.is_empty() {
                return Ok(None);
            }
            let end = memchr::memchr2(b'\n', b'\r', buffer);
            line.extend_from_slice(&buffer[..end.unwrap_or(buffer.len())]);
            self.after_return = end.is_some_and(|end| buffer[end] == b'\r');
            let ended = end.is_some() || buffer.is_empty();
            let used = end.map_or(buffer.len(), |end| end + 1);
            self.text.consume(used);
            // One such line in a text file is only a bad line.
            if line.contains(&0) && (number == 1 || self.first_with_nul.get_or_insert(number) != &number) {
                return refuse(
                    "is binary, or UTF-16 with no byte order mark; save the file as UTF-8 text or CSV",
                );
            }
            if line.len() > MAX_LINE {
                return refuse("is longer than 64 KiB; put each URL on a line of its own");
            }
            if ended {
                self.number = number;
                return Ok(Some((number, String::from_utf8_lossy(&line).into_owned())));
            }
        }
    }
}

impl<R: Read> Iterator for Lines<R> {
    type Item = io::Result<(u64, String)>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}
