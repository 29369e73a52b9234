//! The hash behind file names and the build cache.

/// A hash that is the same on every machine and in every run.
pub(crate) fn fingerprint(parts: &[&[u8]]) -> u64 {
    parts.iter().fold(0, |seed, part| xxhash_rust::xxh3::xxh3_64_with_seed(part, seed))
}
