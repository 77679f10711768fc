//! `krm-mend patch`: prints the repairs as kustomize patches, or writes them into a file.

mod folder;
mod pipe;
mod placement;
mod proof;
mod repairs;
mod summary;

use std::fs;
use std::io::{IsTerminal, stdin};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};

use super::args::PatchArgs;
use super::filter::NOTHING_PRINTED;
use super::options::Options;
use super::replace::Staged;
use crate::engine;
use crate::finding::{Finding, Status, Verbosity};
use crate::patch::{Host, Patch, PatchFile, Problem};
use crate::report::json::Coverage;
use crate::report::line;
use crate::settings::{Layer, Settings};
use crate::source::InputFile;
use crate::system::io;

/// The patches for one input. They may be used only if no finding is blocking.
#[derive(Debug, Default)]
struct Patches {
    findings: Vec<Finding>,
    /// In the order in which they are applied.
    all: Vec<Patch>,
    /// How many at the start of `all` are earlier patches that the input gave no reason to change.
    kept: usize,
}

impl Patches {
    fn fails(&self) -> bool {
        self.findings.iter().any(Finding::is_blocking)
    }
}

pub fn run(args: &PatchArgs, options: &Options) -> Result<bool> {
    let result = match &args.into {
        Some(file) => format!("{} was not changed", summary::name(file)),
        None => NOTHING_PRINTED.to_owned(),
    };
    make(args, options, &result).map_err(|error| anyhow!("{error:#}\n{result}."))
}

/// `result` says what becomes of the output if the command fails.
fn make(args: &PatchArgs, options: &Options, result: &str) -> Result<bool> {
    let old = match &args.into {
        Some(path) => PatchFile::read(&read(path)?, args.host)?,
        None => PatchFile::empty(args.host.unwrap_or_default()),
    };
    let settings = settings_for(old.host, options)?;
    let mut patches = if let Some(folder) = args.folder() {
        folder::patches(folder, &old, args.render, &settings)?
    } else {
        ensure!(
            !stdin().is_terminal(),
            "`patch` needs manifests. Pipe a render into it, or name a kustomization's folder."
        );
        pipe::patches(&io::read_stdin()?, &old, &settings)?
    };
    let too_large = Problem::too_large(&patches.all, old.host);
    patches
        .findings
        .extend(too_large.map(|it| it.into_finding(None)));

    let new = (!patches.fails())
        .then(|| old.with(&patches.all))
        .transpose()?;
    let is_stale = new
        .as_ref()
        .is_some_and(|it| it.file.bytes != old.file.bytes);
    if new.is_none() || (args.check && is_stale) {
        for finding in patches.findings.iter_mut().filter(|it| it.is_repaired()) {
            finding.status = Status::Repairable;
        }
    }
    options.write_report(
        &patches.findings,
        Coverage::STREAM,
        &Vec::from_iter(args.into.clone()),
    )?;
    let Some(new) = new else {
        io::eprint_lines(line::render_failure(
            &patches.findings,
            result,
            options.verbosity(),
        ))?;
        return Ok(false);
    };
    options.print_findings(&patches.findings)?;

    if args.into.is_none() {
        io::print(&new.file.bytes)?;
    } else if is_stale && !args.check {
        Staged::of([(Path::new(&old.file.path), &old.file, &*new.file.bytes)])?.commit()?;
    }
    let passes = !(args.check && is_stale);
    if options.verbosity() != Verbosity::Quiet || !passes {
        io::eprint_lines(summary::lines(args, &old, &patches, is_stale, &settings))?;
    }
    Ok(passes)
}

fn read(path: &Path) -> Result<InputFile> {
    let real: PathBuf = fs::canonicalize(path).with_context(|| io::cannot("read", path))?;
    Ok(InputFile {
        path: super::inputs::with_slashes(&real),
        ..InputFile::piped(&path.to_string_lossy(), io::read_file(path)?)
    })
}

fn settings_for(host: Host, options: &Options) -> Result<Settings> {
    let mut layers = options.layers();
    if host == Host::Argocd {
        // It counts as a flag, so that it does not change how messages name the settings.
        let mut implied = Layer::default();
        implied.is_flags = layers.iter().all(|it| it.is_flags);
        implied.set("--for argocd", "deployer", "argocd");
        layers.insert(0, implied);
    }
    let mut settings = engine::resolve_settings(layers)?;
    settings.outside_resource_list()?;
    options.context.connect(&mut settings)?;
    Ok(settings)
}
