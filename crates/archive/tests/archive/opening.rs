//! Continuing an archive, and refusing one that is not as it was left.

use crate::*;

/// Harms each file in turn, and expects a refusal that names it and changes nothing.
fn assert_refused(words: &str, harm: impl Fn(&Path)) {
    for number in 0..3 {
        let archive = Archive::of_three_files();
        let path = &archive.files()[number];
        fs::write(archive.dir().join("crawl-00003.warc.gz.open"), "uncommitted").unwrap();
        harm(path);
        let before = snapshot(archive.root.path());
        let error = archive.open(Info::new(ID, "test")).unwrap_err().to_string();
        assert!(error.starts_with(path.to_str().unwrap()) && error.contains(words), "{error}");
        assert!(snapshot(archive.root.path()) == before);
    }
}

#[test]
fn a_missing_file_is_refused() {
    assert_refused("is missing", |path| fs::remove_file(path).unwrap());
}

#[test]
fn a_shortened_file_is_refused() {
    assert_refused("is shorter", |path| cut(path, path.metadata().unwrap().len() - 1));
    assert_refused("is shorter", |path| cut(path, 100));
    assert_refused("is shorter", |path| cut(path, 0));
}

#[test]
fn a_foreign_file_is_refused() {
    let other = Archive::of_three_files();
    assert_refused("is not the file", |path| {
        fs::copy(other.dir().join(path.file_name().unwrap()), path).unwrap();
    });
    assert_refused("is damaged", |path| fs::write(path, noise(9000)).unwrap());
}

#[test]
fn an_id_that_cannot_name_a_file_is_refused() {
    let archive = Archive::of(0, []);
    for id in ["", "../x", "a b", &"x".repeat(101)] {
        assert!(matches!(archive.open(Info::new(id, "test")), Err(Error::CrawlId(_))));
    }
}

#[test]
fn a_moved_archive_goes_on_beside_another_writers_files() {
    let mut archive = Archive::of_three_files();
    let old = std::mem::replace(&mut archive.root, tempfile::tempdir().unwrap());
    fs::rename(old.path().join("warc"), archive.dir()).unwrap();
    let others = ["crawl-2-00000.warc.gz.open", "notes.txt"].map(|name| archive.dir().join(name));
    others.iter().for_each(|path| fs::write(path, "not ours").unwrap());

    let mut writer = archive.open(Info::new(ID, "test")).unwrap();
    assert_eq!(writer.append(page("http://s.test/more", b"")).unwrap().file, 3);
    writer.close().unwrap();
    let verified = frontier_archive::verify(&archive.files(), &[archive.index()]).unwrap();
    assert_eq!((verified.records, verified.problems), (4 + 2 * 7, vec![]));
    assert!(others.iter().all(|path| path.exists()) && !archive.path("aside").exists());
}
