//! The whole binary under faults, judged from the servers' side and from the archive.
//!
//! `FRONTIER_BIN` names another build to test, such as a release build for the `heavy_` tests.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "a test may panic")]

#[path = "../support/mod.rs"]
mod support;

mod directories;
mod disk;
mod fixture;
mod guard;
mod hostile;
mod http2;
mod kills;
mod power;
mod render_kills;
mod resources;
mod servers;
mod signals;

use std::process::{Command, Stdio};
use std::sync::Mutex;

use support::{Finished, Running, Workdir};

/// `frontier` with these arguments, as the last words of `wrapper`.
fn under(workdir: &Workdir, wrapper: &[&str], arguments: &str) -> Command {
    let binary = std::env::var("FRONTIER_BIN").unwrap_or(env!("CARGO_BIN_EXE_frontier").into());
    let binary = std::fs::canonicalize(&binary).expect("FRONTIER_BIN is an absolute path");
    let mut words = wrapper.iter().copied().chain(binary.to_str()).chain(arguments.split_whitespace());
    let mut command = workdir.program(words.next().unwrap());
    command.args(words);
    command
}

fn start(workdir: &Workdir, arguments: &str) -> Running {
    Running::of(&mut under(workdir, &[], arguments))
}

fn run(workdir: &Workdir, arguments: &str) -> Finished {
    start(workdir, arguments).wait()
}

/// Runs it under `ulimit`, with pipes for its output, which no limit on files affects.
fn run_limited(workdir: &Workdir, limit: &str, arguments: &str) -> Finished {
    let script = format!("ulimit {limit} && exec timeout -s KILL 600 \"$@\"");
    let output =
        under(workdir, &["sh", "-c", &script, "sh"], arguments).stdout(Stdio::piped()).output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(!err.contains("panicked at"), "{err}");
    Finished { code: output.status.code(), out, err }
}

/// Tries every case, four at a time, and names those that fail.
fn each<T: std::fmt::Debug + Send>(cases: impl IntoIterator<Item = T>, test: impl Fn(T) + Sync) {
    let cases = Mutex::new(Vec::from_iter(cases).into_iter());
    let failed = Mutex::new(Vec::new());
    let next = || cases.lock().unwrap().next();
    let work = || {
        while let Some(case) = next() {
            let name = format!("{case:?}");
            let thread = std::thread::Builder::new().name(name.clone());
            if std::thread::scope(|scope| thread.spawn_scoped(scope, || test(case)).unwrap().join()).is_err()
            {
                failed.lock().unwrap().push(name);
            }
        }
    };
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(work))));
    let failed = failed.into_inner().unwrap();
    assert!(failed.is_empty(), "these cases failed: {failed:?}");
}
