//! What a URL is loaded as, and what it takes from the page that loads it.

use url::Url;

use crate::Renditions;

/// What a browser loads a URL as, where that decides how the answer is read or kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Destination {
    /// Whatever the answer says that it is.
    #[default]
    Any,
    /// A script or a module.
    Script,
    /// A style sheet, in CSS or XSLT.
    Style,
    /// A web app manifest.
    Manifest,
    /// The image that stands for a page on other sites, by Open Graph or a Twitter card.
    Preview,
    /// A file that a link offers by its `download` or `type` attribute.
    Download,
    /// The playlist of one quality of an HLS film.
    Variant,
    /// The playlist of its sound or subtitles.
    Companion,
    /// A piece of a film, or its key.
    Segment,
}

impl Destination {
    /// The field of a WARC record that says what its URL was loaded as.
    pub const FIELD: &str = "WARC-Resource-Type";

    const RESOURCE_TYPES: [(Self, &str); 3] =
        [(Self::Script, "script"), (Self::Style, "stylesheet"), (Self::Manifest, "manifest")];

    /// Its word in [that field](Self::FIELD), if it bears on an answer's [format](crate::Format::used_as).
    pub fn resource_type(self) -> Option<&'static str> {
        Self::RESOURCE_TYPES.iter().find(|(it, _)| *it == self).map(|(_, word)| *word)
    }

    /// The reverse of [`resource_type`](Self::resource_type).
    pub fn of_resource_type(word: &str) -> Self {
        Self::RESOURCE_TYPES.iter().find(|(_, it)| *it == word).map_or(Self::Any, |(it, _)| *it)
    }
}

/// What a script, a style sheet or a playlist takes from the document that loads it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Environment {
    /// The page's base URL, against which a script's images and markup resolve.
    pub base: Option<Url>,
    /// The page's charset, unless it is UTF-8. It is that of a file which names none.
    pub charset: Option<String>,
    /// The entries of the page's import map that decide where a module's imports lead, up to 2 KiB.
    pub imports: Vec<(String, String)>,
    /// For an HLS playlist that a master playlist names, what that leaves to it.
    pub renditions: Option<Renditions>,
}

impl Environment {
    /// The field of a WARC record that keeps [`charset`](Self::charset).
    pub const CHARSET_FIELD: &str = "Frontier-Page-Charset";
}

const FILE_ENDINGS: &str = "pdf ps eps djvu epub mobi cbz cbr doc docx rtf odt xls xlsx ods csv tsv ppt pptx pps ppsx \
    odp odg txt tex bib ics vcf gpx kml kmz ipynb zip 7z rar tar gz tgz bz2 xz zst \
    png apng jpg jpeg jfif jxl jp2 gif webp avif heic svg svgz bmp tif tiff psd \
    mp3 m4a m4b aac oga ogg opus flac wav aif aiff wma mid midi \
    mp4 m4v webm ogv mov avi mkv mpg mpeg wmv flv 3gp m3u8 mpd vtt srt";

/// The parameters by which scripts such as `fetch.php?media=a.png` are told which file to send.
const FILE_PARAMETERS: &str =
    "attachment doc document download f file filename image img media name path src";

/// Whether the URL's path, or a parameter that names a file, ends as a document, an archive, an image, audio or video does.
pub fn names_file(url: &Url) -> bool {
    let mut pairs = url.query().unwrap_or_default().split('&').filter_map(|pair| pair.split_once('='));
    path_names_file(url) || pairs.any(|(name, value)| is_among(FILE_PARAMETERS, name) && ends_as_file(value))
}

/// The same for its path alone, since a page such as a viewer may take a file as a parameter.
pub fn path_names_file(url: &Url) -> bool {
    url.path().rsplit('/').next().and_then(|name| name.split(';').next()).is_some_and(ends_as_file)
}

fn ends_as_file(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, end)| is_among(FILE_ENDINGS, end))
}

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|it| it.eq_ignore_ascii_case(word))
}
