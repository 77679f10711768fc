//! Random RBAC over few names, so that a rule and a request often meet and often just miss.

use fastrand::Rng;
use krm_mend::internal::Request;
use serde_json::{Value, json};

use crate::harness::objects::{self, RBAC};

pub const NAMESPACES: &[&str] = &["east", "west"];
const ACCOUNTS: &[&str] = &["ant", "bee"];
const VERBS: &[&str] = &["get", "update"];
const GROUPS: &[&str] = &["", "example.com"];
const RESOURCES: &[&str] = &[
    "widgets",
    "widgets/finalizers",
    "widgets/status",
    "gadgets/finalizers",
];
const NAMES: &[&str] = &["one", "two"];

/// Roles and cluster roles share these names, so that the kind in a `roleRef` matters.
const ROLES: [&str; 3] = ["red", "green", "blue"];
/// The aggregated roles. Each takes in the roles labelled `<tier>: "in"`, and the outer one may
/// take in the inner one.
pub const TIERS: [&str; 2] = [INNER, OUTER];
const INNER: &str = "inner";
const OUTER: &str = "outer";
const BINDINGS: usize = 8;

pub struct Generator {
    seed: u64,
    random: Rng,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        let random = Rng::with_seed(seed);
        Self { seed, random }
    }

    /// Seeds share no role names: a late write by the controller can bring a deleted role back.
    pub fn role_name(&self, word: &str) -> String {
        format!("{word}-{}", self.seed)
    }

    /// Roles and bindings, in no useful order.
    pub fn policy(&mut self) -> Vec<Value> {
        let mut policy = Vec::from(ROLES.map(|word| self.role(None, word)));
        // With no member, what an aggregated role keeps of its own rules depends on the release.
        for (member, tier) in policy.iter_mut().zip(TIERS) {
            member["metadata"]["labels"][tier] = json!("in");
        }
        for namespace in NAMESPACES {
            policy.extend(ROLES.map(|word| self.role(Some(namespace), word)));
        }

        // The result must not depend on the order in which the controller works. So there is no
        // cycle, and only the role that nothing takes in starts with rules to be overwritten.
        let mut inner = self.aggregated(INNER, json!([]));
        inner["metadata"]["labels"][OUTER] = json!(self.pick(&["in", "out"]));
        let stale = self.rules();
        policy.extend([inner, self.aggregated(OUTER, stale)]);

        policy.extend((0..BINDINGS).map(|index| self.binding(&format!("binding-{index}"))));
        self.random.shuffle(&mut policy);
        policy
    }

    pub fn request(&mut self) -> Request {
        Request {
            service_account: (self.pick(NAMESPACES).into(), self.pick(ACCOUNTS).into()),
            namespace: self.maybe(NAMESPACES).map(Into::into),
            verb: self.pick(VERBS).into(),
            group: self.pick(GROUPS).into(),
            resource: self.pick(RESOURCES).into(),
            name: self.maybe(NAMES).map(Into::into),
        }
    }

    fn role(&mut self, namespace: Option<&str>, word: &str) -> Value {
        let mut role = objects::role(namespace, &self.role_name(word), self.rules());
        for tier in TIERS {
            if let Some(value) = self.maybe(&["in", "out"]) {
                role["metadata"]["labels"][tier] = json!(value);
            }
        }
        role
    }

    /// Its selector is one of three ways to say the same.
    fn aggregated(&mut self, tier: &str, rules: Value) -> Value {
        let selector = match self.random.u8(..3) {
            0 => json!({"matchLabels": {tier: "in"}}),
            1 => json!({"matchExpressions": [{"key": tier, "operator": "In", "values": ["in"]}]}),
            _ => json!({"matchExpressions": [
                {"key": tier, "operator": "Exists"},
                {"key": tier, "operator": "NotIn", "values": ["out"]},
            ]}),
        };
        let unmatched = json!({"matchLabels": {tier: "never"}});
        let mut role = objects::role(None, &self.role_name(tier), rules);
        role["aggregationRule"] = json!({"clusterRoleSelectors": [unmatched, selector]});
        role
    }

    fn rules(&mut self) -> Value {
        (0..self.random.u8(1..=3)).map(|_| self.rule()).collect()
    }

    fn rule(&mut self) -> Value {
        let odd_resources = ["*", "*/finalizers", "widgets/*", "*/*", "Widgets"];
        let mut rule = json!({
            "apiGroups": self.some(GROUPS, &["*", "*.com"]),
            "resources": self.some(RESOURCES, &odd_resources),
            "verbs": self.some(VERBS, &["*", "Update"]),
        });
        if self.random.u8(..4) == 0 {
            rule["resourceNames"] = self.some(NAMES, &["*"]);
        }
        rule
    }

    fn binding(&mut self, name: &str) -> Value {
        let namespace = self.maybe(NAMESPACES);
        let word = self.pick(&[&ROLES[..], &TIERS, &["missing"]].concat());
        let role_namespace = namespace.filter(|_| self.random.bool());
        let role = objects::role(role_namespace, &self.role_name(word), Value::Null);
        let subjects = (0..self.random.u8(1..=2)).map(|_| self.subject(namespace.is_some()));
        objects::binding(namespace, name, &role, subjects.collect())
    }

    fn subject(&mut self, in_role_binding: bool) -> Value {
        let namespace = self.pick(NAMESPACES);
        let account = self.pick(ACCOUNTS);
        let user = |name: &str| json!({"apiGroup": RBAC, "kind": "User", "name": name});
        let group = |name: &str| json!({"apiGroup": RBAC, "kind": "Group", "name": name});
        match self.random.u8(..10) {
            0 => user(&format!("system:serviceaccount:{namespace}:{account}")),
            1 => group(&format!("system:serviceaccounts:{namespace}")),
            2 => group("system:serviceaccounts"),
            3 => group("system:authenticated"),
            // The right name under the wrong kind.
            4 => user(account),
            5 => user("system:serviceaccounts"),
            6 | 7 if in_role_binding => json!({"kind": "ServiceAccount", "name": account}),
            _ => json!({"kind": "ServiceAccount", "namespace": namespace, "name": account}),
        }
    }

    fn pick(&mut self, words: &[&'static str]) -> &'static str {
        self.random.choice(words).unwrap()
    }

    fn maybe(&mut self, words: &[&'static str]) -> Option<&'static str> {
        words.get(self.random.usize(..=words.len())).copied()
    }

    /// One or two words: plain ones, or wildcards and what only looks like one.
    fn some(&mut self, plain: &[&'static str], odd: &[&'static str]) -> Value {
        let words = [plain, odd].concat();
        let count = self.random.u8(1..=2);
        (0..count).map(|_| self.pick(&words)).collect()
    }
}
