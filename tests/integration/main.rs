//! The tests that need only Rust. They share one binary, so that `cargo test` links once.

#![allow(
    clippy::needless_raw_string_hashes,
    reason = "UPDATE_EXPECT writes every snapshot of several lines with hashes"
)]

mod argocd;
mod bad_input;
mod commands;
mod diagnose;
mod fixtures;
mod forms;
#[path = "../objects/mod.rs"]
mod objects;
mod patch;
mod properties;
mod server_checks;
mod structure;
#[path = "../support/mod.rs"]
mod support;
