//! krm-mend under the real programs that call it. Run with `scripts/test-real hosts`.

#[path = "../objects/mod.rs"]
mod objects;
#[path = "../support/mod.rs"]
mod support;

// What the tests stand on.
mod authorizer;
mod build;
mod sandbox;
mod sidecar;
mod widgets;

mod argocd;
mod charts;
mod corpus;
mod docs;
mod dropped_policies;
mod examples;
mod helm;
mod image;
mod install;
mod kpt;
mod kustomize;
mod migration;
mod object_verdicts;
mod openshift_scc;
mod patch;
mod random_trees;
mod terminal;
mod trees;
