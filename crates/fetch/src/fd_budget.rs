//! How many exchanges and sockets the limit on open files allows.

/// Files that are left for the rest of the program: its store, archive, log, runtime and control socket.
const RESERVED_FILES: u64 = 48;
/// Files that sockets leave free beside the reserve, since idle connections fill their cap and stay there.
const SOCKET_MARGIN: u64 = 16;
/// A socket, and a spool file for its body.
const FILES_PER_SOCKET: u64 = 2;
/// A socket and a spool file, and as many again for what the caller makes of the body meanwhile.
const FILES_PER_EXCHANGE: u64 = 2 * FILES_PER_SOCKET;

/// How many of `wanted` exchanges at once the hard limit on open files allows; at least one.
///
/// Raises the process's soft limit to what they need.
pub fn affordable_exchanges(wanted: usize) -> usize {
    affordable(wanted, FILES_PER_EXCHANGE, RESERVED_FILES)
}

/// The same for sockets, in use and idle together.
pub(crate) fn affordable_sockets(wanted: usize) -> usize {
    affordable(wanted, FILES_PER_SOCKET, RESERVED_FILES + SOCKET_MARGIN)
}

fn affordable(wanted: usize, files_each: u64, reserved: u64) -> usize {
    let needed = (wanted as u64).saturating_mul(files_each).saturating_add(reserved);
    let limit = rlimit::increase_nofile_limit(needed).unwrap_or(needed).min(needed);
    (limit.saturating_sub(reserved) / files_each).max(1) as usize
}
