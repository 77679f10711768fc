//! The `target` of a kustomize patch, or the `select` of a replacement: which objects it is for.

use kube_core::GroupVersionKind;
use regex::Regex;

use super::config;
use super::field_pattern::FieldPattern;
use crate::k8s::Object;
use crate::yaml::Node;

pub struct PatchTarget<'a> {
    api_version: Option<&'a str>,
    group: Pattern<'a>,
    version: Pattern<'a>,
    kind: Pattern<'a>,
    name: Pattern<'a>,
    /// False if the target also selects by labels or annotations, which the build may add.
    pub is_certain: bool,
    /// `metadata.labels` or `metadata.annotations`, if the target selects by them.
    pub(super) selects_by: Vec<FieldPattern>,
}

/// One field of a target. kustomize reads each as a regular expression.
pub(super) struct Pattern<'a> {
    /// `None` matches anything.
    text: Option<&'a str>,
    /// `None` for a plain name, which needs no compiling.
    expression: Option<Regex>,
}

impl<'a> Pattern<'a> {
    pub fn new(text: Option<&'a str>) -> Self {
        let is_plain = |it: char| it.is_alphanumeric() || matches!(it, '.' | '-' | '/');
        let expression = text.filter(|it| !it.chars().all(is_plain));
        let expression = expression.and_then(|it| Regex::new(&format!("^(?:{it})$")).ok());
        Self { text, expression }
    }

    pub fn matches(&self, text: &str) -> bool {
        self.text.is_none_or(|it| it == text)
            || self.expression.as_ref().is_some_and(|it| it.is_match(text))
    }
}

impl<'a> PatchTarget<'a> {
    /// Without a `selector`, a patch is for the object with the patch's own type and name.
    pub fn new(selector: Node<'a>, patch: Node<'a>) -> Self {
        let text = |mapping, key| {
            config::get(mapping, key)
                .as_str()
                .filter(|it| !it.is_empty())
        };
        let (typed, named) = if selector.is_mapping() {
            (selector, selector)
        } else {
            (patch, patch.get("metadata"))
        };
        let by = [
            ("labelSelector", "metadata.labels"),
            ("annotationSelector", "metadata.annotations"),
        ];
        let by = by
            .into_iter()
            .filter(|(key, _)| text(selector, key).is_some());
        let selects_by: Vec<_> = by.map(|(_, field)| FieldPattern::parse(field)).collect();
        Self {
            api_version: text(typed, "apiVersion"),
            group: Pattern::new(text(selector, "group")),
            version: Pattern::new(text(selector, "version")),
            kind: Pattern::new(text(typed, "kind")),
            name: Pattern::new(text(named, "name")),
            is_certain: selects_by.is_empty(),
            selects_by,
        }
    }

    /// `names` are the object's own name and each that a `namePrefix` or `nameSuffix` gave it.
    pub fn matches_kind_and_name(&self, names: &[String], object: &Object) -> bool {
        self.kind.matches(&object.gvk.kind) && names.iter().any(|name| self.name.matches(name))
    }

    pub fn matches_api_version(&self, gvk: &GroupVersionKind) -> bool {
        self.api_version.is_none_or(|it| it == gvk.api_version())
            && self.group.matches(&gvk.group)
            && self.version.matches(&gvk.version)
    }

    pub fn may_have_webhooks(&self) -> bool {
        let kinds = [
            "CustomResourceDefinition",
            "MutatingWebhookConfiguration",
            "ValidatingWebhookConfiguration",
        ];
        kinds.iter().any(|it| self.kind.matches(it))
    }

    /// Two targets with the same patterns differ at most in their labels and annotations.
    pub(super) fn patterns(&self) -> [Option<&'a str>; 5] {
        [
            self.api_version,
            self.group.text,
            self.version.text,
            self.kind.text,
            self.name.text,
        ]
    }

    /// The target's name, unless that is missing or is a regular expression.
    pub fn plain_name(&self) -> Option<&'a str> {
        self.name.text.filter(|_| self.name.expression.is_none())
    }
}
