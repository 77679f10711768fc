//! Reads a built-in object as the API server decodes it into Go structs, and reports what does not
//! fit: an unknown field, a value of the wrong type, or a quantity that cannot be parsed.
//!
//! Null fits everywhere, and means unset. An unknown key is refused even if its value is null.

use std::borrow::Cow;
use std::collections::HashSet;

use serde_json::Value;

use super::formats;
use super::report::{self, Report, ServerSideError, Suggestion, UnknownField, Wanted};
use super::suggestion::{self, Schema};
use super::table::{Definition, Field, Servers, Type};
use crate::k8s::{Kind, KubernetesVersion, Object};
use crate::validation::error::ErrorType;
use crate::yaml::{self, Node, Path, Step};

/// Whether to look inside a CRD's `openAPIV3Schema`, which is most of an operator's manifests.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CrdSchemas {
    Skip,
    Decode,
}

/// `None` if the kind is not built into this version. Of a ClusterServiceVersion, only the parts
/// that OLM turns into Deployments and roles are decoded.
pub fn decode(object: &Object, version: KubernetesVersion, schemas: CrdSchemas) -> Option<Report> {
    let mut decoder = Decoder::new(version, schemas);
    if object.is(Kind::ClusterServiceVersion) {
        let install = object.root().at("spec.install.spec");
        let deployment = Type::Struct(Definition::named("apps.v1.DeploymentSpec"));
        for entry in install.get("deployments").items() {
            decoder.decode(&entry.get("spec"), &deployment);
        }
        let rules = Type::List(Type::Struct(Definition::named("rbac.v1.PolicyRule")).into());
        let lists = ["permissions", "clusterPermissions"].map(|key| install.get(key));
        for entry in lists.iter().flat_map(yaml::Field::items) {
            decoder.decode(&entry.get("rules"), &rules);
        }
        // OLM does not use server-side apply for these.
        decoder.report.server_side_errors.clear();
    } else {
        decoder.decode(&object.root(), decoder.servers.kind(&object.gvk)?);
        decoder.find_exported_fields(object);
    }
    Some(decoder.report)
}

/// Decodes only `metadata`, which is the same for every kind.
pub(super) fn decode_metadata(object: &Object, version: KubernetesVersion) -> Report {
    let mut decoder = Decoder::new(version, CrdSchemas::Skip);
    let metadata = Type::Struct(Definition::named("meta.v1.ObjectMeta"));
    decoder.decode(&object.root().get("metadata"), &metadata);
    decoder.find_exported_fields(object);
    decoder.report
}

/// A step of a path that borrows its key, as most paths are never reported.
enum Position<'a> {
    Key(Cow<'a, str>),
    Index(usize),
}

struct Decoder<'a> {
    version: KubernetesVersion,
    servers: Servers,
    schemas: CrdSchemas,
    /// The path at which decoding started, and the steps taken since.
    start: Path,
    positions: Vec<Position<'a>>,
    report: Report,
}

impl<'a> Decoder<'a> {
    fn new(version: KubernetesVersion, schemas: CrdSchemas) -> Self {
        Self {
            version,
            servers: Servers::nearest(version),
            schemas,
            start: Path::default(),
            positions: Vec::new(),
            report: Report::default(),
        }
    }

    fn decode(&mut self, field: &yaml::Field<'a>, value_type: &Type) {
        let earlier = self.report.unknown_fields.len();
        self.start = field.path.clone();
        self.value(field.node, value_type);
        let schema = TableSchema(value_type, self.servers);
        suggestion::add_to(&mut self.report.unknown_fields, earlier, field, schema);
    }

    fn find_exported_fields(&mut self, object: &Object) {
        let fields = ["metadata.uid", "metadata.managedFields"].map(|it| object.root().at(it));
        let is_set = |it: Node| it.as_str().is_some_and(|it| !it.is_empty()) || it.is_list();
        let exported = fields.into_iter().filter(|it| is_set(it.node));
        let errors = exported.map(|it| ServerSideError::Exported(it.path));
        self.report.server_side_errors.extend(errors);
    }

    fn path(&self) -> Path {
        let steps = self.positions.iter().map(|position| match position {
            Position::Key(key) => Step::Key(key.to_string().into()),
            Position::Index(index) => Step::Index(*index),
        });
        self.start.join(&steps.collect::<Vec<_>>())
    }

    fn at(&mut self, position: Position<'a>, visit: impl FnOnce(&mut Self)) {
        self.positions.push(position);
        visit(self);
        self.positions.pop();
    }

    fn value(&mut self, node: Node<'a>, value_type: &Type) {
        if node.is_unset() {
            return;
        }
        if let Some(wanted) = mismatch(node, value_type) {
            let written = node.as_written().unwrap_or_default();
            let error = report::type_error(self.path(), wanted, &node.to_value(), written);
            return self.report.errors.push(error);
        }
        match value_type {
            Type::Struct(definition) => self.entries(node, |decoder, key, value| {
                decoder.field(definition, key, value);
            }),
            Type::Map(value_type) => {
                self.entries(node, |decoder, _, value| decoder.value(value, value_type));
            }
            Type::List(item_type) => {
                for (index, item) in node.items().enumerate() {
                    self.at(Position::Index(index), |it| it.value(item, item_type));
                }
            }
            Type::Bytes => self.text(node, formats::is_base64, "must be in base64"),
            Type::Quantity => {
                let detail = "must be a quantity, such as 500m, 128Mi or 1G";
                self.text(node, formats::is_quantity, detail);
            }
            Type::Time => {
                let detail = "must be a time, such as 2006-01-02T15:04:05Z";
                self.text(node, formats::is_date_time, detail);
            }
            _ => {}
        }
    }

    fn text(&mut self, node: Node, is_valid: fn(&str) -> bool, detail: &str) {
        if node.as_str().is_some_and(|it| !is_valid(it)) {
            let error = report::error(self.path(), ErrorType::Invalid, &node.to_value(), detail);
            self.report.errors.push(error);
        }
    }

    fn entries(&mut self, mapping: Node<'a>, mut visit: impl FnMut(&mut Self, &str, Node<'a>)) {
        let lost = mapping.each_entry(|key, value| {
            self.at(Position::Key(key.clone()), |it| visit(it, &key, value));
        });
        for key in lost {
            let field = self.path().key(key.into_owned());
            self.report.repeated_keys.push(field);
        }
    }

    fn field(&mut self, parent: &Definition, name: &str, value: Node<'a>) {
        match parent.field(name, self.servers) {
            Some(_) if name == "openAPIV3Schema" && self.schemas == CrdSchemas::Skip => {}
            Some(field) => {
                self.value(value, &field.value_type);
                self.find_repeated_items(field, value);
            }
            None => {
                let mut versions = parent.history(name).iter().map(|it| &it.versions);
                let later = versions.clone().find(|it| *it.start() > self.version);
                let suggestion = later
                    .map(|it| Suggestion::FirstIn(*it.start()))
                    .or(versions.next_back().map(|it| Suggestion::LastIn(*it.end())));
                let field = self.path();
                let unknown = UnknownField { field, suggestion };
                self.report.unknown_fields.push(unknown);
            }
        }
    }

    fn find_repeated_items(&mut self, field: &Field, list: Node) {
        let Some(keys) = field.list_keys.filter(|_| list.items().nth(1).is_some()) else {
            return;
        };
        let identity = |item: Node| -> Vec<Value> {
            let values = keys.split(',').map(|key| match key {
                "" => item.to_value(),
                "protocol" if item.get(key).is_unset() => "TCP".into(),
                _ => item.get(key).to_value(),
            });
            values.collect()
        };
        let mut seen = HashSet::new();
        for (index, identity) in list.items().map(identity).enumerate() {
            if !identity.contains(&Value::Null) && !seen.insert(identity) {
                let item = self.path().index(index);
                let error = ServerSideError::RepeatedItem { item, keys };
                self.report.server_side_errors.push(error);
            }
        }
    }
}

/// The type that `node` should have, unless it has that type.
fn mismatch(node: Node, value_type: &Type) -> Option<Wanted> {
    let is_string = || node.as_str().is_some();
    let is_integer = |bits| node.is_number() && report::fits(&node.to_value(), bits);
    let (fits, wanted) = match value_type {
        Type::Any => return None,
        Type::Boolean => (node.as_bool().is_some(), Wanted::Boolean),
        // Go also takes a list of the bytes. To quote a number would make it other data.
        Type::Bytes => (
            is_string() || node.is_list_of(Node::is_number),
            Wanted::Other("a string in base64"),
        ),
        Type::Int32 => (is_integer(32), Wanted::Integer { bits: 32 }),
        Type::Int64 => (is_integer(64), Wanted::Integer { bits: 64 }),
        Type::IntOrString => (
            is_string() || is_integer(32),
            Wanted::Other("a 32-bit integer or a string"),
        ),
        Type::Number => (node.is_number(), Wanted::Number),
        Type::Quantity => (is_string() || node.is_number(), Wanted::Other("a quantity")),
        Type::String => (is_string(), Wanted::String),
        Type::Time => (is_string(), Wanted::Other("a time")),
        Type::List(_) => (node.is_list(), Wanted::Other("a list")),
        Type::Map(_) | Type::Struct(_) => (node.is_mapping(), Wanted::Other("a mapping")),
    };
    (!fits).then_some(wanted)
}

#[derive(Clone, Copy)]
struct TableSchema<'t>(&'t Type, Servers);

impl Schema for TableSchema<'_> {
    fn fields(self) -> Vec<(String, Self)> {
        let Type::Struct(definition) = self.0 else {
            return Vec::new();
        };
        let fields = definition.fields(self.1);
        fields
            .map(|it| (it.name.to_owned(), Self(&it.value_type, self.1)))
            .collect()
    }

    fn element(self) -> Option<Self> {
        match self.0 {
            Type::List(element) | Type::Map(element) => Some(Self(element, self.1)),
            _ => None,
        }
    }

    fn accepts(self, value: Node) -> bool {
        value.is_unset() || mismatch(value, self.0).is_none()
    }
}
