//! The options of every command that reads manifests. They may come before or after its name.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::context::ContextFlags;
use super::flags::SettingFlags;
use super::report_file;
use crate::engine;
use crate::finding::{Finding, Verbosity};
use crate::report::json::{self, Coverage};
use crate::report::line;
use crate::settings::{Layer, Settings};
use crate::system::io;

#[derive(Clone, Debug, clap::Args)]
pub struct Options {
    /// Print only errors
    #[arg(short, long)]
    quiet: bool,
    /// List each repair where the output would sum them up, with every step of a migration
    #[arg(short, long)]
    verbose: bool,
    /// Also write the findings to FILE, as JSON
    #[arg(long, value_name = "FILE")]
    pub report_file: Option<PathBuf>,
    /// Read settings from a Mend config or a ConfigMap; flags override it
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    #[command(flatten)]
    pub context: ContextFlags,
    #[command(flatten)]
    flags: SettingFlags,
}

impl Options {
    /// These options, followed by those given after the command's name.
    pub fn with(self, later: &Self) -> Self {
        Self {
            quiet: self.quiet || later.quiet,
            verbose: self.verbose || later.verbose,
            report_file: later.report_file.clone().or(self.report_file),
            config: later.config.clone().or(self.config),
            context: self.context.with(&later.context),
            flags: self.flags.with(&later.flags),
        }
    }

    /// These options, for a command that always reads a cluster, and has only these of its own.
    pub fn with_cluster(self, context: &ContextFlags, quiet: bool) -> Self {
        Self {
            quiet: self.quiet || quiet,
            context: self.context.with(context).or_current(),
            ..self
        }
    }

    /// The config file, then the flags, which override it.
    pub fn layers(&self) -> Vec<Layer> {
        let config = self.config.as_ref().map(|path| {
            let name = path.to_string_lossy().into_owned();
            let mut layer = match io::read_file(path) {
                Ok(bytes) => Layer::from_config(&name, &bytes),
                Err(error) => Layer::refused("--config", &format!("{error:#}")),
            };
            layer.arguments = vec!["--config".to_owned(), name];
            layer
        });
        config.into_iter().chain([self.flags.layer()]).collect()
    }

    /// With a context, this also asks the cluster for its version and its APIs.
    pub fn settings(&self) -> Result<Settings> {
        let mut settings = engine::resolve_settings(self.layers())?;
        self.context.connect(&mut settings)?;
        Ok(settings)
    }

    pub fn verbosity(&self) -> Verbosity {
        match (self.quiet, self.verbose) {
            (true, _) => Verbosity::Quiet,
            (_, true) => Verbosity::Verbose,
            _ => Verbosity::Normal,
        }
    }

    /// Prints one line for each finding on standard error.
    pub fn print_findings(&self, findings: &[Finding]) -> Result<()> {
        io::eprint_lines(line::render(findings, self.verbosity()))
    }

    /// `inputs` are the files that were read, which the report must not replace.
    pub fn write_report(
        &self,
        findings: &[Finding],
        coverage: Coverage,
        inputs: &[PathBuf],
    ) -> Result<()> {
        let Some(path) = &self.report_file else {
            return Ok(());
        };
        let inputs = inputs.iter().chain(&self.config).map(PathBuf::as_path);
        report_file::write(path, &json::render(findings, coverage), inputs)
            .with_context(|| io::cannot("write the report to", path))
    }
}
