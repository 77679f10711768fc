//! What the suite shows, rule by rule.

mod api_migration;
mod argocd;
mod ca_bundle;
mod cluster;
mod corpus;
mod crd_size;
mod dangling_reference;
mod delete_webhook;
mod fields;
mod finalizers_rbac;
mod invalid_object;
mod missing_permission;
mod openshift_scc;
mod operators;
mod patches;
mod pod_security;
mod pod_security_policies;
mod preserve_unknown_fields;
mod rbac_model;
mod removed_api;
mod schemas;
mod webhook_wiring;

use std::collections::BTreeSet;

use crate::harness::server::{Server, Version};

const BY_RULE: &[(&str, &[Check])] = &[
    ("finalizers-rbac", finalizers_rbac::CHECKS),
    ("finalizers-rbac", operators::CHECKS),
    ("finalizers-rbac", rbac_model::CHECKS),
    ("preserve-unknown-fields", preserve_unknown_fields::CHECKS),
    ("preserve-unknown-fields", schemas::CHECKS),
    ("ca-bundle", ca_bundle::CHECKS),
    ("delete-webhook", delete_webhook::CHECKS),
    ("webhook-wiring", webhook_wiring::CHECKS),
    ("dangling-reference", dangling_reference::CHECKS),
    ("api-migration", api_migration::CHECKS),
    ("removed-api", removed_api::CHECKS),
    ("removed-api", pod_security_policies::CHECKS),
    ("invalid-object", fields::CHECKS),
    ("invalid-object", invalid_object::CHECKS),
    ("crd-size", crd_size::CHECKS),
    ("openshift-scc", openshift_scc::CHECKS),
    ("pod-security", pod_security::CHECKS),
    ("missing-permission", missing_permission::CHECKS),
    ("cluster", cluster::CHECKS),
    ("all", patches::CHECKS),
    ("all", corpus::CHECKS),
    ("all", argocd::CHECKS),
];

/// One claim, and the function that proves it on a server.
pub struct Check {
    pub name: &'static str,
    /// Its row in `docs/servers.md`.
    pub claim: &'static str,
    /// The releases that it runs on, by minor number.
    pub minors: &'static [u8],
    pub needs: Needs,
    pub run: fn(&Server),
}

impl Check {
    pub fn runs_on(&self, version: Version) -> bool {
        self.minors.contains(&version.0)
    }
}

/// What a check asks of its surroundings.
pub enum Needs {
    /// It keeps to names of its own, so other checks may run beside it.
    AnyServer,
    /// What it creates would change the answers that other checks get.
    OwnServer,
    /// Its own server, with the APIs that are off by default.
    EveryApi,
    /// Its own server, which checks each Pod's ServiceAccount, to run controllers beside.
    Pods,
    /// Its own server, which enforces PodSecurityPolicies.
    PodSecurityPolicies,
    /// Its own server, which records every request.
    AuditLog,
    /// Its own server, in a network namespace where every port is free.
    OwnNetwork,
    /// Its own server, and the folder of real installs that this variable names.
    Folder(&'static str),
}

/// Every check, with the rule that it is about.
pub fn all() -> impl Iterator<Item = (&'static str, &'static Check)> {
    BY_RULE
        .iter()
        .flat_map(|&(rule, checks)| checks.iter().map(move |check| (rule, check)))
}

/// Every release that some check runs on.
pub fn versions() -> BTreeSet<Version> {
    let minors = all().flat_map(|(_, check)| check.minors);
    minors.copied().map(Version).collect()
}
