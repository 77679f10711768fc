//! Turns what the server has against one object into defects, each with its severity and wording.

use std::collections::{HashMap, HashSet};

use super::doubt::{Circumstances, Doubt, is_encrypted};
use super::repairs::{self, MissingSelector};
use super::{code, table_end};
use crate::finding::{Severity, Verb};
use crate::input::Readiness;
use crate::k8s::{Kind, KubernetesVersion, Object};
use crate::rules::defect::{Defect, Repair};
use crate::rules::rule::Context;
use crate::settings::StrayFields;
use crate::text::and_list;
use crate::validation::openapi::{Report, ServerSideError, Suggestion, UnknownField};
use crate::validation::{ErrorType, FieldError};
use crate::yaml::{Edit, Path, Step};

/// Server-side apply has been generally available since Kubernetes 1.22.
const SERVER_SIDE_APPLY: u16 = 22;

/// One object, and what it was judged against.
pub(super) struct Judged<'a> {
    pub cx: Context<'a>,
    pub object: &'a Object<'a>,
    pub version: KubernetesVersion,
    /// The CRD of a custom resource.
    pub crd: Option<&'a Object<'a>>,
    /// A doubt about every error.
    pub doubt: Option<Doubt>,
}

impl<'a> Judged<'a> {
    pub fn builtin(cx: &Context<'a>, object: &'a Object<'a>, version: KubernetesVersion) -> Self {
        Self {
            cx: *cx,
            object,
            version,
            crd: None,
            doubt: None,
        }
    }

    pub fn defects(&self, mut report: Report) -> Vec<Defect<'a>> {
        // The rule `ca-bundle` knows what a later step may write there.
        report.errors.retain(|it| !is_webhook_ca_bundle(&it.field));
        if is_encrypted(self.object) {
            let sops = Path::of("sops");
            report.unknown_fields.retain(|it| it.field != sops);
        }
        if !self.cx.cluster.is_at_least(SERVER_SIDE_APPLY) || self.cx.is_live(self.object) {
            report.server_side_errors.clear();
        }
        if report.is_empty() {
            return Vec::new();
        }

        let mut circumstances =
            Circumstances::of(&self.cx, self.object, &report.errors, self.doubt);
        let has_directive = report.unknown_fields.iter().any(is_patch_directive);
        let is_fragment = has_directive || report.errors.iter().any(|it| it.is_incomplete);
        match circumstances.readiness {
            Readiness::YttTemplate => return Vec::new(),
            Readiness::NamedLikePatch if is_fragment => return Vec::new(),
            _ if has_directive => circumstances = circumstances.of_patch(),
            _ => {}
        }

        let mut defects = self.errors(&report.errors, &circumstances);
        let unknown = report.unknown_fields.iter();
        defects.extend(unknown.map(|it| self.unknown_field(it, has_directive)));
        // Where the server's own check finds the duplicate, every client is refused.
        let duplicates = report.errors.iter().flat_map(|it| {
            let steps = it.field.steps();
            [steps, &steps[..steps.len().saturating_sub(1)]]
        });
        let refused: HashSet<_> = duplicates.collect();
        let server_side = report
            .server_side_errors
            .iter()
            .map(|it| self.server_side(it));
        defects.extend(server_side.filter(|it| !refused.contains(it.field.steps())));
        defects.extend(
            report
                .repeated_keys
                .into_iter()
                .map(|it| self.repeated_key(it)),
        );
        defects
    }

    fn errors(&self, errors: &[FieldError], circumstances: &Circumstances) -> Vec<Defect<'a>> {
        let selectors = MissingSelector::all_in(self.object);
        let by_selector: HashMap<_, _> = selectors.iter().map(|it| (&it.selector, it)).collect();
        let defects = errors.iter().filter_map(|error| {
            let defect = self.refusal(error);
            if let Some(doubt) = circumstances.doubt(error) {
                let severity = doubt.severity(&circumstances.readiness)?;
                return Some(self.in_doubt(defect, error, doubt).severity(severity));
            }
            let defect = defect.severity(Severity::Error);
            Some(if let Some(missing) = by_selector.get(&error.field) {
                missing.repair(&self.cx, defect)
            } else if let Some(repair) = repairs::intended_value(&self.cx, self.object, error) {
                defect.repair(repair)
            } else if error.error_type == ErrorType::Required {
                defect.help("Set the field.")
            } else {
                defect.help("Correct the field.")
            })
        });
        defects.collect()
    }

    /// Who refuses the object, as the subject of a sentence.
    fn judge(&self) -> String {
        match self.crd {
            Some(crd) => crd.to_string(),
            None => format!(
                "Kubernetes {}",
                table_end(self.version).unwrap_or(self.version)
            ),
        }
    }

    fn refusal(&self, error: &FieldError) -> Defect<'a> {
        let (code, what) = match error.error_type {
            ErrorType::TypeInvalid => (code::WRONG_TYPE, "a value of the wrong type"),
            _ if error.is_incomplete => (code::MISSING_FIELD, "an incomplete object"),
            _ => (code::INVALID_VALUE, "a value"),
        };
        let detail = match error.error_type {
            ErrorType::TypeInvalid => format!("The value {}.", error.detail),
            _ => format!("{}.", error.to_string().trim_end_matches('.')),
        };
        Defect::new(code, format!("{} refuses {what}.", self.judge()))
            .at(self.object, error.field.clone())
            .detail(detail)
    }

    fn in_doubt(&self, defect: Defect<'a>, error: &FieldError, doubt: Doubt) -> Defect<'a> {
        if let Doubt::Placeholder(_) = doubt {
            let problem = format!(
                "{} refuses a value that looks like a placeholder.",
                self.judge()
            );
            let defect = Defect::new(code::PLACEHOLDER, problem);
            return defect
                .at(self.object, error.field.clone())
                .help(doubt.advice());
        }
        let meant = error.intended.as_ref();
        let meant = meant.filter(|_| error.error_type == ErrorType::NotSupported);
        let meant = meant.map(|it| format!("Did you mean {it}? "));
        defect.help(meant.unwrap_or_default() + doubt.advice())
    }

    fn unknown_field(&self, unknown: &UnknownField, is_patch: bool) -> Defect<'a> {
        let problem = format!("{} does not have this field.", self.judge());
        let newer = table_end(self.version).filter(|_| self.crd.is_none());
        let consequence = match newer {
            Some(_) => format!(
                "Unless {} has added it, `kubectl apply` fails with \"unknown field\".",
                self.version
            ),
            None if self.object.is(Kind::ClusterServiceVersion) => {
                "OLM drops the field, so the field has no effect.".to_owned()
            }
            None => "`kubectl apply` fails with \"unknown field\".".to_owned(),
        };
        let mut defect = Defect::new(code::UNKNOWN_FIELD, problem)
            .at(self.object, unknown.field.clone())
            .consequence(consequence);
        let guess = match &unknown.suggestion {
            Some(Suggestion::Spelling(name)) => Some(format!("Did you mean `{name}`?")),
            Some(Suggestion::Place(path)) => Some(format!(
                "The field may belong at `{}`.",
                fork(&unknown.field, path)
            )),
            Some(Suggestion::FirstIn(version)) => {
                defect = defect.detail(format!("The newer Kubernetes {version} has the field."));
                None
            }
            Some(Suggestion::LastIn(version)) => {
                defect = defect.detail(format!("The older Kubernetes {version} had the field."));
                None
            }
            None => None,
        };

        let settings = self.cx.settings;
        let can_remove = self.crd.is_none() && newer.is_none() && !is_patch;
        if can_remove && settings.stray_fields == StrayFields::Remove {
            let edit = Edit::remove(unknown.field.clone());
            let repair = Repair::new(Verb::Remove, "the field", [edit]);
            return defect.repair(repair).caveat(guess);
        }
        let flag = settings.with_value("strayFields", "remove");
        defect.help(match guess {
            Some(guess) if can_remove => format!("{guess} To drop the field, add {flag}."),
            Some(guess) => guess,
            None if can_remove => format!("Remove the field, or add {flag}."),
            None if newer.is_some() => "Check the field in the API reference.".to_owned(),
            None => "Remove the field.".to_owned(),
        })
    }

    fn server_side(&self, error: &ServerSideError) -> Defect<'a> {
        let (field, problem, help) = match error {
            ServerSideError::RepeatedItem { item, keys } => {
                let keys = keys.split_terminator(',').map(|it| format!("`{it}`"));
                let keys = and_list(&keys.collect::<Vec<_>>());
                let same = if keys.is_empty() { "value" } else { &keys };
                let problem = format!("An earlier item of the list has the same {same}.");
                (item, problem, "Keep one of the two items.")
            }
            ServerSideError::Null(field) => {
                let problem = "The field is null, and its schema is not `nullable`.";
                (field, problem.to_owned(), "Remove the field.")
            }
            ServerSideError::Exported(field) => {
                let problem =
                    "The field was exported from a cluster, and only the server may set it.";
                (field, problem.to_owned(), "Remove the field.")
            }
        };
        Defect::new(code::SERVER_SIDE_APPLY_FAILS, problem)
            .at(self.object, field.clone())
            .consequence("Server-side apply, as by Flux and Helm 4, refuses to create the object.")
            .help(help)
    }

    fn repeated_key(&self, field: Path) -> Defect<'a> {
        let problem = "The mapping has this key twice, with different values.";
        Defect::new(code::DUPLICATE_KEY, problem)
            .at(self.object, field)
            .consequence("kubectl sends only the last value.")
            .help("Keep one of the two.")
    }
}

fn is_webhook_ca_bundle(field: &Path) -> bool {
    let ends = ["clientConfig.caBundle", "webhookClientConfig.caBundle"].map(Path::of);
    ends.iter().any(|it| field.steps().ends_with(it.steps()))
}

/// A strategic-merge patch has keys such as `$patch` and `$retainKeys`.
fn is_patch_directive(unknown: &UnknownField) -> bool {
    const DIRECTIVES: [&str; 4] = [
        "$patch",
        "$retainKeys",
        "$setElementOrder/",
        "$deleteFromPrimitiveList/",
    ];
    matches!(
        unknown.field.steps().last(),
        Some(Step::Key(key)) if DIRECTIVES.iter().any(|it| key.starts_with(it))
    )
}

/// The end of the path `to`, from the last key that it shares with `from`.
fn fork(from: &Path, to: &Path) -> Path {
    let pairs = from.steps().iter().zip(to.steps());
    let shared = &to.steps()[..pairs.take_while(|(a, b)| a == b).count()];
    let start = shared.iter().rposition(|it| matches!(it, Step::Key(_)));
    Path::default().join(&to.steps()[start.unwrap_or(0)..])
}
