//! Recognises in a log that the server refused an owner reference, and collects hints at the owner.
//!
//! `secrets "tls" is forbidden: cannot set blockOwnerDeletion` names the child, and not the owner
//! whose finalizers need a grant. The rest of the entry often has the owner's kind, as in
//! `"controllerKind": "Widget"`. The `diagnosis` module compares these hints with the manifests.

use itertools::Itertools;

use crate::k8s::{GroupResource, plural};
use crate::log::LogEntry;
use crate::rules::error_pattern::{ErrorPattern, KnownError, LogMatch, OwnerRefError};

pub(super) const ALL: &[ErrorPattern] = &[
    ErrorPattern {
        phrase: "cannot set blockOwnerDeletion",
        read: |entry| other_cause(entry).or_else(|| Some(LogMatch::OwnerRef(owner_hints(entry)))),
    },
    ErrorPattern {
        phrase: "cannot set an ownerRef on a resource",
        read: missing_delete,
    },
];

/// No real kind, group or name is longer.
const MAX_NAME: usize = 253;

fn missing_delete(entry: &LogEntry) -> Option<LogMatch> {
    let child = child(entry).map_or("the object", |(resource, _)| resource);
    let cause =
        format!("To add an owner to an existing object, the controller needs `delete` on {child}.");
    let advice = "Add that permission to the controller's role. krm-mend never grants `delete`.";
    KnownError::new(cause, &[]).by_hand(advice).into()
}

/// Recognises the "cannot set blockOwnerDeletion" errors that no grant to the operator fixes.
fn other_cause(entry: &LogEntry) -> Option<LogMatch> {
    let (cause, advice) = if entry.has("RESTMapping") {
        (
            "The server does not know the owner's kind, and so cannot check the owner reference.",
            "The server takes up to 30 s to notice a new CRD. If the error stays, install the CRD, \
             or correct the owner reference's `apiVersion` and `kind`.",
        )
    } else if entry.has("Error creating: pods") || entry.has("ephemeral volume") {
        (
            "The server refused one of Kubernetes' own controllers. No grant to the operator helps.",
            "Add `update` on the owner's finalizers to that controller's ClusterRole, `system:controller:...`.",
        )
    } else {
        return None;
    };
    KnownError::new(cause, &[]).by_hand(advice).into()
}

fn owner_hints(entry: &LogEntry) -> OwnerRefError {
    let (resource, name) = child(entry).unzip();
    // A `kind` in a log is as likely to be the child's as the owner's.
    let child_plural = resource.map(|it| GroupResource::parse(it).resource);
    let is_child = |kind: &str| child_plural.is_some_and(|it| it == kind || it == plural(kind));
    let reconciled = reconciled_kind(entry, is_child)
        .filter(|(kind, group)| kind.len() + group.map_or(0, str::len) <= MAX_NAME);
    let name_shows_owner = resource.is_some_and(|it| it.starts_with("service"));
    OwnerRefError {
        child: resource.map(str::to_owned),
        child_name: name.filter(|_| name_shows_owner).map(str::to_owned),
        is_from_stateful_set: entry.has("statefulset-controller") || entry.has("in StatefulSet"),
        hints: reconciled.map_or_else(|| possible_kinds(entry, is_child), |_| Vec::new()),
        reconciled: reconciled.map(|(kind, group)| (kind.to_owned(), group.map(str::to_owned))),
    }
}

/// Reads the resource and the name from `configmaps "x" is forbidden`.
fn child<'e>(entry: &'e LogEntry) -> Option<(&'e str, &'e str)> {
    let (start, _) = entry.before().rsplit_once("forbidden")?;
    let start = start.trim_end().strip_suffix("is")?.trim_end();
    let mut words = LogEntry::words(start).rev();
    // A child with `generateName` has no name yet.
    let has_name = start.ends_with('"');
    let name = if has_name { words.next()? } else { "" };
    let resource = words.next()?;
    (resource.len().max(name.len()) <= MAX_NAME).then_some((resource, name))
}

/// Reads the kind that was being reconciled, and its group if the entry has one.
fn reconciled_kind<'e>(
    entry: &'e LogEntry,
    is_child: impl Fn(&str) -> bool,
) -> Option<(&'e str, Option<&'e str>)> {
    let is_kind = |it: &&str| {
        it.starts_with(char::is_alphabetic) && !matches!(*it, "Event" | "List" | "Status")
    };
    // controller-runtime has fields of its own.
    let mut kinds = entry.values(&["controllerKind", "reconcilerKind"]);
    if let Some(kind) = kinds.find(is_kind) {
        let mut groups = entry.values(&["controllerGroup", "reconcilerGroup"]);
        return Some((kind, groups.next()));
    }
    // Helm, Ansible and kopf operators, and events, have a `kind` near an `apiVersion`. So has the
    // server's own Status, whose `details` then give the refused resource as another `kind`.
    let details = entry.pairs(&["details"]).map(|(_, offset)| offset).min();
    let is_detail = |kind: &str, offset| {
        kind.starts_with(char::is_lowercase) && details.is_some_and(|it| it < offset)
    };
    let kinds = entry.pairs(&["kind"]).collect_vec();
    let is_owner = |&&(it, offset): &&_| is_kind(&it) && !is_child(it) && !is_detail(it, offset);
    if let Some(&(kind, offset)) = kinds.iter().find(is_owner) {
        let is_beside_status = |at: usize| {
            let nearest = kinds.iter().min_by_key(|(_, other)| other.abs_diff(at));
            nearest.is_some_and(|(it, _)| *it == "Status")
        };
        let versions = entry.pairs(&["apiVersion", "gvk"]);
        let versions = versions.filter(|(_, at)| !is_beside_status(*at));
        let nearest = versions.min_by_key(|(_, other)| other.abs_diff(offset));
        let group = nearest.map(|(it, _)| it.split_once('/').unwrap_or_default().0);
        return Some((kind, group));
    }
    // `kubectl get events` has the columns TYPE, REASON and OBJECT.
    let columns = entry.before().split_whitespace();
    let object = columns.skip_while(|it| *it != "Warning").nth(2)?;
    let mut parts = object.split_once('/')?.0.splitn(2, '.');
    Some((parts.next()?, parts.next()))
}

/// Words that may be the owner's kind: from the name of the controller or the logger, such as
/// `controllers.Widget`, and from a field that holds the queue's key, such as `widget=ops/a`.
fn possible_kinds(entry: &LogEntry, is_child: impl Fn(&str) -> bool) -> Vec<String> {
    let keys = LogEntry::words(entry.before()).filter(|it| it.matches('/').count() == 1);
    let mut fields = keys.take(4).flat_map(|it| entry.keys_of(it)).collect_vec();
    fields.retain(|it| !is_child(it));
    let names = entry.values(&["controller", "logger", "reconciler"]);
    let is_logger = |it: &&str| it.starts_with("controller") && it.contains(['.', '/']);
    let loggers = LogEntry::words(entry.before()).filter(is_logger);

    let texts = names.chain(loggers).chain(fields.iter().map(|it| &**it));
    let words = texts.flat_map(|it| it.split(['.', '/'])).map(|word| {
        let noise = ["-", "_", "controllers", "controller", "reconciler"].iter();
        noise.fold(word.to_lowercase(), |word, noise| word.replace(noise, ""))
    });
    let words = words.filter(|it| (1..=63).contains(&it.len()));
    words.take(8).sorted().dedup().collect()
}
