//! Recognises in a log, or in a pod's events, that an image could not be pulled.
//!
//! For a retired image, the table has the cause. For any other, the registry's answer has.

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
        phrase: "ImagePullBackOff",
        read: |_| unexplained("an image").into(),
    },
    ErrorPattern {
        phrase: "ErrImagePull",
        read: |_| unexplained("an image").into(),
    },
    ErrorPattern {
        phrase: SHORT_NAME[0],
        read: |_| short_name().into(),
    },
    ErrorPattern {
        phrase: SHORT_NAME[1],
        read: |_| short_name().into(),
    },
];

const SHORT_NAME: [&str; 2] = [
    "short name mode is enforcing",
    "did not resolve to an alias",
];

/// Words in the answers of containerd, CRI-O and Docker, with what they mean and what to do. Docker
/// Hub denies access to a repository that does not exist, so a denial comes before "not found".
const REASONS: [(&[&str], &str, &str); 5] = [
    (
        &["toomanyrequests", "Too Many Requests"],
        "the registry limits how often the cluster may pull",
        "Give the pod an `imagePullSecrets` entry with a login, or use a mirror.",
    ),
    (
        &[
            "no match for platform",
            "no matching manifest",
            "no image found in",
        ],
        "the image is not built for the node's CPU or operating system",
        "Use an image for that platform, or keep the pod off such nodes with a `nodeSelector`.",
    ),
    (
        &[
            "nauthorized",
            "authorization failed",
            "denied",
            "403 Forbidden",
            "no basic auth",
        ],
        "the registry denies access, so the repository is private or does not exist",
        "Check the name, and that `imagePullSecrets` names a valid Secret in the pod's namespace.",
    ),
    (
        &["not found", "manifest unknown", "name unknown"],
        "the registry has no such image or tag",
        "Correct the name or the tag, or push the image.",
    ),
    (
        &[
            "dial tcp",
            "no such host",
            "timeout",
            "x509",
            "HTTP response to HTTPS",
        ],
        "the node cannot reach the registry, or does not trust its certificate",
        "Check the registry's host name, and the node's DNS, proxy and CA certificates.",
    ),
];

/// Each phrase ends in `image`, and the name follows in quotes that may be escaped.
fn failed_pull(entry: &LogEntry) -> Option<LogMatch> {
    let is_separator = |it: char| it.is_whitespace() || matches!(it, '"' | '\'' | '\\');
    let (_, rest) = entry.after().split_once("image")?;
    let name = rest.split(is_separator).find(|it| !it.is_empty())?;
    let image = ImageReference::parse(name)?;
    let reason = REASONS
        .iter()
        .find(|(words, ..)| words.iter().any(|it| entry.has(it)));
    let mut error = match (table::find(&image), reason) {
        (Some((row, KnownCopy::Same(_))), _) => {
            KnownError::new(row.history(), &[code::IMAGE_MOVED])
                .needs_setting("retiredImages", "update")
        }
        (Some((row, _)), _) => KnownError::new(row.history(), &[code::IMAGE_GONE])
            .by_hand(format!("{FIND_ANOTHER} See {}", row.source)),
        _ if SHORT_NAME.iter().any(|it| entry.has(it)) => short_name(),
        // containerd repeats the kubelet's words, with the image's full name.
        _ if entry.after().starts_with('f') && entry.has("Failed to pull image") => return None,
        (None, Some((_, reason, advice))) => {
            KnownError::new(format!("A node cannot pull {name}: {reason}."), &[]).by_hand(*advice)
        }
        (None, None) => unexplained(name),
    };
    error.image = Some(image.qualified_name() + image.version);
    error.into()
}

fn unexplained(image: &str) -> KnownError {
    let cause = format!("A node cannot pull {image}, and the log does not show why.");
    let mut error = KnownError::new(cause, &[]).by_hand(
        "Check the image's name and tag, and the pod's `imagePullSecrets`. The registry's answer is \
         in the events that `kubectl describe pod` prints.",
    );
    error.lacks_reason = true;
    error
}

fn short_name() -> KnownError {
    let cause = "The node's CRI-O refuses an image name that has no host.";
    KnownError::new(cause, &[code::SHORT_NAME]).needs_setting("shortImageNames", "qualify")
}
