//! The objects that a kustomize patch or replacement is for.

use super::config;
use kube_core::GroupVersionKind;
use regex::Regex;

use crate::k8s::Object;
use crate::yaml::Node;

pub struct PatchTarget<'a> {
    api_version: Option<&'a str>,
    group: Pattern<'a>,
    version: Pattern<'a>,
    kind: Pattern<'a>,
    name: Pattern<'a>,
    /// False if it also asks for labels or annotations, which a build may yet add.
    pub is_certain: bool,
}

/// What one field must be.
struct Pattern<'a> {
    /// `None` takes anything.
    text: Option<&'a str>,
    /// kustomize takes each for an expression. Most are plain names, and need no compiling.
    expression: Option<Regex>,
}

impl<'a> Pattern<'a> {
    fn new(node: Node<'a>) -> Self {
        let text = node.as_str().filter(|it| !it.is_empty());
        let is_plain = |it: char| it.is_alphanumeric() || matches!(it, '.' | '-');
        let expression = text.filter(|it| !it.chars().all(is_plain));
        Self {
            text,
            expression: expression.and_then(|it| Regex::new(&format!("^(?:{it})$")).ok()),
        }
    }

    fn matches(&self, text: &str) -> bool {
        self.text.is_none_or(|it| it == text)
            || self.expression.as_ref().is_some_and(|it| it.is_match(text))
    }
}

impl<'a> PatchTarget<'a> {
    /// Without a `selector`, a patch is for the object of its own kind and name.
    pub fn new(selector: Node<'a>, patch: Node<'a>) -> Self {
        let (typed, name) = if selector.is_mapping() {
            (selector, config::get(selector, "name"))
        } else {
            (patch, patch.get("metadata").get("name"))
        };
        let asks_for = |key| {
            config::get(selector, key)
                .as_str()
                .is_some_and(|it| !it.is_empty())
        };
        Self {
            api_version: config::get(typed, "apiVersion").as_str(),
            group: Pattern::new(config::get(selector, "group")),
            version: Pattern::new(config::get(selector, "version")),
            kind: Pattern::new(config::get(typed, "kind")),
            name: Pattern::new(name),
            is_certain: !asks_for("labelSelector") && !asks_for("annotationSelector"),
        }
    }

    /// `names` are those that the object has had so far.
    pub fn may_select(&self, names: &[String], object: &Object) -> bool {
        self.may_name(names, object)
            && self.group.matches(&object.gvk.group)
            && self.version.matches(&object.gvk.version)
    }

    /// Whether it may be for the object, were its group and version the right ones.
    pub fn may_name(&self, names: &[String], object: &Object) -> bool {
        self.kind.matches(&object.gvk.kind) && names.iter().any(|name| self.name.matches(name))
    }

    /// The one name that it takes, unless it takes any, or is an expression.
    pub fn plain_name(&self) -> Option<&'a str> {
        self.name.text.filter(|_| self.name.expression.is_none())
    }

    /// Whether it takes this group and version.
    pub fn takes(&self, gvk: &GroupVersionKind) -> bool {
        self.api_version.is_none_or(|it| it == gvk.api_version())
            && self.group.matches(&gvk.group)
            && self.version.matches(&gvk.version)
    }

    /// Whether it may be for a kind whose patches are followed.
    pub fn may_be_followed(&self) -> bool {
        let kinds = [
            "CustomResourceDefinition",
            "MutatingWebhookConfiguration",
            "ValidatingWebhookConfiguration",
        ];
        kinds.into_iter().any(|kind| self.kind.matches(kind))
    }
}
