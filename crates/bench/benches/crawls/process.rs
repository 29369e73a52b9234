//! Runs a crawler, and takes its measure.

use std::fs;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;
use wait4::Wait4;

pub(crate) struct Measure {
    pub(crate) wall: f64,
    pub(crate) cpu: f64,
    /// Linux never reports less than the peak of the process that started it, so run one workload at a time.
    pub(crate) peak_mb: f64,
}

/// A working folder with a `seeds.txt`.
pub(crate) struct Job(TempDir);

impl Job {
    pub(crate) fn new(seeds: impl IntoIterator<Item = String>) -> Self {
        let folder = TempDir::new().unwrap();
        fs::write(
            folder.path().join("seeds.txt"),
            seeds.into_iter().map(|url| url + "\n").collect::<String>(),
        )
        .unwrap();
        Self(folder)
    }

    pub(crate) fn folder(&self) -> &Path {
        self.0.path()
    }

    /// The line is split at blanks.
    pub(crate) fn command(&self, line: &str) -> Command {
        let mut words = line.split_whitespace();
        let mut command = match words.next().unwrap() {
            "frontier" => Command::new(std::env::var_os("FRONTIER").expect("FRONTIER names the binary")),
            peer => Command::new(peer),
        };
        command.args(words).current_dir(self.folder()).env("no_proxy", "*").stdin(Stdio::null());
        // One run must not wait out the pauses of the run before it.
        command.env("XDG_STATE_HOME", self.folder().join("machine"));
        command
    }

    pub(crate) fn start(&self, line: &str) -> Process {
        let began = Instant::now();
        let child = self.command(line).stdout(Stdio::null()).spawn();
        Process {
            child: child.unwrap_or_else(|cause| panic!("cannot run `{line}`: {cause}; is it installed?")),
            began,
        }
    }

    pub(crate) fn run(&self, line: &str) -> Measure {
        self.start(line).wait()
    }

    /// The bytes of the compressed WARC files that it has left.
    pub(crate) fn warc_size(&self) -> u64 {
        let folders = [self.folder().into(), self.folder().join("crawl/warc")];
        let files = folders.into_iter().filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten();
        let warcs = files.filter(|file| file.file_name().to_string_lossy().ends_with(".warc.gz"));
        warcs.map(|file| file.metadata().unwrap().len()).sum()
    }
}

pub(crate) struct Process {
    child: Child,
    began: Instant,
}

impl Process {
    /// Its resident megabytes and its open sockets, now.
    pub(crate) fn usage(&self) -> (f64, usize) {
        let folder = Path::new("/proc").join(self.child.id().to_string());
        let files = fs::read_dir(folder.join("fd"))
            .unwrap()
            .flatten()
            .filter_map(|file| fs::read_link(file.path()).ok());
        (
            megabytes(self.child.id(), "VmRSS:").unwrap_or(0.0),
            files.filter(|file| file.to_string_lossy().starts_with("socket:")).count(),
        )
    }

    pub(crate) fn wait(mut self) -> Measure {
        let id = self.child.id();
        // The peak that `wait4` gives is never less than that of this process, which holds the servers.
        let watcher = std::thread::spawn(move || {
            let peaks = std::iter::from_fn(|| megabytes(id, "VmHWM:"));
            peaks.inspect(|_| std::thread::sleep(Duration::from_millis(10))).fold(0.0, f64::max)
        });
        let used = self.child.wait4().unwrap().rusage;
        let (wall, cpu) = (self.began.elapsed().as_secs_f64(), (used.utime + used.stime).as_secs_f64());
        Measure { wall, cpu, peak_mb: watcher.join().unwrap() }
    }

    pub(crate) fn kill(mut self) -> Measure {
        let peak_mb = megabytes(self.child.id(), "VmHWM:").unwrap_or(0.0);
        self.child.kill().unwrap();
        Measure { peak_mb, ..self.wait() }
    }
}

/// A figure from the status of a process, while that runs.
fn megabytes(id: u32, label: &str) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{id}/status")).ok()?;
    let figure = status.lines().find_map(|line| line.strip_prefix(label)?.strip_suffix("kB"))?;
    Some(figure.trim().parse::<f64>().ok()? / 1024.0)
}

pub(crate) fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
