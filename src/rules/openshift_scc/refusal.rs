//! What is said of a workload that no SCC of its account admits.

use std::collections::BTreeSet;

use indexmap::IndexSet;

use super::code;
use super::constraints::{Privilege, Scc};
use super::removal::IdRemoval;
use super::requested::RequestedPrivilege;
use crate::finding::{Code, Severity, Verb};
use crate::k8s::rbac::Account;
use crate::k8s::{Kind, PodTemplate};
use crate::kustomize::Precondition;
use crate::rules::defect::{Defect, Repair};
use crate::text::shell_word;
use crate::yaml::Path;

pub(super) const ERROR: &str = "unable to validate against any security context constraint";

pub(super) struct PodRefusal<'r, 'a> {
    pub template: &'r PodTemplate<'a>,
    pub account: Account<'a>,
    pub requests: &'r [RequestedPrivilege],
    /// Those that OpenShift would try. Each refuses one of the demands.
    pub sccs: &'r BTreeSet<Scc>,
}

impl<'a> PodRefusal<'_, 'a> {
    pub fn is_for_fixed_ids_alone(&self) -> bool {
        self.refused_by(Scc::RestrictedV2)
            .all(|it| it.privilege.is_fixed_id())
    }

    pub fn in_default_namespace(&self) -> Defect<'a> {
        let problem = "No SCC applies in the namespace `default`, so this is left alone, but in \
                       an ordinary namespace OpenShift would refuse its pods.";
        let help = "`helm template` writes `default` when it has no `--namespace`; if that is the \
                    cause, render it again with the real one.";
        self.defect(code::DEFAULT_NAMESPACE, problem)
            .severity(Severity::Info)
            .help(help)
    }

    pub fn under_other_sccs(&self) -> Defect<'a> {
        let problem =
            format!("None of the SCCs that the input gives these pods admits them: \"{ERROR}\".");
        let mut help = self.advice();
        if self.template.required_scc().is_some() {
            help += " Its `openshift.io/required-scc` must then name that SCC.";
        }
        self.defect(code::OTHER_SCC_REFUSES, problem).help(help)
    }

    pub fn for_privileges(&self) -> Defect<'a> {
        let problem = format!(
            "Unless its account has a wider SCC, OpenShift creates none of its pods: \"{ERROR}\"."
        );
        self.defect(code::NEEDS_SCC, problem).help(self.advice())
    }

    /// `next_step` is what to know of `fixedIds`, as a sentence.
    pub fn with_ids_kept(&self, next_step: &str) -> Defect<'a> {
        self.for_fixed_ids()
            .help(format!("{next_step} {}", self.grant()))
    }

    pub fn with_ids_removed(
        &self,
        removal: IdRemoval,
        preconditions: Vec<Precondition>,
    ) -> Defect<'a> {
        let mut action = format!("`{}`", removal.keys.join("`, `"));
        if removal.adds_non_root {
            action += ", and set `runAsNonRoot: true`";
        }
        let data = if self.template.has_claim() {
            ", or a volume whose data does"
        } else {
            ""
        };
        let caveat = format!(
            "OpenShift then assigns the IDs. Manifests cannot show an image whose files belong to \
             the old ID{data}: the pod would then fail with \"permission denied\"."
        );
        self.for_fixed_ids()
            .repair(Repair {
                preconditions,
                ..Repair::new(Verb::Remove, action, removal.edits)
            })
            .caveat(Some(caveat))
    }

    fn for_fixed_ids(&self) -> Defect<'a> {
        let problem = format!(
            "Each namespace has its own IDs, so unless its account has a wider SCC, OpenShift \
             creates none of its pods: \"{ERROR}\"."
        );
        self.defect(code::FIXED_IDS, problem)
    }

    fn defect(&self, code: Code, problem: impl Into<String>) -> Defect<'a> {
        let PodTemplate {
            object,
            field,
            name,
            ..
        } = self.template;
        let first = self
            .sccs
            .iter()
            .find_map(|scc| self.refused_by(*scc).next());
        let mut detail: Vec<_> = self.sccs.iter().map(|scc| self.objections(*scc)).collect();
        if object.is(Kind::ClusterServiceVersion) {
            detail.insert(0, format!("This is the Deployment {name}."));
        }
        Defect::new(code, problem)
            .at(object, first.map_or(&field.path, |it| &it.path).clone())
            .detail(detail.join(" "))
    }

    fn refused_by(&self, scc: Scc) -> impl Iterator<Item = &RequestedPrivilege> {
        self.requests
            .iter()
            .filter(move |it| !scc.allows(it.privilege))
    }

    fn objections(&self, scc: Scc) -> String {
        let fields: Vec<_> = self.refused_by(scc).map(|it| self.field(it)).collect();
        let errors: IndexSet<_> = self
            .refused_by(scc)
            .map(|it| scc.error(it.privilege))
            .collect();
        let errors = Vec::from_iter(errors).join("\", \"");
        format!("{scc} refuses {} (\"{errors}\").", fields.join(", "))
    }

    /// A field by its path from the pod's `spec` or `metadata`, and its value.
    fn field(&self, request: &RequestedPrivilege) -> String {
        let depth = self.template.field.path.steps().len() + 1;
        let path = Path::default().join(&request.path.steps()[depth..]);
        match &request.value {
            Some(value) => format!("`{path}: {value}`"),
            None => format!("`{path}`"),
        }
    }

    /// Only `privileged` allows an empty `seLinuxOptions`, which asks for nothing and is no reason
    /// for it.
    fn narrowest_without(&self, is_dropped: fn(Privilege) -> bool) -> Scc {
        let privileges = self.requests.iter().map(|it| it.privilege);
        let needed = privileges.filter(|it| *it != Privilege::EmptySeLinux && !is_dropped(*it));
        Scc::narrowest(&needed.collect::<Vec<_>>())
    }

    fn grant(&self) -> String {
        let scc = self.narrowest_without(|_| false);
        let has_empty_options = self
            .requests
            .iter()
            .any(|it| it.privilege == Privilege::EmptySeLinux);
        let subject = if has_empty_options {
            "Without its empty `seLinuxOptions`, the narrowest"
        } else {
            "The narrowest"
        };
        let sentence = format!("{subject} built-in SCC that admits it is {scc}");
        if scc == Scc::RestrictedV2 {
            return sentence + ".";
        }
        let account = shell_word(self.account.name);
        let namespace = self
            .template
            .object
            .namespace
            .map_or("NAMESPACE".to_owned(), shell_word);
        format!("{sentence}: `oc adm policy add-scc-to-user {scc} -z {account} -n {namespace}`.")
    }

    /// The grant, and a narrower one if only something incidental stands in its way.
    fn advice(&self) -> String {
        let as_it_is = self.narrowest_without(|_| false);
        let alternatives = [
            (self.narrowest_without(Privilege::is_fixed_id), "fixed IDs"),
            (
                self.narrowest_without(|it| it == Privilege::DefaultSeccomp),
                "seccomp profile",
            ),
        ];
        match alternatives
            .into_iter()
            .filter(|(scc, _)| *scc < as_it_is)
            .min()
        {
            Some((scc, what)) => format!("{} Without its {what}, {scc} would do.", self.grant()),
            None => self.grant(),
        }
    }
}
