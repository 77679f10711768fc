//! Finds the CRD of each custom resource in an environment, and judges the resource against it.

use itertools::Itertools;

use super::defects::Judged;
use super::doubt::Doubt;
use super::{code, target};
use crate::finding::Severity;
use crate::input::Readiness;
use crate::k8s::{Crd, CrdVersion, Environment, Kind, Object};
use crate::rules::defect::Defect;
use crate::rules::rule::Context;
use crate::text::join_truncated;
use crate::validation::openapi::CustomResources;
use crate::validation::validate_metadata;
use crate::yaml::{Node, Path};

pub(super) fn check<'a>(cx: &Context<'a>, environment: &Environment<'a>) -> Vec<Defect<'a>> {
    let Some(version) = target(cx) else {
        return Vec::new();
    };
    let crds = environment.objects().filter_map(Crd::new);
    let crds = crds.filter(|it| cx.cluster.unserved(&it.object.gvk).is_none());
    let by_kind = crds
        .filter_map(|it| Some((it.group_and_kind()?, it)))
        .into_group_map();
    let (mut resources, mut defects) = (CustomResources::new(version), Vec::new());
    let mutated = mutated_groups(environment);
    // The parts of a ClusterServiceVersion that matter are judged as built-in objects.
    let objects = environment.own_objects();
    for object in objects.filter(|it| !it.is(Kind::ClusterServiceVersion)) {
        let Some(copies) = by_kind.get(&(&*object.gvk.group, &*object.gvk.kind)) else {
            continue;
        };
        // Of several copies, the cluster keeps the one that is applied last.
        let crd = copies[copies.len() - 1];
        let may_differ = copies.len() > 1
            || environment.is_context(crd.object)
            || matches!(cx.readiness(crd.object), Readiness::Patched(_));
        let served = served_versions(&crd);
        let Some(&(position, _)) = served.iter().find(|it| it.1 == object.gvk.version) else {
            defects.extend(not_served(object, &crd, &served, may_differ));
            continue;
        };
        let schemas = crd.schemas();
        let Some(schema) = schemas.get(position).or(schemas.first()) else {
            continue;
        };
        let mut report = resources.judge(object, &crd, schema);
        report.errors.extend(validate_metadata(object, version));
        let is_mutated = mutated.contains(&&*object.gvk.group) || mutated.contains(&"*");
        let judged = Judged {
            crd: Some(crd.object),
            doubt: (may_differ.then_some(Doubt::CrdMayDiffer))
                .or(is_mutated.then_some(Doubt::MayBeMutated)),
            ..Judged::builtin(cx, object, version)
        };
        defects.extend(judged.defects(report));
    }
    defects
}

/// Each with its position in `versions`.
fn served_versions<'a>(crd: &Crd<'a>) -> Vec<(usize, &'a str)> {
    let versions = crd.spec.get("versions");
    if crd.version == CrdVersion::V1beta1 && versions.items().next().is_none() {
        return Vec::from_iter(crd.spec.get("version").as_str().map(|it| (0, it)));
    }
    let all = versions.items().enumerate();
    all.filter(|(_, it)| it.get("served").as_bool() == Some(true))
        .filter_map(|(position, it)| Some((position, it.get("name").as_str()?)))
        .collect()
}

/// The API groups whose objects a mutating webhook in the environment may change.
fn mutated_groups<'a>(environment: &Environment<'a>) -> Vec<&'a str> {
    let configurations = environment.all(Kind::MutatingWebhookConfiguration);
    let webhooks = configurations.flat_map(|it| it.node.get("webhooks").items());
    let rules = webhooks.flat_map(|it| it.get("rules").items());
    let groups = rules.flat_map(|it| it.get("apiGroups").items());
    groups.filter_map(Node::as_str).unique().collect()
}

/// `None` if the version is a variable, or the CRD serves nothing and so is itself at fault.
fn not_served<'a>(
    object: &'a Object<'a>,
    crd: &Crd,
    served: &[(usize, &str)],
    may_differ: bool,
) -> Option<Defect<'a>> {
    let version = &object.gvk.version;
    if served.is_empty() || !version.bytes().all(|it| it.is_ascii_alphanumeric()) {
        return None;
    }
    let served = join_truncated(served.iter().map(|it| it.1));
    let problem = format!("{} does not serve {version}.", crd.object);
    let help = if may_differ {
        Doubt::CrdMayDiffer.advice().to_owned()
    } else {
        format!("Rewrite the object for a version that is served: {served}.")
    };
    let defect = Defect::new(code::VERSION_NOT_SERVED, problem)
        .at(object, Path::of("apiVersion"))
        .consequence("The apply fails with \"no matches for kind\".");
    Some(defect.severity(Severity::error_if(!may_differ)).help(help))
}
