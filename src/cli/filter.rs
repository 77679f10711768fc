//! The default command: standard input to standard output.

use std::io::{IsTerminal, stdin};

use anyhow::Result;
use clap::CommandFactory;

use super::args::Args;
use super::options::Options;
use crate::function::filter::{self, Reply};
use crate::system::io;

pub fn run(options: &Options) -> Result<bool> {
    if stdin().is_terminal() {
        Args::command().print_help()?;
        return Ok(true);
    }
    let input = io::read_stdin()?;
    filter::run(&input, options.layers(), |reply| {
        deliver(reply, &input, options)
    })
}

fn deliver(reply: Reply, input: &[u8], options: &Options) -> Result<bool> {
    if let Some(error) = reply.error {
        io::print_all(reply.output)?;
        return Err(error.into());
    }
    // Whatever can fail comes before the output, which a host may act on.
    if let Err(error) = report(&reply, options) {
        if reply.is_resource_list {
            io::print(input)?;
        }
        return Err(error);
    }
    io::print_all(reply.output)?;
    Ok(!reply.fails)
}

fn report(reply: &Reply, options: &Options) -> Result<()> {
    options.write_report(&reply.findings, &[])?;
    if !reply.host_shows_findings {
        options.print_findings(&reply.findings)?;
    }
    Ok(())
}
