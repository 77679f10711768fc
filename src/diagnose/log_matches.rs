//! Searches a log for the error patterns of every rule.

use std::io::{self, Read};

use indexmap::IndexSet;
use itertools::Itertools;

use crate::log::{LogEntry, Scanner};
use crate::rules::forbidden::Target;
use crate::rules::{LogMatch, RULES, Rule};

/// The distinct errors of a log, in order, each with the name of its rule.
pub type LogMatches = IndexSet<(&'static str, LogMatch)>;

/// Bounds the memory for a log in which every error differs. Once half of this number is reached,
/// errors that differ only in the names of objects count as one.
pub const MAX_MATCHES: usize = 4096;

pub fn log_matches(log: impl Read) -> io::Result<LogMatches> {
    let patterns_of = |rule: &'static Rule| rule.error_patterns.iter().map(|it| (rule.name, it));
    let patterns = RULES.iter().flat_map(patterns_of).collect_vec();
    let mut matches = LogMatches::new();
    Scanner::new(patterns.iter().map(|(_, it)| it.phrase)).scan(log, |phrase, entry| {
        // Rules may share a phrase. Each tells from the rest of the entry if the error is its own.
        for (rule, pattern) in patterns.iter().filter(|(_, it)| it.phrase == phrase) {
            let Some(mut log_match) = (pattern.read)(entry) else {
                continue;
            };
            if matches.len() >= MAX_MATCHES {
                return;
            }
            if matches.len() > MAX_MATCHES / 2 {
                forget_names(&mut log_match);
            }
            matches.insert((*rule, log_match));
        }
    })?;
    Ok(matches)
}

fn forget_names(log_match: &mut LogMatch) {
    match log_match {
        LogMatch::OwnerRef(error) => error.child_name = None,
        LogMatch::Known(error) => error.pod = None,
        LogMatch::Forbidden(error) => {
            for permission in &mut error.permissions {
                if let Target::Resource { name, .. } = &mut permission.target {
                    *name = None;
                }
            }
        }
    }
}

/// The rules that are about an error message. `text` may also be a few whole words of the message.
pub fn rules_for(text: &str) -> Vec<&'static Rule> {
    let matches = log_matches(text.as_bytes()).unwrap_or_default();
    let normalize = |text: &str| format!(" {} ", LogEntry::words(text).join(" ")).to_lowercase();
    let words = normalize(text);
    let is_about_text = |rule: &&Rule| {
        if !matches.is_empty() {
            return matches.iter().any(|(name, _)| *name == rule.name);
        }
        let mut phrases = rule.error_patterns.iter().map(|it| normalize(it.phrase));
        // A short word such as `set` is in too many phrases.
        words.len() > 8 && phrases.any(|it| it.contains(&words) || words.contains(&it))
    };
    let rules = RULES.iter().filter(is_about_text).collect_vec();
    if !rules.is_empty() || !text.trim().contains(' ') {
        return rules;
    }
    // The words may come from another part of the error than the phrase. Each page starts with whole errors.
    let errors_of = |rule: &Rule| rule.page.split("```").nth(1).unwrap_or_default();
    let has_words = |rule: &&Rule| normalize(errors_of(rule)).contains(&words);
    RULES.iter().filter(has_words).collect()
}
