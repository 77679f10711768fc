//! Judges a custom resource against the schema in its CRD, in the API server's order.
//!
//! A plain JSON Schema validator would be wrong in both directions. The server first prunes unknown
//! fields, drops nulls, fills in defaults and drops `status`, and only then validates what is left.
//! It also knows list types and `x-kubernetes-int-or-string`. CEL rules are not evaluated.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use regex::Regex;
use serde_json::{Map, Value};

use super::builtin::decode_metadata;
use super::report::{self, Report, ServerSideError, UnknownField, Wanted};
use super::suggestion::{self, Schema};
use super::{formats, pattern};
use crate::k8s::{Crd, KubernetesVersion, Object, RootSchema};
use crate::schema::{EMBEDDED, INT_OR_STRING, LIST_KEYS, LIST_TYPE, PRESERVE};
use crate::text::{count, join_truncated};
use crate::validation::error::{ErrorType, FieldError, Refusal};
use crate::yaml::{Node, Path};

/// From this version on, an update may keep a value that the schema no longer allows.
const RATCHETING: KubernetesVersion = KubernetesVersion::v1(30);

/// The fields that every object has, whatever its schema says.
const META_FIELDS: [&str; 3] = ["apiVersion", "kind", "metadata"];

/// Judges any number of custom resources, and compiles each pattern once.
pub struct CustomResources<'a> {
    version: KubernetesVersion,
    patterns: HashMap<&'a str, Option<Regex>>,
}

impl<'a> CustomResources<'a> {
    pub fn new(version: KubernetesVersion) -> Self {
        let patterns = HashMap::new();
        Self { version, patterns }
    }

    /// `root` is the schema that `crd` has for the object's version.
    pub fn judge(&mut self, object: &Object<'a>, crd: &Crd, root: &RootSchema<'a>) -> Report {
        let mut report = decode_metadata(object, self.version);
        let (mut value, schema) = (object.node.to_value(), root.field.node);
        if !schema.is_mapping() {
            return report;
        }
        let in_metadata = report.unknown_fields.len();
        let mut pruner = Pruner {
            prunes: crd.prunes(),
            report: &mut report,
        };
        pruner.prepare(&mut value, schema, &Path::default(), false);
        let unknown = &mut report.unknown_fields;
        suggestion::add_to(unknown, in_metadata, &object.root(), schema);

        if let Some(fields) = value.as_object_mut().filter(|_| root.has_status) {
            fields.shift_remove("status");
        }
        let mut validator = Validator {
            object: object.node,
            patterns: &mut self.patterns,
            errors: Vec::new(),
        };
        validator.validate(&value, schema, &Path::default());
        for mut error in validator.errors {
            // No operator could read a stored object with a wrong type, so none is kept running.
            if self.version >= RATCHETING && error.error_type != ErrorType::TypeInvalid {
                error.refusal = Refusal::OnCreate;
            }
            report.errors.push(error);
        }
        report
    }
}

fn is_true(schema: Node, keyword: &str) -> bool {
    schema.get(keyword).as_bool() == Some(true)
}

/// The schema of a mapping's entry. It is absent for an unknown field.
fn schema_of<'a>(parent: Node<'a>, key: &str) -> Node<'a> {
    let named = parent.get("properties").get(key);
    if named.exists() {
        named
    } else {
        parent.get("additionalProperties")
    }
}

/// Makes of a custom resource what the server validates.
struct Pruner<'r> {
    prunes: bool,
    report: &'r mut Report,
}

impl Pruner<'_> {
    /// `is_preserved` is for an item of a list that keeps unknown fields.
    fn prepare(&mut self, value: &mut Value, schema: Node, path: &Path, is_preserved: bool) {
        let is_preserved = is_preserved || is_true(schema, PRESERVE);
        let is_type = |name| schema.get("type").as_str().is_none_or(|it| it == name);
        match value {
            _ if !schema.is_mapping() => {}
            Value::Object(fields) if is_type("object") => {
                self.prepare_fields(fields, schema, path, is_preserved);
            }
            Value::Array(items) if is_type("array") => {
                let schema = schema.get("items");
                for (index, item) in items.iter_mut().enumerate() {
                    if item.is_null() && !is_true(schema, "nullable") {
                        *item = schema.get("default").to_value();
                    }
                    self.prepare(item, schema, &path.index(index), is_preserved);
                }
            }
            _ => {}
        }
    }

    fn prepare_fields(
        &mut self,
        fields: &mut Map<String, Value>,
        schema: Node,
        path: &Path,
        is_preserved: bool,
    ) {
        let is_resource = path.steps().is_empty() || is_true(schema, EMBEDDED);
        fields.retain(|key, value| {
            let (own, field) = (schema_of(schema, key), path.key(key.clone()));
            if is_resource && META_FIELDS.contains(&key.as_str()) {
                true
            } else if own.is_unset() {
                let is_pruned = self.prunes && !is_preserved;
                let suggestion = None;
                let unknown = is_pruned.then_some(UnknownField { field, suggestion });
                self.report.unknown_fields.extend(unknown);
                !is_pruned
            } else if value.is_null() && !is_true(own, "nullable") {
                *value = own.get("default").to_value();
                if value.is_null() && own.get("type").exists() {
                    self.report
                        .server_side_errors
                        .push(ServerSideError::Null(field));
                }
                !value.is_null()
            } else {
                self.prepare(value, own, &field, false);
                true
            }
        });
        for (key, own) in schema.get("properties").entries() {
            let default = own.get("default");
            if !default.is_unset() && !fields.contains_key(&*key) {
                let mut value = default.to_value();
                // A default gets defaults too, and what else is wrong in it is not the object's fault.
                let mut quiet = Pruner {
                    prunes: self.prunes,
                    report: &mut Report::default(),
                };
                quiet.prepare(&mut value, own, &path.key(key.to_string()), false);
                fields.insert(key.into_owned(), value);
            }
        }
    }
}

struct Validator<'v, 'a> {
    /// The object as it is written.
    object: Node<'a>,
    patterns: &'v mut HashMap<&'a str, Option<Regex>>,
    errors: Vec<FieldError>,
}

impl<'a> Validator<'_, 'a> {
    fn fail(&mut self, path: &Path, error_type: ErrorType, value: &Value, detail: &str) {
        let error = report::error(path.clone(), error_type, value, detail);
        self.errors.push(error);
    }

    fn validate(&mut self, value: &Value, schema: Node<'a>, path: &Path) {
        if !schema.is_mapping() || (value.is_null() && is_true(schema, "nullable")) {
            return;
        }
        if let Some(wanted) = mismatch(value, schema) {
            let written = self.object.at(path).as_written().unwrap_or_default();
            let error = report::type_error(path.clone(), wanted, value, written);
            return self.errors.push(error);
        }
        match value {
            Value::Null => return,
            Value::Bool(_) => {}
            Value::Number(_) => self.number(value, schema, path),
            Value::String(text) => self.string(value, text, schema, path),
            Value::Array(items) => self.list(items, schema, path),
            Value::Object(fields) => self.mapping(fields, schema, path),
        }
        self.one_of_enum(value, schema, path);
        self.junctors(value, schema, path);
    }

    fn one_of_enum(&mut self, value: &Value, schema: Node, path: &Path) {
        let allowed = schema.get("enum").items().map(Node::to_value).collect_vec();
        if allowed.is_empty() || allowed.contains(value) {
            return;
        }
        let detail = format!("must be one of {}", join_truncated(&allowed));
        let mut error = report::error(path.clone(), ErrorType::NotSupported, value, &detail);
        let lower_case = |it: &Value| it.as_str().map(str::to_lowercase);
        let alike = allowed
            .iter()
            .filter(|it| it.is_string() && lower_case(it) == lower_case(value));
        error.intended = alike.exactly_one().ok().cloned();
        self.errors.push(error);
    }

    fn number(&mut self, value: &Value, schema: Node, path: &Path) {
        let number = value.as_f64();
        for (keyword, exclusive, word, beyond) in [
            ("minimum", "exclusiveMinimum", "greater", Ordering::Less),
            ("maximum", "exclusiveMaximum", "less", Ordering::Greater),
        ] {
            let (bound, is_exclusive) =
                (schema.get(keyword).to_value(), is_true(schema, exclusive));
            let order = bound.as_f64().and_then(|it| number?.partial_cmp(&it));
            if order.is_some_and(|it| it == beyond || (it.is_eq() && is_exclusive)) {
                let or_equal = if is_exclusive { "" } else { " or equal to" };
                let detail = format!("must be {word} than{or_equal} {bound}");
                self.fail(path, ErrorType::Invalid, value, &detail);
            }
        }
        // The server allows for rounding in a decimal number.
        if let Some((number, factor)) = value.as_i64().zip(schema.get("multipleOf").as_u64())
            && !number.unsigned_abs().is_multiple_of(factor)
        {
            let detail = format!("must be a multiple of {factor}");
            self.fail(path, ErrorType::Invalid, value, &detail);
        }
    }

    fn string(&mut self, value: &Value, text: &str, schema: Node<'a>, path: &Path) {
        self.size(value, text.chars().count(), "Length", schema, path);
        if let Some(source) = schema.get("pattern").as_str() {
            let compile = || pattern::compile(source);
            let pattern = self.patterns.entry(source).or_insert_with(compile);
            if pattern.as_ref().is_some_and(|it| !it.is_match(text)) {
                self.fail(
                    path,
                    ErrorType::Invalid,
                    value,
                    &format!("must match `{source}`"),
                );
            }
        }
        let format = schema.get("format").as_str();
        if let Some(format) = format.filter(|it| !formats::matches(it, text)) {
            let detail = format!("must be of the format {format}");
            self.fail(path, ErrorType::Invalid, value, &detail);
        }
    }

    /// Checks a pair of keywords such as `minItems` and `maxItems`, for which `of` is "Items".
    fn size(&mut self, value: &Value, size: usize, of: &str, schema: Node, path: &Path) {
        let (unit, too_large) = match of {
            "Length" => ("character", ErrorType::TooLong),
            "Items" => ("item", ErrorType::TooMany),
            _ => ("field", ErrorType::TooMany),
        };
        let bound = |prefix| usize::try_from(schema.get(&format!("{prefix}{of}")).as_u64()?).ok();
        if let Some(most) = bound("max").filter(|it| size > *it) {
            let detail = format!("must have at most {}", count(most, unit));
            self.fail(path, too_large, value, &detail);
        } else if let Some(least) = bound("min").filter(|it| size < *it) {
            let detail = format!("must have at least {}", count(least, unit));
            let mut error = report::error(path.clone(), ErrorType::Invalid, value, &detail);
            error.is_incomplete |= !value.is_string();
            self.errors.push(error);
        }
    }

    fn list(&mut self, items: &[Value], schema: Node<'a>, path: &Path) {
        self.size(&Value::Null, items.len(), "Items", schema, path);
        let keys = schema.get(LIST_KEYS).as_strings().unwrap_or_default();
        let mut seen = HashSet::new();
        for (index, item) in items.iter().enumerate() {
            let path = path.index(index);
            self.validate(item, schema.get("items"), &path);
            let (identity, detail) = match schema.get(LIST_TYPE).as_str() {
                Some("set") => (vec![item], "an earlier item is the same".to_owned()),
                Some("map") if item.is_object() && !keys.is_empty() => (
                    keys.iter().map(|key| &item[key]).collect(),
                    format!("an earlier item has the same {}", keys.join(" and ")),
                ),
                _ => continue,
            };
            if !seen.insert(identity) {
                self.fail(&path, ErrorType::Duplicate, &Value::Null, &detail);
            }
        }
    }

    fn mapping(&mut self, fields: &Map<String, Value>, schema: Node<'a>, path: &Path) {
        self.size(&Value::Null, fields.len(), "Properties", schema, path);
        let required = schema.get("required").items().filter_map(Node::as_str);
        let type_meta = ["apiVersion", "kind"].into_iter();
        let required = required.chain(type_meta.filter(|_| is_true(schema, EMBEDDED)));
        for key in required.unique().filter(|it| !fields.contains_key(*it)) {
            self.fail(
                &path.key(key.to_owned()),
                ErrorType::Required,
                &Value::Null,
                "",
            );
        }
        for (key, value) in fields {
            self.validate(value, schema_of(schema, key), &path.key(key.clone()));
        }
    }

    /// `allOf`, `anyOf`, `oneOf` and `not`.
    fn junctors(&mut self, value: &Value, schema: Node<'a>, path: &Path) {
        for branch in schema.get("allOf").items() {
            self.validate(value, branch, path);
        }
        for (keyword, wanted, allowed) in [
            ("anyOf", "at least one", 1..=usize::MAX),
            ("oneOf", "exactly one", 1..=1),
            ("not", "none", 0..=0),
        ] {
            let node = schema.get(keyword);
            let branches = node.items().chain(node.is_mapping().then_some(node));
            let (mut tried, mut matched, mut errors) = (0, 0, Vec::new());
            for branch in branches {
                let earlier = self.errors.len();
                self.validate(value, branch, path);
                (tried, matched) = (
                    tried + 1,
                    matched + usize::from(self.errors.len() == earlier),
                );
                errors.extend(self.errors.drain(earlier..));
            }
            // A format or a pattern that is not checked makes a branch match that may not.
            let is_certain = matched == 0 || !has_string_checks(node);
            if tried > 0 && !allowed.contains(&matched) && is_certain {
                let detail = format!("must match {wanted} of the schemas in the CRD's `{keyword}`");
                let mut error = report::error(path.clone(), ErrorType::Invalid, value, &detail);
                error.is_incomplete = matched == 0 && errors.iter().any(|it| it.is_incomplete);
                error
                    .inputs
                    .extend(errors.into_iter().flat_map(|it| it.inputs));
                self.errors.push(error);
            }
        }
    }
}

fn has_string_checks(schema: Node) -> bool {
    let mut inner = schema.items().chain(schema.entries().into_values());
    schema.get("format").exists() || schema.get("pattern").exists() || inner.any(has_string_checks)
}

/// The type that `value` should have, unless it has that type.
fn mismatch(value: &Value, schema: Node) -> Option<Wanted> {
    let is_integer = value.is_i64() || value.is_u64();
    let (fits, wanted) = match schema.get("type").as_str().unwrap_or_default() {
        _ if is_true(schema, INT_OR_STRING) => (
            is_integer || value.is_string(),
            Wanted::Other("an integer or a string"),
        ),
        "boolean" => (value.is_boolean(), Wanted::Boolean),
        "integer" => (is_integer, Wanted::Integer { bits: 64 }),
        "number" => (value.is_number(), Wanted::Number),
        // The server's check of a `format` takes the place of that of the type.
        _ if schema.get("format").exists() && (value.is_string() || value.is_array()) => {
            return None;
        }
        "string" => (value.is_string(), Wanted::String),
        "array" => (value.is_array(), Wanted::Other("a list")),
        "object" => (value.is_object(), Wanted::Other("a mapping")),
        _ => return None,
    };
    (!fits).then_some(wanted)
}

impl Schema for Node<'_> {
    fn fields(self) -> Vec<(String, Self)> {
        let properties = self.get("properties").entries().into_iter();
        properties.map(|(key, it)| (key.into_owned(), it)).collect()
    }

    fn element(self) -> Option<Self> {
        let schemas = ["items", "additionalProperties"].map(|key| self.get(key));
        schemas.into_iter().find(|it| it.is_mapping())
    }

    fn accepts(self, value: Node) -> bool {
        value.is_unset() || mismatch(&value.to_value(), self).is_none()
    }
}
