//! Prints findings, with one file for each format.
//!
//! Names and messages hold text from the user's manifests. Each format escapes that text, so that
//! it cannot start a line, drive a terminal or become a CI command.

#[cfg(feature = "cli")]
pub mod check;
#[cfg(feature = "cli")]
pub mod diff;
pub mod fix;
pub mod github;
pub mod json;
pub mod line;
pub mod results;
#[cfg(feature = "cli")]
pub mod sarif;
#[cfg(feature = "cli")]
mod secrets;
#[cfg(feature = "cli")]
mod snippet;
