use crate::{locs, url, urlset};

#[test]
fn junk_around_the_xml_is_skipped() {
    for junk in [
        "\n\n ",
        "\u{FEFF}\u{FEFF}",
        "<br /><b>Warning</b>: it's < 1 & so\n",
        "<!-- <html> -->",
        "<?xml-stylesheet href='a'?>",
    ] {
        assert_eq!(locs(format!("{junk}<?xml version='1.0'?>{}{junk}<p", urlset(&["/a"]))), ["/a"], "{junk}");
    }
}

#[test]
fn the_namespace_may_be_missing_wrong_or_prefixed() {
    for file in [
        "<urlset xmlns='urn:wrong'><url><loc>/a</loc></url></urlset>",
        "<m:urlset xmlns:m='urn:m'><m:url><m:loc>/a</m:loc></m:url></m:urlset>",
        "<m:urlset><url><loc>/a</loc></url></m:urlset>",
        "<URLSET><URL><Loc>/a</LOC></url></urlset>",
    ] {
        assert_eq!(locs(file), ["/a"], "{file}");
    }
}

#[test]
fn the_text_of_a_loc_is_put_together() {
    for (written, meant) in [
        ("\n <![CDATA[/?a=1&amp;b]]>\n", "/?a=1&amp;b"),
        ("/?a&amp;b&#38;c&#x26;d&apos;", "/?a&b&c&d'"),
        ("/?a=1&b=2&c", "/?a=1&b=2&c"),
        ("/?a&copy=2;b&", "/?a&copy=2;b&"),
        ("/caf&eacute;&nbsp;", "/café"),
        ("/?a&amp;amp;b", "/?a&amp;b"),
        ("/a<!-- note -->b\n\tc", "/abc"),
        ("/a&#27;[2J\u{9B}", "/a[2J"),
    ] {
        assert_eq!(locs(urlset(&[written, "/next"])), [meant, "/next"]);
    }
}

#[test]
fn images_videos_and_translations_are_not_pages() {
    let file = "<urlset><url><image:image><image:loc>/no</image:loc></image:image><image:loc>/no</image:loc>\
                <image xmlns='urn:image'><loc>/no</loc><url>/no</url></image><xhtml:link href='/no'/><loc>/a</loc></url>\
                <url><video:video><video:content_loc>https://a.org/no</video:content_loc></video:video></url></urlset>";
    assert_eq!(locs(file), ["/a"]);
}

#[test]
fn entries_that_are_empty_or_commented_out_are_skipped() {
    assert_eq!(
        locs(format!("<urlset><url/>{}<!-- {} -->{}</urlset>", url(" "), url("/no"), url("/a"))),
        ["/a"]
    );
}

#[test]
fn end_tags_may_be_missing_or_stray() {
    assert_eq!(
        locs("<urlset><url><loc>/a</url></p><url><loc>/b</loc><url><loc>/c</urlset>"),
        ["/a", "/b", "/c"]
    );
}

#[test]
fn files_that_were_joined_or_appended_to_are_read_whole() {
    let index = "<sitemapindex><sitemap><loc>/c</loc></sitemap></sitemapindex>";
    assert_eq!(
        locs(format!("{}{}<?xml version='1.0'?>{index}", urlset(&["/a"]), url("/b"))),
        ["/a", "/b", "/c"]
    );
}
