//! Follows a binding's references to its roles and its subjects.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use super::aggregation::Aggregation;
use super::role::Role;
use super::subject::{self, Accounts, Scope, Subject};
use crate::k8s::{Kind, Names, Object, ObjectId, Resolver};

pub(super) struct References<'n, 'a> {
    names: Resolver<'n, 'a>,
    pub accounts: Accounts<'n, 'a>,
    pub aggregation: Aggregation,
    indices: HashMap<ObjectId, usize>,
}

impl<'n, 'a> References<'n, 'a> {
    pub fn new(names: &'n Names<'a>, roles: &[Role<'a>], bindings: &[&'a Object<'a>]) -> Self {
        Self {
            names: Resolver::new(names),
            accounts: Accounts::new(names, bindings),
            aggregation: Aggregation::new(roles),
            indices: roles
                .iter()
                .enumerate()
                .map(|(index, role)| (role.object.id, index))
                .collect(),
        }
    }

    /// The indices of the roles whose rules are, or end up in, those of `role`.
    pub fn sources(&self, role: &Object) -> Vec<usize> {
        let sources = self.aggregation.sources(self.indices[&role.id]);
        sources.into_iter().collect()
    }

    pub fn selection(&self, role: &Object) -> Option<usize> {
        self.aggregation.selection(self.indices[&role.id])
    }

    /// The role that a binding refers to, with any copies of it.
    pub fn roles(&self, binding: &Object<'a>) -> Rc<[&'a Object<'a>]> {
        match binding.role_ref() {
            Some((Kind::Role, name)) => {
                self.names
                    .resolve(binding, Kind::Role, binding.namespace, name)
            }
            Some((kind, name)) => self.names.resolve(binding, kind, None, name),
            None => Rc::default(),
        }
    }

    /// The controllers that a binding names, each with its scope, and the people.
    pub fn subjects(
        &self,
        binding: &Object<'a>,
    ) -> (BTreeSet<(Subject<'a>, Scope<'a>)>, Vec<String>) {
        let (mut subjects, mut people) = (BTreeSet::new(), Vec::new());
        for entry in binding.node.get("subjects").items() {
            let (subject, person) = subject::read(binding, entry);
            people.extend(person);
            subjects.extend(subject.map(|subject| match subject {
                Subject::Account(written) => {
                    let account = self.accounts.resolve(binding, written);
                    let namespace = binding
                        .namespace
                        .or(self.accounts.default_namespace(account.name));
                    (Subject::Account(account), scope_of(binding, namespace))
                }
                _ => (subject, scope_of(binding, binding.namespace)),
            }));
        }
        (subjects, people)
    }
}

pub(super) fn scope_of<'a>(object: &Object, namespace: Option<&'a str>) -> Scope<'a> {
    if object.is(Kind::Role) || object.is(Kind::RoleBinding) {
        Scope::Namespace(namespace)
    } else {
        Scope::Cluster
    }
}
