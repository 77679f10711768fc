//! Reports the files of an Argo CD directory Application that look like manifests but are not
//! rendered.
//!
//! Argo CD skips such files silently, and prunes their objects if they were deployed before. For
//! example, `crds/widgets.yaml` is skipped unless `recurse` is on.

use itertools::{Itertools, chain};

use crate::engine::{self, input_code};
use crate::finding::{Finding, Severity};
use crate::rules::Defect;
use crate::settings::Settings;
use crate::text::{count, join_truncated};

/// Argo CD skips any file that contains this text.
pub const SKIP_MARKER: &str = "+argocd:skip-file-rendering";

#[derive(Debug, PartialEq, Eq)]
pub enum SkipReason {
    /// The user asked for it, with `include`, `exclude` or [`SKIP_MARKER`].
    Excluded,
    /// The file is in a subfolder, and `recurse` is off.
    InSubfolder,
    /// Argo CD cannot read the file as manifests. The sentences give the cause and the remedy.
    Unusable(String),
}

#[derive(Debug, Default)]
pub struct SkippedFiles(Vec<(String, SkipReason)>);

impl SkippedFiles {
    pub fn add(&mut self, name: &str, reason: SkipReason) {
        self.0.push((name.to_owned(), reason));
    }

    /// One finding for each unusable file, and one for all the files of each other reason.
    pub fn findings(&self, settings: &Settings) -> Vec<Finding> {
        let counted = |wanted| {
            let files = self.0.iter().filter(|(_, it)| *it == wanted);
            let names = files.map(|(name, _)| name).collect_vec();
            let number = count(names.len(), "manifest file");
            (!names.is_empty()).then(|| (number, join_truncated(names)))
        };
        let in_subfolders = counted(SkipReason::InSubfolder).map(|(number, names)| {
            let problem = format!(
                "Skipped {number} in subfolders: {names}. Argo CD does not deploy the objects of \
                 a skipped file, and prunes any that were deployed before."
            );
            Defect::new(input_code::SUBFOLDER_NOT_RENDERED, problem).help(
                "In the parameter `directory`, set `recurse: true` to render subfolders, or list \
                 the files in `exclude`.",
            )
        });
        let excluded = counted(SkipReason::Excluded).map(|(number, names)| {
            let problem = format!(
                "Skipped {number} because of `include`, `exclude` or `{SKIP_MARKER}`: \
                     {names}."
            );
            Defect::new(input_code::FILE_EXCLUDED, problem).severity(Severity::Info)
        });
        let unusable = self.0.iter().filter_map(|(name, reason)| {
            let SkipReason::Unusable(problem) = reason else {
                return None;
            };
            let problem =
                format!("The file was skipped, so nothing in the file is deployed. {problem}");
            Some((
                Defect::new(input_code::FILE_NOT_RENDERED, problem),
                Some(&**name),
            ))
        });
        let summaries = chain(in_subfolders, excluded).map(|it| (it, None));
        unusable
            .chain(summaries)
            .filter_map(|(defect, file)| engine::finding_on_file(defect, file, settings))
            .collect()
    }
}
