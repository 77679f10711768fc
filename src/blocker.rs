//! The reasons for which a known repair is not made.

use crate::finding::Severity;
use crate::settings::Settings;
use crate::yaml::Path;

/// How to run `krm-mend patch` on a build, for a repair that cannot be made in its files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PatchCommand {
    /// The shell command that prints the build, if `patch` cannot build it.
    pub piped_from: Option<String>,
    /// What follows the settings, quoted for a shell.
    pub arguments: String,
}

impl PatchCommand {
    pub fn with_arguments(arguments: String) -> Self {
        Self {
            piped_from: None,
            arguments,
        }
    }

    fn advice(&self, settings: &Settings) -> String {
        let pipe = self
            .piped_from
            .iter()
            .flat_map(|it| [it, " | "])
            .collect::<String>();
        let (command, arguments) = (settings.command("patch"), &self.arguments);
        format!(" Repair the build with patches instead: `{pipe}{command} {arguments}`.")
    }
}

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
        command: Option<PatchCommand>,
    },
    /// The manifest is shared by overlays or objects that do not all need this edit.
    EnvironmentsDisagree { command: Option<PatchCommand> },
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
        let patch = |command: &Option<PatchCommand>| {
            command
                .iter()
                .map(|it| it.advice(settings))
                .collect::<String>()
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
            Self::Kustomization { reason, command, .. } => reason.clone() + &patch(command),
            Self::EnvironmentsDisagree { command } => format!(
                "the overlays or objects that share this file need different edits. Give each its own copy.{}",
                patch(command)
            ),
            Self::SharedApiVersion { other } => format!(
                "one list or patch holds the `apiVersion` of both this object and {other}, which is not migrated. Fix {other} first."
            ),
        }
    }
}
