//! Parses layers of raw values into `Settings`, or lists everything that is wrong with them.

use std::fmt;

use itertools::Itertools;
use serde_json::Value;

use super::choices::{CaBundlePolicy, Mode};
use super::layer::{Assignment, Layer};
use super::owner::Owner;
use super::table::{RawValue, SETTINGS};
use super::values::Settings;
use crate::suggest;
use crate::text::printable;

impl Settings {
    /// Reads the layers in order, each overriding those before it. A value is checked even if it
    /// is overridden, and every problem is reported at once.
    pub(crate) fn with_layers(
        mut self,
        layers: impl IntoIterator<Item = Layer>,
        rules: &[&str],
    ) -> Result<Self, Error> {
        let mut problems = Vec::new();
        // Messages name flags if the user typed one, or has no config in which to write a key.
        let layers = Vec::from_iter(layers);
        let has_flag = |layer: &Layer| layer.is_flags && !layer.entries.is_empty();
        self.uses_flags |= layers.iter().all(|it| it.is_flags) || layers.iter().any(has_flag);
        for layer in layers {
            self.arguments.extend(layer.arguments);
            problems.extend(layer.problems);
            for entry in &layer.entries {
                if let Err(problem) = self.assign(entry, rules) {
                    problems.push(format!("{}: {problem}", entry.place));
                }
            }
        }
        if self.ca_certificate.is_some() && self.ca_bundle_policy != CaBundlePolicy::Auto {
            let problem =
                "caCertificate works only with `caBundlePolicy: auto`; remove one of the two";
            problems.push(problem.to_owned());
        }
        let owners = self.owners.iter().map(Owner::resource);
        for resource in owners.filter(|it| self.is_not_owner(*it)).unique() {
            problems.push(format!(
                "{resource} is in both {} and {}; remove it from one of the two",
                self.name("owners"),
                self.name("notOwners")
            ));
        }
        if !problems.is_empty() {
            return Err(Error(problems));
        }
        Ok(self)
    }

    fn assign(&mut self, entry: &Assignment, rules: &[&str]) -> Result<(), String> {
        let Assignment { name, value, .. } = entry;
        let unknown = || suggest::unknown("setting", name, SETTINGS.iter().map(|it| it.name));
        let setting = SETTINGS.iter().find(|it| it.name == name);
        let apply = setting.ok_or_else(unknown)?.apply;
        if is_blank(value) {
            return Ok(());
        }
        self.given.push(name.clone());
        apply(self, &RawValue { value, rules }).map_err(|problem| format!("{name}: {problem}"))
    }

    pub(crate) fn is_given(&self, name: &str) -> bool {
        self.given.iter().any(|it| it == name)
    }

    /// Refuses a `mode` where there is no ResourceList for it to apply to.
    pub(crate) fn outside_resource_list(&self) -> Result<&Self, Error> {
        match self.mode {
            Mode::Fix => Ok(self),
            Mode::Check | Mode::KustomizeValidator => Err(Error::new(
                "mode: only a ResourceList from kustomize or kpt takes a mode other than `fix`; \
                 remove it, and use `krm-mend check` to report without repairing",
            )),
        }
    }
}

/// A form or an unset shell variable gives an empty value, which means "not set". `[]` clears a list.
fn is_blank(value: &Value) -> bool {
    match value {
        Value::Array(items) => !items.is_empty() && items.iter().all(|item| item == ""),
        _ => value.is_null() || value == "",
    }
}

/// Settings that are refused, with one problem on each line.
#[derive(Debug, thiserror::Error)]
pub struct Error(Vec<String>);

impl Error {
    pub(crate) fn new(problem: &str) -> Self {
        Self(vec![problem.to_owned()])
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().map(|it| printable(it)).format("\n").fmt(f)
    }
}
