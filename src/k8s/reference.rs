//! Finds the objects that a name refers to.
//!
//! While a function runs, kustomize has renamed objects but not yet the references to them, so a
//! reference may hold any name and namespace that its target ever had.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::kinds::Kind;
use super::object::Object;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Within<'a> {
    Namespace(Option<&'a str>),
    Anywhere,
}

#[derive(Debug)]
pub struct Names<'a>(HashMap<(Kind, Within<'a>, &'a str), Vec<&'a Object<'a>>>);

/// Remembers its answers: to choose among many copies takes long, and as many may refer to them.
pub struct Resolver<'n, 'a> {
    names: &'n Names<'a>,
    answers: RefCell<HashMap<Reference<'a>, Rc<[&'a Object<'a>]>>>,
}

/// A reference, with all that matters of the object that has it.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Reference<'a> {
    kind: Kind,
    namespace: Option<&'a str>,
    name: &'a str,
    from: Option<&'a str>,
    is_permanent: bool,
    affixes: [Vec<&'a str>; 2],
}

impl<'a> Names<'a> {
    pub(super) fn new(objects: &[&'a Object<'a>]) -> Self {
        let mut index: HashMap<_, Vec<&Object>> = HashMap::new();
        for &object in objects {
            let Some(kind) = object.kind.filter(|it| !it.is_workload()) else {
                continue;
            };
            for within in object
                .namespaces()
                .map(Within::Namespace)
                .chain([Within::Anywhere])
            {
                for name in object.names() {
                    let found = index.entry((kind, within, name)).or_default();
                    if found.last().is_none_or(|last| last.id != object.id) {
                        found.push(object);
                    }
                }
            }
        }
        Self(index)
    }

    /// Whether `referrer` means anything by a name.
    pub fn has(
        &self,
        referrer: &Object,
        kind: Kind,
        namespace: Option<&'a str>,
        name: &'a str,
    ) -> bool {
        self.candidates(referrer.is_permanent(), kind, namespace, name)
            .next()
            .is_some()
    }

    /// Helm leaves namespaces to the deployer, so an unset one, on either side, matches any other
    /// when nothing matches exactly. What `is_permanent` cannot refer to a hook, which does not.
    fn candidates(
        &self,
        is_permanent: bool,
        kind: Kind,
        namespace: Option<&'a str>,
        name: &'a str,
    ) -> impl Iterator<Item = &'a Object<'a>> {
        let fallback = namespace.map_or(Within::Anywhere, |_| Within::Namespace(None));
        let is_there = move |object: &&Object| object.is_permanent() || !is_permanent;
        let found = [Within::Namespace(namespace), fallback]
            .into_iter()
            .filter_map(|within| self.0.get(&(kind, within, name)))
            .find(|found| found.iter().any(is_there));
        found.into_iter().flatten().copied().filter(is_there)
    }
}

impl<'n, 'a> Resolver<'n, 'a> {
    pub fn new(names: &'n Names<'a>) -> Self {
        let answers = RefCell::default();
        Self { names, answers }
    }

    /// What `referrer` means by a name: one object, or several in the order of their identities.
    pub fn resolve(
        &self,
        referrer: &Object<'a>,
        kind: Kind,
        namespace: Option<&'a str>,
        name: &'a str,
    ) -> Rc<[&'a Object<'a>]> {
        let reference = Reference {
            kind,
            namespace,
            name,
            from: referrer.namespace,
            is_permanent: referrer.is_permanent(),
            affixes: referrer.affixes(),
        };
        let mut answers = self.answers.borrow_mut();
        Rc::clone(
            answers
                .entry(reference)
                .or_insert_with_key(|it| self.find(it).into()),
        )
    }

    fn find(&self, reference: &Reference<'a>) -> Vec<&'a Object<'a>> {
        let &Reference {
            kind,
            namespace,
            name,
            ..
        } = reference;
        let mut found: Vec<_> = self
            .names
            .candidates(reference.is_permanent, kind, namespace, name)
            .collect();
        if found.len() > 1 {
            let closeness = |object: &Object| {
                (
                    shared_affixes(&reference.affixes, &object.affixes()),
                    object.name == name && object.namespace == namespace,
                    object.namespace == reference.from,
                )
            };
            let closest = found.iter().map(|object| closeness(object)).max();
            found.retain(|object| Some(closeness(object)) == closest);
            found.sort_by_key(|object| object.identity());
        }
        found
    }
}

/// How likely two objects are to come from one base: by whether they took the same affixes, and
/// then by how many of the outermost they share.
fn shared_affixes(left: &[Vec<&str>; 2], right: &[Vec<&str>; 2]) -> (bool, usize) {
    let shared = left.iter().zip(right).map(|(left, right)| {
        let pairs = left.iter().rev().zip(right.iter().rev());
        pairs.take_while(|(left, right)| left == right).count()
    });
    (left == right, shared.sum())
}
