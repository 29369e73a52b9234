//! HLS and DASH.

use frontier_links::{Environment, Format, Found, Options, Problem, Source, find, rewrite};
use url::Url;

use crate::{found, links, source, url};

const HLS: &str = "application/vnd.apple.mpegurl";
const DASH: &str = "application/dash+xml";

const MASTER: &str = "\u{feff}#EXTM3U\r
#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID=\"lo\",NAME=\"a,b\",URI=\"lo.m3u8\"
#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID=\"hi\",URI=\"hi.m3u8\"
#EXT-X-MEDIA:TYPE=SUBTITLES,GROUP-ID=\"s\",URI=\"/subs.m3u8\"
#EXT-X-STREAM-INF:CODECS=\"a,b\",BANDWIDTH=800,AUDIO=\"lo\",SUBTITLES=\"s\"
small.m3u8
#EXT-X-STREAM-INF:BANDWIDTH=8000,AUDIO=\"hi\",SUBTITLES=\"s\"
large.m3u8
#EXT-X-I-FRAME-STREAM-INF:BANDWIDTH=90000,URI=\"frames.m3u8\"
";
const MEDIA: &str = "#EXTM3U\n#EXT-X-KEY:METHOD=AES-128,URI=\"key\"\n#EXT-X-MAP:URI=\"init\"\n# a comment\n\
    #EXTINF:5,\n0.ts\n#EXTINF:5.0,title\n/1.ts?t\n#EXT-X-ENDLIST\n";

fn read(format: Format, body: &str, environment: &Environment, max_bytes: u64) -> Found {
    let mut options = Options::default();
    options.max_film_bytes = max_bytes;
    find(
        &Source::loaded_in(environment, format, body.as_bytes(), &url("http://s.test/d/list"), None),
        &options,
    )
}

fn paths(found: &Found) -> String {
    found.links.iter().map(|link| link.url.path().trim_start_matches("/d/")).collect::<Vec<_>>().join(" ")
}

/// The document in a copy that has the files whose URLs hold none of `lacking`, under the mirror's kind of names.
fn copy(content_type: &str, body: &str, lacking: &[&str]) -> String {
    let name = |url: &Url| url[url::Position::BeforePath..].replace("/d/", "").replace('?', "@");
    let local = |url: &Url| (!lacking.iter().any(|it| url.as_str().contains(it))).then(|| name(url));
    String::from_utf8(rewrite(&source(content_type, body.as_bytes()), local)).expect("UTF-8")
}

#[test]
fn hls_gives_the_best_variant_that_fits_with_its_sound_and_subtitles() {
    let master = found(HLS, MASTER);
    assert_eq!(paths(&master), "large.m3u8");
    assert_eq!(
        paths(&read(Format::Hls, MEDIA, &master.environment, 10_000)),
        "hi.m3u8 /subs.m3u8 key init 0.ts /1.ts"
    );
    let large = read(Format::Hls, MEDIA, &master.environment, 9_999);
    assert_eq!((paths(&large).as_str(), large.problem), ("small.m3u8", Some(Problem::TooLarge)));
    assert!(paths(&read(Format::Hls, MEDIA, &large.environment, 1000)).starts_with("lo.m3u8 /subs.m3u8 key"));
    assert_eq!(paths(&read(Format::Hls, MEDIA, &large.environment, 999)), "");
    // A master is no variant, and neither is an error page.
    for body in [MASTER, "<h1>Not found"] {
        assert_eq!(paths(&read(Format::Hls, body, &master.environment, u64::MAX)), "small.m3u8");
    }
}

#[test]
fn a_copy_of_a_playlist_offers_only_what_it_has() {
    let master = copy(HLS, MASTER, &["large", "hi.", "frames"]);
    assert!(master.contains("\nsmall.m3u8\n") && master.contains("lo.m3u8") && master.contains("subs.m3u8"));
    assert!(!["large", "8000", "hi.m3u8", "frames"].iter().any(|it| master.contains(it)), "{master}");
    assert_eq!(copy(HLS, MASTER, &["m3u8"]).matches("http://s.test/").count(), 6);
    assert_eq!(
        copy("text/plain", MEDIA, &["key"]),
        MEDIA.replace("\"key", "\"http://s.test/d/key").replace('?', "@")
    );
}

fn manifest(attributes: &str, sets: &str) -> String {
    format!("<?xml version=\"1.0\"?><MPD {attributes}><Period>{sets}</Period></MPD>")
}

fn film() -> String {
    manifest(
        r#"mediaPresentationDuration="PT0H0M5.0S""#,
        r#"<BaseURL>http://s.test/d/f/</BaseURL><AdaptationSet mimeType="video/mp4">
        <SegmentTemplate timescale="10" duration="20" initialization="$RepresentationID$/i" media="$RepresentationID$/$Number%02d$"/>
        <Representation id="lo" bandwidth="800"/><Representation id="hi" bandwidth="8000"></Representation></AdaptationSet>
        <AdaptationSet contentType="audio"><Representation id="a" bandwidth="80"><SegmentTemplate media="a$Time$">
        <SegmentTimeline><S t="1" d="1" r="1"/><S d="2" r="-1"/></SegmentTimeline></SegmentTemplate></Representation></AdaptationSet>
        <AdaptationSet mimeType="text/vtt"><Representation><BaseURL>s.vtt</BaseURL></Representation></AdaptationSet>"#,
    )
}

#[test]
fn dash_gives_the_best_representations_that_fit() {
    let within = |max_bytes| read(Format::Dash, &film(), &Environment::default(), max_bytes);
    assert_eq!(paths(&within(5050)), "f/hi/i f/hi/01 f/hi/02 f/hi/03 f/a1 f/a2 f/a3 f/s.vtt");
    assert_eq!(paths(&within(5049)), "f/lo/i f/lo/01 f/lo/02 f/lo/03 f/a1 f/a2 f/a3 f/s.vtt");
    assert_eq!((within(500).links.len(), within(500).problem), (0, Some(Problem::TooLarge)));
    let list = r#"<AdaptationSet><Representation><BaseURL>all</BaseURL><SegmentList><Initialization sourceURL="i"/>
        <SegmentURL mediaRange="0-9"/><SegmentURL media="b?x&amp;y"/></SegmentList></Representation></AdaptationSet>"#;
    assert_eq!(links("text/xml", manifest("", list)), "Asset:/d/i Asset:/d/all Asset:/d/b?x&y");
}

#[test]
fn a_copy_of_a_manifest_names_the_files_that_it_has() {
    let kept = copy(DASH, &film(), &["/hi/"]);
    assert!(kept.contains("$Number%02d$") && !kept.contains("s.test") && !kept.contains("8000"), "{kept}");
    assert_eq!(paths(&found(DASH, kept)), "f/lo/i f/lo/01 f/lo/02 f/lo/03 f/a1 f/a2 f/a3 f/s.vtt");
    let listed = copy(DASH, &film().replace("a$Time$", "a?t=$Time$"), &["/lo/", "vtt"]);
    assert!(
        !listed.contains("Template") && !listed.contains("vtt") && listed.contains("<SegmentTimeline>"),
        "{listed}"
    );
    assert_eq!(paths(&found(DASH, listed)), "f/hi/i f/hi/01 f/hi/02 f/hi/03 f/a@t=1 f/a@t=2 f/a@t=3");
}

#[test]
fn a_film_that_is_live_broken_or_endless_has_no_segments() {
    let template = |inner: &str| {
        format!(
            "<AdaptationSet><Representation><SegmentTemplate {inner}</SegmentTemplate></Representation></AdaptationSet>"
        )
    };
    let (long, numbered) = ("mediaPresentationDuration='P9999Y'", template("media='$Number$' duration='1'>"));
    let repeats =
        template("media='$Time$'><SegmentTimeline><S d='1' r='9223372036854775807'/></SegmentTimeline>");
    for (content_type, body, problem) in [
        (HLS, MEDIA.replace("#EXT-X-ENDLIST", ""), Problem::Live),
        (HLS, MEDIA.replace("#EXTM3U", ""), Problem::Malformed),
        (HLS, format!("{MEDIA}some words"), Problem::Malformed),
        (HLS, MEDIA.to_owned() + &"#EXTINF:1,\na\n".repeat(30_000), Problem::TooManySegments),
        (DASH, film().replace("<MPD", "<MPD type='dynamic'"), Problem::Live),
        (DASH, film().replace("</MPD>", ""), Problem::Malformed),
        (DASH, "<a>".repeat(100_000), Problem::Malformed),
        (DASH, manifest("", &numbered), Problem::Malformed),
        (DASH, manifest(long, &template("media='$Number$' duration='0'>")), Problem::Malformed),
        (DASH, manifest(long, &numbered), Problem::TooManySegments),
        (DASH, manifest("", &repeats), Problem::TooManySegments),
    ] {
        let found = found(content_type, &body);
        assert_eq!((found.links.len(), found.problem), (0, Some(problem)), "{:.300}", body);
        assert!(copy(content_type, &body, &[]).len() < 2 * body.len());
    }
    assert_eq!(found("audio/x-mpegurl", "#EXTM3U\nhttp://radio.test/stream").problem, None);
}
