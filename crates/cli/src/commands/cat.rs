//! `cat`.

use std::io::{self, IsTerminal, Read, Write};
use std::path::PathBuf;
use std::time::SystemTime;

use clap::Args;
use frontier_crawler::{Bodies, Body, Explanation, Form, Outcome, Url, parse_url};

use super::why;
use crate::args::crawl_dir::CrawlDir;
use crate::exit::{Exit, Failure};
use crate::output::terminal::{printable, printable_lines};

/// The most duplicates and redirects that are followed by the store's word, where the archive has no way on.
const MAX_HOPS: usize = 20;

#[derive(Args)]
pub(crate) struct Arguments {
    /// The URL
    url: String,
    #[command(flatten)]
    crawl: CrawlDir,
    /// The body that it had then: a date or time in UTC, or how long ago, such as 3d
    #[arg(long, value_name = "TIME", value_parser = crate::args::time::parse)]
    at: Option<SystemTime>,
    /// Write the status line and the headers first, as they were sent
    #[arg(long)]
    headers: bool,
    /// Write the page in UTF-8, or its main content as text or Markdown
    #[arg(long, value_name = "FORM", value_parser = crate::args::form::parser())]
    content: Option<Form>,
    /// Write control codes and binary data even to a terminal
    #[arg(long)]
    raw: bool,
    /// The folder of another worker of the same shared crawl
    #[arg(long, value_name = "DIR", num_args = 1..)]
    also: Vec<PathBuf>,
}

pub(crate) async fn run(arguments: Arguments) -> Result<Exit, Failure> {
    let Arguments { url, crawl, .. } = &arguments;
    let mut url =
        parse_url(url).map_err(|cause| Failure::usage(format!("{url} is no valid URL: {cause}")))?;
    let mut bodies = Bodies::open(&crawl.dir, &arguments.also)?;
    let mut reasons = Vec::new();
    for _ in 0..=MAX_HOPS {
        if arguments.write(&mut bodies, &url)? {
            return Ok(Exit::Success);
        }
        if arguments.at.is_some() && bodies.current(&url, None)?.is_some() {
            return Err(Failure::error(format!(
                "{url} had no body in the archive by then; give a later time"
            )));
        }
        let why = crawl.inspector().await?.why(&url).await?;
        reasons.extend(why::lines(&why, &url, &crawl.dir));
        match next_spelling(&why).filter(|next| *next != url) {
            Some(next) => url = next,
            None => break,
        }
    }
    reasons.iter().try_for_each(|line| writeln!(io::stderr(), "{}", printable(line)))?;
    Err(Failure::error(format!("the archive has no body for {}", arguments.url)))
}

/// The URL under which the crawl has fetched this one, if that is another.
fn next_spelling(why: &Explanation) -> Option<Url> {
    let record = why.record.as_ref()?;
    let is_elsewhere = matches!(record.outcome, Outcome::Duplicate | Outcome::Redirected);
    record.to.as_ref().filter(|_| is_elsewhere).unwrap_or(&record.url).parse().ok()
}

impl Arguments {
    /// Says whether the URL has a body.
    fn write(&self, bodies: &mut Bodies, url: &Url) -> Result<bool, Failure> {
        let Some(body) = bodies.current(url, self.at)? else { return Ok(false) };
        let is_guarded = !self.raw && io::stdout().is_terminal();
        let head = if self.headers { body.head().to_vec() } else { Vec::new() };
        let mut out = io::stdout().lock();
        let text = match self.content {
            None if !is_guarded => {
                out.write_all(&head)?;
                return copy(body, &mut out).map(|()| true);
            }
            None => body.text()?.ok_or_else(|| {
                Failure::error(format!("{url} is binary; send it to a file with `> FILE`, or give --raw"))
            })?,
            Some(form) => {
                let content = bodies.content(url, self.at, form)?.flatten().ok_or_else(|| {
                    Failure::error(format!(
                        "{url} is neither HTML, plain text nor Markdown; leave out --content"
                    ))
                })?;
                if content.is_too_complex {
                    tracing::warn!(
                        "the page is too large or too deeply nested to be analysed, so this is all of its text"
                    );
                }
                if content.is_cut {
                    tracing::warn!(
                        "only the start of the page is read; without --content, all of it is written"
                    );
                }
                let is_open = form != Form::Html && !content.text.is_empty() && !content.text.ends_with('\n');
                content.text + if is_open { "\n" } else { "" }
            }
        };
        if is_guarded {
            write!(out, "{}{}", printable_lines(&String::from_utf8_lossy(&head)), printable_lines(&text))?;
        } else {
            out.write_all(&[&head, text.as_bytes()].concat())?;
        }
        Ok(out.flush().map(|()| true)?)
    }
}

/// Unlike `io::copy`, it tells a fault of the archive from one of the output.
fn copy(mut body: Body, out: &mut impl Write) -> Result<(), Failure> {
    let mut buffer = vec![0; 64 << 10];
    let mut reader = body.reader();
    loop {
        match reader.read(&mut buffer).map_err(|cause| Failure::error(cause.to_string()))? {
            0 => break,
            count => out.write_all(&buffer[..count])?,
        }
    }
    drop(reader);
    body.finish()?;
    Ok(out.flush()?)
}
