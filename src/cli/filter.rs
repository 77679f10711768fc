//! `krm-mend` with no command: repairs standard input, and prints it on standard output.

use std::io::{IsTerminal, stdin};

use anyhow::{Result, bail};
use clap::CommandFactory;

use super::args::Args;
use super::options::Options;
use crate::function::filter::{self, Reply};
use crate::kubectl;
use crate::report::json::Coverage;
use crate::report::line;
use crate::settings::Settings;
use crate::source::{Source, Tree};
use crate::system::io;

pub const NOTHING_PRINTED: &str = "Nothing was printed";

pub fn run(options: &Options) -> Result<bool> {
    if stdin().is_terminal() {
        Args::command().print_help()?;
        return Ok(true);
    }
    let input = io::read_stdin()?;
    let read_cluster = |settings: &mut Settings, sources: &[Source]| {
        options.context.connect(settings)?;
        kubectl::read_objects(settings, sources, &Tree::default())
    };
    filter::run_with_cluster(&input, options.layers(), read_cluster, |reply| {
        deliver(reply, &input, options)
    })
}

fn deliver(reply: Reply, input: &[u8], options: &Options) -> Result<bool> {
    // Whatever can fail comes before the output, which kustomize or kpt may act on.
    match (reply.is_resource_list, report(&reply, options)) {
        (_, Ok(())) => io::print_all(reply.output).map(|()| !reply.fails),
        (true, Err(error)) if reply.error.is_some() => io::print_all(reply.output).and(Err(error)),
        (true, Err(error)) => io::print(input).and(Err(error)),
        (false, Err(error)) => bail!("{error:#}\n{NOTHING_PRINTED}."),
    }
}

fn report(reply: &Reply, options: &Options) -> Result<()> {
    if let Some(error) = &reply.error {
        bail!("{error}");
    }
    options.write_report(&reply.findings, Coverage::STREAM, &[])?;
    let result = if reply.is_resource_list {
        "No item was changed"
    } else {
        NOTHING_PRINTED
    };
    let (findings, verbosity) = (&reply.findings, options.verbosity());
    // kpt prints the findings itself, from `results`.
    match (reply.fails, reply.is_from_kpt) {
        (false, true) => Ok(()),
        (false, false) => options.print_findings(findings),
        (true, true) => io::eprint_lines([line::failure_reason(findings, result)]),
        (true, false) => io::eprint_lines(line::render_failure(findings, result, verbosity)),
    }
}
