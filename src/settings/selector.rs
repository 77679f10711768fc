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
        self.object.as_ref().is_none_or(|pattern| {
            object.is_some_and(|object| {
                pattern.kind.matches(&object.gvk.kind)
                    && object.names().any(|name| pattern.name.matches(name))
                    && pattern.namespace.as_ref().is_none_or(|pattern| {
                        object
                            .namespaces()
                            .any(|it| pattern.matches(it.unwrap_or_default()))
                    })
            })
        })
    }

    pub(super) fn parse(text: &str, rules: &[&str]) -> Result<Self, String> {
        let (rule, object) = text
            .split_once(':')
            .map_or((text, None), |(a, b)| (a, Some(b)));
        let names = || rules.iter().copied();
        let pattern = WildMatch::new(rule);
        if !names().any(|name| pattern.matches(name)) {
            return Err(suggest::unknown("rule", rule, names()));
        }
        let object = object.map(|object| {
            let (kind, namespace, name) = match object.split('/').collect::<Vec<_>>()[..] {
                [kind, name] => (kind, None, name),
                [kind, namespace, name] => (kind, Some(namespace), name),
                _ => ("", None, ""),
            };
            if kind.is_empty() || name.is_empty() || namespace == Some("") {
                return Err(format!(
                    "{text:?} is not `RULE[:Kind/[namespace/]name]`; write, for example, \
                     finalizers-rbac:ClusterRole/manager"
                ));
            }
            // Messages and kubectl both have this short name.
            let kind = if kind.eq_ignore_ascii_case("crd") {
                "CustomResourceDefinition"
            } else {
                kind
            };
            Ok(ObjectPattern {
                kind: WildMatch::new_case_insensitive(kind),
                namespace: namespace.map(WildMatch::new),
                name: WildMatch::new(name),
            })
        });
        Ok(Self {
            text: text.to_owned(),
            rule: pattern,
            object: object.transpose()?,
        })
    }
}

impl fmt::Display for RuleSelector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
