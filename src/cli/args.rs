//! The commands and their arguments. The doc comments here are the text of `--help`.

use std::env;
use std::path::{Path, PathBuf};

use clap::error::{ContextKind, ContextValue};
use clap::{Parser, Subcommand, ValueEnum};

use super::context::ContextFlags;
use super::exclude::ExcludeFlags;
use super::flags;
use super::options::Options;
use crate::patch::Host;
use crate::source::has_manifest_extension;
use crate::text::{printable, shell_path};

/// `kpt fn doc` shows this as the function's manual.
const AFTER_HELP: &str = "\
Function config:
  kustomize and kpt run krm-mend with no command. The config is optional. Its keys are the
  settings above, in camel case:

    apiVersion: krm-mend.dev/v1alpha1
    kind: Mend
    metadata:
      name: krm-mend
    spec:
      kubernetesVersion: \"1.34\"
      platform: openshift
      owners: [deployments.apps]

  A ConfigMap's `data` takes the same keys, with commas in a list. kpt builds one from:

    kpt fn eval --exec krm-mend -- platform=openshift owners=deployments.apps,services

Examples:
  krm-mend < operator.yaml | kubectl apply -f -
  helm template my-operator ./chart --include-crds | krm-mend --platform openshift
  krm-mend fix --diff deploy/
  krm-mend check --kubernetes-version 1.34 --format github deploy/
  krm-mend check --context production deploy/
  krm-mend owners --context staging deploy/ > krm-mend.yaml
  helm template my-operator ./chart | krm-mend patch --for flux-helmrelease
  kubectl logs deploy/my-operator | krm-mend diagnose deploy/
  krm-mend explain finalizers-rbac

Exit codes:
  0  success
  1  an error must be fixed by hand, `check` or `patch --check` found a repair to make,
     `diagnose` knew no error, or `owners` saw no owner
  2  the command line, the settings or the input is invalid, or the cluster cannot be reached";

const OWNERS_EXAMPLES: &str = "\
Run this on a cluster where the operator already works. With no --context, kubectl's current context
is read.

Examples:
  krm-mend owners --context staging deploy/ > krm-mend.yaml
  krm-mend fix --config krm-mend.yaml deploy/";

const PATCH_EXAMPLES: &str = "\
Examples:
  krm-mend patch overlays/prod > mend/kustomization.yaml
  krm-mend patch --into clusters/prod/operator.yaml --render all apps/operator
  helm template my-operator ./chart | krm-mend patch --into release.yaml
  helm template my-operator ./chart | krm-mend patch --into release.yaml --check";

/// Repairs Kubernetes operator manifests so that they install and work on your cluster.
///
/// With no command, krm-mend reads manifests on standard input and prints them repaired. Every other
/// byte stays as it is. The input may be YAML, JSON, or a ResourceList from kustomize or kpt.
#[derive(Debug, Parser)]
#[command(version, after_help = AFTER_HELP, max_term_width = 100)]
pub struct Args {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub options: Options,
}

impl Args {
    /// Parses the process's arguments. A file in place of a command gets a hint, and not clap's error.
    pub fn read() -> anyhow::Result<Self> {
        let arguments = flags::join_booleans(env::args_os());
        Self::try_parse_from(arguments).map_err(|error| match error.get(ContextKind::InvalidSubcommand) {
            Some(ContextValue::String(word)) if has_manifest_extension(word) || Path::new(word).exists() => {
                let path = printable(&shell_path(word));
                let pipe = if Path::new(word).is_dir() { String::new() } else { format!("`krm-mend < {path}` to print it repaired, ") };
                anyhow::anyhow!(
                    "{path} is not a command. Run {pipe}`krm-mend check {path}` to see what needs a repair, or \
                     `krm-mend fix {path}` to repair it in place."
                )
            }
            _ => error.exit(),
        })
    }
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Repair files and folders in place, reading them as one install
    Fix(FixArgs),
    /// Report what needs a repair, and change nothing
    Check(CheckArgs),
    /// Print the repairs as kustomize patches, for Flux, a chart or a remote base
    #[command(after_help = PATCH_EXAMPLES)]
    Patch(PatchArgs),
    /// Read a log or an error message, and say what causes it and how to fix it
    Diagnose(DiagnoseArgs),
    /// Find the operator's owners on a cluster, and print them as a config
    #[command(after_help = OWNERS_EXAMPLES)]
    Owners(OwnersArgs),
    /// List the rules, or print the page of one
    Explain {
        /// A rule's name, or words of an error
        #[arg(value_name = "RULE OR ERROR")]
        words: Vec<String>,
    },
    /// Render the current folder as an Argo CD plugin, repair it and print it
    Argocd(ArgocdArgs),
    /// Print shell completions
    Completions { shell: clap_complete::Shell },
}

#[derive(Debug, clap::Args)]
pub struct FixArgs {
    /// Print the repairs as a unified diff, and change no file
    #[arg(long)]
    pub diff: bool,
    /// What to build with kustomize and Helm, beside reading the files
    #[arg(long, value_enum, default_value_t = Render::Local)]
    pub render: Render,
    /// Files and folders; with --diff, `-` is standard input
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub exclude: ExcludeFlags,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Debug, clap::Args)]
pub struct CheckArgs {
    /// The form of the report
    #[arg(long, value_enum, default_value_t = Format::Text)]
    pub format: Format,
    /// Also exit with 1 if there is a warning
    #[arg(long)]
    pub strict: bool,
    /// What to build with kustomize and Helm, beside reading the files
    #[arg(long, value_enum, default_value_t = Render::Local)]
    pub render: Render,
    /// Files and folders [default: standard input]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub exclude: ExcludeFlags,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Debug, clap::Args)]
pub struct PatchArgs {
    /// What will apply the patches [default: kustomize, or what --into's file says]
    #[arg(long = "for", value_enum, value_name = "HOST")]
    pub host: Option<Host>,
    /// Write the patches into this Component, Kustomization, HelmRelease or Application
    #[arg(long, value_name = "FILE")]
    pub into: Option<PathBuf>,
    /// Write nothing, and exit with 1 if --into's file is stale
    #[arg(long, requires = "into")]
    pub check: bool,
    /// What kustomize may use to build FOLDER
    #[arg(long, value_enum, default_value_t = Render::Local)]
    pub render: Render,
    /// A kustomization's folder to build [default: read a render on standard input]
    #[arg(value_name = "FOLDER")]
    pub folder: Option<PathBuf>,
    #[command(flatten)]
    pub options: Options,
}

impl PatchArgs {
    /// `None` for standard input, which `-` also names.
    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref().filter(|it| *it != "-")
    }
}

#[derive(Debug, clap::Args)]
// Scripts may pass `--report-file`, so it is accepted, but `diagnose` writes no report.
#[command(mut_arg("report_file", |it| it.hide(true)))]
pub struct DiagnoseArgs {
    /// A file with a log, events or an error message [default: standard input]
    #[arg(long, value_name = "FILE")]
    pub log: Option<PathBuf>,
    /// The form of the report
    #[arg(long, value_enum, default_value_t = DiagnoseFormat::Text)]
    pub format: DiagnoseFormat,
    /// The manifests, as files and folders. An error message in quotes is read as the log
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub exclude: ExcludeFlags,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum DiagnoseFormat {
    Text,
    Json,
}

#[derive(Debug, clap::Args)]
pub struct OwnersArgs {
    #[command(flatten)]
    pub context: ContextFlags,
    /// What to build with kustomize and Helm, beside reading the files
    #[arg(long, value_enum, default_value_t = Render::Local)]
    pub render: Render,
    /// The operator's manifests, as files and folders [default: standard input]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub exclude: ExcludeFlags,
    /// Print only errors
    #[arg(short, long)]
    pub quiet: bool,
}

#[derive(Debug, clap::Args)]
// Argo CD describes the cluster to its plugin, so these are refused.
#[command(mut_arg("context", |it| it.hide(true)), mut_arg("current_context", |it| it.hide(true)))]
pub struct ArgocdArgs {
    /// Let kustomize run plugins. Every repository can then run programs in the sidecar
    #[arg(long)]
    pub enable_exec: bool,
    /// Let kustomize pull and render `helmCharts`
    #[arg(long)]
    pub enable_helm: bool,
    /// Let Helm download chart dependencies and value files
    #[arg(long)]
    pub fetch_dependencies: bool,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Render {
    /// Each kustomization that needs no network, Helm or plugin
    Local,
    /// Also remote bases and Helm charts, which may be downloaded
    All,
    /// Nothing
    None,
}

impl Render {
    /// The flag with a space before it, for a command to suggest. Empty for the default.
    pub fn flag(self) -> &'static str {
        match self {
            Self::Local => "",
            Self::All => " --render all",
            Self::None => " --render none",
        }
    }
}
