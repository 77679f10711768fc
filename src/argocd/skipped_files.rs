//! Reports the files of a plain folder that are not rendered.

use itertools::{Itertools, chain};

use crate::engine;
use crate::finding::{Finding, Severity};
use crate::rules::Defect;
use crate::settings::Settings;
use crate::text::{count, join_truncated};

pub const SKIP_MARKER: &str = "+argocd:skip-file-rendering";

/// Why something that may be a manifest is not rendered.
#[derive(Debug, PartialEq, Eq)]
pub enum SkipReason {
    /// `include`, `exclude` or the marker says so.
    Excluded,
    InSubfolder,
    /// The cause and the remedy.
    Unusable(String),
}

#[derive(Debug, Default)]
pub struct SkippedFiles(Vec<(String, SkipReason)>);

impl SkippedFiles {
    pub fn add(&mut self, name: &str, reason: SkipReason) {
        self.0.push((name.to_owned(), reason));
    }

    pub fn findings(&self, settings: &Settings) -> Vec<Finding> {
        let counted = |wanted| {
            let files = self.0.iter().filter(|(_, it)| *it == wanted);
            let names = files.map(|(name, _)| name).collect_vec();
            let number = count(names.len(), "manifest file");
            (!names.is_empty()).then(|| (number, join_truncated(names)))
        };
        let in_subfolders = counted(SkipReason::InSubfolder).map(|(number, names)| {
            let problem = format!(
                "Left out {number} in subfolders, and Argo CD prunes what is left out: {names}."
            );
            Defect::new("subfolder-not-rendered", problem).help(
                "Set the parameter `directory` to `recurse: true`, or name them in its `exclude`.",
            )
        });
        let excluded = counted(SkipReason::Excluded).map(|(number, names)| {
            let problem =
                format!("Left out {number} for `include`, `exclude` or `{SKIP_MARKER}`: {names}.");
            Defect::new("file-excluded", problem).severity(Severity::Info)
        });
        let unusable = self.0.iter().filter_map(|(name, reason)| {
            let SkipReason::Unusable(problem) = reason else {
                return None;
            };
            let problem = format!("Left out, as Argo CD would: {problem}.");
            Some((Defect::new("file-not-rendered", problem), Some(&**name)))
        });
        let summaries = chain(in_subfolders, excluded).map(|it| (it, None));
        unusable
            .chain(summaries)
            .filter_map(|(defect, file)| engine::on_files(defect, file, settings))
            .collect()
    }
}
