//! `krm-mend check`.

use std::io::{IsTerminal, Write, stdin};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::args::{CheckArgs, Format};
use super::file_run::FileRun;
use super::inputs::Inputs;
use super::options::Options;
use super::walk::real;
use crate::engine::RunMode;
use crate::report::{github, json, sarif, text};
use crate::system::io;

pub fn run(args: &CheckArgs, options: &Options) -> Result<bool> {
    let settings = options.settings()?;
    let inputs = if args.paths.is_empty() || args.paths == [Path::new("-")] {
        ensure!(
            !stdin().is_terminal(),
            "name a file or a folder, or pipe manifests in"
        );
        Inputs::stdin()?
    } else {
        Inputs::gather(&args.paths, &args.exclude)?
    };
    let strict = args.strict;
    let file_run = FileRun::of(&inputs, options, &settings, RunMode::Check { strict })?;
    let outcome = &file_run.outcome;
    options.write_report(&outcome.findings, &inputs.paths)?;

    let closing = file_run.closing_line() + "\n";
    let shown = options.shown(&outcome.findings);
    match args.format {
        Format::Text => {
            // anstream drops the colours unless this is a terminal and `NO_COLOR` is unset.
            let mut stdout = anstream::stdout().lock();
            write!(stdout, "{}{closing}", text::render(shown))
                .and_then(|()| stdout.flush())
                .context("cannot write to standard output")
        }
        Format::Github => io::print(github::render(shown) + &closing),
        Format::Json => io::print(json::render(&outcome.findings)),
        Format::Sarif => {
            let home = home_of_remarks(&inputs, args, options);
            io::print(sarif::render(&outcome.findings, &home))
        }
    }?;
    Ok(!outcome.fails)
}

/// The file that stands for the run as a whole, where a finding needs a place and has none.
fn home_of_remarks(inputs: &Inputs, args: &CheckArgs, options: &Options) -> String {
    let name = |path: &PathBuf| inputs.name(&real(path));
    let first_file = || inputs.asked_for().next().map(|file| file.name.clone());
    let config = options.config.as_ref().map(name);
    config
        .or_else(first_file)
        .or_else(|| args.paths.first().map(name))
        .unwrap_or_default()
}
