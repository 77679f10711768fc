//! Which ClusterRoles an aggregated ClusterRole takes its rules from.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube_core::{Selector, SelectorExt};

use super::role::Role;
use crate::k8s::Kind;
use crate::yaml::Node;

#[derive(Default)]
pub(super) struct Aggregation {
    /// The roles that each distinct list of selectors matches.
    selections: Vec<BTreeSet<usize>>,
    /// The index of each aggregated role's selection.
    by_role: HashMap<usize, usize>,
}

impl Aggregation {
    pub fn new(roles: &[Role]) -> Self {
        let cluster_roles =
            || (0..roles.len()).filter(|it| roles[*it].object.is(Kind::ClusterRole));
        let mut aggregation = Self::default();
        if cluster_roles().all(|index| !roles[index].is_aggregated) {
            return aggregation;
        }
        let labels: Vec<_> = roles.iter().map(labels).collect();
        let mut labelled: HashMap<_, Vec<_>> = HashMap::new();
        for index in cluster_roles() {
            for label in &labels[index] {
                labelled.entry(label).or_default().push(index);
            }
        }

        let matching = |selector: Node| {
            let selector = serde_json::from_value::<LabelSelector>(selector.to_value()).ok()?;
            // Trying only the roles with the rarest required label keeps this linear.
            let mut matched: Vec<_> = selector
                .match_labels
                .iter()
                .flatten()
                .map(|label| labelled.get(&label).map_or(&[][..], Vec::as_slice))
                .min_by_key(|candidates| candidates.len())
                .map_or_else(|| cluster_roles().collect(), <[_]>::to_vec);
            let selector = Selector::try_from(selector).ok()?;
            matched.retain(|other| selector.matches(&labels[*other]));
            Some(matched)
        };

        let mut known = HashMap::new();
        for index in cluster_roles().filter(|it| roles[*it].is_aggregated) {
            let rule = roles[index].object.node.get("aggregationRule");
            let selectors = rule.get("clusterRoleSelectors");
            let selection = *known.entry(selectors.to_value()).or_insert_with(|| {
                let selected = selectors.items().filter_map(matching).flatten();
                aggregation.selections.push(selected.collect());
                aggregation.selections.len() - 1
            });
            aggregation.by_role.insert(index, selection);
        }
        aggregation
    }

    /// The roles that some role takes in.
    pub fn selected(&self) -> impl Iterator<Item = usize> {
        self.selections.iter().flatten().copied()
    }

    /// The same for two roles that take in the same others.
    pub fn selection(&self, role: usize) -> Option<usize> {
        self.by_role.get(&role).copied()
    }

    /// `role` and every role whose rules end up in it. Selectors may form a cycle.
    pub fn sources(&self, role: usize) -> BTreeSet<usize> {
        let (mut found, mut seen) = (BTreeSet::from([role]), HashSet::new());
        let mut pending = vec![role];
        while let Some(next) = pending.pop() {
            if let Some(selection) = self.selection(next).filter(|it| seen.insert(*it)) {
                let selected = self.selections[selection].iter();
                pending.extend(selected.filter(|source| found.insert(**source)));
            }
        }
        found
    }
}

fn labels(role: &Role) -> BTreeMap<String, String> {
    let labels = role.object.node.get("metadata").get("labels").entries();
    labels
        .into_iter()
        .filter_map(|(key, value)| Some((key.into_owned(), value.as_str()?.to_owned())))
        .collect()
}
