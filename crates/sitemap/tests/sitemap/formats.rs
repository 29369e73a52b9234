use frontier_sitemap::{Error, Kind, sniff};

use crate::{entries, gzip, locs, read, urlset};

#[test]
fn a_urlset_gives_pages_with_their_optional_fields() {
    let all = entries(
        r#"<?xml version="1.0" encoding="UTF-8"?>
        <urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
          <url><priority>0.8</priority><loc>https://a.org/</loc><lastmod> 2024-05-06 </lastmod><changefreq>daily</changefreq></url>
          <url><loc>https://a.org/b</loc><lastmod/></url>
        </urlset>"#,
    );
    let fields = |at: usize| [&all[at].lastmod, &all[at].changefreq, &all[at].priority].map(Option::as_deref);
    assert_eq!((all.len(), all[0].kind, &*all[0].loc), (2, Kind::Page, "https://a.org/"));
    assert_eq!([fields(0), fields(1)], [[Some("2024-05-06"), Some("daily"), Some("0.8")], [None; 3]]);
    assert!(entries("<urlset/>").is_empty());
}

#[test]
fn an_index_gives_sitemaps_even_with_no_loc() {
    let all = entries(
        "<sitemapindex><sitemap><loc>https://a.org/1.xml</loc></sitemap>\
         <sitemap>\n https://a.org/?a&amp;b \n</sitemap><sitemap><lastmod>2024</lastmod></sitemap></sitemapindex>",
    );
    let all: Vec<_> = all.iter().map(|entry| (entry.kind, &*entry.loc)).collect();
    assert_eq!(all, [(Kind::Sitemap, "https://a.org/1.xml"), (Kind::Sitemap, "https://a.org/?a&b")]);
}

#[test]
fn a_list_gives_its_full_urls() {
    for end in ["\n", "\r\n", "\r"] {
        let lines = [
            "\u{FEFF}URL",
            "",
            " https://a.org/1 ",
            "# https://a.org/no",
            "/no",
            "\"HTTP://a.org/2\"",
            "https://a.org/?a&amp;\t2024",
        ];
        assert_eq!(locs(lines.join(end)), ["https://a.org/1", "HTTP://a.org/2", "https://a.org/?a&amp;"]);
    }
}

#[test]
fn rss_gives_each_items_link_or_else_an_id_that_is_a_url() {
    let all = entries(
        r#"<rss version="2.0"><channel><link>https://a.org/no</link><image><url>https://a.org/no.png</url></image>
        <item><guid>https://a.org/no</guid><atom:link href="/no"/><link>https://a.org/1</link><pubDate>Mon, 06 May 2024</pubDate></item>
        <item><description>a<br>b</description><guid>https://a.org/2</guid></item>
        <item><guid>42</guid></item>
        </channel></rss>"#,
    );
    let all: Vec<_> = all.iter().map(|entry| (&*entry.loc, entry.lastmod.as_deref())).collect();
    assert_eq!(all, [("https://a.org/1", Some("Mon, 06 May 2024")), ("https://a.org/2", None)]);
    let rdf =
        r#"<rdf:RDF xmlns="http://purl.org/rss/1.0/"><item><link>https://a.org/1</link></item></rdf:RDF>"#;
    assert_eq!(locs(rdf), ["https://a.org/1"]);
}

#[test]
fn atom_gives_each_entrys_own_alternate_link() {
    let all = entries(
        r#"<feed xmlns="http://www.w3.org/2005/Atom"><link href="/no"/>
        <entry><source><link href="/no"/></source><link rel="edit" href="/no"/><link href="/1?a&amp;b"/>
          <published>2023</published><updated>2024</updated></entry>
        <entry><link rel='alternate' href='/2'></link><link href="/3"/></entry></feed>"#,
    );
    let all: Vec<_> =
        all.iter().flat_map(|entry| entry.links().map(|link| (link, entry.lastmod.as_deref()))).collect();
    assert_eq!(all, [("/1?a&b", Some("2024")), ("/2", None), ("/3", None)]);
}

#[test]
fn gzip_is_told_by_its_magic_bytes_and_may_have_several_members() {
    assert_eq!(locs(gzip(urlset(&["/a"]))), ["/a"]);
    assert_eq!(
        locs([gzip("http://a.org/1\nhttp://a."), gzip("org/2")].concat()),
        ["http://a.org/1", "http://a.org/2"]
    );
    assert_eq!(locs([gzip(urlset(&["/a"])), b"<!-- cached -->".into()].concat()), ["/a"]);
}

#[test]
fn the_encoding_comes_from_the_bom_or_the_declaration() {
    let declared = |name: &str| format!("<?xml version='1.0' encoding='{name}'?>{}", urlset(&["/é"]));
    let latin1: Vec<u8> = declared("ISO-8859-1").chars().map(|c| c as u8).collect();
    let utf16: Vec<u8> =
        format!("\u{FEFF}{}", declared("UTF-8")).encode_utf16().flat_map(u16::to_be_bytes).collect();
    for file in [latin1, gzip(&utf16), utf16, declared("UTF-16").into(), declared("nonsense").into()] {
        assert_eq!(locs(file), ["/é"]);
    }
}

#[test]
fn other_files_are_not_sitemaps() {
    let html = "<!doctype html><html><body>\nhttps://a.org/\n<urlset></urlset></body></html>";
    for file in
        ["", "Not found", html, "<svg/>", "<rdf:RDF/>", "{\"url\": \"https://a.org/\"}", "\0\u{1}\u{2}"]
    {
        assert!(
            matches!(read(file.as_bytes()), (locs, Some(Error::NotASitemap)) if locs.is_empty()),
            "{file}"
        );
        assert!(!sniff(file.as_bytes()), "{file}");
    }
}

#[test]
fn a_sitemap_is_recognised_from_its_start() {
    let list: String = (0..500).map(|page| format!("https://a.org/{page}\n")).collect();
    for file in [format!("\n<?xml version='1.0'?>{}", urlset(&list.lines().collect::<Vec<_>>())), list] {
        assert!(sniff(&file.as_bytes()[..100]) && sniff(&gzip(&file)[..600]));
    }
    for text in ["See:\nhttps://a.org/\n", "https://a.org/ is our site\n", "let xml = '<urlset>';"] {
        assert!(!sniff(text.as_bytes()), "{text}");
    }
}

#[test]
fn a_feed_gives_every_alternate_link_under_its_base() {
    let locs = |feed: &str| {
        let entries = Vec::from_iter(frontier_sitemap::Reader::new(feed.as_bytes()).flatten());
        assert_eq!(entries.len(), feed.matches("<entry").count() + feed.matches("<item").count());
        Vec::from_iter(entries.iter().flat_map(|it| it.links()).map(String::from))
    };
    let atom = r#"<feed xml:base="http://s.test/f/feed?x"><entry xml:base="e/"><link href="a"/><link rel="edit" href="no"/>
        <link rel="alternate" hreflang="de" xml:base="/de/" href="a"/><link href="a"/></entry>
        <entry><link href="?p"/><link href="//o.test/"/><link href="https://o.test/b"/></entry></feed>"#;
    assert_eq!(
        locs(atom),
        [
            "http://s.test/f/e/a",
            "http://s.test/de/a",
            "http://s.test/f/feed?p",
            "http://o.test/",
            "https://o.test/b"
        ]
    );
    let rss = r#"<rss><channel xml:base="/c/"><item><link>a</link></item><item><guid>http://s.test/b</guid></item>
        <item><guid isPermaLink="false">http://s.test/no</guid></item></channel></rss>"#;
    assert_eq!(locs(rss), ["/c/a", "http://s.test/b"]);
}
