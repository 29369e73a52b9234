//! A disk that knows what was synced, fails when told to, and can lose the rest.
//!
//! Changes go to real files, so that readers see them. Only the syncs are pretended.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use crate::disk::{Disk, DiskFile, RealDisk};

#[derive(Clone, Copy)]
enum Node {
    Folder,
    File(usize),
}

#[derive(Default)]
struct State {
    names: BTreeMap<PathBuf, Node>,
    synced_names: BTreeMap<PathBuf, Node>,
    synced_data: Vec<Vec<u8>>,
    steps: usize,
    failing: Range<usize>,
}

/// What is left of unsynced changes after the power returns.
#[derive(Clone, Copy, Debug)]
pub(super) enum Left {
    Nothing,
    Names,
    /// Names and lengths, with zeros for the data.
    Lengths,
    Data,
    /// As after a kill.
    Everything,
}

#[derive(Clone)]
pub(super) struct FakeDisk {
    root: PathBuf,
    state: Arc<Mutex<State>>,
}

impl FakeDisk {
    /// `root` must be empty. The steps with a number in `failing` find the disk full.
    pub(super) fn new(root: &Path, failing: Range<usize>) -> Self {
        Self { root: root.into(), state: Arc::new(Mutex::new(State { failing, ..State::default() })) }
    }

    pub(super) fn steps(&self) -> usize {
        self.state.lock().unwrap().steps
    }

    /// A healthy disk at the empty folder `root`, with what this one would hold after a restart.
    pub(super) fn restarted(&self, root: &Path, left: Left) -> Self {
        let (old, new) = (self.state.lock().unwrap(), Self::new(root, 0..0));
        let names = if matches!(left, Left::Nothing | Left::Data) { &old.synced_names } else { &old.names };
        for (path, node) in names {
            let copy = root.join(path.strip_prefix(&self.root).unwrap());
            if !copy.parent().unwrap().exists() {
                continue;
            }
            let Node::File(file) = *node else {
                new.create_dir(&copy).unwrap();
                continue;
            };
            let mut data = old.synced_data[file].clone();
            match (left, old.path_of(file).map(|path| fs::read(path).unwrap())) {
                (Left::Lengths, Some(latest)) => data.resize(latest.len(), 0),
                (Left::Data | Left::Everything, Some(latest)) => data = latest,
                _ => {}
            }
            new.create(&copy).unwrap().write_all(&data).unwrap();
        }
        new
    }

    fn step(&self) -> io::Result<MutexGuard<'_, State>> {
        let mut state = self.state.lock().unwrap();
        state.steps += 1;
        if state.failing.contains(&(state.steps - 1)) {
            Err(io::ErrorKind::StorageFull.into())
        } else {
            Ok(state)
        }
    }
}

impl State {
    fn path_of(&self, wanted: usize) -> Option<&PathBuf> {
        self.names
            .iter()
            .find(|(_, node)| matches!(node, Node::File(file) if *file == wanted))
            .map(|(path, _)| path)
    }
}

impl Disk for FakeDisk {
    fn create_dir(&self, path: &Path) -> io::Result<()> {
        let folders = path.ancestors().take_while(|folder| *folder != self.root);
        self.step()?.names.extend(folders.map(|folder| (folder.into(), Node::Folder)));
        RealDisk.create_dir(path)
    }

    fn create(&self, path: &Path) -> io::Result<Box<dyn DiskFile>> {
        let mut state = self.step()?;
        let (file, node) = (File::create_new(path)?, Node::File(state.synced_data.len()));
        state.names.insert(path.into(), node);
        state.synced_data.push(Vec::new());
        Ok(Box::new(FakeFile { file, path: path.into(), disk: self.clone() }))
    }

    fn cut(&self, path: &Path, length: u64) -> io::Result<()> {
        self.step().and_then(|_| RealDisk.cut(path, length))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let mut state = self.step()?;
        let node = state.names.remove(from).unwrap();
        state.names.insert(to.into(), node);
        RealDisk.rename(from, to)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.step()?.names.remove(path);
        RealDisk.remove(path)
    }

    fn sync_file(&self, path: &Path) -> io::Result<()> {
        let mut state = self.step()?;
        let Node::File(file) = state.names[path] else { panic!("{} is a folder", path.display()) };
        state.synced_data[file] = fs::read(path)?;
        Ok(())
    }

    fn sync_dir(&self, folder: &Path) -> io::Result<()> {
        let State { names, synced_names, .. } = &mut *self.step()?;
        let is_inside = |path: &PathBuf| path.parent() == Some(folder);
        synced_names.retain(|path, _| !is_inside(path));
        synced_names.extend(names.clone().into_iter().filter(|(path, _)| is_inside(path)));
        Ok(())
    }
}

struct FakeFile {
    file: File,
    path: PathBuf,
    disk: FakeDisk,
}

impl Write for FakeFile {
    /// Takes only a part of anything long, so that a failure can tear a record.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.disk.step().and_then(|_| self.file.write(&bytes[..bytes.len().min(700)]))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl DiskFile for FakeFile {
    fn sync(&mut self) -> io::Result<()> {
        self.disk.sync_file(&self.path)
    }
}
