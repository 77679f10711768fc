//! The definition of each setting. The parser, the flags, the JSON Schema and the parameters
//! announced to Argo CD all follow from it.

use std::str::FromStr;

use serde_json::Value;

use super::Settings;
use crate::{certificate, suggest};

/// One setting.
#[derive(Debug)]
pub struct Setting {
    /// Its name in a config; in kebab case, its flag.
    pub name: &'static str,
    /// What it means, in one sentence.
    pub help: &'static str,
    /// What it takes.
    pub shape: Shape,
    pub(super) apply: fn(&mut Settings, &Value) -> Result<(), String>,
}

/// The values that a setting takes.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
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
        shape: Shape::Text("VERSION"),
        apply: |settings, value| {
            if value.is_number() {
                return Err(format!(
                    "{value} is a number, and YAML reads 1.30 as 1.3; put the version in quotes"
                ));
            }
            parse(value).map(|it| settings.kubernetes_version = Some(it))
        },
    },
    Setting {
        name: "platform",
        help: "The kind of the target cluster",
        shape: Shape::Choice(Platform::NAMES),
        apply: |settings, value| parse(value).map(|it| settings.platform = Some(it)),
    },
    Setting {
        name: "deployer",
        help: "What applies the manifests",
        shape: Shape::Choice(Deployer::NAMES),
        apply: |settings, value| parse(value).map(|it| settings.deployer = Some(it)),
    },
    Setting {
        name: "owners",
        help: "Owners that the manifests cannot reveal, such as deployments.apps or pods=my-operator",
        shape: Shape::List("RESOURCE[.GROUP][=[NAMESPACE/]ACCOUNT]"),
        apply: |settings, value| list(value).map(|it| settings.owners = it),
    },
    Setting {
        name: "caBundlePolicy",
        help: "When a conversion webhook gets a placeholder caBundle",
        shape: Shape::Choice(CaBundlePolicy::NAMES),
        apply: |settings, value| parse(value).map(|it| settings.ca_bundle_policy = it),
    },
    Setting {
        name: "caCertificate",
        help: "A real CA for conversion webhooks that have no injector, as PEM, plain or base64",
        shape: Shape::Text("PEM"),
        apply: |settings, value| {
            certificate::encode_authority(text(value)?).map(|it| settings.ca_certificate = Some(it))
        },
    },
    Setting {
        name: "preserveUnknownFieldsPolicy",
        help: "Whether a v1 CRD says `preserveUnknownFields: false` or leaves the field out",
        shape: Shape::Choice(PreserveUnknownFieldsPolicy::NAMES),
        apply: |settings, value| {
            parse(value).map(|it| settings.preserve_unknown_fields_policy = it)
        },
    },
    Setting {
        name: "unknownFields",
        help: "What happens to fields outside the schema when preserveUnknownFields becomes false",
        shape: Shape::Choice(UnknownFields::NAMES),
        apply: |settings, value| parse(value).map(|it| settings.unknown_fields = it),
    },
    Setting {
        name: "reportOnly",
        help: "Findings to report as warnings, and neither repair nor fail on",
        shape: Shape::List(SELECTOR),
        apply: |settings, value| list(value).map(|it| settings.report_only = it),
    },
    Setting {
        name: "skip",
        help: "Findings to neither report nor repair",
        shape: Shape::List(SELECTOR),
        apply: |settings, value| list(value).map(|it| settings.skip = it),
    },
    Setting {
        name: "mode",
        help: "What to do with the items of a ResourceList",
        shape: Shape::Choice(Mode::NAMES),
        apply: |settings, value| parse(value).map(|it| settings.mode = it),
    },
];

const SELECTOR: &str = "RULE[:KIND/[NAMESPACE/]NAME]";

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

fn parse<T: FromStr<Err = String>>(value: &Value) -> Result<T, String> {
    text(value)?.parse()
}

fn list<T: FromStr<Err = String>>(value: &Value) -> Result<Vec<T>, String> {
    let values = value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice);
    let texts: Vec<_> = values.iter().map(text).collect::<Result<_, _>>()?;
    let items = texts.iter().flat_map(|text| text.split([',', '\n']));
    (items.map(str::trim).filter(|item| !item.is_empty()))
        .map(str::parse)
        .collect()
}

/// Defines an enum that is read from one word for each variant. The first is the default.
macro_rules! choice {
    ($name:ident { $first:ident = $first_word:literal $(, $variant:ident = $word:literal)* }) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub enum $name {
            #[default]
            $first,
            $($variant),*
        }

        impl $name {
            const NAMES: &[&str] = &[$first_word $(, $word)*];
        }

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                match text.to_ascii_lowercase().as_str() {
                    $first_word => Ok(Self::$first),
                    $($word => Ok(Self::$variant),)*
                    _ => Err(suggest::unknown("value", text, Self::NAMES.iter().copied())),
                }
            }
        }
    };
}

choice!(Platform { Kubernetes = "kubernetes", OpenShift = "openshift" });
choice!(Deployer { ArgoCd = "argocd" });
choice!(CaBundlePolicy { Auto = "auto", Placeholder = "placeholder", Omit = "omit" });
choice!(PreserveUnknownFieldsPolicy { Auto = "auto", Explicit = "explicit", Omit = "omit" });
choice!(UnknownFields { Keep = "keep", Prune = "prune" });
choice!(Mode { Fix = "fix", Check = "check", KustomizeValidator = "kustomize-validator" });
