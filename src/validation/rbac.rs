//! Roles and their bindings.

use super::field::Field;
use super::{format, selector};

const GROUP: &str = "rbac.authorization.k8s.io";

pub fn role(role: Field) {
    rules(role.get("rules"), true);
}

pub fn cluster_role(role: Field) {
    rules(role.get("rules"), false);
    if let Some(aggregation) = role.get("aggregationRule").if_set() {
        let selectors = aggregation.get("clusterRoleSelectors").require();
        selectors.items().for_each(selector::compiled);
    }
}

pub fn rules(rules: Field, is_namespaced: bool) {
    for rule in rules.items() {
        rule.get("verbs").require();
        let (groups, urls) = (rule.get("apiGroups"), rule.get("nonResourceURLs"));
        if urls.is_empty() {
            if groups.is_empty() {
                groups.required(
                    "resource rules must supply at least one api group; the core group is \"\"",
                );
            }
            rule.get("resources").require();
        } else if is_namespaced {
            urls.invalid("namespaced rules cannot apply to non-resource URLs");
        } else if ["apiGroups", "resources", "resourceNames"]
            .iter()
            .any(|it| !rule.get(it).is_empty())
        {
            urls.invalid("rules cannot apply to both regular resources and non-resource URLs");
        }
    }
}

pub fn role_binding(binding: Field) {
    role_and_subjects(binding, true);
}

pub fn cluster_role_binding(binding: Field) {
    role_and_subjects(binding, false);
}

fn role_and_subjects(binding: Field, is_namespaced: bool) {
    let role = binding.get("roleRef");
    let kinds: &[_] = if is_namespaced {
        &["Role", "ClusterRole"]
    } else {
        &["ClusterRole"]
    };
    role.get("apiGroup").one_of(&[GROUP]);
    role.get("kind").require().one_of(kinds);
    role.get("name").require().format(format::path_segment);

    for subject in binding.get("subjects").items() {
        let (name, group) = (subject.get("name").require(), subject.get("apiGroup"));
        match subject
            .get("kind")
            .require()
            .one_of(&["ServiceAccount", "User", "Group"])
        {
            Some("ServiceAccount") => {
                name.format(format::dns_subdomain);
                group.forbid_content("must be empty for a ServiceAccount");
                subject.get("namespace").when(!is_namespaced).require();
            }
            Some("User" | "Group") => {
                group.one_of(&[GROUP]);
            }
            _ => {}
        }
    }
}
