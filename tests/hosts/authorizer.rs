//! Answers "may this account do that?" as the API server would, with none of krm-mend's code.

use std::collections::BTreeSet;

use serde_json::Value;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Scope<'a> {
    Cluster,
    Namespace(&'a str),
}

/// A service account among the objects of an install.
pub struct Account<'a> {
    objects: &'a [Value],
    namespace: &'a str,
    name: &'a str,
}

impl<'a> Account<'a> {
    /// `account` is `namespace/name`. Objects without a namespace are installed in that one.
    pub fn new(objects: &'a [Value], account: &'a str) -> Self {
        let (namespace, name) = account.split_once('/').unwrap();
        Self {
            objects,
            namespace,
            name,
        }
    }

    /// Whether it may update the finalizers of `resource[.group]`, wherever it may update that.
    pub fn may_finalize(&self, owner: &str) -> bool {
        let (resource, group) = owner.split_once('.').unwrap_or((owner, ""));
        let needed = self.may_update(group, &[resource, "*"]);
        let finalizers = format!("{resource}/finalizers");
        let granted = self.may_update(group, &[&finalizers, "*/finalizers", "*"]);
        granted.contains(&Scope::Cluster) || (!granted.is_empty() && granted.is_superset(&needed))
    }

    fn may_update(&self, group: &str, resources: &[&str]) -> BTreeSet<Scope<'a>> {
        let lists = |list: &Value, wanted: &[&str]| {
            items(list).any(|item| wanted.iter().any(|wanted| item == wanted))
        };
        self.bound_rules()
            .chain(self.operator_lifecycle_rules())
            .filter(|(_, rule)| {
                lists(&rule["verbs"], &["update", "*"])
                    && lists(&rule["apiGroups"], &[group, "*"])
                    && lists(&rule["resources"], resources)
                    && items(&rule["resourceNames"]).next().is_none()
            })
            .map(|(scope, _)| scope.map_or(Scope::Cluster, Scope::Namespace))
            .collect()
    }

    fn bound_rules(&self) -> impl Iterator<Item = (Option<&'a str>, &'a Value)> {
        let cluster_wide = self.all("ClusterRoleBinding").map(|it| (None, it));
        let namespaced = self
            .all("RoleBinding")
            .map(|it| (Some(self.namespace_of(it)), it));
        cluster_wide
            .chain(namespaced)
            .filter(|(scope, binding)| items(&binding["subjects"]).any(|it| self.is(it, *scope)))
            .flat_map(move |(scope, binding)| {
                let reference = &binding["roleRef"];
                let kind = reference["kind"].as_str().unwrap();
                self.all(kind)
                    .filter(move |role| role["metadata"]["name"] == reference["name"])
                    .filter(move |role| kind != "Role" || scope == Some(self.namespace_of(role)))
                    .flat_map(|role| self.rules_of(role))
                    .map(move |rule| (scope, rule))
            })
    }

    fn operator_lifecycle_rules(&self) -> impl Iterator<Item = (Option<&'a str>, &'a Value)> {
        self.all("ClusterServiceVersion")
            .flat_map(|version| {
                let install = &version["spec"]["install"]["spec"];
                let cluster_wide = items(&install["clusterPermissions"]).map(|it| (None, it));
                let namespaced =
                    items(&install["permissions"]).map(|it| (Some(self.namespace), it));
                cluster_wide.chain(namespaced)
            })
            .filter(|(_, permission)| permission["serviceAccountName"] == self.name)
            .flat_map(|(scope, permission)| items(&permission["rules"]).map(move |it| (scope, it)))
    }

    /// Aggregation overwrites the rules that a role was written with.
    fn rules_of(&self, role: &'a Value) -> Vec<&'a Value> {
        let Some(aggregation) = role.get("aggregationRule") else {
            return items(&role["rules"]).collect();
        };
        let selected = |part: &&Value| {
            items(&aggregation["clusterRoleSelectors"]).any(|selector| {
                let mut labels = selector["matchLabels"].as_object().unwrap().iter();
                labels.all(|(key, value)| &part["metadata"]["labels"][key] == value)
            })
        };
        self.all("ClusterRole")
            .filter(selected)
            .flat_map(|part| self.rules_of(part))
            .collect()
    }

    fn is(&self, subject: &Value, binding_namespace: Option<&str>) -> bool {
        if subject["kind"] == "Group" {
            let in_namespace = format!("system:serviceaccounts:{}", self.namespace);
            return subject["name"] == "system:serviceaccounts" || subject["name"] == in_namespace;
        }
        subject["kind"] == "ServiceAccount"
            && subject["name"] == self.name
            && subject["namespace"].as_str().or(binding_namespace) == Some(self.namespace)
    }

    fn namespace_of(&self, object: &'a Value) -> &'a str {
        let namespace = &object["metadata"]["namespace"];
        namespace.as_str().unwrap_or(self.namespace)
    }

    fn all(&self, kind: &'a str) -> impl Iterator<Item = &'a Value> {
        self.objects.iter().filter(move |it| it["kind"] == kind)
    }
}

/// The items of a list, and none of anything else.
pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
