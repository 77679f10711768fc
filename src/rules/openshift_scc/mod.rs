//! The rule `openshift-scc`: reports the workloads whose pods OpenShift will refuse, and on request
//! removes their fixed user and group IDs.
//!
//! OpenShift admits a pod only if one security context constraint (SCC) of the pod's ServiceAccount
//! allows everything that the pod asks for. The default SCC, restricted-v2, refuses even
//! `runAsUser: 65532`, because each namespace has its own range of IDs. The Deployment is then
//! applied without an error, and no pod appears. This file repeats OpenShift's decision.

mod constraints;
mod error_patterns;
mod grants;
mod project;
mod refusal;
mod removal;
mod requested;

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;

use super::defect::Defect;
use super::rule::{Check, Context, Rule, Stage};
use crate::finding::codes;
use crate::k8s::rbac::RbacGraph;
use crate::k8s::{Environment, Object, PodTemplate};
use crate::kustomize::Precondition;
use crate::settings::FixedIds;
use constraints::Scc;
use grants::SccGrants;
use project::Project;
use refusal::PodRefusal;

pub const RULE: Rule = Rule {
    name: "openshift-scc",
    summary: "Says why OpenShift will refuse a pod, and removes fixed IDs on request",
    page: include_str!("../../../docs/rules/openshift-scc.md"),
    codes: code::ALL,
    checks: &[
        (Stage::Repair, Check::Environment(remove_fixed_ids)),
        (Stage::Validate, Check::Environment(report_refusals)),
    ],
    error_patterns: error_patterns::ALL,
};

codes!("openshift-scc":
    DEFAULT_NAMESPACE = "default-namespace",
    FIXED_IDS = "fixed-ids",
    NEEDS_SCC = "needs-scc",
    OTHER_SCC_REFUSES = "other-scc-refuses",
    RESTRICTED_V3_MAY_NEED_GRANT = "restricted-v3-may-need-grant",
);

fn remove_fixed_ids<'a>(cx: &Context<'a>, environment: &Environment<'a>) -> Vec<Defect<'a>> {
    if cx.settings.fixed_ids == FixedIds::Report {
        return Vec::new();
    }
    let defects = refusals(cx, environment).into_iter();
    defects.filter(|it| it.repair.is_some()).collect()
}

/// If a refusal still has a repair at this stage, the repair was blocked, and `remove_fixed_ids`
/// has already reported the refusal.
fn report_refusals<'a>(cx: &Context<'a>, environment: &Environment<'a>) -> Vec<Defect<'a>> {
    let defects = refusals(cx, environment).into_iter();
    defects.filter(|it| it.repair.is_none()).collect()
}

fn refusals<'a>(cx: &Context<'a>, environment: &Environment<'a>) -> Vec<Defect<'a>> {
    if !cx.cluster.is_openshift() {
        return Vec::new();
    }
    let admission = SccAdmission {
        cx,
        rbac: cx.rbac(environment),
        grants: SccGrants::new(cx.rbac(environment)),
        projects: project::all_in(environment),
    };
    // OpenShift writes this annotation on a pod when it admits the pod.
    let is_admitted = |it: &Object| cx.is_live(it) && it.annotation("openshift.io/scc").is_some();
    let objects = environment.own_objects().filter(|it| !is_admitted(it));
    let templates = objects.flat_map(PodTemplate::all_in);
    templates.filter_map(|it| admission.check(&it)).collect()
}

/// A model of OpenShift's SCC admission plugin, for one environment.
struct SccAdmission<'c, 'a> {
    cx: &'c Context<'a>,
    rbac: &'a RbacGraph<'a>,
    grants: SccGrants<'a>,
    projects: HashMap<&'a str, Project<'a>>,
}

impl<'a> SccAdmission<'_, 'a> {
    /// `None` if OpenShift admits the template's pods.
    fn check(&self, template: &PodTemplate<'a>) -> Option<Defect<'a>> {
        // If the workload has no namespace, a binding may show the account's. That namespace is
        // used for the range of IDs, but is too uncertain to exempt the workload from SCCs.
        let namespace = template.object.namespace;
        let is_in_default = namespace == Some("default");
        if template.is_for_windows() || (self.project(namespace).is_exempt && !is_in_default) {
            return None;
        }
        let account = self.rbac.account_of(template);
        let project = self.project(namespace.or(account.namespace));
        let requests = requested::of(template, &project);

        let required = template.required_scc().map(Scc::named);
        let mut sccs = BTreeSet::from_iter(required);
        if required.is_none() {
            sccs = self.grants.of(template.object, account);
            sccs.insert(Scc::RestrictedV2);
        }
        let admits = |scc: &Scc| requests.iter().all(|it| it.is_allowed_by(*scc));
        if sccs.iter().any(admits) {
            return None;
        }
        let (cluster, v3) = (self.cx.cluster, Scc::RestrictedV3);
        let v3_admits = required.is_none() && v3.is_in(cluster) && admits(&v3);
        // Beside restricted-v2, its reasons would only repeat that the pod has no user namespace.
        sccs.retain(|scc| *scc != v3 || required.is_some());

        let refusal = PodRefusal {
            cluster,
            template,
            account,
            requests,
            sccs,
        };
        if v3_admits {
            let may_need_grant = cluster.is_before(34) && !is_in_default;
            return may_need_grant.then(|| refusal.without_restricted_v3());
        }
        Some(if is_in_default {
            refusal.in_default_namespace()
        } else if refusal.sccs.iter().any(|scc| *scc != Scc::RestrictedV2) {
            refusal.by_granted_sccs()
        } else if refusal.is_only_for_fixed_ids() {
            self.fixed_ids(&refusal, &project)
        } else {
            refusal.for_privileges()
        })
    }

    /// The defect for pods that only their fixed IDs keep out. It has a repair if the setting
    /// `fixedIds` asks for one and removal is safe, and otherwise explains why the IDs stay.
    fn fixed_ids(&self, refusal: &PodRefusal<'_, 'a>, project: &Project) -> Defect<'a> {
        let (settings, defect) = (self.cx.settings, refusal.for_fixed_ids());
        let plan = match refusal.account.namespace {
            Some(namespace) if project.is_exempt && namespace != "default" => Err(format!(
                "The bindings expect the pods in {namespace}, where OpenShift assigns no IDs."
            )),
            _ => removal::plan(refusal.template, project, &refusal.requests),
        };
        let has_claim = refusal.template.has_claim();
        let advice = match (plan, settings.fixed_ids, has_claim) {
            (Ok(mut repair), FixedIds::Remove, _)
            | (Ok(mut repair), FixedIds::RemoveStateless, false) => {
                // No kustomization may move the workload to a namespace that assigns no IDs.
                let exempt = self.projects.iter().filter(|(_, it)| it.is_exempt);
                let exempt = exempt.map(|(name, _)| name.to_string()).sorted();
                repair
                    .preconditions
                    .extend(exempt.map(Precondition::NotInNamespace));
                let place = if has_claim { "a volume or " } else { "" };
                return defect.repair(repair).caveat(Some(format!(
                    "If files in {place}the image belong to the old IDs, the pods will fail with \
                     `permission denied`."
                )));
            }
            (Ok(_), _, false) => format!(
                "Use {} to let OpenShift assign the IDs.",
                settings.with_value("fixedIds", "remove-stateless")
            ),
            (Ok(_), _, true) => format!(
                "Data in the pods' PersistentVolumeClaim may belong to these IDs. Otherwise, \
                 use {} to let OpenShift assign the IDs.",
                settings.with_value("fixedIds", "remove")
            ),
            (Err(reason), ..) => {
                let setting = settings.name("fixedIds");
                format!("{setting} will not remove the IDs. {reason}")
            }
        };
        defect.help(format!("{advice} {}", refusal.grant_advice()))
    }

    fn project(&self, namespace: Option<&str>) -> Project<'a> {
        let known = namespace.and_then(|name| self.projects.get(name));
        known.copied().unwrap_or_default()
    }
}
