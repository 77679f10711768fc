//! Reads files and standard input up to a size limit, and writes to standard output and standard
//! error without ignoring a failed write.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use anyhow::{Context, Error, Result, anyhow, ensure};

use crate::text::printable;
use crate::yaml::MAX_BYTES;

pub fn read_stdin() -> Result<Vec<u8>> {
    read(io::stdin().lock(), 0).context("cannot read standard input")
}

pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    let open = || {
        let file = File::open(path)?;
        let size = usize::try_from(file.metadata()?.len())?;
        read(file, size)
    };
    open().with_context(|| cannot("read", path))
}

/// An error about a file or a parameter. Control characters in both texts are escaped.
pub fn error_at(place: &str, problem: &str) -> Error {
    anyhow!("{}: {}", printable(place), printable(problem))
}

/// The start of an error about a file, such as `cannot read a.yaml`.
pub fn cannot(verb: &str, path: &Path) -> String {
    format!("cannot {verb} {}", printable(&path.to_string_lossy()))
}

/// Reads at most [`MAX_BYTES`], so that an endless input is an error instead of exhausting memory.
/// `expected` is the input's size if known, or 0.
pub fn read(mut reader: impl Read, expected: usize) -> Result<Vec<u8>> {
    const TOO_LARGE: &str = "the input is over the limit of 512 MiB; split it into smaller files";
    ensure!(expected <= MAX_BYTES, TOO_LARGE);
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(expected)?;
    reader
        .by_ref()
        .take(MAX_BYTES as u64)
        .read_to_end(&mut bytes)?;
    ensure!(reader.take(1).read_to_end(&mut Vec::new())? == 0, TOO_LARGE);
    Ok(bytes)
}

/// Writes to standard output. Unlike `print!`, it turns a closed pipe or a full disk into an error.
pub fn print(bytes: impl AsRef<[u8]>) -> Result<()> {
    print_all([bytes])
}

pub fn print_all(pieces: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<()> {
    let mut stdout = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    pieces
        .into_iter()
        .try_for_each(|piece| stdout.write_all(piece.as_ref()))
        .and_then(|()| stdout.flush())
        .context("cannot write to standard output")
}

pub fn eprint_lines(lines: impl IntoIterator<Item = impl Display>) -> Result<()> {
    let mut stderr = BufWriter::with_capacity(1 << 16, io::stderr().lock());
    lines
        .into_iter()
        .try_for_each(|line| writeln!(stderr, "{line}"))
        .and_then(|()| stderr.flush())
        .context("cannot write to standard error")
}

pub fn print_errors<'a>(lines: impl Iterator<Item = &'a str>) {
    // If standard error is closed too, only the exit code can report the failure.
    eprint_lines(lines.map(|line| format!("krm-mend: error: {line}"))).ok();
}
