//! Why an Application cannot be rendered.

use crate::text::printable;

/// The config in an Application's folder.
pub const CONFIG_FILE: &str = "krm-mend.yaml";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("ARGOCD_APP_PARAMETERS: {0}; expected a JSON list of {{name, string or array}}")]
    Parameters(serde_json::Error),
    #[error("the Application's parameters: {0}")]
    UnknownParameter(String),
    /// A parameter, a field of one, a variable or a file; then the cause and the remedy.
    #[error("{}: {}", printable(.place), printable(.problem))]
    Refused { place: String, problem: String },
    #[error("ARGOCD_APP_NAME is not set; a chart needs it as the name of its release")]
    Unnamed,
    #[error(
        "helmValues and helmValuesFiles need a folder with a Chart.yaml and no kustomization; \
         remove them, or change the Application's path"
    )]
    NotAChart,
    #[error(
        "{}: a Mend config is among the manifests, and no cluster takes one; keep it in \
         {CONFIG_FILE} in the Application's folder, and do not list it as a resource",
        printable(.0)
    )]
    StrayConfig(String),
    #[error(
        "the folder renders to no objects, so Argo CD would prune the whole application; \
         check the Application's path and values"
    )]
    Empty,
    #[error(transparent)]
    Manifest(#[from] crate::error::Error),
}

impl Error {
    pub(super) fn at(place: impl Into<String>, problem: impl Into<String>) -> Self {
        Self::Refused {
            place: place.into(),
            problem: problem.into(),
        }
    }
}
