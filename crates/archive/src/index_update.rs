//! Brings an index up to date by merging in the lines of new files, without reading or sorting the others.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::error::Context;
use crate::index::{BUFFER, sorted_lines};
use crate::sorter::write_line;
use crate::{Error, disk, files, names, update_index};

/// As [`update_index`], but it keeps the lines that `out` has, and only merges in those of newer files.
///
/// `coverage` is a file of its own, which notes what `out` was made from. If that is missing, or `out` or one of those
/// files has changed since, all is read again.
pub fn extend_index(warc_dir: &Path, out: &Path, coverage: &Path) -> Result<(), Error> {
    let files = files(warc_dir).cannot("list", warc_dir)?;
    let noted = fs::read_to_string(coverage).unwrap_or_default();
    let covered = noted.lines().count().checked_sub(1).and_then(|count| files.split_at_checked(count));
    match covered.filter(|(old, _)| describe(out, old).is_ok_and(|now| now == noted)) {
        Some((_, [])) => return Ok(()),
        Some((_, new)) => merge(new, out)?,
        None => update_index(warc_dir, out)?,
    }
    // Without the note, the next call only takes longer.
    let _ = describe(out, &files).and_then(|text| fs::write(coverage, text));
    Ok(())
}

/// A line for the index, and one for each file.
fn describe(index: &Path, files: &[PathBuf]) -> io::Result<String> {
    let line = |path: &Path| {
        let file = fs::metadata(path)?;
        Ok(format!("{:?} {} {:?}\n", names::name_of(path), file.len(), file.modified()?))
    };
    [index].into_iter().chain(files.iter().map(PathBuf::as_path)).map(line).collect()
}

fn merge(files: &[PathBuf], out: &Path) -> Result<(), Error> {
    let lines = sorted_lines(files, out)?;
    let mut old = BufReader::with_capacity(BUFFER, File::open(out).cannot("read", out)?);
    disk::replace(out, |file| {
        let mut index = BufWriter::with_capacity(BUFFER, file);
        let mut next = Vec::new();
        let merged = lines.finish(|line| {
            copy_up_to(line, &mut next, &mut old, &mut index)?;
            write_line(&mut index, line)
        });
        merged
            .and_then(|()| index.write_all(&next))
            .and_then(|()| io::copy(&mut old, &mut index))
            .and_then(|_| index.flush())
            .cannot("write", out)
    })
}

/// Copies the lines that sort before `line`. `next` holds the one that has been read and not yet copied.
fn copy_up_to(
    line: &[u8],
    next: &mut Vec<u8>,
    old: &mut impl BufRead,
    out: &mut impl Write,
) -> io::Result<()> {
    while next.strip_suffix(b"\n").unwrap_or(next) <= line {
        out.write_all(next)?;
        next.clear();
        // Most buffers lie wholly before the line, which their last line shows.
        let buffer = old.fill_buf()?;
        let mut ends = memchr::memrchr_iter(b'\n', buffer);
        if let (Some(end), Some(start)) = (ends.next(), ends.next())
            && &buffer[start + 1..end] <= line
        {
            out.write_all(&buffer[..=end])?;
            old.consume(end + 1);
        }
        if old.read_until(b'\n', next)? == 0 {
            break;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_merge_in_order_whatever_the_buffer_holds() {
        let mut random = fastrand::Rng::with_seed(2);
        for capacity in 1..60 {
            let [mut old, mut new] = [capacity * 3 - 3, 12]
                .map(|count| (0..count).map(|_| format!("{}\n", random.u32(..300))).collect::<Vec<_>>());
            old.sort();
            new.sort();
            let text = old.concat();
            let mut reader = BufReader::with_capacity(capacity, text.as_bytes());
            let (mut merged, mut next) = (Vec::new(), Vec::new());
            for line in &new {
                copy_up_to(line.trim_end().as_bytes(), &mut next, &mut reader, &mut merged).unwrap();
                merged.extend(line.bytes());
            }
            merged.extend(next);
            io::copy(&mut reader, &mut merged).unwrap();
            old.extend(new);
            old.sort();
            assert_eq!(String::from_utf8(merged).unwrap(), old.concat());
        }
    }
}
