//! An enum for each setting that takes one of a few words, such as `platform: openshift`.

use std::str::FromStr;

use crate::cluster::Platform;
use crate::k8s::pod_security::Level;
use crate::suggest;

/// Reads an enum from one word for each variant, in any letter case.
macro_rules! from_words {
    ($name:ident { $($variant:ident = $word:literal),+ }) => {
        impl $name {
            pub(super) const NAMES: &[&str] = &[$($word),+];
        }

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let mut variants = [$(Self::$variant),+].into_iter().zip(Self::NAMES);
                let found = variants.find(|(_, word)| word.eq_ignore_ascii_case(text));
                let unknown = || suggest::unknown("value", text, Self::NAMES.iter().copied());
                found.map(|(variant, _)| variant).ok_or_else(unknown)
            }
        }
    };
}

/// Defines an enum, and reads it with `from_words`. The first variant is the default.
macro_rules! choice {
    ($name:ident { $($variant:ident = $word:literal),+ }) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub enum $name { #[default] $($variant),+ }
        from_words!($name { $($variant = $word),+ });
    };
}

from_words!(Platform { Kubernetes = "kubernetes", OpenShift = "openshift" });
from_words!(Level { Baseline = "baseline", Restricted = "restricted", Privileged = "privileged" });
choice!(Deployer { ArgoCd = "argocd" });
choice!(CaBundlePolicy { Auto = "auto", Placeholder = "placeholder", Omit = "omit" });
choice!(PreserveUnknownFieldsPolicy { Auto = "auto", Explicit = "explicit", Omit = "omit" });
choice!(UnknownFields { Keep = "keep", Prune = "prune" });
choice!(Mode { Fix = "fix", Check = "check", KustomizeValidator = "kustomize-validator" });
choice!(InferOwners { Likely = "likely", Strong = "strong", Possible = "possible", None = "none" });
choice!(SideEffects { None = "None", NoneOnDryRun = "NoneOnDryRun" });
choice!(RetiredImages { Report = "report", Update = "update" });
choice!(ShortImageNames { Keep = "keep", Qualify = "qualify" });
choice!(FixedIds { Report = "report", RemoveStateless = "remove-stateless", Remove = "remove" });
choice!(PodSecurityPolicies { Report = "report", Drop = "drop" });
choice!(StrayFields { Report = "report", Remove = "remove" });
