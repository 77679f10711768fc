//! `skip`, `reportOnly`, the skip annotation, and hooks that are never applied.

use crate::error::Error;
use crate::finding::Severity;
use crate::input::is_ignored_by_argo_cd;
use crate::k8s::Object;
use crate::rules::{Defect, RULES};
use crate::settings::{Deployer, Layer, RuleSelector, Settings};

pub(super) const SKIP: &str = "krm-mend.dev/skip";

/// What stands for a rule in findings on the input as a whole.
pub(super) const INPUT: &str = "input";

/// What a selector or the annotation may name.
pub(super) fn rule_names() -> Vec<&'static str> {
    RULES.iter().map(|rule| rule.name).chain([INPUT]).collect()
}

/// Reads the layers in order, each winning over those before it.
pub fn resolve_settings(layers: impl IntoIterator<Item = Layer>) -> Result<Settings, Error> {
    Ok(Settings::default().with_layers(layers, &rule_names())?)
}

/// The settings with some more, each a name and a value.
pub fn amend_settings(settings: &Settings, extra: &[(&str, String)]) -> Result<Settings, Error> {
    let mut layer = Layer::default();
    for (name, value) in extra {
        layer.set("settings", name, value.as_str());
    }
    Ok(settings.clone().with_layers([layer], &rule_names())?)
}

/// Whether no repair of this rule is made to the object.
pub(super) fn exempts(rule: &str, object: &Object, settings: &Settings) -> bool {
    skips(rule, Some(object), settings) || only_reports(rule, Some(object), settings)
}

pub(super) fn skips(rule: &str, object: Option<&Object>, settings: &Settings) -> bool {
    let is_annotated = |object: &Object| object.list(SKIP).any(|it| it == rule || it == "*");
    selects(&settings.skip, rule, object) || object.is_some_and(is_annotated)
}

pub(super) fn only_reports(rule: &str, object: Option<&Object>, settings: &Settings) -> bool {
    selects(&settings.report_only, rule, object)
}

/// An object that the deployer never applies cannot fail an install, so it has no errors.
pub(super) fn downgrade_unapplied_hook<'a>(defect: Defect<'a>, settings: &Settings) -> Defect<'a> {
    let is_never_applied = settings.deployer == Some(Deployer::ArgoCd)
        && defect.object.is_some_and(is_ignored_by_argo_cd);
    if is_never_applied && defect.severity == Severity::Error && defect.edits.is_empty() {
        let help = "Argo CD never applies this hook, so the sync is not affected.";
        defect.severity(Severity::Warning).help(help)
    } else {
        defect
    }
}

fn selects(selectors: &[RuleSelector], rule: &str, object: Option<&Object>) -> bool {
    selectors.iter().any(|it| it.matches(rule, object))
}
