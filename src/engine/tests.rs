//! No two of today's rules edit one field, so these tests bring rules of their own.

use serde_json::json;

use super::driver::{Outcome, RunMode, run_rules};
use crate::error::Error;
use crate::finding::{Code, Verb};
use crate::k8s::Object;
use crate::rules::{Check, Defect, Repair, Rule, Stage};
use crate::settings::Settings;
use crate::source::{Source, Tree};
use crate::yaml::{Edit, Path, Stream};

const INPUT: &str = "\
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: edited}, data: {letters: x}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: untouched}}
";

const fn rule(name: &'static str, checks: &'static [(Stage, Check)]) -> Rule {
    Rule {
        name,
        summary: "",
        page: "",
        codes: &[],
        checks,
        error_patterns: &[],
    }
}

/// Appends the rule's name to `data.letters`, unless it is there.
fn append<'a>(rule: &'static str, object: &'a Object<'a>) -> Vec<Defect<'a>> {
    let field = object.root().at("data.letters");
    let lacking = field.node.as_str().filter(|it| !it.contains(rule));
    let defect = lacking.map(|letters| {
        let edit = Edit::set(field.path.clone(), format!("{letters}{rule}"));
        Defect::new(
            Code {
                rule,
                name: "lacking",
            },
            "A letter is missing.",
        )
        .at(object, field.path)
        .repair(Repair::new(Verb::Add, rule, [edit]))
    });
    Vec::from_iter(defect)
}

const APPEND: &[(Stage, Check)] = &[(Stage::Repair, Check::Object(|cx, it| append(cx.rule, it)))];

fn run(rules: &[Rule]) -> (Result<Outcome, Error>, [Source<'static>; 1]) {
    let mut sources = [Source::of_pipe(Stream::parse(INPUT).unwrap())];
    let result = run_rules(
        rules,
        &mut sources,
        &Tree::default(),
        &Settings::default(),
        RunMode::Fix,
        None,
    );
    (result, sources)
}

#[test]
fn an_overlapping_repair_waits_and_sees_the_earlier_one() {
    let (outcome, sources) = run(&[rule("a", APPEND), rule("b", APPEND), rule("c", APPEND)]);
    let output: String = sources[0].stream.pieces().collect();
    assert_eq!(output, INPUT.replace("letters: x", "letters: xabc"));
    let findings = outcome.unwrap().findings;
    let repairs: Vec<_> = findings
        .iter()
        .map(|it| (it.rule(), it.is_repaired()))
        .collect();
    assert_eq!(repairs, [("a", true), ("b", true), ("c", true)]);
}

#[test]
fn a_repair_that_always_overlaps_ends_in_an_error() {
    fn contradict<'a>(object: &'a Object<'a>) -> Vec<Defect<'a>> {
        let mut defects = append("a", object);
        for repair in defects.iter_mut().flat_map(|it| &mut it.repair) {
            repair.edits.push(Edit::remove(Path::of("data")));
        }
        defects
    }
    let (outcome, _) = run(&[rule(
        "a",
        &[(Stage::Repair, Check::Object(|_, it| contradict(it)))],
    )]);
    assert!(outcome.unwrap_err().to_string().contains("data.letters"));
}

#[test]
fn a_changed_object_is_given_before_and_after_all_its_rounds() {
    let (outcome, sources) = run(&[rule("a", APPEND), rule("b", APPEND)]);
    let changes = outcome.unwrap().changes;
    let data: Vec<_> = changes
        .objects(&sources)
        .map(|it| [it.before, it.after.unwrap()].map(|object| object.get("data").to_value()))
        .collect();
    assert_eq!(data, [[json!({"letters": "x"}), json!({"letters": "xab"})]]);
}
