//! A rule's defect on its way to a finding: where its field is written, and which manifests its
//! repair would edit.

use std::collections::HashMap;
use std::mem;

use crate::blocker::Blocker;
use crate::finding::{Code, Finding, Location, Severity, Status};
use crate::input::{Input, ManifestEdit, ManifestField};
use crate::k8s::{Object, ObjectId};
use crate::rules::{Defect, Repair};
use crate::settings::{Deployer, Settings};
use crate::yaml::{Edit, Index, Path, Step};

pub(super) struct PlannedFinding<'a> {
    pub defect: Defect<'a>,
    /// `None` if the defect is in the settings.
    pub field: Option<ManifestField>,
    /// The repair's edits, each for the manifest in which its field is written.
    pub edits: Vec<ManifestEdit>,
    /// How many objects or environments use the field's manifest, and so must agree on its edit.
    pub user_count: usize,
    /// Whether the repair overlaps another, and waits for the next round.
    pub waits: bool,
    /// Whether the finding is a warning that comes with another finding's repair.
    pub is_follow_up: bool,
}

impl<'a> PlannedFinding<'a> {
    pub fn new(defect: Defect<'a>, input: &Input) -> Self {
        let sibling = defect
            .repair
            .as_ref()
            .and_then(|it| it.in_same_patch_as.as_ref());
        Self {
            field: defect
                .object
                .map(|it| input.find_field(it, &defect.field, sibling)),
            defect,
            edits: Vec::new(),
            user_count: 1,
            waits: false,
            is_follow_up: false,
        }
    }

    pub fn code(&self) -> Code {
        self.defect.explanation.code
    }

    /// The repair, unless something blocks it.
    pub fn repair(&self) -> Option<&Repair<'a>> {
        self.defect
            .repair
            .as_deref()
            .filter(|it| it.blocker.is_none())
    }

    /// Whether the repair is made in this round.
    pub fn is_made(&self) -> bool {
        self.repair().is_some() && !self.waits
    }

    pub fn block(&mut self, blocker: Blocker) {
        if let Some(repair) = &mut self.defect.repair {
            repair.blocker = Some(blocker);
        }
    }

    /// Fills in `edits`, or blocks the repair. `indices` speeds up many edits to one large object.
    pub fn plan_edits(
        &mut self,
        input: &Input,
        settings: &Settings,
        indices: &mut HashMap<ObjectId, Index<'a>>,
    ) {
        let Some(object) = self.defect.object else {
            return;
        };
        if settings.only_reports(self.code().rule, Some(object)) {
            self.block(Blocker::ReportOnly);
        } else if self.repair().is_some()
            && let Err(blocker) =
                self.try_plan_edits(object, input, indices.entry(object.id).or_default())
        {
            self.block(blocker);
        }
    }

    /// Settles the code, severity and status. `None` if the user skips the code that it ends with.
    pub fn into_finding(self, location: Option<Location>, settings: &Settings) -> Option<Finding> {
        let status = if self.is_made() {
            Status::Repaired
        } else {
            Status::Reported
        };
        let Defect {
            object,
            mut severity,
            mut explanation,
            repair,
            ..
        } = self.defect;
        if let Some(repair) = repair {
            explanation.action = Some(repair.action);
            if let Some(blocker) = repair.blocker {
                severity = blocker.severity(severity);
                explanation.blocked_by = Some(blocker.explain(settings));
                if let Some(code) = repair
                    .code_if_blocked
                    .filter(|_| !matches!(blocker, Blocker::ReportOnly))
                {
                    if settings.skips(code.rule, object) {
                        return None;
                    }
                    explanation.code = code;
                }
                // The cluster accepts a role without its grant, and the owner may be a wrong guess.
                if explanation.confidence.is_some() {
                    severity = Severity::Warning;
                }
            }
        }
        let is_applied = settings.deployer != Some(Deployer::ArgoCd)
            || !object.is_some_and(Object::is_ignored_by_argo_cd);
        if status == Status::Reported && severity == Severity::Error {
            if !is_applied {
                explanation.help =
                    Some("Argo CD never applies this hook, so the sync is not affected.".into());
            }
            if !is_applied || settings.only_reports(explanation.code.rule, object) {
                severity = Severity::Warning;
            }
        }
        Some(Finding::new(severity, status, explanation, location))
    }

    fn try_plan_edits(
        &mut self,
        object: &Object<'a>,
        input: &Input,
        index: &mut Index<'a>,
    ) -> Result<(), Blocker> {
        let Defect {
            repair: Some(repair),
            field,
            explanation,
            ..
        } = &mut self.defect
        else {
            return Ok(());
        };
        if let Some(field) = repair
            .edits
            .iter()
            .find_map(|edit| wrong_type(object, edit, index))
        {
            return Err(Blocker::UnexpectedType(field));
        }
        if object.has_sops_checksum() {
            return Err(Blocker::Sops);
        }
        let api_version = repair.api_version.as_ref();
        if api_version.is_some() && input.inventory.is_ytt_template(object.manifest) {
            return Err(Blocker::YttTemplate);
        }
        let caveat = input.check_preconditions(object, api_version, &repair.preconditions)?;
        explanation.caveat = explanation.caveat.take().or(caveat);
        self.edits.extend(
            api_version
                .into_iter()
                .flat_map(|new| input.api_version_edits(object, new)),
        );
        let sibling = repair.in_same_patch_as.as_ref();
        for edit in mem::take(&mut repair.edits) {
            self.edits
                .push(input.edit_for_source_file(object, edit, field, sibling)?);
        }
        Ok(())
    }
}

/// The first value on an edit's path that is not the mapping or the list that the edit expects.
fn wrong_type<'a>(object: &Object<'a>, edit: &Edit, index: &mut Index<'a>) -> Option<Path> {
    let steps = edit.path.steps();
    let into_list = edit.is_append().then_some(&Step::Index(0));
    let mut node = object.node;
    for (depth, step) in steps.iter().chain(into_list).enumerate() {
        match step {
            _ if node.is_unset() => break,
            Step::Key(_) if node.is_mapping() => {}
            Step::Index(_) if node.is_list() => {}
            _ => return Some(Path::default().join(&steps[..depth])),
        }
        node = index.step(node, step);
    }
    None
}
