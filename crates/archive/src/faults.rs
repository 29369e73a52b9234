//! Fails every step of writing and of recovery in turn, and checks that no commit is ever lost.

mod disk;

use std::fs;
use std::path::Path;
use std::time::SystemTime;

use self::disk::{FakeDisk, Left};
use crate::disk::Disk;
use crate::{Capture, Error, Info, Payload, Place, Position, Prepared, Writer, file_name, path_of};

const ID: &str = "crawl";

/// What a caller's own store would hold.
#[derive(Clone, Default)]
struct Store {
    position: Position,
    captures: Vec<(String, Place)>,
}

impl Store {
    fn open(&self, disk: &FakeDisk, root: &Path) -> Result<Writer, Error> {
        let mut info = Info::new(ID, "test");
        info.roll_size = 2700;
        Writer::open_on(
            Box::new(disk.clone()),
            &root.join("a/warc"),
            &root.join("aside"),
            info,
            &self.position,
        )
    }

    fn commit(&mut self, writer: &mut Writer, count: usize) -> Result<(), Error> {
        let urls = (self.captures.len()..).take(count).map(|number| format!("http://s.test/{number}"));
        let places = urls.map(|url| writer.append(capture(&url)).map(|place| (url, place)));
        let batch = places.collect::<Result<Vec<_>, _>>();
        let synced = writer.sync();
        assert!(batch.is_ok() || matches!(synced, Err(Error::Stopped { .. })));
        let batch = batch?;
        self.position = synced?;
        self.captures.extend(batch);
        Ok(())
    }

    /// Recovers, and expects the archive to be the committed captures and nothing else.
    fn assert_recovers(&self, disk: &FakeDisk, root: &Path) {
        self.open(disk, root).unwrap().close().unwrap();
        let files = crate::files(&root.join("a/warc")).unwrap();
        let verified = crate::verify(&files, &[]).unwrap();
        assert_eq!(verified.problems, []);
        assert_eq!(verified.records as usize, files.len() + 2 * self.captures.len());
        assert!(self.captures.iter().all(|(url, place)| verified.has(
            &file_name(ID, place.file),
            place.offset,
            place.length,
            url
        )));
        let indexed: usize = files.iter().map(|path| crate::capture_offsets(path).unwrap().len()).sum();
        assert_eq!(indexed, self.captures.len());
        assert_eq!(crate::names::of_crawl(&root.join("a/warc"), ID).unwrap().len(), files.len());
    }
}

fn capture(url: &str) -> Prepared {
    let capture = Capture::new(url, SystemTime::now(), b"GET / HTTP/1.1\r\n\r\n", b"HTTP/1.1 200 OK\r\n\r\n");
    capture.response(Payload::Bytes(url.as_bytes()), Path::new("")).unwrap()
}

/// Three runs, with roll-overs inside and between commits. The first ends with work that spans files uncommitted.
fn crawl(store: &mut Store, disk: &FakeDisk, root: &Path) -> Result<(), Error> {
    let mut writer = store.open(disk, root)?;
    [1, 2, 1].into_iter().try_for_each(|count| store.commit(&mut writer, count))?;
    store.clone().commit(&mut writer, 5)?;
    drop(writer);
    for count in [4, 1] {
        let mut writer = store.open(disk, root)?;
        store.commit(&mut writer, count)?;
        writer.close()?;
    }
    Ok(())
}

/// Runs the crawl once for each of its steps, with `length` steps failing from there on.
fn fail_each_step(length: usize, check: impl Fn(Store, &FakeDisk, &Path)) {
    for step in 0.. {
        let root = tempfile::tempdir().unwrap();
        let (disk, mut store) = (FakeDisk::new(root.path(), step..step + length), Store::default());
        let outcome = crawl(&mut store, &disk, root.path());
        if disk.steps() <= step {
            assert!(step > 50 && store.position.files > 3, "the crawl is too small to prove much");
            return outcome.unwrap();
        }
        assert!(matches!(outcome, Err(Error::DiskFull { .. })), "step {step}: {outcome:?}");
        check(store, &disk, root.path());
    }
}

#[test]
fn a_power_loss_at_any_step_loses_no_commit() {
    fail_each_step(usize::MAX / 2, |store, disk, _| {
        for left in [Left::Nothing, Left::Names, Left::Lengths, Left::Data, Left::Everything] {
            let root = tempfile::tempdir().unwrap();
            store.assert_recovers(&disk.restarted(root.path(), left), root.path());
        }
    });
}

#[test]
fn after_a_full_disk_at_any_step_the_crawl_goes_on_and_survives_a_power_loss() {
    fail_each_step(1, |mut store, disk, root| {
        let mut writer = store.open(disk, root).unwrap();
        store.commit(&mut writer, 1).unwrap();
        let root = tempfile::tempdir().unwrap();
        store.assert_recovers(&disk.restarted(root.path(), Left::Nothing), root.path());
    });
}

#[test]
fn a_tail_cut_at_any_byte_is_moved_aside() {
    let root = tempfile::tempdir().unwrap();
    let (disk, mut store) = (FakeDisk::new(root.path(), 0..0), Store::default());
    let mut writer = store.open(&disk, root.path()).unwrap();
    store.commit(&mut writer, 1).unwrap();
    store.clone().commit(&mut writer, 1).unwrap();
    let file = |root: &Path| path_of(&root.join("a/warc"), ID, 0);
    let (whole, committed) = (fs::read(file(root.path())).unwrap(), store.position.length as usize);
    assert!(whole.len() > committed + 500);

    for length in committed + 1..=whole.len() {
        let root = tempfile::tempdir().unwrap();
        let disk = disk.restarted(root.path(), Left::Everything);
        disk.cut(&file(root.path()), length as u64).unwrap();
        store.open(&disk, root.path()).unwrap();
        assert!(fs::read(root.path().join("a/warc").join(file_name(ID, 0))).unwrap() == whole[..committed]);
        let aside = root
            .path()
            .join("aside")
            .read_dir()
            .unwrap()
            .map(|entry| fs::read(entry.unwrap().path()).unwrap());
        assert!(aside.eq([&whole[committed..length]]));
    }
}
