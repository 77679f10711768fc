//! Lets tests query krm-mend's RBAC model, to compare its answers with a real API server's.

use typed_arena::Arena;

use crate::error::Error;
use crate::input::Input;
use crate::k8s::GroupResource;
use crate::k8s::rbac::{Account, EffectiveRbac, Permissions, RbacGraph, Scope, Subject};
use crate::source::Source;
use crate::yaml::Text;

/// A question for the RBAC model, in the terms of a SubjectAccessReview.
#[derive(Clone, Debug)]
pub struct Request {
    /// The namespace and the name.
    pub service_account: (String, String),
    pub namespace: Option<String>,
    pub verb: String,
    pub group: String,
    /// `widgets` or `widgets/finalizers`.
    pub resource: String,
    pub name: Option<String>,
}

/// For each request, whether the roles and bindings in `manifests` allow it.
pub fn permits(manifests: &str, requests: &[Request]) -> Result<Vec<bool>, Error> {
    let text = Text::lossy(manifests.as_bytes());
    let sources = [Source::piped(&text).map_err(Error::in_input(None))?];
    let arena = Arena::new();
    let tree = crate::source::Tree::default();
    let input = Input::read(&sources, &tree, &arena);
    let graph = RbacGraph::new(&input.environments()[0]);
    let rbac = EffectiveRbac::new(&graph);
    let answers = requests.iter().map(|request| {
        let mut parts = request.resource.splitn(2, '/');
        let resource = GroupResource::new(&request.group, parts.next().unwrap_or_default());
        let (namespace, name) = &request.service_account;
        let namespace = Some(namespace.as_str());
        let subject = Subject::Account(Account { namespace, name });
        let namespace = request.namespace.as_deref();
        let scope = Scope::new(namespace.is_none(), namespace);
        let permissions = Permissions::new(&rbac, &request.verb, parts.next());
        permissions.allow(subject, scope, resource, request.name.as_deref(), None)
    });
    Ok(answers.collect())
}
