//! One webhook's `clientConfig.caBundle`: the checks of its value, and the edits to it.

use super::code;
use super::injector::Injector;
use crate::finding::{Code, Severity, Verb};
use crate::k8s::ClientConfig;
use crate::k8s::certificate::CaBundle;
use crate::rules::defect::{Defect, Repair};
use crate::rules::rule::Context;
use crate::yaml::{Edit, Node};

/// The `caBundle` of a conversion or admission webhook. The field may be absent.
pub(super) struct CaBundleField<'a> {
    pub config: ClientConfig<'a>,
    pub node: Node<'a>,
    pub value: CaBundle,
}

impl<'a> CaBundleField<'a> {
    /// `None` if `clientConfig` is not a mapping, or `caBundle` is not a string.
    pub fn new(config: ClientConfig<'a>) -> Option<Self> {
        let node = config.field.node.get("caBundle");
        let text = if node.is_unset() { "" } else { node.as_str()? };
        (config.field.node.is_mapping() || config.field.node.is_unset()).then(|| Self {
            value: CaBundle::of(text),
            config,
            node,
        })
    }

    /// Checks a value that the author chose, which is anything but a placeholder. Such a value is
    /// never removed. `injector` matters only if no annotation names one.
    pub fn check_chosen_value(
        &self,
        cx: &Context,
        injector: Option<Injector>,
    ) -> Option<Defect<'a>> {
        let annotated = Injector::from_annotations(self.config.object);
        let conflict = annotated.map(|injector| {
            format!(
                "The certificate in `caBundle` and the one that {injector} injects overwrite each \
                 other at every sync. Remove the certificate or the annotation."
            )
        });
        Some(match (&self.value, conflict) {
            (CaBundle::Placeholder, _) => return None,
            // In a cluster, that is the certificate which has been injected.
            (CaBundle::Real, _) if cx.is_live(self.config.object) => return None,
            (CaBundle::Real, Some(conflict)) => self.defect(code::TWO_CAS, &conflict),
            (CaBundle::Real, None) => {
                let problem = format!(
                    "The certificate may overwrite a CA that {} injects.",
                    injector?
                );
                self.defect(code::CA_MAY_BE_OVERWRITTEN, &problem)
                    .severity(Severity::Info)
                    .help("If a CA is injected, remove the certificate from the manifest.")
            }
            (CaBundle::Unencoded(encoded), conflict) => {
                let problem = "The server refuses a `caBundle` that is not base64.";
                let edits = [Edit::set(
                    self.config.field.path.key("caBundle"),
                    &**encoded,
                )];
                self.defect(code::CERTIFICATE_NOT_ENCODED, problem)
                    .severity(Severity::Error)
                    .repair(Repair::new(
                        Verb::Encode,
                        "the certificate in base64",
                        edits,
                    ))
                    .caveat(conflict)
            }
            (CaBundle::Variable, _) => self
                .defect(code::VARIABLE_KEPT, "`caBundle` looks like a variable.")
                .severity(Severity::Info)
                .help("A later step must replace the variable with a base64 certificate."),
            (CaBundle::Invalid, _) => self
                .defect(code::NOT_BASE64, "`caBundle` is not base64.")
                .consequence("The server will refuse the object.")
                .help("Remove the field, or have a later step write a base64 certificate there."),
        })
    }

    pub fn defect(&self, code: Code, problem: &str) -> Defect<'a> {
        Defect::new(code, problem).at(self.config.object, self.config.field.path.key("caBundle"))
    }

    /// A defect whose repair writes `value`, which the message calls `label`. `None` if the field
    /// already has that value.
    pub fn set(&self, code: Code, problem: &str, label: &str, value: &str) -> Option<Defect<'a>> {
        let defect = self.defect(code, problem);
        let edits = [Edit::set(defect.field.clone(), value)];
        let repair = Repair::new(Verb::Write, label, edits);
        (self.node.as_str() != Some(value)).then(|| defect.repair(repair))
    }

    /// A defect whose repair removes the field. `None` if the field is absent.
    pub fn remove(&self, code: Code, problem: &str) -> Option<Defect<'a>> {
        let defect = self.defect(code, problem);
        let edits = [Edit::remove(defect.field.clone())];
        let repair = Repair::new(Verb::Remove, "the placeholder", edits);
        self.node.exists().then(|| defect.repair(repair))
    }
}
