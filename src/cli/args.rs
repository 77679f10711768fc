//! The commands and their arguments.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, Subcommand, ValueEnum};
use krm_mend::Settings;
use krm_mend::internal::Layer;

use super::flags::SettingFlags;
use super::io;

const EXAMPLES: &str = "\
Examples:
  krm-mend < operator.yaml | kubectl apply -f -
  helm template my-operator ./chart --include-crds | krm-mend --platform openshift
  krm-mend fix --diff deploy/
  krm-mend check --kubernetes-version 1.34 --format github deploy/
  krm-mend explain finalizers-rbac

Exit codes:
  0  done
  1  an error remains, or `check` found something to repair
  2  bad usage, settings or input";

/// Repairs Kubernetes operator manifests so that they install and work on your cluster.
///
/// With no command it is a filter and a KRM function: a YAML or JSON stream, or a ResourceList,
/// goes from standard input to standard output, and only the repairs differ.
#[derive(Debug, Parser)]
#[command(version, after_help = EXAMPLES, max_term_width = 100)]
pub struct Args {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Repair files and folders in place, as one bundle
    Fix(Fix),
    /// Report what needs a repair, and change nothing
    Check(Check),
    /// List the rules, or print one rule's page
    Explain { rule: Option<String> },
    /// Render the current folder as an Argo CD plugin, repair it and print it
    Argocd(Argocd),
    /// Print shell completions
    Completions { shell: clap_complete::Shell },
}

#[derive(Debug, clap::Args)]
pub struct Fix {
    /// Print a unified diff and write nothing
    #[arg(long)]
    pub diff: bool,
    /// Files and folders
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Debug, clap::Args)]
pub struct Check {
    /// The form of the report
    #[arg(long, value_enum, default_value_t = Format::Text)]
    pub format: Format,
    /// Fail on any warning too
    #[arg(long)]
    pub strict: bool,
    /// Files and folders [default: standard input]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Debug, clap::Args)]
pub struct Argocd {
    /// Let kustomize run plugins, and so let every repository run programs
    #[arg(long)]
    pub enable_exec: bool,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Sarif,
    Github,
}

// What every command that reads manifests takes, before or after its name.
#[derive(Clone, Debug, clap::Args)]
pub struct Options {
    /// Print only errors
    #[arg(short, long)]
    pub quiet: bool,
    /// Also write the findings to FILE, as JSON
    #[arg(long, value_name = "FILE")]
    pub report_file: Option<PathBuf>,
    /// Read settings from a Mend config or a ConfigMap; flags win over it
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    #[command(flatten)]
    flags: SettingFlags,
}

impl Options {
    /// These options, followed by those given after the command's name.
    pub fn with(self, later: &Self) -> Self {
        Self {
            quiet: self.quiet || later.quiet,
            report_file: later.report_file.clone().or(self.report_file),
            config: later.config.clone().or(self.config),
            flags: self.flags.with(&later.flags),
        }
    }

    /// The config file, and over it the flags.
    pub fn layers(&self) -> Vec<Layer> {
        let config = self.config.as_ref().map(|path| match io::read_file(path) {
            Ok(bytes) => Layer::from_config(&path.to_string_lossy(), &bytes),
            Err(error) => Layer::refused("--config", &format!("{error:#}")),
        });
        config.into_iter().chain([self.flags.layer()]).collect()
    }

    pub fn settings(&self) -> Result<Settings> {
        Ok(Settings::resolve(self.layers())?)
    }
}
