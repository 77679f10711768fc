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
use crate::source::{FileOrigin, Manifest, ManifestType, SourceKind, paths};
use crate::yaml::Path;

pub(super) fn all<'a>(input: &Input<'a>, settings: &Settings) -> Vec<PlannedFinding<'a>> {
    let mut findings = Vec::new();
    for manifest in &input.inventory.manifests {
        let object = &manifest.object;
        let found = match manifest.used_as {
            ManifestType::Object => misspelt_kind(object).or_else(|| impossible_group(object)),
            ManifestType::Other => missing_api_version(object),
            _ => None,
        };
        if let Some((field, defect)) = found
            && is_in_manifest_file(manifest, input)
            && !settings.skips(INPUT, Some(object))
        {
            findings.push(PlannedFinding {
                field: Some(ManifestField::new(object.manifest, Path::of(field))),
                ..PlannedFinding::new(defect, input)
            });
        }
    }
    findings
}

/// Whether the user gave the manifest to be checked. Helm values may hold a part of an object.
fn is_in_manifest_file(manifest: &Manifest, input: &Input) -> bool {
    let file = &input.inventory[manifest.file];
    let is_values = paths::split(&file.path).1.contains("values");
    let is_given = matches!(
        input.inventory.sources[manifest.location.source].kind,
        SourceKind::Piped | SourceKind::ResourceList | SourceKind::Disk { .. }
    );
    is_given
        && file.origin != FileOrigin::Context
        && !(is_values && manifest.used_as == ManifestType::Other)
}

/// The field that is wrong, and the warning.
type NearMiss<'a> = (&'static str, Defect<'a>);

fn missing_api_version<'a>(object: &Object) -> Option<NearMiss<'a>> {
    let local = object.annotation("config.kubernetes.io/local-config");
    let is_local = local.is_some_and(|it| it != "false");
    // An item of a typed list gets its `apiVersion` from the list, and then has a `gvk`.
    let has_version = object.node.get("apiVersion").as_str().is_some();
    if has_version || !object.gvk.kind.is_empty() || object.name.is_empty() || is_local {
        return None;
    }
    let kind = Builtin::of_kind(object.node.get("kind").as_str()?)
        .next()?
        .kind;
    let problem = format!(
        "{kind}/{} has no `apiVersion`, and was not checked.",
        object.name
    );
    let defect = Defect::new(input_code::API_VERSION_MISSING, problem)
        .consequence("kubectl will refuse the manifest with \"apiVersion not set\".")
        .help("Add the `apiVersion`.");
    Some(("kind", defect))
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
