//! The object and field that a finding is about, and where they are written in the input.

use std::fmt;
use std::sync::Arc;

use kube_core::GroupVersionKind;

use crate::k8s::Identity;

#[derive(Clone, Debug, Default)]
pub struct Location {
    /// `None` for a manifest that is not an object, such as a JSON patch.
    pub object: Option<ObjectRef>,
    /// Empty if the finding is about a whole object or file.
    pub field: String,
    pub file: Option<String>,
    /// The manifest's position in its file, if a ResourceList's annotation gives that.
    pub index: Option<usize>,
    /// `None` in a ResourceList, whose lines are not those of any file.
    pub excerpt: Option<Excerpt>,
    /// Another place in the object that shows the problem better than the field, with a label.
    pub evidence: Option<Box<(Excerpt, String)>>,
}

#[derive(Clone, Debug)]
pub struct ObjectRef {
    pub gvk: Arc<GroupVersionKind>,
    pub namespace: Option<String>,
    pub name: String,
}

/// The input's text from a field to the end of that line. It never reaches into another object.
#[derive(Clone, Debug)]
pub struct Excerpt {
    pub line: usize,
    pub column: usize,
    pub text: String,
}

impl fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, namespace, name) = (&self.gvk.kind, self.namespace.as_deref(), &self.name);
        Identity {
            kind,
            namespace,
            name,
        }
        .fmt(f)
    }
}

/// The object and the field, or else the file.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.object, &*self.field) {
            // A message about the `apiVersion` quotes it.
            (Some(object), "" | "apiVersion") => object.fmt(f),
            (Some(object), field) => write!(f, "{object} {field}"),
            (None, _) => f.write_str(self.file.as_deref().unwrap_or_default()),
        }
    }
}
