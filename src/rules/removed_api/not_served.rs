//! With a live cluster, reports the objects of a kind that it does not serve and the input does not
//! define: a custom resource whose CRD is nowhere, or a built-in API that is turned off.

use itertools::Itertools;

use super::code;
use crate::finding::Severity;
use crate::input::Readiness;
use crate::k8s::{Builtin, Environment, Object};
use crate::rules::api_migration::unserved_error;
use crate::rules::defect::Defect;
use crate::rules::rule::Context;
use crate::rules::undefined_kinds;
use crate::text::join_truncated;

/// Tells Argo CD that something else creates the object's CRD during the sync.
const CRD_COMES_LATER: &str = "SkipDryRunOnMissingResource=true";

pub(super) fn check<'a>(cx: &Context<'a>, environments: &[Environment<'a>]) -> Vec<Defect<'a>> {
    if cx.cluster.live().is_none() {
        return Vec::new();
    }
    let is_refused = |it: &&Object| {
        // The other check has what no cluster of this version serves.
        cx.cluster.serves(&it.gvk) == Some(false)
            && cx.cluster.unserved(&it.gvk).is_none()
            && !it.gvk.version.contains('$')
    };
    let refused = undefined_kinds::objects(environments).filter(is_refused);
    let refused = refused.unique_by(|it| it.id);
    refused.map(|it| defect(cx, it)).collect()
}

fn defect<'a>(cx: &Context, object: &'a Object<'a>) -> Defect<'a> {
    let (group, kind) = (&*object.gvk.group, &*object.gvk.kind);
    let apis = cx.cluster.live().and_then(|it| it.apis.as_ref());
    let others = apis.iter().flat_map(|it| it.with_kind(group, kind));
    let others = join_truncated(others.map(|(api_version, _)| api_version));
    let (code, help) = match (Builtin::is_group(group), &*others) {
        (true, "") if group.ends_with(".openshift.io") && !cx.cluster.is_openshift() => (
            code::API_NOT_ENABLED,
            "Only OpenShift has this API. Leave the object out.".to_owned(),
        ),
        (true, "") => (
            code::API_NOT_ENABLED,
            "Have the cluster's administrator turn the API on, or leave the object out.".to_owned(),
        ),
        (false, "") => (
            code::CRD_NOT_FOUND,
            "These files have no CRD for the kind either. Install that CRD first, or leave the \
             object out."
                .to_owned(),
        ),
        (is_builtin, others) => (
            if is_builtin {
                code::API_NOT_ENABLED
            } else {
                code::CRD_NOT_FOUND
            },
            format!("Rewrite the object for a version that is served: {others}."),
        ),
    };
    let api_version = object.gvk.api_version();
    let problem = format!("The cluster does not serve {kind} in {api_version}.");
    let may_not_be_applied = matches!(
        cx.readiness(object),
        Readiness::Unlisted | Readiness::NamedLikePatch | Readiness::YttTemplate
    );
    let mut sync_options = object.list("argocd.argoproj.io/sync-options");
    let is_certain = !may_not_be_applied && !sync_options.contains(&CRD_COMES_LATER);
    unserved_error(code, object, problem)
        .severity(Severity::error_if(is_certain))
        .help(help)
}
