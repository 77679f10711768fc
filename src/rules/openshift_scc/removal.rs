//! Takes the fixed IDs out of a pod template: all of them, or none.

use super::constraints::Privilege;
use super::project::{self, Project};
use super::requested::RequestedPrivilege;
use crate::k8s::PodTemplate;
use crate::kustomize::{FieldPattern, Precondition};
use crate::yaml::{Edit, Field, Path};

const USER: &str = "runAsUser";
const GROUP: &str = "runAsGroup";
const FS_GROUP: &str = "fsGroup";
const NON_ROOT: &str = "runAsNonRoot";

#[derive(Default)]
pub(super) struct IdRemoval {
    pub edits: Vec<Edit>,
    /// The names of the fields that go, each once.
    pub keys: Vec<&'static str>,
    pub adds_non_root: bool,
}

impl IdRemoval {
    /// An error says why the IDs must stay, as a clause to follow "because".
    pub fn plan(
        template: &PodTemplate,
        project: &Project,
        requests: &[RequestedPrivilege],
    ) -> Result<Self, String> {
        if template.has_user_namespace() {
            return Err("it has `hostUsers: false`, where they mean something else".to_owned());
        }
        let pod = template.security_context();
        let containers: Vec<_> = template
            .containers()
            .map(|it| it.security_context())
            .collect();
        for context in containers.iter().chain([&pod]) {
            ensure_removable(context, project)?;
        }
        let has_user = |context: &Field| context.node.get(USER).as_u64().is_some();
        let non_root = |context: &Field| context.node.get(NON_ROOT).as_bool();
        let (pod_has_user, pod_non_root) = (has_user(&pod), non_root(&pod));

        let mut removal = Self::default();
        if pod_has_user {
            removal.remove_user(&pod, pod_non_root.is_none());
        }
        let inherited = pod_non_root.or(pod_has_user.then_some(true));
        for container in containers.iter().filter(|it| pod_has_user || has_user(it)) {
            let non_root = non_root(container).or(inherited);
            if non_root == Some(false) {
                return Err(
                    "with `runAsNonRoot: false` only the ID keeps it from being root".to_owned(),
                );
            }
            if has_user(container) {
                removal.remove_user(container, non_root.is_none());
            }
            removal.remove_group(container);
        }
        if pod_has_user || containers.iter().all(has_user) {
            removal.remove_group(&pod);
        }
        for request in requests {
            match request.privilege {
                Privilege::FixedFsGroup => removal.remove(FS_GROUP, request.path.clone()),
                Privilege::EmptySeLinux => removal.remove("seLinuxOptions", request.path.clone()),
                _ => {}
            }
        }
        Ok(removal)
    }

    /// Where a grant that the input does not show leaves the user to the image, `runAsNonRoot`
    /// stops the pod instead of letting it run as root.
    fn remove_user(&mut self, context: &Field, needs_non_root: bool) {
        let path = context.path.key(USER);
        self.adds_non_root |= needs_non_root;
        if needs_non_root && !context.node.get(NON_ROOT).exists() {
            self.note(USER);
            self.edits
                .extend([Edit::set(path.clone(), true), Edit::rename(path, NON_ROOT)]);
        } else {
            self.remove(USER, path);
            self.edits
                .extend(needs_non_root.then(|| Edit::set(context.path.key(NON_ROOT), true)));
        }
    }

    /// No SCC refuses it, but an image that runs under any user ID counts on group 0.
    fn remove_group(&mut self, context: &Field) {
        if context.node.get(GROUP).as_u64().is_some_and(|id| id != 0) {
            self.remove(GROUP, context.path.key(GROUP));
        }
    }

    fn remove(&mut self, key: &'static str, path: Path) {
        self.note(key);
        self.edits.push(Edit::remove(path));
    }

    fn note(&mut self, key: &'static str) {
        if !self.keys.contains(&key) {
            self.keys.push(key);
        }
    }
}

/// The fields that would make a removal partial or wrong, were a kustomize patch to touch them.
pub(super) fn preconditions(template: &PodTemplate) -> impl Iterator<Item = Precondition> {
    let ids = [USER, GROUP, FS_GROUP, NON_ROOT, "seLinuxOptions"];
    let in_context = ids.into_iter().chain(["privileged", "capabilities.add"]);
    let in_contexts = in_context.flat_map(|key| {
        ["", "containers.*.", "initContainers.*."].map(|it| format!("{it}securityContext.{key}"))
    });
    let in_pod = [
        "serviceAccount",
        "serviceAccountName",
        "hostIPC",
        "hostNetwork",
        "hostPID",
        "hostUsers",
        "volumes.*.hostPath",
        "volumes.*.persistentVolumeClaim",
    ];
    let fields = in_contexts
        .chain(in_pod.map(str::to_owned))
        .map(|it| format!("spec.{it}"));
    let required = format!("metadata.annotations.[{}]", PodTemplate::REQUIRED_SCC);
    let fields = fields
        .chain([required])
        .map(|it| FieldPattern::below(&template.field.path, &it));
    fields.map(Precondition::FieldNotPatched)
}

fn ensure_removable(context: &Field, project: &Project) -> Result<(), String> {
    let node = context.node;
    let is_id = |key| node.get(key).is_unset() || context.node.get(key).as_u64().is_some();
    let is_understood = (node.is_unset() || node.is_mapping())
        && [USER, GROUP, FS_GROUP].into_iter().all(is_id)
        && (node.get(NON_ROOT).is_unset() || node.get(NON_ROOT).as_bool().is_some());
    if !is_understood {
        return Err("a security context has a field of an unexpected type".to_owned());
    }
    let user = context.node.get(USER).as_u64();
    if user == Some(0) {
        return Err("it also has `runAsUser: 0`, which is never removed".to_owned());
    }
    let chosen = user
        .filter(|id| project::is_assigned(*id) || project.may_own_user(*id))
        .or(context
            .node
            .get(FS_GROUP)
            .as_u64()
            .filter(|id| project::is_assigned(*id) || project.may_own_group(*id)));
    match chosen {
        Some(id) => Err(format!("{id} looks chosen for an OpenShift namespace")),
        None => Ok(()),
    }
}
