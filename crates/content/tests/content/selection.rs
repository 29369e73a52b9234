//! What is the main content. In these pages each `KEEP` must stay, and each `DROP` must go.

use frontier_content::Form;

use crate::{STORY, content_of, markdown, text};

const ARTICLE: &str = "<meta property=og:type content=article>";

#[track_caller]
fn check(page: &str) {
    let page = page.replace("STORY", STORY);
    for found in [markdown(&page), text(&page)] {
        assert_eq!(found.matches("KEEP").count(), page.matches("KEEP").count(), "{found}");
        assert!(!found.contains("DROP"), "{found}");
    }
}

fn links(word: &str, count: usize) -> String {
    (0..count).map(|n| format!("<li><a href=/{n}>{word}, number {n} of them</a>")).collect()
}

#[test]
fn an_article_loses_what_stands_around_it() {
    let teasers = links("DROP", 8);
    check(&format!(
        "{ARTICLE}<title>Flood</title><header><a href=/>DROP</a></header><div class=cookie-banner>DROP STORY</div>
         <main><div><h1>KEEP</h1><div class=x><p>KEEP STORY STORY<div class=share-bar><a href=/s>DROP</a></div>
         <h2>KEEP</h2><p>STORY<ul>{}</ul><p>STORY KEEP</div></div>
         <div class=y><ul>{teasers}</ul></div><div id=comments><p>DROP STORY</div></main><footer>DROP</footer>",
        links("KEEP", 3)
    ));
}

#[test]
fn shadow_roots_are_read_with_their_slots_filled() {
    let page = "<x-page><template shadowrootmode=open><h1><slot name=head>DROP</slot></h1>
        <x-card><template shadowrootmode=closed><p>KEEP2 <slot></slot> <slot name=end>KEEP4</slot></template><slot></slot></x-card>
        </template>KEEP3<b slot=head>KEEP1</b><i slot=none>DROP</i></x-page><template><p>DROP</template>";
    assert_eq!(Vec::from_iter(text(page).split_whitespace()), ["KEEP1", "KEEP2", "KEEP3", "KEEP4"]);
}

#[test]
fn an_old_page_needs_no_marks() {
    let menu = links("DROP", 12);
    check(&format!(
        "<table><tr><td><ul>{menu}</ul><td><h1>KEEP</h1>KEEP STORY<br><br>STORY STORY<br><br>STORY KEEP</table>
         <div><a href=/c>DROP</a> 1998</div>"
    ));
}

#[test]
fn a_thread_keeps_every_post() {
    let post = |words: &str| {
        format!("<div class='comment odd'><a href=/u>KEEP</a><div class=body><p>KEEP {words}</div></div>")
    };
    let posts = [post("STORY STORY STORY<p>STORY STORY"), post("Thanks!"), post("STORY")].concat();
    for (head, open) in [("", "<div>"), ("", "<main>"), (ARTICLE, "<div>")] {
        check(&format!("{head}<nav>DROP</nav>{open}<h1>KEEP</h1><div>{posts}</div>"));
    }
    check(
        "<nav>DROP</nav><article><h1>KEEP</h1><p>STORY STORY STORY STORY</article><div class=answer>KEEP STORY STORY</div><div class=answer>KEEP STORY</div>",
    );
    check(&format!("<div id=app></div><noscript>DROP needs scripts</noscript><noscript>{posts}</noscript>"));
}

#[test]
fn a_listing_keeps_its_entries() {
    let entries = links("KEEP", 80);
    check(&format!(
        "<nav>DROP</nav><main><div><p>KEEP STORY STORY STORY STORY</div><ul>{entries}</ul></main>"
    ));
    check(&format!("<nav>DROP</nav><div><p>KEEP STORY STORY STORY</div><div><ul>{entries}</ul></div>"));
    check(&format!("<nav>DROP</nav><main><h1>KEEP</h1><nav><ul>{entries}</ul></nav></main>"));
    let card = "<a class=card href=/p><h3>KEEP</h3><div class=card-footer>KEEP 12 €</div></a>";
    check(&format!("<header>DROP</header>{}<ul class=pagination><li>DROP</ul>", card.repeat(5)));
}

#[test]
fn a_reference_keeps_what_only_sounds_like_boilerplate() {
    check(
        "<div class=sphinxsidebar>DROP</div><div role=main><h1>KEEP<a class=headerlink href=#a>¶</a></h1><p>STORY STORY
         <section id=cookie-banner><h2>KEEP</h2></section><section id=footer><aside>KEEP</aside></section>
         <div><aside class=footnote-list><a href=/x>KEEP</a></aside></div>
         <div class=menu><p>KEEP soup</div><div class='row gutter'>KEEP</div><p>Text<aside>KEEP a note</aside>
         <pre><span class=linenos>7</span><span class='comment nav'>KEEP</span></pre>
         <div role=tabpanel hidden>KEEP</div><div hidden>DROP</div><span style='display: none'>DROP</span>
         <h3><button>KEEP</button></h3><h3>KEEP<button>DROP</button></h3>
         <div class=toc><a href=#a>DROP</a></div><div class=toc><a href=next>KEEP</a></div><button>DROP</button><details><summary>KEEP</summary>KEEP</details></div>",
    );
    assert_eq!(markdown("<h2><a href=#a>Tea</a> <a href=#a>#</a></h2>"), "## Tea");
}

#[test]
fn a_wiki_loses_its_notes_around_the_text() {
    check(
        "<main><h1>KEEP</h1><div class=noprint>DROP</div><a class=mw-jump-link href=#search>DROP</a>
         <p>STORY <a class=jump href=#below>KEEP</a></p><div class=printfooter>DROP</div>
         <div id=catlinks><a href=/c>DROP</a></div></main>",
    );
}

#[test]
fn a_wrapper_that_holds_the_page_stays_whatever_its_name() {
    check(
        "<form><div class='with-sidebar sidebar-left'><p>KEEP STORY STORY</div><input type=search></form><footer>DROP</footer>",
    );
    check("<div style=display:none><h1>KEEP</h1>KEEP</div>");
}

#[test]
fn the_title_comes_with_the_content_but_not_the_sites_name() {
    check("<title>Flood - Times</title><header><h1>Times DROP</h1></header><main>KEEP</main>");
    assert_eq!(
        markdown("<title>Flood - Times</title><header><h1>Flood</h1></header><main>Wet</main>"),
        "# Flood\n\nWet"
    );
}

#[test]
fn all_visible_text_comes_before_nothing() {
    check("<nav>KEEP</nav><script>DROP</script><footer>KEEP</footer>");
    assert_eq!(markdown("<script>run()</script>"), "");
    assert_eq!(markdown("<frameset><frame src=a></frameset>"), "");
}

#[test]
fn xhtml_may_close_any_element_at_once() {
    let page = "<html><head><title/><script src='a.js'/></head><body><a id='x'/>One<br/>two</body></html>";
    assert_eq!(content_of(page, "application/xhtml+xml", Form::Text).unwrap().text, "One\ntwo");
}
