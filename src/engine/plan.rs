//! Decides which of a stage's repairs can be made together, and gathers their edits.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::planned_finding::PlannedFinding;
use crate::error::{Cause, Error};
use crate::input::Input;
use crate::source::Source;
use crate::yaml::{Edit, EditTree};

/// By source and document.
pub(super) type Plan = BTreeMap<(usize, usize), EditTree>;

/// Withholds what cannot be made, and leaves one of the cases that say the same.
pub(super) fn settle(
    findings: &mut Vec<PlannedFinding>,
    input: &Input,
    sources: &[Source],
) -> Result<Plan, Error> {
    // A withheld repair may leave an alias in place that another counted on losing, or be the vote
    // that another needed.
    let plan = loop {
        while block_if_environments_disagree(findings, input)
            || withhold_half_migrated(findings, input)
        {}
        let plan = gather(findings, input)?;
        if !withhold_shared(findings, &plan, input, sources) {
            break plan;
        }
    };
    let mut follow_ups = Vec::new();
    for finding in findings.iter_mut().filter(|finding| finding.repairs()) {
        let defects = finding.defect.follow_ups.drain(..);
        follow_ups.extend(defects.map(|it| PlannedFinding::new(finding.rule, it, input)));
    }
    findings.append(&mut follow_ups);
    let mut said = HashSet::new();
    findings.retain(|finding| {
        // Environments may want one repair for different reasons, and then one reason will do.
        let words = (!finding.repairs() || finding.user_count == 1)
            .then(|| finding.defect.explanation.clone());
        said.insert((
            finding.rule,
            finding.site.clone(),
            finding.edits.clone(),
            words,
        ))
    });
    Ok(plan)
}

/// A manifest that several objects or environments rest on is edited only if all want the same.
/// Otherwise each run would undo the last, or one would get a repair that is wrong for it.
fn block_if_environments_disagree(findings: &mut [PlannedFinding], input: &Input) -> bool {
    let proposed_edit = |finding: &PlannedFinding| {
        let site = finding
            .site
            .clone()
            .filter(|_| finding.repairs() && finding.user_count > 1)?;
        let edits = finding
            .edits
            .iter()
            .filter(|(_, edit)| edit.path == site.path);
        let edits: Vec<(usize, Edit)> = edits.cloned().collect();
        Some((finding.rule, site, edits))
    };
    let mut votes: HashMap<_, usize> = HashMap::new();
    for proposed_edit in findings.iter().filter_map(proposed_edit) {
        *votes.entry(proposed_edit).or_default() += 1;
    }
    let mut any = false;
    for finding in findings {
        if proposed_edit(finding)
            .is_some_and(|proposed_edit| votes[&proposed_edit] < finding.user_count)
        {
            finding.defer(
                "the environments or objects that share this file need different repairs",
                input,
            );
            any = true;
        }
    }
    any
}

/// A patch or a typed list that says the version of several objects goes with all or none.
fn withhold_half_migrated(findings: &mut [PlannedFinding], input: &Input) -> bool {
    let is_migration =
        |finding: &PlannedFinding| finding.repairs() && finding.defect.new_type.is_some();
    let mut movers: HashMap<_, HashSet<_>> = HashMap::new();
    for finding in findings.iter().filter(|it| is_migration(it)) {
        for (manifest, _) in finding.edits.iter().filter(|it| input.dependants(it.0) > 1) {
            let object = finding.defect.object.map(|it| it.written);
            movers.entry(*manifest).or_default().insert(object);
        }
    }
    movers.retain(|manifest, objects| objects.len() < input.dependants(*manifest));
    for finding in findings.iter_mut().filter(|it| is_migration(it)) {
        if finding
            .edits
            .iter()
            .any(|(manifest, _)| movers.contains_key(manifest))
        {
            let reason = "its list or its patch also says the version of an object that is not";
            finding.blocked_by = Some(reason.to_owned());
        }
    }
    !movers.is_empty()
}

fn gather(findings: &[PlannedFinding], input: &Input) -> Result<Plan, Error> {
    let mut plan = Plan::new();
    let mut added = HashSet::new();
    for finding in findings.iter().filter(|finding| finding.repairs()) {
        // Environments may ask for one repair, and one repair may have several reasons.
        if !added.insert(&finding.edits) {
            continue;
        }
        for run in finding.edits.chunk_by(|left, right| left.0 == right.0) {
            let origin = &input.manifest(run[0].0).origin;
            let edits: Vec<_> = run.iter().map(|(_, edit)| edit.clone()).collect();
            let tree = plan.entry((origin.source, origin.document)).or_default();
            tree.add(&origin.path, &edits)
                .map_err(|overlap| Cause::Overlap {
                    rule: finding.rule,
                    path: overlap.path.to_string(),
                })?;
        }
    }
    Ok(plan)
}

/// Withholds the repairs that would change another place through an alias.
fn withhold_shared(
    findings: &mut [PlannedFinding],
    plan: &Plan,
    input: &Input,
    sources: &[Source],
) -> bool {
    let mut shared = HashMap::new();
    for (&(source, document), edits) in plan {
        for anchor in sources[source].stream.shared_anchors(document, edits) {
            shared.insert(
                (source, document, anchor.path.steps().to_vec()),
                anchor.name,
            );
        }
    }
    let mut any = false;
    for finding in findings
        .iter_mut()
        .filter(|finding| !shared.is_empty() && finding.repairs())
    {
        let anchor = finding.edits.iter().find_map(|(manifest, edit)| {
            let origin = &input.manifest(*manifest).origin;
            [&edit.path]
                .into_iter()
                .chain(edit.source())
                .find_map(|path| {
                    let steps = [origin.path.steps(), path.steps()].concat();
                    let key = |length| (origin.source, origin.document, steps[..length].to_vec());
                    (0..=steps.len()).find_map(|length| shared.get(&key(length)))
                })
        });
        if let Some(name) = anchor {
            let reason =
                format!("the anchor &{name} shares this place with another; write the alias out");
            finding.blocked_by = Some(reason);
            any = true;
        }
    }
    any
}
