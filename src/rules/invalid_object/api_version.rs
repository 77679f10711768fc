//! Adds a missing `apiVersion`, where the manifest can only be of one built-in kind.
//!
//! The kind alone does not show that: operators define kinds named Service, Role and Secret too. So
//! the manifest must also have exactly the fields of the built-in kind. Any other manifest without
//! an `apiVersion` keeps the warning that the engine gives.

use itertools::Itertools;

use super::repairs::MissingSelector;
use super::{code, target};
use crate::finding::{Severity, Verb};
use crate::input::Readiness;
use crate::k8s::{Builtin, Crd, Environment, Object};
use crate::rules::defect::{Defect, Repair};
use crate::rules::rule::Context;
use crate::validation::openapi::{self, CrdSchemas};
use crate::validation::validate;
use crate::yaml::{Edit, Path};

pub(super) fn check<'a>(
    cx: &Context<'a>,
    environments: &[Environment<'a>],
    object: &'a Object<'a>,
) -> Option<Defect<'a>> {
    let (version, kind) = (target(cx)?, &*object.gvk.kind);
    let served = Builtin::of_kind(kind).filter_map(|it| cx.cluster.newest_of(it));
    // `extensions` only has other names for kinds that have since moved.
    let gvk = served.filter(|it| it.group != "extensions");
    let api_version = gvk.exactly_one().ok()?.api_version();

    let typed = Object::new(object.manifest, object.node, &api_version, kind);
    let report = openapi::decode(&typed, version, CrdSchemas::Skip)?;
    let fits =
        report.unknown_fields.is_empty() && report.errors.iter().all(|it| it.intended.is_some());
    let objects = environments.iter().flat_map(Environment::objects);
    let mut crds = objects.filter_map(Crd::new);
    let is_custom = crds.any(|it| it.spec.get("names").get("kind").as_str() == Some(kind));
    let is_final = matches!(cx.readiness(object), Readiness::Piped | Readiness::Stored);
    let is_complete = || {
        let errors = validate(&typed, version);
        let selectors = MissingSelector::all_in(&typed);
        !selectors.is_empty() || !errors.iter().any(|it| it.is_incomplete)
    };
    if !fits || is_custom || !is_final || !is_complete() {
        return None;
    }

    let (field, what) = (
        Path::of("apiVersion"),
        format!("`apiVersion: {api_version}`"),
    );
    let repair = Repair::new(Verb::Add, what, [Edit::set(field.clone(), api_version)]);
    let defect = Defect::new(
        code::MISSING_API_VERSION,
        "The manifest has no `apiVersion`.",
    )
    .at(object, field)
    .consequence("kubectl refuses the manifest with \"apiVersion not set\".");
    Some(defect.severity(Severity::Error).repair(repair))
}
