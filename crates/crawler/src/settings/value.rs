//! How each type of setting is read from text, and written back.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use frontier_fetch::SignatureForm;
use frontier_scheduler::Purpose;

/// What a setting takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shape {
    /// On or off.
    Switch,
    /// One value, of the kind that the word names.
    One(&'static str),
    /// One of these words.
    Choice(&'static [&'static str]),
    /// Any number of texts.
    Many,
}

pub(super) trait Value: Sized {
    const SHAPE: Shape;
    /// Whether the word `none` clears it. An empty text always does.
    const NONE_CLEARS: bool = true;

    fn parse(text: &str) -> Result<Self, String>;

    /// Text that `read` gives it back from; nothing if it is not set.
    fn show(&self) -> Vec<String>;

    fn read(texts: &[String]) -> Result<Self, String> {
        match texts {
            [text] => Self::parse(text.trim()),
            _ => Err("give one value, not a list".into()),
        }
    }
}

impl<T: Value> Value for Option<T> {
    const SHAPE: Shape = T::SHAPE;

    fn parse(text: &str) -> Result<Self, String> {
        let clears = text.is_empty() || (T::NONE_CLEARS && text.eq_ignore_ascii_case("none"));
        (!clears).then(|| T::parse(text)).transpose()
    }

    fn show(&self) -> Vec<String> {
        self.iter().flat_map(T::show).collect()
    }
}

impl<T: Value> Value for Vec<T> {
    const SHAPE: Shape = Shape::Many;

    fn parse(text: &str) -> Result<Self, String> {
        Self::read(&[text.to_owned()])
    }

    fn show(&self) -> Vec<String> {
        self.iter().flat_map(T::show).collect()
    }

    fn read(texts: &[String]) -> Result<Self, String> {
        texts.iter().filter(|text| !text.is_empty()).map(|text| T::parse(text)).collect()
    }
}

impl Value for bool {
    const SHAPE: Shape = Shape::Switch;

    fn parse(text: &str) -> Result<Self, String> {
        match text.to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Ok(true),
            "false" | "no" | "off" | "0" => Ok(false),
            _ => Err(format!("{text:?} is neither true nor false")),
        }
    }

    fn show(&self) -> Vec<String> {
        vec![self.to_string()]
    }
}

macro_rules! counts {
    ($($type:ty),+) => {$(
        impl Value for $type {
            const SHAPE: Shape = Shape::One("N");

            fn parse(text: &str) -> Result<Self, String> {
                let refuse = |_| format!("{text:?} is no whole number from 0 to {}; use digits only", Self::MAX);
                text.replace('_', "").parse().map_err(refuse)
            }

            fn show(&self) -> Vec<String> {
                vec![self.to_string()]
            }
        }
    )+};
}
counts!(u8, u32, u64);

impl Value for String {
    const SHAPE: Shape = Shape::One("TEXT");
    const NONE_CLEARS: bool = false;

    fn parse(text: &str) -> Result<Self, String> {
        Ok(text.into())
    }

    fn show(&self) -> Vec<String> {
        vec![self.clone()]
    }
}

impl Value for PathBuf {
    const SHAPE: Shape = Shape::One("PATH");
    const NONE_CLEARS: bool = false;

    fn parse(text: &str) -> Result<Self, String> {
        if text.is_empty() { Err("the path is empty".into()) } else { Ok(text.into()) }
    }

    fn show(&self) -> Vec<String> {
        vec![self.display().to_string()]
    }
}

/// Reads a duration such as `0`, `0.5`, `250ms`, `2s` or `5m`. A bare number is seconds.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    const LONGEST: Duration = Duration::from_secs(100 * 365 * 86_400);
    let read = match text.trim().parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        // In lower case, `5M` cannot be taken for months.
        Err(_) => humantime::parse_duration(&text.to_ascii_lowercase()).ok(),
    };
    let refuse = || format!("{text:?} is no duration up to 100 years; write it like 0, 0.5, 250ms, 2s or 5m");
    read.filter(|duration| *duration <= LONGEST).ok_or_else(refuse)
}

impl Value for Duration {
    const SHAPE: Shape = Shape::One("DURATION");

    fn parse(text: &str) -> Result<Self, String> {
        parse_duration(text)
    }

    fn show(&self) -> Vec<String> {
        vec![humantime::format_duration(*self).to_string()]
    }
}

/// A number of bytes. As text it reads `64KB`, `8MB` or `1GiB`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size(pub u64);

impl Value for Size {
    const SHAPE: Shape = Shape::One("SIZE");

    fn parse(text: &str) -> Result<Self, String> {
        let refuse = |_| format!("{text:?} is no size; write it like 64KB, 8MB or 1GiB");
        text.parse().map(|size: bytesize::ByteSize| Self(size.0)).map_err(refuse)
    }

    fn show(&self) -> Vec<String> {
        let units = [(1_000_000_000, "GB"), (1 << 30, "GiB"), (1_000_000, "MB"), (1 << 20, "MiB")];
        let exact = units.into_iter().find(|(unit, _)| self.0 >= *unit && self.0.is_multiple_of(*unit));
        let (unit, name) = exact.unwrap_or((1, ""));
        vec![format!("{}{name}", self.0 / unit)]
    }
}

/// Text that may hold a password, and so is never printed.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    /// The text.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl<T: Into<String>> From<T> for Secret {
    fn from(text: T) -> Self {
        Self(text.into())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}

impl Value for Secret {
    const SHAPE: Shape = String::SHAPE;
    const NONE_CLEARS: bool = false;

    fn parse(text: &str) -> Result<Self, String> {
        Ok(text.into())
    }

    fn show(&self) -> Vec<String> {
        self.0.show()
    }
}

/// Which pages are followed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scope {
    /// Only the seeds.
    Page,
    /// Those under a seed's folder.
    Prefix,
    /// Those on a seed's host, with any scheme or port, with or without `www.`.
    Host,
    /// Those in a seed's registrable domain.
    Domain,
    /// All.
    Any,
}

/// Which images, style sheets, scripts, fonts and media are fetched.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Assets {
    /// None.
    None,
    /// Those on the hosts in scope.
    Scope,
    /// All.
    Any,
}

/// Which pages are rendered in a browser.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Render {
    /// None.
    None,
    /// Those that are empty until scripts fill them.
    Auto,
    /// All.
    All,
}

macro_rules! choices {
    ($($type:ident { $($variant:ident = $word:literal),+ })+) => {$(
        impl Value for $type {
            const SHAPE: Shape = Shape::Choice(&[$($word),+]);

            fn parse(text: &str) -> Result<Self, String> {
                match text.to_ascii_lowercase().as_str() {
                    $($word => Ok(Self::$variant),)+
                    _ => Err(format!("{text:?} is none of {}", [$($word),+].join(", "))),
                }
            }

            fn show(&self) -> Vec<String> {
                let words = [$((Self::$variant, $word)),+].into_iter();
                words.filter(|(variant, _)| variant == self).map(|(_, word)| word.to_owned()).collect()
            }
        }
    )+};
}

choices! {
    Scope { Page = "page", Prefix = "prefix", Host = "host", Domain = "domain", Any = "any" }
    Assets { None = "none", Scope = "scope", Any = "any" }
    Render { None = "none", Auto = "auto", All = "all" }
    Purpose { Search = "search", AiInput = "ai-input", AiTrain = "ai-train" }
    SignatureForm { Cloudflare = "cloudflare", Draft = "draft" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_read_as_people_type_them() {
        for (text, millis) in [("0", 0), ("0.5", 500), ("250ms", 250), ("1.5s", 1500), ("5M", 300_000)] {
            assert_eq!(parse_duration(text), Ok(Duration::from_millis(millis)), "{text}");
        }
        for text in ["", "-1", "NaN", "inf", "1e30", "soon", "0,5", "999y"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }

    #[test]
    fn sizes_are_stored_exactly() {
        for (text, bytes) in [("64KB", 64_000), ("8mb", 8_000_000), ("1GiB", 1 << 30), ("1234567", 1_234_567)]
        {
            assert_eq!(Size::parse(text), Ok(Size(bytes)));
            assert_eq!(Size::read(&Size(bytes).show()), Ok(Size(bytes)));
        }
        assert!(Size::parse("-1").is_err() && Size::parse("big").is_err());
    }
}
