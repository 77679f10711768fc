//! Tells the output of `kubectl get -o yaml` from manifests that are yet to be applied.
//!
//! A server has accepted each object of such a dump, so a finding must not say that it will not.
//! But an install may also hold one object that its author once exported and never cleaned.

use super::objects::Input;
use crate::k8s::Object;
use crate::source::SourceKind;

impl Input<'_> {
    /// Whether the object is as a cluster has it: it has the fields that only a server sets, and it is
    /// an item of a `List`, as kubectl prints them, or no object of the input lacks those fields.
    pub fn is_live(&self, object: &Object) -> bool {
        let at = &self.inventory[object.manifest].location;
        let source = self.inventory.sources[at.source].kind;
        let is_in_list = !at.path.steps().is_empty() && !matches!(source, SourceKind::ResourceList);
        (self.is_all_exported || is_in_list) && object.is_exported()
    }
}
