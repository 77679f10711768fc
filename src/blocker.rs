//! The reasons for which a known repair is not made.

use crate::finding::Severity;
use crate::settings::Settings;
use crate::text::shell_path;
use crate::yaml::Path;

/// Each `folder` is that of a kustomization whose build has the object.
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
    /// The field is set by a patch that is a string inside a kustomization.
    InlinePatch { folder: String },
    /// A JSON patch or a replacement also changes a field that the repair edits.
    UnmergedChange {
        file: String,
        field: Path,
        /// Whether that change may itself put the problem right.
        may_repair: bool,
        folder: String,
    },
    /// The repair would break a kustomization, for a reason that is given in whole sentences.
    Kustomization { reason: String, folder: String },
    /// The manifest is shared by overlays or objects that do not all need this edit.
    EnvironmentsDisagree { folder: Option<String> },
    /// A patch or a typed list holds one `apiVersion` for this object and for `other`, which stays.
    SharedApiVersion { other: String },
}

impl Blocker {
    /// The severity of a blocked finding. A certain refusal stays an error, since the cluster does
    /// not care why we left it. Only the user, or real doubt, can lower that.
    pub fn severity(&self, unrepaired: Severity) -> Severity {
        match self {
            Self::ReportOnly
            | Self::UnmergedChange {
                may_repair: true, ..
            } => Severity::Warning,
            _ => unrepaired.max(Severity::Warning),
        }
    }

    /// The reason, and what to do. It follows "Not repaired:".
    pub fn explain(&self, settings: &Settings) -> String {
        let pipe = |folder: &str| {
            let (folder, command) = (shell_path(folder), settings.command(""));
            format!("repair the build instead: `kustomize build {folder} | {command}`.")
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
            Self::InlinePatch { folder } => format!(
                "a patch written inside a kustomization sets this field. Edit that patch, or {}",
                pipe(folder)
            ),
            Self::UnmergedChange { file, field, folder, .. } => {
                format!("{file} also changes `{field}`. Edit both by hand, or {}", pipe(folder))
            }
            Self::Kustomization { reason, folder } => format!("{reason} You can {}", pipe(folder)),
            Self::EnvironmentsDisagree { folder } => format!(
                "the overlays or objects that share this file need different edits. Give each its own copy{}",
                folder.as_deref().map_or(".".to_owned(), |it| format!(", or {}", pipe(it)))
            ),
            Self::SharedApiVersion { other } => format!(
                "one list or patch holds the `apiVersion` of both this object and {other}, which is not migrated. Fix {other} first."
            ),
        }
    }
}
