//! What writes a real CA into a `caBundle` after the manifests are applied.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use crate::k8s::names::{CERT_MANAGER_GROUPS, CRDS};
use crate::k8s::rbac::{RbacGraph, Scope, Subject, name_keys};
use crate::k8s::{Environment, HookLifetime, Kind, Object, olm_conversions};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Injector<'a> {
    CertManager,
    Olm,
    Controller(Subject<'a>),
    ServiceCa,
}

impl Injector<'_> {
    /// The injectors that an object's annotations ask for.
    pub fn annotated(object: &Object) -> impl Iterator<Item = Self> {
        let is_set = |(group, name)| {
            let value = object.annotation(&format!("{group}/inject-{name}"));
            value.is_some_and(|it| !matches!(it, "" | "false"))
        };
        let names = ["ca-from", "ca-from-secret", "apiserver-ca"];
        let cert_manager = itertools::iproduct!(CERT_MANAGER_GROUPS, names).any(is_set);
        // Its alpha annotation is for ConfigMaps and APIServices alone.
        let service_ca = object.annotation("service.beta.openshift.io/inject-cabundle");
        let service_ca = service_ca.is_some_and(|it| it.eq_ignore_ascii_case("true"));
        let injectors = [
            cert_manager.then_some(Self::CertManager),
            service_ca.then_some(Self::ServiceCa),
        ];
        injectors.into_iter().flatten()
    }
}

impl fmt::Display for Injector<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CertManager => f.write_str("cert-manager"),
            Self::Olm => f.write_str("the Operator Lifecycle Manager"),
            Self::Controller(subject) => write!(f, "{subject}, which may write this CRD,"),
            Self::ServiceCa => f.write_str("OpenShift's service-ca"),
        }
    }
}

/// The surest injector that other objects reveal, by the name of the CRD. `None` is every CRD.
#[derive(Default)]
pub(super) struct Injectors<'a>(HashMap<Option<&'a str>, Injector<'a>>);

impl<'a> Injectors<'a> {
    pub fn new(environment: &Environment<'a>, links: &RbacGraph<'a>) -> Self {
        let mut injectors = Self::default();
        for object in environment.all(Kind::ClusterServiceVersion) {
            for name in olm_conversions(object) {
                injectors.reveal(Some(name), Injector::Olm);
            }
        }
        // A hook that runs at each sync is a common way to inject; a test is none.
        let is_there = |object: &Object| object.lifetime != HookLifetime::NotOnInstall;
        let mut holders = BTreeMap::new();
        for link in links
            .bound_subjects
            .iter()
            .filter(|it| it.scope == Scope::Cluster)
        {
            if link.binding.is_none_or(is_there) {
                let first = holders.entry(link.role_set).or_insert(link.subject);
                *first = link.subject.min(*first);
            }
        }
        for (reach, subject) in holders {
            let channels = links.role_sets[reach].iter();
            let channels = channels.filter(|it| it.objects.iter().copied().all(is_there));
            let rules = channels.flat_map(|it| links.rules(it.role));
            let writing = rules.filter(|rule| rule.writes() && rule.covers(CRDS));
            for name in writing.flat_map(|rule| name_keys(&rule.names)) {
                injectors.reveal(name, Injector::Controller(subject));
            }
        }
        injectors
    }

    fn reveal(&mut self, name: Option<&'a str>, injector: Injector<'a>) {
        let known = self.0.entry(name).or_insert(injector);
        *known = injector.min(*known);
    }

    /// The surest injector of an object. It is service-ca only if there is no other.
    pub fn of(&self, object: &Object<'a>) -> Option<Injector<'a>> {
        let names = [Some(object.name), None].into_iter();
        let names = names.filter(|_| object.is(Kind::CustomResourceDefinition));
        let revealed = names.filter_map(|name| self.0.get(&name).copied());
        revealed.chain(Injector::annotated(object)).min()
    }
}
