//! Builds the `helm template` command for one release of a chart.
//!
//! For example, a release named `web` that skips tests gives
//! `helm template --include-crds --skip-tests -- web .`, to be run in the chart's folder.

use std::path::PathBuf;

use anyhow::{Context, Result};
use indexmap::IndexMap;

use super::workspace::{Invocation, Tool};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Release {
    pub name: String,
    pub namespace: Option<String>,
    /// The names and values for `--set`, in Helm's syntax.
    pub set: IndexMap<String, String>,
    /// The same for `--set-string`.
    pub set_string: IndexMap<String, String>,
    pub skip_crds: bool,
    pub skip_schema_validation: bool,
    pub skip_tests: bool,
}

impl Release {
    /// `cluster_flags` are `--kube-version` and `--api-versions`. A later entry of `value_files`
    /// overrides an earlier one, and `set_files` maps a value's name to its file. Files are absolute
    /// paths or URLs.
    pub fn template(
        &self,
        cluster_flags: Vec<String>,
        value_files: &[String],
        set_files: &IndexMap<&str, String>,
    ) -> Invocation {
        let mut words = vec!["template".to_owned()];
        words.extend(self.namespace.iter().map(|it| format!("--namespace={it}")));
        words.extend(cluster_flags);
        for (flag, values) in [("--set", &self.set), ("--set-string", &self.set_string)] {
            for (name, value) in values {
                words.push(format!("{flag}={name}={value}"));
            }
        }
        for (name, file) in set_files {
            let file = file.replace('\\', r"\\").replace(',', r"\,");
            words.push(format!("--set-file={name}={file}"));
        }
        // Helm parses `--values` as CSV, so an unquoted comma in a file's name would start a second
        // path.
        for file in value_files {
            words.push(format!("--values=\"{}\"", file.replace('"', "\"\"")));
        }
        for (is_on, flag) in [
            (!self.skip_crds, "--include-crds"),
            (self.skip_schema_validation, "--skip-schema-validation"),
            (self.skip_tests, "--skip-tests"),
        ] {
            words.extend(is_on.then(|| flag.to_owned()));
        }
        Tool::Helm.invoke(words, [&self.name, "."], "Correct the chart or its values.")
    }
}

/// Whether Helm reads `name` as the name of one value. In `--set-file=NAME=PATH`, these characters
/// would let NAME bring in a path of its own.
pub fn is_value_name(name: &str) -> bool {
    !name.contains(['=', ',']) && !name.ends_with('\\')
}

pub fn path_argument(path: PathBuf) -> Result<String> {
    let text = path.into_os_string().into_string().ok();
    text.context("the path of a values file is not valid UTF-8. Rename the file or its folder.")
}

/// For each document that Helm marks with `# Source: CHART/FILE`, the number of its `---` line and
/// `CHART/FILE`. In a `crds/` file with several documents, only the first is marked.
pub fn template_starts(rendered: &str) -> Vec<(usize, &str)> {
    let pairs = rendered.lines().zip(rendered.lines().skip(1));
    let named = pairs.enumerate().filter_map(|(index, (line, next))| {
        let template = next.strip_prefix("# Source: ")?;
        (line == "---").then_some((index + 1, template))
    });
    named.collect()
}

/// The template that printed a line, from the result of [`template_starts`].
pub fn template_at<'a>(starts: &[(usize, &'a str)], line: usize) -> Option<&'a str> {
    let above = &starts[..starts.partition_point(|(start, _)| *start <= line)];
    above.last().map(|(_, template)| *template)
}

/// Whether a file such as `web/charts/db/crds/a.yaml` is in the `crds/` of a chart or a subchart.
/// Early releases of Helm 3 leave out the name of the top chart.
pub fn is_crd_file(template: &str) -> bool {
    let mut folders = template.split('/').skip(1).step_by(2);
    folders.find(|it| *it != "charts") == Some("crds")
        || template
            .strip_prefix("crds/")
            .is_some_and(|it| !it.starts_with("templates/"))
}
