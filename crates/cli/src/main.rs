//! The `frontier` command.

/// Pages are allocated on one thread and freed on another, which costs the system's allocator a seventh of a crawl.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// How soon free memory goes back to the system. The default of a second adds an eighth to a broad crawl's peak.
const PURGE_DELAY_MS: std::ffi::c_long = 10;

fn main() {
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, PURGE_DELAY_MS);
    // Blocking work that a stop has abandoned must not hold up the exit.
    std::process::exit(frontier_cli::run(std::env::args_os()).into());
}
