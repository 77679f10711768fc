//! Real API servers, the ways to talk to them, and what they call back.

pub mod admission;
pub mod api;
pub mod argocd;
pub mod controllers;
pub mod daemon;
pub mod discovery;
pub mod kopf;
pub mod mend;
pub mod network;
pub mod objects;
pub mod outcome;
pub mod pki;
pub mod schemas;
pub mod server;
pub mod webhook;
pub mod widgets;
pub mod workstation;
