//! The states of the seen set.

/// What is known of a URL. The order says what may replace what; the numbers are stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub enum State {
    /// Left out, as a page.
    LeftOut,
    /// Left out, even as an asset.
    LeftOutAsset,
    /// Queued on another host, by a `Host` line.
    Moved,
    /// Another spelling of a page, by `Clean-param` or a session parameter.
    Folded,
    /// Answered.
    Fetched,
    /// Given up.
    Failed,
    /// Parked, since robots.txt forbids it.
    Forbidden,
    /// Parked, since robots.txt could not be read.
    Postponed,
    /// In its host's queue.
    Queued,
}

impl State {
    /// Every state, at the index of its number.
    pub const ALL: [Self; 9] = [
        Self::LeftOut,
        Self::LeftOutAsset,
        Self::Moved,
        Self::Folded,
        Self::Fetched,
        Self::Failed,
        Self::Forbidden,
        Self::Postponed,
        Self::Queued,
    ];
}
