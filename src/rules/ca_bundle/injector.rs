//! What writes a real CA into a `caBundle` after the manifests are applied.

use std::collections::HashMap;
use std::fmt;

use crate::bundle::rbac::{Scope, Subject, name_keys};
use crate::bundle::{Bundle, GroupResource, Kind, Object};

const CRDS: GroupResource = GroupResource::new("apiextensions.k8s.io", "customresourcedefinitions");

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
        let is_set = |key| {
            object
                .annotation(key)
                .is_some_and(|it| !matches!(it, "" | "false"))
        };
        let cert_manager = [
            "cert-manager.io/inject-ca-from",
            "cert-manager.io/inject-ca-from-secret",
            "cert-manager.io/inject-apiserver-ca",
            "certmanager.k8s.io/inject-ca-from",
            "certmanager.k8s.io/inject-ca-from-secret",
            "certmanager.k8s.io/inject-apiserver-ca",
        ];
        let service_ca = [
            "service.beta.openshift.io/inject-cabundle",
            "service.alpha.openshift.io/inject-cabundle",
        ];
        (cert_manager
            .into_iter()
            .any(is_set)
            .then_some(Self::CertManager)
            .into_iter())
        .chain(
            service_ca
                .into_iter()
                .any(is_set)
                .then_some(Self::ServiceCa),
        )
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

/// The injectors that other objects reveal, each with such an object, the surest first.
pub(super) struct Injectors<'b, 'a> {
    bundle: &'b Bundle<'a>,
    /// By the name of the CRD; `None` stands for every CRD.
    revealed: HashMap<Option<&'a str>, Vec<(Injector<'a>, &'a Object<'a>)>>,
}

impl<'b, 'a> Injectors<'b, 'a> {
    pub fn new(bundle: &'b Bundle<'a>) -> Self {
        let mut revealed: HashMap<_, Vec<_>> = HashMap::new();
        for object in bundle.all(Kind::ClusterServiceVersion) {
            for webhook in object.node.get("spec").get("webhookdefinitions").items() {
                for name in webhook
                    .get("conversionCRDs")
                    .as_strings()
                    .unwrap_or_default()
                {
                    revealed
                        .entry(Some(name))
                        .or_default()
                        .push((Injector::Olm, object));
                }
            }
        }
        for access in (bundle.rbac.accesses.iter()).filter(|it| it.scope == Scope::Cluster) {
            let rules = bundle.rbac.rules(access).iter();
            let injector = (Injector::Controller(access.subject), access.binding());
            for rule in rules.filter(|rule| rule.writes() && rule.covers(CRDS)) {
                for name in name_keys(&rule.names) {
                    revealed.entry(name).or_default().push(injector);
                }
            }
        }
        for injectors in revealed.values_mut() {
            injectors.sort_by_key(|(injector, _)| *injector);
        }
        Self { bundle, revealed }
    }

    /// The surest injector of an object. It is service-ca only if there is no other.
    pub fn of(&self, object: &Object<'a>) -> Option<Injector<'a>> {
        let names = [Some(object.name), None].into_iter();
        let names = names.filter(|_| object.is(Kind::CustomResourceDefinition));
        let revealed = names.filter_map(|name| {
            let mut injectors = self.revealed.get(&name)?.iter();
            Some(
                injectors
                    .find(|(_, source)| !self.bundle.rbac.are_apart(object, source))?
                    .0,
            )
        });
        revealed.chain(Injector::annotated(object)).min()
    }
}
