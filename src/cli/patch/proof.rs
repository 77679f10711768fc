//! Fits the patches to a kustomization, and has the real kustomize prove them.
//!
//! The repairs are those of the finished build. But patches run earlier than that: before the
//! kustomization's `namePrefix`, `namespace` and labels. A target with a finished name would match
//! nothing, and in silence. So we first build with a temporary patch in their place, which copies
//! each object's fields into a field that later steps leave alone. The copies have the names to
//! target and the values to test. A last build, with the real patches, must equal the filter's output.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use itertools::Itertools;
use serde_json::Value;

use super::placement::Placement;
use super::repairs::finish_all;
use crate::finding::Finding;
use crate::k8s::{ManifestId, Object};
use crate::patch::{self, Draft, Host, Patch, Problem, Selectable, Selectables, Target};
use crate::yaml::{Node, Path, Stream};

/// The field into which the temporary patch copies the others.
const COPY: &str = "krmMendCopy";

/// An object's `apiVersion`, kind, namespace and name, which are unique in a build.
type Id = [String; 4];

/// The patches, and an error for each object that they get wrong in the real build.
pub(super) fn proved_patches(
    objects: &[&Object],
    drafts: &mut [Draft],
    placement: &Placement,
) -> Result<(Vec<Patch>, Vec<Finding>)> {
    let text = placement.build(&copying_patches(drafts))?;
    let stream = Stream::parse(&text)?;
    let copies = Copies::new(&stream);
    let all = copies.selectables(drafts, placement.host());
    let selectables = Selectables::new(&all);
    let expected = expected_build(objects, drafts, &copies);

    let mut may_pin = true;
    loop {
        let (patches, errors) = finish_all(drafts, |draft| {
            let position = copies
                .position(draft)
                .ok_or(Problem::FieldSetLater("kind".into()))?;
            draft.finish(
                copies.objects[position].get(COPY).to_value(),
                position,
                &selectables,
            )
        });
        if !errors.is_empty() {
            return Ok((patches, errors));
        }
        let mut is_pinned = false;
        let errors = compare(&expected, placement.build(&patches), |draft, difference| {
            is_pinned |= may_pin && drafts[draft].pin_if_moved(difference);
        });
        if !is_pinned {
            return Ok((patches, errors));
        }
        may_pin = false;
    }
}

/// For each kind that has a repair, a patch that copies the fields which matter into [`COPY`].
/// kustomize cannot copy a whole object, and copies an absent field as null.
fn copying_patches(drafts: &[Draft]) -> Vec<Patch> {
    let mut fields = BTreeMap::<_, BTreeSet<_>>::new();
    for Draft { object, .. } in drafts {
        fields
            .entry(&object.gvk.kind)
            .or_default()
            .extend(object.node.entries().into_keys());
    }
    let patches = fields.into_iter().map(|(kind, fields)| {
        let target = Target {
            kind: kind.clone(),
            ..Target::default()
        };
        Patch::copying(target, fields.iter().map(|it| &**it), COPY)
    });
    patches.collect()
}

/// The objects that the temporary patch reached, as the build ended with them.
struct Copies<'a> {
    objects: Vec<Node<'a>>,
    positions: HashMap<Id, usize>,
}

impl<'a> Copies<'a> {
    fn new(build: &'a Stream) -> Self {
        let objects = build
            .roots()
            .filter(|it| it.get(COPY).exists())
            .collect_vec();
        let positions = objects.iter().map(|it| id(*it)).zip(0..).collect();
        Self { objects, positions }
    }

    fn position(&self, draft: &Draft) -> Option<usize> {
        self.positions.get(&id(draft.object.node)).copied()
    }

    fn selectables(&self, drafts: &[Draft], host: Host) -> Vec<Selectable> {
        let copies = self.objects.iter().map(|it| object(it.get(COPY)));
        let mut all = copies.map(|it| Selectable::new(&it, it.name)).collect_vec();
        for draft in drafts {
            if let Some(position) = self.position(draft) {
                all[position].groups.extend(draft.final_group());
            }
        }
        // A Component may also be listed in an overlay around the folder. An object's first name
        // matches there too, so that one is tried first.
        if host == Host::Kustomize {
            for object in &mut all {
                object.names.reverse();
            }
        }
        all
    }
}

/// One object of the filter's output.
struct Expected<'a> {
    object: &'a Object<'a>,
    value: Value,
    /// The position of its draft, if it is repaired.
    draft: Option<usize>,
}

fn expected_build<'a>(
    objects: &[&'a Object<'a>],
    drafts: &[Draft],
    copies: &Copies,
) -> BTreeMap<Id, Expected<'a>> {
    let repaired: HashMap<_, _> = drafts.iter().map(|it| it.object.id).zip(0..).collect();
    let expected = objects.iter().filter_map(|&object| {
        let (mut id, draft) = (id(object.node), repaired.get(&object.id).copied());
        let value = match draft.map(|it: usize| &drafts[it]) {
            None => object.node.to_value(),
            Some(draft) => {
                let after = draft.after.as_ref()?;
                id[0] = after["apiVersion"].as_str().unwrap_or_default().into();
                // kustomize respells a few values, such as timestamps, in any object that it
                // patches. The temporary patch has shown how.
                let respelled = copies
                    .position(draft)
                    .map(|it| copies.objects[it].to_value());
                respelled
                    .and_then(|it| draft.applied_to(it))
                    .unwrap_or_else(|| after.clone())
            }
        };
        let value = comparable(value);
        Some((
            id,
            Expected {
                object,
                value,
                draft,
            },
        ))
    });
    expected.collect()
}

/// An error for each object that is wrong in `build`. `visit` gets each difference in a repaired one.
fn compare(
    expected: &BTreeMap<Id, Expected>,
    build: Result<String>,
    mut visit: impl FnMut(usize, &patch::Difference),
) -> Vec<Finding> {
    let differs = |object, effect| Problem::BuildDiffers(effect).into_finding(object);
    let errors = build.and_then(|text| {
        let stream = Stream::parse(&text)?;
        let mut unmatched: BTreeMap<_, _> = stream.roots().map(|it| (id(it), it)).collect();
        let mut errors = Vec::new();
        for (
            id,
            Expected {
                object,
                value,
                draft,
            },
        ) in expected
        {
            let Some(actual) = unmatched.remove(id).map(|it| comparable(it.to_value())) else {
                errors.push(differs(
                    Some(object),
                    format!("would not have this object as {}", id[0]),
                ));
                continue;
            };
            let differences = patch::differences(&actual, value);
            if let Some(draft) = draft {
                for difference in &differences {
                    visit(*draft, difference);
                }
            }
            let field = differences.first().map(|it| &it.path);
            errors
                .extend(field.map(|it: &Path| {
                    differs(Some(object), format!("would have the wrong `{it}`"))
                }));
        }
        // An object that is missing above is here under another ID.
        if errors.is_empty() {
            errors.extend(
                unmatched
                    .into_values()
                    .map(|it| differs(None, format!("would still have {}", object(it)))),
            );
        }
        Ok(errors)
    });
    errors.unwrap_or_else(|error| {
        let error = format!("{error:#}");
        vec![differs(
            None,
            format!("would fail: {}", error.trim_end_matches('.')),
        )]
    })
}

/// Without what only our own builds add.
fn comparable(object: Value) -> Value {
    let mut object = patch::with_annotations(object);
    if let Some(fields) = object.as_object_mut() {
        fields.remove(COPY);
    }
    if let Some(Value::Object(annotations)) = object.pointer_mut("/metadata/annotations") {
        annotations.remove("config.kubernetes.io/origin");
    }
    object
}

fn id(object: Node) -> Id {
    let metadata = object.get("metadata");
    [
        object.get("apiVersion"),
        object.get("kind"),
        metadata.get("namespace"),
        metadata.get("name"),
    ]
    .map(|it| it.as_str().unwrap_or_default().to_owned())
}

fn object(node: Node) -> Object {
    let [api_version, kind, ..] = id(node);
    Object::new(ManifestId(0), node, &api_version, &kind)
}
