//! Finds the folders to build: those that Flux or Argo CD deploys, and the kustomizations that
//! nothing else lists.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use itertools::{Itertools, chain};

use super::deployers::{Deployer, Target};
use crate::blocker::PatchCommand;
use crate::cli::args::Render;
use crate::cli::inputs::{Inputs, with_slashes};
use crate::cli::walk::real;
use crate::kustomize::{KUSTOMIZATION_NAMES, config};
use crate::render::{self, Options, RootInputs};
use crate::source::{DeployingObject, InputFile, Rendered, Root, paths};
use crate::text::shell_path;
use crate::yaml::{Node, Stream, Text};

/// A root that kustomize builds.
pub(super) struct KustomizeRoot {
    /// What the engine is told.
    pub root: Root,
    /// What kustomize is given.
    pub job: render::Root,
    pub reads: RootInputs,
    pub build: Result<Rendered, NotBuilt>,
}

pub(super) enum NotBuilt {
    /// The user chose `--render none`, or the root has not been built yet.
    NotAsked,
    NoKustomize,
    /// The root needs the network, Helm, a plugin or a missing file, as its `reads` show.
    Unavailable,
    Failed(anyhow::Error),
}

/// The roots among `files` and `deployers`, with what each reads. Nothing is built yet.
pub(super) fn find<'f>(
    files: impl Iterator<Item = &'f InputFile>,
    deployers: &[Deployer],
    inputs: &Inputs,
    render: Render,
) -> Vec<KustomizeRoot> {
    let (mut roots, mut listed, mut folders) = (Vec::new(), HashSet::new(), Vec::new());
    // Each cluster's folder often has a Kustomization of the same name.
    let files_by_name = deployers.iter().map(|it| (&it.name, &it.location.file));
    let files_by_name = files_by_name.unique().into_group_map();
    for deployer in deployers {
        let name = match &deployer.location.file {
            Some(file) if files_by_name[&deployer.name].len() > 1 => {
                format!("{} in {file}", deployer.name)
            }
            _ => deployer.name.clone(),
        };
        for target in &deployer.targets {
            if let Target::Kustomize(job, place) = target {
                listed.insert(job.folder.clone());
                roots.push((job.clone(), name.clone(), Some(place.clone())));
            }
        }
    }
    let mut lists_unread = false;
    for file in files.filter(|it| it.is_kustomization()) {
        let Some(listing) = Listing::of(file) else {
            continue;
        };
        let paths = file.links.iter().chain([&file.path]);
        for path in paths.filter(|it| render::is_kustomization(Path::new(it))) {
            let folder = paths::split(path).0;
            for entry in &listing.entries {
                let path = PathBuf::from(paths::join(folder, entry));
                let mut files = KUSTOMIZATION_NAMES.iter().map(|it| path.join(it));
                let is_read = inputs.is_named(&path) || files.any(|it| inputs.is_named(&it));
                lists_unread |= !is_read || entry.starts_with('/');
                listed.insert(if is_read {
                    path
                } else {
                    real(&Path::new(folder).join(entry))
                });
            }
            lists_unread |= listing.has_charts;
            folders.extend(listing.can_be_root.then(|| PathBuf::from(folder)));
        }
    }
    // Without builds, a scan could only find what was not read, so it is often not worth its time.
    if render == Render::None && !lists_unread {
        folders.clear();
    }
    folders.dedup();
    for folder in folders
        .into_iter()
        .filter(|it: &PathBuf| !listed.contains(it))
    {
        let name = inputs.name(&folder);
        roots.push((
            render::Root {
                folder,
                options: Options::None,
            },
            name,
            None,
        ));
    }

    let scans = render::in_parallel("Reading", false, &roots, |(job, ..)| job.scan());
    let roots = roots
        .into_iter()
        .zip(scans)
        .map(|((job, name, deployed_by), scan)| {
            let (reads, why) = match scan {
                Ok(reads) => (reads, NotBuilt::NotAsked),
                Err(error) => (
                    RootInputs::default(),
                    NotBuilt::Failed(render::with_relative_paths(&error)),
                ),
            };
            let root = Root {
                patch_command: Some(patch_command(&job, &reads, deployed_by.as_ref(), inputs)),
                name,
                folder: Some(with_slashes(&job.folder)),
                deployed_by,
                is_named: true,
                is_built: false,
            };
            KustomizeRoot {
                root,
                job,
                reads,
                build: Err(why),
            }
        });
    roots.collect()
}

fn patch_command(
    root: &render::Root,
    reads: &RootInputs,
    deployer: Option<&DeployingObject>,
    inputs: &Inputs,
) -> PatchCommand {
    let word = |path: &Path| shell_path(&inputs.name(path));
    let into = deployer.map(|it| format!("--into {}", word(Path::new(&it.path))));
    let render = reads.needs_download().map(|_| "--render all".to_owned());
    PatchCommand::with_arguments(chain!(into, render, [word(&root.folder)]).join(" "))
}

/// What one kustomization lists.
struct Listing {
    /// Its resources, components, transformers and patches, as they are written.
    entries: Vec<String>,
    has_charts: bool,
    can_be_root: bool,
}

impl Listing {
    fn of(file: &InputFile) -> Option<Self> {
        let text = Text::decode(&file.bytes).ok()?;
        let stream = Stream::parse(text.as_str()).ok()?;
        let kustomization = stream.roots().next()?;
        let lists = kustomization.entries().into_values().flat_map(Node::items);
        let entries = lists.filter_map(|it| it.as_str().or(config::get(it, "path").as_str()));
        let text = |key| config::get(kustomization, key).as_str().unwrap_or_default();
        let has = |key| config::items(kustomization, key).next().is_some();
        Some(Self {
            entries: entries.map(str::to_owned).collect(),
            has_charts: has("helmCharts") || has("helmChartInflationGenerator"),
            // A Flux Kustomization is often kept in a file of the same name.
            can_be_root: text("kind") != "Component" && !text("apiVersion").contains("fluxcd.io"),
        })
    }
}
