//! Every folder in `tests/fixtures/*/` is a test: `input.yaml`, perhaps a `config.yaml`, and
//! `expected.txt`, which holds the exit code, the findings and the diff.
//!
//! Each also passes through the invariants below. `UPDATE_EXPECT=1` rewrites `expected.txt`.

mod support;

use std::fs;
use std::path::{Path, PathBuf};

use expect_test::expect_file;
use libtest_mimic::{Arguments, Trial};
use serde_json::{Value, json};
use similar::TextDiff;
use support::{Run, documents, krm_mend, read, repo};

fn main() {
    let trials = (folders(&repo("tests/fixtures")).iter())
        .flat_map(|group| folders(group))
        .map(|folder| {
            let name = folder
                .strip_prefix(repo("tests/fixtures"))
                .unwrap()
                .display()
                .to_string();
            Trial::test(name, move || {
                Fixture::new(folder).verify();
                Ok(())
            })
        })
        .collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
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
        let run = self.run(&[], &self.input);
        let code = run.code.unwrap();
        let output = if code == 0 { run.text() } else { &self.input };
        let diff = TextDiff::from_lines(self.input.as_str(), output);
        let diff = diff.unified_diff().context_radius(2).to_string();
        expect_file![self.folder.join("expected.txt")]
            .assert_eq(&format!("exit {code}\n{}{diff}", run.stderr));

        let report = self.check_predicts_the_filter(code, output);
        self.a_resource_list_gets_the_same_items(code, output);
        if code == 0 {
            assert_eq!(self.run(&[], output).exits(0).text(), output, "second run");
            self.only_objects_with_a_repair_change(&report, output);
            self.style_and_order_do_not_matter(output);
            self.roles_gain_only_finalizer_updates(output);
        } else {
            assert_eq!(run.text(), "", "a failed run prints no manifests");
        }
    }

    fn check_predicts_the_filter(&self, code: i32, output: &str) -> Value {
        let passes = code == 0 && output == self.input;
        let check = self.run(&["check", "--format", "json"], &self.input);
        if code == 0 {
            self.run(&["check"], output).exits(0);
        }
        serde_json::from_str(check.exits(i32::from(!passes)).text()).unwrap()
    }

    fn a_resource_list_gets_the_same_items(&self, code: i32, output: &str) {
        let list = json!({
            "apiVersion": "config.kubernetes.io/v1",
            "kind": "ResourceList",
            "items": documents(&self.input),
        });
        let reply = self
            .run(&[], &serde_yaml::to_string(&list).unwrap())
            .exits(code);
        assert_eq!(
            documents(reply.text())[0]["items"],
            json!(documents(output))
        );
        let again = self.run(&[], reply.text()).exits(code);
        assert_eq!(again.text(), reply.text(), "second run on a ResourceList");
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

    fn roles_gain_only_finalizer_updates(&self, output: &str) {
        let rules = |object: &Value| object["rules"].as_array().cloned().unwrap_or_default();
        for (before, after) in documents(&self.input).iter().zip(documents(output)) {
            let (before, after) = (rules(before), rules(&after));
            for rule in after
                .strip_prefix(&before[..])
                .expect("existing rules stay")
            {
                assert_eq!(rule["verbs"], json!(["update"]));
                assert!(!rule.to_string().contains('*'), "{rule}");
                let mut resources = rule["resources"].as_array().unwrap().iter();
                assert!(resources.all(|it| it.as_str().unwrap().ends_with("/finalizers")));
            }
        }
    }
}
