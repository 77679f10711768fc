//! `krm-mend argocd`: render the current folder, repair it, and print all of it or nothing.

mod directory;
mod footprint;
mod glob;
mod helm;
mod kustomize;
mod repository;
mod workspace;

use std::env;

use anyhow::{Context, Result};

use self::repository::Repository;
use super::args::ArgocdArgs;
use super::options::Options;
use crate::api::Mended;
use crate::argocd::directory::DirectoryBlock;
use crate::argocd::{self, AdminFlags, Application, CONFIG_FILE, Renderer, manifests};
use crate::engine;
use crate::settings::Settings;
use crate::system::io;

pub fn run(args: &ArgocdArgs, mut options: Options) -> Result<bool> {
    let application =
        Application::new(|name| Some(env::var_os(name)?.to_string_lossy().into_owned()))?;
    let repository = Repository::current(&application).context("cannot read the current folder")?;

    if options.config.is_none() && repository.has_file(CONFIG_FILE) {
        repository.file(CONFIG_FILE)?;
        options.config = Some(CONFIG_FILE.into());
    }
    let mut layers = vec![application.reported()];
    layers.extend(options.layers());
    layers.push(application.parameters.clone());
    let settings = engine::resolve_settings(layers)?;

    argocd::refuse_native_overrides(&application, |name| repository.read(name).ok())?;
    let allowed = AdminFlags {
        exec: args.enable_exec,
        helm: args.enable_helm,
        fetch: args.fetch_dependencies,
    };
    let mended = match Renderer::choose(&application, |name| repository.has_file(name))? {
        Renderer::Kustomize(block) => {
            let output = kustomize::render(&block, &application, &repository, allowed)?;
            manifests::mend_rendered(output, &settings)?
        }
        Renderer::Helm(block) => {
            let output = helm::render(&block, &application, &repository, allowed)?;
            manifests::mend_rendered(output, &settings)?
        }
        Renderer::Directory(block) => mend_files(&block, &repository, &settings, &options)?,
    };

    options.write_report(&mended.findings, &[])?;
    options.print_findings(&mended.findings)?;
    match mended.output {
        Some(output) => io::print(output).map(|()| true),
        None => Ok(false),
    }
}

fn mend_files(
    block: &DirectoryBlock,
    repository: &Repository,
    settings: &Settings,
    options: &Options,
) -> Result<Mended> {
    let sieve = directory::read(block, repository)?;
    let left_out = sieve.findings(settings);
    match manifests::mend(&sieve.rendered, settings) {
        Ok(mut mended) => {
            mended.findings.splice(..0, left_out);
            Ok(mended)
        }
        Err(error) => {
            // They may be why there are no objects.
            options.print_findings(&left_out)?;
            Err(error.into())
        }
    }
}
