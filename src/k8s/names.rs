//! Tests on the text of names, and names that several rules share.

use kube_core::Version;

use super::kinds::GroupResource;

pub const CRDS: GroupResource =
    GroupResource::new("apiextensions.k8s.io", "customresourcedefinitions");

/// The annotation in which `kubectl apply` keeps a copy of what it has applied.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// The API groups of cert-manager, now and before 0.11. Its annotations start with either.
pub const CERT_MANAGER_GROUPS: [&str; 2] = ["cert-manager.io", "certmanager.k8s.io"];

/// Whether `name` is a DNS subdomain, as the name of most objects must be.
pub fn is_dns_name(name: &str) -> bool {
    let is_allowed = |it: char| it.is_ascii_lowercase() || it.is_ascii_digit() || it == '-';
    let is_label = |label: &str| {
        !label.is_empty() && label.trim_matches('-') == label && label.chars().all(is_allowed)
    };
    name.len() <= 253 && name.split('.').all(is_label)
}

/// The group in what follows a resource's name, where kubectl also takes `version.group`.
pub fn without_version(group: &str) -> &str {
    let (first, rest) = group.split_once('.').unwrap_or((group, ""));
    match Version::parse(first) {
        Version::Nonconformant(_) => group,
        _ => rest,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dns_name_is_lower_case_labels() {
        for text in ["${CA}", "$(ca)", "{{ca}}", "<ca>", "__ca__", "CA_BUNDLE"] {
            assert!(!is_dns_name(text), "{text}");
        }
        for typo in ["my_service", "web-", "a..b", "Web"] {
            assert!(!is_dns_name(typo), "{typo}");
        }
        assert!(is_dns_name("web-1.example.com"));
    }
}
