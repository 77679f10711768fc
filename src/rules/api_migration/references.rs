//! References that a migration would leave pointing at nothing.

use std::collections::HashSet;

use kube_core::GroupVersion;

use super::{code, replacement};
use crate::finding::Verb;
use crate::k8s::{Crd, Environment, Kind, Object, Resolver};
use crate::rules::defect::{Defect, Repair};
use crate::rules::rule::Context;
use crate::yaml::{Edit, Field};

/// An autoscaler of any version follows what it scales or measures to its new version.
pub(super) fn to_workloads<'a>(cx: &Context, environment: &Environment<'a>) -> Vec<Defect<'a>> {
    let is_left = |it: &&Object| replacement(cx, it).is_some() && cx.exempts(it);
    let left = environment.objects().filter(is_left);
    let left: HashSet<_> = left.map(|it| (&*it.gvk.kind, it.name)).collect();
    let follow = |autoscaler: &'a Object<'a>, reference: Field| {
        let text = |key| reference.node.get(key).as_str();
        let (old, kind) = text("apiVersion").zip(text("kind"))?;
        let gvk = old.parse::<GroupVersion>().ok()?.with_kind(kind);
        let replacement = cx.cluster.replacement(&gvk)?;
        if left.contains(&(kind, text("name")?)) {
            return None;
        }
        let field = reference.path.key("apiVersion");
        let new = replacement.successor.api_version();
        let problem = format!(
            "This names its {kind} by {old}, which was removed in Kubernetes {}.",
            replacement.removed_in
        );
        let defect = Defect::new(code::SCALE_TARGET_REMOVED, problem).at(autoscaler, field.clone());
        Some(defect.repair(Repair::new(
            Verb::Set,
            format!("the reference to {new}"),
            [Edit::set(field, new)],
        )))
    };

    let mut defects = Vec::new();
    for autoscaler in environment
        .own_objects()
        .filter(|it| it.gvk.group == "autoscaling" && it.gvk.kind == "HorizontalPodAutoscaler")
    {
        let spec = autoscaler.root().get("spec");
        let metrics = spec.get("metrics");
        let measured = metrics
            .items()
            .flat_map(|it| ["target", "describedObject"].map(|key| it.get("object").get(key)));
        let references = [spec.get("scaleTargetRef")].into_iter().chain(measured);
        defects.extend(references.filter_map(|it| follow(autoscaler, it)));
    }
    defects
}

/// kustomize renames references after its functions have run, and finds a conversion webhook's
/// Service by a path from the user's `configurations`, which the migration does away with.
pub(super) fn to_services<'a>(cx: &Context, environment: &Environment<'a>) -> Vec<Defect<'a>> {
    let resolver = Resolver::new(&environment.names);
    let migrated = environment
        .own_objects()
        .filter(|it| replacement(cx, it).is_some());
    let configs = migrated.filter_map(|it| Crd::new(it)?.conversion_webhook());
    let defects = configs.filter_map(|config| {
        let (namespace, name) = config.service()?;
        let found = resolver.resolve(config.object, Kind::Service, namespace, name);
        let service = found.first().filter(|it| it.name != name)?;
        let field = |key| config.field.path.key("service").key(key);
        let moved = service.namespace.filter(|it| Some(*it) != namespace);
        let edits = [Edit::set(field("name"), service.name)]
            .into_iter()
            .chain(moved.map(|it| Edit::set(field("namespace"), it)));
        let problem = "kustomize has renamed this Service, and would not find the reference where \
                       v1 has it.";
        let caveat = "An overlay that renames the Service again needs \
                      `spec/conversion/webhook/clientConfig/service` in its `configurations`.";
        let defect = Defect::new(code::SERVICE_RENAMED, problem).at(config.object, field("name"));
        let action = format!("the reference to {}", service.name);
        Some(
            defect
                .repair(Repair::new(Verb::Set, action, edits.collect::<Vec<_>>()))
                .caveat(Some(caveat)),
        )
    });
    defects.collect()
}
