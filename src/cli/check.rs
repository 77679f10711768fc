//! `krm-mend check`: reports what `fix` would repair and what it cannot, and changes nothing.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::args::{CheckArgs, Format};
use super::file_run::FileRun;
use super::inputs::Inputs;
use super::options::Options;
use super::walk::real;
use crate::engine::RunMode;
use crate::report::{check, github, json, sarif};
use crate::system::io;

pub fn run(args: &CheckArgs, options: &Options) -> Result<bool> {
    let settings = options.settings()?;
    let is_piped = Inputs::is_piped(&args.paths);
    let mut inputs = Inputs::gather_or_stdin(&args.paths, &args.exclude)?;
    let strict = args.strict;
    let run = FileRun::of(
        &mut inputs,
        args.render,
        options,
        &settings,
        RunMode::Check { strict },
    )?;
    let (inputs, coverage) = (run.inputs, run.coverage());
    let (findings, verbosity) = (&run.outcome.findings, options.verbosity());
    options.write_report(findings, coverage, &inputs.paths)?;

    let closing = run.closing_line() + "\n";
    match args.format {
        Format::Text => {
            let fix = format!(
                "{}{} {}",
                settings.command("fix"),
                args.render.flag(),
                inputs.arguments
            );
            let text = check::render(findings, (!is_piped).then_some(&fix), verbosity);
            // anstream drops the colours unless this is a terminal and `NO_COLOR` is unset.
            let mut stdout = anstream::stdout().lock();
            let written = write!(stdout, "{text}{closing}").and_then(|()| stdout.flush());
            written.context("cannot write to standard output")
        }
        Format::Github => {
            io::print(github::render(findings.iter().filter(|it| verbosity.shows(it))) + &closing)
        }
        Format::Json => io::print(json::render(findings, coverage)),
        Format::Sarif => io::print(sarif::render(
            findings,
            coverage,
            &default_file(inputs, args, options),
        )),
    }?;
    Ok(!run.outcome.fails())
}

/// The file at which SARIF shows a finding that is about no file.
fn default_file(inputs: &Inputs, args: &CheckArgs, options: &Options) -> String {
    let name = |path: &PathBuf| inputs.name(&real(path));
    let first_file = || inputs.asked_for().next().map(|file| file.name.clone());
    let file = options.config.as_ref().map(name).or_else(first_file);
    file.or_else(|| args.paths.first().map(name))
        .unwrap_or_default()
}
