//! Findings that are no rule's: on the settings, and on what the input does not show.

use std::sync::OnceLock;

use super::planned_finding::{PlannedFinding, build_command};
use super::policy::{self, INPUT, SKIP};
use crate::finding::{Finding, Location, Severity, Status};
use crate::input::{Input, ManifestField, UnresolvedPatch};
use crate::k8s::Object;
use crate::kustomize::UnresolvedReason;
use crate::rules::Defect;
use crate::settings::{FixedIds, Platform, Settings};
use crate::suggest;
use crate::yaml::Path;

pub(super) fn all<'a>(
    input: &Input,
    objects: &[&'a Object<'a>],
    settings: &Settings,
) -> Vec<PlannedFinding<'a>> {
    let defects = unused_selectors(objects, settings)
        .into_iter()
        .chain(idle_annotations(objects))
        .chain(idle_fixed_ids(settings));
    let on_settings = defects.map(|defect| PlannedFinding::new("settings", defect, input));
    let unresolved_patches = input.unresolved_patches.iter();
    let unresolved_patches =
        unresolved_patches.filter(|it| !policy::skips(INPUT, input.written(it.manifest), settings));
    let templates = objects.iter().filter_map(|it| unread_template(it));
    let templates = templates.filter(|it| !policy::skips(INPUT, it.object, settings));
    on_settings
        .chain(templates.map(|defect| PlannedFinding::new(INPUT, defect, input)))
        .chain(unresolved_patches.map(|it| unknown_result(it, input)))
        .collect()
}

/// A host's finding on files that it did not hand to the engine, unless `skip` has `input`.
pub fn on_files(defect: Defect, file: Option<&str>, settings: &Settings) -> Option<Finding> {
    let location = file.map(|file| Location {
        object: None,
        field: String::new(),
        file: Some(file.to_owned()),
        index: None,
        excerpt: None,
    });
    let finding = Finding {
        rule: INPUT,
        unrepaired_severity: defect.severity,
        status: Status::Reported,
        explanation: defect.explanation,
        blocked_by: None,
        location,
        message: OnceLock::new(),
    };
    (!policy::skips(INPUT, None, settings)).then_some(finding)
}

fn unused_selectors<'a>(objects: &[&Object], settings: &Settings) -> Vec<Defect<'a>> {
    let mut defects = Vec::new();
    for (setting, selectors) in [
        ("reportOnly", &settings.report_only),
        ("skip", &settings.skip),
    ] {
        for selector in selectors {
            let mut candidates = [None].into_iter().chain(objects.iter().copied().map(Some));
            if !candidates.any(|object| selector.matches_object(object)) {
                let problem = format!("{setting}: `{selector}` matches no object here.");
                defects.push(Defect::new("idle-selector", problem).severity(Severity::Info));
            }
        }
    }
    defects
}

fn idle_annotations<'a>(objects: &[&'a Object<'a>]) -> Vec<Defect<'a>> {
    let rules = policy::rule_names();
    let mut defects = Vec::new();
    for object in objects {
        for name in object
            .list(SKIP)
            .filter(|it| *it != "*" && !rules.contains(it))
        {
            let reason = suggest::unknown("rule", name, rules.iter().copied());
            let defect = Defect::new("idle-annotation", format!("This skips nothing: {reason}."));
            defects.push(defect.at(object, Path::of("metadata.annotations").key(SKIP)));
        }
    }
    defects
}

fn idle_fixed_ids<'a>(settings: &Settings) -> Option<Defect<'a>> {
    let is_idle =
        settings.fixed_ids != FixedIds::Report && settings.platform != Some(Platform::OpenShift);
    let problem = "`fixedIds` has no effect without `platform: openshift`.";
    is_idle.then(|| Defect::new("idle-setting", problem).severity(Severity::Info))
}

fn unread_template<'a>(object: &'a Object<'a>) -> Option<Defect<'a>> {
    let is_template =
        object.gvk.kind == "Template" && matches!(&*object.gvk.group, "template.openshift.io" | "");
    if !is_template || object.node.get("objects").items().next().is_none() {
        return None;
    }
    let problem = "The objects in an OpenShift Template are not checked.";
    let defect = Defect::new("template-objects-not-read", problem)
        .at(object, Path::of("objects"))
        .severity(Severity::Info);
    Some(defect.help("Pipe `oc process --local -o yaml -f FILE` into krm-mend."))
}

fn unknown_result<'a>(unresolved: &UnresolvedPatch, input: &Input) -> PlannedFinding<'a> {
    let defect = match &unresolved.reason {
        UnresolvedReason::Patch(path) => Defect::new(
            "patch-not-read",
            "Only .yaml, .yml and .json files are read, and it may change a webhook.",
        )
        .detail(format!("This lists the patch {path}.")),
        UnresolvedReason::Change(file) => Defect::new(
            "patch-not-followed",
            "What that gives cannot be known from the files, so it is not checked.",
        )
        .detail(format!(
            "{file} changes its webhook or its `preserveUnknownFields`."
        )),
        UnresolvedReason::Object => Defect::new(
            "patch-without-object",
            "This patch is for a CRD or a webhook configuration that is not among the files, as \
             with a remote base, so it is not checked.",
        ),
    };
    let defect = defect.help(format!("Run `{}`.", build_command(&unresolved.folder)));
    PlannedFinding {
        site: Some(ManifestField {
            manifest: unresolved.manifest,
            path: Path::default(),
        }),
        ..PlannedFinding::new(INPUT, defect, input)
    }
}
