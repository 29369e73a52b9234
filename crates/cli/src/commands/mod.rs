//! The list of commands, and the call that runs each. A command's file has its arguments and its output.

mod archive;
mod cat;
mod crawl;
mod export;
mod keygen;
mod manual;
mod report;
mod robots;
mod serve;
mod sitemap;
mod status;
mod steer;
mod why;

use std::path::PathBuf;

use clap::{CommandFactory, Parser, Subcommand};

use crate::args::settings::with_default;
use crate::exit::{Exit, Failure};
use crate::output::logging::{Logging, Screen};

macro_rules! examples {
    ($($line:literal),+) => { concat!("Examples:" $(, "\n  frontier ", $line)+) };
}

/// A polite web crawler: never forbidden, never early, never lost.
#[derive(Parser)]
#[command(name = "frontier", version, max_term_width = 110, args_override_self = true)]
#[command(before_help = examples!(
    "crawl seeds.txt                     Crawl to WARC, or continue after any stop",
    "mirror https://example.org/docs/    Archive a site, with a copy to browse offline",
    "status                              See how far it is, and when it will end",
    "why https://example.org/page        Learn why a page is missing",
    "robots check https://example.org/a  Ask a site's robots.txt"
))]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub(crate) command: Command,
    #[command(flatten)]
    pub(crate) logging: Logging,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Crawl to WARC, or continue the crawl in --dir
    #[command(after_help = crawl::EXIT_CODES, before_help = examples!(
        "crawl seeds.txt --contact https://example.org/our-bot",
        "crawl https://example.org/ --depth 2 --exclude '\\.pdf$' --dir example",
        "crawl --dir example --recrawl",
        "crawl --dir example --watch --listen 9100"
    ))]
    Crawl(crawl::Arguments),
    /// Crawl with --mirror --scope prefix --assets any
    #[command(after_help = crawl::EXIT_CODES, before_help = examples!(
        "mirror https://example.org/docs/ --dir docs",
        "mirror --dir docs --refresh"
    ))]
    #[command(mut_arg("scope", with_default("prefix")), mut_arg("assets", with_default("any")))]
    Mirror(crawl::Arguments),
    /// Show the totals, the time to finish, and each host's queue and pace
    #[command(before_help = examples!("status", "status --dir docs --json"))]
    Status(status::Arguments),
    /// Say what became of a URL, and how it was reached
    #[command(before_help = examples!("why https://example.org/missing"))]
    Why(why::Arguments),
    /// Write the body of a URL; exit with 1 if it has none
    #[command(before_help = examples!("cat https://example.org/a.pdf > a.pdf", "cat https://example.org/ --at 3d --content text"))]
    Cat(cat::Arguments),
    /// List URLs with their status and referrer, or pages with their content
    #[command(before_help = examples!("export --broken --format csv", "export --outcome forbidden --host example.org", "export --content markdown --follow"))]
    Export(export::Arguments),
    /// Write one HTML file with plots, broken links, rules, and the pauses asked for and measured
    #[command(before_help = examples!("report", "report --dir docs --host example.org -o for-the-owner.html"))]
    Report(report::Arguments),
    /// Queue more seeds, or known URLs again
    #[command(before_help = examples!("add more.txt https://example.net/", "add --again https://example.org/news"))]
    Add(steer::Add),
    /// Take a seed or a host out of the crawl, and keep what is archived
    #[command(before_help = examples!("remove https://example.org/docs/", "remove example.net"))]
    Remove(steer::Remove),
    /// Pause, resume or slow one host, or have its robots.txt read again
    #[command(before_help = examples!("host example.org --pause", "host example.org --resume --delay 30s"))]
    Host(steer::Host),
    /// Fetch no more URLs that match a pattern
    #[command(before_help = examples!("exclude '/calendar/'", "exclude --remove '/calendar/'"))]
    Exclude(steer::Exclude),
    /// Serve the archived sites to a browser on this machine, at their own paths
    #[command(before_help = examples!("serve", "serve --dir docs --listen 8080"))]
    Serve(serve::Arguments),
    /// Write the archive as one WACZ file
    #[command(before_help = examples!("pack -o site.wacz"))]
    Pack(archive::Pack),
    /// Check the archive; exit with 1 if it is not whole
    #[command(before_help = examples!("verify --dir docs"))]
    Verify(archive::Verify),
    /// Make the browsable copy and the index again from the WARC files, with no request
    #[command(before_help = examples!("rebuild --dir docs", "rebuild --dir docs --as-of 2030-01-31"))]
    Rebuild(archive::Rebuild),
    /// Test a robots.txt
    #[command(subcommand, before_help = examples!("robots check robots.txt /private", "robots lint robots.txt"))]
    Robots(Robots),
    /// List the URLs of a sitemap, or of all of a site's sitemaps
    #[command(before_help = examples!("sitemap sitemap.xml.gz", "sitemap https://example.org/ --json"))]
    Sitemap(sitemap::Arguments),
    /// Make a key to sign requests with, and the public file that sites check them by
    #[command(before_help = examples!("keygen", "keygen bot.pem --signature-agent https://bot.example"))]
    Keygen(keygen::Arguments),
    /// Print completions for a shell
    #[command(before_help = examples!("completions bash > ~/.local/share/bash-completion/completions/frontier"))]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the man page
    #[command(before_help = examples!("man | man -l -", "man --output ~/.local/share/man/man1"))]
    Man {
        /// Write a page for each command into this folder instead
        #[arg(long, value_name = "DIR")]
        output: Option<PathBuf>,
    },
}

#[derive(Subcommand)]
pub(crate) enum Robots {
    /// Say whether URLs may be fetched, and which line decides; exit with 1 if any is forbidden
    #[command(before_help = examples!(
        "robots check https://example.org/private",
        "robots check robots.txt --agent Googlebot --json < urls.txt"
    ))]
    Check(robots::check::Arguments),
    /// Find mistakes in a robots.txt; exit with 1 if any is an error
    #[command(before_help = examples!("robots lint robots.txt", "robots lint https://example.org/ --json"))]
    Lint(robots::lint::Arguments),
}

pub(crate) async fn run(command: Command, screen: Screen) -> Result<Exit, Failure> {
    match command {
        Command::Crawl(arguments) => crawl::run(arguments, false, screen).await,
        Command::Mirror(arguments) => crawl::run(arguments, true, screen).await,
        Command::Status(arguments) => status::run(arguments).await,
        Command::Why(arguments) => why::run(arguments).await,
        Command::Cat(arguments) => cat::run(arguments).await,
        Command::Export(arguments) => export::run(arguments).await,
        Command::Report(arguments) => report::run(arguments).await,
        Command::Add(arguments) => steer::add(arguments).await,
        Command::Remove(arguments) => steer::remove(arguments).await,
        Command::Host(arguments) => steer::host(arguments).await,
        Command::Exclude(arguments) => steer::exclude(arguments).await,
        Command::Serve(arguments) => serve::run(arguments).await,
        Command::Pack(arguments) => archive::pack(arguments).await,
        Command::Verify(arguments) => archive::verify(arguments).await,
        Command::Rebuild(arguments) => archive::rebuild(arguments).await,
        Command::Robots(Robots::Check(arguments)) => {
            robots::check::run(arguments).await.map_err(Failure::unanswered)
        }
        Command::Robots(Robots::Lint(arguments)) => {
            robots::lint::run(arguments).await.map_err(Failure::unanswered)
        }
        Command::Sitemap(arguments) => sitemap::run(arguments).await,
        Command::Keygen(arguments) => keygen::run(arguments),
        Command::Completions { shell } => manual::completions(Arguments::command(), shell),
        Command::Man { output } => manual::man(Arguments::command(), output),
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn the_arguments_are_consistent() {
        super::Arguments::command().debug_assert();
    }
}
