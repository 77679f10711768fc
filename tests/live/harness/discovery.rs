//! What a server says that it serves, and so where an object of any kind goes.

use std::collections::BTreeSet;

use krm_mend::internal::ApiResource;
use serde_json::Value;

use super::api::Api;
use super::outcome::{Outcome, eventually};

/// Has the server judge an object as `kubectl apply` would, and store nothing.
pub const STRICT_DRY_RUN: &str = "?dryRun=All&fieldValidation=Strict";

pub struct Discovery(pub BTreeSet<ApiResource>);

impl Discovery {
    pub fn of(api: &Api) -> Self {
        let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let groups = list(&api.get("/apis").unwrap()["groups"]);
        let versions = groups.iter().flat_map(|group| list(&group["versions"]));
        // Other checks leave CRDs in these groups that are listed and never served.
        let versions = versions.map(|it| text(&it["groupVersion"]));
        let versions = versions.filter(|it| !it.contains("example.com/"));

        let mut resources = BTreeSet::new();
        for api_version in versions.chain(["v1".to_owned()]) {
            let all = list(&eventually(|| api.get(&root(&api_version)))["resources"]);
            let whole = all.iter().filter(|it| !text(&it["name"]).contains('/'));
            resources.extend(whole.map(|it| ApiResource {
                api_version: api_version.clone(),
                kind: text(&it["kind"]),
                resource: text(&it["name"]),
                is_namespaced: it["namespaced"] == true,
            }));
        }
        Self(resources)
    }

    /// Where an object is created.
    pub fn collection(&self, object: &Value) -> Outcome<String> {
        let (api_version, kind) = (&object["apiVersion"], &object["kind"]);
        let mut all = self.0.iter();
        let found = all.find(|it| *api_version == it.api_version && *kind == it.kind);
        let found = found.ok_or(format!("{api_version} {kind} is not served"))?;
        let (root, resource) = (root(&found.api_version), &found.resource);
        let namespace = object["metadata"]["namespace"]
            .as_str()
            .filter(|it| !it.is_empty());
        Ok(if found.is_namespaced {
            format!(
                "{root}/namespaces/{}/{resource}",
                namespace.unwrap_or("default")
            )
        } else {
            format!("{root}/{resource}")
        })
    }
}

fn root(api_version: &str) -> String {
    match api_version {
        "v1" => "/api/v1".to_owned(),
        grouped => format!("/apis/{grouped}"),
    }
}
