//! The default command: standard input to standard output.

use std::io::{IsTerminal, stdin};

use anyhow::Result;
use clap::CommandFactory;
use krm_mend::internal::host::filter;

use super::args::{Args, Options};
use super::{Verdict, io};

pub fn run(options: &Options) -> Result<Verdict> {
    if stdin().is_terminal() {
        Args::command().print_help()?;
        return Ok(Verdict::Pass);
    }
    let input = io::read_stdin()?;
    let reply = filter::run(&input, options.layers());
    if let Some(error) = reply.error {
        io::print_all(reply.output)?;
        return Err(error.into());
    }
    // Whatever can fail comes before the output, which a host may act on.
    io::write_report_file(&reply.findings, options)?;
    if !reply.host_shows_findings {
        io::tell_findings(&reply.findings, options)?;
    }
    io::print_all(reply.output)?;
    Ok(Verdict::fail_if(reply.fails))
}
