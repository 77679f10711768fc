//! The parsed settings, whether they turn a rule off for an object, and how messages name them.

use itertools::Itertools;

use super::choices::{
    CaBundlePolicy, Deployer, FixedIds, InferOwners, Mode, PodSecurityPolicies,
    PreserveUnknownFieldsPolicy, RetiredImages, ShortImageNames, SideEffects, StrayFields,
    UnknownFields,
};
use super::owner::Owner;
use super::selector::RuleSelector;
use crate::cluster::TargetCluster;
use crate::k8s::pod_security::Level;
use crate::k8s::{GroupResource, Object};
use crate::text::shell_word;

/// The annotation whose value lists the rules to skip for one object.
pub const SKIP_ANNOTATION: &str = "krm-mend.dev/skip";

/// What to repair, and for which cluster. The default assumes nothing about the cluster.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// From `kubernetesVersion` and `platform`.
    pub(crate) cluster: TargetCluster,
    pub(crate) deployer: Option<Deployer>,
    pub(crate) owners: Vec<Owner>,
    pub(crate) not_owners: Vec<Owner>,
    pub(crate) infer_owners: InferOwners,
    pub(crate) ca_bundle_policy: CaBundlePolicy,
    /// Base64, as a `caBundle` holds it.
    pub(crate) ca_certificate: Option<String>,
    pub(crate) preserve_unknown_fields_policy: PreserveUnknownFieldsPolicy,
    pub(crate) unknown_fields: UnknownFields,
    pub(crate) webhook_side_effects: Option<SideEffects>,
    pub(crate) stray_fields: StrayFields,
    pub(crate) fixed_ids: FixedIds,
    pub(crate) pod_security: Option<Level>,
    pub(crate) assume_non_root: bool,
    pub(crate) pod_security_policies: PodSecurityPolicies,
    pub(crate) retired_images: RetiredImages,
    pub(crate) short_image_names: ShortImageNames,
    pub(crate) report_only: Vec<RuleSelector>,
    pub(crate) skip: Vec<RuleSelector>,
    pub(crate) mode: Mode,
    /// The names of the settings that the user gave.
    pub(super) given: Vec<String>,
    /// The command-line words that gave the settings, to repeat in a suggested command.
    pub(super) arguments: Vec<String>,
    /// Whether messages name a setting by its flag, and not by its key in a config.
    pub(super) uses_flags: bool,
}

impl Settings {
    /// Whether `skip` or the object's annotation turns a rule off.
    pub(crate) fn skips(&self, rule: &str, object: Option<&Object>) -> bool {
        let names_rule = |name: &str| name == rule || name == "*";
        let is_annotated = |it: &Object| it.list(SKIP_ANNOTATION).any(names_rule);
        self.skip.iter().any(|it| it.matches(rule, object)) || object.is_some_and(is_annotated)
    }

    pub(crate) fn only_reports(&self, rule: &str, object: Option<&Object>) -> bool {
        self.report_only.iter().any(|it| it.matches(rule, object))
    }

    /// Whether the user has turned off a rule's repairs for an object, with `skip`, `reportOnly`
    /// or the annotation.
    pub(crate) fn exempts(&self, rule: &str, object: &Object) -> bool {
        self.skips(rule, Some(object)) || self.only_reports(rule, Some(object))
    }

    /// Whether `notOwners` lists the resource.
    pub(crate) fn is_not_owner(&self, resource: GroupResource) -> bool {
        self.not_owners.iter().any(|it| it.resource() == resource)
    }

    /// A setting as this user writes it: `` `--fixed-ids` `` or `` `fixedIds` ``.
    pub(crate) fn name(&self, setting: &str) -> String {
        if self.uses_flags {
            format!("`--{}`", flag(setting))
        } else {
            format!("`{setting}`")
        }
    }

    /// A setting with a value, as this user writes it: `` `--fixed-ids remove` `` or
    /// `` `fixedIds: remove` ``.
    pub(crate) fn with_value(&self, setting: &str, value: &str) -> String {
        if self.uses_flags {
            format!("`--{} {}`", flag(setting), shell_word(value))
        } else {
            format!("`{setting}: {value}`")
        }
    }

    /// A setting that is true or false, as this user turns it on: `` `--assume-non-root` `` or
    /// `` `assumeNonRoot: true` ``.
    pub(crate) fn turned_on(&self, setting: &str) -> String {
        if self.uses_flags {
            self.name(setting)
        } else {
            self.with_value(setting, "true")
        }
    }

    /// `krm-mend SUBCOMMAND` with the user's own flags. An empty subcommand gives the pipe.
    pub(crate) fn command(&self, subcommand: &str) -> String {
        let arguments = self.arguments.iter().map(String::as_str);
        let context = match self.cluster.live() {
            Some(live) if live.is_current => vec!["--current-context"],
            Some(live) => vec!["--context", &live.context],
            None => Vec::new(),
        };
        let words = itertools::chain!(["krm-mend", subcommand], context, arguments);
        words.filter(|it| !it.is_empty()).map(shell_word).join(" ")
    }

    /// Like [`Self::command`], with a flag for each override in place of the user's own.
    pub(crate) fn command_with(&self, subcommand: &str, overrides: &[(&str, String)]) -> String {
        let mut settings = self.clone();
        for (name, value) in overrides {
            let pair = [format!("--{}", flag(name)), value.clone()];
            let others = settings.arguments.chunks(2).filter(|it| it[0] != pair[0]);
            settings.arguments = others.flatten().chain(&pair).cloned().collect();
        }
        settings.command(subcommand)
    }
}

/// A setting's flag, without the dashes before it: `fixed-ids` for `fixedIds`.
pub fn flag(setting: &str) -> String {
    heck::AsKebabCase(setting).to_string()
}
