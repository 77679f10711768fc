//! In the output of `kubectl get -o yaml`, finds the objects whose source needs a migration.
//!
//! A server prints every object in the API version that is asked for, so such a dump never has a
//! removed one. But `kubectl apply` keeps a copy of what was applied, with its `apiVersion`.

use kube_core::GroupVersion;
use serde::Deserialize;

use super::{cert_manager, code};
use crate::k8s::names::LAST_APPLIED;
use crate::k8s::{Builtin, Object};
use crate::rules::defect::Defect;
use crate::rules::rule::Context;
use crate::yaml::Path;

/// The rest of the copy may be Secret data, and is not read.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Applied {
    api_version: String,
}

pub(super) fn check<'a>(cx: &Context, object: &'a Object<'a>) -> Vec<Defect<'a>> {
    Vec::from_iter(applied_as_removed(cx, object))
}

fn applied_as_removed<'a>(cx: &Context, object: &'a Object<'a>) -> Option<Defect<'a>> {
    let copy = object
        .annotation(LAST_APPLIED)
        .filter(|_| cx.is_live(object))?;
    let Applied { api_version } = serde_json::from_str(copy).ok()?;
    let gvk = api_version.parse::<GroupVersion>().ok()?;
    let gvk = gvk.with_kind(&object.gvk.kind);
    let release = match Builtin::removal(&gvk) {
        Some(removed_in) if cx.cluster.version.is_some_and(|it| it < removed_in) => return None,
        Some(removed_in) => format!("Kubernetes {removed_in}"),
        None if cert_manager::is_removed_version(&gvk) => "cert-manager 1.6".to_owned(),
        None => return None,
    };
    let problem = format!("The object was last applied as {api_version}, which {release} removed.");
    let defect = Defect::new(code::APPLIED_AS_REMOVED, problem)
        .at(object, Path::of("metadata.annotations").key(LAST_APPLIED))
        .consequence("The object stays, but its manifest can no longer be applied from then on.");
    Some(
        defect
            .help("Run `krm-mend fix` with `--kubernetes-version` on that manifest, and apply it."),
    )
}
