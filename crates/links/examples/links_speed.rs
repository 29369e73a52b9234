//! Times `find` and `rewrite` on the HTML files below a folder, and on a synthetic site.

use std::error::Error;
use std::path::Path;
use std::time::{Duration, Instant};
use std::{env, fs, io};

use frontier_links::{Format, Options, Source, find, rewrite};
use url::Url;

fn main() -> Result<(), Box<dyn Error>> {
    let folder = env::args().nth(1).ok_or("name a folder of HTML files")?;
    let url = Url::parse("http://example.org/docs/page.html")?;
    let mut pages = Vec::new();
    read_pages(Path::new(&folder), &mut pages)?;
    report(&folder, &pages, &url);

    let paragraph = |n| format!("<p>{}<a href=\"/p/{n}.html\">more</a></p>", "Some words. ".repeat(39));
    let page = |first: usize| (first..first + 40).map(paragraph).collect::<String>().into_bytes();
    report("synthetic", &(0..5000).map(page).collect::<Vec<_>>(), &url);
    Ok(())
}

fn read_pages(folder: &Path, pages: &mut Vec<Vec<u8>>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            read_pages(&path, pages)?;
        } else if path.extension().is_some_and(|ending| ending == "html") {
            pages.push(fs::read(path)?);
        }
    }
    Ok(())
}

fn report(name: &str, pages: &[Vec<u8>], url: &Url) {
    let best_of_five = |work: &dyn Fn(&Source) -> usize| -> (Duration, usize) {
        let run = |_| {
            let start = Instant::now();
            let sources = pages.iter().map(|page| Source::new(Format::Html, page, url, Some("text/html")));
            let total = sources.map(|source| work(&source)).sum();
            (start.elapsed(), total)
        };
        (0..5).map(run).min().unwrap_or_default()
    };
    let (finding, links) = best_of_five(&|source| find(source, &Options::default()).links.len());
    let (rewriting, bytes) = best_of_five(&|source| rewrite(source, |url| Some(url.path().to_owned())).len());
    println!("{name}: {} pages, {bytes} bytes, {links} links", pages.len());
    println!("  find {finding:.0?}, rewrite {rewriting:.0?}");
}
