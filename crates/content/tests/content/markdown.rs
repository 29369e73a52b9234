//! How the content is written.

use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::{markdown, text};

#[test]
fn blocks_keep_their_structure() {
    let page = "<h1>One</h1><ol start=3><li>a<ul><li>b<li><p>c<pre>x\n\n  y</pre></ul><li><li>d</ol>
                <blockquote><p>e<br>f<p>g</blockquote><dl><dt>h<dd>10<sup>3</sup></dl>";
    let wanted = "# One\n\n3. a\n   - b\n   - c\n\n     ```\n     x\n\n       y\n     ```\n4. d\n\n> e  \n> f\n>\n> g\n\nh\n\n10^3";
    assert_eq!(markdown(page), wanted);
    assert_eq!(
        text(page),
        "One\n\n3. a\n   - b\n   - c\n\n     x\n\n       y\n4. d\n\ne\nf\n\ng\n\nh\n\n10^3"
    );
}

#[test]
fn code_keeps_its_lines_and_its_language() {
    for (page, wanted) in [
        ("<pre><code class=language-rust>a &lt; b</code></pre>", "```rust\na < b\n```"),
        (
            "<div class=highlight-python3><div><pre><b>def</b> f()</pre></div></div>",
            "```python3\ndef f()\n```",
        ),
        ("<pre class='code file php'>a<br>b</pre>", "```php\na\nb\n```"),
        ("<pre><div>a</div><div>```</div></pre>", "````\na\n```\n````"),
        ("<table><tr><td class=gutter><pre>1\n2</pre><td><pre>a\nb</pre></table>", "```\na\nb\n```"),
        (
            "<div class=language-c><table><tr><td class=linenos>1<td><div><pre>a</pre></div></table></div>",
            "```c\na\n```",
        ),
        ("<div class=lang-de><p>a</p><div><div><pre>b</pre></div></div></div>", "a\n\n```\nb\n```"),
        ("<pre><code>a</code><code>b</code></pre>", "```\na\nb\n```"),
        ("<code>a`b</code> <code>c</code><code>d</code>", "`` a`b `` `cd`"),
        ("<dl><dt class=sig>f(<em>*args</em>)</dl>", "`f(*args)`"),
    ] {
        assert_eq!(markdown(page), wanted);
    }
}

#[test]
fn each_cell_stays_in_its_column() {
    let page = "<table><caption>Tides</caption><tr><td><th>High<th>Low<tr><th>Mon<td rowspan=2>4|5<td><p>a<p><code>|</code>
                <tr><th>Tue<td>b<tr><td colspan=2>c<td>d</table>";
    let wanted = "Tides\n\n|  | High | Low |\n| --- | --- | --- |\n| Mon | 4\\|5 | a `\\|` |\n| Tue | 4\\|5 | b |\n| c |  | d |";
    assert_eq!(markdown(page), wanted);
    let bare = "<table><tr><td><td>a<td>b<tr><td><td>c<td>d</table>";
    assert_eq!(markdown(bare), "|  |  |\n| --- | --- |\n| a | b |\n| c | d |");
    assert_eq!(text(bare), "a\tb\nc\td");
}

#[test]
fn links_are_absolute_and_harmless() {
    for (page, wanted) in [
        ("<a href='a (1)'> b </a>c", "[b](https://example.org/docs/a%20\\(1\\)) c"),
        ("<base href=//cdn.example/x/>Look!<a href=y>here</a>", "Look\\![here](https://cdn.example/x/y)"),
        ("<a href=javascript:run()>go</a> <a href=data:text/html,x>there</a>", "go there"),
        ("<a href=/p><h3>Pot</h3><p>Blue</p></a>", "### [Pot](https://example.org/p)\n\nBlue"),
        ("<img src=/a alt='A pot'><img src=/b><img src=/c alt=c.png>", "![A pot](https://example.org/a)"),
        ("<b>a </b><i>b</i> <del>9 €</del> un<b>bold</b>", "**a** *b* ~~9 €~~ unbold"),
    ] {
        assert_eq!(markdown(page), wanted);
    }
    assert_eq!(text("<a href=/a>a *b*</a> <img src=/a alt=c><code>d</code>"), "a *b* d");
    assert_eq!(text("<a href=/a>Tea</a><a href=/b>Pot</a><span>s</span>"), "Tea Pots");
}

#[test]
fn words_stay_apart_and_a_footnote_stays_with_its_number() {
    for (page, wanted) in [
        ("<label>Linux</label><label>macOS</label>", "Linux macOS"),
        ("Tides<sup><a href=#n>1</a></sup> turn<sup><a href=#m>[2]</a></sup>", "Tides 1 turn[2]"),
        ("<div><sup><a href=#r>1)</a></sup><div>Twice</div><p>a day</div>", "1) Twice\n\na day"),
        ("<div><span>[<a href=#r>2</a>]</span> <p>Slowly</div>", "[2] Slowly"),
        ("<ol><li><a href=#r>↑</a> A book</ol>", "1. A book"),
        ("<div><span>12</span><p>Boats</div>", "12\n\nBoats"),
    ] {
        assert_eq!(text(page), wanted);
    }
}

#[test]
fn text_never_becomes_markup_or_a_control_code() {
    let pieces = "* ** _ __ ` ``` ~ ~~ [ ] ( ) ! # - --- + = | : > &lt; &lt;b> &amp; &amp;lt; ; \\ 1. 2) a é http://a.b \u{1b} \u{202e}";
    let pieces: Vec<&str> = pieces.split(' ').chain([" ", " ", " ", "<br>", "<span>", "</span>"]).collect();
    let mut dice = fastrand::Rng::with_seed(21);
    for _ in 0..1500 {
        let words: String = (0..dice.usize(1..9)).map(|_| pieces[dice.usize(..pieces.len())]).collect();
        let page = format!("{}{words}", ["<p>", "<h2>", "<ul><li>", "<table><tr><th>"][dice.usize(..4)]);
        let written = markdown(&page);
        let mut read = String::new();
        for event in Parser::new_ext(&written, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
            match event {
                Event::Text(text) => read.push_str(&text),
                Event::Start(Tag::Paragraph) | Event::End(_) | Event::HardBreak => {}
                Event::Start(Tag::Heading { .. }) if page.starts_with("<h2>") => {}
                Event::Start(Tag::List(None) | Tag::Item) if page.starts_with("<ul>") && read.is_empty() => {}
                Event::Start(Tag::Table(_) | Tag::TableHead | Tag::TableCell)
                    if page.starts_with("<table>") => {}
                other => panic!("{other:?} in {written:?}, from {page:?}"),
            }
        }
        let plain = text(&format!("<p>{words}"));
        assert_eq!(read.replace(' ', ""), plain.replace([' ', '\n'], ""), "{written:?}, from {page:?}");
        assert!(!written.contains(['\u{1b}', '\u{202e}']), "{written:?}");
    }
}
