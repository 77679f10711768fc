//! What kustomize or Helm printed for one root, and where each printed object came from.
//!
//! The command line runs those programs. The library only reads their output, beside the files.

/// The output of `kustomize build` or `helm template`.
#[derive(Clone, Debug)]
pub struct Rendered {
    /// A YAML stream.
    pub text: String,
    /// One for each document of `text`, as `Stream::roots` counts them.
    pub origins: Vec<Origin>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// A manifest on disk, by its absolute path without symlinks.
    File(String),
    /// A chart's template or `crds/` file. A local one is an absolute path, and any other is
    /// `CHART/templates/FILE`.
    Chart(String),
    /// A remote resource, by its URL; or a generated object, by its kustomization's absolute path.
    Other(String),
}
