//! The `frontier` command.

/// Pages are allocated on one thread and freed on another, which costs the system's allocator a seventh of a crawl.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    // Blocking work that a stop has abandoned must not hold up the exit.
    std::process::exit(frontier_cli::run(std::env::args_os()).into());
}
