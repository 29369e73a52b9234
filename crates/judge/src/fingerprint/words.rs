//! Splits text into hashed words.
//!
//! Every byte of every page passes through here. A loop over bytes would mispredict a branch at the end of each
//! word, so the blanks of 64 bytes are found at once, and a plain word is hashed with one multiplication.

use xxhash_rust::xxh3::xxh3_64;

/// The bytes whose blanks are found at once. A longer run without a blank is cut into pieces of this length.
const WINDOW: usize = 64;
/// The bytes of a word that fit two numbers.
pub(super) const SHORT_WORD: usize = 16;
/// The shortest run of hexadecimal digits and letters that is taken for a random token.
pub(super) const MIN_TOKEN_BYTES: usize = 8;
/// The same for any digits and letters, where a name such as `Windows2000` must not be one.
const MIN_MIXED_TOKEN_BYTES: usize = 16;

const UUID: &[u8] = b"xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";

const EACH_BYTE: u64 = u64::from_le_bytes([1; 8]);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Letters,
    /// Has a digit.
    Number,
    /// Looks random, like a session's or a request's id.
    Token,
    Punctuation,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Word {
    pub(super) kind: Kind,
    /// The same in upper and lower case.
    pub(super) hash: u64,
    /// A weak hash of the exact bytes.
    pub(super) spelling: u64,
    pub(super) len: usize,
    /// Where the run of non-blanks that it is in begins.
    pub(super) at: usize,
    /// Its first byte, unless it has only letters.
    pub(super) first: u8,
    /// Its value, if it is a small number.
    pub(super) value: Option<u16>,
}

/// Adds `next` to a hash of a sequence.
#[inline]
pub(super) fn mix(hash: u64, next: u64) -> u64 {
    (hash.rotate_left(23) ^ next).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// The words of `text`. It appends blanks to `text`, so that every load is of a fixed size.
pub(super) fn split(text: &mut Vec<u8>) -> Words<'_> {
    let end = text.len();
    text.extend_from_slice(&[b' '; WINDOW + SHORT_WORD]);
    let runs = Runs { text, end, window: 0, next_window: 0, firsts: 0, lasts: 0 };
    Words { runs, run_at: 0, next_piece: 0, left: 0 }
}

#[derive(Clone, Copy)]
pub(super) struct Words<'a> {
    runs: Runs<'a>,
    /// The run with signs or digits in it that is being taken apart, and what is left of it.
    run_at: usize,
    next_piece: usize,
    left: usize,
}

impl Words<'_> {
    /// Takes signs and short words of letters that begin before `edge`, for as long as `take` does.
    #[inline]
    pub(super) fn take_plain_while(&mut self, edge: usize, mut take: impl FnMut(&Word) -> bool) {
        loop {
            while self.left > 0 {
                match plain_piece(&self.runs.text[self.next_piece..], self.left) {
                    Some(word) if self.run_at < edge && take(&word) => self.pass_piece(word.len),
                    _ => return,
                }
            }
            let Some((at, len)) = self.runs.take_plain_while(edge, &mut take) else { return };
            (self.run_at, self.next_piece, self.left) = (at, at, len);
            self.runs.advance();
        }
    }

    #[inline]
    fn pass_piece(&mut self, len: usize) {
        self.next_piece += len;
        self.left -= len;
    }
}

impl Iterator for Words<'_> {
    type Item = Word;

    #[inline(always)]
    fn next(&mut self) -> Option<Word> {
        if self.left == 0 {
            let (at, len) = self.runs.peek()?;
            self.runs.advance();
            if let Some(word) = plain_word(&self.runs.text[at..], len) {
                return Some(Word { at, ..word });
            }
            (self.run_at, self.next_piece, self.left) = (at, at, len);
        }
        let rest = &self.runs.text[self.next_piece..];
        let word = plain_piece(rest, self.left).unwrap_or_else(|| first_word(rest, self.left));
        self.pass_piece(word.len);
        Some(Word { at: self.run_at, ..word })
    }
}

/// The runs of non-blanks in a text.
#[derive(Clone, Copy)]
struct Runs<'a> {
    text: &'a [u8],
    end: usize,
    window: usize,
    next_window: usize,
    /// A bit for the first byte of each run that is left in the window, and one for its last.
    firsts: u64,
    lasts: u64,
}

impl Runs<'_> {
    /// Takes the runs that are one short word of letters. Gives the next other run, unless `take` or `edge` has stopped
    /// it. The inner loop has no call and no check of bounds, so that its state stays in registers.
    #[inline]
    fn take_plain_while(
        &mut self,
        edge: usize,
        mut take: impl FnMut(&Word) -> bool,
    ) -> Option<(usize, usize)> {
        loop {
            self.peek()?;
            let window: &[u8; WINDOW + SHORT_WORD] = self.text[self.window..].first_chunk()?;
            let past_edge = u64::MAX.unbounded_shl(edge.saturating_sub(self.window).min(WINDOW) as u32);
            let (mut firsts, mut lasts, later) =
                (self.firsts & !past_edge, self.lasts, self.firsts & past_edge);
            let mut is_plain = true;
            while firsts != 0 {
                let first = firsts.trailing_zeros() as usize;
                match plain_word(&window[first..], lasts.trailing_zeros() as usize + 1 - first) {
                    Some(word) if take(&word) => {
                        (firsts, lasts) = (firsts & (firsts - 1), lasts & (lasts - 1))
                    }
                    word => {
                        is_plain = word.is_some();
                        break;
                    }
                }
            }
            (self.firsts, self.lasts) = (firsts | later, lasts);
            if self.firsts != 0 {
                return self.peek().filter(|_| !is_plain);
            }
        }
    }

    /// Where the next run begins, and its length.
    #[inline(always)]
    fn peek(&mut self) -> Option<(usize, usize)> {
        while self.firsts == 0 {
            let rest = self.text.get(self.next_window..).filter(|_| self.next_window < self.end)?;
            let filled = non_blanks(rest.first_chunk()?);
            // A run that touches the window's end is left to the next window, unless it fills this one.
            let used = match filled.leading_ones() as usize {
                WINDOW => WINDOW,
                unfinished => WINDOW - unfinished,
            };
            let filled = filled & (u64::MAX >> (WINDOW - used));
            self.firsts = filled & !(filled << 1);
            self.lasts = filled & !(filled >> 1);
            self.window = self.next_window;
            self.next_window += used;
        }
        let first = self.firsts.trailing_zeros() as usize;
        Some((self.window + first, self.lasts.trailing_zeros() as usize + 1 - first))
    }

    #[inline]
    fn advance(&mut self) {
        self.firsts &= self.firsts - 1;
        self.lasts &= self.lasts - 1;
    }
}

/// A bit for each of the first [`WINDOW`] bytes, set if it is no blank.
#[inline(never)]
fn non_blanks(window: &[u8; WINDOW + SHORT_WORD]) -> u64 {
    let flags: [u8; WINDOW] = std::array::from_fn(|at| u8::from(window[at] > b' '));
    // The multiplication gathers the low bit of each of eight bytes in the top byte.
    let gather = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rev().fold(0, |bits, eight| bits << 8 | gather(eight))
}

/// Letters of any script. A few signs such as `_` are among them, which lets two bits decide.
fn is_letter(byte: u8) -> bool {
    byte >= 0x40
}

/// The first `len` bytes of `text`, filled up with a letter, if they are few enough.
#[inline]
fn load(text: &[u8], len: usize) -> Option<[u64; 2]> {
    const MASKS: [[u64; 2]; SHORT_WORD + 1] = {
        let mut masks = [[0; 2]; _];
        let mut len = 1;
        while len <= SHORT_WORD {
            let mask = u128::MAX >> (8 * (SHORT_WORD - len));
            masks[len] = [mask as u64, (mask >> 64) as u64];
            len += 1;
        }
        masks
    };
    let (masks, halves) = (MASKS.get(len)?, text.first_chunk::<SHORT_WORD>()?.as_chunks().0);
    Some([0, 1].map(|half| u64::from_le_bytes(halves[half]) | !masks[half]))
}

/// The hash of a text that is one short word of letters.
pub(super) fn hash_of_plain(text: &[u8]) -> Option<u64> {
    let mut padded = [0; SHORT_WORD];
    padded.get_mut(..text.len())?.copy_from_slice(text);
    plain_word(&padded, text.len()).map(|word| word.hash)
}

/// The word, if it is short and has only letters.
#[inline]
fn plain_word(text: &[u8], len: usize) -> Option<Word> {
    let [low, high] = load(text, len)?;
    let not_letters = !((low | low >> 1) & (high | high >> 1)) & (EACH_BYTE * 0x40);
    (not_letters == 0).then(|| short_word(Kind::Letters, [low, high], len))
}

#[inline]
fn short_word(kind: Kind, [low, high]: [u64; 2], len: usize) -> Word {
    let lower_case = |half: u64| half | (EACH_BYTE * 0x20);
    let product = u128::from(lower_case(low)) * u128::from(lower_case(high) ^ 0x9319_8a2e_0370_7345);
    let hash = product as u64 ^ (product >> 64) as u64;
    Word { kind, hash, spelling: low ^ high.rotate_left(29), len, at: 0, first: 0, value: None }
}

/// What the first `len` bytes of `text` begin with, if that is a sign or a short word of letters.
#[inline(always)]
fn plain_piece(text: &[u8], len: usize) -> Option<Word> {
    const LETTER_BITS: u128 = u128::from_le_bytes([0x40; _]);
    let bytes = u128::from_le_bytes(*text.first_chunk()?);
    let letters = ((!(bytes | bytes >> 1) & LETTER_BITS).trailing_zeros() as usize / 8).min(len);
    if letters == SHORT_WORD || text[letters].is_ascii_digit() {
        return None;
    }
    let (kind, len) = if letters == 0 { (Kind::Punctuation, 1) } else { (Kind::Letters, letters) };
    Some(Word { first: bytes as u8, ..short_word(kind, load(text, len)?, len) })
}

/// The word that the first `len` bytes of `text` begin with. `text` has more bytes after them.
#[inline(never)]
fn first_word(text: &[u8], len: usize) -> Word {
    let uuid = text[..len].get(..UUID.len()).filter(|it| is_uuid(it));
    let len = text[..len].iter().take_while(|byte| is_letter(**byte) || byte.is_ascii_digit()).count().max(1);
    let piece = uuid.unwrap_or_else(|| without_unit(&text[..len]));
    let len = piece.len();
    let kind = match piece {
        _ if uuid.is_some() => Kind::Token,
        _ if !piece.iter().any(u8::is_ascii_digit) => Kind::Letters,
        _ if is_token(piece) => Kind::Token,
        _ => Kind::Number,
    };
    let word = load(text, len).map(|bytes| short_word(kind, bytes, len)).unwrap_or_else(|| {
        let hash = xxh3_64(&piece.to_ascii_lowercase());
        Word { kind, hash, spelling: xxh3_64(piece), len, at: 0, first: 0, value: None }
    });
    let digit = |value: u16, byte: &u8| byte.is_ascii_digit().then(|| value * 10 + u16::from(byte - b'0'));
    let value = (len <= 4).then(|| piece.iter().try_fold(0, digit)).flatten();
    Word { first: piece[0], value, ..word }
}

fn is_uuid(text: &[u8]) -> bool {
    text.iter()
        .zip(UUID)
        .all(|(byte, form)| if *form == b'-' { byte == form } else { byte.is_ascii_hexdigit() })
}

/// The digits of a duration such as `34ms`, whose unit is then a word of its own.
fn without_unit(word: &[u8]) -> &[u8] {
    let (digits, unit) = word.split_at(word.iter().take_while(|byte| byte.is_ascii_digit()).count());
    if (1..MIN_TOKEN_BYTES - 1).contains(&digits.len()) && matches!(unit, b"s" | b"ms" | b"sec") {
        digits
    } else {
        word
    }
}

/// Whether a word looks random: long, with both digits and letters.
pub(super) fn is_token(word: &[u8]) -> bool {
    let is_long = match word.len() {
        ..MIN_TOKEN_BYTES => false,
        MIN_TOKEN_BYTES..MIN_MIXED_TOKEN_BYTES => word.iter().all(u8::is_ascii_hexdigit),
        // Capitals and then only digits make the number of an account or an order.
        _ => {
            word.is_ascii()
                && !word.iter().skip_while(|byte| byte.is_ascii_uppercase()).all(u8::is_ascii_digit)
        }
    };
    is_long && word.iter().any(u8::is_ascii_digit) && word.iter().any(u8::is_ascii_alphabetic)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &[u8]) -> Vec<(Kind, u64, usize)> {
        split(&mut text.to_vec()).map(|word| (word.kind, word.hash, word.len)).collect()
    }

    #[test]
    fn a_word_is_the_same_wherever_it_stands() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let mut run = || -> Vec<u8> {
                (0..random.usize(1..40)).map(|_| b"abcXY019.,/\xc3\xa9"[random.usize(..13)]).collect()
            };
            let runs: Vec<_> = (0..20).map(|_| run()).collect();
            let one_by_one: Vec<_> = runs.iter().flat_map(|run| words(run)).collect();
            assert_eq!(words(&runs.join(&b" \n"[..])), one_by_one);
            let bytes: usize = one_by_one.iter().map(|(.., len)| len).sum();
            assert_eq!(bytes, runs.concat().len());
        }
    }

    #[test]
    fn punctuation_and_case_leave_a_word_as_it_is() {
        assert_eq!(words(b"(Word)")[1], words(b"word")[0]);
        assert_eq!(words(b"Incomprehensibilities!")[0], words(b"incomprehensibilities")[0]);
        assert_eq!(words(&[b'a'; 200]).len(), 4);
    }
}
