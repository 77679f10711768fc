//! Recognises in a log, or in a pod's events, a failed pull that this rule explains.

use super::table::{self, KnownCopy};
use super::{FIND_ANOTHER, code};
use crate::k8s::ImageReference;
use crate::log::LogEntry;
use crate::rules::error_pattern::{ErrorPattern, KnownError, LogMatch};

pub(super) const ALL: &[ErrorPattern] = &[
    ErrorPattern {
        phrase: "Failed to pull image",
        read: failed_pull,
    },
    ErrorPattern {
        phrase: "failed to pull and unpack image",
        read: failed_pull,
    },
    ErrorPattern {
        phrase: "Back-off pulling image",
        read: failed_pull,
    },
    ErrorPattern {
        phrase: "short name mode is enforcing",
        read: short_name,
    },
    ErrorPattern {
        phrase: "did not resolve to an alias",
        read: short_name,
    },
];

/// Each phrase ends in `image`, and the name follows in quotes that may be escaped.
fn failed_pull(entry: &LogEntry) -> Option<LogMatch> {
    let is_separator = |it: char| it.is_whitespace() || matches!(it, '"' | '\'' | '\\');
    let (_, rest) = entry.after().split_once("image")?;
    let name = rest.split(is_separator).find(|it| !it.is_empty())?;
    let (row, copy) = table::find(&ImageReference::parse(name)?)?;
    if let KnownCopy::Same(_) = copy {
        let error = KnownError::new(row.history(), &[code::IMAGE_MOVED]);
        return error.needs_setting("retiredImages", "update").into();
    }
    let advice = format!("{FIND_ANOTHER} See {}", row.source);
    let error = KnownError::new(row.history(), &[code::IMAGE_GONE]);
    error.by_hand(advice).into()
}

fn short_name(_: &LogEntry) -> Option<LogMatch> {
    let cause = "The node's CRI-O refuses an image name that has no host.";
    let error = KnownError::new(cause, &[code::SHORT_NAME]);
    error.needs_setting("shortImageNames", "qualify").into()
}
