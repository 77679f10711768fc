//! What must hold for any tree. The oracle is `kustomize build ROOT | krm-mend`, which uses neither
//! krm-mend's model of kustomize nor its proof.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::symlink;
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use itertools::Itertools;
use rayon::prelude::*;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::generator::{self, OVERLAY_MARK, Root, Tree};
use crate::support::{BINARY, Run, documents, read, run, tool, write};

const DEFAULT_SEEDS: &str = "0..12";

#[test]
fn fix_and_check_agree_with_kustomize() {
    let seeds = env::var("KRM_MEND_SEEDS").unwrap_or(DEFAULT_SEEDS.into());
    let number = |text: &str| text.parse::<u64>().expect("KRM_MEND_SEEDS is N or N..M");
    let seeds = match seeds.split_once("..") {
        Some((first, end)) => number(first)..number(end),
        None => number(&seeds)..number(&seeds) + 1,
    };
    let results: Vec<_> = seeds
        .into_par_iter()
        .map(|seed| try_seed(seed).ok_or(seed))
        .collect();
    let (findings, failed): (Vec<_>, Vec<_>) = results.into_iter().partition_result();
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
    if findings.len() >= 10 {
        let all = findings.concat();
        let repaired = all.iter().filter(|it| it["status"] == "repaired").count();
        let withdrawn = all
            .iter()
            .filter(|it| text(&it["message"]).contains("with the edit, the build of"))
            .count();
        println!(
            "{} findings: {repaired} repaired, {withdrawn} withdrawn",
            all.len()
        );
        assert!(repaired * 2 > all.len() && withdrawn > 0);
    }
}

/// The findings of `fix`, or `None` if a property does not hold.
fn try_seed(seed: u64) -> Option<Vec<Value>> {
    let case = Case::new(seed);
    let result = panic::catch_unwind(AssertUnwindSafe(|| {
        case.check_reports_what_the_builds_have();
        let findings = case.fix(".", Kustomize::OnPath);
        case.leftovers_are_reported(&findings);
        let once = case.files();
        case.krm_mend(&["fix", "."], Kustomize::OnPath, "");
        assert!(once == case.files(), "a second fix changed a file");
        case.fix("bases", Kustomize::OnPath);
        case.fix(
            if seed.is_multiple_of(2) { "." } else { "bases" },
            Kustomize::Missing,
        );
        findings
    }));
    if result.is_err() {
        let files = case
            .tree
            .files
            .iter()
            .map(|(path, text)| format!("==> {path}\n{text}"));
        let (flags, links) = (case.tree.flags.join(" "), &case.tree.links);
        case.restore();
        println!(
            "seed {seed} failed with {flags}, in {}\nlinks: {links:?}\n{}",
            case.folder.keep().display(),
            files.format("")
        );
    }
    result.ok()
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kustomize {
    OnPath,
    Missing,
}

/// A root's build, and what the pipe makes of it. Objects are keyed by kind, namespace and name.
#[derive(Clone)]
struct Build {
    objects: BTreeMap<String, Value>,
    repaired: BTreeMap<String, Value>,
    findings: Vec<Value>,
}

struct Case {
    seed: u64,
    tree: Tree,
    folder: TempDir,
    /// For each root, before any fix.
    before: Vec<Build>,
    /// By the text that kustomize printed.
    piped: RefCell<BTreeMap<String, Build>>,
    /// The contents of the files, in each state whose builds were found to be right.
    harmless: RefCell<BTreeSet<Vec<String>>>,
}

impl Case {
    /// Draws trees until kustomize builds one. Two random patches may contradict each other.
    fn new(seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        loop {
            let (tree, folder) = (generator::tree(&mut rng), tempfile::tempdir().unwrap());
            let mut case = Self {
                seed,
                tree,
                folder,
                before: Vec::new(),
                piped: RefCell::default(),
                harmless: RefCell::default(),
            };
            case.restore();
            fs::create_dir(case.path(".git")).unwrap();
            for (link, target) in &case.tree.links {
                symlink(target, case.path(link)).unwrap();
            }
            if let Ok(before) = case.tree.roots.iter().map(|it| case.build(it)).collect() {
                case.before = before;
                return case;
            }
        }
    }

    fn path(&self, path: &str) -> PathBuf {
        self.folder.path().join("tree").join(path)
    }

    fn restore(&self) {
        for (path, text) in &self.tree.files {
            write(self.path(path), text);
        }
    }

    fn files(&self) -> Vec<String> {
        self.tree
            .files
            .keys()
            .map(|it| read(self.path(it)))
            .collect()
    }

    /// Returns the findings too, but for mere notes.
    fn krm_mend(&self, args: &[&str], kustomize: Kustomize, input: &str) -> (Run, Vec<Value>) {
        let report = self.folder.path().join("report.json");
        let mut command = Command::new(BINARY);
        command
            .current_dir(self.path("."))
            .args(args)
            .args(&self.tree.flags);
        // kustomize is quicker with no garbage collection.
        command.env("GOGC", "off");
        if kustomize == Kustomize::OnPath {
            command.env("PATH", tool("kustomize", "kustomize").parent().unwrap());
        }
        let run = run(command.arg("--report-file").arg(&report), input);
        assert!(
            matches!(run.code, Some(0 | 1)),
            "seed {}: {args:?}: {}",
            self.seed,
            run.stderr
        );
        let report: Value = serde_json::from_str(&read(report)).unwrap();
        let findings = report["findings"].as_array().unwrap().iter();
        let findings = findings.filter(|it| it["status"] != "reported" || it["severity"] != "info");
        (run, findings.cloned().collect())
    }

    fn build(&self, root: &Root) -> Result<Build, String> {
        let mut folder = self.path(&root.folder);
        if let Some(mut wrapper) = root.options.clone() {
            wrapper["resources"] = json!([format!("../tree/{}", root.folder)]);
            folder = self.folder.path().join("wrapper");
            write(folder.join("kustomization.yaml"), wrapper.to_string());
        }
        let built = run(
            Command::new(tool("kustomize", "kustomize"))
                .env("GOGC", "off")
                .arg("build")
                .arg(folder),
            "",
        );
        if built.code != Some(0) {
            return Err(built.stderr);
        }
        let mut piped = self.piped.borrow_mut();
        Ok(piped
            .entry(built.text().to_owned())
            .or_insert_with(|| self.pipe(built.text()))
            .clone())
    }

    fn pipe(&self, build: &str) -> Build {
        let (piped, findings) = self.krm_mend(&[], Kustomize::Missing, build);
        let mut repaired = piped.text().to_owned();
        // After an error the pipe keeps no repair. `fix` on a lone file keeps those that it can make.
        if piped.code != Some(0) {
            let file = self.folder.path().join("lone/build.yaml");
            write(&file, build);
            self.krm_mend(
                &["fix", "--render", "none", file.to_str().unwrap()],
                Kustomize::Missing,
                "",
            );
            repaired = read(file);
        }
        Build {
            objects: by_identity(build),
            repaired: by_identity(&repaired),
            findings,
        }
    }

    fn check_reports_what_the_builds_have(&self) {
        let (seed, (_, findings)) = (
            self.seed,
            self.krm_mend(&["check", "."], Kustomize::OnPath, ""),
        );
        let summary = |it: &Value| format!("{} {}", rule(it), text(&it["object"]["kind"]));
        for (root, build) in self.tree.roots.iter().zip(&self.before) {
            let reported: BTreeSet<_> = findings
                .iter()
                .filter(|it| is_in(it, root))
                .map(summary)
                .collect();
            let expected: BTreeSet<_> = build.findings.iter().map(summary).collect();
            assert_eq!(
                reported, expected,
                "seed {seed}: check and the pipe disagree on {}",
                root.name
            );
        }
        let place = |it: &Value| {
            ["file", "line", "column", "object", "field", "message"].map(|key| it[key].to_string())
        };
        let twice = findings.iter().map(place).duplicates().collect_vec();
        assert!(twice.is_empty(), "seed {seed}: reported twice: {twice:?}");
        for finding in &findings {
            let file = self.tree.files.get(text(&finding["file"]));
            let line = finding["line"]
                .as_u64()
                .and_then(|it| file?.lines().nth(usize::try_from(it).ok()? - 1));
            assert!(line.is_some(), "seed {seed}: no such line: {finding}");
            assert!(
                finding["roots"] != json!([]),
                "seed {seed}: in no build: {finding}"
            );
        }
    }

    /// Runs `fix` on a fresh tree, and asserts that it did no harm.
    fn fix(&self, named: &str, kustomize: Kustomize) -> Vec<Value> {
        self.restore();
        let context = format!("seed {}: fix {named}, kustomize {kustomize:?}", self.seed);
        let (_, findings) = self.krm_mend(&["fix", named], kustomize, "");
        let files = self.tree.files.iter().zip(self.files());
        let changed = files.filter(|((_, old), new)| *old != new).collect_vec();
        for ((path, _), new) in &changed {
            let is_named = named == "." || path.starts_with(named);
            assert!(
                is_named && !self.tree.data.contains(path),
                "{context}: changed {path}"
            );
            if path.starts_with("bases") {
                let is_sound =
                    !new.contains(OVERLAY_MARK) && documents(new).iter().all(has_right_types);
                assert!(is_sound, "{context}: {path} became:\n{new}");
            }
        }
        if changed.is_empty() || !self.harmless.borrow_mut().insert(self.files()) {
            return findings;
        }
        for (root, before) in self.tree.roots.iter().zip(&self.before) {
            let context = format!("{context}: {}", root.name);
            let after = self
                .build(root)
                .unwrap_or_else(|error| panic!("{context} no longer builds: {error}"));
            assert!(
                after.objects.keys().eq(before.objects.keys()),
                "{context} has other objects"
            );
            for (name, object) in &after.objects {
                let [old, wanted, new, finished] = [
                    &before.objects[name],
                    &before.repaired[name],
                    object,
                    &after.repaired[name],
                ]
                .map(without_grants);
                // The second test finds half of a migration, which the pipe would not complete.
                assert!(
                    is_between(&old, &new, &wanted) && finished == wanted,
                    "{context}: {name}\n   was {old}\n    is {new}\nwanted {wanted}"
                );
            }
        }
        findings
    }

    /// So a finding that `fix` calls repaired, and that is still in a build, fails too.
    fn leftovers_are_reported(&self, findings: &[Value]) {
        for root in &self.tree.roots {
            for left in self.build(root).unwrap().findings {
                let is_same = |it: &Value| {
                    let (written, built) = (&it["object"], &left["object"]);
                    rule(it) == rule(&left)
                        && written["kind"] == built["kind"]
                        && text(&built["name"]).contains(text(&written["name"]))
                };
                let is_reported = findings
                    .iter()
                    .any(|it| it["status"] == "reported" && is_in(it, root) && is_same(it));
                assert!(
                    is_reported,
                    "seed {}: fix left this in {} unreported: {left}",
                    self.seed, root.name
                );
            }
        }
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A blocked migration is reported by the rule that finds the removed version.
fn rule(finding: &Value) -> String {
    text(&finding["rule"]).replace("removed-api", "api-migration")
}

fn is_in(finding: &Value, root: &Root) -> bool {
    finding["roots"]
        .as_array()
        .unwrap()
        .iter()
        .any(|it| *it == root.name)
}

fn by_identity(stream: &str) -> BTreeMap<String, Value> {
    let identity = |it: &Value| {
        [
            &it["kind"],
            &it["metadata"]["namespace"],
            &it["metadata"]["name"],
        ]
        .map(text)
        .join("/")
    };
    documents(stream)
        .into_iter()
        .map(|it| (identity(&it), it))
        .collect()
}

/// A role that overlays share may gain the finalizers rules of them all.
fn without_grants(object: &Value) -> Value {
    let mut object = object.clone();
    if let Some(Value::Array(rules)) = object.get_mut("rules") {
        rules.retain(|rule| {
            rule["verbs"] != json!(["update"])
                || !rule["resources"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .all(|it| text(it).ends_with("/finalizers"))
        });
    }
    object
}

/// Whether each field of `new` is either as it was, or as the pipe makes it.
fn is_between(old: &Value, new: &Value, wanted: &Value) -> bool {
    match new {
        _ if new == old || new == wanted => true,
        Value::Object(_) => {
            let mut keys = [old, new, wanted]
                .into_iter()
                .filter_map(Value::as_object)
                .flat_map(|it| it.keys());
            keys.all(|key| is_between(&old[key], &new[key], &wanted[key]))
        }
        Value::Array(items) => {
            let has_length = |it: &Value| it.as_array().is_some_and(|it| it.len() == items.len());
            (has_length(old) || has_length(wanted))
                && (0..items.len()).all(|it| is_between(&old[it], &new[it], &wanted[it]))
        }
        _ => false,
    }
}

/// A port's `number` is the field that an overlay's value could give the wrong type.
fn has_right_types(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.iter().all(|(key, value)| match key.as_str() {
            "number" | "averageUtilization" => value.is_number(),
            "name" => value.is_string(),
            _ => has_right_types(value),
        }),
        Value::Array(items) => items.iter().all(has_right_types),
        _ => !value.is_null(),
    }
}
