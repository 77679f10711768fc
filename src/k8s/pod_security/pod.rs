//! A pod template as the checks of Pod Security Admission read it.

use std::iter;

use super::Policy;
use super::requirement::Requirement;
use super::violation::Offenders;
use crate::k8s::kinds::KubernetesVersion;
use crate::k8s::pod::{Container, PodTemplate};
use crate::yaml::{Field, Node};

pub(super) struct Pod<'t, 'a> {
    pub template: &'t PodTemplate<'a>,
    pub containers: Vec<Container<'a>>,
    policy: Policy,
}

pub(super) struct SeccompProfile<'a> {
    /// `None` for the pod's own.
    pub container: Option<&'a str>,
    pub is_confined: bool,
    pub field: Field<'a>,
}

impl<'t, 'a> Pod<'t, 'a> {
    pub fn new(template: &'t PodTemplate<'a>, policy: Policy) -> Self {
        Self {
            template,
            containers: template.containers().collect(),
            policy,
        }
    }

    /// Whether the policy is that of Kubernetes 1.`minor` or later. No server knows a policy that is
    /// newer than itself, and an unknown version counts as the newest.
    pub fn policy_is_since(&self, minor: u16) -> bool {
        let pinned = self.policy.pinned;
        self.server_is_since(minor) && pinned.is_none_or(|it| it >= KubernetesVersion::v1(minor))
    }

    /// Whether the server is 1.`minor` or later. That decides which fields it reads, under any policy.
    pub fn server_is_since(&self, minor: u16) -> bool {
        let cluster = self.policy.cluster;
        cluster.is_none_or(|it| it >= KubernetesVersion::v1(minor))
    }

    /// From 1.35, root in a user namespace does not count as root.
    pub fn may_be_root(&self) -> bool {
        self.policy_is_since(35) && self.template.has_user_namespace()
    }

    /// The containers whose `securityContext` has a value at `keys` that `is_refused`.
    pub fn in_containers(
        &self,
        keys: &'static str,
        is_refused: impl Fn(Node) -> bool,
    ) -> Offenders<'a> {
        let fields = self.fields(keys).skip(1);
        Offenders::new(fields.filter(|(_, field)| is_refused(field.node)))
    }

    /// The same, after the pod's own `securityContext`. A bad value there fails the pod even if every
    /// container overrides that value.
    pub fn in_pod_or_containers(
        &self,
        keys: &'static str,
        is_refused: impl Fn(Node) -> bool,
    ) -> Offenders<'a> {
        Offenders::new(
            self.fields(keys)
                .filter(|(_, field)| is_refused(field.node)),
        )
    }

    /// The fields that `find` refuses in each container.
    pub fn per_container<I>(&self, find: impl Fn(&Container<'a>) -> I) -> Offenders<'a>
    where
        I: IntoIterator<Item = Field<'a>>,
    {
        Offenders::new(self.containers.iter().flat_map(|container| {
            let name = Some(container.name().unwrap_or_default());
            find(container).into_iter().map(move |field| (name, field))
        }))
    }

    /// The containers that do not meet a requirement by themselves.
    pub fn lacking(&self, requirement: Requirement) -> Offenders<'a> {
        self.per_container(|container| {
            let field = container.security_context().at(requirement.field());
            requirement.is_unmet_in(container).then_some(field)
        })
    }

    /// The capabilities that containers add and that are not among `allowed`.
    pub fn added_capabilities(&self, allowed: &[&str]) -> Offenders<'a> {
        self.per_container(|container| {
            let added = container.added_capabilities();
            added.filter(|it| it.node.as_str().is_some_and(|it| !allowed.contains(&it)))
        })
    }

    /// The sources, such as `hostPath`, of the volumes whose type `is_refused`.
    pub fn volume_sources(&self, is_refused: impl Fn(&str) -> bool) -> Offenders<'a> {
        let volumes = self.template.volumes();
        Offenders::new(volumes.filter_map(|volume| {
            let (_, source) = volume.sources().find(|(kind, _)| is_refused(kind))?;
            Some((Some(volume.name()), source))
        }))
    }

    /// The pod's `securityContext`, then each container's with the container's name.
    pub fn security_contexts(&self) -> impl Iterator<Item = (Option<&'a str>, Field<'a>)> {
        let containers = self.containers.iter().map(|container| {
            let name = container.name().unwrap_or_default();
            (Some(name), container.security_context())
        });
        iter::once((None, self.template.security_context())).chain(containers)
    }

    /// The profiles that the pod and its containers set. A server before 1.27 copies the old
    /// annotations into the field, and a later one ignores them.
    pub fn seccomp_profiles(&self) -> impl Iterator<Item = SeccompProfile<'a>> {
        self.security_contexts().filter_map(|(container, context)| {
            let mut field = context.at("seccompProfile.type");
            if field.node.is_unset() && !self.server_is_since(27) {
                let key = PodTemplate::seccomp_annotation(container);
                field = self.template.annotations().get(key);
            }
            let name = field.node.as_str().filter(|it| !it.is_empty())?;
            Some(SeccompProfile {
                container,
                is_confined: !name.eq_ignore_ascii_case("unconfined"),
                field,
            })
        })
    }

    fn fields(&self, keys: &'static str) -> impl Iterator<Item = (Option<&'a str>, Field<'a>)> {
        let contexts = self.security_contexts();
        contexts.map(move |(container, context)| (container, context.at(keys)))
    }
}

pub(super) fn is_true(node: Node) -> bool {
    node.as_bool() == Some(true)
}
