//! Objects whose `apiVersion` someone has changed by hand, and nothing else.

use super::code;
use crate::k8s::Object;
use crate::rules::defect::Defect;
use crate::rules::rule::Context;
use crate::text::join_truncated;
use crate::yaml::Field;

pub(super) fn check<'a>(cx: &Context, object: &'a Object<'a>) -> Vec<Defect<'a>> {
    if cx.cluster.version.is_none() || object.gvk.version != "v1" {
        return Vec::new();
    }
    let spec = object.root().get("spec");
    let mut fields = match (&*object.gvk.group, &*object.gvk.kind) {
        ("apiextensions.k8s.io", "CustomResourceDefinition") => of_crd(&spec),
        ("networking.k8s.io", "Ingress") => of_ingress(&spec),
        _ => return Vec::new(),
    };
    fields.retain(|it| !it.node.is_unset());
    let Some(first) = fields.first() else {
        return Vec::new();
    };
    let problem = "Only v1beta1 has these fields. The server refuses the object, or drops them.";
    let help = "Move them, or set `apiVersion` back to v1beta1 and let the migration do it.";
    let names = join_truncated(fields.iter().map(|it| format!("`{}`", it.path)));
    let defect = Defect::new(code::HALF_MIGRATED, problem).at(object, first.path.clone());
    vec![
        defect
            .detail(format!("It says v1, and has {names}."))
            .help(help),
    ]
}

fn of_crd<'a>(spec: &Field<'a>) -> Vec<Field<'a>> {
    let own = [
        "version",
        "validation",
        "subresources",
        "additionalPrinterColumns",
    ];
    let of_conversion = ["webhookClientConfig", "conversionReviewVersions"];
    let of_conversion = of_conversion.map(|it| spec.get("conversion").get(it));
    own.map(|it| spec.get(it))
        .into_iter()
        .chain(of_conversion)
        .collect()
}

fn of_ingress<'a>(spec: &Field<'a>) -> Vec<Field<'a>> {
    let mut backends = vec![spec.get("defaultBackend")];
    for rule in spec.get("rules").items() {
        backends.extend(
            rule.get("http")
                .get("paths")
                .items()
                .map(|it| it.get("backend")),
        );
    }
    let old = backends
        .iter()
        .flat_map(|it| ["serviceName", "servicePort"].map(|key| it.get(key)));
    [spec.get("backend")].into_iter().chain(old).collect()
}
