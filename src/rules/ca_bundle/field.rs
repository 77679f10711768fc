//! The `caBundle` of one endpoint, written or not.

use super::code;
use super::injector::Injector;
use crate::finding::{Code, Severity, Verb};
use crate::k8s::ClientConfig;
use crate::k8s::certificate::CaBundle;
use crate::rules::defect::{Defect, Repair};
use crate::yaml::{Edit, Node, Path};

pub(super) struct CaBundleField<'a> {
    pub config: ClientConfig<'a>,
    pub node: Node<'a>,
    value: CaBundle,
}

impl<'a> CaBundleField<'a> {
    /// `None` if the endpoint or the value is of a type that no server reads.
    pub fn new(config: ClientConfig<'a>) -> Option<Self> {
        let node = config.field.node.get("caBundle");
        let text = if node.is_unset() { "" } else { node.as_str()? };
        (config.field.node.is_mapping() || config.field.node.is_unset()).then(|| Self {
            value: CaBundle::of(text),
            config,
            node,
        })
    }

    pub fn is_meaningful(&self) -> bool {
        self.value != CaBundle::Placeholder
    }

    /// What there is to say of a value that is its author's choice.
    pub fn keep(&self) -> Option<Defect<'a>> {
        let conflict = Injector::annotated(self.config.object)
            .next()
            .map(|injector| {
                format!(
                    "This certificate and the one that {injector} injects overwrite each other at \
                 every sync. Remove the certificate or the annotation."
                )
            });
        match &self.value {
            CaBundle::Real => conflict.map(|problem| self.defect(code::TWO_CAS, &problem)),
            CaBundle::Unencoded(encoded) => {
                let problem = "The server refuses a certificate that is not base64.";
                let defect = self.set(
                    code::CERTIFICATE_NOT_ENCODED,
                    problem,
                    (Verb::Encode, "the certificate in base64"),
                    encoded,
                )?;
                Some(defect.severity(Severity::Error).caveat(conflict))
            }
            CaBundle::Variable => {
                let problem = "This looks like a variable, and is kept. The server refuses it \
                               unless a later step substitutes a base64 certificate.";
                Some(
                    self.defect(code::VARIABLE_KEPT, problem)
                        .severity(Severity::Info),
                )
            }
            CaBundle::Invalid => Some(
                self.defect(
                    code::NOT_BASE64,
                    "This is not base64, so the server refuses it.",
                )
                .help("Remove it, or have a later step substitute a base64 certificate."),
            ),
            CaBundle::Placeholder => None,
        }
    }

    /// A certificate beside an injector that no annotation asks for, and that may never write.
    pub fn contested(&self, injector: Injector) -> Option<Defect<'a>> {
        let problem = format!(
            "This certificate is kept. If {injector} injects a CA of its own, each sync may \
             overwrite that with this one."
        );
        let note = self.defect(code::CA_MAY_BE_OVERWRITTEN, &problem);
        (self.value == CaBundle::Real).then(|| {
            note.severity(Severity::Info)
                .help("If it does, remove the certificate.")
        })
    }

    fn path(&self) -> Path {
        self.config.field.path.key("caBundle")
    }

    pub fn defect(&self, code: Code, problem: &str) -> Defect<'a> {
        Defect::new(code, problem).at(self.config.object, self.path())
    }

    /// `None` if it has that value already.
    pub fn set(
        &self,
        code: Code,
        problem: &str,
        (verb, what): (Verb, &str),
        value: &str,
    ) -> Option<Defect<'a>> {
        let edits = [Edit::set(self.path(), value)];
        let differs = self.node.as_str() != Some(value);
        differs.then(|| {
            self.defect(code, problem)
                .repair(Repair::new(verb, what, edits))
        })
    }

    /// `None` if it is not there.
    pub fn remove(&self, code: Code, problem: &str) -> Option<Defect<'a>> {
        let edits = [Edit::remove(self.path())];
        self.node.exists().then(|| {
            self.defect(code, problem)
                .repair(Repair::new(Verb::Remove, "the placeholder", edits))
        })
    }
}
