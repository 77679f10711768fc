//! Writes the entries that messages suggest for the `owners` setting.
//!
//! With one controller, `widgets.example.com` is enough. With several, the entry must name one:
//! `widgets.example.com=operator`, or `widgets.example.com=ops/operator` if two have that name.

use std::collections::HashMap;

use itertools::Itertools;

use crate::k8s::GroupResource;
use crate::k8s::rbac::{EffectiveRbac, Subject};

pub struct OwnerEntries<'a> {
    /// The number of controllers that have each name.
    counts: HashMap<Option<&'a str>, usize>,
}

impl<'a> OwnerEntries<'a> {
    pub fn new<'r>(environments: impl Iterator<Item = &'r EffectiveRbac<'a>>) -> Self
    where
        'a: 'r,
    {
        let controllers = environments.flat_map(EffectiveRbac::subjects).unique();
        let counts = controllers.counts_by(Subject::name);
        Self { counts }
    }

    /// The shortest entry that is sure to give the grant for `owner` to `controller`.
    pub fn write(&self, owner: GroupResource, controller: Subject) -> String {
        let is_ambiguous = |name| self.counts.get(&Some(name)) > Some(&1);
        match (
            controller.account().map(|it| it.namespace),
            controller.name(),
        ) {
            (Some(Some(namespace)), Some(name)) if is_ambiguous(name) => {
                format!("{owner}={namespace}/{name}")
            }
            (Some(None), Some(name)) if is_ambiguous(name) => format!("{owner}={name}"),
            (_, Some(name)) if self.counts.len() > 1 => format!("{owner}={name}"),
            _ => owner.to_string(),
        }
    }
}
