//! Updates two kinds of reference that a migration would otherwise break: an autoscaler's reference
//! to its workload, and a CRD's reference to the Service of its conversion webhook.

use std::collections::HashSet;

use kube_core::GroupVersion;

use super::{code, replacement};
use crate::finding::Verb;
use crate::k8s::{Crd, Environment, Kind, Object, Resolver};
use crate::rules::defect::{Defect, Repair};
use crate::rules::rule::Context;
use crate::yaml::{Edit, Field};

/// A `HorizontalPodAutoscaler` of any version names the objects that it scales and measures by
/// `apiVersion`. Updates a removed version there, unless the user keeps that object unmigrated.
pub(super) fn to_workloads<'a>(cx: &Context, environment: &Environment<'a>) -> Vec<Defect<'a>> {
    let is_exempt = |it: &&Object| replacement(cx, it).is_some() && cx.exempts(it);
    let exempt = environment.objects().filter(is_exempt);
    let exempt: HashSet<_> = exempt.map(|it| (&*it.gvk.kind, it.name)).collect();
    let update = |autoscaler: &'a Object<'a>, reference: Field| {
        let text = |key| reference.node.get(key).as_str();
        let (old, kind, name) = (text("apiVersion")?, text("kind")?, text("name")?);
        let gvk = old.parse::<GroupVersion>().ok()?.with_kind(kind);
        let replacement = cx.cluster.replacement(&gvk)?;
        if exempt.contains(&(kind, name)) {
            return None;
        }
        let (new, version) = (replacement.successor.api_version(), replacement.removed_in);
        let problem = format!("The autoscaler refers to {old}, removed in Kubernetes {version}.");
        let field = reference.path.key("apiVersion");
        let what = format!("the reference to {new}");
        let repair = Repair::new(Verb::Change, what, [Edit::set(field.clone(), new)]);
        let defect = Defect::new(code::SCALE_TARGET_REMOVED, problem);
        Some(defect.at(autoscaler, field).repair(repair))
    };

    let mut defects = Vec::new();
    for object in environment.own_objects() {
        if object.gvk.group == "autoscaling" && object.gvk.kind == "HorizontalPodAutoscaler" {
            defects.extend(update(object, object.root().at("spec.scaleTargetRef")));
            for metric in object.root().at("spec.metrics").items() {
                defects.extend(update(object, metric.at("object.target")));
                defects.extend(update(object, metric.at("object.describedObject")));
            }
        }
    }
    defects
}

/// When krm-mend runs as a kustomize transformer, a `namePrefix` has already renamed the Service,
/// but kustomize updates references only afterwards. It finds a conversion webhook's reference by
/// the v1beta1 path in the user's `configurations`, and so misses it in the migrated CRD.
pub(super) fn to_services<'a>(cx: &Context, environment: &Environment<'a>) -> Vec<Defect<'a>> {
    let resolver = Resolver::new(&environment.names);
    let update = |crd: &'a Object<'a>| {
        replacement(cx, crd)?;
        let config = Crd::new(crd)?.conversion_webhook()?;
        let (namespace, name) = config.service()?;
        let found = resolver.resolve(crd, Kind::Service, namespace, name);
        let service = found.first().filter(|service| service.name != name)?;
        let field = |key| config.field.path.key("service").key(key);
        let mut edits = vec![Edit::set(field("name"), service.name)];
        let new_namespace = service.namespace.filter(|new| Some(*new) != namespace);
        edits.extend(new_namespace.map(|new| Edit::set(field("namespace"), new)));
        let problem = "kustomize renamed the conversion webhook's Service, and would not update \
                       the reference in the migrated CRD.";
        let caveat = "An overlay that renames the Service again needs \
                      `spec/conversion/webhook/clientConfig/service` in its `configurations`.";
        let what = format!("the reference to {}", service.name);
        let repair = Repair::new(Verb::Change, what, edits);
        let defect = Defect::new(code::SERVICE_RENAMED, problem).at(crd, field("name"));
        Some(defect.repair(repair).caveat(Some(caveat)))
    };
    environment.own_objects().filter_map(update).collect()
}
