//! An index of things that are in namespaces, where a namespace may be unset.
//!
//! A Helm chart often leaves the namespace to the deployer, so an unset one may be any.

use std::collections::HashMap;
use std::hash::Hash;

pub(super) struct ByNamespace<'a, K, V> {
    exact: HashMap<(Option<&'a str>, K), Vec<V>>,
    anywhere: HashMap<K, Vec<V>>,
}

impl<'a, K: Clone + Eq + Hash, V: Clone> ByNamespace<'a, K, V> {
    pub fn new(entries: impl IntoIterator<Item = (Option<&'a str>, K, V)>) -> Self {
        let (mut exact, mut anywhere) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for (namespace, key, value) in entries {
            anywhere.entry(key.clone()).or_default().push(value.clone());
            exact.entry((namespace, key)).or_default().push(value);
        }
        Self { exact, anywhere }
    }

    /// The values under `key` that may be in `namespace`. The iterator knows its length.
    pub fn get(&self, namespace: Option<&'a str>, key: K) -> impl Iterator<Item = &V> {
        let lists = match namespace {
            Some(_) => [(namespace, key.clone()), (None, key)].map(|it| self.exact.get(&it)),
            None => [self.anywhere.get(&key), None],
        };
        let [first, second] = lists.map(|it| it.map_or(&[][..], Vec::as_slice));
        first.iter().chain(second)
    }
}
