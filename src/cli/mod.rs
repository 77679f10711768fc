//! The command line: one file for each command, and what the commands share.

mod argocd;
mod args;
mod check;
mod context;
mod diagnose;
mod exclude;
mod explain;
mod file_run;
mod files;
mod filter;
mod fix;
mod flags;
mod inputs;
mod options;
mod owners;
mod patch;
mod replace;
mod report_file;
mod skipped_files;
mod tree;
mod walk;

use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;

use crate::system::io;
use args::{Args, Command};

/// Runs the command that the process was given, and returns its exit code.
pub fn main() -> ExitCode {
    match run() {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::from(1),
        Err(error) => {
            io::print_errors(format!("{error:#}").lines());
            ExitCode::from(2)
        }
    }
}

/// Each command returns whether the input passes, or an error if it could not do its job.
fn run() -> Result<bool> {
    let Args { options, command } = Args::read()?;
    match command {
        None => filter::run(&options),
        Some(Command::Fix(fix)) => fix::run(&fix, &options.with(&fix.options)),
        Some(Command::Check(check)) => check::run(&check, &options.with(&check.options)),
        Some(Command::Patch(args)) => patch::run(&args, &options.with(&args.options)),
        Some(Command::Diagnose(args)) => diagnose::run(&args, &options.with(&args.options)),
        Some(Command::Owners(args)) => {
            owners::run(&args, &options.with_cluster(&args.context, args.quiet))
        }
        Some(Command::Explain { words }) => explain::run(&words),
        Some(Command::Argocd(argocd)) => argocd::run(&argocd, options.with(&argocd.options)),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Args::command(), "krm-mend", &mut script);
            io::print(&script).map(|()| true)
        }
    }
}
