//! Finds the object that a reference by name means, such as a binding's `roleRef` or a webhook's
//! `clientConfig.service`.
//!
//! Comparing names is not enough. When kustomize calls a function, it has renamed the objects but
//! not yet the references: the Service is already `prod-webhook`, and the webhook still refers to
//! `webhook`. So each object is indexed under every name and namespace that it has had. And a Helm
//! chart often leaves the namespace out, in the object or in the reference.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use itertools::Itertools;

use super::kinds::Kind;
use super::object::Object;

/// A namespace, if one is written, and a name.
pub type FullName<'a> = (Option<&'a str>, &'a str);

/// The `namePrefix`es and the `nameSuffix`es that kustomize has given an object.
type Affixes<'a> = [Vec<&'a str>; 2];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum NamespaceKey<'a> {
    Exactly(Option<&'a str>),
    /// Every object is also indexed under this key, for references that have no namespace.
    Any,
}

/// An environment's objects by kind, namespace and name. Workloads are left out.
#[derive(Debug)]
pub struct Names<'a>(HashMap<(Kind, NamespaceKey<'a>, &'a str), Vec<&'a Object<'a>>>);

/// Chooses among the objects that match a reference. Results are cached, because an input may have
/// thousands of objects with one name, and as many references to that name.
pub struct Resolver<'n, 'a> {
    names: &'n Names<'a>,
    cache: RefCell<HashMap<Reference<'a>, Rc<[&'a Object<'a>]>>>,
}

/// A reference, with each property of the referring object that affects the result.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Reference<'a> {
    to: (Kind, FullName<'a>),
    from_namespace: Option<&'a str>,
    from_permanent: bool,
    from_affixes: Affixes<'a>,
}

impl<'a> Names<'a> {
    pub(super) fn new(objects: &[&'a Object<'a>]) -> Self {
        let mut index: HashMap<_, Vec<&Object>> = HashMap::new();
        for &object in objects {
            let Some(kind) = object.kind.filter(|it| !it.is_workload()) else {
                continue;
            };
            let namespaces = object.namespaces().map(NamespaceKey::Exactly);
            for namespace in namespaces.chain([NamespaceKey::Any]) {
                for name in object.names() {
                    let found = index.entry((kind, namespace, name)).or_default();
                    if found.last().is_none_or(|last| last.id != object.id) {
                        found.push(object);
                    }
                }
            }
        }
        Self(index)
    }

    /// Whether a reference in `referrer` matches any object.
    pub fn has(&self, referrer: &Object, kind: Kind, name: FullName<'a>) -> bool {
        !self.lookup(referrer, kind, name).is_empty()
    }

    /// The objects with this name in the same namespace. If `referrer` can use none of those, an
    /// unset namespace on either side matches any namespace.
    fn lookup(&self, referrer: &Object, kind: Kind, name: FullName<'a>) -> &[&'a Object<'a>] {
        let (namespace, name) = name;
        let fallback = namespace.map_or(NamespaceKey::Any, |_| NamespaceKey::Exactly(None));
        [NamespaceKey::Exactly(namespace), fallback]
            .into_iter()
            .filter_map(|namespace| self.0.get(&(kind, namespace, name)))
            .find(|found| found.iter().any(|object| can_use(referrer, object)))
            .map_or(&[], Vec::as_slice)
    }
}

impl<'n, 'a> Resolver<'n, 'a> {
    pub fn new(names: &'n Names<'a>) -> Self {
        let cache = RefCell::default();
        Self { names, cache }
    }

    /// The object that a reference in `referrer` means. Equally close matches are all returned,
    /// sorted by identity.
    pub fn resolve(
        &self,
        referrer: &Object<'a>,
        kind: Kind,
        namespace: Option<&'a str>,
        name: &'a str,
    ) -> Rc<[&'a Object<'a>]> {
        let reference = Reference {
            to: (kind, (namespace, name)),
            from_namespace: referrer.namespace,
            from_permanent: referrer.is_permanent(),
            from_affixes: referrer.affixes(),
        };
        let mut cache = self.cache.borrow_mut();
        Rc::clone(cache.entry(reference).or_insert_with_key(|reference| {
            let closeness = |object: &&Object| {
                let is_current_name = object.name == name && object.namespace == namespace;
                let affixes = shared_affixes(&reference.from_affixes, &object.affixes());
                (
                    affixes,
                    is_current_name,
                    object.namespace == referrer.namespace,
                )
            };
            let found = self.names.lookup(referrer, kind, (namespace, name)).iter();
            let usable = found.copied().filter(|object| can_use(referrer, object));
            let mut closest = usable.max_set_by_key(closeness);
            closest.sort_by_key(|object| object.identity());
            closest.into()
        }))
    }
}

/// A permanent object cannot rely on a Helm or Argo CD hook, which may be deleted after the sync.
fn can_use(referrer: &Object, object: &Object) -> bool {
    object.is_permanent() || !referrer.is_permanent()
}

/// How likely two objects are to come from the same kustomize base: whether all their prefixes and
/// suffixes are equal, and then how many of the outermost ones are.
fn shared_affixes(left: &Affixes, right: &Affixes) -> (bool, usize) {
    let shared = left.iter().zip(right).map(|(left, right)| {
        let pairs = left.iter().rev().zip(right.iter().rev());
        pairs.take_while(|(left, right)| left == right).count()
    });
    (left == right, shared.sum())
}
