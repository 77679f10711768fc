//! The annotations of a pod that the server reads: the old forms of seccomp and AppArmor profiles,
//! and the deletion cost.

use std::collections::HashMap;

use super::containers;
use crate::validation::field::{Field, quoted};
use crate::validation::format::{self, Verdict, ensure};

const POD_SECCOMP: &str = "seccomp.security.alpha.kubernetes.io/pod";
const CONTAINER_SECCOMP: &str = "container.seccomp.security.alpha.kubernetes.io/";
const CONTAINER_APPARMOR: &str = "container.apparmor.security.beta.kubernetes.io/";
const DELETION_COST: &str = "controller.kubernetes.io/pod-deletion-cost";

pub fn check(annotations: Field, spec: Field) {
    if annotations.is_empty() {
        return;
    }
    let named = containers(spec).map(|it| (it.get("name").text(), it));
    let by_name: HashMap<_, _> = named.collect();
    for (key, value) in annotations.entries() {
        if key == POD_SECCOMP {
            seccomp(value, Some(spec));
        } else if let Some(name) = key.strip_prefix(CONTAINER_SECCOMP) {
            seccomp(value, by_name.get(name).copied());
        } else if let Some(name) = key.strip_prefix(CONTAINER_APPARMOR) {
            value.format(apparmor_profile);
            if let Some(container) = by_name.get(name) {
                let [own, shared] =
                    [container, &spec].map(|it| it.get("securityContext.appArmorProfile"));
                let is_windows = spec.get("os.name").text() == "windows";
                must_agree(own.or(shared).since(30).when(!is_windows), value);
            } else {
                let known = containers(spec).map(|it| it.get("name").text());
                let error = value.invalid("container not found").about_key(name);
                error.incomplete().resting_on(known);
            }
        } else if key == DELETION_COST {
            value.since(22).on_create().require().format(deletion_cost);
        }
    }
}

fn seccomp(annotation: Field, owner: Option<Field>) {
    annotation.require().format(seccomp_profile);
    if let Some(owner) = owner {
        must_agree(
            owner.get("securityContext.seccompProfile").since(19),
            annotation,
        );
    }
}

/// A profile that is given both as a field and as an annotation must be the same in both.
fn must_agree(profile: Field, annotation: Field) {
    let (kind, file, written) = (
        profile.get("type"),
        profile.get("localhostProfile"),
        annotation.text(),
    );
    let differing = match (kind.text(), written.strip_prefix("localhost/")) {
        ("Localhost", Some(name)) if name != file.text() => file,
        ("Localhost", None) => kind,
        ("Unconfined", _) if written != "unconfined" => kind,
        ("RuntimeDefault", _) if !matches!(written, "runtime/default" | "docker/default") => kind,
        _ => return,
    };
    let detail = format!(
        "must match the pod's annotation, which says {}",
        quoted(written)
    );
    differing
        .when(annotation.is_set())
        .forbidden(detail)
        .resting_on([written]);
}

fn seccomp_profile(text: &str) -> Verdict {
    match text.strip_prefix("localhost/") {
        Some(file) => format::relative_path(file),
        None if text == "docker/default" => Ok(()),
        None => apparmor_profile(text),
    }
}

fn apparmor_profile(text: &str) -> Verdict {
    ensure(
        matches!(text, "runtime/default" | "unconfined") || text.starts_with("localhost/"),
        "must be runtime/default, unconfined or localhost/NAME",
    )
}

fn deletion_cost(text: &str) -> Verdict {
    let is_plain = text == "0" || !text.starts_with(['+', '0']);
    ensure(
        is_plain && text.parse::<i32>().is_ok(),
        "must be a 32bit integer",
    )
}
