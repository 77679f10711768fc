//! What a rule is, and what it may look at.

use std::collections::HashMap;

use super::defect::Defect;
use super::error_pattern::ErrorPattern;
use crate::k8s::{Environment, KubernetesVersion, Object, ObjectId};
use crate::settings::Settings;
use crate::yaml::Path;

/// One rule.
#[derive(Debug)]
pub struct Rule {
    /// Its name in findings and settings.
    pub name: &'static str,
    /// What it does, in one line.
    pub summary: &'static str,
    /// Its page of the manual, in Markdown.
    pub page: &'static str,
    pub(crate) checks: &'static [(Stage, Check)],
    /// The errors by which `diagnose` and `explain` find it.
    pub error_patterns: &'static [ErrorPattern],
}

/// Each stage sees the objects as the one before it wrote them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Brings objects to API versions that the target serves.
    Migrate,
    Repair,
    /// Says what is still wrong with the final objects.
    Validate,
}

impl Stage {
    pub const ALL: [Self; 3] = [Self::Migrate, Self::Repair, Self::Validate];
}

/// A function that finds defects, by how much of the input it needs to see.
#[derive(Clone, Copy, Debug)]
pub enum Check {
    /// One object by itself.
    Object(for<'a> fn(&Context<'a>, &'a Object<'a>) -> Vec<Defect<'a>>),
    /// The residents of one environment. Environments that share one must agree on its repair.
    Environment(for<'a> fn(&Context<'a>, &Environment<'a>) -> Vec<Defect<'a>>),
    /// Every environment at once, for repairs that add up.
    Input(for<'a> fn(&Context<'a>, &[Environment<'a>]) -> Vec<Defect<'a>>),
}

pub struct Context<'a> {
    pub settings: &'a Settings,
    /// The name of the rule that is running.
    pub rule: &'static str,
    /// Whether `skip`, `reportOnly` or an annotation keeps a rule's repairs from an object.
    pub exemption: fn(&str, &Object, &Settings) -> bool,
    /// Why each object that was up for migration still has its old version.
    pub unmigrated: &'a HashMap<ObjectId, String>,
}

impl Context<'_> {
    /// Whether the user has exempted an object from this rule's repairs.
    pub fn exempts(&self, object: &Object) -> bool {
        self.exempts_from(self.rule, object)
    }

    pub fn exempts_from(&self, rule: &str, object: &Object) -> bool {
        (self.exemption)(rule, object, self.settings)
    }

    /// Whether a repair there would be made, for a rule that has a choice of places.
    pub fn can_edit(&self, object: &Object, path: &Path) -> bool {
        !self.exempts(object) && !object.node.is_shared(path)
    }

    /// Why an object was not migrated, as a clause to follow "because".
    pub fn why_left(&self, object: &Object) -> Option<&str> {
        self.unmigrated.get(&object.written).map(String::as_str)
    }

    /// Whether a target is declared, and is older than Kubernetes 1.`minor`.
    pub fn targets_before(&self, minor: u16) -> bool {
        let target = self.settings.kubernetes_version;
        target.is_some_and(|it| it < KubernetesVersion::v1(minor))
    }

    /// Whether a target is declared, and is Kubernetes 1.`minor` or later.
    pub fn targets_since(&self, minor: u16) -> bool {
        self.settings.kubernetes_version.is_some() && !self.targets_before(minor)
    }
}
