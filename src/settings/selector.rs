//! Parses and matches one entry of `skip` or `reportOnly`, such as `ca-bundle:Role/legacy-*`.

use std::fmt;

use wildmatch::WildMatch;

use crate::k8s::Object;
use crate::suggest;

/// `RULE[:Kind/[namespace/]name]`, where `*` works in each part.
#[derive(Clone, Debug)]
pub struct RuleSelector {
    text: String,
    rule: WildMatch,
    object: Option<ObjectPattern>,
}

#[derive(Clone, Debug)]
struct ObjectPattern {
    kind: WildMatch,
    namespace: Option<WildMatch>,
    name: WildMatch,
}

impl RuleSelector {
    pub fn matches(&self, rule: &str, object: Option<&Object>) -> bool {
        self.rule.matches(rule) && self.matches_object(object)
    }

    /// Only a selector of a whole rule matches a finding that is about no object.
    pub fn matches_object(&self, object: Option<&Object>) -> bool {
        let matches = |pattern: &ObjectPattern| object.is_some_and(|it| pattern.matches(it));
        self.object.as_ref().is_none_or(matches)
    }

    pub(super) fn parse(text: &str, rules: &[&str]) -> Result<Self, String> {
        let (rule, object) = text.split_once(':').unzip();
        let rule = rule.unwrap_or(text);
        let names = || rules.iter().copied();
        let pattern = WildMatch::new(rule);
        if !names().any(|name| pattern.matches(name)) {
            return Err(suggest::unknown("rule", rule, names()));
        }
        let malformed = || {
            format!(
                "{text:?} is not `RULE[:Kind/[namespace/]name]`; write, for example, \
                 finalizers-rbac:ClusterRole/manager"
            )
        };
        let object = object.map(|it| ObjectPattern::parse(it).ok_or_else(malformed));
        Ok(Self {
            text: text.to_owned(),
            rule: pattern,
            object: object.transpose()?,
        })
    }
}

impl ObjectPattern {
    fn parse(text: &str) -> Option<Self> {
        let (kind, namespace, name) = match text.split('/').collect::<Vec<_>>()[..] {
            _ if text.split('/').any(str::is_empty) => return None,
            [kind, name] => (kind, None, name),
            [kind, namespace, name] => (kind, Some(namespace), name),
            _ => return None,
        };
        // Messages and kubectl both have this short name.
        let is_crd = kind.eq_ignore_ascii_case("crd");
        let full_name = is_crd.then_some("CustomResourceDefinition");
        Some(Self {
            kind: WildMatch::new_case_insensitive(full_name.unwrap_or(kind)),
            namespace: namespace.map(WildMatch::new),
            name: WildMatch::new(name),
        })
    }

    fn matches(&self, object: &Object) -> bool {
        let namespaces = || object.known_namespaces().map(Option::unwrap_or_default);
        let is_in = |pattern: &WildMatch| namespaces().any(|it| pattern.matches(it));
        self.kind.matches(&object.gvk.kind)
            && object.known_names().any(|name| self.name.matches(name))
            && self.namespace.as_ref().is_none_or(is_in)
    }
}

impl fmt::Display for RuleSelector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
