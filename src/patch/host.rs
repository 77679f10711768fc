//! The four places that take kustomize patches, and where each keeps them.

use std::fmt;

use clap::ValueEnum;

/// The doc comments here are the text of `--help`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Host {
    /// A whole kustomize Component
    #[default]
    Kustomize,
    /// `spec.patches` of a Flux Kustomization
    FluxKustomization,
    /// `spec.postRenderers` of a Flux HelmRelease
    FluxHelmrelease,
    /// `spec.source.kustomize.patches` of an Argo CD Application
    Argocd,
}

impl Host {
    pub(super) fn of(api_version: &str, kind: &str) -> Option<Self> {
        Some(match (api_version.split_once('/')?.0, kind) {
            ("kustomize.config.k8s.io", "Component" | "Kustomization") => Self::Kustomize,
            ("kustomize.toolkit.fluxcd.io", "Kustomization") => Self::FluxKustomization,
            ("helm.toolkit.fluxcd.io", "HelmRelease") => Self::FluxHelmrelease,
            ("argoproj.io", "Application") => Self::Argocd,
            _ => return None,
        })
    }

    /// What is printed if there is nothing to repair.
    pub fn empty_document(self) -> &'static str {
        match self {
            Self::Kustomize => {
                "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\npatches: []\n"
            }
            Self::FluxKustomization => "spec:\n  patches: []\n",
            Self::FluxHelmrelease => "spec:\n  postRenderers: []\n",
            Self::Argocd => "spec:\n  source:\n    kustomize:\n      patches: []\n",
        }
    }

    /// How many bytes of patches the host's object can safely hold.
    ///
    /// Client-side apply refuses an object past 256 KiB. etcd refuses one past 1.5 MiB, and an
    /// Application repeats its source about 13 times, in its status and its history.
    pub(super) fn capacity(self) -> Option<usize> {
        match self {
            Self::Kustomize => None,
            Self::FluxKustomization | Self::FluxHelmrelease => Some(250_000),
            Self::Argocd => Some(100_000),
        }
    }
}

/// The value of `--for`.
impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = self.to_possible_value().expect("no variant is hidden");
        f.write_str(value.get_name())
    }
}
