//! One file a command, and what they share: arguments, streams and the file system.

mod argocd;
mod args;
mod check;
mod explain;
mod filter;
mod fix;
mod flags;
mod io;
mod walk;

use anyhow::Result;
use clap::{CommandFactory, Parser};

use args::{Args, Command};
pub use io::print_error;

/// How a command that ran to its end judges the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Pass,
    Fail,
}

impl Verdict {
    fn fail_if(fails: bool) -> Self {
        if fails { Self::Fail } else { Self::Pass }
    }
}

pub fn run() -> Result<Verdict> {
    let Args { options, command } = Args::parse();
    match command {
        None => filter::run(&options),
        Some(Command::Fix(fix)) => fix::run(&fix, &options.with(&fix.options)),
        Some(Command::Check(check)) => check::run(&check, &options.with(&check.options)),
        Some(Command::Explain { rule }) => explain::run(rule.as_deref()),
        Some(Command::Argocd(argocd)) => argocd::run(&argocd, options.with(&argocd.options)),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Args::command(), "krm-mend", &mut script);
            io::print(&script).map(|()| Verdict::Pass)
        }
    }
}
