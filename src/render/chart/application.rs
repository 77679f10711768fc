//! Reads which chart an Argo CD Application installs, and with which values.
//!
//! A source has either `chart`, for a chart repository or an OCI registry, or `path`, for a folder
//! in Git. A values file is relative to the chart, or starts with `/` for the root of the Git
//! repository, or with `$NAME/` for the source in `spec.sources` that has `ref: NAME`.

use itertools::Itertools;
use serde_json::Value;

use super::download::RemoteChart;
use super::{Chart, ChartLocation, Lookup, Values, in_git, items, text, values_file};
use crate::render::argocd_options::parse_block;
use crate::render::glob;
use crate::render::helm::is_value_name;
use crate::render::helm_block::HelmBlock;
use crate::render::repository::Repository;
use crate::render::value_files::in_argo_cd_order;
use crate::render::variables::{Variables, other_source};
use crate::source::paths;

impl Chart {
    /// `source` is `spec.source`, or one entry of `spec.sources`. An error is a whole sentence on
    /// why the chart cannot be rendered here.
    pub fn of_application(
        application: &Value,
        source: &Value,
        lookup: &Lookup,
    ) -> Result<Self, String> {
        let block = helm_block(source)?;
        let location = location(source, lookup)?;
        let files = ValueFiles {
            application,
            source,
            lookup,
            variables: variables(application, source),
            is_local: matches!(location, ChartLocation::Local(_)),
        };
        let name = text(&application["metadata"]["name"]);
        let release = block
            .release(name, &files.variables)
            .ok_or("The Application has no name.")?;
        let mut chart = Self::new(location, release);

        let mut found = Vec::new();
        for written in &block.value_files {
            let values = files.find(written, block.ignore_missing_value_files)?;
            found.extend(values.into_iter().map(|it| (it, !glob::is_glob(written))));
        }
        chart.values = in_argo_cd_order(&found);
        chart.values.extend(block.inline_values().map(Values::Text));
        for parameter in &block.file_parameters {
            if !is_value_name(&parameter.name) {
                return Err(format!(
                    "The file parameter {} is not the name of one value.",
                    parameter.name
                ));
            }
            let file = files.find(&parameter.path, false)?.pop();
            chart
                .set_files
                .extend(file.map(|it| (parameter.name.clone(), it)));
        }
        chart.kube_version = Some(block.kube_version).filter(|it| !it.is_empty());
        chart.api_versions = block.api_versions;
        Ok(chart)
    }
}

fn helm_block(source: &Value) -> Result<HelmBlock, String> {
    parse_block(&source["helm"]).map_err(|error| {
        format!(
            "The Application's `helm.{}` is unknown, or has the wrong type.",
            error.field
        )
    })
}

fn location(source: &Value, lookup: &Lookup) -> Result<ChartLocation, String> {
    let url = text(&source["repoURL"]).unwrap_or_default();
    let version = text(&source["targetRevision"]).filter(|it| !matches!(*it, "HEAD" | "latest"));
    let remote = match text(&source["chart"]) {
        // With `oci://`, the URL is that of the chart itself.
        _ if url.starts_with("oci://") => RemoteChart::at_oci_url(url, version),
        Some(name) if url.contains("://") => RemoteChart::new(url, name, version),
        Some(name) => RemoteChart::new(&format!("oci://{url}"), name, version),
        None => return in_git(Some(url), text(&source["path"]).unwrap_or("."), lookup),
    };
    remote.map(ChartLocation::Remote)
}

/// The variables that Argo CD would substitute. The commit is not known here.
fn variables(application: &Value, source: &Value) -> Variables {
    let spec = &application["spec"];
    Variables::new(|name| {
        let field = match name {
            "ARGOCD_APP_NAME" => &application["metadata"]["name"],
            "ARGOCD_APP_NAMESPACE" => &spec["destination"]["namespace"],
            "ARGOCD_APP_PROJECT_NAME" => &spec["project"],
            "ARGOCD_APP_SOURCE_PATH" => &source["path"],
            "ARGOCD_APP_SOURCE_REPO_URL" => &source["repoURL"],
            _ => &source["targetRevision"],
        };
        text(field).map(str::to_owned)
    })
}

/// Finds the files that one source lists in `valueFiles` and `fileParameters`.
struct ValueFiles<'a> {
    application: &'a Value,
    source: &'a Value,
    lookup: &'a Lookup<'a>,
    variables: Variables,
    /// Whether the chart is in this Git repository.
    is_local: bool,
}

impl ValueFiles<'_> {
    fn find(&self, written: &str, is_optional: bool) -> Result<Vec<Values>, String> {
        if let Some(reference) = other_source(written) {
            let mut sources = items(&self.application["spec"]["sources"]).iter();
            let source = sources.find(|it| it["ref"] == reference[1..]);
            let source = source
                .ok_or_else(|| format!("No source has the `ref` of the values file {written}."))?;
            let path = self.variables.expand(&written[reference.len()..]);
            return self.find_in_git(source, &path, is_optional);
        }
        let path = self.variables.expand(written);
        match path.split_once("://") {
            Some(("http" | "https", _)) => Ok(vec![Values::File(path)]),
            Some((scheme, _)) => Err(format!(
                "A values file is a {scheme}:// URL, which needs a Helm plugin."
            )),
            None if self.is_local => self.find_in_git(self.source, &path, is_optional),
            None => Ok(vec![Values::InChart { path, is_optional }]),
        }
    }

    fn find_in_git(
        &self,
        source: &Value,
        path: &str,
        is_optional: bool,
    ) -> Result<Vec<Values>, String> {
        let path = match path.strip_prefix('/') {
            Some(from_root) => paths::join("", from_root),
            None => paths::join(text(&source["path"]).unwrap_or_default(), path),
        };
        let local = |path: &str| {
            let path = if path.is_empty() { "." } else { path };
            (self.lookup.local_path)(text(&source["repoURL"]), path)
        };
        let mut files = Vec::new();
        if glob::is_glob(&path) {
            let folder = path
                .split('/')
                .take_while(|it| !glob::is_glob(it))
                .join("/");
            let pattern = path[folder.len()..].trim_start_matches('/');
            if let Some(folder) = local(&folder) {
                let matches = glob::expand(&Repository::unconfined(&folder), pattern.as_ref());
                files = matches
                    .map_err(|_| format!("The glob {path} in `valueFiles` cannot be expanded."))?;
            }
        } else {
            files.extend(local(&path));
        }
        // A file in another repository is not known to be missing, so it cannot be left out.
        if files.is_empty() && !(is_optional && local("").is_some()) {
            return Err(format!(
                "The values file {path} is not in this Git repository."
            ));
        }
        files.into_iter().map(values_file).collect()
    }
}
