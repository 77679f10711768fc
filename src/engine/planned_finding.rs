//! Runs the rules of one stage, and ties each defect to the manifests that it is about.

use std::collections::HashMap;

use super::policy;
use crate::input::{Input, ManifestField};
use crate::k8s::{Environment, Object, ObjectId};
use crate::parallel;
use crate::rules::{Check, Context, Defect, RULES, Stage};
use crate::settings::Settings;
use crate::text::shell_word;
use crate::yaml::{Edit, Index, Path, Step};

/// A defect, and what is to be done about it.
pub(super) struct PlannedFinding<'a> {
    pub rule: &'static str,
    pub defect: Defect<'a>,
    pub site: Option<ManifestField>,
    /// The defect's edits, each for the manifest that holds its field.
    pub edits: Vec<(usize, Edit)>,
    /// How many objects, or environments of one, rest on the site's manifest and so have a say.
    pub user_count: usize,
    /// Why the defect is only reported, whatever the intent.
    pub blocked_by: Option<String>,
}

impl<'a> PlannedFinding<'a> {
    pub fn new(rule: &'static str, defect: Defect<'a>, input: &Input) -> Self {
        let beside = defect.beside.as_ref();
        Self {
            rule,
            site: defect
                .object
                .map(|it| input.site(it, &defect.field, beside)),
            defect,
            edits: Vec::new(),
            user_count: 1,
            blocked_by: None,
        }
    }

    pub fn repairs(&self) -> bool {
        !self.edits.is_empty() && self.blocked_by.is_none()
    }

    pub fn is_report_only(&self, settings: &Settings) -> bool {
        policy::only_reports(self.rule, self.defect.object, settings)
    }

    /// If it is a migration that is not made, the object and the reason.
    pub fn unmigrated(&self) -> Option<(ObjectId, String)> {
        let Defect {
            object,
            new_type,
            refusal,
            ..
        } = &self.defect;
        let reason = refusal
            .as_ref()
            .or(new_type.as_ref().and(self.blocked_by.as_ref()))?;
        Some(((*object)?.written, reason.clone()))
    }

    /// Withholds a repair that the files cannot settle, and says what can.
    pub fn defer(&mut self, reason: &str, input: &Input) {
        let remedy = match self.defect.object.and_then(|it| input.build_of(it)) {
            Some(folder) => format!("run `{}`", build_command(folder)),
            None => "give each its own copy".to_owned(),
        };
        self.blocked_by = Some(format!("{reason}; {remedy}"));
    }

    fn route(&mut self, input: &Input, indices: &mut HashMap<ObjectId, Index<'a>>) {
        let Defect {
            object: Some(object),
            field,
            edits,
            beside,
            new_type,
            preconditions,
            ..
        } = &self.defect
        else {
            return;
        };
        let route = |edit: &Edit| {
            input.route(
                object,
                edit,
                beside.as_ref().filter(|_| edit.path == *field),
            )
        };
        let index = indices.entry(object.id).or_default();
        if let Some(field) = edits.iter().find_map(|it| misfit(object, it, index)) {
            self.blocked_by = Some(format!("`{field}` has an unexpected type"));
            return;
        }
        if object.is_sealed() && (new_type.is_some() || !edits.is_empty()) {
            let reason =
                "SOPS has sealed it, and an edit would break the seal; repair it decrypted";
            self.blocked_by = Some(reason.to_owned());
            return;
        }
        let caveat = match input.check_preconditions(object, new_type.as_ref(), preconditions) {
            Ok(caveat) => caveat,
            Err(objection) => {
                let remedy = "run krm-mend on what `kustomize build` prints instead";
                self.blocked_by = Some(format!("{objection}; {remedy}"));
                return;
            }
        };
        let retyped = new_type.iter().flat_map(|it| input.retype(object, it));
        match retyped.map(Ok).chain(edits.iter().map(route)).collect() {
            Ok(edits) => self.edits = edits,
            Err(reason) => self.defer(&reason, input),
        }
        let own = &mut self.defect.explanation.caveat;
        *own = own.take().or(caveat);
    }
}

pub(super) fn build_command(folder: &str) -> String {
    let folder = if folder.is_empty() { "." } else { folder };
    format!("kustomize build {} | krm-mend check", shell_word(folder))
}

/// The first value that an edit would have to reach into, and that is not the collection for it.
fn misfit<'a>(object: &Object<'a>, edit: &Edit, index: &mut Index<'a>) -> Option<Path> {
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

pub(super) fn find<'a>(
    stage: Stage,
    input: &Input,
    objects: &[&'a Object<'a>],
    environments: &[Environment<'a>],
    settings: &'a Settings,
    unmigrated: &'a HashMap<ObjectId, String>,
) -> Vec<PlannedFinding<'a>> {
    let rules = RULES
        .iter()
        .filter(|it| !policy::skips(it.name, None, settings));
    let checks = rules.flat_map(|rule| {
        let own = rule.checks.iter().filter(|(own, _)| *own == stage);
        own.map(|(_, check)| (rule.name, *check))
    });
    let checks: Vec<_> = checks.collect();
    let found = parallel::map(
        &checks,
        |_| usize::MAX,
        |&(rule, check)| {
            let cx = Context {
                settings,
                rule,
                exemption: policy::exempts,
                unmigrated,
            };
            run(check, &cx, objects, environments)
        },
    );

    let (mut findings, mut indices) = (Vec::new(), HashMap::new());
    for ((rule, check), mut defects) in checks.into_iter().zip(found) {
        defects.retain(|it| it.is_past_limit() || !policy::skips(rule, it.object, settings));
        let judged = match check {
            _ if defects.is_empty() => Vec::new(),
            Check::Object(_) => objects.to_vec(),
            Check::Environment(_) => environments
                .iter()
                .flat_map(Environment::own_objects)
                .collect(),
            Check::Input(_) => Vec::new(),
        };
        let mut user_count: HashMap<_, usize> = HashMap::new();
        for manifest in judged.into_iter().flat_map(|it| input.manifests_of(it)) {
            *user_count.entry(manifest).or_default() += 1;
        }
        for defect in defects {
            let mut finding = PlannedFinding::new(
                rule,
                policy::downgrade_unapplied_hook(defect, settings),
                input,
            );
            let own = finding
                .site
                .as_ref()
                .and_then(|it| user_count.get(&it.manifest));
            finding.user_count = own.map_or(1, |it| *it);
            if finding.is_report_only(settings) {
                finding.blocked_by = Some("`reportOnly` selects it".to_owned());
            } else {
                finding.route(input, &mut indices);
            }
            findings.push(finding);
        }
    }
    findings
}

fn run<'a>(
    check: Check,
    cx: &Context<'a>,
    objects: &[&'a Object<'a>],
    environments: &[Environment<'a>],
) -> Vec<Defect<'a>> {
    match check {
        Check::Object(check) => {
            let found = parallel::map(objects, |it| it.node.size(), |it| check(cx, it));
            found.into_iter().flatten().collect()
        }
        Check::Environment(check) => environments.iter().flat_map(|it| check(cx, it)).collect(),
        Check::Input(check) => check(cx, environments),
    }
}
