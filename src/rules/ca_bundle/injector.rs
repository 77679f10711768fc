//! Finds the CA injector of a webhook: the program that writes the real CA into `caBundle` after
//! the manifests are applied.
//!
//! If there is an injector, the manifest must leave `caBundle` out, or each sync would overwrite
//! the injected CA. An annotation such as `cert-manager.io/inject-ca-from` names an injector. A
//! CRD may also get its CA from OLM, or from an operator whose ClusterRole lets it update the CRD.

use std::collections::HashMap;
use std::fmt;

use itertools::{Itertools, iproduct};

use crate::k8s::names::{CERT_MANAGER_GROUPS, CRDS};
use crate::k8s::rbac::{RbacGraph, Scope, Subject, name_keys};
use crate::k8s::{Environment, HookLifetime, Kind, Object, olm_conversions};

/// If a webhook has several injectors, the first in this order is reported. So `ServiceCa`, which
/// only OpenShift has, is reported only if there is no other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Injector<'a> {
    CertManager,
    Olm,
    /// A subject that RBAC allows to write the CRD. Whether it really injects a CA is a guess.
    Controller(Subject<'a>),
    ServiceCa,
}

impl Injector<'_> {
    pub fn from_annotations(object: &Object) -> Option<Self> {
        let is_set = |(group, name)| {
            let value = object.annotation(&format!("{group}/inject-{name}"));
            value.is_some_and(|it| !matches!(it, "" | "false"))
        };
        let names = ["ca-from", "ca-from-secret", "apiserver-ca"];
        if iproduct!(CERT_MANAGER_GROUPS, names).any(is_set) {
            return Some(Self::CertManager);
        }
        // service-ca reads the `alpha` form of this annotation only on ConfigMaps and APIServices.
        let value = object.annotation("service.beta.openshift.io/inject-cabundle")?;
        value
            .eq_ignore_ascii_case("true")
            .then_some(Self::ServiceCa)
    }
}

impl fmt::Display for Injector<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CertManager => f.write_str("cert-manager"),
            Self::Olm => f.write_str("the Operator Lifecycle Manager"),
            Self::Controller(subject) => write!(f, "{subject} (which may write the CRD)"),
            Self::ServiceCa => f.write_str("OpenShift's service-ca"),
        }
    }
}

/// The injector that a role or a ClusterServiceVersion shows, by the name of the CRD. The key
/// `None` stands for every CRD.
pub(super) struct CrdInjectors<'a>(HashMap<Option<&'a str>, Injector<'a>>);

impl<'a> CrdInjectors<'a> {
    pub fn new(environment: &Environment<'a>, rbac: &RbacGraph<'a>) -> Self {
        let csvs = environment.all(Kind::ClusterServiceVersion);
        let olm_crds = csvs.flat_map(olm_conversions);
        let mut found = olm_crds.map(|it| (Some(it), Injector::Olm)).collect_vec();

        // A Helm or Argo CD hook is a common way to inject a CA, unless the hook is only a test.
        let is_installed = |object: &Object| object.lifetime != HookLifetime::NotOnInstall;
        let bound = rbac.bound_subjects.iter();
        let subjects_by_role_set = bound
            .filter(|it| it.scope == Scope::Cluster && it.binding.is_none_or(is_installed))
            .map(|it| (it.role_set, it.subject));
        for (role_set, subject) in subjects_by_role_set.into_grouping_map().min() {
            let sources = rbac.role_sets[role_set].iter();
            let sources = sources.filter(|it| it.objects.iter().copied().all(is_installed));
            let rules = sources.flat_map(|it| rbac.rules(it.role));
            let writing = rules.filter(|rule| rule.writes() && rule.covers(CRDS));
            let crds = writing.flat_map(|rule| name_keys(&rule.names));
            found.extend(crds.map(|name| (name, Injector::Controller(subject))));
        }
        Self(found.into_iter().into_grouping_map().min())
    }

    /// The injector of a CRD, which may also be one that the CRD's annotations name.
    pub fn of(&self, crd: &Object<'a>) -> Option<Injector<'a>> {
        let found = [Some(crd.name), None].map(|name| self.0.get(&name).copied());
        let found = found.into_iter().flatten();
        found.chain(Injector::from_annotations(crd)).min()
    }
}
