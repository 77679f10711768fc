//! Runs the filter on a render, and gives each repaired object as a draft of its patches.

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::Patches;
use crate::engine;
use crate::error::Error;
use crate::finding::Finding;
use crate::function::resource_list;
use crate::k8s::Object;
use crate::kubectl;
use crate::patch::{Draft, Patch, Problem};
use crate::settings::Settings;
use crate::source::{Inventory, Source, Tree};
use crate::yaml::Stream;

pub(super) struct Repairs<'a> {
    /// Every object of the render, as it was before any repair.
    pub objects: Vec<&'a Object<'a>>,
    pub drafts: Vec<Draft<'a>>,
    pub findings: Vec<Finding>,
}

/// Calls `write` with the repairs of `render`, unless an error makes the filter fail.
pub(super) fn with_repairs(
    render: &str,
    settings: &Settings,
    write: impl FnOnce(Repairs) -> Result<Patches>,
) -> Result<Patches> {
    let mut sources = [Source::of_pipe(
        Stream::parse(render).map_err(Error::in_input(None))?,
    )];
    ensure!(
        !resource_list::recognise(&sources[0].stream)?,
        "`patch` is not a KRM function. Give kustomize or kpt `krm-mend` with no command."
    );
    let mut settings = settings.clone();
    kubectl::read_objects(&mut settings, &sources, &Tree::default())?;
    let (mut outcome, mut history) = engine::run_with_history(&mut sources, &settings)?;
    sources[0].stream.revert();
    let inventory = Inventory::new(&sources);
    let repaired = inventory
        .manifests
        .iter()
        .filter(|it| history.contains_key(&it.location));
    outcome
        .findings
        .extend(repaired.filter_map(|it| without_api_version(&it.object)));
    if outcome.fails() {
        return Ok(Patches {
            findings: outcome.findings,
            ..Patches::default()
        });
    }
    let manifests = inventory
        .manifests
        .iter()
        .filter(|it| !it.object.gvk.kind.is_empty());
    let objects = manifests.clone().map(|it| &it.object).collect_vec();
    // To write no patches for it would take every repair out of a cluster.
    ensure!(
        !objects.is_empty(),
        "the input has no Kubernetes object. Check that the command which renders it succeeds."
    );
    let drafts =
        manifests.filter_map(|it| Some(Draft::new(&it.object, history.remove(&it.location)?)));
    write(Repairs {
        objects,
        drafts: drafts.collect(),
        findings: outcome.findings,
    })
}

/// The filter can add a missing `apiVersion`. A typed list has none of its own either, and is no object.
fn without_api_version(manifest: &Object) -> Option<Finding> {
    let kind = manifest.node.get("kind").as_str()?;
    let is_untyped = manifest.gvk.kind.is_empty() && !manifest.node.get("items").is_list();
    let object = Object::new(manifest.manifest, manifest.node, "", kind);
    is_untyped.then(|| Problem::NoApiVersion.into_finding(Some(&object)))
}

/// The patches of all `drafts`, and an error for each object that cannot have any.
///
/// They are sorted by object, so that a render in another order gives the same file.
pub(super) fn finish_all(
    drafts: &[Draft],
    finish: impl Fn(&Draft) -> Result<Vec<Patch>, Problem>,
) -> (Vec<Patch>, Vec<Finding>) {
    let (mut patches, mut errors) = (Vec::new(), Vec::new());
    for draft in drafts {
        match finish(draft) {
            Ok(finished) => patches.extend(finished),
            Err(problem) => errors.push(problem.into_finding(Some(draft.object))),
        }
    }
    patches.sort_by(|left, right| left.target.identity().cmp(&right.target.identity()));
    (patches, errors)
}
