//! What the status of an answer for a robots.txt means, by RFC 9309, section 2.3.1.

/// How many redirects on the way to a robots.txt are followed.
pub const MAX_REDIRECTS: u8 = 5;

/// What the last answer on the way to a robots.txt says of the site's rules.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StatusMeaning {
    /// The body is the file.
    File,
    /// The site has no rules.
    Missing,
    /// The site will not show its rules. With no earlier copy, there are none.
    Refused,
    /// The fault may pass. With no earlier copy, nothing may be fetched.
    Unreadable,
}

impl StatusMeaning {
    /// The meaning of this HTTP status.
    ///
    /// ```
    /// use frontier_robots::StatusMeaning;
    /// assert_eq!(StatusMeaning::of(403), StatusMeaning::Refused);
    /// assert_eq!(StatusMeaning::of(429), StatusMeaning::Unreadable);
    /// ```
    pub fn of(status: u16) -> Self {
        match status {
            200..300 => Self::File,
            404 | 410 => Self::Missing,
            408 | 429 => Self::Unreadable,
            400..500 => Self::Refused,
            _ => Self::Unreadable,
        }
    }
}
