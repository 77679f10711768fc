//! The rule `missing-permission`: goes from an RBAC refusal in a log to the rule that is missing.
//!
//! Manifests do not say which requests a program will make, so this rule has no checks, and runs
//! only in `krm-mend diagnose`. `error_patterns` reads the refusal, `access` finds the refused
//! ServiceAccount's roles in the manifests, `cause` finds why those do not allow the request, and
//! `wording` says so. The rule grants nothing: a refusal does not show that a request is wanted.

mod access;
mod cause;
mod diagnosis;
mod error_patterns;
mod wording;

pub use diagnosis::diagnose;
pub(super) use error_patterns::has_refusal;

use super::rule::Rule;

pub const RULE: Rule = Rule {
    name: "missing-permission",
    summary: "In `diagnose`, prints the RBAC rule that a forbidden request needs, and the role for it",
    page: include_str!("../../../docs/rules/missing-permission.md"),
    codes: &[],
    checks: &[],
    error_patterns: error_patterns::ALL,
};
