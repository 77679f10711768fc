//! Writes the finding for a workload whose pods OpenShift will refuse: which fields each security
//! context constraint (SCC) refuses, in OpenShift's own words, and which SCC would admit the pods.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::code;
use super::constraints::{Privilege, Scc};
use super::requested::RequestedPrivilege;
use crate::cluster::TargetCluster;
use crate::finding::{Code, Severity};
use crate::k8s::rbac::Account;
use crate::k8s::{Kind, PodTemplate};
use crate::rules::defect::Defect;
use crate::text::shell_word;
use crate::yaml::Path;

/// How OpenShift's error starts when no SCC admits a pod.
pub(super) const ERROR: &str = "unable to validate against any security context constraint";

/// A pod template that none of its ServiceAccount's SCCs admits.
pub(super) struct PodRefusal<'r, 'a> {
    pub cluster: &'r TargetCluster,
    pub template: &'r PodTemplate<'a>,
    pub account: Account<'a>,
    pub requests: Vec<RequestedPrivilege<'a>>,
    /// The SCCs that OpenShift would try. Each refuses at least one of the requests.
    pub sccs: BTreeSet<Scc>,
}

impl<'a> PodRefusal<'_, 'a> {
    pub fn is_only_for_fixed_ids(&self) -> bool {
        let mut refused = self.refused_by(Scc::RestrictedV2);
        refused.all(|it| it.privilege.is_fixed_id())
    }

    pub fn in_default_namespace(&self) -> Defect<'a> {
        let problem = "OpenShift would refuse these pods outside the namespace `default`, where no \
                       SCC applies.";
        let help = "`helm template` writes `default` unless it is given `--namespace`. If you \
                    deploy to another namespace, render the chart with that one.";
        let defect = self.defect(code::DEFAULT_NAMESPACE, problem);
        defect.severity(Severity::Info).help(help)
    }

    /// Every account may use restricted-v3 from OpenShift 4.21, and in 4.20 since June 2026.
    pub fn without_restricted_v3(&self) -> Defect<'a> {
        let problem = "Only the SCC restricted-v3 admits these pods, and an OpenShift 4.20 from before \
                       June 2026 does not give that SCC to every ServiceAccount.";
        let command = self.grant_command(Scc::RestrictedV3);
        let defect = self.defect(code::RESTRICTED_V3_MAY_NEED_GRANT, problem);
        defect
            .severity(Severity::Info)
            .help(format!("If no pod is created, grant the SCC: {command}."))
    }

    pub fn by_granted_sccs(&self) -> Defect<'a> {
        let problem = "None of the SCCs that these files give the pods admits them.";
        let mut help = self.grant_advice_with_alternative();
        if self.template.required_scc().is_some() {
            help += " Also put the new SCC in the annotation `openshift.io/required-scc`.";
        }
        self.warning(code::OTHER_SCC_REFUSES, problem).help(help)
    }

    pub fn for_privileges(&self) -> Defect<'a> {
        let problem = "The pods need more than OpenShift's default SCC allows.";
        let help = self.grant_advice_with_alternative();
        self.warning(code::NEEDS_SCC, problem).help(help)
    }

    /// The caller adds a repair or advice, which depend on the setting `fixedIds`.
    pub fn for_fixed_ids(&self) -> Defect<'a> {
        let problem = "The pods have fixed IDs, but OpenShift gives each namespace its own.";
        self.warning(code::FIXED_IDS, problem)
    }

    fn warning(&self, code: Code, problem: &str) -> Defect<'a> {
        let consequence = format!("Without a wider SCC, no pod is created: \"{ERROR}\".");
        self.defect(code, problem).consequence(consequence)
    }

    /// A defect at the first refused field, whose detail lists all the refused fields.
    fn defect(&self, code: Code, problem: &str) -> Defect<'a> {
        let template = self.template;
        let mut refused = self.sccs.iter().flat_map(|scc| self.refused_by(*scc));
        let field = refused.next().map_or(&template.field, |it| &it.field);
        let mut detail = self.sccs.iter().map(|scc| self.reasons(*scc)).join(" ");
        if template.object.is(Kind::ClusterServiceVersion) {
            detail = format!(
                "The pods are those of Deployment {}. {detail}",
                template.name
            );
        }
        let defect = Defect::new(code, problem).detail(detail);
        defect.at(template.object, field.path.clone())
    }

    fn refused_by(&self, scc: Scc) -> impl Iterator<Item = &RequestedPrivilege<'a>> {
        let requests = self.requests.iter();
        requests.filter(move |it| !it.is_allowed_by(scc))
    }

    /// A sentence with the fields that `scc` refuses, and the errors that OpenShift gives for them.
    fn reasons(&self, scc: Scc) -> String {
        let fields = self.refused_by(scc).map(|it| self.quote(it)).join(", ");
        let errors = self.refused_by(scc).map(|it| scc.error(it.privilege));
        let errors = errors.unique().join("\", \"");
        format!("The SCC {scc} refuses {fields}, with errors that contain \"{errors}\".")
    }

    /// A field and its value. The path starts below the pod's `spec` or `metadata`.
    fn quote(&self, request: &RequestedPrivilege) -> String {
        let depth = self.template.field.path.steps().len() + 1;
        let path = Path::default().join(&request.field.path.steps()[depth..]);
        match request.value() {
            _ if request.field.node.is_unset() => format!("an unset `{path}`"),
            Some(value) => format!("`{path}: {value}`"),
            None => format!("`{path}`"),
        }
    }

    /// The narrowest SCC that admits the pod once some privileges are dropped. An empty
    /// `seLinuxOptions` is always dropped: it does nothing, yet only the widest SCCs allow it.
    fn narrowest_without(&self, is_dropped: fn(Privilege) -> bool) -> Scc {
        let is_needed = |privilege| privilege != Privilege::EmptySeLinux && !is_dropped(privilege);
        let admits = |scc: &Scc| !self.refused_by(*scc).any(|it| is_needed(it.privilege));
        Scc::all_in(self.cluster)
            .find(admits)
            .unwrap_or(Scc::Privileged)
    }

    fn grant_command(&self, scc: Scc) -> String {
        let account = shell_word(self.account.name);
        let namespace = shell_word(self.template.object.namespace.unwrap_or("NAMESPACE"));
        format!("`oc adm policy add-scc-to-user {scc} -z {account} -n {namespace}`")
    }

    /// Names the narrowest SCC that admits the pod, with the `oc` command that grants that SCC.
    pub fn grant_advice(&self) -> String {
        let scc = self.narrowest_without(|_| false);
        let command = self.grant_command(scc);
        let mut privileges = self.requests.iter().map(|it| it.privilege);
        let grant = format!("{scc}, the narrowest built-in SCC that admits the pods: {command}.");
        match (
            privileges.contains(&Privilege::EmptySeLinux),
            scc.is_default(),
        ) {
            (false, true) => format!("The default SCC, {scc}, admits the pods."),
            (true, true) => "You can remove the empty `seLinuxOptions`.".to_owned(),
            (false, false) => format!("You can grant {grant}"),
            (true, false) => format!("You can remove the empty `seLinuxOptions` and grant {grant}"),
        }
    }

    /// Also names a narrower SCC, if only fixed IDs or a `RuntimeDefault` profile rule that one out.
    fn grant_advice_with_alternative(&self) -> String {
        let without_ids = self.narrowest_without(Privilege::is_fixed_id);
        let without_seccomp = self.narrowest_without(|it| it == Privilege::DefaultSeccomp);
        let (scc, dropped) = (without_ids, "fixed IDs").min((without_seccomp, "seccomp profile"));
        let advice = self.grant_advice();
        if scc < self.narrowest_without(|_| false) {
            return format!("{advice} Without the {dropped}, {scc} would be enough.");
        }
        advice
    }
}
