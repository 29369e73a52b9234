//! Compares the scanner with a complete tokenizer on seeded random markup.

use std::collections::BTreeMap;

use html5gum::{State, Token, Tokenizer};

use super::{Syntax, Tags};

type StartTag = (String, BTreeMap<String, String>);

const PIECES: &str = "<|<|>|>|>|/|</|/>|=|=|\"|\"|'| | |\n|\t|\x0c|-|--|!|<!|<!--|-->|--!>|<?|<!DOCTYPE |<![CDATA[|]]>|\
    a|b|É|href|SRC|<a |<A href=|<img src=\"|</a|&amp;|&amp|&copy=|&#x41;|&|<script|<script>|</script|</SCRIPT>|\
    <style>|</style>|<title>|</title |<textarea>|</textarea>|<iframe>|</iframe>|<noscript>|<xmp/>|</xmp>|\
    a long run of plain text";

fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

fn scanned(html: &str) -> Vec<StartTag> {
    let mut tags = Tags::new(html.as_bytes(), Syntax::Html);
    let mut all = Vec::new();
    while let Some(tag) = tags.next() {
        let attributes = tag.attributes.iter().rev().map(|attribute| {
            let value = htmlize::unescape_attribute(&html[attribute.value.clone()]);
            (html[attribute.name.clone()].to_ascii_lowercase(), value.into_owned())
        });
        all.push((lossy(tag.name).to_ascii_lowercase(), attributes.collect()));
    }
    all
}

fn tokenized(html: &str) -> Vec<StartTag> {
    let mut tokenizer = Tokenizer::new(html);
    let mut all = Vec::new();
    while let Some(Ok(token)) = tokenizer.next() {
        let Token::StartTag(tag) = token else { continue };
        match &tag.name[..] {
            b"script" => tokenizer.set_state(State::ScriptData),
            b"title" | b"textarea" => tokenizer.set_state(State::RcData),
            b"style" | b"iframe" | b"xmp" => tokenizer.set_state(State::RawText),
            _ => {}
        }
        let attributes = tag.attributes.iter().map(|(name, value)| (lossy(name), lossy(value)));
        all.push((lossy(&tag.name), attributes.collect()));
    }
    all
}

#[test]
fn agrees_with_html5gum() {
    let pieces: Vec<&str> = PIECES.split('|').collect();
    let mut random = fastrand::Rng::with_seed(1);
    let mut tags = 0;
    for _ in 0..20_000 {
        let html: String = (0..random.usize(1..50)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let expected = tokenized(&html);
        assert_eq!(scanned(&html), expected, "in {html:?}");
        tags += expected.len();
    }
    assert!(tags > 20_000, "only {tags} tags were compared");
}
