//! Finds an installed browser.

use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};

use crate::Error;

/// The headless shells come first, since they take a third of the memory and start a page sooner.
const NAMES: [&str; 6] = [
    "chromium-headless-shell",
    "chrome-headless-shell",
    "chromium",
    "chromium-browser",
    "google-chrome-stable",
    "google-chrome",
];

const USUAL_PLACES: [&str; 8] = [
    "/usr/bin/chromium-headless-shell",
    "/usr/lib64/chromium-browser/headless_shell",
    "/usr/bin/chromium",
    "/usr/bin/chromium-browser",
    "/opt/google/chrome/chrome",
    "/snap/bin/chromium",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
];

/// A program that can be run, and is taken for a Chromium.
#[derive(Debug, Clone)]
pub struct Program(PathBuf);

impl Program {
    /// The program that is `given` by its path or its name, or else the first on `PATH` or in a usual place.
    pub fn find(given: Option<&Path>) -> Result<Self, Error> {
        let folders: Vec<PathBuf> = std::env::var_os("PATH").iter().flat_map(std::env::split_paths).collect();
        let on_path = |name: &Path| folders.iter().map(|folder| folder.join(name)).find(|path| can_run(path));
        let found = match given {
            Some(path) if can_run(path) => std::path::absolute(path).ok(),
            Some(name) => on_path(name),
            None => (NAMES.iter().find_map(|name| on_path(name.as_ref())))
                .or_else(|| USUAL_PLACES.iter().map(PathBuf::from).find(|path| can_run(path))),
        };
        found.map(Self).ok_or_else(|| given.map_or(Error::NotInstalled, |path| Error::NoProgram(path.into())))
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.0
    }
}

fn can_run(path: &Path) -> bool {
    path.is_file() && access(path, Access::EXEC_OK).is_ok()
}
