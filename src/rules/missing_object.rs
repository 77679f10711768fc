//! Whether a reference by name points at nothing in the input, and which name was probably meant.
//! `webhook-wiring` and `dangling-reference` share this.
//!
//! A missing object is often installed separately, so it is reported only beside a near miss.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;

use crate::k8s::{Environment, FullName, Kind, Object};
use crate::suggest;

/// How many names on each side of a missing name, in sorted order, are compared with that name.
/// Comparing all of them would be too slow in a very large input.
const NEIGHBOURS: usize = 24;

/// Whether `referrer` names an object that is not in the input, and that no later step can supply.
pub fn is_missing<'a>(
    environment: &Environment<'a>,
    referrer: &Object,
    kind: Kind,
    name: FullName<'a>,
) -> bool {
    !environment.names.has(referrer, kind, name)
        && !environment.unbuilt.final_names.contains(name.1)
        && !is_variable(&joined(name))
}

/// Whether `text` is like `$(CERTIFICATE_NAME)` or `CERTIFICATE_NAME`. kustomize replaces those
/// only after its functions have run.
pub fn is_variable(text: &str) -> bool {
    text.contains('$') || (text.contains('_') && text.contains(char::is_uppercase))
}

/// `namespace/name`, or just `name`.
pub fn joined((namespace, name): FullName) -> String {
    let namespace = namespace.filter(|it| !it.is_empty());
    namespace.into_iter().chain([name]).join("/")
}

/// Finds, among the objects of one kind, the name that is nearest to a missing one.
pub struct NearestName {
    /// The `namespace/name` of each object of the kind, except hooks.
    names: BTreeSet<String>,
    /// Many webhooks often have the same wrong reference.
    cache: HashMap<String, Option<String>>,
}

impl NearestName {
    pub fn among(environment: &Environment, kind: Kind) -> Self {
        let objects = environment.all(kind).filter(|it| it.is_permanent());
        Self {
            names: objects.map(|it| joined((it.namespace, it.name))).collect(),
            cache: HashMap::new(),
        }
    }

    /// `None` if the input has no object of the kind.
    pub fn to(&mut self, missing: &str) -> Option<&str> {
        let nearest = self
            .cache
            .entry(missing.to_owned())
            .or_insert_with_key(|it| {
                let before = self.names.range(..it.clone()).rev().take(NEIGHBOURS);
                let after = self.names.range(it.clone()..).take(NEIGHBOURS);
                suggest::nearest(it, before.chain(after).sorted()).cloned()
            });
        nearest.as_deref()
    }
}
