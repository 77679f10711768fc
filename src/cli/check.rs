//! `krm-mend check`.

use std::io::{IsTerminal, Write, stdin};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use krm_mend::Severity;
use krm_mend::internal::Intent;
use krm_mend::internal::report::{Summary, github, json, sarif, text};

use super::args::{Check, Format, Options};
use super::walk::Inputs;
use super::{Verdict, io};

pub fn run(args: &Check, options: &Options) -> Result<Verdict> {
    let settings = options.settings()?;
    let inputs = if args.paths.is_empty() || args.paths == [Path::new("-")] {
        ensure!(
            !stdin().is_terminal(),
            "name a file or a folder, or pipe manifests in"
        );
        Inputs::stdin()?
    } else {
        Inputs::gather(&args.paths)?
    };
    let outcome = inputs.mend(&settings, Intent::Check)?;
    io::write_report_file(&outcome.findings, options)?;

    let summary = Summary::of(&outcome.findings);
    let closing = format!("{}: {summary}.\n", inputs.summary("Checked", &outcome));
    let mut shown = outcome.findings.clone();
    shown.retain(|finding| !options.quiet || finding.severity() == Severity::Error);
    match args.format {
        Format::Text => {
            // anstream drops the colours unless this is a terminal and `NO_COLOR` is unset.
            let mut stdout = anstream::stdout().lock();
            (write!(stdout, "{}{closing}", text::render(&shown)).and_then(|()| stdout.flush()))
                .context("cannot write to standard output")
        }
        Format::Github => io::print(github::render(&shown) + &closing),
        Format::Json => io::print(json::render(&outcome.findings)),
        Format::Sarif => io::print(sarif::render(&outcome.findings)),
    }?;
    Ok(Verdict::fail_if(summary.fails_check(args.strict)))
}
