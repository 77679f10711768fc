//! Whatever parses can be edited anywhere, and then reads as the edits meant.

#![no_main]

#[path = "../../tests/properties/edits.rs"]
mod edits;

use fastrand::Rng;
use krm_mend::internal::splice;

libfuzzer_sys::fuzz_target!(|text: &str| {
    // The parser takes a tab-indented line of flow style inside block style only after certain
    // tokens, so an edit there may be refused.
    let has_tab_indent = text
        .split(['\n', '\r'])
        .any(|line| line.trim_start_matches(' ').starts_with('\t'));
    if has_tab_indent && !text.starts_with(['{', '[']) {
        return;
    }
    for round in 0..4 {
        let mut rng = Rng::with_seed(text.len() as u64 * 4 + round);
        let mut chosen = None;
        let result = splice(text, |mut value| {
            let changes = edits::change(&mut rng, &mut value);
            chosen = Some((value, changes.clone()));
            changes
        });
        let Some((intended, changes)) = chosen else {
            return;
        };
        if let Some(output) = result.unwrap_or_else(|error| panic!("{error}: {changes:?}")) {
            let mut actual = None;
            let reread = splice(&output, |value| {
                actual = Some(value);
                Vec::new()
            });
            assert_eq!(actual, Some(intended), "{reread:?}: {changes:?}");
        }
    }
});
