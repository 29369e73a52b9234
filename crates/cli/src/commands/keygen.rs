//! `keygen`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use frontier_crawler::{SigningKey, Url};

use crate::exit::{Exit, Failure};

const DIRECTORY: &str = "http-message-signatures-directory";
/// For how long the printed signature of the directory holds.
const DIRECTORY_DAYS: u64 = 365;

#[derive(Args)]
pub(crate) struct Arguments {
    /// The private key's file. One that exists is kept, and only its directory is written again
    #[arg(default_value = "signing-key.pem")]
    key: PathBuf,
    /// The public file, to publish under /.well-known/
    #[arg(short, long, value_name = "FILE", default_value = DIRECTORY)]
    output: PathBuf,
    /// The site that will publish it. With this, the headers that sign its answer are printed too
    #[arg(long, value_name = "URL")]
    signature_agent: Option<Url>,
}

pub(crate) fn run(Arguments { key: path, output, signature_agent }: Arguments) -> Result<Exit, Failure> {
    let cannot_write =
        |path: &Path, cause| Failure::error(format!("cannot write {}: {cause}", path.display()));
    if signature_agent.as_ref().is_some_and(|url| !url.has_host()) {
        return Err(Failure::usage("signature-agent must be a URL, such as https://bot.example"));
    }
    let pem = SigningKey::generate_pem().map_err(|cause| Failure::error(cause.to_string()))?;
    let is_new = match write_new(&path, &pem, 0o600) {
        Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => false,
        written => written.map(|()| true).map_err(|cause| cannot_write(&path, cause))?,
    };
    let key = SigningKey::read(&path).map_err(|cause| Failure::usage(cause.to_string()))?;
    match write_new(&output, &key.directory(), 0o644) {
        // It may be the key itself, or the directory of another key that is still in use.
        Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {
            if !fs::read_to_string(&output).is_ok_and(|text| text.contains(key.id())) {
                let output = output.display();
                return Err(Failure::usage(format!(
                    "{output} is not this key's; remove it, or use another --output"
                )));
            }
        }
        written => written.map_err(|cause| cannot_write(&output, cause))?,
    }

    let (path, output, mut out) = (path.display(), output.display(), io::stdout());
    let agent =
        signature_agent.as_ref().map_or("https://YOUR-SITE".into(), |url| url.origin().ascii_serialization());
    writeln!(
        out,
        "{} key {} is in {path}. Keep it secret.",
        if is_new { "The new" } else { "The" },
        key.id()
    )?;
    writeln!(out, "Publish {output} as {agent}/.well-known/{DIRECTORY}, with:\n")?;
    writeln!(out, "Content-Type: application/{DIRECTORY}+json")?;
    if let Some(url) = &signature_agent {
        let authority = url.authority().rsplit('@').next().unwrap_or_default();
        let [input, signature] = key.sign_directory(authority, Duration::from_secs(DIRECTORY_DAYS * 86_400));
        writeln!(out, "Signature-Input: {input}\nSignature: {signature}\n")?;
        write!(out, "That signature holds for {DIRECTORY_DAYS} days; run this command again for a new one.")?;
    }
    writeln!(out, "\nThen crawl with --signing-key {path} --signature-agent {agent}")?;
    Ok(Exit::Success)
}

fn write_new(path: &Path, text: &str, mode: u32) -> io::Result<()> {
    let mut file = File::options().write(true).create_new(true).mode(mode).open(path)?;
    file.write_all(text.as_bytes())
        .and_then(|()| file.sync_all())
        .inspect_err(|_| drop(fs::remove_file(path)))
}
