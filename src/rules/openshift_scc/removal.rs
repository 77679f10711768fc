//! Plans the edits that remove fixed user and group IDs from a pod template, so that OpenShift can
//! assign IDs from the namespace's range.
//!
//! ```diff
//!  securityContext:
//! -  runAsUser: 65532
//! -  fsGroup: 65532
//! +  runAsNonRoot: true
//! ```
//!
//! A template loses all of its fixed IDs or none, since OpenShift would still refuse it with some.

use indexmap::IndexSet;

use super::constraints::Privilege;
use super::project::{Project, is_assigned};
use super::requested::RequestedPrivilege;
use crate::finding::Verb;
use crate::k8s::PodTemplate;
use crate::kustomize::Precondition;
use crate::rules::defect::Repair;
use crate::text::and_list;
use crate::yaml::{Edit, Field};

const USER: &str = "runAsUser";
const GROUP: &str = "runAsGroup";
const FS_GROUP: &str = "fsGroup";
const NON_ROOT: &str = "runAsNonRoot";
const SE_LINUX: &str = "seLinuxOptions";

/// The repair that removes the template's fixed IDs, or a sentence on why the IDs must stay.
pub(super) fn plan<'a>(
    template: &PodTemplate,
    project: &Project,
    requests: &[RequestedPrivilege],
) -> Result<Repair<'a>, String> {
    if template.has_user_namespace() {
        return Err("With `hostUsers: false`, the IDs belong to the pod's user namespace.".into());
    }
    let pod = template.security_context();
    let containers = template.containers().map(|it| it.security_context());
    let containers: Vec<_> = containers.collect();
    for context in containers.iter().chain([&pod]) {
        ensure_removable(context, project)?;
    }
    let has_user = |context: &Field| context.node.get(USER).as_u64().is_some();
    let non_root = |context: &Field| context.node.get(NON_ROOT).as_bool();
    let (pod_has_user, pod_non_root) = (has_user(&pod), non_root(&pod));

    let mut removal = IdRemoval::default();
    if pod_has_user {
        removal.remove_user(&pod, pod_non_root.is_none());
    }
    let inherited = pod_non_root.or(pod_has_user.then_some(true));
    for container in containers.iter().filter(|it| pod_has_user || has_user(it)) {
        let non_root = non_root(container).or(inherited);
        if non_root == Some(false) {
            return Err("A container with `runAsNonRoot: false` could then run as root.".into());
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
            Privilege::FixedFsGroup => removal.remove(FS_GROUP, &request.field),
            Privilege::EmptySeLinux => removal.remove(SE_LINUX, &request.field),
            _ => {}
        }
    }

    let keys: Vec<_> = removal.keys.iter().map(|key| format!("`{key}`")).collect();
    let mut what = and_list(&keys);
    if removal.adds_non_root {
        what += ", and set `runAsNonRoot: true`";
    }
    let mut repair = Repair::new(Verb::Remove, what, removal.edits);
    let required = Precondition::NotAnnotated(PodTemplate::REQUIRED_SCC.to_owned());
    repair.preconditions = vec![Precondition::Unpatched, required];
    Ok(repair)
}

#[derive(Default)]
struct IdRemoval {
    edits: Vec<Edit>,
    /// The names of the removed fields, for the message.
    keys: IndexSet<&'static str>,
    adds_non_root: bool,
}

impl IdRemoval {
    /// Under an SCC such as `anyuid`, which the cluster may have granted, OpenShift assigns no ID
    /// and the image's user applies. `runAsNonRoot` then stops a pod that would run as root.
    fn remove_user(&mut self, context: &Field, needs_non_root: bool) {
        let (user, non_root) = (context.get(USER), context.get(NON_ROOT));
        self.adds_non_root |= needs_non_root;
        if needs_non_root && !non_root.node.exists() {
            // Renaming the key keeps the line's position and comment.
            self.keys.insert(USER);
            self.edits.push(Edit::set(user.path.clone(), true));
            self.edits.push(Edit::rename(user.path, NON_ROOT));
        } else {
            self.remove(USER, &user);
            let edit = needs_non_root.then(|| Edit::set(non_root.path, true));
            self.edits.extend(edit);
        }
    }

    /// No SCC refuses `runAsGroup`, but an image that can run under any user ID expects group 0.
    fn remove_group(&mut self, context: &Field) {
        if context.node.get(GROUP).as_u64().is_some_and(|id| id != 0) {
            self.remove(GROUP, &context.get(GROUP));
        }
    }

    fn remove(&mut self, key: &'static str, field: &Field) {
        self.keys.insert(key);
        self.edits.push(Edit::remove(field.path.clone()));
    }
}

/// Checks one `securityContext`. The error is a sentence on why the IDs must stay.
fn ensure_removable(context: &Field, project: &Project) -> Result<(), String> {
    let node = context.node;
    let id = |key| node.get(key).as_u64();
    let is_id_or_unset = |key| node.get(key).is_unset() || id(key).is_some();
    let is_well_typed = (node.is_unset() || node.is_mapping())
        && [USER, GROUP, FS_GROUP].into_iter().all(is_id_or_unset)
        && (node.get(NON_ROOT).is_unset() || node.get(NON_ROOT).as_bool().is_some());
    if !is_well_typed {
        return Err(format!("`{}` has a value of the wrong type.", context.path));
    }
    if id(USER) == Some(0) {
        return Err("The pod also has `runAsUser: 0`, which is never removed.".into());
    }
    let user = id(USER).filter(|id| is_assigned(*id) || project.may_own_user(*id));
    let group = id(FS_GROUP).filter(|id| is_assigned(*id) || project.may_own_group(*id));
    match user.or(group) {
        Some(id) => Err(format!("The ID {id} seems to be from a namespace's range.")),
        None => Ok(()),
    }
}
