//! The last lines of `krm-mend patch`: what became of the patches, and what proves them.

use std::collections::BTreeMap;
use std::path::Path;

use super::Patches;
use crate::cli::args::PatchArgs;
use crate::patch::{Host, Patch, PatchFile};
use crate::settings::Settings;
use crate::text::{and_list, printable};

pub(super) fn name(path: &Path) -> String {
    printable(&path.to_string_lossy())
}

pub(super) fn lines(
    args: &PatchArgs,
    old: &PatchFile,
    patches: &Patches,
    is_stale: bool,
    settings: &Settings,
) -> Vec<String> {
    let mut lines = Vec::new();
    if args.into.is_some() {
        lines.extend(changes(&old.earlier, &patches.all, args.check));
    }
    if patches.kept > 0 {
        lines.push(format!(
            "Kept {} from before, since the input may be a render that has the repairs already. If \
             upstream has made one of those repairs, delete its patch.",
            counted(patches.kept)
        ));
    }
    let total = counted(patches.all.len());
    lines.push(match args.into.as_deref().map(name) {
        None => format!("Printed {total}."),
        Some(file) if !is_stale => format!("{file} is up to date, with {total}."),
        Some(file) if args.check => {
            format!("{file} is stale. To update it, run this command without `--check`.")
        }
        Some(file) => format!("Wrote {file}, which now has {total} from krm-mend."),
    });
    if patches.all.len() > patches.kept && !args.check {
        lines.extend(proof(args.folder(), old.host, settings));
    }
    lines
}

fn counted(patches: usize) -> String {
    format!("{patches} patch{}", if patches == 1 { "" } else { "es" })
}

/// One line for each object whose patches differ.
fn changes(old: &[Patch], new: &[Patch], is_check: bool) -> Vec<String> {
    let mut by_object = BTreeMap::<_, [Vec<_>; 2]>::new();
    for (side, patches) in [old, new].into_iter().enumerate() {
        for patch in patches {
            by_object.entry(patch.target.identity()).or_default()[side].push(patch);
        }
    }
    let changed = by_object.into_iter().filter(|(_, [old, new])| old != new);
    let lines = changed.map(|(object, [old, new])| {
        let ([done, to_do], shown) = match (old.is_empty(), new.is_empty()) {
            (true, _) => (["Added", "To add:"], new),
            (_, true) => (["Removed", "To remove:"], old),
            _ => (["Replaced", "To replace:"], new),
        };
        let noun = if shown.len() == 1 { "patch" } else { "patches" };
        let rules: Vec<_> = shown.iter().flat_map(|it| it.rules()).collect();
        let verb = if is_check { to_do } else { done };
        printable(&format!(
            "{verb} the {noun} for {object} ({}).",
            and_list(&rules)
        ))
    });
    lines.collect()
}

fn proof(folder: Option<&Path>, host: Host, settings: &Settings) -> Option<String> {
    if let Some(folder) = folder {
        return Some(format!(
            "kustomize built {} with the patches, and the result has every repair.",
            name(folder)
        ));
    }
    let build = match host {
        // Nothing is renamed after a post-renderer.
        Host::FluxHelmrelease => return None,
        Host::Kustomize => "kustomize build FOLDER",
        Host::FluxKustomization => {
            "flux build kustomization NAME --path FOLDER --kustomization-file FILE --dry-run"
        }
        Host::Argocd => "argocd app manifests NAME",
    };
    Some(format!(
        "kustomize ignores a patch that matches no object, as happens with a `namePrefix`. Name the \
         folder in place of the pipe, or check the result: `{build} | {}`.",
        settings.command("check")
    ))
}
