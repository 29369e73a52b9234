//! Sorts any number of lines in bounded memory.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::ops::Range;
use std::path::Path;

/// How much text is sorted in memory at once.
const RUN_SIZE: usize = 16 << 20;
/// How many runs of one size are merged into a larger one, which bounds the open files.
const FAN_IN: usize = 32;
const BUFFER: usize = 64 << 10;

pub(crate) struct Sorter<'a> {
    spool_dir: &'a Path,
    run_size: usize,
    text: Vec<u8>,
    lines: Vec<Range<usize>>,
    /// Sorted runs on disk; those of one level are `FAN_IN` times as long as those of the level before.
    levels: Vec<Vec<File>>,
}

impl<'a> Sorter<'a> {
    pub(crate) fn new(spool_dir: &'a Path) -> Self {
        Self { spool_dir, run_size: RUN_SIZE, text: Vec::new(), lines: Vec::new(), levels: Vec::new() }
    }

    /// Adds a line that has no line end.
    pub(crate) fn push(&mut self, line: &str) -> io::Result<()> {
        if self.text.len() + line.len() > self.run_size {
            self.spill()?;
        }
        self.lines.push(self.text.len()..self.text.len() + line.len());
        self.text.extend_from_slice(line.as_bytes());
        Ok(())
    }

    /// Gives `take` every line in bytewise order, without its line end.
    pub(crate) fn finish(mut self, mut take: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
        if self.levels.is_empty() {
            return self.drain(&mut take);
        }
        self.spill()?;
        merge(self.levels.into_iter().flatten().collect(), &mut take)
    }

    fn drain(&mut self, take: Take<'_>) -> io::Result<()> {
        self.lines.sort_unstable_by_key(|line| &self.text[line.clone()]);
        self.lines.drain(..).try_for_each(|line| take(&self.text[line]))?;
        self.text.clear();
        Ok(())
    }

    fn spill(&mut self) -> io::Result<()> {
        let spool_dir = self.spool_dir;
        let mut run = write_run(spool_dir, |take| self.drain(take))?;
        for level in &mut self.levels {
            level.push(run);
            if level.len() < FAN_IN {
                return Ok(());
            }
            run = write_run(spool_dir, |take| merge(std::mem::take(level), take))?;
        }
        self.levels.push(vec![run]);
        Ok(())
    }
}

type Take<'a> = &'a mut dyn FnMut(&[u8]) -> io::Result<()>;

pub(crate) fn write_line(out: &mut impl Write, line: &[u8]) -> io::Result<()> {
    out.write_all(line)?;
    out.write_all(b"\n")
}

fn write_run(spool_dir: &Path, fill: impl FnOnce(Take<'_>) -> io::Result<()>) -> io::Result<File> {
    let mut out = BufWriter::with_capacity(BUFFER, tempfile::tempfile_in(spool_dir)?);
    fill(&mut |line| write_line(&mut out, line))?;
    let mut run = out.into_inner()?;
    run.rewind()?;
    Ok(run)
}

fn merge(runs: Vec<File>, take: Take<'_>) -> io::Result<()> {
    let mut runs: Vec<_> = runs.into_iter().map(|run| BufReader::with_capacity(BUFFER, run)).collect();
    let count = runs.len();
    let mut next_of = |run: usize, mut line: Vec<u8>| -> io::Result<_> {
        line.clear();
        runs[run].read_until(b'\n', &mut line)?;
        Ok(line.pop().map(|_| Reverse((line, run))))
    };
    let mut heads = BinaryHeap::new();
    for run in 0..count {
        heads.extend(next_of(run, Vec::new())?);
    }
    while let Some(Reverse((line, run))) = heads.pop() {
        take(&line)?;
        heads.extend(next_of(run, line)?);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_on_several_levels_merge_in_order() {
        let dir = tempfile::tempdir().unwrap();
        let mut random = fastrand::Rng::with_seed(3);
        let mut lines: Vec<String> = (0..9000).map(|_| random.u32(..5000).to_string()).collect();
        let mut sorter = Sorter { run_size: 24, ..Sorter::new(dir.path()) };
        lines.iter().for_each(|line| sorter.push(line).unwrap());
        assert_eq!(sorter.levels.len(), 3);
        assert!(sorter.levels.iter().all(|level| level.len() < FAN_IN));

        let mut sorted = Vec::new();
        sorter.finish(|line| write_line(&mut sorted, line)).unwrap();
        lines.sort();
        assert_eq!(String::from_utf8(sorted).unwrap(), lines.join("\n") + "\n");
    }
}
