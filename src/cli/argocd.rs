//! `krm-mend argocd`, the command that Argo CD runs as a plugin. It renders and repairs the
//! Application in the current folder, and prints either every manifest or none.

use std::{env, fs};

use anyhow::{Context, Result, anyhow, ensure};

use super::args::ArgocdArgs;
use super::filter::NOTHING_PRINTED;
use super::options::Options;
use crate::argocd::{self, AdminFlags, Application, CONFIG_FILE, RenderRequest};
use crate::engine;
use crate::report::json::Coverage;
use crate::report::line;
use crate::system::io;

pub fn run(args: &ArgocdArgs, options: Options) -> Result<bool> {
    let output =
        generate(args, options).map_err(|error| anyhow!("{error:#}\n{NOTHING_PRINTED}."))?;
    output.map_or(Ok(false), |output| io::print(output).map(|()| true))
}

/// The manifests to print, or `None` if a finding is an error.
fn generate(args: &ArgocdArgs, mut options: Options) -> Result<Option<Vec<u8>>> {
    ensure!(
        !options.context.is_given(),
        "the plugin takes no context, because Argo CD describes the cluster. Remove the flag."
    );
    let application =
        Application::new(|name| Some(env::var_os(name)?.to_string_lossy().into_owned()))?;
    let folder = fs::canonicalize(".").context("cannot read the current folder")?;
    let repository = application.repository(&folder);

    if options.config.is_none() && repository.has_file(CONFIG_FILE) {
        // Fails if the config is a symlink that leads out of the repository.
        repository.file(CONFIG_FILE)?;
        options.config = Some(CONFIG_FILE.into());
    }
    // A later layer overrides an earlier one.
    let mut layers = vec![application.cluster.settings()];
    layers.extend(options.layers());
    layers.push(application.settings.clone());
    let settings = engine::resolve_settings(layers)?;

    let admin_flags = AdminFlags {
        enable_exec: args.enable_exec,
        enable_helm: args.enable_helm,
        fetch_dependencies: args.fetch_dependencies,
    };
    let manifests = argocd::render(&RenderRequest {
        application,
        repository,
        admin_flags,
    })?;
    let mut findings = manifests.skipped_files(&settings);
    let mended = match manifests.mend(&settings) {
        Ok(mended) => mended,
        Err(error) => {
            // The skipped files may explain an error about an empty render.
            options.print_findings(&findings)?;
            return Err(error);
        }
    };
    findings.extend(mended.findings);

    options.write_report(&findings, Coverage::STREAM, &[])?;
    if mended.output.is_some() {
        options.print_findings(&findings)?;
    } else {
        io::eprint_lines(line::render_failure(
            &findings,
            NOTHING_PRINTED,
            options.verbosity(),
        ))?;
    }
    Ok(mended.output)
}
