//! Reads a kustomization's fields as kustomize does: in any letter case.
//!
//! kustomize and Helm decode their own files with Go's JSON decoder, which takes `Patches:` for
//! `patches:`. Kubernetes objects are different: their keys are case-sensitive.

use crate::yaml::Node;

/// The value of `key`. If several keys differ only in case, the last wins.
pub fn get<'a>(mapping: Node<'a>, key: &str) -> Node<'a> {
    values(mapping, key).last().unwrap_or(mapping.get(key))
}

/// The value of every key that differs from `key` only in case.
pub fn values<'a>(mapping: Node<'a>, key: &str) -> impl Iterator<Item = Node<'a>> {
    // Upper case first, because Go also takes the long s for `s`.
    let fold = |letter: char| letter.to_uppercase().flat_map(char::to_lowercase);
    let entries = mapping.entries().into_iter();
    entries
        .filter(move |(name, _)| name.chars().flat_map(fold).eq(key.chars().flat_map(fold)))
        .map(|(_, value)| value)
}

/// The items of the list under `key`.
pub fn items<'a>(mapping: Node<'a>, key: &str) -> impl Iterator<Item = Node<'a>> {
    values(mapping, key).flat_map(Node::items)
}

/// The strings in the lists under each of `keys`.
pub fn strings<'a>(mapping: Node<'a>, keys: &[&str]) -> impl Iterator<Item = &'a str> {
    let items = keys.iter().flat_map(move |key| items(mapping, key));
    items.filter_map(Node::as_str)
}

/// The non-empty strings that any of `mappings` has under any of `keys`.
pub fn texts<'a>(mappings: &[Node<'a>], keys: &[&str]) -> Vec<&'a str> {
    let pairs = itertools::iproduct!(mappings, keys);
    let values = pairs.flat_map(|(mapping, key)| values(*mapping, key));
    let texts = values.filter_map(Node::as_str);
    texts.filter(|it| !it.is_empty()).collect()
}
