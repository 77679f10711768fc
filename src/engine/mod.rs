//! Runs the rules in stages, makes their repairs, and decides whether the command fails.
//!
//! [`driver`] is the loop. In each [`round`], [`checks`] runs the rules, [`planned_finding`] finds the
//! manifest for each edit, [`plan`] decides which repairs can be made together, and [`revisions`]
//! makes them. [`locate`] gives each finding its line in the original input.

mod batches;
mod changes;
mod checks;
mod driver;
mod history;
mod input_findings;
mod interner;
mod locate;
mod near_misses;
mod plan;
mod planned_finding;
mod revisions;
mod round;
mod settings;
#[cfg(test)]
mod tests;

pub use driver::{Outcome, RunMode, run, run_on_tree, run_with_history};
pub use history::{ObjectHistory, RuleEdit};
pub use input_findings::{INPUT_CODES, finding_on_file, input_code, refused_reads};
pub use settings::{amend_settings, resolve_settings};
