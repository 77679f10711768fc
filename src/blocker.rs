//! The reasons for which a known repair is not made.

use crate::finding::Severity;
use crate::settings::Settings;
use crate::yaml::Path;

/// Each `command` prints a build that has the object.
#[derive(Clone, Debug)]
pub enum Blocker {
    /// The `reportOnly` setting selects the finding.
    ReportOnly,
    /// The rule cannot write a repair for this object, and says why in whole sentences.
    Unrepairable(String),
    /// The edit would reach into a value that is not the mapping or list that it should be.
    UnexpectedType(Path),
    /// Any edit would invalidate the checksum of a document that SOPS encrypted.
    Sops,
    /// The document has ytt's `#@` comments, so its fields are not the ones that are deployed.
    YttTemplate,
    /// The edit would also change an alias of the anchor with this name.
    Anchor(String),
    /// The edit belongs in this file, which is not among the named paths.
    OutsidePaths { file: String },
    /// The files that the object is built from do not allow the repair.
    Kustomization {
        /// In whole sentences.
        reason: String,
        /// Whether a patch that was not applied may itself put the problem right.
        may_repair: bool,
        command: Option<String>,
    },
    /// The manifest is shared by overlays or objects that do not all need this edit.
    EnvironmentsDisagree { command: Option<String> },
    /// A patch or a typed list holds one `apiVersion` for this object and for `other`, which stays.
    SharedApiVersion { other: String },
}

impl Blocker {
    /// The severity of a blocked finding. A certain refusal stays an error, since the cluster does
    /// not care why we left it. Only the user, or real doubt, can lower that.
    pub fn severity(&self, unrepaired: Severity) -> Severity {
        match self {
            Self::ReportOnly
            | Self::Kustomization {
                may_repair: true, ..
            } => Severity::Warning,
            _ => unrepaired.max(Severity::Warning),
        }
    }

    /// The reason, and what to do. It follows "Not repaired:".
    pub fn explain(&self, settings: &Settings) -> String {
        let pipe = |build: &Option<String>| {
            let pipe = build.iter().map(|it| {
                format!(
                    " You can repair the build instead: `{it} | {}`.",
                    settings.command("")
                )
            });
            pipe.collect::<String>()
        };
        match self {
            Self::ReportOnly => format!("{} selects this finding.", settings.name("reportOnly")),
            Self::Unrepairable(reason) => reason.clone(),
            Self::UnexpectedType(field) => format!("`{field}` has the wrong type. Correct that first."),
            Self::Sops => "an edit would break the SOPS checksum. Decrypt the file, repair it and encrypt it again.".to_owned(),
            Self::YttTemplate => "the `#@` comments show that the document is a ytt template. Pipe the output of ytt into krm-mend instead.".to_owned(),
            Self::Anchor(name) => format!(
                "the edit would also change an alias of the YAML anchor &{name}. Replace `*{name}` with a copy of its value."
            ),
            Self::OutsidePaths { file } => format!(
                "the repair needs an edit in {file}, which is not among the named paths. Name that file's folder too."
            ),
            Self::Kustomization { reason, command, .. } => reason.clone() + &pipe(command),
            Self::EnvironmentsDisagree { command } => format!(
                "the overlays or objects that share this file need different edits. Give each its own copy.{}",
                pipe(command)
            ),
            Self::SharedApiVersion { other } => format!(
                "one list or patch holds the `apiVersion` of both this object and {other}, which is not migrated. Fix {other} first."
            ),
        }
    }
}
