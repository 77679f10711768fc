//! Recognises in a log that the API server, or kubectl, refused an object as malformed.
//!
//! Each client has its own words for one mistake. An unknown field is a "strict decoding error" to
//! `kubectl apply`, a "`ValidationError`" to a kubectl before 1.25 and to Helm 3, and a "field not
//! declared in schema" to server-side apply.

use super::code;
use crate::finding::Code;
use crate::log::LogEntry;
use crate::rules::error_pattern::{ErrorPattern, KnownError, LogMatch, Remedy};
use crate::validation::openapi::known_versions;

pub(super) const ALL: &[ErrorPattern] = &[
    ErrorPattern {
        phrase: "strict decoding error: unknown field",
        read: |entry| unknown_field(after(entry, "field").next()),
    },
    ErrorPattern {
        phrase: "field not declared in schema",
        read: |entry| unknown_field(LogEntry::words(entry.before()).next_back()),
    },
    ErrorPattern {
        phrase: "ValidationError(",
        read: client_side_validation,
    },
    ErrorPattern {
        phrase: "cannot unmarshal",
        read: undecodable,
    },
    ErrorPattern {
        phrase: "got &value.valueUnstructured",
        read: |_| wrong_type(None),
    },
    ErrorPattern {
        phrase: "quantities must match the regular expression",
        read: |entry| is_from_server(entry).then(|| invalid_value(None))?,
    },
    ErrorPattern {
        phrase: "illegal base64 data at input byte",
        read: |entry| {
            entry
                .has("Secret in version")
                .then(|| invalid_value(None))?
        },
    },
    ErrorPattern {
        phrase: "is invalid:",
        read: invalid,
    },
    ErrorPattern {
        phrase: "duplicate entries for key",
        read: |_| {
            let cause = "Server-side apply refused a list in which two items have the same key.";
            let error = known(cause, &[code::SERVER_SIDE_APPLY_FAILS], None);
            error.by_hand("Keep one of the two items.").into()
        },
    },
    ErrorPattern {
        phrase: "apiVersion not set",
        read: |_| {
            let cause = "A manifest has no `apiVersion`.";
            may_repair(known(cause, &[code::MISSING_API_VERSION], None))
        },
    },
    ErrorPattern {
        phrase: "invalid ownership metadata",
        read: not_helms,
    },
];

/// The server's names for the types of a `field.Error`.
const ERROR_TYPES: [&str; 8] = [
    ": Required value",
    ": Invalid value",
    ": Unsupported value",
    ": Duplicate value",
    ": Not found",
    ": Forbidden",
    ": Too long",
    ": Too many",
];

/// Signs of an error that another rule explains, or that depends on the object in the cluster.
const NOT_OURS: [&str; 11] = [
    "CustomResourceDefinition",
    "at most 262144 bytes",
    "more than 262144 bytes",
    "caBundle",
    "immutable",
    "resourceVersion",
    "may not change",
    "cannot change",
    "are forbidden",
    "already allocated",
    "decoding error",
];

/// `path` is the field as the error names it, or any end of that path.
fn known(cause: &str, codes: &'static [Code], path: Option<&str>) -> KnownError {
    let mut keys = path.into_iter().flat_map(|it| it.rsplit('.'));
    let error = KnownError {
        field: keys.find(|it| !it.is_empty()).map(str::to_owned),
        is_on_every_version: true,
        ..KnownError::new(cause, codes)
    };
    error.needs_setting("kubernetesVersion", known_versions().end().to_string())
}

/// Only the manifests can show whether the mistake has one meaning.
fn may_repair(error: KnownError) -> Option<LogMatch> {
    let remedy = Remedy::MaybeRepair;
    KnownError { remedy, ..error }.into()
}

/// The path that follows `word`, at or after the phrase.
fn after<'e>(entry: &'e LogEntry, word: &str) -> impl Iterator<Item = &'e str> {
    let rest = entry.after().split_once(word).map_or("", |it| it.1);
    let is_end = |it: char| matches!(it, ' ' | '"' | '\\' | ',');
    rest.split(is_end).filter(|it| !it.is_empty())
}

fn unknown_field(path: Option<&str>) -> Option<LogMatch> {
    let cause = "An object has a field that its kind does not have on this cluster.";
    let advice = "If the field is misspelt or misplaced, correct it: `krm-mend check` suggests \
                  how. Otherwise remove it, which krm-mend does for a built-in kind.";
    let error = known(cause, &[code::UNKNOWN_FIELD], path).advice(advice);
    error.needs_setting("strayFields", "remove").into()
}

fn wrong_type(path: Option<&str>) -> Option<LogMatch> {
    let cause =
        "A value has the wrong type, such as `true` without quotes where a string is needed.";
    may_repair(known(cause, &[code::WRONG_TYPE], path))
}

fn missing_field(path: Option<&str>) -> Option<LogMatch> {
    let cause = "An object lacks a field that the API server requires.";
    let error = known(cause, &[code::MISSING_FIELD], path);
    if error.field.as_deref() == Some("selector") {
        return error.into();
    }
    error.by_hand("Set the field that the error names.").into()
}

fn invalid_value(path: Option<&str>) -> Option<LogMatch> {
    const CODES: &[Code] = &[
        code::INVALID_VALUE,
        code::MISSING_FIELD,
        code::PLACEHOLDER,
        code::WRONG_TYPE,
    ];
    let cause = "The API server refused the value of a field.";
    may_repair(known(cause, CODES, path))
}

/// Reads `ValidationError(Deployment.spec): missing required field "selector" in ...`.
fn client_side_validation(entry: &LogEntry) -> Option<LogMatch> {
    let (_, message) = entry.after().split_once("):")?;
    let mut words = LogEntry::words(message);
    match words.next()? {
        "unknown" => unknown_field(words.nth(1)),
        "missing" => missing_field(words.nth(2)),
        "invalid" => wrong_type(None),
        _ => None,
    }
}

/// Helm refuses to take over an object whose label and annotations do not name the release.
fn not_helms(entry: &LogEntry) -> Option<LogMatch> {
    let (cause, advice) = if entry.has("must equal") && !entry.has("missing key") {
        (
            "An object of the chart is already in the cluster, and another Helm release or another tool manages it.",
            "Use that release's name and namespace, or turn the object off in the chart's values. \
             To move the object to this release, use `--take-ownership` (Helm 3.17 or later).",
        )
    } else {
        (
            "An object of the chart is already in the cluster, and Helm did not create it.",
            "To let Helm manage the object, use `--take-ownership` (Helm 3.17 or later), or give the \
             object the label `app.kubernetes.io/managed-by=Helm` and the annotations \
             `meta.helm.sh/release-name` and `meta.helm.sh/release-namespace`. Uninstalling the \
             release will then delete the object.",
        )
    };
    KnownError::new(cause, &[]).by_hand(advice).into()
}

/// Any Go program says "cannot unmarshal", also of its own configuration.
fn is_from_server(entry: &LogEntry) -> bool {
    let signs = [
        "cannot be handled as a",
        "unable to decode",
        "cannot convert patch",
        "patch: Invalid value",
    ];
    signs.iter().any(|it| entry.has(it))
}

/// Reads `cannot unmarshal bool into Go struct field EnvVar.spec.containers.env.value of type string`.
fn undecodable(entry: &LogEntry) -> Option<LogMatch> {
    is_from_server(entry).then(|| wrong_type(after(entry, "struct field").next()))?
}

/// Reads the first error in `Deployment.apps "web" is invalid: [spec.selector: Required value, ...]`.
fn invalid(entry: &LogEntry) -> Option<LogMatch> {
    if NOT_OURS.iter().any(|it| entry.has(it)) || is_from_server(entry) {
        return None;
    }
    let text = entry.after();
    let found = ERROR_TYPES
        .iter()
        .filter_map(|it| Some((text.find(it)?, *it)));
    let (at, error_type) = found.min()?;
    // A key in brackets, such as a label's, may have dots of its own.
    let path = text[..at].rsplit(' ').next()?.trim_start_matches('[');
    let keys = path
        .split(['[', ']'])
        .step_by(2)
        .filter(|it| !it.is_empty());
    if error_type == ERROR_TYPES[0] {
        missing_field(keys.last())
    } else {
        invalid_value(keys.last())
    }
}
