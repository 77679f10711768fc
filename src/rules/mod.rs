//! The rules. Each reads objects and settings, and gives [`Defect`]s, whose repairs are data.

mod api_migration;
mod ca_bundle;
mod crd_size;
mod defect;
mod delete_webhook;
mod error_pattern;
pub mod finalizers_rbac;
mod openshift_scc;
mod preserve_unknown_fields;
mod removed_api;
mod rule;
mod webhook_wiring;

pub use defect::Defect;
pub use error_pattern::{ErrorPattern, KnownError, LogMatch, OwnerRefError, Remedy};
pub use rule::{Check, Context, Rule, Stage};

/// Every rule. Within a stage their order changes nothing.
pub const RULES: &[Rule] = &[
    finalizers_rbac::RULE,
    preserve_unknown_fields::RULE,
    ca_bundle::RULE,
    delete_webhook::RULE,
    webhook_wiring::RULE,
    api_migration::RULE,
    removed_api::RULE,
    crd_size::RULE,
    openshift_scc::RULE,
];
