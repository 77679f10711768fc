//! `krm-mend diagnose`.

use std::fs::File;
use std::io::{IsTerminal, Read, stdin};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytes;
use serde_json::json;

use super::args::{DiagnoseArgs, DiagnoseFormat};
use super::inputs::{Inputs, join_errors};
use super::options::Options;
use super::{files, skipped_files};
use crate::diagnose::{self, Diagnosis, LogMatches};
use crate::system::io;
use crate::text::printable;

pub fn run(args: &DiagnoseArgs, options: &Options) -> Result<bool> {
    let settings = options.settings()?;
    let inputs = Inputs::gather(&args.paths, &args.exclude)?;
    let log_matches = read_log(args.log.as_deref().filter(|it| *it != Path::new("-")))?;
    let (diagnoses, templates) = files::with_sources(&inputs.files, |sources, _| {
        diagnose::diagnose(&log_matches, sources, &settings)
    })
    .map_err(|errors| join_errors(&errors))?;
    options.print_findings(&skipped_files::templates(&inputs, &templates, &settings))?;
    options.print_findings(&skipped_files::charts(&inputs, &settings))?;
    match args.format {
        DiagnoseFormat::Json => io::print(format!(
            "{:#}\n",
            json!({ "version": 1, "diagnoses": diagnoses })
        )),
        DiagnoseFormat::Text if diagnoses.is_empty() => io::eprint_lines([
            "No error in this log is one that krm-mend knows. `krm-mend explain` lists what it repairs.",
        ]),
        DiagnoseFormat::Text => io::print(
            diagnoses
                .iter()
                .map(paragraph)
                .collect::<Vec<_>>()
                .join("\n"),
        ),
    }?;
    Ok(!diagnoses.is_empty())
}

fn read_log(path: Option<&Path>) -> Result<LogMatches> {
    let Some(path) = path else {
        ensure!(
            !stdin().is_terminal(),
            "pipe a log or an error in, or name one with --log"
        );
        return log_matches(stdin().lock()).context("cannot read standard input");
    };
    File::open(path)
        .and_then(log_matches)
        .with_context(|| io::cannot("read", path))
}

/// PowerShell saves a log as UTF-16.
fn log_matches(log: impl Read) -> std::io::Result<LogMatches> {
    diagnose::log_matches(DecodeReaderBytes::new(log))
}

fn paragraph(diagnosis: &Diagnosis) -> String {
    let Diagnosis {
        rule,
        verdict,
        message,
        ..
    } = diagnosis;
    format!("{verdict}[{rule}] {}\n", printable(message))
}
