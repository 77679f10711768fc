//! Reads what the input's Flux Kustomizations, HelmReleases and Argo CD Applications deploy.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::Value;
use typed_arena::Arena;

use super::repository::Repository;
use crate::cli::inputs::Inputs;
use crate::finding::{Excerpt, Location, ObjectRef};
use crate::input::Input;
use crate::k8s::Object;
use crate::render::kustomize_inputs::kustomization_in;
use crate::render::{self, Chart, Lookup, Options};
use crate::settings::Settings;
use crate::source::{DeployingObject, Source, Tree};
use crate::yaml::{self, Cursor};

pub(super) struct Deployer {
    /// `Kind/namespace/name`.
    pub name: String,
    pub location: Location,
    /// Whether the user has turned off the findings of `input` for the object.
    pub is_skipped: bool,
    /// An Application may have several.
    pub targets: Vec<Target>,
}

pub(super) enum Target {
    Kustomize(render::Root, DeployingObject),
    /// A folder of plain manifests.
    Directory(PathBuf),
    /// An error is a whole sentence on why the chart cannot be rendered here.
    Chart(Result<Box<Chart>, String>),
    /// A path in another repository, or one that does not exist.
    Elsewhere(String),
}

impl Target {
    fn folder(&self) -> Option<&Path> {
        match self {
            Self::Kustomize(render::Root { folder, .. }, _) | Self::Directory(folder) => {
                Some(folder)
            }
            Self::Chart(_) | Self::Elsewhere(_) => None,
        }
    }
}

/// A quick test that spares most inputs a second parse.
pub(super) fn may_be_in(bytes: &[u8]) -> bool {
    let text = yaml::Text::lossy(bytes);
    ["toolkit.fluxcd.io/", "argoproj.io/"]
        .iter()
        .any(|it| text.as_str().contains(it))
}

/// The deployers among the objects of `sources`. Where a root is built, those are its built objects.
pub(super) fn all(
    sources: &[Source],
    tree: &Tree,
    inputs: &Inputs,
    settings: &Settings,
) -> Vec<Deployer> {
    let arena = Arena::new();
    let input = Input::read(sources, tree, &arena);
    let objects = input.objects();
    let deployers = objects.iter().filter_map(|&object| {
        let read = match (&*object.gvk.group, &*object.gvk.kind) {
            ("kustomize.toolkit.fluxcd.io", "Kustomization") => flux_kustomization,
            ("helm.toolkit.fluxcd.io", "HelmRelease") => helm_release,
            ("argoproj.io", "Application") => application,
            _ => return None,
        };
        let file = &input.inventory[input.inventory[object.manifest].file];
        let repository = Repository::around(Path::new(&file.path), inputs);
        // Overlays often each have a ConfigMap of one name, so the object's own build comes first.
        let find = |kind: &str, namespace: Option<&str>, name: &str| {
            let is_wanted = |it: &&&Object| {
                (&*it.gvk.kind, it.name) == (kind, name)
                    && namespace.zip(it.namespace).is_none_or(|(a, b)| a == b)
            };
            let found = objects
                .iter()
                .filter(is_wanted)
                .min_by_key(|it| input.root_of(it) != input.root_of(object));
            found.map(|it| it.node.to_value())
        };
        let lookup = Lookup {
            object: &find,
            local_path: &|url, path| repository.local_path(url, path),
        };
        let place = DeployingObject {
            path: file.path.clone(),
            index: file
                .manifests
                .iter()
                .position(|it| *it == object.manifest)?,
            options: yaml::Path::default(),
        };
        Some(Deployer {
            name: object.to_string(),
            location: location(object, &input),
            is_skipped: settings.skips("input", Some(object))
                || input.root_of(object).is_some_and(|it| !it.is_named),
            targets: read(&object.node.to_value(), &place, &lookup),
        })
    });
    deployers.collect()
}

/// The charts are taken from `built`, since an overlay may patch their values. The other targets
/// stay as they are `written`, since they decided what was built.
pub(super) fn with_charts_of(
    mut written: Vec<Deployer>,
    mut built: Vec<Deployer>,
) -> Vec<Deployer> {
    let folders = written
        .iter()
        .flat_map(|it| &it.targets)
        .filter_map(Target::folder);
    let folders: HashSet<_> = folders.map(Path::to_owned).collect();
    for deployer in &mut built {
        // A patch may have given it another path, or it came in with a base outside the named paths.
        deployer
            .targets
            .retain(|it| it.folder().is_none_or(|it| !folders.contains(it)));
        for target in &mut deployer.targets {
            if let Target::Kustomize(job, _) = target {
                *target = Target::Directory(job.folder.clone());
            }
        }
    }
    for deployer in &mut written {
        deployer.targets.retain(|it| it.folder().is_some());
    }
    written.extend(built);
    written
}

fn flux_kustomization(object: &Value, place: &DeployingObject, lookup: &Lookup) -> Vec<Target> {
    let (spec, source) = (&object["spec"], &object["spec"]["sourceRef"]);
    let path = spec["path"].as_str().unwrap_or("./");
    let kind = source["kind"].as_str().unwrap_or("GitRepository");
    let namespace = source["namespace"]
        .as_str()
        .or(object["metadata"]["namespace"].as_str());
    let source = (lookup.object)(kind, namespace, source["name"].as_str().unwrap_or_default())
        .unwrap_or_default();
    // The top of an OCI artifact or a bucket is not the top of this repository.
    let may_be_here = kind == "GitRepository" || !path.trim_matches(['.', '/']).is_empty();
    let url = source["spec"]["url"]
        .as_str()
        .filter(|_| kind == "GitRepository");
    let folder = (lookup.local_path)(url, path).filter(|it| may_be_here && it.is_dir());
    let place = DeployingObject {
        options: yaml::Path::of("spec"),
        ..place.clone()
    };
    vec![match folder {
        Some(folder) => Target::Kustomize(
            render::Root {
                folder,
                options: Options::Flux(spec.clone()),
            },
            place,
        ),
        None => Target::Elsewhere(path.to_owned()),
    }]
}

fn helm_release(object: &Value, _: &DeployingObject, lookup: &Lookup) -> Vec<Target> {
    vec![Target::Chart(
        Chart::of_helm_release(object, lookup).map(Box::new),
    )]
}

fn application(object: &Value, place: &DeployingObject, lookup: &Lookup) -> Vec<Target> {
    // Argo CD ignores `source` if there are `sources`.
    let sources = match object["spec"]["sources"]
        .as_array()
        .filter(|it| !it.is_empty())
    {
        Some(sources) => (0..)
            .map(|it| yaml::Path::of("spec.sources").index(it))
            .zip(sources)
            .collect(),
        None => vec![(yaml::Path::of("spec.source"), &object["spec"]["source"])],
    };
    let targets = sources.into_iter().filter_map(|(field, source)| {
        let path = source["path"].as_str().filter(|it| !it.is_empty());
        let folder = path.and_then(|it| (lookup.local_path)(source["repoURL"].as_str(), it));
        let has_chart = folder
            .as_ref()
            .map_or(source["helm"].is_object() && path.is_some(), |it| {
                it.join("Chart.yaml").is_file()
            });
        if source["chart"].is_string() || (has_chart && !source["kustomize"].is_object()) {
            return Some(Target::Chart(
                Chart::of_application(object, source, lookup).map(Box::new),
            ));
        }
        Some(match folder {
            Some(folder)
                if kustomization_in(&folder).is_some() && !source["directory"].is_object() =>
            {
                let options = Options::ArgoCd(source["kustomize"].clone());
                let place = DeployingObject {
                    options: field.key("kustomize"),
                    ..place.clone()
                };
                Target::Kustomize(render::Root { folder, options }, place)
            }
            Some(folder) => Target::Directory(folder),
            None => Target::Elsewhere(path?.to_owned()),
        })
    });
    targets.collect()
}

fn location(object: &Object, input: &Input) -> Location {
    let (manifest, origin) = (
        &input.inventory[object.manifest],
        input.origin_of(object.manifest),
    );
    let text = input.inventory.sources[manifest.location.source]
        .stream
        .text();
    let at = Cursor::new(text).position(manifest.object.node.extent().start);
    let (namespace, name) = object.written_as;
    Location {
        object: Some(ObjectRef {
            gvk: object.gvk.clone().into(),
            namespace: namespace.map(str::to_owned),
            name: name.to_owned(),
        }),
        file: origin
            .or(input.inventory.file_name(object.manifest))
            .map(str::to_owned),
        excerpt: origin.is_none().then(|| Excerpt {
            line: at.line,
            column: at.column,
            text: String::new(),
        }),
        ..Location::default()
    }
}
