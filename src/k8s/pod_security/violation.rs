//! One failed check of Pod Security Admission, and the phrases from which the server builds its text.

use std::fmt::{self, Display};

use itertools::Itertools;

use super::requirement::Requirement;
use crate::yaml::Field;

/// Displays as the server writes it: `host namespaces (hostNetwork=true)`.
#[derive(Debug)]
pub struct Violation<'a> {
    /// The server's name for the check.
    pub reason: &'static str,
    pub detail: String,
    /// The first field at fault.
    pub field: Field<'a>,
    /// Set if the pod fails the check only by leaving something out.
    pub unmet: Option<Requirement>,
}

impl<'a> Violation<'a> {
    /// A violation by a value that the pod sets.
    pub(super) fn new(reason: &'static str, field: &Field<'a>, detail: String) -> Self {
        Self {
            reason,
            detail,
            field: field.clone(),
            unmet: None,
        }
    }

    pub fn is_omission(&self) -> bool {
        self.unmet.is_some()
    }
}

impl Display for Violation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.reason, self.detail)
    }
}

/// The fields that one check refuses, each with the container or the volume that has the field.
pub(super) struct Offenders<'a>(Vec<(Option<&'a str>, Field<'a>)>);

impl<'a> Offenders<'a> {
    /// An owner of `None` is the pod itself.
    pub fn new(fields: impl IntoIterator<Item = (Option<&'a str>, Field<'a>)>) -> Self {
        Self(fields.into_iter().collect())
    }

    /// `None` if the check passes.
    pub fn first(&self) -> Option<&Field<'a>> {
        self.fields().next()
    }

    pub fn fields(&self) -> impl Iterator<Item = &Field<'a>> {
        self.0.iter().map(|(_, field)| field)
    }

    /// The containers or volumes, in the pod's order.
    pub fn names(&self) -> Vec<&'a str> {
        self.0
            .iter()
            .filter_map(|(name, _)| *name)
            .dedup()
            .collect()
    }

    /// The fields' strings, sorted and without repeats.
    pub fn values(&self) -> Vec<&'a str> {
        let values = self.fields().filter_map(|field| field.node.as_str());
        values.sorted().dedup().collect()
    }

    /// `pod`, `container "a"`, or `pod and containers "a", "b"`.
    pub fn setters(&self) -> String {
        let has_pod = self.0.iter().any(|(name, _)| name.is_none());
        match (has_pod, &self.names()[..]) {
            (true, []) => "pod".to_owned(),
            (true, names) => format!("pod and {}", named("container", names)),
            (false, names) => named("container", names),
        }
    }

    /// The violation that reads `SETTERS must not WHAT`, if there is an offender.
    pub fn must_not(&self, reason: &'static str, what: &str) -> Option<Violation<'a>> {
        let field = self.first()?;
        let detail = format!("{} must not {what}", self.setters());
        Some(Violation::new(reason, field, detail))
    }
}

/// `"a", "b"`. The server escapes nothing.
pub(super) fn quoted(items: &[impl Display]) -> String {
    format!("\"{}\"", items.iter().join("\", \""))
}

/// `volume "a"`, or `volumes "a", "b"`.
pub(super) fn named(noun: &str, names: &[impl Display]) -> String {
    format!("{} {}", plural(noun, names.len()), quoted(names))
}

/// `container "a" uses`, or `containers "a", "b" use`.
pub(super) fn users(noun: &str, names: &[&str]) -> String {
    let verb = if names.len() == 1 { "uses" } else { "use" };
    format!("{} {verb}", named(noun, names))
}

pub(super) fn plural(noun: &str, count: usize) -> String {
    format!("{noun}{}", if count == 1 { "" } else { "s" })
}
