//! The rule `pod-security`: reports the workloads whose pods Pod Security Admission will refuse, and
//! on request fills in the unset fields that the level `restricted` requires.
//!
//! The server checks only Pods. So a Deployment is applied with exit code 0, and its ReplicaSet then
//! fails to create a pod. The checks themselves are in [`crate::k8s::pod_security`].

mod additions;
mod error_patterns;
mod namespaces;

use itertools::Itertools;

use super::defect::Defect;
use super::rule::{Check, Context, Rule, Stage};
use crate::finding::{Code, Severity, codes};
use crate::k8s::pod_security::{Level, Policy, Violation};
use crate::k8s::{Environment, Kind, PodTemplate};
use crate::kustomize::Precondition;
use crate::text::and_list;
use crate::yaml::Path;
use additions::Additions;
use namespaces::Namespaces;

pub const RULE: Rule = Rule {
    name: "pod-security",
    summary: "Says why Pod Security Admission will refuse a pod, and fills in unset fields on request",
    page: include_str!("../../../docs/rules/pod-security.md"),
    codes: code::ALL,
    // The verdict must be on the pod as the other repairs leave it.
    checks: &[(Stage::AfterRepair, Check::Environment(check))],
    error_patterns: error_patterns::ALL,
};

codes!("pod-security":
    FIELDS_UNSET = "fields-unset",
    LABEL_INVALID = "label-invalid",
    USER_UNKNOWN = "user-unknown",
    VALUE_FORBIDDEN = "value-forbidden",
);

/// The admission plugin is on by default from Kubernetes 1.23. Before, the labels do nothing.
const ADMISSION_SINCE: u16 = 23;

fn check<'a>(cx: &Context<'a>, environment: &Environment<'a>) -> Vec<Defect<'a>> {
    let is_asked = cx.settings.pod_security.is_some();
    if cx.cluster.is_openshift() || (!is_asked && cx.cluster.is_before(ADMISSION_SINCE)) {
        return Vec::new();
    }
    let namespaces = Namespaces::new(cx, environment);
    let mut defects = namespaces::invalid_labels(environment);
    if is_asked || namespaces.has_labels() {
        let templates = environment.own_objects().flat_map(PodTemplate::all_in);
        defects.extend(templates.filter_map(|template| {
            let refusal = Refusal::of(cx, &template, namespaces.policy_of(template.object)?)?;
            Some(refusal.into_defect(cx, &namespaces))
        }));
    }
    // A label alone must not fail an install that an earlier krm-mend let through.
    let severity = Severity::error_if(is_asked);
    defects
        .into_iter()
        .map(|it| it.severity(severity))
        .collect()
}

/// A pod template that its namespace's policy refuses.
struct Refusal<'t, 'a> {
    template: &'t PodTemplate<'a>,
    policy: Policy,
    /// Never empty.
    violations: Vec<Violation<'a>>,
    is_live: bool,
}

impl<'t, 'a> Refusal<'t, 'a> {
    fn of(cx: &Context, template: &'t PodTemplate<'a>, policy: Policy) -> Option<Self> {
        let violations = policy.violations(template);
        (!violations.is_empty()).then_some(Self {
            template,
            policy,
            violations,
            is_live: cx.is_live(template.object),
        })
    }

    fn into_defect(self, cx: &Context, namespaces: &Namespaces) -> Defect<'a> {
        let settings = cx.settings;
        if let Some(forbidden) = self.violations.iter().find(|it| !it.is_omission()) {
            let help =
                "No addition helps. Change the workload, or use a namespace with that level.";
            return self
                .in_full(code::VALUE_FORBIDDEN, &forbidden.field.path)
                .help(help);
        }
        let additions = match Additions::plan(self.template, &self.violations) {
            Ok(additions) => additions,
            Err(conflict) => {
                return self
                    .in_full(code::VALUE_FORBIDDEN, &conflict.field)
                    .help(conflict.advice);
            }
        };
        let enforce = settings.with_value("podSecurity", "restricted");
        let unknown = additions.containers_with_unknown_user();
        if !unknown.is_empty() && !settings.assume_non_root {
            let mut needed = vec![settings.turned_on("assumeNonRoot")];
            if settings.pod_security.is_none() {
                needed.insert(0, enforce);
            }
            let help = format!(
                "Nothing shows that the user of {} is not root. Set `runAsUser`, or if each image's \
                 USER is a number above 0, add {}.",
                and_list(&unknown),
                and_list(&needed)
            );
            return self
                .in_full(code::USER_UNKNOWN, additions.main_field())
                .help(help);
        }
        if settings.pod_security.is_none() {
            let help = format!("Add {enforce} to fill in the unset fields.");
            return self
                .in_full(code::FIELDS_UNSET, additions.main_field())
                .help(help);
        }

        let mut repair = additions.repair();
        // Without a build, a patch may add a container, and an overlay may use a laxer namespace.
        repair.preconditions.push(Precondition::Unpatched);
        let laxer = namespaces.below(Level::Restricted).map(str::to_owned);
        repair
            .preconditions
            .extend(laxer.map(Precondition::NotInNamespace));
        let reasons = self.violations.iter().map(|it| it.reason).join(", ");
        let defect = self.defect(code::FIELDS_UNSET, additions.main_field(), &reasons);
        defect.repair(repair).caveat(additions.caveat())
    }

    /// A defect that quotes all that the server will say.
    fn in_full(&self, code: Code, field: &Path) -> Defect<'a> {
        self.defect(code, field, &self.violations.iter().join(", "))
    }

    fn defect(&self, code: Code, field: &Path, checks: &str) -> Defect<'a> {
        let Self {
            template, policy, ..
        } = self;
        let detail = if template.object.is(Kind::ClusterServiceVersion) {
            format!("Failed checks of Deployment {}: {checks}.", template.name)
        } else {
            format!("Failed checks: {checks}.")
        };
        let result = match template.kind {
            _ if self.is_live => "A pod that is running stays, but no new one is created.",
            Kind::Pod => "The apply fails.",
            _ => "No pod is created.",
        };
        let level = policy.strictest_level_for(template);
        Defect::new(code, format!("The pod violates PodSecurity \"{policy}\"."))
            .at(template.object, field.clone())
            .detail(detail)
            .consequence(format!(
                "{result} The strictest level that admits the pod is {level}."
            ))
    }
}
