//! Says why OpenShift will refuse a pod, and removes fixed IDs on request.

mod constraints;
mod error_patterns;
mod grants;
mod project;
mod refusal;
mod removal;
mod requested;

use std::collections::{BTreeSet, HashMap};

use super::defect::Defect;
use super::rule::{Check, Context, Rule, Stage};
use crate::finding::codes;
use crate::k8s::rbac::RbacGraph;
use crate::k8s::{Environment, PodTemplate};
use crate::kustomize::Precondition;
use crate::settings::FixedIds;
use constraints::Scc;
use grants::SccGrants;
use project::Project;
use refusal::PodRefusal;
use removal::IdRemoval;
use requested::RequestedPrivilege;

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
);

/// The Kubernetes of OpenShift 4.20, from which everyone may use restricted-v3.
const RESTRICTED_V3_SINCE: u16 = 33;

fn remove_fixed_ids<'a>(cx: &Context<'a>, environment: &Environment<'a>) -> Vec<Defect<'a>> {
    if cx.settings.fixed_ids == FixedIds::Report {
        return Vec::new();
    }
    refusals(cx, environment)
        .into_iter()
        .filter(|it| it.repair.is_some())
        .collect()
}

/// A refusal that still has a repair here was blocked, and the earlier stage has reported that.
fn report_refusals<'a>(cx: &Context<'a>, environment: &Environment<'a>) -> Vec<Defect<'a>> {
    refusals(cx, environment)
        .into_iter()
        .filter(|it| it.repair.is_none())
        .collect()
}

fn refusals<'a>(cx: &Context<'a>, environment: &Environment<'a>) -> Vec<Defect<'a>> {
    if !cx.cluster.is_openshift() {
        return Vec::new();
    }
    let links = cx.rbac(environment);
    let admission = SccAdmission {
        cx,
        grants: SccGrants::new(links),
        projects: project::all_in(environment),
        links,
    };
    let templates = environment.own_objects().flat_map(PodTemplate::all_in);
    templates.filter_map(|it| admission.judge(&it)).collect()
}

/// Stands in for OpenShift's admission plugin in one environment.
struct SccAdmission<'c, 'a> {
    cx: &'c Context<'a>,
    links: &'a RbacGraph<'a>,
    grants: SccGrants<'a>,
    projects: HashMap<&'a str, Project<'a>>,
}

impl<'a> SccAdmission<'_, 'a> {
    fn judge(&self, template: &PodTemplate<'a>) -> Option<Defect<'a>> {
        // Bindings may tell the account's namespace, but only the workload's own can exempt it.
        let namespace = template.object.namespace;
        let is_in_default = namespace == Some("default");
        if template.is_for_windows() || (self.project(namespace).is_exempt && !is_in_default) {
            return None;
        }
        let account = self.links.account_of(template);
        let project = self.project(namespace.or(account.namespace));
        let requests = requested::of(template, &project);

        let sccs = if let Some(name) = template.required_scc() {
            BTreeSet::from([Scc::named(name)])
        } else if self.restricted_v3_admits(template, &requests) {
            return None;
        } else {
            let mut sccs = self.grants.of(template.object, account);
            sccs.insert(Scc::RestrictedV2);
            sccs
        };
        if sccs
            .iter()
            .any(|scc| requests.iter().all(|it| scc.allows(it.privilege)))
        {
            return None;
        }

        let refusal = PodRefusal {
            template,
            account,
            requests: &requests,
            sccs: &sccs,
        };
        Some(if is_in_default {
            refusal.in_default_namespace()
        } else if sccs.iter().any(|scc| *scc != Scc::RestrictedV2) {
            refusal.under_other_sccs()
        } else if refusal.is_for_fixed_ids_alone() {
            self.fixed_ids(&refusal, &project)
        } else {
            refusal.for_privileges()
        })
    }

    fn fixed_ids(&self, refusal: &PodRefusal<'_, 'a>, project: &Project) -> Defect<'a> {
        let removal = match refusal.account.namespace {
            Some(namespace) if project.is_exempt && namespace != "default" => Err(format!(
                "its bindings expect it in {namespace}, where no SCC applies and no ID is assigned"
            )),
            _ => IdRemoval::plan(refusal.template, project, refusal.requests),
        };
        let removal = match removal {
            Ok(removal) => removal,
            Err(reason) => {
                let step = format!("`fixedIds` does not remove these, because {reason}.");
                return refusal.with_ids_kept(&step);
            }
        };
        match (self.cx.settings.fixed_ids, refusal.template.has_claim()) {
            (FixedIds::Remove, _) | (FixedIds::RemoveStateless, false) => {
                let exempt = self.projects.iter().filter(|(_, it)| it.is_exempt);
                let exempt: BTreeSet<_> = exempt.map(|(name, _)| name.to_string()).collect();
                let moves = exempt.into_iter().map(Precondition::NotInNamespace);
                let preconditions = removal::preconditions(refusal.template).chain(moves);
                refusal.with_ids_removed(removal, preconditions.collect())
            }
            (FixedIds::Report, false) => refusal
                .with_ids_kept("Set `fixedIds: remove-stateless` to have OpenShift assign them."),
            (FixedIds::Report | FixedIds::RemoveStateless, true) => refusal.with_ids_kept(
                "It mounts a claim, whose data may belong to the old IDs, so only \
                 `fixedIds: remove` has OpenShift assign them.",
            ),
        }
    }

    fn restricted_v3_admits(
        &self,
        template: &PodTemplate,
        requests: &[RequestedPrivilege],
    ) -> bool {
        template.has_user_namespace()
            && !self.cx.cluster.is_before(RESTRICTED_V3_SINCE)
            && requests
                .iter()
                .all(RequestedPrivilege::fits_a_user_namespace)
    }

    fn project(&self, namespace: Option<&str>) -> Project<'a> {
        let known = namespace.and_then(|name| self.projects.get(name));
        known.copied().unwrap_or_default()
    }
}
