//! Which language a text is in.

use isolang::Language;
use whatlang::Lang;

/// More text than this makes the detection slower and no better.
pub(crate) const SAMPLE_BYTES: usize = 2048;
/// Less text than this does not overrule what a page says.
const MIN_EVIDENCE_BYTES: usize = 200;

/// The ISO 639-1 code. `declared` is a tag such as `de-AT`. Themes often declare their own language and not the
/// text's, so a text that is clearly in another one wins.
pub(crate) fn of(text: &str, declared: Option<&str>) -> Option<&'static str> {
    let sample = &text[..text.floor_char_boundary(SAMPLE_BYTES)];
    let detected =
        whatlang::detect(sample).filter(whatlang::Info::is_reliable).and_then(|it| code(it.lang()));
    let Some(declared) = declared.and_then(code_of_tag) else { return detected };
    // The detector takes a language that it does not know for a neighbour.
    let is_detectable = Lang::all().iter().any(|lang| code(*lang) == Some(declared));
    detected.filter(|_| is_detectable && sample.len() >= MIN_EVIDENCE_BYTES).or(Some(declared))
}

fn code(lang: Lang) -> Option<&'static str> {
    // ISO 639-1 has a code only for the group that these belong to.
    match lang {
        Lang::Cmn => Some("zh"),
        Lang::Pes => Some("fa"),
        _ => Language::from_639_3(lang.code())?.to_639_1(),
    }
}

fn code_of_tag(tag: &str) -> Option<&'static str> {
    let first = tag.trim().split(['-', '_', ',']).next()?.to_ascii_lowercase();
    Language::from_639_1(&first).or_else(|| Language::from_639_3(&first))?.to_639_1()
}
