//! Runs the built binary in a folder of its own.
#![allow(dead_code, clippy::unwrap_used, reason = "each test binary uses its own part, and a test may panic")]

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

/// The longest wait for anything. Only a test that has failed takes this long.
const WAIT_LIMIT: Duration = Duration::from_secs(240);

#[track_caller]
pub(crate) fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < WAIT_LIMIT, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// A working folder. Commands run in it, so the crawl is in `crawl`. Each has its own `XDG_STATE_HOME`, and so
/// stands for a machine.
pub(crate) struct Workdir(TempDir, TempDir);

impl Workdir {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap(), TempDir::new().unwrap())
    }

    pub(crate) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> &Self {
        fs::write(self.path(name), bytes).unwrap();
        self
    }

    /// Any program, in this folder and with no proxy.
    pub(crate) fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).stdin(Stdio::null()).env_remove("RUST_LOG");
        command.env("XDG_STATE_HOME", self.1.path());
        for name in ["http_proxy", "https_proxy", "all_proxy", "no_proxy"] {
            command.env_remove(name).env_remove(name.to_uppercase());
        }
        command
    }

    /// `frontier` with these arguments, which are split at blanks.
    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_frontier"));
        command.args(arguments.split_whitespace());
        command
    }

    pub(crate) fn start(&self, arguments: &str) -> Running {
        Running::of(&mut self.command(arguments))
    }

    pub(crate) fn run(&self, arguments: &str) -> Finished {
        self.start(arguments).wait()
    }

    /// A crawl with no delay of our own, which must exit with 0.
    #[track_caller]
    pub(crate) fn crawl(&self, arguments: &str) -> Finished {
        self.run(&format!("crawl --delay 0 {arguments}")).exits(0)
    }

    /// The lines of the crawl log.
    pub(crate) fn log(&self) -> Vec<Value> {
        json_lines(&fs::read_to_string(self.path("crawl/crawl.jsonl")).unwrap())
    }

    /// The last line of the crawl log about `url`.
    #[track_caller]
    pub(crate) fn logged(&self, url: &str) -> Value {
        self.log()
            .into_iter()
            .rfind(|line| line["url"] == url)
            .unwrap_or_else(|| panic!("{url} is not logged"))
    }

    /// The records of the closed WARC files in `dir`, but for `request` and `warcinfo`.
    pub(crate) fn captures(&self, dir: &str) -> Vec<Capture> {
        let mut captures = Vec::new();
        for file in frontier_archive::files(&self.path(dir).join("warc")).unwrap() {
            let mut reader = frontier_archive::Reader::open(&file).unwrap();
            while let Some(mut record) = reader.next_record().unwrap() {
                let kind = record.field("WARC-Type").unwrap().to_owned();
                if kind == "response" || kind == "revisit" {
                    let mut body = Vec::new();
                    record.read_to_end(&mut body).unwrap();
                    let url = record.url().unwrap().into();
                    let truncated = record.field("WARC-Truncated").map(Into::into);
                    let is_http2 = record.field("WARC-Protocol") == Some("h2");
                    captures.push(Capture { url, kind, is_http2, status: record.status(), truncated, body });
                }
            }
        }
        captures
    }

    /// Whether any process of the crawl's browsers is running.
    pub(crate) fn has_browser(&self) -> bool {
        let profiles = self.path("crawl/state/browsers").display().to_string();
        let mut processes = fs::read_dir("/proc").unwrap().flatten();
        processes.any(|process| {
            String::from_utf8_lossy(&fs::read(process.path().join("cmdline")).unwrap_or_default())
                .contains(&profiles)
        })
    }

    /// Every file under `dir`, with its bytes.
    pub(crate) fn snapshot(&self, dir: impl AsRef<Path>) -> BTreeMap<PathBuf, Vec<u8>> {
        let mut files = BTreeMap::new();
        for path in fs::read_dir(self.path(dir)).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                files.extend(self.snapshot(&path));
            } else if path.is_file() {
                files.insert(path.clone(), fs::read(path).unwrap());
            }
        }
        files
    }
}

#[derive(Debug)]
pub(crate) struct Capture {
    pub(crate) url: String,
    /// `response` or `revisit`.
    pub(crate) kind: String,
    pub(crate) is_http2: bool,
    pub(crate) status: Option<u16>,
    pub(crate) truncated: Option<String>,
    pub(crate) body: Vec<u8>,
}

fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// A process that is killed when this is dropped.
pub(crate) struct Running {
    child: Child,
    output: [PathBuf; 2],
    _folder: TempDir,
}

impl Running {
    pub(crate) fn of(command: &mut Command) -> Self {
        let folder = TempDir::new().unwrap();
        let output = ["out", "err"].map(|name| folder.path().join(name));
        command.stdout(File::create(&output[0]).unwrap()).stderr(File::create(&output[1]).unwrap());
        let child = command.spawn().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        Self { child, output, _folder: folder }
    }

    pub(crate) fn id(&self) -> u32 {
        self.child.id()
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub(crate) fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// The standard output and error so far.
    pub(crate) fn output(&self) -> [String; 2] {
        self.output.each_ref().map(|path| String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned())
    }

    #[track_caller]
    pub(crate) fn wait(mut self) -> Finished {
        wait_until("the process ends", || self.has_ended());
        let [out, err] = self.output();
        assert!(!err.contains("panicked at"), "{err}");
        Finished { code: self.child.wait().unwrap().code(), out, err }
    }

    pub(crate) fn kill(mut self) -> Finished {
        self.child.kill().unwrap();
        self.wait()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

/// A process that has ended.
#[derive(Debug)]
pub(crate) struct Finished {
    /// `None` if a signal ended it.
    pub(crate) code: Option<i32>,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl Finished {
    pub(crate) fn with_input(command: &mut Command, input: impl AsRef<[u8]>) -> Self {
        let mut file = tempfile::tempfile().unwrap();
        std::io::Write::write_all(&mut file, input.as_ref()).unwrap();
        file.rewind().unwrap();
        Running::of(command.stdin(file)).wait()
    }

    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Self {
        assert!(
            self.out.contains(text) || self.err.contains(text),
            "no {text:?} in:\n{}{}",
            self.out,
            self.err
        );
        self
    }

    /// The standard output, as JSON Lines.
    pub(crate) fn json(&self) -> Vec<Value> {
        json_lines(&self.out)
    }
}
