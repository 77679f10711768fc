//! The two flags that name a running cluster. They are no settings: a config, which kustomize or
//! Argo CD may run for anyone, must not be able to reach a cluster.

use clap::builder::NonEmptyStringValueParser;

use crate::error::Error;
use crate::kubectl;
use crate::settings::Settings;

#[derive(Clone, Debug, Default, clap::Args)]
pub struct ContextFlags {
    /// Read the cluster of kubectl's current context. Nothing there is changed
    #[arg(long, conflicts_with = "context")]
    current_context: bool,
    /// Read the cluster of this kubectl context. Nothing there is changed
    // To kubectl, the empty name of an unset variable would mean the current context.
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    context: Option<String>,
}

impl ContextFlags {
    pub fn is_given(&self) -> bool {
        self.current_context || self.context.is_some()
    }

    /// These flags, unless `later` has one.
    pub fn with(self, later: &Self) -> Self {
        if later.is_given() {
            later.clone()
        } else {
            self
        }
    }

    /// The current context, unless one is named.
    pub fn or_current(self) -> Self {
        Self {
            current_context: self.context.is_none(),
            ..self
        }
    }

    /// Makes the cluster the settings' target. Without either flag, kubectl is not run.
    pub fn connect(&self, settings: &mut Settings) -> Result<(), Error> {
        if self.is_given() {
            let live = kubectl::connect(self.context.as_deref()).map_err(kubectl::error)?;
            settings.cluster.set_live(live);
        }
        Ok(())
    }
}
