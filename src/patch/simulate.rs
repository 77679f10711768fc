//! Applies finished patches to the input as kustomize would, and compares the result with the
//! filter's. It reads the patches back from their text, so it also proves their quoting.

use std::collections::HashMap;

use itertools::Itertools;
use serde_json::Value;

use super::draft::Draft;
use super::entry::{Content, Patch};
use super::operation::{self, with_annotations};
use super::target::Selectables;
use crate::k8s::Object;

/// An object that the patches get wrong. `selectables` has each of `objects`, in their order.
pub fn first_wrong_result<'o>(
    patches: &[Patch],
    objects: &[&'o Object<'o>],
    selectables: &Selectables,
    drafts: &[Draft],
) -> Option<&'o Object<'o>> {
    let selected = patches.iter().flat_map(|patch| {
        selectables
            .matching(&patch.target)
            .map(move |it| (it, patch))
    });
    let selected = selected.into_group_map();
    let expected: HashMap<_, _> = drafts.iter().map(|it| (it.object.id, &it.after)).collect();
    let is_right =
        |position, object: &Object| match (selected.get(&position), expected.get(&object.id)) {
            (None, None) => true,
            (Some(_), None) => false,
            (patches, Some(after)) => {
                let before = with_annotations(object.node.to_value());
                gives(patches.map_or(&[], Vec::as_slice), before, after.as_ref())
            }
        };
    let mut objects = objects.iter().copied().enumerate();
    objects
        .find(|(position, object)| !is_right(*position, object))
        .map(|(_, it)| it)
}

/// Whether the patches turn `object` into `expected`, or delete it if that is `None`.
fn gives(patches: &[&Patch], mut object: Value, expected: Option<&Value>) -> bool {
    for patch in patches {
        let api_version = object["apiVersion"].as_str().unwrap_or_default();
        if !patch.target.matches_api_version(api_version) {
            continue;
        }
        match patch.content() {
            Some(Content::Delete) => return expected.is_none(),
            Some(Content::Operations(all))
                if all.iter().all(|it| operation::apply(it, &mut object)) => {}
            _ => return false,
        }
    }
    expected == Some(&object)
}
