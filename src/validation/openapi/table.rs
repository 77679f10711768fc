//! The fields of each built-in kind, with their types and the Kubernetes versions that have them.
//!
//! The data is in `fields.txt`, whose header explains its format. The live test
//! `invalid-object/fields` compares that file with real servers, and also writes it. Only the
//! definitions that an input needs are parsed.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::{LazyLock, OnceLock};

use kube_core::GroupVersionKind;

use crate::k8s::KubernetesVersion;

const TEXT: &str = include_str!("fields.txt");

/// The versions of the servers that the table was made from, oldest first.
static SERVERS: LazyLock<Vec<KubernetesVersion>> = LazyLock::new(|| {
    let line = TEXT.lines().find_map(|it| it.strip_prefix("servers"));
    let versions = line.expect("the table has it").split_whitespace();
    versions.map(version).collect()
});

static DEFINITIONS: LazyLock<HashMap<&str, Definition>> = LazyLock::new(|| {
    let blocks = TEXT.split("\n\n").skip(1);
    let definitions = blocks.filter_map(|it| it.split_once('\n'));
    let unparsed = |text| Definition {
        text,
        fields: OnceLock::new(),
    };
    definitions.map(|(name, it)| (name, unparsed(it))).collect()
});

fn version(text: &str) -> KubernetesVersion {
    text.parse().expect("the table is generated")
}

/// From the first to the last Kubernetes version whose fields are known.
pub fn known_versions() -> RangeInclusive<KubernetesVersion> {
    SERVERS[0]..=SERVERS[SERVERS.len() - 1]
}

/// The servers that stand for a Kubernetes version: the nearest older and the nearest newer one.
/// So 1.27, of which there is no server, has every field that 1.25 or 1.29 has.
#[derive(Clone, Copy)]
pub(super) struct Servers([KubernetesVersion; 2]);

impl Servers {
    pub fn nearest(target: KubernetesVersion) -> Self {
        let (first, last) = known_versions().into_inner();
        let older = SERVERS.iter().rfind(|it| **it <= target);
        let newer = SERVERS.iter().find(|it| **it >= target);
        Self([*older.unwrap_or(&first), *newer.unwrap_or(&last)])
    }

    fn have(self, field: &Field) -> bool {
        self.0.iter().any(|it| field.versions.contains(it))
    }

    /// The definition of a whole object. `None` for a kind that these servers do not have.
    pub fn kind(self, gvk: &GroupVersionKind) -> Option<&'static Type> {
        let name = format!("{}/{}", gvk.api_version(), gvk.kind);
        Some(&Definition::named("kinds").field(&name, self)?.value_type)
    }
}

/// A Go struct of the Kubernetes API, such as `core.v1.Container`.
pub(super) struct Definition {
    text: &'static str,
    /// Sorted by name, and then by version. A field whose type has changed is there twice.
    fields: OnceLock<Vec<Field>>,
}

impl Definition {
    pub fn named(name: &str) -> &'static Self {
        &DEFINITIONS[name]
    }

    fn all_fields(&self) -> &[Field] {
        self.fields
            .get_or_init(|| self.text.lines().map(Field::parse).collect())
    }

    pub fn fields(&self, servers: Servers) -> impl Iterator<Item = &Field> {
        self.all_fields().iter().filter(move |it| servers.have(it))
    }

    pub fn field(&self, name: &str, servers: Servers) -> Option<&Field> {
        self.history(name).iter().rfind(|it| servers.have(it))
    }

    /// The field of this name in every version that has one.
    pub fn history(&self, name: &str) -> &[Field] {
        let all = self.all_fields();
        let rest = &all[all.partition_point(|it| it.name < name)..];
        &rest[..rest.iter().take_while(|it| it.name == name).count()]
    }
}

pub(super) struct Field {
    pub name: &'static str,
    pub value_type: Type,
    /// The fields by which server-side apply tells the items of a list apart, with commas between
    /// them. Empty if the items are scalars that must differ.
    pub list_keys: Option<&'static str>,
    pub versions: RangeInclusive<KubernetesVersion>,
}

impl Field {
    /// Reads a line such as `hostIPs []core.v1.HostIP keys=ip 1.29..`.
    fn parse(line: &'static str) -> Self {
        let mut words = line.split_ascii_whitespace();
        let [name, value_type] = [(); 2].map(|()| words.next().unwrap_or_default());
        let list_keys = words.clone().find_map(|it| it.strip_prefix("keys="));
        let (since, until) = words.find_map(|it| it.split_once("..")).unwrap_or_default();
        let bound = |text: &str, open| if text.is_empty() { open } else { version(text) };
        let (first, last) = known_versions().into_inner();
        Self {
            name,
            value_type: Type::parse(value_type),
            list_keys,
            versions: bound(since, first)..=bound(until, last),
        }
    }
}

pub(super) enum Type {
    Any,
    Boolean,
    /// A string in base64.
    Bytes,
    Int32,
    Int64,
    IntOrString,
    Number,
    Quantity,
    String,
    Time,
    List(Box<Type>),
    Map(Box<Type>),
    Struct(&'static Definition),
}

impl Type {
    fn parse(text: &str) -> Self {
        if let Some(item) = text.strip_prefix("[]") {
            return Self::List(Self::parse(item).into());
        }
        if let Some(value) = text.strip_prefix("map[string]") {
            return Self::Map(Self::parse(value).into());
        }
        match text {
            "any" => Self::Any,
            "boolean" => Self::Boolean,
            "bytes" => Self::Bytes,
            "int32" => Self::Int32,
            "int64" => Self::Int64,
            "int-or-string" => Self::IntOrString,
            "number" => Self::Number,
            "quantity" => Self::Quantity,
            "string" => Self::String,
            "time" => Self::Time,
            name => Self::Struct(Definition::named(name)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_definition_parses_and_is_sorted() {
        assert!(DEFINITIONS.len() > 500);
        for (name, definition) in DEFINITIONS.iter() {
            let fields = definition.all_fields();
            let is_sorted = fields.is_sorted_by_key(|it| (it.name, it.versions.start()));
            assert!(is_sorted && !fields.is_empty(), "{name}");
        }
    }

    #[test]
    fn a_version_without_a_server_has_the_fields_of_both_neighbours() {
        let has = |definition, field, minor| {
            let servers = Servers::nearest(KubernetesVersion::v1(minor));
            Definition::named(definition)
                .field(field, servers)
                .is_some()
        };
        let sidecars = [25, 26, 29, 99].map(|it| has("core.v1.Container", "restartPolicy", it));
        assert_eq!(sidecars, [false, true, true, true]);
        let topology = [16, 21, 22].map(|it| has("core.v1.ServiceSpec", "topologyKeys", it));
        assert_eq!(topology, [false, true, false]);
    }
}
