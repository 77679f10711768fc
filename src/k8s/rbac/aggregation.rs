//! Finds the ClusterRoles from which an aggregated ClusterRole takes its rules.
//!
//! kube-controller-manager fills a ClusterRole that has an `aggregationRule` with the rules of
//! every ClusterRole that its `clusterRoleSelectors` match. Each role is given here by its
//! [`Role::index`].

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use itertools::Itertools;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube_core::{Selector, SelectorExt};

use super::role::Role;
use crate::k8s::Kind;
use crate::yaml::Node;

#[derive(Default)]
pub(super) struct Aggregation {
    /// The roles that each distinct list of `clusterRoleSelectors` matches.
    pub selections: Vec<BTreeSet<usize>>,
    /// For each aggregated role, an index into `selections`.
    pub selection_by_role: HashMap<usize, usize>,
}

impl Aggregation {
    pub fn new(roles: &[Role]) -> Self {
        let cluster_roles = || roles.iter().filter(|it| it.object.is(Kind::ClusterRole));
        let mut aggregation = Self::default();
        if !cluster_roles().any(|role| role.is_aggregated) {
            return aggregation;
        }
        let labels = roles.iter().map(labels).collect_vec();
        let roles_by_label = cluster_roles()
            .flat_map(|role| labels[role.index].iter().map(|label| (label, role.index)))
            .into_group_map();

        let matching = |selector: Node| {
            let selector = serde_json::from_value::<LabelSelector>(selector.to_value()).ok()?;
            // Trying only the roles with the rarest required label keeps the time linear.
            let required = selector.match_labels.iter().flatten();
            let rarest = required
                .map(|label| roles_by_label.get(&label).map_or(&[][..], Vec::as_slice))
                .min_by_key(|candidates| candidates.len());
            let all = || cluster_roles().map(|role| role.index).collect();
            let mut matched = rarest.map_or_else(all, <[_]>::to_vec);
            let selector = Selector::try_from(selector).ok()?;
            matched.retain(|role| selector.matches(&labels[*role]));
            Some(matched)
        };

        let mut known = HashMap::new();
        for role in cluster_roles().filter(|it| it.is_aggregated) {
            let rule = role.object.node.get("aggregationRule");
            let selectors = rule.get("clusterRoleSelectors");
            let selection = *known.entry(selectors.to_value()).or_insert_with(|| {
                let selected = selectors.items().filter_map(matching).flatten();
                aggregation.selections.push(selected.collect());
                aggregation.selections.len() - 1
            });
            aggregation.selection_by_role.insert(role.index, selection);
        }
        aggregation
    }

    /// `role` and every role whose rules are aggregated into it. Selectors may form a cycle.
    pub fn sources(&self, role: usize) -> BTreeSet<usize> {
        let (mut found, mut seen) = (BTreeSet::from([role]), HashSet::new());
        let mut pending = vec![role];
        while let Some(next) = pending.pop() {
            let selection = self.selection_by_role.get(&next);
            if let Some(&selection) = selection.filter(|it| seen.insert(**it)) {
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
