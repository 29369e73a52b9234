//! Pages of about 20 KB, with 40 links and words as uneven as a language's.

use frontier_testweb::Reply;

/// The texts of a site of `count` pages, `/0.html` and on. The links of the first lead to them all.
pub(crate) fn site(count: usize) -> Vec<String> {
    let mut chance = fastrand::Rng::with_seed(1);
    let word =
        |_| (0..chance.usize(2..10)).map(|_| char::from(b"etaoinshrdlucmfw"[chance.usize(..16)])).collect();
    let words: Vec<String> = (0..3000).map(word).collect();
    let mut page = |number: usize| {
        let mut html = format!("<!doctype html><meta charset=utf-8><title>Page {number}</title>");
        for link in 1..=40 {
            let target = if link <= 2 { 2 * number + link } else { chance.usize(..count) } % count;
            let text: Vec<&str> =
                (0..70).map(|_| &*words[3000_f64.powf(chance.f64()) as usize - 1]).collect();
            html += &format!("<p>{} <a href=\"/{target}.html\">more</a>\n", text.join(" "));
        }
        html
    };
    (0..count).map(&mut page).collect()
}

/// The number of the page that `target` names.
pub(crate) fn number(target: &str) -> Option<usize> {
    target.strip_prefix('/')?.strip_suffix(".html")?.parse().ok()
}

/// Serves [`site`] with this robots.txt.
pub(crate) fn server(count: usize, robots: &str) -> impl Fn(&str) -> Reply + use<> {
    let (pages, robots): (Vec<_>, _) =
        (site(count).into_iter().map(Reply::html).collect(), Reply::text(robots));
    move |target| number(target).map_or(&robots, |number| &pages[number]).clone()
}

/// A small page of a site of `count`, with links to two new pages and to three known ones.
pub(crate) fn small(number: usize, count: usize) -> Reply {
    let targets = [2 * number + 1, 2 * number + 2, number / 2, number / 3, 0];
    let links =
        targets.iter().filter(|target| **target < count).map(|to| format!("<a href=/{to}.html>more</a>"));
    // Pages with no words of their own would be set aside as a trap.
    let mut chance = fastrand::Rng::with_seed(number as u64);
    let words: String = (0..140).map(|at| if at % 7 == 6 { ' ' } else { chance.lowercase() }).collect();
    Reply::html(format!("<p>{words}</p>{}", String::from_iter(links)))
}
