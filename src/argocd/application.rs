//! What Argo CD tells a plugin, all of it through the environment.

use std::collections::HashSet;
use std::path::{Component, Path};

use anyhow::{Result, anyhow, bail};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use super::cluster::Cluster;
use super::repository::Repository;
use super::variables::Variables;
use crate::settings::{Layer, SETTINGS};
use crate::suggest;

/// The config in an Application's folder.
pub const CONFIG_FILE: &str = "krm-mend.yaml";

/// The parameters that hold the block of the same name.
pub const BLOCKS: [&str; 3] = ["helm", "kustomize", "directory"];
const HELM_VALUES_FILES: &str = "helmValuesFiles";
const HELM_VALUES: &str = "helmValues";

/// The plugin server unpacks what it is sent in a fresh folder in this one.
const CMP_SERVER_FOLDER: &str = "_cmp_server";

/// What is to be rendered, and what the renderer may do.
#[derive(Debug)]
pub struct RenderRequest {
    pub application: Application,
    pub repository: Repository,
    pub admin_flags: AdminFlags,
}

/// An Application and its destination.
#[derive(Debug, Default)]
pub struct Application {
    pub variables: Variables,
    pub cluster: Cluster,
    /// The name and the YAML of the parameter that chooses the renderer.
    pub block: Option<(String, String)>,
    pub helm_values: HelmValues,
    /// The parameters that are settings.
    pub settings: Layer,
}

/// `helmValuesFiles` and `helmValues`, in which nothing is substituted or expanded.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct HelmValues {
    /// Paths as the Application gives them, which may lead anywhere.
    pub files: Vec<String>,
    /// YAML that wins over the files.
    pub inline: Option<String>,
}

/// What only the administrator's command line may allow.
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
    /// `variable` looks up one variable of the environment.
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
                "ARGOCD_APP_PARAMETERS: {error}; expected a JSON list of {{name, string or array}}"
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
                bail!("parameter {name}: it is given twice; keep one `string` or one `array`");
            }
            application.set_parameter(&name, value)?;
        }
        Ok(application)
    }

    fn set_parameter(&mut self, name: &str, value: Value) -> Result<()> {
        let is_block = BLOCKS.contains(&name);
        match (name, value) {
            // The UI leaves a field that was cleared as an empty string.
            (_, value) if value.is_null() || value == "" => {}
            (_, Value::String(yaml)) if is_block => {
                if let Some((other, _)) = self.block.replace((name.to_owned(), yaml)) {
                    bail!(
                        "parameter {name}: `{other}` is given too, and an Application has one renderer; remove one"
                    );
                }
            }
            (HELM_VALUES, Value::String(yaml)) => self.helm_values.inline = Some(yaml),
            _ if is_block || name == HELM_VALUES => {
                bail!("parameter {name}: give the YAML as a `string`");
            }
            (HELM_VALUES_FILES, Value::String(list)) => {
                self.helm_values.files = list.split(',').map(|it| it.trim().to_owned()).collect();
            }
            (HELM_VALUES_FILES, list) => {
                self.helm_values.files = serde_json::from_value(list)
                    .map_err(|_| anyhow!("parameter {name}: give the paths as an `array`"))?;
            }
            (_, value) => self
                .settings
                .set("the Application's parameters", name, value),
        }
        self.helm_values.files.retain(|name| !name.is_empty());
        Ok(())
    }

    /// Outside Argo CD's own namespace it is `namespace_name`.
    pub fn qualified_name(&self) -> &str {
        self.variables.get("ARGOCD_APP_NAME").unwrap_or_default()
    }

    /// The path of the Application's folder in its repository, or `None` in a run by hand.
    ///
    /// It is empty for a chart from a Helm repository, and the plugin server may then leave it unset.
    fn source_path(&self) -> Option<&Path> {
        let revision = self.variables.get("ARGOCD_APP_REVISION");
        let path = self.variables.get("ARGOCD_APP_SOURCE_PATH");
        path.or(revision.and(Some(""))).map(Path::new)
    }

    /// In a run by hand it is the Git work tree, and outside one there is nothing to keep to.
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

    /// The root of what Argo CD sent, from the real path of the Application's folder.
    ///
    /// Argo CD does not name it. When it sends only a part of the repository, the folder no longer
    /// ends in the source path. With no other sign, the folder is all that is known to be inside.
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
