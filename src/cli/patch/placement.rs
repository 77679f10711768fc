//! Builds a folder with the real kustomize, with any patches in the place where the host runs them.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use pathdiff::diff_paths;
use serde_json::{Value, json};

use super::summary::name;
use crate::cli::inputs::with_slashes;
use crate::cli::walk::real;
use crate::kustomize::KUSTOMIZATION_NAMES;
use crate::patch::{Host, Patch, PatchFile};
use crate::render::go_yaml::json_as_yaml;
use crate::render::kustomization_file::KustomizationFile;
use crate::render::kustomize_inputs::kustomization_in;
use crate::render::workspace::Workspace;
use crate::render::{Kustomize, Options, Root};
use crate::source::paths;
use crate::text::printable;

/// A kustomization, and the file in it or in its deployer that takes the patches.
pub(super) struct Placement<'k> {
    kustomize: &'k Kustomize,
    root: Root,
    file: PatchFile,
    /// For a Component that the folder does not list yet, an overlay that lists them both.
    wrapping_overlay: Option<Root>,
    /// The temporary folders that a build reads, which last as long as this does.
    temporary: Vec<Workspace>,
}

impl<'k> Placement<'k> {
    fn new(folder: &Path, file: PatchFile, kustomize: &'k Kustomize) -> Self {
        Self {
            kustomize,
            root: root(folder),
            file,
            wrapping_overlay: None,
            temporary: Vec::new(),
        }
    }

    /// Where the patches for `file` will run. A Component that `folder` does not list yet is built
    /// as if it did.
    pub fn of(folder: &Path, file: &PatchFile, kustomize: &'k Kustomize) -> Result<Self> {
        let mut placement = Self::new(folder, file.clone(), kustomize);
        if file.host != Host::Kustomize
            || placement
                .root
                .scan()?
                .configs
                .contains(Path::new(&file.file.path))
        {
            return Ok(placement);
        }
        ensure!(
            file.options()?["kind"] == "Component",
            "{} is not a part of the build of {}. Name the folder whose build has that file.",
            printable(&file.file.name),
            name(folder)
        );
        if file.file.path.is_empty() {
            if let Some(listed) = own_component(folder)? {
                return Ok(Self::new(folder, listed, kustomize));
            }
            let component = placement.save(KUSTOMIZATION_NAMES[0], file.host.empty_document())?;
            placement.file.file.path = with_slashes(&component.join(KUSTOMIZATION_NAMES[0]));
        }
        let component = PathBuf::from(paths::split(&placement.file.file.path).0);
        // Flux's `components` are written into the kustomization, as the user would write them.
        placement.root.options = Options::Flux(json!({"components": [entry(folder, &component)]}));

        let overlay = Workspace::with_time_limit(false)?;
        let [resource, component] = [folder, &component].map(|it| entry(overlay.path(), it));
        let kustomization = json!({"resources": [resource], "components": [component]});
        overlay.save(KUSTOMIZATION_NAMES[0], &json_as_yaml(&kustomization))?;
        placement.wrapping_overlay = Some(root(overlay.path()));
        placement.temporary.push(overlay);
        Ok(placement)
    }

    /// A post-renderer of a HelmRelease is a kustomization of its own, around the finished `render`.
    pub fn after_render(render: &str, kustomize: &'k Kustomize) -> Result<Self> {
        let file = PatchFile::empty(Host::FluxKustomization);
        let mut placement = Self::new(Path::new(""), file, kustomize);
        placement.root.folder = placement.save("rendered.yaml", render)?;
        Ok(placement)
    }

    /// A Component runs before the patches of the kustomization that lists it. In an overlay around
    /// that kustomization, it runs after them.
    pub fn in_wrapping_overlay(mut self) -> Option<Self> {
        self.root = self.wrapping_overlay.take()?;
        Some(self)
    }

    pub fn host(&self) -> Host {
        self.file.host
    }

    /// Writes a file in a new temporary folder, and returns that folder.
    fn save(&mut self, name: &str, text: &str) -> Result<PathBuf> {
        let workspace = Workspace::with_time_limit(false)?;
        workspace.save(name, text)?;
        let folder = workspace.path().to_owned();
        self.temporary.push(workspace);
        Ok(folder)
    }

    /// What the host deploys if `patches` take the place of the earlier ones.
    pub fn build(&self, patches: &[Patch]) -> Result<String> {
        let new = self.file.with(patches)?;
        let (mut root, mut edits) = (self.root.clone(), Vec::new());
        match new.host {
            Host::Kustomize => edits.push((Path::new(&new.file.path), &*new.file.bytes)),
            Host::FluxKustomization => root.options = Options::Flux(new.options()?),
            Host::Argocd => root.options = Options::ArgoCd(new.options()?),
            Host::FluxHelmrelease => {}
        }
        let inputs = root.scan()?;
        if let Some((file, entry)) = inputs.needs_download()
            && !self.kustomize.allows_network()
        {
            bail!(
                "{}: {} needs the network or Helm. Add `--render all`.",
                name(file),
                printable(entry)
            );
        }
        Ok(self.kustomize.build(&root, &inputs, &edits)?.text)
    }
}

fn root(folder: &Path) -> Root {
    Root {
        folder: folder.to_owned(),
        options: Options::None,
    }
}

/// How a kustomization in `folder` lists `path`.
fn entry(folder: &Path, path: &Path) -> String {
    format!(
        "./{}",
        with_slashes(&diff_paths(path, folder).unwrap_or_default())
    )
}

/// The Component that `folder` lists and that has our earlier patches. An empty one counts too: in
/// `krm-mend patch . > mend/kustomization.yaml`, the shell empties the file before we run.
fn own_component(folder: &Path) -> Result<Option<PatchFile>> {
    let Some(top) = kustomization_in(folder) else {
        return Ok(None);
    };
    let mut kustomization = KustomizationFile::read(&folder.join(top), top)?;
    let entries = kustomization
        .list("components")?
        .iter()
        .filter_map(Value::as_str);
    let files = entries
        .map(|it| real(&folder.join(it)))
        .filter_map(|it| Some(it.join(kustomization_in(&it)?)));
    for path in files {
        let mut file = super::read(&path)?;
        let is_empty = file.bytes.is_empty();
        if is_empty {
            file.bytes = Host::Kustomize.empty_document().into();
        }
        match PatchFile::read(&file, Some(Host::Kustomize)) {
            Ok(found) if is_empty || !found.earlier.is_empty() => return Ok(Some(found)),
            _ => {}
        }
    }
    Ok(None)
}
