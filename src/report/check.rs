//! The text report of `krm-mend check`. It ends with the work that a person has to do.
//!
//! 1. Warnings and notes, each with a line of its source.
//! 2. The repairs that `krm-mend fix` will make. More than five are only counted, unless `-v` is given.
//! 3. The errors that `krm-mend fix` cannot repair.
//! 4. The input that was not checked.

use indexmap::IndexMap;
use itertools::{Itertools, chain};

use super::snippet;
use crate::finding::{Finding, Verbosity};
use crate::text::{count, printable, sentences};

/// Up to this many repairs are listed even without `-v`.
const FEW_REPAIRS: usize = 5;

/// Text with ANSI colours, for the caller to strip. `fix_command` is `None` for standard input.
pub fn render(findings: &[Finding], fix_command: Option<&str>, verbosity: Verbosity) -> String {
    let shown = || findings.iter().filter(|it| verbosity.shows(it));
    let repairs = shown().filter(|it| it.has_repair()).collect_vec();
    let errors = shown().filter(|it| it.is_blocking()).collect_vec();
    let is_unchecked = |it: &&Finding| it.rule() == "input" && !it.is_blocking();
    let lists_repairs = verbosity == Verbosity::Verbose || repairs.len() <= FEW_REPAIRS;
    // A repair to a generated file is always listed, because generating the file again undoes it.
    let is_only_counted = |it: &&Finding| {
        it.has_repair() && !lists_repairs && it.explanation.generator_markers.is_empty()
    };
    let listed =
        shown().filter(|it| !it.is_blocking() && !is_unchecked(it) && !is_only_counted(it));

    let mut sections = by_problem(listed)
        .map(|group| snippet::render(&group, verbosity))
        .collect_vec();
    if !lists_repairs {
        let command = fix_command.map_or("krm-mend".to_owned(), |it| format!("`{it}`"));
        let total = count(repairs.len(), "repair");
        let title = format!("{command} will make {total} (-v lists them):");
        let by_rule = repairs.iter().map(|it| it.rule()).counts().into_iter();
        let by_rule = by_rule.map(|(rule, number)| (number, rule)).sorted().rev();
        let rows = by_rule.map(|(number, rule)| format!("{number:4}  {rule}"));
        sections.push(section(title, rows));
    }
    if !errors.is_empty() {
        let title = format!("{} to fix by hand:", count(errors.len(), "error"));
        sections.push(section(title, by_problem(errors).flat_map(|it| rows(&it))));
    }
    if shown().any(|it| is_unchecked(&it)) {
        let rows = by_problem(shown().filter(is_unchecked)).flat_map(|it| rows(&it));
        sections.push(section("NOT CHECKED:".to_owned(), rows));
    }
    sections.into_iter().map(|it| it + "\n\n").collect()
}

fn section(title: String, lines: impl Iterator<Item = String>) -> String {
    chain([title], lines).map(|it| printable(&it)).join("\n")
}

/// Groups the findings that share a severity and a problem, in the order of each group's first.
fn by_problem<'a>(
    findings: impl IntoIterator<Item = &'a Finding>,
) -> impl Iterator<Item = Vec<&'a Finding>> {
    let mut groups: IndexMap<_, Vec<_>> = IndexMap::new();
    for finding in findings {
        let problem = (finding.explanation.code, &finding.explanation.problem);
        let key = (finding.severity(), problem, finding.consequence());
        groups.entry(key).or_default().push(finding);
    }
    groups.into_values()
}

/// The problem once, then each place. Advice that is the same for several places is given once.
fn rows(group: &[&Finding]) -> Vec<String> {
    let first = group[0];
    let problem = sentences([Some(&*first.explanation.problem), first.consequence()]);
    let (severity, rule) = (first.severity(), first.rule());
    let mut rows = vec![format!("  {severity}[{rule}]: {problem}")];
    let advice = |finding: &&Finding| {
        let advice = snippet::advice(finding, Verbosity::Normal);
        sentences([finding.explanation.detail.as_deref(), Some(&advice)])
    };
    for (advice, findings) in &group.iter().chunk_by(|it| advice(it)) {
        for finding in findings {
            let object = finding.location.as_ref().filter(|it| it.object.is_some());
            let file = || finding.location.as_ref()?.file.clone();
            let position = finding.position().or_else(file);
            let place = chain(position, object.map(ToString::to_string)).join("  ");
            rows.extend((!place.is_empty()).then(|| format!("    {place}")));
        }
        rows.extend((!advice.is_empty()).then(|| format!("      {advice}")));
    }
    rows
}
