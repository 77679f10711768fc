//! What Argo CD tells a plugin, all of it through the environment.

use std::collections::HashSet;
use std::path::{Component, Path};

use serde::Deserialize;
use serde_json::Value;

use super::cluster::Cluster;
use super::error::Error;
use super::variables::Variables;
use crate::settings::{Layer, SETTINGS};
use crate::suggest;

/// The parameters that hold the block of the same name.
pub(super) const BLOCKS: [&str; 3] = ["helm", "kustomize", "directory"];
const HELM_VALUES_FILES: &str = "helmValuesFiles";
const HELM_VALUES: &str = "helmValues";

/// The plugin server unpacks what it is sent in a fresh folder in this one.
const WORK_FOLDER: &str = "_cmp_server";

/// An Application and its destination.
#[derive(Debug, Default)]
pub struct Application {
    pub(super) variables: Variables,
    pub(super) cluster: Cluster,
    /// The name and the YAML of the parameter that chooses the renderer.
    pub(super) block: Option<(String, String)>,
    pub helm: HelmValues,
    /// The parameters that are settings.
    pub parameters: Layer,
}

/// `helmValuesFiles` and `helmValues`, in which nothing is substituted or expanded.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct HelmValues {
    /// Paths as the Application gives them, which may lead anywhere.
    pub files: Vec<String>,
    /// YAML that wins over the files.
    pub inline: Option<String>,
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
    pub fn new(variable: impl Fn(&str) -> Option<String>) -> Result<Self, Error> {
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

        let json = variable("ARGOCD_APP_PARAMETERS");
        let parameters: Option<Vec<Parameter>> =
            serde_json::from_str(json.as_deref().unwrap_or("null")).map_err(Error::Parameters)?;
        let mut seen = HashSet::new();
        for parameter in parameters.into_iter().flatten() {
            let is_repeated = !seen.insert(parameter.name.clone());
            application.take(parameter, is_repeated)?;
        }
        Ok(application)
    }

    fn take(&mut self, parameter: Parameter, is_repeated: bool) -> Result<(), Error> {
        let Parameter {
            name,
            string,
            array,
            map,
        } = parameter;
        let refuse = |problem: &str| Error::at(format!("parameter {name}"), problem);

        let names = SETTINGS
            .iter()
            .map(|it| it.name)
            .chain(BLOCKS)
            .chain([HELM_VALUES_FILES, HELM_VALUES]);
        if !names.clone().any(|known| known == name) {
            let offered = names.filter(|name| *name != "mode");
            return Err(Error::UnknownParameter(suggest::unknown(
                "name", &name, offered,
            )));
        }
        let mut values = [string, array, map].into_iter().flatten();
        let value = values.next().unwrap_or_default();
        if is_repeated || values.next().is_some() {
            return Err(refuse(
                "it is given twice; keep one `string` or one `array`",
            ));
        }

        let is_block = BLOCKS.contains(&name.as_str());
        match (name.as_str(), value) {
            // The UI leaves a field that was cleared as an empty string.
            (_, value) if value.is_null() || value == "" => {}
            (_, Value::String(yaml)) if is_block => {
                if let Some((other, _)) = self.block.replace((name.clone(), yaml)) {
                    return Err(refuse(&format!(
                        "`{other}` is given too, and an Application has one renderer; remove one"
                    )));
                }
            }
            (HELM_VALUES, Value::String(yaml)) => self.helm.inline = Some(yaml),
            (name, _) if is_block || name == HELM_VALUES => {
                return Err(refuse("give the YAML as a `string`"));
            }
            (HELM_VALUES_FILES, Value::String(list)) => {
                self.helm.files = list.split(',').map(|it| it.trim().to_owned()).collect();
            }
            (HELM_VALUES_FILES, list) => {
                self.helm.files = serde_json::from_value(list)
                    .map_err(|_| refuse("give the paths as an `array`"))?;
            }
            (_, value) => self
                .parameters
                .set("the Application's parameters", &name, value),
        }
        self.helm.files.retain(|name| !name.is_empty());
        Ok(())
    }

    /// The settings that follow from what Argo CD reports. Any config wins over them.
    pub fn reported(&self) -> Layer {
        self.cluster.settings()
    }

    /// Outside Argo CD's own namespace it is `namespace_name`.
    pub(super) fn qualified_name(&self) -> &str {
        self.variables.get("ARGOCD_APP_NAME").unwrap_or_default()
    }

    /// The path of the Application's folder in its repository, or `None` in a run by hand.
    ///
    /// It is empty for a chart from a Helm repository, and the plugin server may then leave it unset.
    pub fn source_path(&self) -> Option<&Path> {
        let revision = self.variables.get("ARGOCD_APP_REVISION");
        let path = self.variables.get("ARGOCD_APP_SOURCE_PATH");
        path.or(revision.and(Some(""))).map(Path::new)
    }

    /// The root of what Argo CD sent, from the real path of the Application's folder.
    ///
    /// Argo CD does not name it. When it sends only a part of the repository, the folder no longer
    /// ends in the source path. With no other sign, the folder is all that is known to be inside.
    pub fn repository<'a>(&self, folder: &'a Path) -> Option<&'a Path> {
        let is_unpacked = |it: &&Path| it.parent().is_some_and(|it| it.ends_with(WORK_FOLDER));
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
            let found = application.repository(folder);
            assert_eq!(found, Some(Path::new(root)), "{source_path}");
        }
        let chart = with("ARGOCD_APP_REVISION", "1.2.3");
        assert_eq!(chart.repository(folder), Some(folder));
    }

    #[test]
    fn a_part_of_a_repository_ends_at_the_plugin_servers_folder() {
        let application = with("ARGOCD_APP_SOURCE_PATH", "shop/_cmp_server/prod");
        let folder = Path::new("/tmp/_cmp_server/5f0c/_cmp_server/prod");
        let root = Path::new("/tmp/_cmp_server/5f0c");
        assert_eq!(application.repository(folder), Some(root));
    }
}
