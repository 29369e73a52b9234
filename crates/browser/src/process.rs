//! The browser's processes: their flags, their memory and their end.

use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use command_fds::{CommandFdExt, FdMapping};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, geteuid, kill_process_group, waitid};

use crate::Program;

/// What one browser's page processes may hold together.
pub(crate) const MAX_MEMORY: u64 = 2 << 30;

const MAX_BROWSERS: usize = 16;

/// How long a browser may take to end by itself, which lets it remove its temporary files.
const EXIT_TIME: Duration = Duration::from_secs(1);

/// These close the ways out that cannot be paused. Each binary obeys only one of the two WebRTC flags, and the usual
/// `~NOTFOUND` lets mDNS through. The proxy is a second barrier.
const NO_NETWORK: [&str; 5] = [
    "--host-resolver-rules=MAP * ^NOTFOUND",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--proxy-server=http://dead.invalid:1",
    "--proxy-bypass-list=<-loopback>",
];

const UNATTENDED: [&str; 19] = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--no-first-run",
    "--block-new-web-contents",
    "--deny-permission-prompts",
    "--disable-background-networking",
    "--disable-breakpad",
    "--disable-component-update",
    "--disable-dev-shm-usage",
    "--disable-extensions",
    "--disable-features=MediaRouter,DialMediaRouteProvider,WebRtcHideLocalIpsWithMdns,SpareRendererForSitePerProcess",
    "--disable-gpu",
    "--disable-sync",
    "--hide-scrollbars",
    "--js-flags=--max-old-space-size=1024",
    "--mute-audio",
    "--password-store=basic",
    "--use-mock-keychain",
];

/// A running browser. Dropping it ends all its processes and removes its profile.
#[derive(Debug)]
pub(crate) struct Process {
    child: Child,
    pipe: UnixStream,
    profile: PathBuf,
}

impl Process {
    /// Also gives our end of its pipe. Whatever is in `profile` is removed.
    pub(crate) fn spawn(
        program: &Program,
        profile: &Path,
        user_agent: &str,
    ) -> io::Result<(Self, UnixStream)> {
        let profile = std::path::absolute(profile)?;
        // It is there only after a kill.
        let _ = fs::remove_dir_all(&profile);
        fs::create_dir_all(&profile)?;
        let (ours, theirs) = UnixStream::pair()?;
        let mapping = |child_fd| Ok(FdMapping { parent_fd: OwnedFd::from(theirs.try_clone()?), child_fd });
        let mappings = [3, 4].into_iter().map(mapping).collect::<io::Result<_>>()?;
        let mut command = Command::new(program.path());
        command.args(NO_NETWORK).args(UNATTENDED).arg(format!("--user-agent={user_agent}"));
        command.arg(format!("--user-data-dir={}", profile.display()));
        // Chromium refuses to start as root with its sandbox.
        command.args(geteuid().is_root().then_some("--no-sandbox"));
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create(profile.join("stderr"))?);
        // Without this, the proof of isolation would pass on a machine whose only network is loopback.
        command.arg("--allow-loopback-in-peer-connection");
        // A page can print to the console without end.
        command.arg("--log-level=2");
        // Its own group keeps Ctrl-C from it, and lets one signal reach all of its processes.
        command.process_group(0).fd_mappings(mappings).map_err(io::Error::other)?;
        let pipe = ours.try_clone()?;
        Ok((Self { child: command.spawn()?, pipe, profile }, ours))
    }

    pub(crate) fn last_words(&self) -> Option<String> {
        let text = fs::read(self.profile.join("stderr")).ok()?;
        let text = String::from_utf8_lossy(&text);
        let line = text.lines().rfind(|line| line.contains("FATAL")).or(text.lines().next_back())?;
        Some(line.chars().take(400).collect())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.pipe.shutdown(std::net::Shutdown::Both);
        let (pid, began) = (Pid::from_child(&self.child), Instant::now());
        // The child is not reaped before the signal, so that its id still names our group.
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        while matches!(waitid(WaitId::Pid(pid), options), Ok(None)) && began.elapsed() < EXIT_TIME {
            std::thread::sleep(Duration::from_millis(5));
        }
        let _ = (kill_process_group(pid, Signal::KILL), self.child.wait(), fs::remove_dir_all(&self.profile));
    }
}

/// The bytes that a process holds, where `/proc` tells.
pub(crate) fn resident_bytes(pid: u64) -> Option<u64> {
    let pages: u64 =
        fs::read_to_string(format!("/proc/{pid}/statm")).ok()?.split(' ').nth(1)?.parse().ok()?;
    Some(pages * rustix::param::page_size() as u64)
}

/// How many browsers this machine can run at once: two for each core, since a page mostly waits, but no more than
/// can each take their 2 GiB, and at most 16.
pub fn affordable_browsers() -> usize {
    let number =
        |path, word| fs::read_to_string(path).ok()?.split_whitespace().nth(word)?.parse::<u64>().ok();
    let installed = number("/proc/meminfo", 1).map_or(4 * MAX_MEMORY, |kibibytes| kibibytes << 10);
    let memory = installed.min(number("/sys/fs/cgroup/memory.max", 0).unwrap_or(u64::MAX));
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    (2 * cores).min((memory / MAX_MEMORY) as usize).clamp(1, MAX_BROWSERS)
}
