//! Parses settings against the names of the rules, which `skip` and `reportOnly` may select.

use crate::error::Error;
use crate::rules::RULES;
use crate::settings::{Layer, Settings};

/// Stands in for a rule's name in findings about the input as a whole.
pub(super) const INPUT: &str = "input";

/// The names that a selector or the skip annotation may use.
pub(super) fn rule_names() -> Vec<&'static str> {
    RULES.iter().map(|rule| rule.name).chain([INPUT]).collect()
}

/// Reads the layers in order. A later layer overrides the earlier ones.
pub fn resolve_settings(layers: impl IntoIterator<Item = Layer>) -> Result<Settings, Error> {
    Ok(Settings::default().with_layers(layers, &rule_names())?)
}

/// The settings with some overrides, each a name and a value.
pub fn amend_settings(
    settings: &Settings,
    overrides: &[(&str, String)],
) -> Result<Settings, Error> {
    let mut layer = Layer::default();
    for (name, value) in overrides {
        layer.set("settings", name, value.as_str());
    }
    Ok(settings.clone().with_layers([layer], &rule_names())?)
}
