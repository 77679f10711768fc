//! The splicer alone: any edits, to any document.

use fastrand::Rng;
use krm_mend::internal::splice::{Edit, Path, Spliced, is_shared, read, splice, trace};
use serde_json::Value;

use super::edits::{self, Trial};
use super::{documents, seeds, stream, writer};

/// Makes random edits, unless an alias is in their way.
fn edit_at_random(seed: u64, rng: &mut Rng, input: &str) -> Option<(String, Trial)> {
    let trial = Trial::new(rng, &read(input).unwrap()?);
    match splice(input, &trial.edits) {
        Ok(Spliced::Text(output)) => Some((output, trial)),
        Ok(Spliced::Shared) => None,
        other => panic!("seed {seed}: {other:?}: {:?} in:\n{input}", trial.edits),
    }
}

fn any_document(rng: &mut Rng) -> (String, Value) {
    let value = edits::mapping(rng, 4);
    (stream(rng, [&value].into_iter(), true), value)
}

#[test]
fn edits_give_the_intended_value_and_every_comment_survives() {
    let mut spliced = 0;
    for (seed, mut rng) in seeds(3000) {
        let (input, _) = any_document(&mut rng);
        if let Some((output, trial)) = edit_at_random(seed, &mut rng, &input) {
            let story = format!("seed {seed}: {:?}\n{input}\nbecame:\n{output}", trial.edits);
            assert_eq!(documents(&output), [trial.intended], "{story}");
            assert_eq!(writer::lost_comment(&input, &output), None, "{story}");
            let is_json = |text| serde_json::from_str::<Value>(text).is_ok();
            // Without a key, flow style shows no sign of being meant as JSON.
            assert!(
                is_json(&output) || !is_json(&input) || !input.contains(':'),
                "{story}"
            );
            spliced += 1;
        }
    }
    assert!(spliced > seeds(3000).count() / 2, "most cases were empty");
}

/// Documents on which the fuzzer once broke the splicer, whose own check is the judge here.
#[test]
fn any_edit_to_an_odd_document_is_verified() {
    for input in [
        "über:\n  über: 1\n",
        "-\ta\n- \t b\n",
        "? a\n:b: 1\n",
        "? a\n:\n  ? b\n? c\n",
        "a: |\n b\n  ",
        "a:\n- |+\n b\n- c",
        "<<: {a: [<<], b: 1}\n",
        "{\"a\":#\n}",
    ] {
        let edited = seeds(300).filter_map(|(seed, mut rng)| edit_at_random(seed, &mut rng, input));
        assert_ne!(edited.count(), 0, "{input}");
    }
}

#[test]
fn every_old_value_is_traced_to_where_it_was() {
    for (seed, mut rng) in seeds(1000) {
        let (input, value) = any_document(&mut rng);
        let trial = Trial::new(&mut rng, &value);
        let (now, before): (Vec<_>, Vec<_>) = trial.origins.into_iter().unzip();
        assert_eq!(
            trace(&input, &trial.edits, &now),
            Some(before),
            "seed {seed}"
        );
    }
}

#[test]
fn an_edit_that_would_undo_another_is_refused_in_any_order() {
    for (seed, mut rng) in seeds(1000) {
        let (input, value) = any_document(&mut rng);
        let Trial { mut edits, .. } = Trial::new(&mut rng, &value);
        let Some(victim) = rng.choice(&edits).cloned() else {
            continue;
        };
        let path = victim.path.clone();
        let is_source = |path: &Path| edits.iter().any(|it| it.source() == Some(path));

        let rival = match rng.bool() {
            _ if is_source(&path) => continue,
            _ if is_rename(&victim) => Edit::remove(path),
            true => Edit::set(path, "another value"),
            false if victim.is_append() => Edit::set(path.key("key"), 1),
            false => Edit::set(path.key("beneath"), 1),
        };
        edits.insert(rng.usize(..=edits.len()), rival);
        let result = splice(&input, &edits).unwrap();
        assert!(
            matches!(result, Spliced::Overlap(_)),
            "seed {seed}: {edits:?}"
        );
    }
}

fn is_rename(edit: &Edit) -> bool {
    let mut names = edits::KEYS.iter();
    names.any(|name| *edit == Edit::rename(edit.path.clone(), *name))
}

#[test]
fn a_place_is_shared_if_and_only_if_a_new_entry_there_is_refused() {
    for (seed, mut rng) in seeds(1000) {
        let (input, value) = any_document(&mut rng);
        // Writing out a merge key may drop an alias, or an anchor, that is not on the way.
        if input.contains("<<") {
            continue;
        }
        for (_, path) in Trial::new(&mut rng, &value).origins {
            let path = path.key("new");
            let result = splice(&input, &[Edit::set(path.clone(), 1)]).unwrap();
            if result != Spliced::DoesNotFit {
                let is_refused = result == Spliced::Shared;
                assert_eq!(is_shared(&input, &path), is_refused, "seed {seed}: {path}");
            }
        }
    }
}
