//! What a rule is, and what it may look at.

use std::sync::OnceLock;

use super::defect::Defect;
use super::error_pattern::ErrorPattern;
use crate::cluster::TargetCluster;
use crate::finding::Code;
use crate::input::{Input, Readiness};
use crate::k8s::rbac::RbacGraph;
use crate::k8s::{Environment, Object};
use crate::settings::Settings;
use crate::yaml::{Node, Path};

/// One rule, such as `ca-bundle`.
#[derive(Debug)]
pub struct Rule {
    /// The name in findings and in settings such as `skip`.
    pub name: &'static str,
    /// What the rule does, in one line.
    pub summary: &'static str,
    /// The rule's page of the manual, in Markdown.
    pub page: &'static str,
    /// Every kind of finding that the rule reports.
    pub codes: &'static [Code],
    pub(crate) checks: &'static [(Stage, Check)],
    /// The error messages by which `diagnose` and `explain` find the rule.
    pub error_patterns: &'static [ErrorPattern],
}

/// The engine runs the stages in order, and each sees the objects with the edits of those before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Moves objects to API versions that the cluster serves.
    Migrate,
    /// Corrects values that other rules would misread, such as a number in quotes. Only the repairs
    /// that are made are reported, so a rule checks for the same defects again in a later stage.
    Correct,
    Repair,
    /// Repairs that depend on all the others, such as one that depends on an object's size.
    AfterRepair,
    /// Reports what is still wrong with the final objects, and edits nothing.
    Validate,
    /// Removes whole objects. It comes last, so that no other stage sees an object change its place.
    Remove,
}

impl Stage {
    pub const ALL: [Self; 6] = [
        Self::Migrate,
        Self::Correct,
        Self::Repair,
        Self::AfterRepair,
        Self::Validate,
        Self::Remove,
    ];
}

/// A function that finds defects. The variants differ in how much of the input it sees.
#[derive(Clone, Copy, Debug)]
pub enum Check {
    /// Runs once for each object.
    Object(for<'a> fn(&Context<'a>, &'a Object<'a>) -> Vec<Defect<'a>>),
    /// Repeats a check of [`Stage::Correct`], on each object in which that stage found something or
    /// which a later repair has changed.
    ObjectAgain(for<'a> fn(&Context<'a>, &'a Object<'a>) -> Vec<Defect<'a>>),
    /// Runs once for each environment. An object in several, such as a base under two overlays, is
    /// repaired only if all of them ask for the same edit.
    Environment(for<'a> fn(&Context<'a>, &Environment<'a>) -> Vec<Defect<'a>>),
    /// Runs once, on all environments, for repairs that add up: a shared role gets every grant.
    Input(for<'a> fn(&Context<'a>, &[Environment<'a>]) -> Vec<Defect<'a>>),
    /// Runs once for each manifest that has a built-in kind and no `apiVersion`. No other check sees those.
    Untyped(for<'a> fn(&Context<'a>, &[Environment<'a>], &'a Object<'a>) -> Option<Defect<'a>>),
}

/// What a check knows besides the objects.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub settings: &'a Settings,
    pub cluster: &'a TargetCluster,
    /// The name of the rule that is running.
    pub rule: &'static str,
    /// For each environment, the graph that the first rule to ask for it has built.
    pub rbac_graphs: &'a [OnceLock<RbacGraph<'a>>],
    /// Only for the methods below: a rule knows nothing of files.
    pub input: &'a Input<'a>,
}

impl<'a> Context<'a> {
    /// Who is bound to which roles in an environment.
    pub fn rbac(&self, environment: &Environment<'a>) -> &'a RbacGraph<'a> {
        self.rbac_graphs[environment.index].get_or_init(|| RbacGraph::new(environment))
    }

    /// Whether the object may still be changed on its way to the cluster.
    pub fn readiness(&self, object: &Object) -> Readiness {
        self.input.readiness(object)
    }

    /// Whether the object is what `kubectl get` has printed, and so is in a cluster already.
    pub fn is_live(&self, object: &Object) -> bool {
        self.input.is_live(object)
    }

    /// A field as the user wrote it, if kustomize has printed the object anew.
    pub fn field_before_build(&self, object: &Object, path: &Path) -> Option<Node<'a>> {
        self.input.field_before_build(object, path)
    }

    /// Whether the user has turned off this rule's repairs for an object.
    pub fn exempts(&self, object: &Object) -> bool {
        self.settings.exempts(self.rule, object)
    }

    /// Whether a repair at `path` would be made. It is for a rule that has a choice of places.
    pub fn can_edit(&self, object: &Object, path: &Path) -> bool {
        !self.exempts(object) && !object.node.is_shared(path)
    }
}
