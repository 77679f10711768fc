//! Reads the Argo CD Application that is to be rendered.
//!
//! A plugin never sees the Application object. Argo CD describes it in environment variables, and
//! passes `spec.source.plugin.parameters` as JSON:
//!
//! ```text
//! ARGOCD_APP_NAME=widget
//! KUBE_VERSION=1.34.0
//! ARGOCD_APP_PARAMETERS=[{"name": "platform", "string": "openshift"}]
//! ```
//!
//! A parameter is a krm-mend setting, a renderer's options (`helm`, `kustomize` or `directory`), or
//! Helm values (`helmValues` and `helmValuesFiles`).

use std::collections::HashSet;
use std::path::{Component, Path};

use anyhow::{Result, anyhow, bail};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use super::cluster::Cluster;
use crate::render::argocd_options::without_value;
use crate::render::repository::Repository;
use crate::render::variables::Variables;
use crate::settings::{Layer, SETTINGS};
use crate::suggest;

/// The name of the optional `Mend` config in an Application's folder.
pub const CONFIG_FILE: &str = "krm-mend.yaml";

/// The parameters that hold a renderer's options, each named after its field in `spec.source`.
pub const BLOCKS: [&str; 3] = ["helm", "kustomize", "directory"];
const HELM_VALUES_FILES: &str = "helmValuesFiles";
const HELM_VALUES: &str = "helmValues";

/// Argo CD's plugin server unpacks each repository in a new subfolder of a folder with this name.
const CMP_SERVER_FOLDER: &str = "_cmp_server";

/// Everything that a renderer needs to know.
#[derive(Debug)]
pub struct RenderRequest {
    pub application: Application,
    pub repository: Repository,
    pub admin_flags: AdminFlags,
}

/// An Application and its destination cluster.
#[derive(Debug, Default)]
pub struct Application {
    pub variables: Variables,
    pub cluster: Cluster,
    /// The name and the YAML text of the one parameter in [`BLOCKS`] that is set.
    pub block: Option<(String, String)>,
    pub helm_values: HelmValues,
    /// The parameters that are krm-mend settings, such as `platform`.
    pub settings: Layer,
}

/// The parameters `helmValuesFiles` and `helmValues`. Unlike the fields of the `helm` parameter,
/// they get neither variable substitution nor glob expansion.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct HelmValues {
    /// Paths as written, not yet checked to be inside the repository.
    pub files: Vec<String>,
    /// YAML that overrides the values in `files`.
    pub inline: Option<String>,
}

/// The flags that let a repository run programs or download files. Only the sidecar's administrator
/// can set them, in the plugin's command; no parameter can.
#[derive(Clone, Copy, Debug)]
pub struct AdminFlags {
    pub enable_exec: bool,
    pub enable_helm: bool,
    pub fetch_dependencies: bool,
}

#[derive(Deserialize)]
struct Parameter {
    name: String,
    string: Option<Value>,
    array: Option<Value>,
    map: Option<Value>,
}

impl Application {
    /// `variable` returns the value of an environment variable.
    pub fn new(variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let variables = Variables::new(&variable);
        let variable = |name| variable(name).filter(|value| !value.is_empty());
        let apis = variable("KUBE_API_VERSIONS").unwrap_or_default();
        let mut application = Self {
            variables,
            cluster: Cluster {
                version: variable("KUBE_VERSION"),
                apis: apis.split_terminator(',').map(Into::into).collect(),
            },
            ..Self::default()
        };

        let json = variable("ARGOCD_APP_PARAMETERS").unwrap_or("null".into());
        let parameters: Option<Vec<Parameter>> = serde_json::from_str(&json).map_err(|error| {
            anyhow!(
                "cannot read ARGOCD_APP_PARAMETERS: {}. Set the variable to a JSON list of \
                 parameters, each with a `name` and a `string` or an `array`.",
                without_value(&error)
            )
        })?;
        let mut seen = HashSet::new();
        for parameter in parameters.into_iter().flatten() {
            let name = parameter.name;
            require_known(&name)?;
            let values = [parameter.string, parameter.array, parameter.map];
            let mut values = values.into_iter().flatten();
            let value = values.next().unwrap_or_default();
            if !seen.insert(name.clone()) || values.next().is_some() {
                bail!(
                    "parameter {name} is set twice. List the parameter once, with one `string` or \
                     one `array`."
                );
            }
            application.set_parameter(&name, value)?;
        }
        Ok(application)
    }

    fn set_parameter(&mut self, name: &str, value: Value) -> Result<()> {
        let is_block = BLOCKS.contains(&name);
        match (name, value) {
            // Argo CD's UI saves a cleared field as an empty string.
            (_, value) if value.is_null() || value == "" => {}
            (_, Value::String(yaml)) if is_block => {
                if let Some((other, _)) = self.block.replace((name.to_owned(), yaml)) {
                    bail!(
                        "parameters `{other}` and `{name}` are both set, but an Application has \
                         only one renderer. Remove one of the two."
                    );
                }
            }
            (HELM_VALUES, Value::String(yaml)) => self.helm_values.inline = Some(yaml),
            _ if is_block || name == HELM_VALUES => {
                bail!(
                    "parameter {name} must be YAML text in a `string`, not an `array` or a `map`."
                );
            }
            (HELM_VALUES_FILES, Value::String(list)) => {
                self.helm_values.files = list.split(',').map(|it| it.trim().to_owned()).collect();
            }
            (HELM_VALUES_FILES, list) => {
                self.helm_values.files = serde_json::from_value(list)
                    .map_err(|_| anyhow!("parameter {name} must be an `array` of paths."))?;
            }
            (_, value) => self
                .settings
                .set("the Application's parameters", name, value),
        }
        self.helm_values.files.retain(|name| !name.is_empty());
        Ok(())
    }

    /// The Application's name, or `NAMESPACE_NAME` if it is outside Argo CD's own namespace.
    pub fn qualified_name(&self) -> &str {
        self.variables.get("ARGOCD_APP_NAME").unwrap_or_default()
    }

    /// The Application's `spec.source.path`, or `None` if a person runs the command without Argo
    /// CD.
    ///
    /// The path is empty for a chart from a Helm repository, and the plugin server may then leave
    /// its variable unset. `ARGOCD_APP_REVISION` still shows that Argo CD is the caller.
    fn source_path(&self) -> Option<&Path> {
        let revision = self.variables.get("ARGOCD_APP_REVISION");
        let path = self.variables.get("ARGOCD_APP_SOURCE_PATH");
        path.or(revision.and(Some(""))).map(Path::new)
    }

    /// The repository around `folder`, which is the canonical path of the Application's folder.
    ///
    /// Without Argo CD the root is the Git work tree, or else the root of the file system.
    pub fn repository(&self, folder: &Path) -> Repository {
        let work_tree = || folder.ancestors().find(|it| it.join(".git").exists());
        let root = self.repository_root(folder).or_else(work_tree);
        let below_root = root.and_then(|it| folder.strip_prefix(it).ok());
        let source_path = self.source_path().or(below_root);
        let steps = source_path.into_iter().flat_map(Path::components);
        Repository {
            folder: folder.to_owned(),
            root: root.or(folder.ancestors().last()).unwrap_or(folder).into(),
            source_path: steps.filter(|it| *it != Component::CurDir).collect(),
        }
    }

    /// The root of the files that Argo CD sent, which no variable names.
    ///
    /// Usually `folder` ends in the source path: `/tmp/x/teams/shop` and `teams/shop` give
    /// `/tmp/x`. With `manifest-generate-paths`, Argo CD sends only a part of the repository, and
    /// the root is the folder that the plugin server unpacked. If neither applies, only `folder` is
    /// known to be inside the repository.
    fn repository_root<'a>(&self, folder: &'a Path) -> Option<&'a Path> {
        let is_unpacked = |path: &&Path| {
            path.parent()
                .is_some_and(|it| it.ends_with(CMP_SERVER_FOLDER))
        };
        let unpacked = folder.ancestors().filter(is_unpacked).last();
        let Some(source_path) = self.source_path() else {
            return unpacked;
        };
        let steps = source_path.components().rev();
        let whole = steps
            .filter(|step| *step != Component::CurDir)
            .try_fold(folder, |below, step| {
                below.parent().filter(|_| below.ends_with(step))
            });
        whole.or(unpacked).or(Some(folder))
    }
}

fn require_known(name: &str) -> Result<()> {
    let settings = SETTINGS.iter().map(|it| it.name);
    let names = settings
        .chain(BLOCKS)
        .chain([HELM_VALUES_FILES, HELM_VALUES]);
    if !names.clone().contains(&name) {
        let problem = suggest::unknown("name", name, names.filter(|it| *it != "mode"));
        bail!("the Application's parameters: {problem}");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(name: &str, value: &str) -> Application {
        Application::new(|asked| (asked == name).then(|| value.to_owned())).unwrap()
    }

    #[test]
    fn the_repository_is_never_taken_to_be_larger_than_it_is() {
        let folder = Path::new("/tmp/clone/teams/shop");
        for (source_path, root) in [
            ("teams/shop", "/tmp/clone"),
            ("./teams//shop/", "/tmp/clone"),
            (".", "/tmp/clone/teams/shop"),
            ("", "/tmp/clone/teams/shop"),
            ("all/teams/shop", "/tmp/clone/teams/shop"),
            ("teams/other/../shop", "/tmp/clone/teams/shop"),
            ("/tmp/clone/teams/shop", "/tmp/clone/teams/shop"),
        ] {
            let application = with("ARGOCD_APP_SOURCE_PATH", source_path);
            let found = application.repository_root(folder);
            assert_eq!(found, Some(Path::new(root)), "{source_path}");
        }
        let chart = with("ARGOCD_APP_REVISION", "1.2.3");
        assert_eq!(chart.repository_root(folder), Some(folder));
    }

    #[test]
    fn a_part_of_a_repository_ends_at_the_plugin_servers_folder() {
        let application = with("ARGOCD_APP_SOURCE_PATH", "shop/_cmp_server/prod");
        let folder = Path::new("/tmp/_cmp_server/5f0c/_cmp_server/prod");
        let root = Path::new("/tmp/_cmp_server/5f0c");
        assert_eq!(application.repository_root(folder), Some(root));
    }
}
