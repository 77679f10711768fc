//! The definition of each setting. The parser, the flags, the JSON Schema and the parameters
//! announced to Argo CD all follow from this table.

use std::str::FromStr;

use serde_json::Value;

use super::choices::{
    CaBundlePolicy, Deployer, FixedIds, InferOwners, Mode, PodSecurityPolicies,
    PreserveUnknownFieldsPolicy, RetiredImages, ShortImageNames, SideEffects, StrayFields,
    UnknownFields,
};
use super::owner::Owner;
use super::selector::RuleSelector;
use super::values::Settings;
use crate::cluster::Platform;
use crate::k8s::certificate;
use crate::k8s::pod_security::Level;
use crate::suggest;

/// One setting.
#[derive(Debug)]
pub struct Setting {
    /// The key in a config. The flag is the same in kebab case.
    pub name: &'static str,
    /// The text in `--help` and in the JSON Schema.
    pub help: &'static str,
    /// The values that the setting accepts.
    pub value_type: ValueType,
    pub(super) apply: fn(&mut Settings, &RawValue) -> Result<(), String>,
}

/// The values that a setting takes.
#[derive(Clone, Copy, Debug)]
pub enum ValueType {
    /// A string, of the form that this placeholder suggests.
    Text(&'static str),
    /// One of these words, in any letter case.
    Choice(&'static [&'static str]),
    /// `true` or `false`, also as a string. The flag alone means `true`.
    Boolean,
    /// A list of strings of this form, or one string with commas.
    List(&'static str),
}

/// Every setting.
pub const SETTINGS: &[Setting] = &[
    Setting {
        name: "kubernetesVersion",
        help: "Your cluster's version, such as \"1.34\" or v1.30.4-eks-1. API versions that it no longer serves are migrated",
        value_type: ValueType::Text("VERSION"),
        apply: |all, raw| {
            if let Value::Number(value) = raw.value {
                return Err(format!(
                    "{value} is a number, and YAML reads 1.30 as 1.3; put the version in quotes"
                ));
            }
            raw.parse().map(|it| all.cluster.version = Some(it))
        },
    },
    Setting {
        name: "platform",
        help: "Your kind of cluster. With openshift, pods are checked against its security context constraints",
        value_type: ValueType::Choice(Platform::NAMES),
        apply: |all, raw| raw.parse().map(|it| all.cluster.platform = Some(it)),
    },
    Setting {
        name: "deployer",
        help: "The tool that applies the manifests. With argocd, repairs avoid fields that it would show as OutOfSync",
        value_type: ValueType::Choice(Deployer::NAMES),
        apply: |all, raw| raw.parse().map(|it| all.deployer = Some(it)),
    },
    Setting {
        name: "owners",
        help: "Also grant `update` on RESOURCE/finalizers, as in deployments.apps. Add =ACCOUNT to say which ServiceAccount gets it",
        value_type: ValueType::List("RESOURCE[.GROUP][=[NAMESPACE/]ACCOUNT]"),
        apply: |all, raw| raw.list(str::parse).map(|it| all.owners = it),
    },
    Setting {
        name: "notOwners",
        help: "Never guess that these resources are owners, and so grant nothing on their finalizers",
        value_type: ValueType::List("RESOURCE[.GROUP]"),
        apply: |all, raw| raw.list(Owner::of_all).map(|it| all.not_owners = it),
    },
    Setting {
        name: "inferOwners",
        help: "The lowest confidence at which a guessed owner gets a finalizers rule; likely by default",
        value_type: ValueType::Choice(InferOwners::NAMES),
        apply: |all, raw| raw.parse().map(|it| all.infer_owners = it),
    },
    Setting {
        name: "caBundlePolicy",
        help: "Whether a conversion webhook without a CA gets a placeholder caBundle; by default, only if nothing injects one",
        value_type: ValueType::Choice(CaBundlePolicy::NAMES),
        apply: |all, raw| raw.parse().map(|it| all.ca_bundle_policy = it),
    },
    Setting {
        name: "caCertificate",
        help: "The CA certificate to write in conversion webhooks that have no CA injector, as PEM text or its base64",
        value_type: ValueType::Text("PEM"),
        apply: |all, raw| {
            certificate::encode_ca_certificate(text(raw.value)?)
                .map(|it| all.ca_certificate = Some(it))
        },
    },
    Setting {
        name: "preserveUnknownFieldsPolicy",
        help: "Whether a v1 CRD sets `preserveUnknownFields: false` or leaves the field out",
        value_type: ValueType::Choice(PreserveUnknownFieldsPolicy::NAMES),
        apply: |all, raw| {
            raw.parse()
                .map(|it| all.preserve_unknown_fields_policy = it)
        },
    },
    Setting {
        name: "unknownFields",
        help: "Whether custom resources keep the fields that are not in their CRD's schema, when a repair or a migration would start pruning; keep by default",
        value_type: ValueType::Choice(UnknownFields::NAMES),
        apply: |all, raw| raw.parse().map(|it| all.unknown_fields = it),
    },
    Setting {
        name: "webhookSideEffects",
        help: "The `sideEffects` value for v1beta1 webhooks that lack one that v1 accepts. Use None if the webhook only checks or edits the object",
        value_type: ValueType::Choice(SideEffects::NAMES),
        apply: |all, raw| raw.parse().map(|it| all.webhook_side_effects = Some(it)),
    },
    Setting {
        name: "strayFields",
        help: "Whether a field that your cluster's version of a built-in kind does not have gets a warning (report), or is removed (remove)",
        value_type: ValueType::Choice(StrayFields::NAMES),
        apply: |all, raw| raw.parse().map(|it| all.stray_fields = it),
    },
    Setting {
        name: "fixedIds",
        help: "Whether to remove the fixed user and group IDs that OpenShift refuses. remove-stateless spares pods with a PersistentVolumeClaim",
        value_type: ValueType::Choice(FixedIds::NAMES),
        apply: |all, raw| raw.parse().map(|it| all.fixed_ids = it),
    },
    Setting {
        name: "podSecurity",
        help: "The Pod Security level that your namespaces enforce; a Namespace's own label wins. Pods get the unset fields that the level requires",
        value_type: ValueType::Choice(Level::NAMES),
        apply: |all, raw| raw.parse().map(|it| all.pod_security = Some(it)),
    },
    Setting {
        name: "assumeNonRoot",
        help: "Vouch that no image runs as root, so that a container with no `runAsUser` can get `runAsNonRoot`",
        value_type: ValueType::Boolean,
        apply: |all, raw| raw.boolean().map(|it| all.assume_non_root = it),
    },
    Setting {
        name: "podSecurityPolicies",
        help: "Whether a PodSecurityPolicy that your cluster no longer serves is an error (report), or is removed (drop)",
        value_type: ValueType::Choice(PodSecurityPolicies::NAMES),
        apply: |all, raw| raw.parse().map(|it| all.pod_security_policies = it),
    },
    Setting {
        name: "retiredImages",
        help: "Whether an image whose registry closed is only reported, or changed to its known copy",
        value_type: ValueType::Choice(RetiredImages::NAMES),
        apply: |all, raw| raw.parse().map(|it| all.retired_images = it),
    },
    Setting {
        name: "shortImageNames",
        help: "With qualify, an image name that has no host gets docker.io/, as CRI-O 1.34 may require",
        value_type: ValueType::Choice(ShortImageNames::NAMES),
        apply: |all, raw| raw.parse().map(|it| all.short_image_names = it),
    },
    Setting {
        name: "reportOnly",
        help: "Report these findings as warnings, and neither repair them nor fail on them",
        value_type: ValueType::List(SELECTOR),
        apply: |all, raw| raw.selectors().map(|it| all.report_only = it),
    },
    Setting {
        name: "skip",
        help: "Turn a rule off, for all objects or for some",
        value_type: ValueType::List(SELECTOR),
        apply: |all, raw| raw.selectors().map(|it| all.skip = it),
    },
    Setting {
        name: "mode",
        help: "Under kustomize or kpt: repair the items (fix), or only fail if one needs a repair",
        value_type: ValueType::Choice(Mode::NAMES),
        apply: |all, raw| raw.parse().map(|it| all.mode = it),
    },
];

const SELECTOR: &str = "RULE[:KIND/[NAMESPACE/]NAME]";

/// A value as the user wrote it, before it is parsed.
pub(super) struct RawValue<'a> {
    pub value: &'a Value,
    /// The rules that a selector may name.
    pub rules: &'a [&'a str],
}

impl RawValue<'_> {
    fn parse<T: FromStr<Err = String>>(&self) -> Result<T, String> {
        text(self.value)?.parse()
    }

    fn boolean(&self) -> Result<bool, String> {
        match self.value {
            Value::Bool(value) => Ok(*value),
            Value::String(word) => {
                let unknown = |_| suggest::unknown("value", word, ["true", "false"]);
                word.trim().to_ascii_lowercase().parse().map_err(unknown)
            }
            _ => Err("expected true or false".to_owned()),
        }
    }

    fn list<T>(&self, parse: impl Fn(&str) -> Result<T, String>) -> Result<Vec<T>, String> {
        let values = self.value.as_array();
        let values = values.map_or(std::slice::from_ref(self.value), Vec::as_slice);
        let texts: Vec<_> = values.iter().map(text).collect::<Result<_, _>>()?;
        let items = texts.iter().flat_map(|text| text.split([',', '\n']));
        let items = items.map(str::trim).filter(|item| !item.is_empty());
        items.map(parse).collect()
    }

    fn selectors(&self) -> Result<Vec<RuleSelector>, String> {
        self.list(|text| RuleSelector::parse(text, self.rules))
    }
}

fn text(value: &Value) -> Result<&str, String> {
    value.as_str().map(str::trim).ok_or_else(|| {
        let found = match value {
            Value::Array(_) => "a list",
            Value::Object(_) => "a mapping",
            Value::Null => "nothing",
            _ => "a number or a boolean; put it in quotes",
        };
        format!("expected a string, found {found}")
    })
}
