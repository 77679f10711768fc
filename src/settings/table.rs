//! The definition of each setting. The parser, the flags, the JSON Schema and the parameters
//! announced to Argo CD all follow from it.

use std::str::FromStr;

use serde_json::Value;

use super::choices::{
    CaBundlePolicy, Deployer, FixedIds, InferOwners, Mode, PreserveUnknownFieldsPolicy,
    SideEffects, UnknownFields,
};
use super::selector::RuleSelector;
use super::values::Settings;
use crate::cluster::Platform;
use crate::k8s::certificate;

/// One setting.
#[derive(Debug)]
pub struct Setting {
    /// Its name in a config; in kebab case, its flag.
    pub name: &'static str,
    /// What it means, in one sentence.
    pub help: &'static str,
    /// What it takes.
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
    /// A list of strings of this form, or one string with commas.
    List(&'static str),
}

/// Every setting.
pub const SETTINGS: &[Setting] = &[
    Setting {
        name: "kubernetesVersion",
        help: "The version of the target cluster, such as \"1.34\" or v1.30.4-eks-1",
        value_type: ValueType::Text("VERSION"),
        apply: |settings, given| {
            if let Value::Number(value) = given.value {
                return Err(format!(
                    "{value} is a number, and YAML reads 1.30 as 1.3; put the version in quotes"
                ));
            }
            given.parse().map(|it| settings.cluster.version = Some(it))
        },
    },
    Setting {
        name: "platform",
        help: "The kind of the target cluster",
        value_type: ValueType::Choice(Platform::NAMES),
        apply: |settings, given| given.parse().map(|it| settings.cluster.platform = Some(it)),
    },
    Setting {
        name: "deployer",
        help: "What applies the manifests",
        value_type: ValueType::Choice(Deployer::NAMES),
        apply: |settings, given| given.parse().map(|it| settings.deployer = Some(it)),
    },
    Setting {
        name: "owners",
        help: "Owners that the manifests cannot reveal, such as deployments.apps or pods=my-operator",
        value_type: ValueType::List("RESOURCE[.GROUP][=[NAMESPACE/]ACCOUNT]"),
        apply: |settings, given| given.list(str::parse).map(|it| settings.owners = it),
    },
    Setting {
        name: "inferOwners",
        help: "How sure a guess at an owner must be to earn a grant",
        value_type: ValueType::Choice(InferOwners::NAMES),
        apply: |settings, given| given.parse().map(|it| settings.infer_owners = it),
    },
    Setting {
        name: "caBundlePolicy",
        help: "When a conversion webhook gets a placeholder caBundle",
        value_type: ValueType::Choice(CaBundlePolicy::NAMES),
        apply: |settings, given| given.parse().map(|it| settings.ca_bundle_policy = it),
    },
    Setting {
        name: "caCertificate",
        help: "A real CA for conversion webhooks that have no injector, as PEM, plain or base64",
        value_type: ValueType::Text("PEM"),
        apply: |settings, given| {
            certificate::encode_ca_certificate(text(given.value)?)
                .map(|it| settings.ca_certificate = Some(it))
        },
    },
    Setting {
        name: "preserveUnknownFieldsPolicy",
        help: "Whether a v1 CRD says `preserveUnknownFields: false` or leaves the field out",
        value_type: ValueType::Choice(PreserveUnknownFieldsPolicy::NAMES),
        apply: |settings, given| {
            given
                .parse()
                .map(|it| settings.preserve_unknown_fields_policy = it)
        },
    },
    Setting {
        name: "unknownFields",
        help: "What happens to fields outside the schema when preserveUnknownFields becomes false",
        value_type: ValueType::Choice(UnknownFields::NAMES),
        apply: |settings, given| given.parse().map(|it| settings.unknown_fields = it),
    },
    Setting {
        name: "webhookSideEffects",
        help: "What a migrated webhook declares when it said Unknown, Some or nothing",
        value_type: ValueType::Choice(SideEffects::NAMES),
        apply: |settings, given| {
            given
                .parse()
                .map(|it| settings.webhook_side_effects = Some(it))
        },
    },
    Setting {
        name: "fixedIds",
        help: "What happens to user and group IDs that OpenShift refuses",
        value_type: ValueType::Choice(FixedIds::NAMES),
        apply: |settings, given| given.parse().map(|it| settings.fixed_ids = it),
    },
    Setting {
        name: "reportOnly",
        help: "Findings to report as warnings, and neither repair nor fail on",
        value_type: ValueType::List(SELECTOR),
        apply: |settings, given| given.selectors().map(|it| settings.report_only = it),
    },
    Setting {
        name: "skip",
        help: "Findings to neither report nor repair",
        value_type: ValueType::List(SELECTOR),
        apply: |settings, given| given.selectors().map(|it| settings.skip = it),
    },
    Setting {
        name: "mode",
        help: "What to do with the items of a ResourceList",
        value_type: ValueType::Choice(Mode::NAMES),
        apply: |settings, given| given.parse().map(|it| settings.mode = it),
    },
];

const SELECTOR: &str = "RULE[:KIND/[NAMESPACE/]NAME]";

/// A value as the user gave it.
pub(super) struct RawValue<'a> {
    pub value: &'a Value,
    /// The rules that a selector may name.
    pub rules: &'a [&'a str],
}

impl RawValue<'_> {
    fn parse<T: FromStr<Err = String>>(&self) -> Result<T, String> {
        text(self.value)?.parse()
    }

    fn list<T>(&self, parse: impl Fn(&str) -> Result<T, String>) -> Result<Vec<T>, String> {
        let values = self.value.as_array();
        let values = values.map_or(std::slice::from_ref(self.value), Vec::as_slice);
        let texts: Vec<_> = values.iter().map(text).collect::<Result<_, _>>()?;
        let items = texts.iter().flat_map(|text| text.split([',', '\n']));
        items
            .map(str::trim)
            .filter(|item| !item.is_empty())
            .map(parse)
            .collect()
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
