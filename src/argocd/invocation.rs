//! A run of kustomize or Helm, as data.

use std::fmt;

use super::block;
use super::error::Error;

/// What only the administrator's command line may allow.
#[derive(Clone, Copy, Debug)]
pub struct AdminFlags {
    pub exec: bool,
    pub helm: bool,
    pub fetch: bool,
}

/// It displays as its name on `PATH`, which is also that of its parameter.
#[derive(Clone, Copy, Debug)]
pub enum Tool {
    Helm,
    Kustomize,
}

impl fmt::Display for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Helm => "helm",
            Self::Kustomize => "kustomize",
        })
    }
}

/// It is run without a shell.
#[derive(Debug)]
pub struct Invocation {
    pub tool: Tool,
    /// One word each.
    pub arguments: Vec<String>,
    /// What to try if it fails.
    pub remedy: &'static str,
}

impl Tool {
    /// Each of `words` is the program's own or a value joined to its flag, and `operands` follow
    /// `--`. So no value can be read as a flag.
    pub(super) fn invoke(
        self,
        words: impl IntoIterator<Item = impl Into<String>>,
        operands: impl IntoIterator<Item = impl Into<String>>,
        remedy: &'static str,
    ) -> Invocation {
        let mut arguments: Vec<String> = words.into_iter().map(Into::into).collect();
        arguments.push("--".to_owned());
        arguments.extend(operands.into_iter().map(Into::into));
        Invocation {
            tool: self,
            arguments,
            remedy,
        }
    }

    pub fn print_version(self) -> Invocation {
        let words = match self {
            Self::Helm => &["version", "--template={{.Version}}"][..],
            Self::Kustomize => &["version"],
        };
        self.invoke(words.iter().copied(), [""; 0], "remove the field `version`")
    }

    /// A block's `version` is honoured if the sidecar's one program has it: 3.19.0 is a `v3`.
    pub fn require_version(self, wanted: &str, printed: &str) -> Result<(), Error> {
        let installed = printed.trim().split('+').next().unwrap_or_default();
        let prefix = |version: &str| format!("{}.", version.trim_start_matches('v'));
        if prefix(installed).starts_with(&prefix(wanted)) {
            return Ok(());
        }
        let problem = format!(
            "it asks for {wanted}, and the sidecar has only {installed}; remove the field, or \
             build the sidecar with that version"
        );
        Err(block::refusal(&self.to_string(), "version", problem))
    }
}
