//! The reasons why an object that the server would refuse may deploy all the same.
//!
//! A false error stops a deployment that works, so an error needs certainty. Each [`Doubt`] makes a
//! finding a warning or less, and rules out its repair.

use super::placeholder::Placeholder;
use crate::finding::Severity;
use crate::input::Readiness;
use crate::k8s::{Kind, Object};
use crate::rules::rule::Context;
use crate::settings::Deployer;
use crate::validation::{ErrorType, FieldError, Refusal};

const ARGO_CD_OPTIONS: &str = "argocd.argoproj.io/sync-options";
const FLUX_POLICY: &str = "kustomize.toolkit.fluxcd.io/ssa";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Doubt {
    Placeholder(Placeholder),
    /// A placeholder stands for a choice, such as a Service's `type`, that decides what is allowed.
    DependsOnPlaceholder,
    Sops,
    /// The object is marked as a part of one that the cluster already has.
    Partial,
    /// The object lacks so much that it may be such a part, for an option that we cannot see.
    MayBePartial,
    MayBePatch,
    MayBeCompleted,
    MayBePatched,
    /// A mutating webhook sees a custom resource before the schema does.
    MayBeMutated,
    /// The CRD in the input may not be the one that the cluster gets.
    CrdMayDiffer,
    /// The object is what `kubectl get` has printed.
    IsInCluster,
    PassesUpdate,
    DependsOnServer,
}

impl Doubt {
    /// `None` if there is nothing to report.
    pub fn severity(self, readiness: &Readiness) -> Option<Severity> {
        match self {
            Self::Placeholder(Placeholder::Encrypted) | Self::Partial => None,
            // Flux fills in a repository's variables as a matter of course.
            Self::Placeholder(Placeholder::Variable) if *readiness != Readiness::Piped => {
                Some(Severity::Info)
            }
            Self::DependsOnPlaceholder => Some(Severity::Info),
            _ => Some(Severity::Warning),
        }
    }

    /// Says in which case the object is fine.
    pub fn advice(self) -> &'static str {
        match self {
            Self::Placeholder(_) => "Make sure that a later step replaces the placeholder.",
            Self::DependsOnPlaceholder => {
                "That may change once the object's placeholders are replaced."
            }
            Self::Sops => "Check the decrypted file, since SOPS hides a part of the object.",
            Self::Partial | Self::MayBePartial => {
                "That is fine only if Argo CD applies this server-side, over an existing object."
            }
            Self::MayBePatch => "That is fine only if the manifest is used as a patch.",
            Self::MayBeCompleted => {
                "That is fine only if a later step, such as an overlay, completes the object."
            }
            Self::MayBePatched => {
                "That is fine only if a kustomization corrects the field. Check what kustomize builds."
            }
            Self::MayBeMutated => "That is fine only if a mutating webhook corrects the field.",
            Self::CrdMayDiffer => {
                "That is fine only if the cluster gets another version of the CRD."
            }
            Self::IsInCluster => {
                "The cluster has the object already, so that matters only when it is written again."
            }
            Self::PassesUpdate => {
                "A cluster that already has the object with this value still accepts updates."
            }
            Self::DependsOnServer => {
                "A newer server, or one with other flags or feature gates, may accept the object."
            }
        }
    }
}

/// What is known of one object that bears on all of its errors.
pub(super) struct Circumstances {
    pub readiness: Readiness,
    is_marked_partial: bool,
    /// A doubt about the errors that say that something is missing.
    if_incomplete: Option<Doubt>,
    /// A doubt about every error.
    overall: Option<Doubt>,
}

impl Circumstances {
    /// `known` is a doubt about every error, from outside the object.
    pub fn of(cx: &Context, object: &Object, errors: &[FieldError], known: Option<Doubt>) -> Self {
        let readiness = cx.readiness(object);
        let if_incomplete = match readiness {
            Readiness::InResourceList | Readiness::Patched(_) => Some(Doubt::MayBeCompleted),
            Readiness::Unlisted => Some(Doubt::MayBePatch),
            _ if cx.settings.deployer == Some(Deployer::ArgoCd) && lacks_its_core(object) => {
                Some(Doubt::MayBePartial)
            }
            _ => None,
        };
        let mut circumstances = Self {
            readiness,
            is_marked_partial: is_marked_partial(object),
            if_incomplete,
            overall: known,
        };
        let mut choices = errors
            .iter()
            .filter(|it| it.error_type == ErrorType::NotSupported);
        if is_encrypted(object) {
            circumstances.overall = Some(Doubt::Sops);
        } else if cx.is_live(object) {
            circumstances.overall = Some(Doubt::IsInCluster);
        } else if choices.any(|it| circumstances.placeholder_in(it).is_some()) {
            circumstances.overall = Some(Doubt::DependsOnPlaceholder);
        }
        circumstances
    }

    /// For an object with a directive such as `$patch: delete`.
    pub fn of_patch(self) -> Self {
        let overall = Some(Doubt::MayBePatch);
        Self { overall, ..self }
    }

    /// `None` if the server is certain to refuse the object for this error.
    pub fn doubt(&self, error: &FieldError) -> Option<Doubt> {
        let is_patched = match &self.readiness {
            Readiness::Patched(fields) => fields.iter().any(|it| it.affects(&error.field)),
            _ => false,
        };
        // No placeholder makes a wrong type right.
        let overall = self.overall.filter(|it| {
            *it != Doubt::DependsOnPlaceholder || error.error_type != ErrorType::TypeInvalid
        });
        let doubts = [
            (error.is_incomplete && self.is_marked_partial).then_some(Doubt::Partial),
            self.placeholder_in(error).map(Doubt::Placeholder),
            overall,
            self.if_incomplete.filter(|_| error.is_incomplete),
            is_patched.then_some(Doubt::MayBePatched),
            (error.refusal == Refusal::OnCreate).then_some(Doubt::PassesUpdate),
            (error.refusal == Refusal::ByDefault).then_some(Doubt::DependsOnServer),
        ];
        doubts.into_iter().flatten().next()
    }

    fn placeholder_in(&self, error: &FieldError) -> Option<Placeholder> {
        let is_built = matches!(self.readiness, Readiness::Piped | Readiness::Stored);
        Placeholder::ALL.into_iter().find(|placeholder| {
            let applies = match placeholder {
                Placeholder::KustomizeVariable => !is_built,
                // Two variables named `LOG_LEVEL` are a mistake, and not a template.
                Placeholder::Template => error.error_type != ErrorType::Duplicate,
                _ => true,
            };
            applies && error.rests_on(|text| placeholder.is_in(text))
        })
    }
}

pub(super) fn is_encrypted(object: &Object) -> bool {
    object.node.get("sops").get("mac").exists()
}

/// Both tools can apply a few fields to an object that something else has created.
fn is_marked_partial(object: &Object) -> bool {
    let mut options = object.list(ARGO_CD_OPTIONS);
    let policy = object.annotation(FLUX_POLICY).unwrap_or_default();
    options.any(|it| matches!(it, "ServerSideApply=true" | "Validate=false"))
        || ["merge", "ignore"].contains(&&*policy.to_lowercase())
}

/// An Application can turn on server-side apply for all its objects, and a plugin is not told.
fn lacks_its_core(object: &Object) -> bool {
    let spec = object.node.get("spec");
    match object.kind {
        Some(Kind::CronJob) => spec.get("jobTemplate").is_unset(),
        Some(Kind::Pod) => spec.is_unset(),
        Some(kind) if kind.is_workload() => spec.get("template").get("spec").is_unset(),
        _ => {
            let is_bare = |key: &str| matches!(key, "apiVersion" | "kind" | "metadata");
            object.node.entries().keys().all(|key| is_bare(key))
        }
    }
}
