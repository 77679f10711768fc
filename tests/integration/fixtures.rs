//! Every folder in `tests/fixtures/*/` is a fixture: an `input.yaml`, perhaps a `config.yaml`, and
//! two snapshots of the filter's run. `expected.txt` holds the exit code, the data of each finding
//! and the diff. `messages.txt` holds standard error, so rewording a message changes only that file.
//!
//! Each fixture goes through the stream, a ResourceList and `fix`, which must make the same repairs,
//! and through the invariants below. `UPDATE_EXPECT=1` rewrites the snapshots, and
//! `KRM_MEND_FIXTURE=TEXT` runs only the fixtures whose names contain the text.

use std::path::{Path, PathBuf};
use std::{env, fs, thread};

use expect_test::expect_file;
use krm_mend::Settings;
use krm_mend::internal::{INPUT_CODES, RULES, changed_objects};
use rayon::prelude::*;
use serde_json::{Value, json};
use similar::TextDiff;
use tempfile::TempDir;

use crate::support::{Run, documents, krm_mend, read, repo, write};

#[test]
fn every_fixture_gives_its_recorded_results() {
    let wanted = env::var("KRM_MEND_FIXTURE").unwrap_or_default();
    let mut names = names();
    names.retain(|name| name.contains(&wanted));
    assert!(!names.is_empty(), "no fixture's name contains {wanted:?}");

    // Each fixture runs in a thread of its own name, so that a panic says which one failed.
    let fails = |name: &String| {
        let name = name.clone();
        let thread = thread::Builder::new().name(name.clone());
        let verify = move || Fixture::new(repo("tests/fixtures").join(name)).verify();
        thread.spawn(verify).unwrap().join().is_err()
    };
    let failed: Vec<_> = names.into_par_iter().filter(fails).collect();
    assert!(
        failed.is_empty(),
        "these fixtures failed; run one with KRM_MEND_FIXTURE=NAME: {failed:#?}"
    );
}

/// The name of every fixture, such as `ca-bundle/admission`.
pub fn names() -> Vec<String> {
    let root = repo("tests/fixtures");
    let fixtures = folders(&root).into_iter().flat_map(|group| folders(&group));
    fixtures
        .map(|folder| folder.strip_prefix(&root).unwrap().display().to_string())
        .map(|name| name.replace('\\', "/"))
        .collect()
}

fn folders(parent: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(parent)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let mut folders: Vec<_> = entries.filter(|path| path.is_dir()).collect();
    folders.sort();
    folders
}

struct Fixture {
    folder: PathBuf,
    input: String,
}

impl Fixture {
    fn new(folder: PathBuf) -> Self {
        let input = read(folder.join("input.yaml"));
        Self { folder, input }
    }

    fn run(&self, args: &[&str], input: &str) -> Run {
        let config = self.folder.join("config.yaml");
        let flags = ["--config", config.to_str().unwrap()];
        krm_mend(
            &[args, if config.exists() { &flags } else { &[] }].concat(),
            input,
        )
    }

    fn verify(&self) {
        let scratch = TempDir::new().unwrap();
        let report = scratch.path().join("report.json");
        let run = self.run(&["--report-file", report.to_str().unwrap()], &self.input);
        let code = run.code.unwrap();
        let output = if code == 0 { run.text() } else { &self.input };
        let diff = TextDiff::from_lines(self.input.as_str(), output);
        let diff = diff.unified_diff().context_radius(2).to_string();
        let findings = finding_lines(&serde_json::from_str(&read(report)).unwrap());
        expect_file![self.folder.join("expected.txt")]
            .assert_eq(&format!("exit {code}\n{findings}{diff}"));

        let report = self.check_predicts_the_filter(code, output);
        if lacks_a_field(&report) {
            self.a_resource_list_leaves_missing_fields_to_later_steps();
        } else {
            self.a_resource_list_gets_the_same_items(code, output);
        }
        self.fix_makes_the_same_repairs(code, output, &report);
        every_code_is_declared(&report);
        if code == 0 {
            assert_eq!(self.run(&[], output).exits(0).text(), output, "second run");
            self.the_engine_lists_the_changed_objects(output);
            self.style_and_order_do_not_matter(output);
            // These compare the objects by position. The snapshot shows what a removal takes along.
            if objects(output).len() == objects(&self.input).len() {
                self.only_objects_with_a_repair_change(&report, output);
                self.roles_gain_only_finalizer_updates(output);
                self.every_comment_survives(output);
            }
        } else {
            assert_eq!(run.text(), "", "a failed run prints no manifests");
        }
        // Wording is compared last, so that a change to it hides no other failure.
        expect_file![self.folder.join("messages.txt")].assert_eq(&run.stderr);
    }

    fn check_predicts_the_filter(&self, code: i32, output: &str) -> Value {
        let passes = code == 0 && output == self.input;
        let check = self.run(&["check", "--format", "json"], &self.input);
        if code == 0 {
            self.run(&["check"], output).exits(0);
        }
        serde_json::from_str(check.exits(i32::from(!passes)).text()).unwrap()
    }

    fn as_resource_list(&self) -> String {
        let list = json!({
            "apiVersion": "config.kubernetes.io/v1",
            "kind": "ResourceList",
            "items": documents(&self.input),
        });
        serde_yaml::to_string(&list).unwrap()
    }

    fn a_resource_list_leaves_missing_fields_to_later_steps(&self) {
        let report = tempfile::NamedTempFile::new().unwrap();
        let flags = ["--report-file", report.path().to_str().unwrap()];
        self.run(&flags, &self.as_resource_list());
        assert!(!lacks_a_field(
            &serde_json::from_str(&read(report)).unwrap()
        ));
    }

    fn a_resource_list_gets_the_same_items(&self, code: i32, output: &str) {
        let reply = self.run(&[], &self.as_resource_list()).exits(code);
        assert_eq!(
            documents(reply.text())[0]["items"],
            json!(documents(output))
        );
        let again = self.run(&[], reply.text()).exits(code);
        assert_eq!(again.text(), reply.text(), "second run on a ResourceList");
    }

    /// Unlike the filter, `fix` repairs what it can even if an error remains.
    fn fix_makes_the_same_repairs(&self, code: i32, output: &str, predicted: &Value) {
        let folder = TempDir::new().unwrap();
        let [file, report] = ["input.yaml", "report.json"].map(|it| folder.path().join(it));
        write(&file, &self.input);
        let [file, report] = [&file, &report].map(|it| it.to_str().unwrap());
        self.run(&["fix", file, "--report-file", report], "")
            .exits(code);
        if code == 0 {
            assert_eq!(read(file), output);
        }
        let gist = |report: &Value| -> Vec<_> {
            let findings = report["findings"].as_array().unwrap().iter();
            let place = |it: &Value| ["code", "field", "line", "column"].map(|key| it[key].clone());
            findings
                .map(|it| (place(it), it["status"] == "reported"))
                .collect()
        };
        assert_eq!(
            gist(&serde_json::from_str(&read(report)).unwrap()),
            gist(predicted)
        );
    }

    fn only_objects_with_a_repair_change(&self, report: &Value, output: &str) {
        let findings = report["findings"].as_array().unwrap().iter();
        let lines: Vec<_> = findings
            .filter(|finding| finding["status"] == "repairable")
            .map(|finding| finding["line"].as_u64().unwrap())
            .collect();
        let [before, after] =
            [&self.input, output].map(|it| it.split_inclusive("\n---").collect::<Vec<_>>());
        assert_eq!(before.len(), after.len());
        let mut first = 1;
        for (before, after) in before.iter().zip(after) {
            let next = first + before.matches('\n').count() as u64;
            let is_explained = lines.iter().any(|line| (first..next).contains(line));
            assert_eq!(
                *before != after,
                is_explained,
                "the document at line {first}"
            );
            first = next;
        }
    }

    fn the_engine_lists_the_changed_objects(&self, output: &str) {
        let config = fs::read(self.folder.join("config.yaml"));
        let settings = config.map_or(Ok(Settings::default()), |it| Settings::from_config(&it));
        let mut after = objects(output).into_iter().peekable();
        let pairs = objects(&self.input).into_iter().map(|before| {
            // No repair renames an object, so another kind or name means that this one was removed.
            let identity = |it: &Value| [it["kind"].clone(), it["metadata"]["name"].clone()];
            let is_kept = |it: &Value| identity(it) == identity(&before);
            let after = after.next_if(is_kept).unwrap_or_default();
            [before, after]
        });
        let changed: Vec<_> = pairs.filter(|[before, after]| before != after).collect();
        let listed = changed_objects(&self.input, &settings.unwrap()).unwrap();
        // The two parsers differ on a number such as `1.0`, which only a schema has.
        let text = |pairs: &[[Value; 2]]| documents(&json!(pairs).to_string().replace(".0}", "}"));
        assert_eq!(text(&listed), text(&changed));
    }

    /// An independent parser turns the input into JSON, backwards, and reads both outputs.
    fn style_and_order_do_not_matter(&self, output: &str) {
        let backwards: Vec<_> = documents(&self.input)
            .iter()
            .rev()
            .map(Value::to_string)
            .collect();
        let run = self.run(&[], &backwards.join("\n")).exits(0);
        let objects = run
            .text()
            .lines()
            .rev()
            .map(|line| serde_json::from_str(line).unwrap());
        assert_eq!(objects.collect::<Vec<Value>>(), documents(output));
    }

    fn every_comment_survives(&self, output: &str) {
        let comments = self
            .input
            .lines()
            .filter_map(|line| Some(&line[line.find("# ")?..]));
        for comment in comments {
            assert!(output.contains(comment), "{comment} is lost");
        }
    }

    fn roles_gain_only_finalizer_updates(&self, output: &str) {
        let [before, after] = [&self.input, output].map(|it| json!(documents(it)));
        let [before, after] = [&before, &after].map(rule_lists);
        assert_eq!(before.len(), after.len());
        for (before, after) in before.into_iter().zip(after) {
            for rule in after.strip_prefix(before).expect("existing rules stay") {
                assert_eq!(rule["verbs"], json!(["update"]));
                assert!(!rule.to_string().contains('*'), "{rule}");
                let mut resources = rule["resources"].as_array().unwrap().iter();
                assert!(resources.all(|it| it.as_str().unwrap().ends_with("/finalizers")));
            }
        }
    }
}

/// The objects of a stream, with each list replaced by its items.
fn objects(stream: &str) -> Vec<Value> {
    fn unlisted(value: &Value) -> Vec<Value> {
        let items = value.as_array().or(value["items"].as_array());
        items.map_or(vec![value.clone()], |it| {
            it.iter().flat_map(unlisted).collect()
        })
    }
    unlisted(&json!(documents(stream)))
}

/// Whether a missing field is an error, or is filled in.
fn lacks_a_field(report: &Value) -> bool {
    report["findings"].as_array().unwrap().iter().any(|it| {
        (it["code"] == "missing-field" || it["code"] == "missing-api-version")
            && (it["severity"] == "error" || it["status"] != "reported")
    })
}

/// One line for each finding of a JSON report, with its data and without its message.
fn finding_lines(report: &Value) -> String {
    let line = |finding: &Value| {
        let text = |key: &str| finding[key].as_str().map(str::to_owned);
        let object = ["kind", "namespace", "name"].map(|key| finding["object"][key].as_str());
        let object: Vec<_> = object.into_iter().flatten().collect();
        let parts = [
            text("rule"),
            text("code"),
            text("severity"),
            text("status"),
            text("confidence").map(|it| format!("confidence={it}")),
            (!object.is_empty()).then(|| format!("object={}", object.join("/"))),
            text("field").map(|it| format!("field={it}")),
            finding["line"].as_u64().map(|it| format!("line={it}")),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ") + "\n"
    };
    let findings = report["findings"].as_array().unwrap();
    findings.iter().map(line).collect()
}

/// The rules of each role and of each permission of a ClusterServiceVersion, also in lists.
fn rule_lists(value: &Value) -> Vec<&[Value]> {
    fn items(list: &Value) -> &[Value] {
        list.as_array().map_or(&[], Vec::as_slice)
    }
    let install = &value["spec"]["install"]["spec"];
    let inner = [
        value,
        &value["items"],
        &install["permissions"],
        &install["clusterPermissions"],
    ];
    let own = value.is_object().then(|| items(&value["rules"]));
    own.into_iter()
        .chain(inner.into_iter().flat_map(items).flat_map(rule_lists))
        .collect()
}

/// The manual is tested against the declared codes.
fn every_code_is_declared(report: &Value) {
    for finding in report["findings"].as_array().unwrap() {
        let mut declared = RULES.iter().map(|it| it.codes).chain(INPUT_CODES).flatten();
        assert!(
            declared.any(|it| finding["rule"] == it.rule && finding["code"] == it.name),
            "{finding}"
        );
    }
}
