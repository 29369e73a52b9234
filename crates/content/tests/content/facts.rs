//! Types, charsets, languages, and what a page says of itself.

use frontier_content::{Body, Form};

use crate::{STORY, content, content_of};

const GERMAN: &str = "Der Fluss trat in der Nacht über die Ufer, und am Morgen standen die Wiesen am Rand der Stadt unter Wasser. ";

#[test]
fn plain_files_come_as_they_are_and_other_files_not_at_all() {
    let file = "# Notes\r\n\n  *so* <b>";
    for (media_type, form) in [("text/plain", Form::Markdown), ("Text/Markdown; charset=utf-8", Form::Text)] {
        assert_eq!(content_of(format!("\u{feff}{file}"), media_type, form).unwrap().text, file);
    }
    let url = "https://example.org/README.md".parse().unwrap();
    assert_eq!(
        Body::new(b"# A", &url, Some("application/octet-stream")).content(Form::Text).unwrap().text,
        "# A"
    );
    for (body, media_type) in
        [("a{}", "text/css"), ("<svg/>", "image/svg+xml"), ("%PDF-1.7", "text/html"), ("a\0b", "text/plain")]
    {
        assert_eq!(content_of(body, media_type, Form::Text), None, "{media_type}");
    }
}

#[test]
fn each_form_is_decoded_from_its_charset() {
    let page = b"<meta charset=koi8-r><p>\xde\xc1\xca";
    assert_eq!(content_of(page, "text/html", Form::Text).unwrap().text, "чай");
    assert_eq!(content_of(page, "text/html", Form::Html).unwrap().text, "<meta charset=koi8-r><p>чай");
    assert_eq!(content_of(b"\xff\xfe\xe9\0", "text/plain", Form::Text).unwrap().text, "é");
}

#[test]
fn clear_text_overrules_the_declared_language() {
    let code = "<pre>for key in the_list: print(key, value)</pre>".repeat(40);
    for (page, language) in [
        (format!("<html lang=en-US><p>{}", GERMAN.repeat(3)), Some("de")),
        (format!("{code}<p>{GERMAN}"), Some("de")),
        (format!("<p>{STORY}"), Some("en")),
        ("<p>河水在夜里上涨，到了早晨，小镇边上的草地都被淹没了。".into(), Some("zh")),
        ("<html lang=FR_ca><p>Menu".into(), Some("fr")),
        (format!("<html lang=lb><p>{}", GERMAN.repeat(3)), Some("lb")),
        ("<html lang={{lang}}><p>42".into(), None),
    ] {
        assert_eq!(content(&page).language, language, "{page}");
    }
    let url = "https://example.org/".parse().unwrap();
    let body = Body::new(b"<p>42", &url, Some("text/html")).content_language(Some("it, en"));
    assert_eq!(body.content(Form::Text).unwrap().language, Some("it"));
}

#[test]
fn the_author_and_the_date_are_read_where_pages_state_them() {
    let graph = r##"{"@graph": [{"@type": "Article", "author": {"@id": "#a"}, "datePublished": "2030-01-31T23:30:00-05:00"},
                    {"@id": "#a", "name": "The Desk"}]}"##;
    for page in [
        &format!("<script type=application/ld+json>{graph}</script>"),
        "<meta name=Author content=' The  Desk'><meta property=article:published_time content=2030-01-31T10:00Z>",
        "<article><p class=byline>By The Desk</p><time datetime=2030-01-31>Thursday</time></article>",
        "<div itemprop=author>Words: <b itemprop=name>The Desk</b></div><meta itemprop=datePublished content=2030/01/31>",
    ] {
        let found = content(page);
        assert_eq!(
            (found.author.as_deref(), found.date.as_deref()),
            (Some("The Desk"), Some("2030-01-31")),
            "{page}"
        );
    }
    let entry = "<article class=hentry><a rel=author>Desk</a><time class=published datetime=2030-01-31></time></article>";
    let titled = |href| entry.replace("<a ", &format!("<h2><a href={href}>Flood</a></h2><a "));
    assert_eq!(content(&titled("page#top")).date.as_deref(), Some("2030-01-31"));
    for page in [
        &entry.repeat(2),
        &titled("/flood"),
        "<p>© 2030-01-31<div id=comments><b class=author>A reader</b></div><meta name=date content=soon>",
    ] {
        let found = content(page);
        assert_eq!((found.author, found.date, found.canonical), (None, None, None), "{page}");
    }
    assert_eq!(content("<link rel=Canonical href=../a>").canonical.as_deref(), Some("https://example.org/a"));
}
