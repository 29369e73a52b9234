//! The CPU time of `find` and `rewrite` on a site's pages, beside a general tokenizer that only collects `href`s.
//!
//! `cargo bench -p frontier-links -- [FOLDER]`; the default is the manual of Debian's `python3.11-doc`.

use std::error::Error;
use std::hint::black_box;
use std::path::Path;
use std::time::Duration;
use std::{env, fs, io};

use cpu_time::ProcessTime;
use frontier_links::{Format, Options, Source, find, rewrite};
use html5gum::emitters::callback::{CallbackEmitter, CallbackEvent};
use html5gum::{Span, Tokenizer};
use url::Url;

fn main() -> Result<(), Box<dyn Error>> {
    let folder = env::args().skip(1).find(|word| !word.starts_with('-'));
    let folder = folder.as_deref().unwrap_or("/usr/share/doc/python3.11/html");
    let mut pages = Vec::new();
    read_pages(Path::new(folder), &mut pages)
        .map_err(|error| format!("{folder}: {error}; name a site's folder"))?;
    println!("{} pages, {} bytes", pages.len(), pages.iter().map(Vec::len).sum::<usize>());

    let url = Url::parse("http://example.org/docs/page.html")?;
    let source = |page| Source::new(Format::Html, page, &url, Some("text/html"));
    let peer = least_time(&pages, count_hrefs);
    let finding = least_time(&pages, |page| find(&source(page), &Options::default()).links.len());
    let mut options = Options::default();
    options.fingerprint = true;
    let fingerprinting = least_time(&pages, |page| find(&source(page), &options).links.len());
    let rewriting = least_time(&pages, |page| rewrite(&source(page), |url| Some(url.path().into())).len());
    for (name, time) in [
        ("html5gum", peer),
        ("find", finding),
        ("find, with the fingerprint", fingerprinting),
        ("rewrite", rewriting),
    ] {
        println!(
            "{name:26} {:.3} CPU s, {:.2} of html5gum's",
            time.as_secs_f64(),
            time.div_duration_f64(peer)
        );
    }
    Ok(())
}

fn count_hrefs(page: &[u8]) -> usize {
    let emitter = CallbackEmitter::new(|event: CallbackEvent<'_>, _: Span<()>| {
        matches!(event, CallbackEvent::AttributeName { name: b"href" }).then_some(())
    });
    Tokenizer::new_with_emitter(page, emitter).count()
}

/// The least CPU time of five runs over all pages.
fn least_time<'a>(pages: &'a [Vec<u8>], work: impl Fn(&'a [u8]) -> usize) -> Duration {
    let run = |_| {
        let start = ProcessTime::now();
        black_box(pages.iter().map(|page| work(page)).sum::<usize>());
        start.elapsed()
    };
    (0..5).map(run).min().unwrap_or_default()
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
