//! Pages that would take the parser or the writer too long.

use frontier_content::{Form, MAX_BYTES};

use crate::{STORY, content, content_of};

#[test]
fn deep_nesting_gives_plain_text_and_is_flagged() {
    for open in ["<div>", "<table><tr><td>", "<ul><li>", "<svg><g>", "<template>", "<form><div></form>"] {
        let found =
            content(&format!("<script>run()</script>First &amp; <i>only</i>{}*last*", open.repeat(5000)));
        assert_eq!((&*found.text, found.is_too_complex), ("First & only\n\n\\*last\\*", true), "{open}");
    }
}

#[test]
fn the_deepest_page_that_is_analysed_fits_a_small_stack() {
    let page = format!("{}<p>{}", "<blockquote><div>".repeat(124), STORY.repeat(5));
    let found = std::thread::Builder::new()
        .stack_size(1 << 20)
        .spawn(move || content(&page))
        .unwrap()
        .join()
        .unwrap();
    assert!(!found.is_too_complex && found.text.ends_with(STORY.trim()));
}

#[test]
fn a_small_page_cannot_make_a_huge_text() {
    let cell = format!(
        "<table><tr><th>a<th>b<tr><td rowspan=100>{}{}</table>",
        "word ".repeat(80_000),
        "<tr><td>c".repeat(100)
    );
    let links = format!("<base href=/{}/><main>{}", "a".repeat(200_000), "<a href=b>c</a> ".repeat(200));
    for page in [cell, links] {
        let found = content(&page);
        assert!(found.is_too_complex && found.text.len() < page.len());
    }
}

#[test]
fn a_huge_body_is_cut() {
    let page = format!("<p>Start<!--{}-->End", " ".repeat(MAX_BYTES));
    let found = content_of(page, "text/html", Form::Text).unwrap();
    assert_eq!((&*found.text, found.is_too_complex, found.is_cut), ("Start", true, true));
}

#[test]
fn no_soup_of_tags_is_too_much() {
    let tags = "a b p li ul ol h1 pre code table tr td th caption main nav br blockquote sup math dt del article img";
    let tags: Vec<&str> = tags.split(' ').collect();
    let mut dice = fastrand::Rng::with_seed(21);
    for _ in 0..150 {
        let mut page = String::new();
        for _ in 0..40 {
            let tag = tags[dice.usize(..tags.len())];
            page += &match dice.u8(..8) {
                0..4 => format!("<{tag} href=x src=y alt=z rowspan={0} colspan={0}>", dice.u8(..3)),
                4 => format!("</{tag}>"),
                _ => ["é!", " ", "\n", "7", STORY][dice.usize(..5)].into(),
            };
        }
        assert!(!content(&page).is_too_complex, "{page}");
    }
}
