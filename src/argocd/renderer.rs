//! What renders a folder.

use anyhow::{Result, bail};

use super::application::{Application, BLOCKS, HelmValues, RenderRequest};
use super::go_yaml::for_each_document;
use super::manifests::Manifests::{self, Directory, Rendered};
use super::repository::Repository;
use super::{block, directory, helm, kustomize};
use crate::kustomize::KUSTOMIZATION_NAMES;
use crate::system::io::error_at;

/// As in Argo CD, a block decides, and else the files that the folder has.
pub fn render(request: &RenderRequest) -> Result<Manifests> {
    let (application, repository) = (&request.application, &request.repository);
    refuse_native_overrides(application, repository)?;
    let has_file = |name| repository.has_file(name);
    let (name, yaml) = match &application.block {
        Some((name, yaml)) => (name.as_str(), yaml.as_str()),
        None if KUSTOMIZATION_NAMES.into_iter().any(has_file) => ("kustomize", ""),
        None if has_file("Chart.yaml") => ("helm", ""),
        None => ("directory", ""),
    };
    match name {
        "helm" => helm::render(&block::parse(name, yaml)?, request).map(Rendered),
        _ if application.helm_values != HelmValues::default() => bail!(
            "helmValues and helmValuesFiles need a folder with a Chart.yaml and no kustomization; \
             remove them, or change the Application's path"
        ),
        "kustomize" => kustomize::render(&block::parse(name, yaml)?, request).map(Rendered),
        _ => directory::read(&block::parse(name, yaml)?, repository).map(Directory),
    }
}

/// Argo CD merges two files of the folder into the Application, and refuses a native block beside
/// `plugin`. A trial by hand has to fail too. `read` gives a file's content, if it is there.
fn refuse_native_overrides(application: &Application, repository: &Repository) -> Result<()> {
    let own = format!(".argocd-source-{}.yaml", application.qualified_name());
    let mut overrides = Vec::new();
    for name in [".argocd-source.yaml", &own] {
        for_each_document(name, &repository.read(name).unwrap_or_default(), |root| {
            overrides.push((name, root.to_value()));
            Ok(())
        })?;
    }
    for block in BLOCKS {
        let last_set = overrides
            .iter()
            .rev()
            .find_map(|(name, fields)| Some((*name, fields.get(block)?)));
        if let Some((name, _)) = last_set.filter(|(_, value)| !value.is_null()) {
            let problem = format!(
                "beside a plugin, Argo CD refuses `{block}` with \"multiple application sources \
                 defined\"; move it to the parameter of that name"
            );
            return Err(error_at(name, &problem));
        }
    }
    Ok(())
}
