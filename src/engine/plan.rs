//! Decides which of a round's repairs can be made together, and gathers their edits by document.
//!
//! Each repair is right for the object that its rule saw. But one file may serve several overlays,
//! and one YAML anchor several fields, so an edit can reach further than the rule intended.

use std::collections::{BTreeMap, HashMap, HashSet};

use foldhash::fast::RandomState;
use itertools::Itertools;

use super::planned_finding::PlannedFinding;
use crate::blocker::Blocker;
use crate::finding::Explanation;
use crate::input::{Input, ManifestEdit};
use crate::rules::Defect;
use crate::source::SourceId;
use crate::yaml::EditTree;

#[derive(Default)]
pub(super) struct Plan {
    /// By source and document.
    pub edits: BTreeMap<(SourceId, usize), EditTree>,
}

impl Plan {
    /// Blocks the repairs that cannot be made, adds the follow-ups of the others, and drops repeats.
    pub fn new<'a>(findings: &mut Vec<PlannedFinding<'a>>, input: &Input<'a>) -> Self {
        let plan = resolve_conflicts(findings, input);
        let repairs = findings.iter_mut().filter(|it| it.is_made());
        let follow_ups = repairs.flat_map(|it| {
            it.defect
                .repair
                .iter_mut()
                .flat_map(|repair| repair.follow_ups.drain(..))
        });
        let follow_ups = follow_ups.map(|defect| PlannedFinding {
            is_follow_up: true,
            ..PlannedFinding::new(defect, input)
        });
        let follow_ups = follow_ups.collect_vec();
        findings.extend(follow_ups);
        merge_repeats(findings);
        plan
    }
}

/// Leaves one finding for a defect that several environments or builds have, with all their roots.
fn merge_repeats(findings: &mut Vec<PlannedFinding>) {
    let mut kept = Vec::<PlannedFinding>::with_capacity(findings.len());
    let mut positions = HashMap::new();
    let mut earlier_in_object = HashMap::new();
    let places = findings.iter().map(|it| (it.code().rule, &it.field));
    let counts = places.clone().counts();
    let is_alone = places.map(|it| counts[&it] == 1).collect_vec();
    for (finding, is_alone) in findings.drain(..).zip(is_alone) {
        if is_alone {
            kept.push(finding);
            continue;
        }
        let Defect {
            explanation,
            repair,
            object,
            severity,
            ..
        } = &finding.defect;
        let edits = finding
            .edits
            .iter()
            .filter(|_| finding.roots.is_empty())
            .cloned()
            .collect_vec();
        let (reason, in_build) = if finding.roots.is_empty() {
            // Environments may want one repair for different reasons, and then one reason will do.
            let has_own_reason = !finding.is_made() || finding.user_count == 1;
            (
                has_own_reason.then(|| {
                    (
                        explanation.clone(),
                        repair.as_ref().map(|it| it.action.clone()),
                    )
                }),
                None,
            )
        } else {
            // The wording may have names that each overlay changes, so it cannot tell repeats.
            let kind = (
                explanation.code,
                explanation.owners.clone(),
                *severity,
                finding.is_made(),
                finding.waits,
            );
            let earlier: &mut Vec<Explanation> = earlier_in_object
                .entry((object.map(|it| it.id), finding.field.clone(), kind.clone()))
                .or_default();
            let number = earlier
                .iter()
                .position(|it| it == explanation)
                .unwrap_or_else(|| {
                    earlier.push(explanation.clone());
                    earlier.len() - 1
                });
            (None, Some((kind, number)))
        };
        let key = (
            finding.code().rule,
            finding.field.clone(),
            edits,
            reason,
            in_build,
        );
        let position = *positions.entry(key).or_insert(kept.len());
        match kept.get_mut(position) {
            Some(first) => {
                first.roots.extend(finding.roots);
                first.edits.extend(finding.edits);
                first.build_edits.extend(finding.build_edits);
            }
            None => kept.push(finding),
        }
    }
    for finding in &mut kept {
        finding.roots.sort_unstable();
        finding.roots.dedup();
    }
    *findings = kept;
}

/// To block one repair may block another, so this goes on until nothing changes.
fn resolve_conflicts(findings: &mut [PlannedFinding], input: &Input) -> Plan {
    loop {
        while block_if_environments_disagree(findings, input)
            || block_if_half_migrated(findings, input)
        {}
        if let Some(plan) = gather_edits(findings, input)
            && !block_if_aliased(findings, &plan, input)
        {
            return plan;
        }
    }
}

/// A manifest that several objects or environments use is edited only if all want the same edit.
/// Otherwise each run would undo the last, or one of them would get a repair that is wrong for it.
fn block_if_environments_disagree(findings: &mut [PlannedFinding], input: &Input) -> bool {
    let proposed_edit = |finding: &PlannedFinding| {
        let is_shared = finding.repair().is_some() && finding.user_count > 1;
        let field = finding.field.clone().filter(|_| is_shared)?;
        let edits = finding.edits.iter().filter(|it| it.edit.path == field.path);
        Some((finding.code().rule, edits.cloned().collect_vec(), field))
    };
    let supporters = findings.iter().filter_map(proposed_edit).counts();
    block(findings, |finding| {
        (supporters[&proposed_edit(finding)?] < finding.user_count)
            .then(|| disagreement(finding, input))
    })
}

fn disagreement(finding: &PlannedFinding, input: &Input) -> Blocker {
    let command = finding.defect.object.and_then(|it| input.patch_command(it));
    Blocker::EnvironmentsDisagree { command }
}

/// Objects that share one `apiVersion` field, in a patch or a typed list, are migrated all or none.
fn block_if_half_migrated(findings: &mut [PlannedFinding], input: &Input) -> bool {
    let is_migration =
        |finding: &PlannedFinding| finding.repair().is_some_and(|it| it.api_version.is_some());
    let migrations = findings.iter().filter(|it| is_migration(it));
    let migrated: HashSet<_> = migrations
        .filter_map(|it| Some(it.defect.object?.manifest))
        .collect();
    let mut left_behind = HashMap::new();
    block(findings, |finding| {
        let mut holders = finding.edits.iter().filter(|_| is_migration(finding));
        let other = holders.find_map(|&ManifestEdit { manifest, .. }| {
            let objects = input.objects_sharing_api_version(manifest)?;
            let find = || objects.iter().find(|it| !migrated.contains(it));
            *left_behind.entry(manifest).or_insert_with(find)
        })?;
        let other = input.inventory[*other].object.to_string();
        Some(Blocker::SharedApiVersion { other })
    })
}

/// `None` if a repair overlaps an earlier one. It then waits, and the edits must be gathered again.
fn gather_edits(findings: &mut [PlannedFinding], input: &Input) -> Option<Plan> {
    let mut plan = Plan::default();
    // Several environments, or several findings, may ask for the very same edit.
    let mut gathered = HashSet::with_hasher(RandomState::default());
    let edited = findings.iter().flat_map(|it| {
        it.edits
            .iter()
            .chain(&it.build_edits)
            .map(|edit| edit.manifest)
            .dedup()
    });
    let editors = edited.counts();
    let overlapping = findings.iter().positions(|finding| {
        let edits = finding
            .edits
            .iter()
            .chain(&finding.build_edits)
            .filter(|_| finding.is_made());
        let new = edits.filter(|it| !gathered.contains(it)).collect_vec();
        let fits = new.chunk_by(|a, b| a.manifest == b.manifest).all(|chunk| {
            let location = &input.inventory[chunk[0].manifest].location;
            let edits = chunk.iter().map(|it| &it.edit);
            let tree = plan.edits.entry((location.source, location.document));
            tree.or_default().add(&location.path, edits).is_ok()
        });
        gathered.extend(
            new.into_iter()
                .filter(|it| fits && editors[&it.manifest] > 1),
        );
        !fits
    });
    let overlapping = overlapping.collect_vec();
    for &index in &overlapping {
        // If two builds need different edits from one rule, a further round would not settle it.
        let object = |it: &PlannedFinding| {
            it.defect
                .object
                .map(|object| (it.code().rule, object.manifest, object.id))
        };
        let is_rival = |other: &PlannedFinding| {
            let pair = object(other).zip(object(&findings[index]));
            other.is_made() && pair.is_some_and(|(a, b)| (a.0, a.1) == (b.0, b.1) && a.2 != b.2)
        };
        if findings.iter().any(is_rival) {
            let blocker = disagreement(&findings[index], input);
            findings[index].block(blocker);
        } else {
            findings[index].waits = true;
        }
    }
    overlapping.is_empty().then_some(plan)
}

/// Blocks the repairs that would also change another field, through a YAML alias.
fn block_if_aliased(findings: &mut [PlannedFinding], plan: &Plan, input: &Input) -> bool {
    let mut anchors = HashMap::new();
    for (&(source, document), edits) in &plan.edits {
        for anchor in input.inventory.sources[source]
            .stream
            .shared_anchors(document, edits)
        {
            anchors.insert(
                (source, document, anchor.path.steps().to_vec()),
                anchor.name,
            );
        }
    }
    let anchor_of = |ManifestEdit { manifest, edit }: &ManifestEdit| {
        let location = &input.inventory[*manifest].location;
        [&edit.path]
            .into_iter()
            .chain(edit.source())
            .find_map(|path| {
                let steps = [location.path.steps(), path.steps()].concat();
                let key = |length| (location.source, location.document, steps[..length].to_vec());
                (0..=steps.len()).find_map(|length| anchors.get(&key(length)))
            })
    };
    !anchors.is_empty()
        && block(findings, |it| {
            it.edits
                .iter()
                .find_map(anchor_of)
                .cloned()
                .map(Blocker::Anchor)
        })
}

/// Blocks each repair for which `blocker` gives a reason, and says whether there was any.
fn block(
    findings: &mut [PlannedFinding],
    mut blocker: impl FnMut(&PlannedFinding) -> Option<Blocker>,
) -> bool {
    let mut has_blocked = false;
    for finding in findings.iter_mut().filter(|it| it.repair().is_some()) {
        if let Some(blocker) = blocker(finding) {
            finding.block(blocker);
            has_blocked = true;
        }
    }
    has_blocked
}
