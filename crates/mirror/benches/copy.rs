//! The CPU time of building a site's copy, beside only inflating its WARC into a file.
//!
//! `cargo bench -p frontier-mirror -- [FOLDER | COUNT]`; the default is the manual of Debian's `python3.11-doc`.
//! A count makes a site of that many small pages.

use std::error::Error;
use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime};
use std::{env, io};

use cpu_time::ProcessTime;
use frontier_archive::{Capture, Info, Payload, Position, Writer};
use frontier_mirror::{Options, build, media_type};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

fn main() -> Outcome {
    let site = env::args().skip(1).find(|word| !word.starts_with('-'));
    let site = site.as_deref().unwrap_or("/usr/share/doc/python3.11/html");
    let scratch = tempfile::tempdir()?;
    let at = |name: &str| scratch.path().join(name);

    let mut writer =
        Writer::open(&at("warc"), &at("aside"), Info::new("bench", "bench"), &Position::default())?;
    let mut capture = |path: &str, body: &[u8]| -> Outcome {
        let head = format!("HTTP/1.1 200 OK\r\nContent-Type: {}\r\n\r\n", media_type(Path::new(path)));
        let url = format!("http://example.org{path}");
        let capture = Capture::new(&url, SystemTime::now(), b"GET / HTTP/1.1\r\n\r\n", head.as_bytes());
        writer.append(capture.response(Payload::Bytes(body), scratch.path())?)?;
        Ok(())
    };
    let runs = if let Ok(count) = site.parse::<u64>() {
        let path = |page: u64| format!("/articles/{}/the-title-of-article-{page}.html", page / 1000);
        (0..count)
            .try_for_each(|page| capture(&path(page), format!("<a href={}>", path(page / 2)).as_bytes()))?;
        1
    } else {
        capture_files(Path::new(site), "", &mut capture).map_err(|error| format!("{site}: {error}"))?;
        5
    };
    writer.close()?;
    let warcs = frontier_archive::files(&at("warc"))?;

    let peer = least_time(runs, |run| {
        let mut out = File::create(at(&format!("plain-{run}")))?;
        warcs.iter().try_for_each(|path| {
            io::copy(&mut flate2::read::MultiGzDecoder::new(File::open(path)?), &mut out)?;
            Ok(())
        })
    })?;
    let build = |run: u32| build(&warcs, &at(&format!("copy-{run}")), &Options::default());
    let first = least_time(runs, |run| Ok(build(run).map(drop)?))?;
    let again = least_time(runs, |run| Ok(build(run).map(drop)?))?;
    let summary = build(0)?;
    println!("{} files, {} bytes", summary.files, summary.bytes);
    for (name, time) in [("inflate only", peer), ("build", first), ("build with nothing new", again)] {
        println!(
            "{name:22} {:.3} CPU s, {:.2} of inflating",
            time.as_secs_f64(),
            time.div_duration_f64(peer)
        );
    }
    Ok(())
}

fn least_time(runs: u32, work: impl Fn(u32) -> Outcome) -> Outcome<Duration> {
    (0..runs).try_fold(Duration::MAX, |least, run| {
        let start = ProcessTime::now();
        work(run).map(|()| start.elapsed().min(least))
    })
}

fn capture_files(folder: &Path, url_path: &str, capture: &mut impl FnMut(&str, &[u8]) -> Outcome) -> Outcome {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (path, url_path) = (entry.path(), format!("{url_path}/{}", entry.file_name().display()));
        // The manual's pages do not link to the sources beside them.
        if path.is_dir() && !path.ends_with("_sources") {
            capture_files(&path, &url_path, capture)?;
        } else if path.is_file() {
            capture(&url_path, &fs::read(path)?)?;
        }
    }
    Ok(())
}
