//! Warns of a v1 CRD or Ingress that still has v1beta1 fields.
//!
//! This happens when someone changes `apiVersion` by hand and nothing else, leaving for example
//! `serviceName` in a v1 Ingress. The API server refuses such an object, or drops the fields.

use super::code;
use crate::k8s::Object;
use crate::rules::defect::Defect;
use crate::rules::rule::Context;
use crate::text::join_truncated;
use crate::yaml::Field;

/// The fields below a CRD's `spec` that only v1beta1 has.
const CRD_FIELDS: &str = "version validation subresources additionalPrinterColumns \
                          conversion.webhookClientConfig conversion.conversionReviewVersions";

pub(super) fn check<'a>(cx: &Context, object: &'a Object<'a>) -> Vec<Defect<'a>> {
    if cx.cluster.version.is_none() || object.gvk.version != "v1" {
        return Vec::new();
    }
    let (spec, kind) = (object.root().get("spec"), &*object.gvk.kind);
    let mut fields = match (&*object.gvk.group, kind) {
        ("apiextensions.k8s.io", "CustomResourceDefinition") => {
            CRD_FIELDS.split(' ').map(|it| spec.at(it)).collect()
        }
        ("networking.k8s.io", "Ingress") => ingress_fields(&spec),
        _ => return Vec::new(),
    };
    fields.retain(|it| !it.node.is_unset());
    let Some(first) = fields.first() else {
        return Vec::new();
    };
    let names = join_truncated(fields.iter().map(|it| format!("`{}`", it.path)));
    let problem = format!("This v1 {kind} still has v1beta1 fields.");
    let defect = Defect::new(code::HALF_MIGRATED, problem)
        .detail(format!("The API server refuses or drops {names}."))
        .help("Move the fields, or set `apiVersion` back to v1beta1 for krm-mend to migrate.");
    vec![defect.at(object, first.path.clone())]
}

/// The fields below an Ingress's `spec` that only v1beta1 has, whether or not they are set.
fn ingress_fields<'a>(spec: &Field<'a>) -> Vec<Field<'a>> {
    let rules = spec.get("rules").items();
    let paths = rules.flat_map(|rule| rule.at("http.paths").items());
    let backends = paths.map(|path| path.get("backend"));
    let mut fields = vec![spec.get("backend")];
    for backend in [spec.get("defaultBackend")].into_iter().chain(backends) {
        fields.extend([backend.get("serviceName"), backend.get("servicePort")]);
    }
    fields
}
