//! Films in HLS and DASH: which rendition is kept, its segments, and a playlist that offers only that one.

pub(crate) mod dash;
mod elements;
pub(crate) mod hls;
mod segments;

/// The most segments of one playlist or manifest: over five hours with sound and subtitles, at two seconds each. A
/// film with more is left out whole, since a part of it would only hold up the rest of its site.
const MAX_SEGMENTS: usize = 30_000;

/// What an HLS master playlist leaves to the playlists that it names, since only they tell how long the film is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Renditions {
    /// The playlist's own variant, and then the lesser ones. Empty for a playlist of sound or subtitles.
    pub variants: Vec<Variant>,
    /// The URLs of the playlists of sound and subtitles.
    pub companions: Vec<String>,
}

/// One quality of an HLS film.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variant {
    /// The URL of its playlist.
    pub url: String,
    /// With its sound.
    pub bits_per_second: u64,
    /// A bit for each of the [companions](Renditions::companions) that goes with it.
    pub companions: u64,
}

fn fits(bits_per_second: u64, seconds: f64, max_bytes: u64) -> bool {
    bits_per_second as f64 / 8.0 * seconds <= max_bytes as f64
}
