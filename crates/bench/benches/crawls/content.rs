//! The Python manual as Markdown, beside Python's trafilatura.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;

use crate::nginx::Nginx;
use crate::process::{Job, Measure};
use crate::races::MANUAL;

const FRONTIER: &str = "frontier export --content markdown";
const TRAFILATURA: &str =
    "trafilatura --markdown --links --with-metadata --input-dir pages --output-dir markdown";

pub(crate) fn markdown() {
    assert!(Path::new(MANUAL).is_dir(), "{MANUAL} is missing; install Debian's python3.11-doc");
    let nginx = Nginx::serve(Path::new(MANUAL));
    let job = Job::new([nginx.url("/index.html")]);
    job.run("frontier crawl seeds.txt --quiet --delay 0 --per-host 8 --accept-type text/html");

    // The peer gets the same pages, as plain files.
    let (rows, pages) = (job.folder().join("rows.jsonl"), job.folder().join("pages"));
    assert!(
        job.command("frontier export --content html")
            .stdout(File::create(&rows).unwrap())
            .status()
            .unwrap()
            .success()
    );
    fs::create_dir(&pages).unwrap();
    let mut count = 0;
    for line in BufReader::new(File::open(rows).unwrap()).lines() {
        let row: serde_json::Value = serde_json::from_str(&line.unwrap()).unwrap();
        fs::write(pages.join(format!("{count}.html")), row["content"].as_str().unwrap()).unwrap();
        count += 1;
    }

    let (ours, theirs) = (job.run(FRONTIER), job.run(TRAFILATURA));
    assert!(
        fs::read_dir(job.folder().join("markdown")).unwrap().count() > count / 2,
        "trafilatura wrote too little"
    );
    for (name, Measure { wall, cpu, peak_mb }) in [("frontier", &ours), ("trafilatura", &theirs)] {
        let (each, ratio) = (cpu * 1000.0 / count as f64, ours.cpu / cpu);
        println!(
            "  {name:<11} {count} pages  {wall:.2} s  {each:.1} CPU ms a page  {peak_mb:.0} MB  our CPU is {ratio:.2} of this"
        );
    }
}
