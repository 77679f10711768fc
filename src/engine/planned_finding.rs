//! A rule's defect on its way to a finding: where its field is written, and which manifests its
//! repair would edit.

use std::collections::HashMap;

use crate::blocker::Blocker;
use crate::finding::{Code, Finding, Location, Severity, Status};
use crate::input::{Input, ManifestEdit, ManifestField, ProposedRepair};
use crate::k8s::{ManifestId, Object};
use crate::rules::{Defect, Repair};
use crate::settings::{Deployer, Settings};
use crate::yaml::{Edit, Index, Path, Step};

pub(super) struct PlannedFinding<'a> {
    pub defect: Defect<'a>,
    /// `None` if the defect is in the settings.
    pub field: Option<ManifestField>,
    /// The repair's edits, each for the manifest in which its field is written.
    pub edits: Vec<ManifestEdit>,
    /// The same edits for the object as kustomize printed it, if it did.
    pub build_edits: Vec<ManifestEdit>,
    /// The names of the roots whose real builds have the defect.
    pub roots: Vec<&'a str>,
    /// How many objects or environments use the field's manifest, and so must agree on its edit.
    pub user_count: usize,
    /// Whether the repair overlaps another, and waits for the next round.
    pub waits: bool,
    /// Whether the finding is a warning that comes with another finding's repair.
    pub is_follow_up: bool,
}

impl<'a> PlannedFinding<'a> {
    pub fn new(defect: Defect<'a>, input: &Input<'a>) -> Self {
        let root = defect.object.and_then(|it| input.root_of(it));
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
            build_edits: Vec::new(),
            roots: Vec::from_iter(root.map(|it| &*it.name)),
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
        input: &Input<'a>,
        settings: &Settings,
        indices: &mut HashMap<ManifestId, Index<'a>>,
    ) {
        let Some(object) = self.defect.object else {
            return;
        };
        if settings.only_reports(self.code().rule, Some(object)) {
            self.block(Blocker::ReportOnly);
        } else if self.repair().is_some()
            && let Err(blocker) = self.try_plan_edits(object, input, indices)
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
        let mut finding = Finding::new(severity, status, explanation, location);
        finding.roots = self.roots.into_iter().map(str::to_owned).collect();
        Some(finding)
    }

    fn try_plan_edits(
        &mut self,
        object: &'a Object<'a>,
        input: &Input<'a>,
        indices: &mut HashMap<ManifestId, Index<'a>>,
    ) -> Result<(), Blocker> {
        let (field, rule) = (&self.defect.field, self.code().rule);
        let Some(repair) = &self.defect.repair else {
            return Ok(());
        };
        let (edits, api_version) = (&repair.edits, repair.api_version.as_ref());
        if api_version.is_some() && input.inventory.is_ytt_template(object.manifest) {
            return Err(Blocker::YttTemplate);
        }
        let preconditions = &repair.preconditions;
        input.check_kustomizations(&ProposedRepair {
            rule,
            object,
            field,
            edits,
            api_version,
            preconditions,
            removes_object: repair.removes_object,
        })?;
        let removal = repair
            .removes_object
            .then(|| Edit::discard(Path::default()));
        let manifest = object.manifest;
        self.edits
            .extend(removal.clone().map(|edit| ManifestEdit { manifest, edit }));
        self.edits.extend(
            api_version
                .into_iter()
                .flat_map(|new| input.api_version_edits(object, new)),
        );
        for edit in edits {
            let sibling = repair
                .in_same_patch_as
                .as_ref()
                .filter(|_| edit.path == *field);
            self.edits
                .extend(input.edits_for_source_files(object, edit, edits, sibling)?);
        }
        if let Some(manifest) = input.printed_manifest(object) {
            let version = api_version.map(|it| Edit::set(Path::of("apiVersion"), it.api_version()));
            let edits = version
                .into_iter()
                .chain(removal)
                .chain(edits.iter().cloned());
            self.build_edits
                .extend(edits.map(|edit| ManifestEdit { manifest, edit }));
        }

        for ManifestEdit { manifest, edit } in self.edits.iter().chain(&self.build_edits) {
            let written = &input.inventory[*manifest].object;
            if let Some(field) = wrong_type(written, edit, indices.entry(*manifest).or_default()) {
                return Err(Blocker::UnexpectedType(field));
            }
        }
        for manifest in self.edits.iter().map(|it| &input.inventory[it.manifest]) {
            let file = &input.inventory[manifest.file];
            if manifest.object.has_sops_checksum() {
                return Err(Blocker::Sops);
            } else if !file.origin.is_named() {
                return Err(Blocker::OutsidePaths {
                    file: file.name.clone(),
                });
            }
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
