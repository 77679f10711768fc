//! Reads an entry of Helm's `valueFiles` or `fileParameters`, such as `/env/$ARGOCD_APP_NAME.yaml`,
//! and refuses one that an Argo CD plugin cannot reach.

use anyhow::Result;

use super::application::RenderRequest;
use super::block;
use crate::render::value_files::FileAddress;
use crate::render::variables;

/// `written` is an entry of `field` in the `helm` parameter.
pub fn parse(field: &str, written: &str, request: &RenderRequest) -> Result<FileAddress> {
    let refuse = |problem: &str| Err(block::field_error("helm", field, problem));
    if let Some(source) = variables::other_source(written) {
        return refuse(&format!(
            "{written} is in the source {source}, and Argo CD sends a plugin only the chart's \
                 own source. Move the file to the chart's repository, or copy its content into \
                 `values`."
        ));
    }
    let path = request.application.variables.expand(written);
    let may_fetch = request.admin_flags.fetch_dependencies;
    match path.split_once("://") {
        None => Ok(FileAddress::Path(path)),
        Some(("http" | "https", _)) if may_fetch => Ok(FileAddress::Url(path)),
        Some(("http" | "https", _)) => refuse(
            "an entry is a URL, and downloads are off. Commit the file, or ask the sidecar's \
                 administrator to add --fetch-dependencies.",
        ),
        Some((scheme, _)) => refuse(&format!(
            "the plugin does not support {scheme}:// URLs, only http and https. Commit the \
                 file, and list its path."
        )),
    }
}
