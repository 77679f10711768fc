//! The fewest additions with which a pod passes the level `restricted`.
//!
//! A workload gets all that it needs or nothing, and no value that is set ever changes. The seccomp
//! profile goes on the pod. `runAsNonRoot` goes on the containers, so that a sidecar which a webhook
//! injects, and which runs as root, does not inherit that field.

use itertools::Itertools;
use serde_json::json;

use crate::finding::Verb;
use crate::k8s::pod_security::{Requirement, Violation};
use crate::k8s::{Container, PodTemplate};
use crate::rules::defect::Repair;
use crate::text::{and_list, or_list};
use crate::yaml::{Edit, Path};

/// Binding to a port below this one needs the capability `NET_BIND_SERVICE` on some runtimes.
const FIRST_UNPRIVILEGED_PORT: u64 = 1024;

pub(super) struct Additions<'t, 'a> {
    template: &'t PodTemplate<'a>,
    /// Sorted, and never empty.
    all: Vec<Addition<'a>>,
}

struct Addition<'a> {
    requirement: Requirement,
    /// `None` for the pod's own `securityContext`.
    container: Option<Container<'a>>,
    edit: Edit,
}

/// A value in the pod that rules out an addition.
pub(super) struct Conflict {
    pub field: Path,
    pub advice: String,
}

impl<'t, 'a> Additions<'t, 'a> {
    /// Each of `violations` must be an omission.
    pub fn plan(template: &'t PodTemplate<'a>, violations: &[Violation]) -> Result<Self, Conflict> {
        let mut all = Vec::new();
        for requirement in violations.iter().filter_map(|it| it.unmet) {
            let containers = template
                .containers()
                .filter(|it| requirement.is_unmet_in(it));
            let places = match requirement {
                Requirement::SeccompProfile => vec![None],
                _ => containers.map(Some).collect(),
            };
            for container in places {
                let edit = edit(requirement, template, container.as_ref())?;
                all.push(Addition {
                    requirement,
                    container,
                    edit,
                });
            }
        }
        // kustomize reorders containers, and the overlays of one base must agree on the first field.
        all.sort_by_key(|it| (it.requirement, it.container.as_ref().map(Container::name)));
        Ok(Self { template, all })
    }

    /// The field at which the finding points.
    pub fn main_field(&self) -> &Path {
        &self.all[0].edit.path
    }

    /// Each container that would get `runAsNonRoot` with no number in `runAsUser`, as `container NAME`. It
    /// starts only if its image names a user by a number above 0.
    pub fn containers_with_unknown_user(&self) -> Vec<String> {
        let has_no_user = |it: &&Container<'a>| {
            self.template
                .in_effect(it, "runAsUser")
                .node
                .as_u64()
                .is_none()
        };
        let containers = self.containers(Requirement::NonRoot).filter(has_no_user);
        containers.map(describe).collect()
    }

    pub fn repair(&self) -> Repair<'a> {
        let edits = self.all.iter().map(|it| it.edit.clone()).collect_vec();
        let requirements = self.all.iter().map(|it| it.requirement).dedup();
        let fields = requirements.map(|requirement| match requirement {
            Requirement::SeccompProfile => "`seccompProfile.type: RuntimeDefault`",
            Requirement::NoEscalation => "`allowPrivilegeEscalation: false`",
            Requirement::NoCapabilities => "`capabilities.drop: [ALL]`",
            Requirement::NonRoot => "`runAsNonRoot: true`",
        });
        Repair::new(Verb::Add, and_list(&fields.collect_vec()), edits)
    }

    /// How the additions can break a container. `runAsNonRoot` beside a user above 0 cannot.
    pub fn caveat(&self) -> Option<String> {
        let has = |requirement| self.all.iter().any(|it| it.requirement == requirement);
        let ports = self
            .containers(Requirement::NoCapabilities)
            .flat_map(Container::ports);
        let ports = ports.filter_map(|port| port.node.get("containerPort").as_u64());
        let capability = match ports.min().filter(|port| *port < FIRST_UNPRIVILEGED_PORT) {
            Some(port) => format!("a capability (port {port} may need NET_BIND_SERVICE)"),
            None => "a capability".to_owned(),
        };
        let needs = [
            (has(Requirement::SeccompProfile), "a blocked system call"),
            (has(Requirement::NoEscalation), "a setuid program"),
            (has(Requirement::NoCapabilities), &capability),
        ];
        let needs = needs.iter().filter(|it| it.0).map(|it| it.1).collect_vec();
        let is_assumed = !self.containers_with_unknown_user().is_empty();
        let causes = [
            (!needs.is_empty()).then(|| format!("it needs {}", or_list(&needs))),
            is_assumed.then(|| "its image's USER is root or a name".to_owned()),
        ];
        let causes = causes.into_iter().flatten().join(", or if ");
        (!causes.is_empty()).then(|| format!("A container will fail if {causes}."))
    }

    fn containers(&self, requirement: Requirement) -> impl Iterator<Item = &Container<'a>> {
        let additions = self
            .all
            .iter()
            .filter(move |it| it.requirement == requirement);
        additions.filter_map(|it| it.container.as_ref())
    }
}

fn edit<'a>(
    requirement: Requirement,
    template: &PodTemplate<'a>,
    container: Option<&Container<'a>>,
) -> Result<Edit, Conflict> {
    let conflict = |field, advice: &str| {
        let advice = advice.to_owned();
        Err(Conflict { field, advice })
    };
    if template.is_for_windows() && requirement != Requirement::NonRoot {
        let advice = "A Windows pod may not set these fields. Enforce policy version v1.25 or later, \
                      which does not ask for them.";
        return conflict(template.spec().at("os.name").path, advice);
    }
    let Some(container) = container else {
        if let Some(annotation) = other_seccomp_annotation(template) {
            let advice = "This annotation asks for another profile than RuntimeDefault. Replace the \
                          annotation with a `seccompProfile` of the type Localhost or RuntimeDefault.";
            return conflict(annotation, advice);
        }
        let field = template.security_context().get("seccompProfile");
        return Ok(Edit::set(field.path, json!({"type": "RuntimeDefault"})));
    };
    let field = container.security_context().at(requirement.field());
    let user = template.in_effect(container, "runAsUser");
    match requirement {
        Requirement::NoCapabilities if field.node.items().next().is_some() => conflict(
            field.path,
            "krm-mend changes no list that is set. Put `ALL`, in capitals, in `capabilities.drop`.",
        ),
        Requirement::NoCapabilities => Ok(Edit::set(field.path, json!(["ALL"]))),
        // A policy before 1.23 has no check for user 0, and the kubelet would refuse the container.
        Requirement::NonRoot if user.node.as_u64() == Some(0) => conflict(
            user.path,
            "The container runs as root. Give it a `runAsUser` above 0.",
        ),
        _ => Ok(Edit::set(field.path, requirement == Requirement::NonRoot)),
    }
}

/// The server refuses a `seccompProfile` that contradicts the pod's annotation. A container's
/// annotation shows that the container needs more than the default profile allows.
fn other_seccomp_annotation(template: &PodTemplate) -> Option<Path> {
    let containers = template.containers();
    let inheriting = containers.filter(|it| Requirement::SeccompProfile.is_unmet_in(it));
    let owners = inheriting
        .filter_map(|it| it.name())
        .map(Some)
        .chain([None]);
    let mut annotations = owners.map(|it| {
        template
            .annotations()
            .get(PodTemplate::seccomp_annotation(it))
    });
    let other = annotations.find(|annotation| {
        !matches!(
            annotation.node.as_str(),
            None | Some("runtime/default" | "docker/default")
        )
    });
    other.map(|annotation| annotation.path)
}

fn describe(container: &Container) -> String {
    format!("container {}", container.name().unwrap_or_default())
}
