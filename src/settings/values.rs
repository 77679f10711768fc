//! The settings once they are read.

use super::choices::{
    CaBundlePolicy, Deployer, FixedIds, InferOwners, Mode, Platform, PreserveUnknownFieldsPolicy,
    SideEffects, UnknownFields,
};
use super::owner::Owner;
use super::selector::RuleSelector;
use crate::k8s::KubernetesVersion;

/// What to repair, and for which cluster. The default assumes nothing about the cluster.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub(crate) kubernetes_version: Option<KubernetesVersion>,
    pub(crate) platform: Option<Platform>,
    pub(crate) deployer: Option<Deployer>,
    pub(crate) owners: Vec<Owner>,
    pub(crate) infer_owners: InferOwners,
    pub(crate) ca_bundle_policy: CaBundlePolicy,
    /// Base64, as a `caBundle` holds it.
    pub(crate) ca_certificate: Option<String>,
    pub(crate) preserve_unknown_fields_policy: PreserveUnknownFieldsPolicy,
    pub(crate) unknown_fields: UnknownFields,
    pub(crate) webhook_side_effects: Option<SideEffects>,
    pub(crate) fixed_ids: FixedIds,
    pub(crate) report_only: Vec<RuleSelector>,
    pub(crate) skip: Vec<RuleSelector>,
    pub(crate) mode: Mode,
    /// The names of those that are not left to their defaults.
    pub(super) given: Vec<String>,
}
