//! Finds PostgreSQL's programs, and runs them as a user that they accept.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

#[derive(Debug)]
pub(crate) struct Programs {
    bin: PathBuf,
    home: TempDir,
    /// The user and group to run as, since the server refuses root.
    account: Option<(u32, u32)>,
}

impl Programs {
    pub(crate) fn find() -> Self {
        let on_path =
            std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect::<Vec<_>>();
        let debian = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
        let mut folders = on_path.into_iter().chain(debian.map(|version| version.path().join("bin")));
        // It may be a link, with the other programs beside its target.
        let bin = folders.find_map(|bin| Some(bin.join("initdb").canonicalize().ok()?.parent()?.to_owned()));
        let bin = bin.expect("initdb is not on PATH or under /usr/lib/postgresql; install postgresql");

        let home = tempfile::tempdir().expect("a temporary folder");
        let id = |flag| {
            let id = run(Command::new("id").args([flag, "postgres"])).expect("root needs a postgres user");
            id.trim().parse().expect("id prints a number")
        };
        let is_root = home.path().metadata().expect("the folder exists").uid() == 0;
        let programs = Self { bin, home, account: is_root.then(|| (id("-u"), id("-g"))) };
        programs.hand_over(programs.home.path(), 0o700);
        programs
    }

    /// Writes a file that the programs can read, in the folder where they run.
    pub(crate) fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.home.path().join(name);
        fs::write(&path, text).expect("the temporary folder is writable");
        self.hand_over(&path, 0o600);
        path
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.home.path().join(name)).unwrap_or_default()
    }

    fn hand_over(&self, path: &Path, mode: u32) {
        fs::set_permissions(path, fs::Permissions::from_mode(mode)).expect("the file is ours");
        let (user, group) = self.account.unzip();
        chown(path, user, group).expect("root may give files away");
    }

    pub(crate) fn run(&self, program: &str, arguments: &[&str]) -> Result<String, String> {
        let mut command = Command::new(self.bin.join(program));
        // No PG* variable may send a program to another server.
        command.args(arguments).current_dir(&self.home).env_clear().env("LC_ALL", "C");
        if let Some((user, group)) = self.account {
            command.uid(user).gid(group);
        }
        run(&mut command)
    }
}

fn run(command: &mut Command) -> Result<String, String> {
    let output = command.stdin(Stdio::null()).output().map_err(|error| format!("{command:?}: {error}"))?;
    if output.status.success() {
        Ok(String::from_utf8_lossy(&output.stdout).into())
    } else {
        Err(format!("{command:?}: {}", String::from_utf8_lossy(&output.stderr)))
    }
}
