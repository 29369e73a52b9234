//! `completions` and `man`.

use std::io::Write;
use std::path::PathBuf;

use clap::Command;
use clap_complete::Shell;

use crate::exit::{Exit, Failure};

pub(crate) fn completions(mut command: Command, shell: Shell) -> Result<Exit, Failure> {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "frontier", &mut script);
    std::io::stdout().write_all(&script)?;
    Ok(Exit::Success)
}

pub(crate) fn man(command: Command, out: Option<PathBuf>) -> Result<Exit, Failure> {
    let command = command.disable_help_subcommand(true);
    match out {
        None => clap_mangen::Man::new(command).render(&mut std::io::stdout())?,
        Some(dir) => std::fs::create_dir_all(&dir)
            .and_then(|()| clap_mangen::generate_to(command, &dir))
            .map_err(|cause| Failure::error(format!("cannot write to {}: {cause}", dir.display())))?,
    }
    Ok(Exit::Success)
}
