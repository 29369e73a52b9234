//! Tells a body that will never end, such as a radio station's, from a download.

use std::time::Duration;

use http::HeaderMap;
use http::header::{
    ACCEPT_RANGES, CACHE_CONTROL, CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_TYPE, ETAG, HeaderName,
    LAST_MODIFIED,
};

/// For how long a stream is read.
pub(crate) const SAMPLE_TIME: Duration = Duration::from_secs(4);
/// The most that is kept of a stream. To bring this much within [`SAMPLE_TIME`] is to outrun any broadcast of video.
pub(crate) const SAMPLE_BYTES: u64 = 8 << 20;
/// The same for sound: lossless, and with the burst that fills a player's buffer.
const SOUND_BYTES: u64 = 1 << 20;

/// Types that exist only for streams.
const STREAM_TYPES: [&str; 3] = ["text/event-stream", "multipart/x-mixed-replace", "video/x-motion-jpeg"];
/// Formats that can be joined at any point, which is what broadcasts use.
const BROADCAST_TYPES: [&str; 8] = [
    "audio/mpeg",
    "audio/aac",
    "audio/aacp",
    "audio/ogg",
    "audio/opus",
    "application/ogg",
    "video/mp2t",
    "video/x-flv",
];

/// How sure the head is that the body is a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stream {
    /// The head says so.
    Declared,
    /// Sound or video with nothing of a file about it. It is a download if its sample reaches so many bytes, which is
    /// faster than it could be played.
    Likely(u64),
}

impl Stream {
    /// Whether it has proved to be a download, now that `data` has brought it to `length` bytes.
    pub(crate) fn is_download(self, data: &[u8], length: u64) -> bool {
        let has_box = |name: &[u8]| data.windows(4).any(|it| it == name);
        // An MP4 that has no end announces its fragments before its first picture.
        let is_whole_mp4 = || data.get(4..8) == Some(b"ftyp") && has_box(b"mdat") && !has_box(b"mvex");
        matches!(self, Self::Likely(enough) if length >= enough || is_whole_mp4())
    }

    pub(crate) fn of(headers: &HeaderMap) -> Option<Self> {
        let text = |name: HeaderName| {
            headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default().to_ascii_lowercase()
        };
        let is_radio_header =
            |name: &HeaderName| ["icy-", "ice-"].iter().any(|it| name.as_str().starts_with(it));
        // Radio servers state a made-up length, for players that insist on one.
        if headers.keys().any(is_radio_header) {
            return Some(Self::Declared);
        }
        if headers.contains_key(CONTENT_LENGTH) {
            return None;
        }
        let content_type = text(CONTENT_TYPE);
        let media_type = content_type.split(';').next().unwrap_or_default().trim();
        if STREAM_TYPES.contains(&media_type) {
            return Some(Self::Declared);
        }
        let is_file =
            [ETAG, LAST_MODIFIED, CONTENT_DISPOSITION].iter().any(|name| headers.contains_key(name))
                || text(ACCEPT_RANGES) == "bytes";
        let is_media = media_type.starts_with("audio/") || media_type.starts_with("video/");
        let is_uncached = ["no-cache", "no-store"].iter().any(|word| text(CACHE_CONTROL).contains(word));
        (!is_file && (BROADCAST_TYPES.contains(&media_type) || (is_media && is_uncached))).then_some(
            Self::Likely(if media_type.starts_with("audio/") { SOUND_BYTES } else { SAMPLE_BYTES }),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_head_tells_streams_from_files() {
        for (head, stream) in [
            ("content-type: audio/mpeg|icy-name: FM|content-length: 2147483647", Some(Stream::Declared)),
            ("content-type: Multipart/X-Mixed-Replace; boundary=frame", Some(Stream::Declared)),
            ("content-type: text/event-stream", Some(Stream::Declared)),
            ("content-type: audio/mpeg", Some(Stream::Likely(SOUND_BYTES))),
            ("content-type: video/mp4|cache-control: no-cache", Some(Stream::Likely(SAMPLE_BYTES))),
            ("content-type: video/mp4", None),
            ("content-type: audio/mpeg|content-length: 900000000", None),
            ("content-type: audio/mpeg|etag: \"1\"", None),
            ("content-type: application/zip|cache-control: no-store", None),
        ] {
            let fields = head.split('|').filter_map(|line| line.split_once(": "));
            let headers =
                fields.map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
            assert_eq!(Stream::of(&headers), stream, "{head}");
        }
    }

    #[test]
    fn a_download_is_told_by_its_speed_or_its_start() {
        let (sound, video) = (Stream::Likely(SOUND_BYTES), Stream::Likely(SAMPLE_BYTES));
        assert!(sound.is_download(b"", 2 << 20) && !sound.is_download(b"", 400_000));
        assert!(video.is_download(b"....ftypisom....mdat", 20) && !video.is_download(b"", 2 << 20));
        assert!(!video.is_download(b"....ftypisom....moov....mvex....moof....mdat", 44));
        assert!(!Stream::Declared.is_download(b"", SAMPLE_BYTES));
    }
}
