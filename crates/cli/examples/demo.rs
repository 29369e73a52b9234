//! Crawls a small site on loopback, and shows the crawl from the server's side.

use std::process::ExitCode;
use std::time::Duration;

use frontier_testweb::{Reply, Site};

const ROBOTS: &str = "User-agent: *\nDisallow: /private/\nCrawl-delay: 1.5\nSitemap: /sitemap.txt\n";

fn main() -> std::io::Result<ExitCode> {
    let site = Site::start();
    site.robots(ROBOTS);
    site.set("/", Reply::page(["/about", "/private/diary"]));
    site.set("/about", Reply::page(["/"]));
    site.set("/sitemap.txt", Reply::text(site.url("/unlinked")));
    site.set("/unlinked", Reply::html("Only the sitemap names this page."));
    println!("A site is running at {}, with this robots.txt:\n\n{ROBOTS}", site.url("/"));

    let dir = tempfile::Builder::new().prefix("frontier-demo-").tempdir()?.keep().display().to_string();
    let mut code = 0;
    for (command, path) in [("crawl", "/"), ("why", "/private/diary"), ("why", "/unlinked")] {
        let url = site.url(path);
        let mut line = vec!["frontier", command, &url, "--dir", &dir];
        line.extend(if command == "crawl" { &["--proxy", "direct"][..] } else { &[] });
        println!("$ {}", line.join(" "));
        code |= frontier_cli::run(line);
        println!();
    }

    println!("The server's log:");
    let hits = site.hits();
    println!("  GET {}", hits[0].target);
    for (hit, pause) in hits.iter().skip(1).zip(hits.pauses()) {
        println!("  GET {:<14} after a pause of {:.2} s", hit.target, pause.as_secs_f64());
    }
    hits.assert_never("/private/").assert_paced(Duration::from_millis(1500)).assert_once("/unlinked");
    println!("The forbidden page was skipped, Crawl-delay was kept, and the sitemap's page was found.");
    Ok(code.into())
}
