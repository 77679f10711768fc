//! The rule `dangling-reference`: warns of a name, a selector or a port that points at nothing.
//!
//! The API server does not follow references, so an install in which a rename missed one place is
//! accepted and then does not work. But most objects that an input lacks are installed separately,
//! or made by the operator. So each check asks for a near miss: an object in the input that was
//! evidently meant. The rule never edits, since either side may be the wrong one.

mod accounts;
mod bindings;
mod by_namespace;
mod custom_kinds;
mod error_patterns;
mod node_labels;
mod pods;
mod services;
mod webhooks;

use super::defect::Defect;
use super::rule::{Check, Context, Rule, Stage};
use crate::finding::codes;
use crate::k8s::Environment;
use pods::Pods;

pub const RULE: Rule = Rule {
    name: "dangling-reference",
    summary: "Warns of a selector, port, role or ServiceAccount that nearly matches, and does not",
    page: include_str!("../../../docs/rules/dangling-reference.md"),
    codes: code::ALL,
    checks: &[
        (Stage::Validate, Check::Environment(check)),
        (Stage::Validate, Check::Input(custom_kinds::check)),
    ],
    error_patterns: error_patterns::ALL,
};

codes!("dangling-reference":
    ACCOUNT_NOT_FOUND = "account-not-found",
    ACCOUNT_NOT_USED = "account-not-used",
    CRDS_NEEDED = "crds-needed",
    MASTER_LABEL = "master-label",
    MASTER_TOLERATION = "master-toleration",
    PORT_NOT_FOUND = "port-not-found",
    PODS_NOT_FOUND = "pods-not-found",
    ROLE_NOT_FOUND = "role-not-found",
    SUBJECT_NOT_FOUND = "subject-not-found",
    WEBHOOK_BLOCKS_ITSELF = "webhook-blocks-itself",
);

fn check<'a>(cx: &Context<'a>, environment: &Environment<'a>) -> Vec<Defect<'a>> {
    let pods = Pods::new(environment);
    let mut defects = services::check(environment, &pods);
    defects.extend(bindings::check(environment));
    defects.extend(accounts::check(cx, environment, &pods));
    defects.extend(webhooks::check(environment, &pods));
    defects.extend(node_labels::check(cx, environment, &pods));
    defects
}
