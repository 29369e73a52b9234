//! The `frontier` command.

fn main() {
    // Blocking work that a stop has abandoned must not hold up the exit.
    std::process::exit(frontier_cli::run(std::env::args_os()).into());
}
