//! Lists, in one note, the custom kinds whose CRDs are not in the input. Without a live cluster we
//! cannot tell whether the target has them, but if it does not, the apply fails halfway.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::code;
use crate::finding::Severity;
use crate::k8s::{Builtin, Environment, Object};
use crate::rules::defect::Defect;
use crate::rules::rule::Context;
use crate::rules::undefined_kinds;
use crate::text::join_truncated;
use crate::yaml::Path;

pub(super) fn check<'a>(cx: &Context, environments: &[Environment<'a>]) -> Vec<Defect<'a>> {
    let may_lack_crd = |object: &&'a Object<'a>| {
        !Builtin::is_group(&object.gvk.group)
            && cx.cluster.serves(&object.gvk).is_none()
            && !cx.is_live(object)
            && !cx.settings.skips(cx.rule, Some(object))
    };
    let objects = undefined_kinds::objects(environments);
    let objects = objects.filter(may_lack_crd).collect_vec();
    let Some(first) = objects.first() else {
        return Vec::new();
    };
    let kinds: BTreeSet<_> = objects
        .iter()
        .map(|it| format!("{}.{}", it.gvk.kind, it.gvk.group))
        .collect();
    let defect = Defect::new(code::CRDS_NEEDED, "Some kinds have no CRD in these files.")
        .at(first, Path::of("kind"))
        .severity(Severity::Info);
    vec![defect.help(format!(
        "The cluster must already have {}.",
        join_truncated(kinds)
    ))]
}
