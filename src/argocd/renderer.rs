//! What renders a folder.

use super::application::{Application, BLOCKS, HelmValues};
use super::block;
use super::directory::DirectoryBlock;
use super::error::Error;
use super::helm::HelmBlock;
use super::kustomize::KustomizeBlock;
use super::reading::each_root;
use crate::kustomize::KUSTOMIZATION_NAMES;

/// What turns a folder into manifests, with the Application's options for it.
#[derive(Debug)]
pub enum Renderer {
    Kustomize(KustomizeBlock),
    Helm(HelmBlock),
    /// Nothing: the folder's files are the manifests.
    Directory(DirectoryBlock),
}

impl Renderer {
    /// As in Argo CD, a block decides, and else the files that the folder `has`.
    pub fn choose(application: &Application, has: impl Fn(&str) -> bool) -> Result<Self, Error> {
        let (name, yaml) = match &application.block {
            Some((name, yaml)) => (name.as_str(), yaml.as_str()),
            None if KUSTOMIZATION_NAMES.into_iter().any(&has) => ("kustomize", ""),
            None if has("Chart.yaml") => ("helm", ""),
            None => ("directory", ""),
        };
        match name {
            "helm" => block::parse(name, yaml).map(Self::Helm),
            _ if application.helm != HelmValues::default() => Err(Error::NotAChart),
            "kustomize" => block::parse(name, yaml).map(Self::Kustomize),
            _ => block::parse(name, yaml).map(Self::Directory),
        }
    }
}

/// Argo CD merges two files of the folder into the Application, and refuses a native block beside
/// `plugin`. A trial by hand has to fail too. `read` gives a file's content, if it is there.
pub fn refuse_native_overrides(
    application: &Application,
    read: impl Fn(&str) -> Option<Vec<u8>>,
) -> Result<(), Error> {
    let own = format!(".argocd-source-{}.yaml", application.qualified_name());
    let mut overrides = Vec::new();
    for name in [".argocd-source.yaml", &own] {
        each_root(name, &read(name).unwrap_or_default(), |root| {
            overrides.push((name, root.to_value()));
            Ok(())
        })?;
    }
    for block in BLOCKS {
        let last_word = overrides
            .iter()
            .rev()
            .find_map(|(name, fields)| Some((*name, fields.get(block)?)));
        if let Some((name, _)) = last_word.filter(|(_, value)| !value.is_null()) {
            let problem = format!(
                "beside a plugin, Argo CD refuses `{block}` with \"multiple application sources \
                 defined\"; move it to the parameter of that name"
            );
            return Err(Error::at(name, problem));
        }
    }
    Ok(())
}
