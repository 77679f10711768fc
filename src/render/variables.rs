//! Substitutes Argo CD's build environment variables into an Application's fields.
//!
//! Argo CD expands a value such as `env/$ARGOCD_APP_NAME.yaml` before it runs Helm or kustomize,
//! but passes a plugin's parameters on unchanged. So the plugin expands them, by the same rules.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// The only variables that are substituted, so that an Application cannot read the rest of the
/// sidecar's environment.
const NAMES: [&str; 9] = [
    "ARGOCD_APP_NAME",
    "ARGOCD_APP_NAMESPACE",
    "ARGOCD_APP_PROJECT_NAME",
    "ARGOCD_APP_REVISION",
    "ARGOCD_APP_REVISION_SHORT",
    "ARGOCD_APP_REVISION_SHORT_8",
    "ARGOCD_APP_SOURCE_PATH",
    "ARGOCD_APP_SOURCE_REPO_URL",
    "ARGOCD_APP_SOURCE_TARGET_REVISION",
];

/// Matches what Go's `os.Expand` treats as a variable: `$NAME`, `${NAME}`, and even an unclosed
/// `${`.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$(?:\{([^}]*)\}|\{|([*#$@!?0-9-]|[A-Za-z0-9_]+))").expect("the pattern is valid")
});

/// The values of the variables in [`NAMES`] that are set.
#[derive(Debug, Default)]
pub struct Variables(HashMap<&'static str, String>);

impl Variables {
    pub fn new(variable: impl Fn(&str) -> Option<String>) -> Self {
        let set = NAMES
            .into_iter()
            .filter_map(|name| Some((name, variable(name)?)));
        Self(set.collect())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// Substitutes the variables in `text`. `$$` becomes `$`, and an unknown variable is removed.
    pub fn expand(&self, text: &str) -> String {
        let value = |found: &Captures| match found.get(1).or(found.get(2)).map(|it| it.as_str()) {
            Some("$") => "$",
            name => name.and_then(|it| self.get(it)).unwrap_or_default(),
        };
        REFERENCE.replace_all(text, value).into_owned()
    }
}

/// Returns `$values` for `$values/prod.yaml`. In an Application with several `sources`, that prefix
/// is not a variable but the `ref` of another source.
pub fn other_source(path: &str) -> Option<&str> {
    let (first, _) = path.split_once('/')?;
    let name = first.strip_prefix('$')?;
    let is_name = |it: char| it.is_ascii_alphanumeric() || matches!(it, '_' | '-');
    let is_variable = name.split('-').next().is_some_and(|it| NAMES.contains(&it));
    (name.chars().all(is_name) && !is_variable).then_some(first)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn substitutes_as_go_does() {
        let variables = Variables::new(|_| Some("x".to_owned()));
        for (text, expanded) in [
            ("$ARGOCD_APP_NAME-${ARGOCD_APP_NAME}y", "x-xy"),
            ("$ARGOCD_APP_NAMEy $PATH ${KUBE_VERSION}", "  "),
            ("$$ARGOCD_APP_NAME ${$}", "$ARGOCD_APP_NAME $"),
            ("$2a$10$abc", "a0"),
            ("$ $. $é 5$", "$ $. $é 5$"),
            ("a${}b${c", "abc"),
        ] {
            assert_eq!(variables.expand(text), expanded, "{text}");
        }
    }

    #[test]
    fn a_variable_is_not_another_source() {
        assert_eq!(other_source("$my-values/a.yaml"), Some("$my-values"));
        for path in [
            "$ARGOCD_APP_NAME/a.yaml",
            "$ARGOCD_APP_NAME-eu/a.yaml",
            "${values}/a.yaml",
            "a/$values/b.yaml",
        ] {
            assert_eq!(other_source(path), None, "{path}");
        }
    }
}
