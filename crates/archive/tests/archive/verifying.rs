//! Verification passes a sound archive, and names the file in any other.

use std::io::{Read, Write};

use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use frontier_archive::{file_name, verify};

use crate::*;

fn blamed(files: &[PathBuf], index: Option<&Path>) -> Vec<PathBuf> {
    let mut files: Vec<_> = verify(files, index.map(PathBuf::from).as_slice())
        .unwrap()
        .problems
        .into_iter()
        .map(|problem| problem.file)
        .collect();
    files.dedup();
    files
}

fn inflate(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut plain = Vec::new();
    MultiGzDecoder::new(bytes).read_to_end(&mut plain).ok().map(|_| plain)
}

#[test]
fn a_sound_archive_passes_and_knows_its_captures() {
    let archive = Archive::varied();
    let verified = verify(&archive.files(), &[archive.index()]).unwrap();
    assert_eq!(verified.problems, []);
    assert_eq!(verified.records as usize, archive.files().len() + 2 * archive.places.len());
    let has = |number: usize, url| {
        let place = &archive.places[number];
        verified.has(&file_name(ID, place.file), place.offset, place.length, url)
    };
    assert!(has(3, "http://s.test/cut") && has(7, "http://www.s.test/") && !has(2, "http://s.test/cut"));
}

#[test]
fn a_cut_at_any_byte_is_noticed() {
    let archive = Archive::of(9999, [page("http://s.test/a", b""), page("http://s.test/b", b"")]);
    let (files, index) = (archive.files(), archive.index());
    for length in (0..files[0].metadata().unwrap().len()).rev() {
        cut(&files[0], length);
        assert_eq!(blamed(&files, Some(&index)), files, "cut at {length}");
    }
}

#[test]
fn any_flipped_bit_that_changes_the_content_is_noticed() {
    let archive = Archive::of(9999, [page("http://s.test/", b"body")]);
    let files = archive.files();
    let whole = fs::read(&files[0]).unwrap();
    let mut file = fs::File::options().write(true).open(&files[0]).unwrap();
    for at in 0..whole.len() {
        let mut bytes = whole.clone();
        bytes[at] ^= 1 << (at % 8);
        std::io::Seek::rewind(&mut file).and_then(|()| file.write_all(&bytes)).unwrap();
        assert!(blamed(&files, None) == files || inflate(&bytes) == inflate(&whole), "byte {at}");
    }
}

#[test]
fn a_record_that_was_edited_and_compressed_again_is_noticed() {
    for (old, new) in [("some body", "SOME BODY"), ("200 OK", "404 NO"), ("s.test/", "x.test/")] {
        let archive = Archive::of(9999, [page("http://s.test/", b"some body")]);
        let (files, index) = (archive.files(), archive.index());
        let mut bytes = fs::read(&files[0]).unwrap();
        let record = inflate(&bytes.split_off(archive.places[0].offset as usize)).unwrap();
        let mut encoder = GzEncoder::new(bytes, flate2::Compression::fast());
        encoder.write_all(String::from_utf8(record).unwrap().replace(old, new).as_bytes()).unwrap();
        fs::write(&files[0], encoder.finish().unwrap()).unwrap();
        // No digest covers the URL.
        let index = old.ends_with('/').then_some(index.as_path());
        assert!(blamed(&files, index).contains(&files[0]), "{new}");
    }
}

#[test]
fn a_missing_or_swapped_file_is_noticed() {
    let other = Archive::of_three_files();
    for number in 0..3 {
        let archive = Archive::of_three_files();
        let (files, index) = (archive.files(), archive.index());
        // The next file vouches for each, and only the index for the last.
        let index = (number == 2).then_some(index.as_path());
        fs::remove_file(&files[number]).unwrap();
        assert_eq!(blamed(&archive.files(), index), files[number..=number]);
        assert_eq!(blamed(&files, None), files[number..=number]);
        fs::copy(&other.files()[number], &files[number]).unwrap();
        assert_ne!(blamed(&files, None), Vec::<PathBuf>::new());
    }
}

#[test]
fn a_wrong_index_is_noticed() {
    let archive = Archive::of_three_files();
    let index = archive.index();
    let text = fs::read_to_string(&index).unwrap();
    let (first, rest) = text.split_once('\n').unwrap();
    for wrong in
        [rest.into(), format!("{rest}{first}\n"), format!("{first}\n{text}"), format!("{text}~junk\n")]
    {
        fs::write(&index, wrong).unwrap();
        assert_eq!(blamed(&archive.files(), Some(&index)), [index.as_path()]);
    }
    fs::remove_file(&index).unwrap();
    assert_eq!(blamed(&archive.files(), Some(&index)), [index]);
}

#[test]
fn a_revisit_needs_its_original_which_another_writer_may_hold() {
    let first = Archive::of(9999, [page("http://s.test/", b"body")]);
    let original = Original::new("http://s.test/", time(0), Digest::of(Payload::Bytes(b"body")).unwrap());
    let second = Archive::of(0, []);
    let mut writer = second.open(Info::new("second", "test")).unwrap();
    let capture = Capture::new(&original.url, time(9), REQUEST, b"");
    writer.append(capture.revisit(Revisit::NotModified, &original).unwrap()).unwrap();
    writer.close().unwrap();
    assert_eq!(blamed(&second.files(), None), second.files());
    assert_eq!(verify(&[second.files(), first.files()].concat(), &[]).unwrap().problems, []);
}
