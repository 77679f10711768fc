//! The rules. Each reads objects and returns [`Defect`]s. Only the engine edits the text.

pub mod api_migration;
mod ca_bundle;
pub mod crd_size;
mod dangling_reference;
mod defect;
mod delete_webhook;
pub mod diagnosis;
mod error_pattern;
pub mod finalizers_rbac;
pub mod forbidden;
mod generator;
mod invalid_object;
mod missing_object;
pub mod missing_permission;
mod openshift_scc;
mod pod_security;
mod preserve_unknown_fields;
mod removed_api;
mod retired_image;
mod rule;
mod selector;
mod undefined_kinds;
mod webhook_wiring;

pub use defect::{Defect, PAST_LIMIT, Repair};
pub use error_pattern::{KnownError, LogMatch, OwnerRefError, Remedy, SettingOverrides};
pub use rule::{Check, Context, Rule, Stage};

/// Every rule. If the repairs of two overlap, the later rule waits, and runs again on the result.
pub const RULES: &[Rule] = &[
    finalizers_rbac::RULE,
    preserve_unknown_fields::RULE,
    ca_bundle::RULE,
    delete_webhook::RULE,
    webhook_wiring::RULE,
    dangling_reference::RULE,
    retired_image::RULE,
    api_migration::RULE,
    removed_api::RULE,
    invalid_object::RULE,
    crd_size::RULE,
    openshift_scc::RULE,
    pod_security::RULE,
    missing_permission::RULE,
];
