//! Recognises in a log that the server refused an owner reference, and collects hints at the owner.
//!
//! `secrets "tls" is forbidden: cannot set blockOwnerDeletion` names the child, and not the owner
//! whose finalizers need a grant. The rest of the entry often has the owner's kind, as in
//! `"controllerKind": "Widget"`. The `diagnosis` module compares these hints with the manifests.

use std::sync::LazyLock;

use heck::ToSnakeCase;
use itertools::Itertools;
use regex::Regex;

use crate::k8s::{GroupResource, plural};
use crate::log::LogEntry;
use crate::rules::error_pattern::{
    ErrorPattern, KnownError, LogMatch, MAX_NAME, OwnerRefError, forbidden_object, without_spaces,
};
use crate::rules::forbidden::{Attempt, ForbiddenError, Permission, RequestScope, Target};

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

/// Matches, without spaces, the end of an old server's error: `User "x" cannot update
/// widgets/finalizers.example.com in project "y"`. The group may also come before the slash.
static NAMED_OWNER: LazyLock<Regex> = LazyLock::new(|| {
    let start = r#"\A[^:]*:User"([^"]{1,300})"cannotupdate"#;
    let owner = r"([a-z0-9.-]+)/finalizers([a-z0-9.-]*?)(?:inproject|inthe|atthe)";
    Regex::new(&format!("{start}{owner}")).expect("it is valid")
});

/// Words that are in the names of controllers, and in no kind.
const CONTROLLER_WORDS: [&str; 3] = ["controller", "controllers", "reconciler"];

/// How many names are taken from one entry, and how many words from one name.
const MAX_HINTS: usize = 8;

fn missing_delete(entry: &LogEntry) -> Option<LogMatch> {
    let Some((child, name)) = forbidden_object(entry) else {
        let cause =
            "To add an owner to an existing object, the controller needs `delete` on that object.";
        let advice = "Add `delete` to the controller's role. krm-mend never grants that verb.";
        return KnownError::new(cause, &[]).by_hand(advice).into();
    };
    let GroupResource { group, resource } = GroupResource::parse(child);
    let target = Target::Resource {
        group: group.to_owned(),
        resource: resource.to_owned(),
        name: Some(name.to_owned()),
    };
    let verb = "delete".to_owned();
    Some(LogMatch::Forbidden(ForbiddenError {
        attempt: Attempt::Adopt,
        user: None,
        scope: RequestScope::Unknown,
        permissions: vec![Permission { verb, target }],
        missing_roles: Vec::new(),
    }))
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
    let (resource, name) = forbidden_object(entry).unzip();
    // A `kind` in a log is as likely to be the child's as the owner's.
    let child_plural = resource.map(|it| GroupResource::parse(it).resource);
    let is_child = |kind: &str| child_plural.is_some_and(|it| it == kind || it == plural(kind));
    let reconciled = reconciled_kind(entry, is_child)
        .filter(|(kind, group)| kind.len() + group.map_or(0, str::len) <= MAX_NAME);
    let mut error = OwnerRefError {
        child: resource.map(str::to_owned),
        child_name: name.map(str::to_owned),
        is_from_stateful_set: entry.has("statefulset-controller") || entry.has("in StatefulSet"),
        reconciled: reconciled.map(|(kind, group)| (kind.to_owned(), group.map(str::to_owned))),
        ..OwnerRefError::default()
    };
    if let Some(found) = NAMED_OWNER.captures(&without_spaces(entry.after())) {
        error.user = Some(found[1].to_owned());
        error.owner = Some([&found[2], &found[3]].concat());
    }
    if reconciled.is_none() {
        add_names(&mut error, entry, is_child);
    }
    error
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

/// Adds the names that may have the owner's kind in them: those of the controller and the logger,
/// such as `controllers.Widget`, and of a field that holds the queue's key, such as `widget=ops/a`.
fn add_names(error: &mut OwnerRefError, entry: &LogEntry, is_child: impl Fn(&str) -> bool) {
    let keys = LogEntry::words(entry.before()).filter(|it| it.matches('/').count() == 1);
    let mut fields = keys.take(4).flat_map(|it| entry.keys_of(it)).collect_vec();
    fields.retain(|it| !is_child(it));
    let controllers = entry.values(&["controller", "reconciler"]).collect_vec();
    let is_logger = |it: &&str| it.starts_with("controller") && it.contains(['.', '/']);
    let loggers = entry
        .values(&["logger"])
        .chain(LogEntry::words(entry.before()).filter(is_logger));

    let texts = controllers
        .iter()
        .copied()
        .chain(loggers)
        .chain(fields.iter().map(|it| &**it));
    let names = texts.flat_map(|it| it.split(['.', '/']));
    let names = names.filter(|it| it.len() <= MAX_NAME && *it != "controller-runtime");
    let mut hints = Vec::new();
    for name in names {
        let all = name.to_snake_case();
        let (markers, words): (Vec<_>, Vec<_>) =
            all.split('_').partition(|it| CONTROLLER_WORDS.contains(it));
        // A name in lower case has no word boundary before its suffix.
        let whole = words.concat();
        let stem = CONTROLLER_WORDS
            .iter()
            .find_map(|it| whole.strip_suffix(it));
        hints.extend(Some(stem.unwrap_or(&whole).to_owned()).filter(|it| !it.is_empty()));
        let is_controller = !markers.is_empty() || controllers.contains(&name);
        if is_controller && (2..=MAX_HINTS).contains(&words.len()) {
            error
                .controller_names
                .push(words.into_iter().map(str::to_owned).collect());
        }
    }
    error.hints = hints.into_iter().take(MAX_HINTS).sorted().dedup().collect();
    error.controller_names.truncate(MAX_HINTS);
}
