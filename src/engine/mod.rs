//! Runs the rules in stages, makes their repairs, and decides whether the run fails.

mod driver;
mod input_findings;
mod locate;
mod plan;
mod planned_finding;
mod policy;

pub use driver::{Outcome, RunMode, run};
pub use input_findings::on_files;
pub use policy::{amend_settings, resolve_settings};
