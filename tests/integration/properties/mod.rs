//! What must hold for any input, tried on generated values in generated styles.
//!
//! Every case follows from its seed. `KRM_MEND_SEEDS=100000` tries more of them.

mod edits;
mod install;
mod splicer;
mod writer;

use std::env;

use fastrand::Rng;
use krm_mend::{Finding, Settings, mend};
use serde_json::Value;

use install::Change;

fn seeds(usual: u64) -> impl Iterator<Item = (u64, Rng)> {
    let count = env::var("KRM_MEND_SEEDS").map_or(usual, |count| count.parse().unwrap());
    (0..count).map(|seed| (seed, Rng::with_seed(seed)))
}

/// The independent reader leaves a merge key that was itself merged in, until it is asked again.
fn documents(text: &str) -> Vec<Value> {
    let values = crate::support::documents(text);
    let lines: Vec<_> = values.iter().map(Value::to_string).collect();
    if lines.iter().any(|line| line.contains(r#""<<":"#)) {
        return documents(&lines.join("\n---\n").replace('\u{85}', "\\u0085"));
    }
    values
}

fn repair(input: &str) -> (String, Vec<Finding>) {
    let mended = mend(input.as_bytes(), &Settings::default())
        .unwrap_or_else(|error| panic!("{error} in:\n{input}"));
    let output = String::from_utf8(mended.output.unwrap()).unwrap();
    (output, mended.findings)
}

fn stream<'a>(rng: &mut Rng, values: impl Iterator<Item = &'a Value>, shares: bool) -> String {
    let texts: Vec<_> = values.map(|it| writer::document(rng, it, shares)).collect();
    writer::saved(rng, &writer::numbered(&texts.join("---\n")))
}

/// Whether `long` is `short` with bytes put in.
fn is_within(short: &str, long: &str) -> bool {
    let mut rest = long.bytes();
    short.bytes().all(|byte| rest.any(|other| other == byte))
}

fn unspaced(text: &str) -> String {
    text.split_whitespace().collect()
}

#[test]
fn a_repair_gives_the_intended_value_and_a_second_run_changes_nothing() {
    for (seed, mut rng) in seeds(300) {
        let objects = install::generate(&mut rng);
        let input = stream(&mut rng, objects.iter().map(|it| &it.before), true);
        let (output, findings) = repair(&input);

        let actual = documents(&output);
        assert_eq!(actual.len(), objects.len(), "seed {seed}");
        for (actual, object) in actual.iter().zip(&objects) {
            let name = object.before["metadata"]["name"].as_str().unwrap();
            let is_blocked = findings
                .iter()
                .map(Finding::to_string)
                .any(|line| line.contains(name) && line.contains("anchor &"));
            let intended = if is_blocked {
                &object.before
            } else {
                &object.after
            };
            assert!(
                actual == intended,
                "seed {seed}: {actual}\nis not {intended}\nin:\n{output}"
            );
        }
        assert_eq!(writer::lost_comment(&input, &output), None, "seed {seed}");
        assert_eq!(repair(&output).0, output, "seed {seed}");
    }
}

#[test]
fn other_bytes_stay() {
    for (seed, mut rng) in seeds(300) {
        let objects = install::generate(&mut rng);
        let input = stream(&mut rng, objects.iter().map(|it| &it.before), false);
        let (output, _) = repair(&input);

        let pairs = input.split("\n---").zip(output.split("\n---"));
        assert_eq!(pairs.clone().count(), objects.len(), "seed {seed}");
        for ((old, new), object) in pairs.zip(&objects) {
            let stays = match object.change {
                Change::None => new == old,
                Change::Adds => is_within(old, new),
                // A comment that stays behind may need more indentation than it had.
                Change::Removes if old.contains('#') => is_within(&unspaced(new), &unspaced(old)),
                Change::Removes => is_within(new, old),
            };
            assert!(stays, "seed {seed}:\n{old}\nbecame:\n{new}");
        }
    }
}

#[test]
fn the_order_of_objects_does_not_change_the_grants() {
    for (seed, mut rng) in seeds(300) {
        let mut objects = install::tangled_rbac(&mut rng);
        let mut repair_shuffled = || {
            rng.shuffle(&mut objects);
            let lines: Vec<_> = objects.iter().map(Value::to_string).collect();
            let (output, _) = repair(&lines.join("\n"));
            let mut lines: Vec<_> = output.lines().map(str::to_owned).collect();
            lines.sort();
            lines
        };
        assert_eq!(repair_shuffled(), repair_shuffled(), "seed {seed}");
    }
}
