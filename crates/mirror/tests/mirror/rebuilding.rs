//! Builds after builds, stops and faults.

use std::fs::File;
use std::sync::atomic::Ordering;

use crate::*;

fn small_site() -> Site {
    let mut site = Site::new();
    site.add("/", HTML, r#"<a href="later">"#);
    site.add("other", HTML, "no links");
    site.add("d/a.txt", TEXT, "text");
    site
}

/// Alters the stored body of the last capture in the first file, leaving its heads readable.
fn spoil_last_body(site: &Site) {
    let mut bytes = fs::read(&site.warcs[0]).unwrap();
    let at = bytes.len() - 100;
    bytes[at] ^= 1;
    fs::write(&site.warcs[0], bytes).unwrap();
}

fn noise() -> Vec<u8> {
    let mut bytes = vec![0; 400_000];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    bytes
}

#[test]
fn a_rebuild_with_nothing_new_reads_no_body() {
    let mut site = small_site();
    site.add("large", "200 OK", noise());
    let first = site.build();
    spoil_last_body(&site);
    assert_eq!(site.build(), first);
}

#[test]
fn a_new_page_changes_only_the_pages_that_link_to_it() {
    let mut site = small_site();
    site.build();
    let times = |site: &Site| {
        ["other.html", "d/a.txt"].map(|name| site.path(name).metadata().unwrap().modified().unwrap())
    };
    File::options().write(true).open(site.path("other.html")).unwrap().set_modified(site.now).unwrap();
    let before = times(&site);
    assert!(site.text("index.html").ends_with(r#"<a href="http://s.test/later">"#));
    site.add("later", HTML, "");
    site.build();
    assert!(site.text("index.html").ends_with(r#"<a href="later.html">"#));
    assert_eq!(times(&site), before);
}

#[test]
fn the_next_build_repairs_everything() {
    let mut site = small_site();
    let (summary, files) = (site.build(), site.files());
    let leftover = site.root().join(".frontier/7.partial");
    fs::write(&leftover, "half").unwrap();
    fs::write(site.path("index.html"), "").unwrap();
    fs::remove_dir_all(site.path("d")).unwrap();
    fs::write(site.path("d"), "a file where a folder belongs").unwrap();
    fs::remove_file(site.path("other.html")).unwrap();
    fs::create_dir_all(site.path("other.html/a folder where a file belongs")).unwrap();
    assert_eq!((site.build(), site.files()), (summary.clone(), files.clone()));
    assert!(!leftover.exists());

    fs::write(site.root().join(".frontier/receipts"), "not receipts at all").unwrap();
    fs::write(site.path("d/a.txt"), "TEXT").unwrap();
    assert_eq!((site.build(), site.files()), (summary, files));
}

#[test]
fn a_stopped_build_says_so_and_the_next_one_finishes() {
    thread_local!(static STOP: std::cell::OnceCell<Options> = const { std::cell::OnceCell::new() });
    let mut site = small_site();
    // The identity is asked for while heads are read, on this thread; the last one ends the build before any write.
    site.options.identity = |url| {
        STOP.with(|options| options.get().unwrap().stop.store(url.path() == "/d/a.txt", Ordering::Relaxed));
        url.to_string()
    };
    STOP.with(|options| options.set(site.options.clone())).unwrap();
    for _while_writing_then_while_reading in 0..2 {
        let summary = site.build();
        assert_eq!((summary.stopped, summary.files, summary.entry), (true, 0, None));
    }
    site.options = Options::default();
    let summary = site.build();
    assert_eq!((summary.stopped, summary.files), (false, 3));
}

#[test]
fn a_damaged_or_missing_warc_is_named_and_replaces_nothing() {
    for head in ["200 OK", "200 OK\r\nContent-Encoding: gzip"] {
        let mut site = Site::new();
        site.add("large", head, if head.ends_with("gzip") { gzip(noise()) } else { noise() });
        site.build();
        fs::write(site.path("large"), "an older copy").unwrap();
        spoil_last_body(&site);
        let error = site.try_build().unwrap_err().to_string();
        assert!(error.contains("w000-00000.warc.gz is damaged"), "{error}");
        assert_eq!(site.text("large"), "an older copy");
        assert!(!site.root().join(".frontier/0.partial").exists());

        fs::remove_file(&site.warcs[0]).unwrap();
        assert!(site.try_build().unwrap_err().to_string().contains("w000-00000.warc.gz"));
    }
}

#[test]
fn a_folder_that_is_in_use_or_cannot_be_made_is_named() {
    let mut site = small_site();
    fs::write(site.root(), "a file").unwrap();
    assert!(matches!(site.try_build(), Err(Error::Write { path, .. }) if path == site.root()));
    fs::remove_file(site.root()).unwrap();
    site.build();
    let lock = File::open(site.root().join(".frontier/lock")).unwrap();
    lock.lock().unwrap();
    assert!(matches!(site.try_build(), Err(Error::InUse { path, .. }) if path == site.root()));
}
