//! One part of a path, spelled so that Linux, macOS and Windows all take it.

use icu_normalizer::DecomposingNormalizerBorrowed;
use icu_normalizer::properties::CanonicalCombiningClassMapBorrowed;
use percent_encoding::percent_decode_str;

/// What a tag adds to a name.
pub(crate) const TAG_BYTES: usize = 9;

#[derive(PartialEq)]
pub(crate) struct Spelling {
    text: String,
    /// Whether other URLs could have come out the same.
    lossy: bool,
}

impl Spelling {
    /// Spells percent-encoded text in at most `room` bytes, tag aside.
    pub(crate) fn new(encoded: &str, room: usize) -> Self {
        let plain = percent_decode_str(encoded).decode_utf8_lossy();
        let mut text = String::with_capacity(plain.len().min(room) + TAG_BYTES);
        if is_device(&plain) {
            text.push('_');
        }
        for (at, c) in plain.char_indices() {
            let rest = &plain[at + c.len_utf8()..];
            let is_legal = match c {
                // A leading dot hides a file or makes it a setting, and Windows drops trailing dots and blanks.
                '.' | ' ' => at > 0 && !rest.is_empty(),
                // `LONGNA~1` is Windows' second name for another file.
                '~' => !rest.starts_with(|c: char| c.is_ascii_digit()),
                '<' | '>' | ':' | '"' | '/' | '\\' | '|' | '?' | '*' | '%' | '#' => false,
                _ if c.is_ascii() => c.is_ascii_graphic(),
                _ => c.is_alphanumeric() || CanonicalCombiningClassMapBorrowed::new().get_u8(c) != 0,
            };
            let c = if is_legal { c } else { '_' };
            if text.len() + c.len_utf8() > room {
                break;
            }
            text.push(c);
        }
        Self { lossy: text != plain || text.is_empty(), text }
    }

    pub(crate) fn len(&self) -> usize {
        self.text.len()
    }

    /// The names to try, best first. All but a faithful first one have a tag, made from `owner`.
    pub(crate) fn candidates(&self, owner: u64) -> impl Iterator<Item = String> {
        let tagged = (0_u64..).map(move |attempt| {
            let tag = crate::hash::fingerprint(&[&owner.to_le_bytes(), &attempt.to_le_bytes()]) as u32;
            format!("{}~{tag:08x}", self.text)
        });
        (!self.lossy).then(|| self.text.clone()).into_iter().chain(tagged)
    }
}

/// Whether Windows takes this for a device, which it does whatever follows a dot.
fn is_device(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().trim_end();
    let is_any = |text: &str, names: &[&str]| names.iter().any(|name| text.eq_ignore_ascii_case(name));
    is_any(stem, &["con", "prn", "aux", "nul", "conin$", "conout$"])
        || stem.strip_suffix(char::is_numeric).is_some_and(|port| is_any(port, &["com", "lpt"]))
}

/// Equal for any two paths that some file system takes for the same.
pub(crate) fn folded(path: &str) -> String {
    if path.is_ascii() {
        return path.to_ascii_lowercase();
    }
    let decomposed = DecomposingNormalizerBorrowed::new_nfd().normalize(path);
    decomposed
        .chars()
        .flat_map(char::to_lowercase)
        .flat_map(char::to_uppercase)
        .flat_map(char::to_lowercase)
        .collect()
}
