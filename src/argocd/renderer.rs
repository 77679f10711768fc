//! Chooses whether Helm, kustomize or neither renders an Argo CD Application, by Argo CD's own
//! rules.

use anyhow::{Result, bail};

use super::application::{Application, BLOCKS, HelmValues, RenderRequest};
use super::manifests::Manifests::{self, Directory, Rendered};
use super::{block, directory, helm, kustomize};
use crate::kustomize::KUSTOMIZATION_NAMES;
use crate::render::go_yaml::for_each_document;
use crate::render::repository::Repository;
use crate::system::io::error_at;

/// Renders the Application. A `helm`, `kustomize` or `directory` parameter chooses the renderer.
/// Without one, a kustomization file is looked for first, and then Chart.yaml.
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
            "the parameters `helmValues` and `helmValuesFiles` are only for Helm, but this \
             Application is rendered as `{name}`. Remove the parameters, or set \
             `spec.source.path` to a folder with a Chart.yaml and no kustomization."
        ),
        "kustomize" => kustomize::render(&block::parse(name, yaml)?, request).map(Rendered),
        _ => directory::read(&block::parse(name, yaml)?, repository).map(Directory),
    }
}

/// Fails if `.argocd-source.yaml` or `.argocd-source-APP.yaml` sets `helm`, `kustomize` or
/// `directory`.
///
/// Argo CD merges those files into `spec.source`, and then refuses such a field beside `plugin`.
/// Failing here shows the problem to someone who tries the plugin without Argo CD.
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
                "the file sets `{block}`, which Argo CD refuses beside a plugin with \"multiple \
                 application sources defined\". Move the fields to the plugin parameter \
                 `{block}`."
            );
            return Err(error_at(name, &problem));
        }
    }
    Ok(())
}
