//! Argo CD's build environment, and how it is substituted into an Application's fields.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// No other variable is substituted, so an Application cannot read the sidecar's environment.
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

/// What Go's `os.Expand` takes for a reference, a `${` that is never closed included.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$(?:\{([^}]*)\}|\{|([*#$@!?0-9-]|[A-Za-z0-9_]+))").expect("the pattern is valid")
});

/// Those of the build environment that are set.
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

    /// `$$` is a dollar, and an unknown name is nothing.
    pub fn expand(&self, text: &str) -> String {
        let value = |found: &Captures| match found.get(1).or(found.get(2)).map(|it| it.as_str()) {
            Some("$") => "$",
            name => name.and_then(|it| self.get(it)).unwrap_or_default(),
        };
        REFERENCE.replace_all(text, value).into_owned()
    }
}

/// The `$values` of `$values/prod.yaml`, which names another source of the Application.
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
