//! Our table of built-in fields against each server's OpenAPI. With `UPDATE_EXPECT=1` this is the
//! table's generator: it replaces what the table says of that server's version.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::fmt::Write;
use std::sync::Mutex;

use itertools::Itertools;
use serde_json::Value;

use super::{Check, Needs};
use crate::harness::outcome::{ensure, eventually};
use crate::harness::server::Server;
use crate::support;

const MINORS: &[u8] = &[
    15, 16, 17, 18, 20, 21, 22, 23, 24, 25, 29, 30, 31, 32, 33, 34,
];

pub const CHECKS: &[Check] = &[Check {
    name: "fields",
    claim: "Our table has the fields and types that the server's OpenAPI has",
    minors: MINORS,
    needs: Needs::AnyServer,
    run: compare,
}];

const FILE: &str = "src/validation/openapi/fields.txt";

const HEADER: &str = "\
# The fields of Kubernetes' built-in kinds, from the OpenAPI of real API servers. Do not edit: run
#
#     UPDATE_EXPECT=1 scripts/test-real live invalid-object/fields
#
# Each block is a Go struct, and the block `kinds` gives the struct of each kind. A line has a field's
# name and its type. `keys=` lists what tells a list's items apart in server-side apply. A range gives
# the first and the last of the servers below that have the field, unless all of them do.
";

/// The packages of Kubernetes' own types. Any other definition comes from a CRD.
const PACKAGES: [&str; 4] = [
    "io.k8s.api.",
    "io.k8s.apiextensions-apiserver.",
    "io.k8s.apimachinery.",
    "io.k8s.kube-aggregator.",
];

/// A definition's name, a field's name, and the field's type with any keys.
type Row = [String; 3];

/// For each row, the minor versions that have it.
type Table = BTreeMap<Row, BTreeSet<u8>>;

fn compare(server: &Server) {
    static FILE_LOCK: Mutex<()> = Mutex::new(());
    let minor = server.version.0;
    let actual = eventually(|| {
        let rows = rows(&server.api.get("/openapi/v2")?["definitions"]);
        // The server adds these two a moment after it has started.
        let has = |kind| rows.iter().any(|[_, name, _]| name.ends_with(kind));
        let is_whole = has("/APIService") && has("/CustomResourceDefinition");
        ensure(is_whole, "the OpenAPI is not complete".into()).map(|()| rows)
    });

    let lock = FILE_LOCK.lock().unwrap();
    let (mut minors, mut table) = parse(&support::read(support::repo(FILE)));
    if env::var_os("UPDATE_EXPECT").is_some() {
        minors.insert(minor);
        for minors in table.values_mut() {
            minors.remove(&minor);
        }
        for row in actual {
            table.entry(row).or_default().insert(minor);
        }
        return support::write(support::repo(FILE), print(&minors, &table));
    }
    drop(lock);
    assert_eq!(Vec::from_iter(minors), MINORS, "the servers in {FILE}");
    table.retain(|_, minors| minors.contains(&minor));
    let listed: BTreeSet<_> = table.into_keys().collect();
    let missing = actual.difference(&listed).collect_vec();
    let extra = listed.difference(&actual).collect_vec();
    assert!(
        missing.is_empty() && extra.is_empty(),
        "only the server has {missing:?}\nonly the table has {extra:?}"
    );
}

/// The kinds that have `metadata`, and every definition that they lead to.
fn rows(definitions: &Value) -> BTreeSet<Row> {
    let (mut rows, mut pending) = (BTreeSet::new(), Vec::new());
    for (name, definition) in definitions.as_object().unwrap() {
        let metadata = definition["properties"]["metadata"]["$ref"].as_str();
        if PACKAGES.iter().any(|it| name.starts_with(it))
            && metadata.is_some_and(|it| it.ends_with(".ObjectMeta"))
            && let Some(gvk) = definition["x-kubernetes-group-version-kind"].get(0)
        {
            let parts = ["group", "version", "kind"].map(|key| gvk[key].as_str().unwrap());
            let kind = parts.iter().filter(|it| !it.is_empty()).join("/");
            rows.insert(["kinds".into(), kind, short_name(name)]);
            pending.push(name.as_str());
        }
    }
    let mut seen = BTreeSet::new();
    while let Some(name) = pending.pop() {
        if seen.insert(name) {
            for (field, schema) in definitions[name]["properties"].as_object().unwrap() {
                let value_type = type_of(schema, definitions, &mut pending);
                rows.insert([short_name(name), field.clone(), value_type + &keys(schema)]);
            }
        }
    }
    rows
}

/// `core.v1.Pod` for `io.k8s.api.core.v1.Pod`.
fn short_name(name: &str) -> String {
    name.split('.').tail(3).join(".")
}

/// Adds to `structs` the definition that the type refers to.
fn type_of<'a>(schema: &'a Value, definitions: &Value, structs: &mut Vec<&'a str>) -> String {
    if let Some(reference) = schema["$ref"].as_str() {
        let name = reference.strip_prefix("#/definitions/").unwrap();
        return match name.rsplit('.').next().unwrap() {
            "IntOrString" => "int-or-string".into(),
            "Quantity" => "quantity".into(),
            "Time" | "MicroTime" => "time".into(),
            // Old servers list the Go field that holds the raw JSON.
            "RawExtension" => "any".into(),
            _ if definitions[name]["properties"].is_null() => "any".into(),
            _ => {
                structs.push(name);
                short_name(name)
            }
        };
    }
    let mut inner = |key| type_of(&schema[key], definitions, structs);
    match (schema["type"].as_str().unwrap(), schema["format"].as_str()) {
        ("array", _) => format!("[]{}", inner("items")),
        ("object", _) => format!("map[string]{}", inner("additionalProperties")),
        ("integer", format) => format.unwrap().into(),
        ("string", Some("byte")) => "bytes".into(),
        (scalar, _) => scalar.into(),
    }
}

/// Without a list type, server-side apply goes by the list's strategy in a strategic-merge patch.
fn keys(schema: &Value) -> String {
    let text = |key| schema[key].as_str().unwrap_or_default();
    match text("x-kubernetes-list-type") {
        "map" => {
            let keys = schema["x-kubernetes-list-map-keys"].as_array().unwrap();
            let mut keys = keys.iter().map(|it| it.as_str().unwrap());
            format!(" keys={}", keys.join(","))
        }
        "set" => " keys=".into(),
        "" if text("x-kubernetes-patch-strategy").contains("merge")
            && schema["type"] == "array" =>
        {
            format!(" keys={}", text("x-kubernetes-patch-merge-key"))
        }
        _ => String::new(),
    }
}

fn parse(text: &str) -> (BTreeSet<u8>, Table) {
    let minor = |version: &str| version.strip_prefix("1.")?.parse::<u8>().ok();
    let mut blocks = text.split("\n\n");
    let servers = blocks.next().unwrap().lines().last().unwrap();
    let minors: BTreeSet<_> = servers.split(' ').filter_map(minor).collect();
    let mut table = Table::new();
    for (definition, lines) in blocks.map(|it| it.split_once('\n').unwrap()) {
        for line in lines.lines() {
            let mut words = line.split_whitespace().collect_vec();
            let range = words.pop_if(|it| it.contains("..")).unwrap_or("..");
            let (first, last) = range.split_once("..").unwrap();
            let range = minor(first).unwrap_or(0)..=minor(last).unwrap_or(u8::MAX);
            let row = [definition.into(), words[0].into(), words[1..].join(" ")];
            table.entry(row).or_default().extend(minors.range(range));
        }
    }
    (minors, table)
}

fn print(minors: &BTreeSet<u8>, table: &Table) -> String {
    let mut lines = Vec::new();
    for ([definition, field, value_type], has) in table {
        let runs = minors.iter().chunk_by(|it| has.contains(it));
        for (_, run) in runs.into_iter().filter(|(has, _)| *has) {
            let (first, last) = run.minmax().into_option().unwrap();
            lines.push((definition, field, first, last, value_type));
        }
    }
    lines.sort();

    let servers = minors.iter().map(|it| format!("1.{it}")).join(" ");
    let (mut text, mut previous) = (format!("{HEADER}servers {servers}\n"), None);
    for (definition, field, first, last, value_type) in lines {
        if previous.replace(definition) != Some(definition) {
            writeln!(text, "\n{definition}").unwrap();
        }
        let bound = |minor, end| (Some(minor) != end).then(|| format!("1.{minor}"));
        let range = match [bound(first, minors.first()), bound(last, minors.last())] {
            [None, None] => String::new(),
            bounds => format!(" {}", bounds.map(Option::unwrap_or_default).join("..")),
        };
        writeln!(text, "  {field} {value_type}{range}").unwrap();
    }
    text
}
