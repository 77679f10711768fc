//! A field that reports what is wrong with it.

use std::cell::RefCell;

use super::error::{ErrorType, FieldError, Refusal};
use crate::k8s::KubernetesVersion;
use crate::yaml::{self, Node};

pub struct Validation {
    version: KubernetesVersion,
    errors: RefCell<Vec<FieldError>>,
}

impl Validation {
    pub fn new(version: KubernetesVersion) -> Self {
        let errors = RefCell::default();
        Self { version, errors }
    }

    pub fn root<'a>(&'a self, node: Node<'a>) -> Field<'a> {
        Field(yaml::Field::root(node), self)
    }

    pub fn into_errors(self) -> Vec<FieldError> {
        self.errors.into_inner()
    }
}

pub struct Field<'a>(yaml::Field<'a>, &'a Validation);

impl Field<'_> {
    pub fn at(&self, keys: &'static str) -> Self {
        Self(self.0.at(keys), self.1)
    }

    pub fn require(&self) {
        if self.0.node.is_unset() {
            self.1
                .errors
                .borrow_mut()
                .push(self.error(ErrorType::Required));
        }
    }

    pub fn one_of(&self, values: &[&str]) {
        let text = self.0.node.as_str().unwrap_or_default();
        if !text.is_empty() && !values.contains(&text) {
            let intended = values.iter().find(|it| it.eq_ignore_ascii_case(text));
            self.1.errors.borrow_mut().push(FieldError {
                value: Some(self.0.node.to_value().to_string()),
                detail: format!("supported values: {}", values.join(", ")),
                intended: intended.map(|&it| it.into()),
                inputs: vec![text.to_owned()],
                ..self.error(ErrorType::NotSupported)
            });
        }
    }

    fn error(&self, error_type: ErrorType) -> FieldError {
        FieldError {
            field: self.0.path.clone(),
            error_type,
            value: None,
            detail: String::new(),
            refusal: Refusal::Always,
            is_incomplete: error_type == ErrorType::Required,
            intended: None,
            inputs: Vec::new(),
        }
    }
}
