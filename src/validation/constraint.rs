//! The checks that recur in every kind, so that each of those can be one line:
//!
//! ```text
//! port.get("containerPort").require_nonzero().port_number();
//! port.get("protocol").one_of(PROTOCOLS);
//! ```
//!
//! Only those named `require` mind an unset field.

use std::collections::HashSet;
use std::hash::Hash;
use std::ops::RangeInclusive;

use itertools::Itertools;

use super::error::ErrorType;
use super::field::Field;
use super::format::{self, Format};

pub const PROTOCOLS: &[&str] = &["TCP", "UDP", "SCTP"];

/// Presence.
impl Field<'_> {
    /// For a string, a list or a map.
    pub fn require(self) -> Self {
        if self.is_empty() {
            self.required("");
        }
        self
    }

    /// For a pointer, which `0` or `{}` satisfies.
    pub fn require_set(self) -> Self {
        if !self.is_set() {
            self.required("");
        }
        self
    }

    pub fn require_nonzero(self) -> Self {
        if self.int() == Some(0) {
            self.invalid("must be greater than 0");
        }
        self.require_set().unless_zero()
    }

    /// For a pointer to a string, which has a default only if it is left out.
    pub fn not_blank(self) -> Self {
        if self.is_set() && self.text().is_empty() {
            self.invalid("must have a value, or be left out");
        }
        self
    }

    /// For a pointer.
    pub fn forbid(self, detail: &str) {
        if self.is_set() {
            self.forbidden(detail);
        }
    }

    /// For a string, a list or a map.
    pub fn forbid_content(self, detail: &str) {
        self.when(!self.is_empty()).forbid(detail);
    }

    /// This mapping must have one of the members of a union, and no more.
    pub fn exactly_one(self, members: &[(&str, Self)]) {
        if !at_most_one(members) {
            let names = members.iter().map(|(name, _)| format!("`{name}`"));
            let field = if self.is_empty() {
                self
            } else {
                self.extensible()
            };
            field.required(format!("must specify one of {}", names.format(", ")));
        } else if let Ok((name, only)) = members.iter().filter(|(_, it)| it.is_set()).exactly_one()
            && !only.is_checked()
        {
            self.by_default().required(format!(
                "`{name}` needs a feature gate in this version, and is dropped without it"
            ));
        }
    }

    /// Fields of this mapping with their names, as [`Self::exactly_one`] takes them.
    pub fn members<const N: usize>(self, names: [&'static str; N]) -> [(&'static str, Self); N] {
        names.map(|name| (name, self.get(name)))
    }
}

/// Forbids each member of a union after the first that is set. Returns whether any is set.
pub fn at_most_one(members: &[(&str, Field)]) -> bool {
    let mut present = members.iter().filter(|(_, field)| field.is_set());
    let Some((first, _)) = present.next() else {
        return false;
    };
    for (_, other) in present {
        other.forbidden(format!("may not be set together with `{first}`"));
    }
    true
}

/// Strings.
impl Field<'_> {
    pub fn format(self, format: Format) -> Self {
        let text = self.text();
        if !text.is_empty()
            && let Err(detail) = format(text)
        {
            self.invalid(detail);
        }
        self
    }

    /// Checks this field's key in a map.
    pub fn key_format(self, key: &str, format: Format) {
        if let Err(detail) = format(key) {
            self.invalid(detail).about_key(key);
        }
    }

    pub fn max_length(self, bytes: usize) -> Self {
        if self.text().len() > bytes {
            self.invalid(format!("must be no more than {bytes} characters"));
        }
        self
    }

    /// Checks an enum. Returns the value that was meant, which is `""` if the field is empty, or
    /// `None` if nothing can be said about the fields that depend on it.
    pub fn one_of(self, values: &[&'static str]) -> Option<&'static str> {
        let text = self.text();
        if text.is_empty() {
            return Some("");
        }
        let meant = values
            .iter()
            .find(|it| it.eq_ignore_ascii_case(text))
            .copied();
        if meant != Some(text) {
            let listed = values.iter().map(|it| format!("{it:?}")).format(", ");
            let field = if meant.is_some() {
                self
            } else {
                self.extensible()
            };
            let detail = format!("supported values: {listed}");
            field
                .report(ErrorType::NotSupported, detail)
                .intended(meant);
        }
        meant
    }

    /// The name of a Service, which may start with a digit from Kubernetes 1.36.
    pub fn service_name(self) {
        match format::dns_label(self.text()) {
            Ok(()) => self.relaxed_in(34..36).format(format::dns_1035_label),
            Err(_) if self.is_since(36) => self.format(format::dns_label),
            Err(_) => self.format(format::dns_1035_label),
        };
    }
}

/// Numbers.
impl Field<'_> {
    pub fn in_range(self, range: RangeInclusive<i64>) -> Self {
        if self.int().is_some_and(|it| !range.contains(&it)) {
            let (min, max) = range.into_inner();
            self.invalid(format!("must be between {min} and {max}, inclusive"));
        }
        self
    }

    pub fn at_least(self, min: i64) -> Self {
        if self.int().is_some_and(|it| it < min) {
            self.invalid(format!("must be greater than or equal to {min}"));
        }
        self
    }

    pub fn port_number(self) -> Self {
        self.in_range(1..=65535)
    }

    /// Checked only if it is not 0, which stands for an unset integer.
    pub fn unless_zero(self) -> Self {
        self.when(!self.is_zero())
    }

    /// An int-or-string that is a port's number or name.
    pub fn port_or_name(self) {
        if !self.is_string() {
            self.port_number();
        } else if let Err(detail) = format::port_name(self.text()) {
            let number = self.int().filter(|it| (1..=65535).contains(it));
            let detail = number.map_or(detail, |_| "a port's number must not be in quotes");
            self.invalid(detail).intended(number);
        }
    }

    /// An int-or-string such as `1` or `25%`. Returns its number.
    pub fn count_or_percent(self) -> Option<i64> {
        if !self.is_string() {
            return self.at_least(0).int();
        }
        let percent = self.percent();
        if percent.is_none() {
            let count = self.int().filter(|it| (0..=i32::MAX.into()).contains(it));
            let detail = "must be a percentage such as \"25%\", or a number without quotes";
            self.invalid(detail).intended(count);
        }
        percent.or(self.int())
    }

    /// Like [`Self::count_or_percent`], for a part of the pods.
    pub fn count_or_share(self) -> Option<i64> {
        if self.percent().is_some_and(|it| it > 100) {
            self.invalid("must not be greater than 100%");
        }
        self.count_or_percent()
    }

    fn percent(self) -> Option<i64> {
        let digits = self.text().strip_suffix('%')?;
        let is_number = !digits.is_empty() && digits.bytes().all(|it| it.is_ascii_digit());
        is_number.then(|| digits.parse().unwrap_or(i64::MAX))
    }

    pub fn max_items(self, max: usize) -> Self {
        if self.count() > max {
            self.report(ErrorType::TooMany, format!("must have at most {max} items"));
        }
        self
    }
}

/// Reports each string that repeats an earlier one. Empty ones are left to [`Field::require`].
pub fn unique<'a>(fields: impl IntoIterator<Item = Field<'a>>) {
    let key = |field: Field<'a>| (!field.is_empty()).then(|| (field, field.text()));
    unique_by(fields.into_iter().filter_map(key), "");
}

/// Reports each field whose key repeats an earlier one.
pub fn unique_by<'a, K: Eq + Hash>(keyed: impl IntoIterator<Item = (Field<'a>, K)>, detail: &str) {
    let mut seen = HashSet::new();
    for (field, key) in keyed {
        if !seen.insert(key) {
            field.report(ErrorType::Duplicate, detail);
        }
    }
}

/// A port's `protocol`, with its default.
pub fn protocol_of(port: Field<'_>) -> &str {
    match port.get("protocol").text() {
        "" => "TCP",
        protocol => protocol,
    }
}
