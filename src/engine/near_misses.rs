//! Warns of a manifest that is meant as a built-in object, but has a mistake in `apiVersion` or
//! `kind`.
//!
//! No rule looks at `kind: ingress`, or at a Deployment in `extension/v1beta1` or with no
//! `apiVersion`. Without a warning, such a manifest would pass as clean until it is applied.

use super::input_findings::input_code;
use super::planned_finding::PlannedFinding;
use super::settings::INPUT;
use crate::input::{Input, ManifestField};
use crate::k8s::{Builtin, Object};
use crate::rules::Defect;
use crate::settings::Settings;
use crate::source::ManifestType;
use crate::yaml::Path;

pub(super) fn all<'a>(input: &Input<'a>, settings: &Settings) -> Vec<PlannedFinding<'a>> {
    let manifests = input.inventory.manifests.iter();
    let objects =
        manifests.filter(|it| it.used_as == ManifestType::Object && input.inventory.is_given(it));
    let misspelt = objects.map(|it| &it.object).filter_map(|object| {
        Some((
            object,
            misspelt_kind(object).or_else(|| impossible_group(object))?,
        ))
    });
    let untyped = input.untyped.iter().map(|it| (it, missing_api_version(it)));
    let found = misspelt.chain(untyped);
    let found = found.filter(|(object, _)| !settings.skips(INPUT, Some(object)));
    let findings = found.map(|(object, (field, defect))| PlannedFinding {
        field: Some(ManifestField::new(object.manifest, Path::of(field))),
        ..PlannedFinding::new(defect, input)
    });
    findings.collect()
}

/// The field that is wrong, and the warning.
type NearMiss<'a> = (&'static str, Defect<'a>);

fn missing_api_version<'a>(object: &Object) -> NearMiss<'a> {
    let (kind, name) = (&object.gvk.kind, object.name);
    let problem = format!("{kind}/{name} has no `apiVersion`, and was not checked.");
    let defect = Defect::new(input_code::API_VERSION_MISSING, problem)
        .consequence("kubectl will refuse the manifest with \"apiVersion not set\".")
        .help("Add the `apiVersion`.");
    ("kind", defect)
}

fn misspelt_kind<'a>(object: &Object) -> Option<NearMiss<'a>> {
    let (group, kind) = (&*object.gvk.group, &*object.gvk.kind);
    let is_custom = group.contains('.') && !Builtin::is_group(group);
    if is_custom || object.name.is_empty() || Builtin::of_kind(kind).next().is_some() {
        return None;
    }
    let mut builtins = Builtin::all().iter();
    let meant = builtins.find(|it| it.kind.eq_ignore_ascii_case(kind))?.kind;
    let problem =
        format!("The kind `{kind}` is in the wrong letter case, so the object was not checked.");
    let defect = Defect::new(input_code::KIND_MISSPELT, problem)
        .consequence("kubectl will refuse the object with \"no matches for kind\".")
        .help(format!("Write `kind: {meant}`."));
    Some(("kind", defect))
}

/// A CRD's group must have a dot, so only Kubernetes' own groups have none.
fn impossible_group<'a>(object: &Object) -> Option<NearMiss<'a>> {
    let (group, kind) = (&*object.gvk.group, &*object.gvk.kind);
    // Any other character is a dot, or a part of a variable such as `${GROUP}`.
    let is_word = group.bytes().all(|it| it.is_ascii_alphanumeric());
    if !is_word || object.name.is_empty() || Builtin::is_versioned_group(group) {
        return None;
    }
    let current = Builtin::of_kind(kind).find_map(|builtin| {
        let version = builtin
            .versions
            .iter()
            .rfind(|it| it.removed_in.is_none())?;
        Some(format!("{}/{}", builtin.group, version.version))
    });
    Builtin::of_kind(kind).next()?;
    let help = match current {
        Some(current) => format!(
            "Correct the `apiVersion`. The current one of {kind} is {}.",
            current.trim_start_matches('/')
        ),
        None => "Correct the `apiVersion`.".to_owned(),
    };
    let problem = format!("No cluster has the API group `{group}`, so the object was not checked.");
    let defect = Defect::new(input_code::GROUP_MISSPELT, problem)
        .consequence("kubectl will refuse the object with \"no matches for kind\".");
    Some(("apiVersion", defect.help(help)))
}
