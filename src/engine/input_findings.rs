//! Findings that belong to no rule: a setting that has no effect, and input that was not checked.

use super::planned_finding::PlannedFinding;
use super::settings::{INPUT, rule_names};
use crate::finding::{Code, Finding, Location, Severity, Status, codes};
use crate::input::{Input, ManifestField, UnresolvedPatch, UnresolvedReason};
use crate::k8s::{Builtin, NEWEST, Object};
use crate::rules::Defect;
use crate::settings::{FixedIds, PodSecurityPolicies, SKIP_ANNOTATION, Settings};
use crate::suggest;
use crate::yaml::Path;

pub use code as input_code;

codes!("input":
    API_VERSION_MISSING = "api-version-missing",
    CHART_NOT_RENDERED = "chart-not-rendered",
    CHART_SKIPPED = "chart-passed-over",
    CLUSTER_NOT_READ = "cluster-not-read",
    CONFIG_NOT_USED = "config-not-used",
    DIFF_LEFT_OUT = "diff-left-out",
    FILE_EXCLUDED = "file-excluded",
    FILE_LEFT_EMPTY = "file-left-empty",
    FILE_NOT_RENDERED = "file-not-rendered",
    GROUP_MISSPELT = "group-misspelt",
    HARD_LINK_SPLIT = "hard-link-split",
    KIND_MISSPELT = "kind-misspelt",
    KUSTOMIZATION_NOT_READ = "kustomization-not-read",
    LINK_BROKEN = "link-broken",
    LINK_OUT_OF_FOLDER = "link-out-of-folder",
    NOT_BUILT = "not-built",
    NOTHING_CHECKED = "nothing-checked",
    PATCH_NOT_FOLLOWED = "patch-not-followed",
    PATCH_NOT_READ = "patch-not-read",
    PATCH_WITHOUT_OBJECT = "patch-without-object",
    READ_ONLY_FILE = "read-only-file",
    RESOURCE_NOT_READ = "resource-not-read",
    SUBFOLDER_NOT_RENDERED = "subfolder-not-rendered",
    TEMPLATE_OBJECTS_NOT_READ = "template-objects-not-read",
    TEMPLATE_SKIPPED = "template-passed-over",
);

mod on_settings {
    crate::finding::codes!("settings":
        IDLE_ANNOTATION = "idle-annotation",
        IDLE_SELECTOR = "idle-selector",
        IDLE_SETTING = "idle-setting",
        VERSION_NOT_GIVEN = "version-not-given",
        VERSION_TOO_NEW = "version-too-new",
    );
}
use on_settings::code as settings_code;

/// The codes of `input` and of `settings`.
pub const INPUT_CODES: [&[Code]; 2] = [code::ALL, settings_code::ALL];

pub(super) fn all<'a>(
    input: &Input<'a>,
    objects: &[&'a Object<'a>],
    settings: &Settings,
) -> Vec<PlannedFinding<'a>> {
    let templates = objects.iter().filter(|it| !settings.skips(INPUT, Some(it)));
    let defects = unused_selectors(objects, settings)
        .into_iter()
        .chain(unknown_rules_in_annotations(objects))
        .chain(unused_fixed_ids(settings))
        .chain(unused_pod_security(settings))
        .chain(unused_policy_drop(settings))
        .chain(version_too_new(settings))
        .chain(refused_reads(settings))
        .chain(templates.filter_map(|it| unread_template(it)));
    let patches = input.unresolved_patches().iter();
    let patches = patches.filter(|it| !settings.skips(INPUT, input.written_object(it.manifest)));
    let findings = defects.map(|defect| PlannedFinding::new(defect, input));
    findings
        .chain(patches.map(|it| unresolved_patch(it, input, settings)))
        .collect()
}

/// A finding about a file that the engine was not given. `None` if the user skips `input`.
pub fn finding_on_file(defect: Defect, file: Option<&str>, settings: &Settings) -> Option<Finding> {
    let location = file.map(|file| Location {
        file: Some(file.to_owned()),
        ..Location::default()
    });
    let finding = Finding::new(
        defect.severity,
        Status::Reported,
        defect.explanation,
        location,
    );
    (!settings.skips(INPUT, None)).then_some(finding)
}

/// A warning for each read that the live cluster has refused.
pub fn refused_reads<'a>(settings: &Settings) -> Vec<Defect<'a>> {
    let Some(live) = settings.cluster.live() else {
        return Vec::new();
    };
    let refusals = live.refusals.iter().map(|refusal| {
        let (context, what) = (&live.context, refusal.what);
        let problem = format!("The cluster of the context {context} did not show {what}.");
        Defect::new(code::CLUSTER_NOT_READ, problem)
            .detail(format!(
                "The reason: {}.",
                refusal.reason.trim_end_matches('.')
            ))
            .consequence(refusal.consequence)
    });
    refusals.filter(|_| !settings.skips(INPUT, None)).collect()
}

fn unused_selectors<'a>(objects: &[&Object], settings: &Settings) -> Vec<Defect<'a>> {
    let mut defects = Vec::new();
    for (name, selectors) in [
        ("reportOnly", &settings.report_only),
        ("skip", &settings.skip),
    ] {
        for selector in selectors {
            let mut candidates = [None].into_iter().chain(objects.iter().copied().map(Some));
            if !candidates.any(|object| selector.matches_object(object)) {
                let given = settings.with_value(name, &selector.to_string());
                let problem = format!("{given} matches no object in the input, and has no effect.");
                defects.push(
                    Defect::new(settings_code::IDLE_SELECTOR, problem).severity(Severity::Info),
                );
            }
        }
    }
    defects
}

fn unknown_rules_in_annotations<'a>(objects: &[&'a Object<'a>]) -> Vec<Defect<'a>> {
    let rules = rule_names();
    let mut defects = Vec::new();
    for object in objects {
        for name in object
            .list(SKIP_ANNOTATION)
            .filter(|it| *it != "*" && !rules.contains(it))
        {
            let unknown = suggest::unknown("rule", name, rules.iter().copied());
            let problem = format!("The annotation skips nothing: {unknown}.");
            let field = Path::of("metadata.annotations").key(SKIP_ANNOTATION);
            defects.push(Defect::new(settings_code::IDLE_ANNOTATION, problem).at(object, field));
        }
    }
    defects
}

fn unused_fixed_ids<'a>(settings: &Settings) -> Option<Defect<'a>> {
    (settings.fixed_ids != FixedIds::Report && !settings.cluster.is_openshift()).then(|| {
        let (name, platform) = (
            settings.name("fixedIds"),
            settings.with_value("platform", "openshift"),
        );
        let problem = format!("{name} has no effect without {platform}.");
        Defect::new(settings_code::IDLE_SETTING, problem).severity(Severity::Info)
    })
}

fn unused_pod_security<'a>(settings: &Settings) -> Option<Defect<'a>> {
    let level = settings.name("podSecurity");
    let problem = match settings.pod_security {
        Some(_) if settings.cluster.is_openshift() => {
            format!(
                "{level} has no effect on OpenShift, which fills in a pod's unset fields itself."
            )
        }
        None if settings.assume_non_root => {
            format!(
                "{} has no effect without {level}.",
                settings.name("assumeNonRoot")
            )
        }
        _ => return None,
    };
    Some(Defect::new(settings_code::IDLE_SETTING, problem).severity(Severity::Info))
}

fn unused_policy_drop<'a>(settings: &Settings) -> Option<Defect<'a>> {
    let drops = settings.pod_security_policies == PodSecurityPolicies::Drop;
    (drops && !settings.cluster.is_at_least(25)).then(|| {
        let problem = format!(
            "{} has no effect unless {} is 1.25 or later.",
            settings.name("podSecurityPolicies"),
            settings.name("kubernetesVersion")
        );
        Defect::new(settings_code::IDLE_SETTING, problem).severity(Severity::Info)
    })
}

fn version_too_new<'a>(settings: &Settings) -> Option<Defect<'a>> {
    let version = settings.cluster.version.filter(|it| *it > NEWEST)?;
    let problem = format!(
        "krm-mend knows the API versions of Kubernetes up to {NEWEST}, and cannot tell what {version} has added or removed since."
    );
    Some(Defect::new(settings_code::VERSION_TOO_NEW, problem).severity(Severity::Info))
}

/// Without this note, `check` would call a manifest clean that no current cluster accepts.
pub(super) fn version_not_given<'a>(
    input: &Input<'a>,
    objects: &[&Object],
    settings: &Settings,
) -> Option<PlannedFinding<'a>> {
    let unchecked = objects.iter().filter(|it| {
        settings.cluster.version.is_none() && !settings.skips("removed-api", Some(it))
    });
    let (removed_in, object) = unchecked
        .filter_map(|it| Some((Builtin::removal(&it.gvk)?, it)))
        .min_by_key(|it| it.0)?;
    let (api, flag) = (object.gvk.api_version(), settings.name("kubernetesVersion"));
    let defect = Defect::new(
        settings_code::VERSION_NOT_GIVEN,
        "API versions were not checked.",
    )
    .detail(format!(
        "{object} is {api}, which Kubernetes {removed_in} removed."
    ))
    .help(format!("Add {flag} with your cluster's version."));
    Some(PlannedFinding::new(defect.severity(Severity::Info), input))
}

fn unread_template<'a>(object: &'a Object<'a>) -> Option<Defect<'a>> {
    let is_template =
        object.gvk.kind == "Template" && matches!(&*object.gvk.group, "template.openshift.io" | "");
    if !is_template || object.node.get("objects").items().next().is_none() {
        return None;
    }
    let problem = "The objects inside an OpenShift Template are not checked.";
    let defect = Defect::new(code::TEMPLATE_OBJECTS_NOT_READ, problem)
        .at(object, Path::of("objects"))
        .severity(Severity::Info);
    Some(defect.help("Pipe `oc process --local -o yaml -f FILE` into krm-mend."))
}

fn unresolved_patch<'a>(
    patch: &UnresolvedPatch,
    input: &Input<'a>,
    settings: &Settings,
) -> PlannedFinding<'a> {
    let mut defect = match &patch.reason {
        UnresolvedReason::UnreadPatch(file) => Defect::new(
            code::PATCH_NOT_READ,
            format!(
                "The patch {file} was not checked, because only .yaml, .yml and .json files are \
                 read. It may change a webhook."
            ),
        ),
        UnresolvedReason::UnmergedChange(file) => Defect::new(
            code::PATCH_NOT_FOLLOWED,
            format!(
                "{} changes a webhook or `preserveUnknownFields` in a way that only kustomize can \
                 work out, so the result was not checked.",
                input.inventory[*file].name
            ),
        ),
        UnresolvedReason::MissingObject => Defect::new(
            code::PATCH_WITHOUT_OBJECT,
            "The patch was not checked, because its CRD or webhook configuration is not among the \
             files. That happens with a remote base.",
        ),
    };
    defect.explanation.help = patch
        .command
        .as_ref()
        .map(|it| format!("Run `{it} | {}`.", settings.command("check")));
    PlannedFinding {
        field: Some(ManifestField::new(patch.manifest, Path::default())),
        ..PlannedFinding::new(defect, input)
    }
}
