//! WACZ packages.

use std::io::Read;

use frontier_archive::captures::{CaptureReader, Options};
use frontier_archive::{PackInfo, Retraction, pack};
use serde_json::Value;
use zip::{CompressionMethod, ZipArchive};

use crate::*;

#[test]
fn a_package_holds_the_archive_its_index_and_its_pages() {
    let (archive, mut info) = (Archive::varied(), PackInfo::default());
    info.title = Some("A title".into());
    let (files, out) = (archive.files(), archive.path("a.wacz"));
    fs::write(archive.path(".a.wacz.partial"), noise(200_000)).unwrap();
    let packed = pack(&files, &out, &info).unwrap();
    assert_eq!((packed.files, packed.captures, packed.pages), (files.len() as u64, 9, 2));
    assert_eq!(packed.bytes, out.metadata().unwrap().len());
    assert!(!archive.path(".a.wacz.partial").exists());

    let mut zip = ZipArchive::new(fs::File::open(out).unwrap()).unwrap();
    assert_eq!(zip.len(), files.len() + 5);
    let mut read = |name: &str| {
        let (mut entry, mut bytes) = (zip.by_name(name).unwrap(), Vec::new());
        assert!(!name.starts_with("archive/") || entry.compression() == CompressionMethod::Stored);
        entry.read_to_end(&mut bytes).unwrap();
        bytes
    };
    let json = |bytes: &[u8]| serde_json::from_slice::<Value>(bytes).unwrap();
    let manifest = json(&read("datapackage.json"));
    assert_eq!([&manifest["wacz_version"], &manifest["title"]], ["1.1.1", "A title"]);
    let (resources, digest) =
        (manifest["resources"].as_array().unwrap(), json(&read("datapackage-digest.json")));
    assert_eq!(resources.len(), files.len() + 3);
    for resource in resources.iter().chain([&digest]) {
        let bytes = read(resource["path"].as_str().unwrap());
        assert_eq!(resource["hash"], Digest::of(Payload::Bytes(&bytes)).unwrap().to_string());
        assert!(resource == &digest || resource["bytes"] == bytes.len());
    }
    assert!(read("archive/crawl-00000.warc.gz") == fs::read(&files[0]).unwrap());
    assert!(read("indexes/index.cdx") == fs::read(archive.index()).unwrap());
    let page = json(read("pages/pages.jsonl").split(|&byte| byte == b'\n').nth(1).unwrap());
    assert_eq!([&page["url"], &page["ts"]], ["http://www.s.test/", "2023-11-14T22:13:20.123Z"]);
}

#[test]
fn a_large_index_is_in_blocks_that_its_table_finds() {
    let archive = Archive::of(1 << 30, (0..1001).map(|number| page(&format!("http://s.test/{number}"), b"")));
    pack(&archive.files(), &archive.path("a.wacz"), &PackInfo::default()).unwrap();
    let mut zip = ZipArchive::new(fs::File::open(archive.path("a.wacz")).unwrap()).unwrap();
    assert!(zip.by_name("indexes/index.cdx").is_err());
    let table = std::io::read_to_string(zip.by_name("indexes/index.idx").unwrap()).unwrap();
    let (mut entry, mut blocks) = (zip.by_name("indexes/index.cdx.gz").unwrap(), Vec::new());
    assert_eq!(entry.compression(), CompressionMethod::Stored);
    entry.read_to_end(&mut blocks).unwrap();

    assert!(table.starts_with("!meta 0 {") && table.lines().count() == 5);
    let mut whole = String::new();
    for line in table.lines().skip(1) {
        let (key, place) = line.split_at(line.find('{').unwrap());
        let place: Value = serde_json::from_str(place).unwrap();
        let [offset, length] = ["offset", "length"].map(|name| place[name].as_u64().unwrap() as usize);
        let block = &blocks[offset..offset + length];
        assert_eq!(place["digest"], Digest::of(Payload::Bytes(block)).unwrap().to_string());
        let lines = std::io::read_to_string(flate2::read::GzDecoder::new(block)).unwrap();
        assert!(lines.starts_with(key));
        whole += &lines;
    }
    assert!(whole == fs::read_to_string(archive.index()).unwrap());
}

#[test]
fn a_retracted_capture_stays_in_the_index_and_leaves_the_list_of_pages() {
    let archive = Archive::of_three_files();
    let first = archive.files().remove(0);
    let offset = frontier_archive::capture_offsets(&first).unwrap()[1];
    let mut writer = archive.open(Info::new("crawl", "test")).unwrap();
    let (url, file_name) = ("http://s.test/1", "crawl-00000.warc.gz");
    writer.retract(Retraction { url, file_name, offset, reason: "a block" }).unwrap();
    writer.close().unwrap();

    let files = archive.files();
    for notes in ["are there", "are gone"] {
        let mut captures = CaptureReader::of_files(&files, Options::default()).unwrap();
        assert!(captures.current(&url.parse().unwrap(), None).unwrap().is_none(), "the notes {notes}");
        assert_eq!(frontier_archive::verify(&files, &[archive.index()]).unwrap().problems.len(), 0);
        let packed = pack(&files, &archive.path("a.wacz"), &PackInfo::default()).unwrap();
        assert_eq!((packed.captures, packed.pages), (6, 5));
        let is_note = |path: &PathBuf| !files.contains(path);
        snapshot(&archive.dir()).into_keys().filter(is_note).for_each(|path| fs::remove_file(path).unwrap());
    }
}

#[test]
fn a_refused_package_changes_nothing() {
    let archive = Archive::of_three_files();
    let (files, out) = (archive.files(), archive.path("a.wacz"));
    fs::write(&out, "an older package").unwrap();
    cut(&files[1], 1000);
    cut(&files[2], 0);
    let before = snapshot(archive.root.path());
    for (files, out, words) in [
        (&files[..0], &out, "no finished WARC"),
        (&files[..2], &out, "crawl-00001.warc.gz is damaged"),
        (&files[2..], &out, "the file is empty"),
        (&[files[0].clone(), files[0].clone()], &out, "the same name"),
        (&files[..1], &files[0], "is one of the WARC files"),
        (&files[..1], &archive.dir(), "is not a regular file"),
        (&files[..1], &archive.path("none/a.wacz"), "cannot create"),
    ] {
        let error = pack(files, out, &PackInfo::default()).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
        assert!(snapshot(archive.root.path()) == before, "{error}");
    }
}
