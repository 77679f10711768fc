//! The tests that need only Rust. They share one binary, so that `cargo test` links once.

mod argocd;
mod bad_input;
mod commands;
mod diagnose;
mod fixtures;
mod forms;
mod properties;
mod structure;
#[path = "../support/mod.rs"]
mod support;
