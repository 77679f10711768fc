//! An entry of `skip` or `reportOnly`.

use std::fmt;
use std::str::FromStr;

use wildmatch::WildMatch;

use crate::bundle::Object;
use crate::rules::RULES;
use crate::suggest;

/// `RULE[:Kind/[namespace/]name]`, where `*` works in each part.
#[derive(Clone, Debug)]
pub struct Selector {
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

impl Selector {
    pub fn matches(&self, rule: &str, object: Option<&Object>) -> bool {
        self.rule.matches(rule) && self.matches_object(object)
    }

    /// Only a selector of a whole rule matches a finding that is about no object.
    pub fn matches_object(&self, object: Option<&Object>) -> bool {
        self.object.as_ref().is_none_or(|pattern| {
            object.is_some_and(|object| {
                pattern.kind.matches(object.kind_name)
                    && object.names().any(|name| pattern.name.matches(name))
                    && pattern.namespace.as_ref().is_none_or(|pattern| {
                        (object.namespaces()).any(|it| pattern.matches(it.unwrap_or_default()))
                    })
            })
        })
    }
}

impl FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (rule, object) = text
            .split_once(':')
            .map_or((text, None), |(a, b)| (a, Some(b)));
        let names = || RULES.iter().map(|rule| rule.name);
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

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
