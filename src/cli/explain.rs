//! `krm-mend explain`: lists the rules, or prints the manual page of one.

use anyhow::{Result, bail};

use crate::diagnose::rules_for;
use crate::rules::{RULES, Rule};
use crate::suggest::unknown;
use crate::system::io;

/// `words` are a rule's name, or a part of an error message.
pub fn run(words: &[String]) -> Result<bool> {
    let text = words.join(" ");
    let rules = match RULES.iter().find(|rule| rule.name == text) {
        Some(rule) => vec![rule],
        None if words.is_empty() => RULES.iter().collect(),
        None => rules_for(&text),
    };
    match rules[..] {
        [] if text.contains(' ') => {
            bail!("no rule is about this error. `krm-mend explain` lists the rules.")
        }
        [] => bail!(unknown("rule", &text, RULES.iter().map(|rule| rule.name))),
        [rule] => io::print(rule.page)?,
        _ => io::print(list(&rules))?,
    }
    Ok(true)
}

fn list(rules: &[&Rule]) -> String {
    let width = rules.iter().map(|it| it.name.len()).max().unwrap_or(0);
    let line = |rule: &&Rule| format!("{:width$}  {}\n", rule.name, rule.summary);
    rules.iter().map(line).collect()
}
