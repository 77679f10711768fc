//! The patches for a kustomization's folder, which the real kustomize builds.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::Patches;
use super::placement::Placement;
use super::proof::proved_patches;
use super::repairs::with_repairs;
use super::summary::name;
use crate::cli::args::Render;
use crate::cli::skipped_files::helm_template;
use crate::finding::Finding;
use crate::patch::{self, Host, PatchFile, Problem};
use crate::render::Kustomize;
use crate::render::kustomize_inputs::kustomization_in;
use crate::settings::Settings;
use crate::system::io;

pub(super) fn patches(
    typed: &Path,
    file: &PatchFile,
    render: Render,
    settings: &Settings,
) -> Result<Patches> {
    let folder = fs::canonicalize(typed).with_context(|| io::cannot("read", typed))?;
    if !folder.is_dir() {
        bail!(
            "{0} is not a folder. To read a file, write `< {0}`.",
            name(typed)
        );
    }
    if folder.join("Chart.yaml").is_file() && kustomization_in(&folder).is_none() {
        bail!(
            "{} is a Helm chart. Render it with your release's name and values: `{} | {}`.",
            name(typed),
            helm_template(&name(typed), settings).replace(" --include-crds", ""),
            settings.command("patch") + " --for flux-helmrelease"
        );
    }
    if render == Render::None {
        bail!("`--render none` builds no folder. Pipe a render into `krm-mend patch` instead.");
    }
    let version = settings.cluster.version.map(|it| it.to_string());
    let kustomize = Kustomize::find(render == Render::All, version)
        .context("neither kustomize nor kubectl is on PATH. Install one of them, or pipe a render into `krm-mend patch`.")?;

    let mut placement = Placement::of(&folder, file, &kustomize)?;
    if file.host == Host::FluxHelmrelease {
        placement = Placement::after_render(&placement.build(&[])?, &kustomize)?;
    }
    let patches = patches_at(&placement, settings)?;
    let differs = |it: &Finding| it.explanation.code == patch::code::BUILD_DIFFERS;
    let Some(wrapping) = placement
        .in_wrapping_overlay()
        .filter(|_| patches.findings.iter().any(differs))
    else {
        return Ok(patches);
    };
    let mut patches = patches_at(&wrapping, settings)?;
    patches
        .findings
        .push(Problem::NeedsWrappingOverlay(name(typed)).into_finding(None));
    Ok(patches)
}

fn patches_at(placement: &Placement, settings: &Settings) -> Result<Patches> {
    let mut patches = with_repairs(&placement.build(&[])?, settings, |mut repairs| {
        let (all, errors) = if repairs.drafts.is_empty() {
            Default::default()
        } else {
            proved_patches(&repairs.objects, &mut repairs.drafts, placement)?
        };
        Ok(Patches {
            findings: [repairs.findings, errors].concat(),
            all,
            kept: 0,
        })
    })?;
    // The lines are those of kustomize's output, which the user never sees.
    for location in patches
        .findings
        .iter_mut()
        .filter_map(|it| it.location.as_mut())
    {
        location.excerpt = None;
    }
    Ok(patches)
}
