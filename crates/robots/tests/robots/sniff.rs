use frontier_robots::is_robots_txt;

#[test]
fn a_file_with_nothing_but_blanks_and_comments_is_one() {
    for body in ["", " \r\n\t\n", "\u{FEFF}", "# <html> is no rule\n\n  # nor is this"] {
        assert!(is_robots_txt(body.as_bytes()), "{body:?}");
    }
}

#[test]
fn any_real_directive_makes_one_whatever_stands_around_it() {
    for lines in [
        "User-agent: *",
        "User-agent: acmebot\nDisallow:",
        "User-agent: acmebot\nDisallow: /*;",
        "dissallow /a",
        "Crawl-delay: 2",
        "Request-rate: 1/5",
        "Visit-time: 0100-0200",
        "Sitemap: https://a.org/map.xml",
        "Clean-param: ref",
        "Content-Signal: ai-train=no",
    ] {
        for body in
            [lines.to_owned(), format!("<html><body><pre>\n{lines}\n</pre>"), format!("Oops!\n{lines}")]
        {
            assert!(is_robots_txt(body.as_bytes()), "{body:?}");
        }
    }
    assert!(is_robots_txt(b"User-agent: acmebot\nHost: a.org\nSitemap:"));
    let utf16: Vec<u8> = "\u{FEFF}User-agent: *".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(is_robots_txt(&utf16));
}

#[test]
fn a_page_a_message_or_data_is_none() {
    for body in [
        &b"<!doctype html>\n<title>Log in</title>"[..],
        b"<?xml version=\"1.0\"?>\n<Error><Code>AccessDenied</Code></Error>",
        b"{\n  \"allow\": \"/\",\n  \"error\": \"banned\"\n}",
        b"Access denied",
        b"Host unreachable",
        b"error code: 1020",
        b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
    ] {
        assert!(!is_robots_txt(body), "{:?}", String::from_utf8_lossy(body));
    }
}

#[test]
fn lines_that_only_look_like_directives_do_not_count() {
    for lines in [
        "#main {\ncolor: red;\nallow-discrete: none;\n}",
        "init({\nhost: 'a.org',\nallow: true,\nallowTouchMove: false,\ndisallow: [],\nsitemap: null,\n})",
        "init({\nuserAgent: navigator.userAgent,\nallow: /^a$/,\ncrawlDelay: 5,\nallowed:\n[]})",
        "<iframe\nallow=\"autoplay\"\nallowfullscreen\nsrc=\"https://a.org\">",
        "You are blocked.\nHost: a.org\nUser-Agent: acmebot/1.0\nAllow: GET, HEAD",
        "<a href=/map>\nSitemap\n</a>\nAllow cookies\nSitemap: <a href=/map>here</a>",
    ] {
        assert!(!is_robots_txt(format!("<html>\n{lines}\n</html>").as_bytes()), "{lines:?}");
    }
}
