//! What the refusal of an owner reference says of the owner.

use crate::k8s::{GroupResource, plural};
use crate::log::LogEntry;
use crate::rules::error_pattern::{ErrorPattern, KnownError, LogMatch, OwnerRefError};

pub const ALL: &[ErrorPattern] = &[
    ErrorPattern {
        phrase: "cannot set blockOwnerDeletion",
        read: |entry| other_cause(entry).or_else(|| Some(LogMatch::OwnerRef(owner(entry)))),
    },
    ErrorPattern {
        phrase: "cannot set an ownerRef on a resource",
        read: |entry| {
            let child = child(entry).map_or("that object", |(resource, _)| resource);
            KnownError::new(
                "The controller adds an owner to an object that exists already.",
                &[],
            )
            .by_hand(format!(
                "That takes `delete` on {child}, which krm-mend never grants: add it to the \
                     controller's role yourself."
            ))
            .into()
        },
    },
];

/// Longer than any kind, group or name.
const LONGEST: usize = 253;

/// The refusals that start with the same words, and that no grant to the operator cures.
fn other_cause(entry: &LogEntry) -> Option<LogMatch> {
    let (cause, advice) = if entry.has("RESTMapping") {
        (
            "The server does not know the owner's kind, so it cannot check the reference.",
            "It learns of a new CRD within 30 s. If this lasts, install the CRD, or correct the \
             reference's `apiVersion` and `kind`.",
        )
    } else if entry.has("Error creating: pods") || entry.has("ephemeral volume") {
        (
            "One of Kubernetes' own controllers was refused, so no grant to the operator helps.",
            "Its ClusterRole, `system:controller:...`, needs `update` on the owner's finalizers.",
        )
    } else {
        return None;
    };
    KnownError::new(cause, &[]).by_hand(advice).into()
}

fn owner(entry: &LogEntry) -> OwnerRefError {
    let child = child(entry);
    let tells_owner = |(resource, _): &(&str, _)| resource.starts_with("service");
    // A log is as likely to give the child's kind as the owner's.
    let resource = child.map(|(it, _)| GroupResource::parse(it).resource);
    let is_childs = |kind: &str| resource == Some(&plural(kind));
    let reconciled = reconciled(entry, is_childs)
        .filter(|(kind, group)| kind.len() + group.map_or(0, str::len) <= LONGEST);
    OwnerRefError {
        child: child.map(|(resource, _)| resource.to_owned()),
        child_name: child.filter(tells_owner).map(|(_, name)| name.to_owned()),
        is_from_stateful_set: entry.has("statefulset-controller") || entry.has("in StatefulSet"),
        hints: if reconciled.is_some() {
            Vec::new()
        } else {
            hints(entry, is_childs)
        },
        reconciled: reconciled.map(|(kind, group)| (kind.to_owned(), group.map(str::to_owned))),
    }
}

/// The resource and the name in `configmaps "x" is forbidden`.
fn child<'p>(entry: &'p LogEntry) -> Option<(&'p str, &'p str)> {
    let (start, _) = entry.before().rsplit_once("forbidden")?;
    let start = start.trim_end().strip_suffix("is")?;
    let mut words = LogEntry::words(start).rev();
    let last = words.next()?;
    // A child with `generateName` has no name yet.
    let found = if start.trim_end().ends_with('"') {
        (words.next()?, last)
    } else {
        (last, "")
    };
    Some(found).filter(|(resource, name)| resource.len().max(name.len()) <= LONGEST)
}

/// controller-runtime's fields, a Helm or Ansible operator's, or the object of an event.
fn reconciled<'p>(
    entry: &'p LogEntry,
    is_childs: impl Fn(&str) -> bool,
) -> Option<(&'p str, Option<&'p str>)> {
    let group_of =
        |api_version: &'p str| api_version.split_once('/').map_or("", |(group, _)| group);
    let is_kind = |it: &&str| {
        it.starts_with(char::is_alphabetic) && !matches!(*it, "Event" | "List" | "Status")
    };
    if let Some(kind) = entry
        .values(&["controllerKind", "reconcilerKind"])
        .find(is_kind)
    {
        return Some((
            kind,
            entry.values(&["controllerGroup", "reconcilerGroup"]).next(),
        ));
    }
    let mut kinds = entry.pairs(&["kind"]);
    if let Some((kind, distance)) = kinds.find(|(it, _)| is_kind(it) && !is_childs(it)) {
        let versions = entry.pairs(&["apiVersion", "gvk"]);
        let version = versions.min_by_key(|(_, own)| own.abs_diff(distance));
        return Some((kind, version.map(|(it, _)| group_of(it))));
    }
    // `kubectl get events` has the columns type, reason and object.
    let mut columns = entry
        .before()
        .split_whitespace()
        .skip_while(|it| *it != "Warning");
    let (kind, _) = columns.nth(2)?.split_once('/')?;
    Some(
        kind.split_once('.')
            .map_or((kind, None), |(kind, group)| (kind, Some(group))),
    )
}

/// The names of the controller and the logger, and any field that holds the key being worked on.
fn hints(entry: &LogEntry, is_childs: impl Fn(&str) -> bool) -> Vec<String> {
    let keys = LogEntry::words(entry.before()).filter(|it| it.matches('/').count() == 1);
    let mut fields: Vec<_> = keys.take(4).flat_map(|key| entry.keys_of(key)).collect();
    fields.retain(|it| !is_childs(it));
    let names = entry.values(&["controller", "logger", "reconciler"]);
    let is_logger = |it: &&str| it.starts_with("controller") && it.contains(['.', '/']);
    let loggers = LogEntry::words(entry.before()).filter(is_logger);

    let pieces = names
        .chain(loggers)
        .chain(fields.iter().map(String::as_str))
        .flat_map(|it| it.split(['.', '/']));
    let hints = pieces.map(|piece| {
        let piece = piece.to_lowercase().replace(['-', '_'], "");
        ["controllers", "controller", "reconciler"]
            .iter()
            .fold(piece, |it, noise| it.replace(noise, ""))
    });
    let mut hints: Vec<_> = hints
        .filter(|it| (1..=63).contains(&it.len()))
        .take(8)
        .collect();
    hints.sort();
    hints.dedup();
    hints
}
