//! Fuzzes YAML editing: makes random edits to any text that parses, and checks that the result has
//! the intended value and has lost no comment.

#![no_main]

#[expect(dead_code, reason = "only the property tests trace paths")]
#[path = "../../tests/integration/properties/edits.rs"]
mod edits;

use edits::Trial;
use fastrand::Rng;
use granit_parser::{Event, Parser};
use krm_mend::internal::splice::{Spliced, read, splice};

libfuzzer_sys::fuzz_target!(|text: &str| {
    // The parser takes a tab-indented line of flow style inside block style only after certain
    // tokens, so an edit there may be refused.
    let has_tab_indent = text
        .split(['\n', '\r'])
        .any(|line| line.trim_start_matches(' ').starts_with('\t'));
    if has_tab_indent && !text.starts_with(['{', '[']) {
        return;
    }
    let Ok(Some(value)) = read(text) else {
        return;
    };
    let comments = comments(text).unwrap_or_default();
    for round in 0..4 {
        let mut rng = Rng::with_seed(text.len() as u64 * 4 + round);
        let Trial {
            edits, intended, ..
        } = Trial::new(&mut rng, &value);
        let output = match splice(text, &edits) {
            Ok(Spliced::Text(output)) => output,
            Ok(Spliced::Shared) => continue,
            other => panic!("{other:?}: {edits:?}"),
        };
        assert_eq!(
            read(&output).ok(),
            Some(Some(intended)),
            "{output:?}: {edits:?}"
        );
        for comment in &comments {
            assert!(
                output.contains(comment),
                "{comment:?} is not in {output:?}: {edits:?}"
            );
        }
    }
});

/// Finds comments without using the splicer's code: each `#` after white space and outside a
/// scalar.
fn comments(text: &str) -> Option<Vec<&str>> {
    let options = granit_parser::options! { block_scalar_indent_at_least_one: true };
    let mut scalars = Vec::new();
    for event in Parser::new_from_str_with_options(text, options) {
        if let (Event::Scalar { .. }, span) = event.ok()? {
            scalars.push(span.byte_range()?);
        }
    }
    let starts = text.match_indices('#').map(|(at, _)| at).filter(|at| {
        text[..*at].ends_with([' ', '\t', '\n', '\r']) && !scalars.iter().any(|it| it.contains(at))
    });
    starts
        .map(|at| text[at..].split(['\n', '\r']).next())
        .collect()
}
