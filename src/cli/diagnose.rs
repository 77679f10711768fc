//! `krm-mend diagnose`: reads a log and the manifests, and prints each error's cause and fix.

use std::fs::File;
use std::io::{IsTerminal, Read, stdin};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytes;

use super::args::{DiagnoseArgs, DiagnoseFormat};
use super::inputs::{Inputs, join_errors};
use super::options::Options;
use super::{files, skipped_files};
use crate::diagnose::report::{self, CommandLine};
use crate::diagnose::{self, LogMatches, MAX_MATCHES};
use crate::engine::{finding_on_file, refused_reads};
use crate::finding::Verbosity;
use crate::kubectl;
use crate::source::Tree;
use crate::system::io;

const NO_REPORT_FILE: &str = "warning: `krm-mend diagnose` ignores --report-file and writes no \
    file. For JSON on standard output, use `--format json`.";
const NO_KNOWN_ERROR: &str = "krm-mend knows none of the errors in this log. `krm-mend explain` lists what krm-mend repairs.";

/// Returns whether an error was recognised.
pub fn run(args: &DiagnoseArgs, options: &Options) -> Result<bool> {
    let mut settings = options.settings()?;
    if options.report_file.is_some() && options.verbosity() != Verbosity::Quiet {
        io::eprint_lines([NO_REPORT_FILE])?;
    }
    let is_error_text =
        |it: &PathBuf| args.log.is_none() && it.to_string_lossy().contains(' ') && !it.exists();
    let (texts, paths): (Vec<_>, Vec<_>) = args.paths.iter().cloned().partition(is_error_text);
    let inputs = Inputs::gather(&paths, &args.exclude)?;
    let log_matches = match args.log.as_deref().filter(|it| *it != Path::new("-")) {
        Some(path) => File::open(path)
            .and_then(read_log)
            .with_context(|| io::cannot("read", path))?,
        None if texts.is_empty() => read_stdin()?,
        None => read_arguments(&texts)?,
    };
    if log_matches.len() >= MAX_MATCHES {
        io::eprint_lines([format!(
            "warning: only the first {MAX_MATCHES} distinct errors of the log were read."
        )])?;
    }
    let (diagnoses, templates) = files::with_sources(&inputs.files, |sources, _| {
        kubectl::read_objects(&mut settings, sources, &Tree::default())?;
        diagnose::diagnose(&log_matches, sources, &settings)
    })
    .map_err(|errors| join_errors(&errors))?;
    options.print_findings(&skipped_files::templates(&inputs, &templates, &settings))?;
    options.print_findings(&skipped_files::unreadable(&inputs, &settings))?;
    options.print_findings(&skipped_files::charts(&inputs, &settings))?;
    let refused = refused_reads(&settings).into_iter();
    let refused = refused.filter_map(|it| finding_on_file(it, None, &settings));
    options.print_findings(&refused.collect::<Vec<_>>())?;
    let command_line = CommandLine {
        settings: &settings,
        paths: (!paths.is_empty()).then(|| args.exclude.with_paths(&paths)),
    };
    match args.format {
        DiagnoseFormat::Json => io::print(report::json(&diagnoses, &command_line)),
        DiagnoseFormat::Text if diagnoses.is_empty() => io::eprint_lines([NO_KNOWN_ERROR]),
        DiagnoseFormat::Text => io::print(report::text(&diagnoses, &command_line)),
    }?;
    Ok(!diagnoses.is_empty())
}

fn read_stdin() -> Result<LogMatches> {
    let advice =
        "there is no log to read. Pipe one in, name one with --log, or give the error in quotes.";
    ensure!(!stdin().is_terminal(), advice);
    read_log(stdin().lock()).context("cannot read standard input")
}

/// Reads errors that were given as arguments. One with no known error may be a mistyped path.
fn read_arguments(texts: &[PathBuf]) -> Result<LogMatches> {
    let mut all = LogMatches::new();
    for text in texts {
        let matches = read_log(text.as_os_str().as_encoded_bytes())?;
        let problem = "there is no such path, and the text is not an error that krm-mend knows";
        ensure!(
            !matches.is_empty(),
            "{}: {problem}",
            io::cannot("read", text)
        );
        all.extend(matches);
    }
    Ok(all)
}

/// Also decodes UTF-16, in which PowerShell saves a log.
fn read_log(log: impl Read) -> std::io::Result<LogMatches> {
    diagnose::log_matches(DecodeReaderBytes::new(log))
}
