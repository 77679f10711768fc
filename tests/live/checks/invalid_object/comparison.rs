//! Mutates objects that a server accepts, and compares its verdict on each result with ours.
//! `KRM_MEND_SEEDS=0..20` tries other seeds than the first, and `--nocapture` shows the figures.

use std::env;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use serde_json::{Value, json};

use super::mutation::{Mutant, Mutator};
use crate::harness::discovery::{Discovery, STRICT_DRY_RUN};
use crate::harness::outcome::Outcome;
use crate::harness::server::Server;
use crate::objects::{self, Finding};
use crate::support;

const MUTANTS_PER_SEED: usize = 3000;

/// Every object of the public installs, and the Deployments in their ClusterServiceVersions.
pub fn objects_of_installs() -> Vec<Value> {
    let folders = ["KRM_MEND_CORPUS", "KRM_MEND_FIELD"].map(support::folder);
    let files = folders.iter().flat_map(|folder| support::installs(folder));
    let mut all: Vec<_> = files
        .flat_map(|file| support::loose_documents(&support::read(file)))
        .collect();
    let lists = all
        .iter()
        .filter_map(|it| it.pointer("/spec/install/spec/deployments")?.as_array());
    let deployments = lists.flatten().map(|it| {
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": it["name"]}, "spec": it["spec"]})
    });
    all.extend(deployments.collect_vec());
    for metadata in all
        .iter_mut()
        .filter_map(|it| it.get_mut("metadata")?.as_object_mut())
    {
        // The server has no other namespace than `default`.
        metadata.remove("namespace");
    }
    all
}

pub fn run(server: &Server, mut originals: Vec<Value>) {
    let clients = Clients {
        server,
        discovery: Discovery::of(&server.api),
    };
    originals.iter_mut().for_each(simplify_schemas);
    originals.retain(|it| clients.create(it, STRICT_DRY_RUN).is_ok());
    // A kind is drawn first, so that the rare ones count as much as roles do.
    let by_kind = originals
        .iter()
        .into_group_map_by(|it| it["kind"].to_string());
    let kinds = by_kind
        .keys()
        .sorted()
        .map(|kind| &by_kind[kind])
        .collect_vec();

    let mut tally = Tally::default();
    for seed in seeds() {
        let mut mutator = Mutator::new(seed, &originals.iter().collect_vec());
        let mutants = (0..MUTANTS_PER_SEED).map(|_| {
            let kind = mutator.pick(&kinds);
            let original = mutator.pick(kind);
            mutator.mutate(original)
        });
        let mutants = mutants.filter(is_comparable).collect_vec();
        let judged = objects::judge(server.version.0, mutants.iter().map(|it| &it.object));
        for (mutant, findings) in mutants.iter().zip(judged) {
            tally.add(&clients, mutant, &findings);
        }
    }

    let Tally {
        accepted,
        caught,
        missed,
        false_findings,
    } = tally;
    let refused = caught + missed.len();
    println!("{}", missed.join("\n"));
    println!(
        "{}: {} objects of {} kinds; {accepted} mutants accepted, {refused} refused, {caught} caught",
        server.version,
        originals.len(),
        kinds.len()
    );
    assert!(false_findings.is_empty(), "{}", false_findings.join("\n"));
    assert!(accepted.min(refused) > MUTANTS_PER_SEED / 10);
    assert!(
        caught * 100 >= refused * 95,
        "only {caught} of {refused} were caught"
    );
}

fn seeds() -> std::ops::Range<u64> {
    let text = env::var("KRM_MEND_SEEDS").unwrap_or("0".into());
    match text.split_once("..") {
        Some((first, end)) => first.parse().unwrap()..end.parse().unwrap(),
        None => text.parse().map(|seed| seed..seed + 1).unwrap(),
    }
}

/// A CRD's schema would take nearly all of its mutations, and another rule judges that.
fn simplify_schemas(object: &mut Value) {
    let versions = object
        .pointer_mut("/spec/versions")
        .and_then(Value::as_array_mut);
    for schema in versions
        .into_iter()
        .flatten()
        .filter_map(|it| it.pointer_mut("/schema/openAPIV3Schema"))
    {
        *schema = json!({"type": "object"});
    }
}

fn is_comparable(mutant: &Mutant) -> bool {
    // A dry run takes a node port that a real create refuses.
    !mutant.pointer.contains("/schema/openAPIV3Schema") && !mutant.pointer.ends_with("/nodePort")
}

/// The ways in which clients create an object, each as a dry run.
struct Clients<'a> {
    server: &'a Server,
    discovery: Discovery,
}

impl Clients<'_> {
    fn create(&self, object: &Value, query: &str) -> Outcome<Value> {
        let path = self.discovery.collection(object)? + query;
        self.server.api.post(&path, object)
    }

    /// As Helm 3 does, which lets unknown fields through.
    fn create_leniently(&self, object: &Value) -> Outcome<Value> {
        self.create(object, "?dryRun=All&fieldValidation=Ignore")
    }

    fn apply_server_side(&self, object: &Value) -> Outcome<Value> {
        let name = object["metadata"]["name"].as_str().unwrap_or_default();
        let path = format!(
            "{}/{name}{STRICT_DRY_RUN}&fieldManager=test",
            self.discovery.collection(object)?
        );
        self.server.api.apply(&path, object)
    }
}

#[derive(Default)]
struct Tally {
    accepted: usize,
    caught: usize,
    missed: Vec<String>,
    false_findings: Vec<String>,
}

impl Tally {
    fn add(&mut self, clients: &Clients, mutant: &Mutant, findings: &[Finding]) {
        let Mutant {
            object,
            mistake,
            pointer,
        } = mutant;
        let describe = |what: &str| {
            let ours = findings
                .iter()
                .map(|it| format!("{:?} {}", it.field, it.message))
                .join("; ");
            format!(
                "{} {pointer} ({mistake}): {what:.300}\n    ours: {ours:.400}",
                object["kind"]
            )
        };
        let strict = clients.create(object, STRICT_DRY_RUN);
        let is_false = if findings.iter().any(Finding::is_certain) {
            strict.is_ok() || clients.create_leniently(object).is_ok()
        } else {
            !findings.is_empty() && strict.is_ok() && clients.apply_server_side(object).is_ok()
        };
        if is_false {
            self.false_findings.push(describe("accepted"));
        }

        match strict {
            Ok(_) => self.accepted += 1,
            Err(said) if said.starts_with("400") || said.starts_with("422") => {
                let mut named = named_fields(&said);
                if named.is_empty() {
                    // An error about a quantity, a time or base64 names no field.
                    named.push(objects::spelled(pointer));
                }
                let fields = findings.iter().filter_map(|it| it.field.as_deref());
                if fields
                    .cartesian_product(&named)
                    .any(|(ours, theirs)| objects::is_at(ours, theirs))
                {
                    self.caught += 1;
                } else {
                    self.missed.push(describe(&said));
                }
            }
            // Any other refusal depends on what is in the cluster, such as a PriorityClass.
            Err(_) => {}
        }
    }
}

/// The fields in the server's message.
fn named_fields(message: &str) -> Vec<String> {
    static INVALID: LazyLock<Regex> = LazyLock::new(|| {
        let types = "Required value|Invalid value|Unsupported value|Duplicate value|Not found|Forbidden|Too long|Too many";
        Regex::new(&format!(
            r"(?:is invalid: \[?|, )([a-z]\w*(?:[.\[][^,]*?)?): (?:{types})"
        ))
        .unwrap()
    });
    static UNKNOWN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"unknown field "([^"]+)""#).unwrap());
    static MISTYPED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"Go struct field (\S+) of type").unwrap());

    let all = |regex: &Regex| {
        regex
            .captures_iter(message)
            .map(|it| it[1].to_owned())
            .collect_vec()
    };
    // The path of a wrong type has the names of Go's structs in it.
    let keys = |path: String| {
        path.split('.')
            .filter(|it| it.starts_with(char::is_lowercase))
            .join(".")
    };
    let mistyped = all(&MISTYPED).into_iter().map(keys).collect();
    [all(&INVALID), all(&UNKNOWN), mistyped].concat()
}
