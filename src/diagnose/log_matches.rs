//! Looks for every rule's symptoms.

use std::io::{self, Read};

use indexmap::IndexSet;

use crate::log::{LogEntry, Scanner};
use crate::rules::{ErrorPattern, LogMatch, RULES, Rule};

/// Each with the name of its rule, in the order of the log.
pub type LogMatches = IndexSet<(&'static str, LogMatch)>;

/// Keeps memory bounded where every error differs. Past the first half, names no longer count.
const MOST: usize = 4096;

fn error_patterns() -> Vec<(&'static Rule, &'static ErrorPattern)> {
    let pairs = RULES
        .iter()
        .flat_map(|rule| rule.error_patterns.iter().map(move |it| (rule, it)));
    pairs.collect()
}

pub fn log_matches(log: impl Read) -> io::Result<LogMatches> {
    let error_patterns = error_patterns();
    let mut log_matches = LogMatches::new();
    Scanner::new(error_patterns.iter().map(|(_, it)| it.phrase)).scan(log, |found, entry| {
        // Rules may share a phrase, and each knows its own case by what surrounds it.
        let phrase = error_patterns[found].1.phrase;
        for (rule, pattern) in error_patterns.iter().filter(|(_, it)| it.phrase == phrase) {
            let Some(mut log_match) = (pattern.read)(entry) else {
                continue;
            };
            if log_matches.len() > MOST / 2 {
                match &mut log_match {
                    LogMatch::OwnerRef(error) => {
                        (error.child_name, error.hints) = Default::default();
                    }
                    LogMatch::Known(error) => error.pod = None,
                }
            }
            if log_matches.len() < MOST {
                log_matches.insert((rule.name, log_match));
            }
        }
    })?;
    Ok(log_matches)
}

/// The rules for an error message, or for a few whole words of one.
pub fn rules_for(text: &str) -> Vec<&'static Rule> {
    let words = |text: &str| {
        format!(" {} ", LogEntry::words(text).collect::<Vec<_>>().join(" ")).to_lowercase()
    };
    let (text_words, log_matches) = (
        words(text),
        log_matches(text.as_bytes()).unwrap_or_default(),
    );
    let has_symptom = |rule: &&Rule| {
        if !log_matches.is_empty() {
            return log_matches.iter().any(|(name, _)| *name == rule.name);
        }
        let mut phrases = rule.error_patterns.iter().map(|it| words(it.phrase));
        // A short word such as `set` is in many.
        text_words.len() > 8
            && phrases.any(|it| it.contains(&text_words) || text_words.contains(&it))
    };
    RULES.iter().filter(has_symptom).collect()
}
