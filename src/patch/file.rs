//! The YAML that holds the patches: a user's Component, Kustomization, HelmRelease or Application,
//! or an empty one to print. Only our own entries in it are ever changed.

use anyhow::{Result, anyhow, bail, ensure};
use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::{Value, json};

use super::entry::Patch;
use super::host::Host;
use super::target::Renames;
use crate::error::Error;
use crate::k8s::Object;
use crate::source::{InputFile, Inventory, Source};
use crate::text::{and_list, printable};
use crate::yaml::{Edit, EditTree, Field, Node, Path, Stream, Text};

const POST_RENDERERS: &str = "postRenderers";

#[derive(Clone, Debug)]
pub struct PatchFile {
    pub file: InputFile,
    pub host: Host,
    document: usize,
    /// The mapping with `patches` or `postRenderers`, and the host's other kustomize options.
    options: Path,
    /// The patches that krm-mend wrote before.
    pub earlier: Vec<Patch>,
}

impl PatchFile {
    pub fn empty(host: Host) -> Self {
        let options = match host {
            Host::Kustomize => Path::default(),
            Host::FluxKustomization | Host::FluxHelmrelease => Path::of("spec"),
            Host::Argocd => Path::of("spec.source.kustomize"),
        };
        Self {
            file: InputFile::piped("the patches", host.empty_document().into()),
            host,
            document: 0,
            options,
            earlier: Vec::new(),
        }
    }

    /// Finds the one object in `file` that takes patches, for the `wanted` host if that is given.
    pub fn read(file: &InputFile, wanted: Option<Host>) -> Result<Self> {
        let (name, invalid) = (printable(&file.name), Error::in_input(Some(&file.name)));
        let text = Text::decode(&file.bytes).map_err(&invalid)?;
        let sources = [Source::piped(&text).map_err(&invalid)?];
        let inventory = Inventory::new(&sources);
        let candidates = inventory.manifests.iter().filter_map(|manifest| {
            let host = host_of(manifest.object.node, file)?;
            wanted
                .is_none_or(|it| it == host)
                .then_some((manifest, host))
        });
        let (manifest, host) = match (&candidates.collect_vec()[..], wanted) {
            (&[one], _) => one,
            ([], Some(host)) => {
                bail!("{name} has no object that takes the patches of `--for {host}`.")
            }
            ([], None) => bail!(
                "{name} has no Component, Kustomization, HelmRelease or Application to hold the \
                 patches. To start a Component, redirect the output of `krm-mend patch` to a file."
            ),
            (several, _) => bail!(
                "{name} has several objects that could hold the patches: {}. Move the one that you \
                 mean to a file of its own.",
                printable(&and_list(
                    &several.iter().map(|(it, _)| &it.object).collect_vec()
                ))
            ),
        };
        let (object, at) = (&manifest.object, &manifest.location);
        ensure!(
            !object.has_sops_checksum(),
            "{name}: an edit would break the SOPS checksum. Decrypt the file first."
        );
        let options = match host {
            Host::Argocd => kustomize_source(object)
                .map_err(|problem| anyhow!("{name}: {} {problem}", printable(&object.to_string())))?
                .key("kustomize"),
            _ => Self::empty(host).options,
        };
        let mut found = Self {
            host,
            document: at.document,
            options: at.path.join(options.steps()),
            earlier: Vec::new(),
            file: file.clone(),
        };
        let entries = found.entries(sources[0].stream.root(at.document));
        found.earlier = entries.into_iter().map(|(_, patch)| patch).collect();
        Ok(found)
    }

    /// The host's kustomize options, such as a Flux Kustomization's `spec`.
    pub fn options(&self) -> Result<Value> {
        let text = Text::decode(&self.file.bytes)?;
        let stream = Stream::parse(text.as_str())?;
        Ok(stream.root(self.document).at(&self.options).to_value())
    }

    /// The renames that the host makes after it has applied the patches.
    pub fn renames(&self) -> Result<Renames> {
        let options = self.options()?;
        let [prefix, suffix] = ["namePrefix", "nameSuffix"]
            .map(|key| options[key].as_str().unwrap_or_default().to_owned());
        Ok(Renames { prefix, suffix })
    }

    /// The file with `patches` in place of the earlier ones. Its `earlier` is read back from the text.
    pub fn with(&self, patches: &[Patch]) -> Result<Self> {
        let name = printable(&self.file.name);
        let text = Text::decode(&self.file.bytes)?;
        let mut stream = Stream::parse(text.as_str())?;
        let root = stream.root(self.document);
        let mut edits = EditTree::default();
        edits.add(&Path::default(), &self.edits(root, patches))?;
        ensure!(
            edits.fits(root),
            "{name}: `{}` is not a list of mappings, or a field above it has the wrong type. Correct that first.",
            self.options.key(self.list_key())
        );
        if let Some(anchor) = stream.shared_anchors(self.document, &edits).first() {
            bail!(
                "{name}: new patches would also change an alias of the YAML anchor &{0}. Replace `*{0}` with a copy of its value.",
                printable(&anchor.name)
            );
        }
        if !edits.is_empty() {
            let revision = stream.edit(self.document, edits);
            stream.revise(revision.map_err(Error::in_input(Some(&self.file.name)))?);
        }
        let entries = self.entries(stream.root(self.document));
        let mut changed = self.clone();
        changed.file.bytes = text.encode(stream.pieces()).concat();
        changed.earlier = entries.into_iter().map(|(_, patch)| patch).collect();
        Ok(changed)
    }

    fn list_key(&self) -> &'static str {
        match self.host {
            Host::FluxHelmrelease => POST_RENDERERS,
            _ => "patches",
        }
    }

    /// The `patches` lists. A HelmRelease has one in each post-renderer.
    fn lists<'a>(&self, root: Node<'a>) -> Vec<Field<'a>> {
        let options = Field {
            node: root.at(&self.options),
            path: self.options.clone(),
        };
        let list = options.get(self.list_key());
        match self.host {
            Host::FluxHelmrelease => list.items().map(|it| it.at("kustomize.patches")).collect(),
            _ => vec![list],
        }
    }

    fn entries(&self, root: Node) -> Vec<(Path, Patch)> {
        let entries = self.lists(root).into_iter().flat_map(|it| it.items());
        entries
            .filter_map(|it| Some((it.path, Patch::read(it.node)?)))
            .collect()
    }

    /// An object's patches keep their places among the user's comments and patches. Further ones go
    /// last, where they see the result of the user's.
    fn edits(&self, root: Node, patches: &[Patch]) -> Vec<Edit> {
        let entries = self.entries(root);
        let mut by_object = IndexMap::<_, (Vec<_>, Vec<_>)>::new();
        for patch in patches {
            by_object
                .entry(patch.target.identity())
                .or_default()
                .1
                .push(patch);
        }
        for entry @ (_, patch) in &entries {
            by_object
                .entry(patch.target.identity())
                .or_default()
                .0
                .push(entry);
        }
        let (mut edits, mut removed, mut added) = (Vec::new(), Vec::new(), Vec::new());
        for (old, new) in by_object.into_values() {
            let kept = old.len().min(new.len());
            let changed = old.iter().zip(&new).filter(|((_, old), new)| old != **new);
            edits.extend(changed.map(|((path, _), new)| Edit::set(path.clone(), new.to_value())));
            removed.extend(old[kept..].iter().map(|(path, _)| path.clone()));
            added.extend(new[kept..].iter().map(|it| it.to_value()));
        }

        let (lists, outer) = (self.lists(root), self.options.key(self.list_key()));
        let has_ours = |list: &Field| list.items().any(|it| Patch::read(it.node).is_some());
        if self.host != Host::FluxHelmrelease {
            edits.extend(added.drain(..).map(|it| Edit::append(outer.clone(), it)));
        } else if let Some(list) = lists.iter().rfind(|it| has_ours(it)) {
            edits.extend(
                added
                    .drain(..)
                    .map(|it| Edit::append(list.path.clone(), it)),
            );
        } else if !added.is_empty() {
            edits.push(Edit::append(
                outer.clone(),
                json!({"kustomize": {"patches": added}}),
            ));
        }
        // A post-renderer that held only our patches goes with the last of them.
        if self.host == Host::FluxHelmrelease && patches.is_empty() {
            for (index, list) in lists.iter().enumerate().filter(|(_, it)| has_ours(it)) {
                let renderer = outer.index(index);
                if root.at(&renderer).get("kustomize").entries().len() == 1
                    && list.items().all(|it| removed.contains(&it.path))
                {
                    removed.retain(|it| !it.steps().starts_with(renderer.steps()));
                    removed.push(renderer);
                }
            }
        }
        // kustomize refuses a Component that has no field of its own.
        let is_header = |key: &str| ["apiVersion", "kind", "metadata"].contains(&key);
        if self.host == Host::Kustomize
            && patches.is_empty()
            && root.entries().keys().all(|it| is_header(it))
        {
            edits.push(Edit::set(outer, json!([])));
        }
        edits.extend(removed.into_iter().map(Edit::remove));
        edits
    }
}

fn host_of(manifest: Node, file: &InputFile) -> Option<Host> {
    match [
        manifest.get("apiVersion").as_str(),
        manifest.get("kind").as_str(),
    ] {
        [Some(api_version), Some(kind)] => Host::of(api_version, kind),
        // kustomize lets a kustomization leave out both.
        _ => (file.is_kustomization() && manifest.is_mapping()).then_some(Host::Kustomize),
    }
}

/// The one source of an Application that kustomize builds. The error follows the Application's name.
fn kustomize_source(application: &Object) -> Result<Path, &'static str> {
    let spec = application.root().get("spec");
    // Argo CD ignores `source` if there are `sources`.
    let mut sources = spec.get("sources").items().collect_vec();
    if sources.is_empty() {
        sources.push(spec.get("source"));
    }
    let has = |source: &Field, key| !source.node.get(key).is_unset();
    let is_built = |source: &&Field| {
        has(source, "path")
            && !["chart", "helm", "directory", "plugin"]
                .iter()
                .any(|key| has(source, key))
    };
    match sources.iter().filter(is_built).collect_vec()[..] {
        [source] => Ok(source.path.clone()),
        [] => Err(
            "has no source that kustomize builds, and Argo CD applies patches to no other. For a \
             chart or a plain folder, use krm-mend's Argo CD plugin, or list the chart or the \
             files in a kustomization.",
        ),
        _ => Err(
            "has several sources that kustomize may build. Leave out `--into`, and paste the \
             patches into the right one.",
        ),
    }
}
