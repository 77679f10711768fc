//! Asks a cluster for its version, and for the APIs that it serves.

use anyhow::{Context, Result};
use itertools::Itertools;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResourceList;
use serde::Deserialize;

use super::command::{Answer, Kubectl, read_context};
use crate::cluster::live::{LiveCluster, Refusal, ServedApis, group_of};
use crate::k8s::KubernetesVersion;
use crate::render::in_parallel;

/// The answer of `/version`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct VersionInfo {
    git_version: String,
    /// From 1.33, the release whose APIs the server has. `--emulated-version` may make it older.
    emulation_minor: String,
}

/// Reads the cluster of a context, or of the current one, as far as no manifest is needed for that.
pub fn connect(context: Option<&str>) -> Result<LiveCluster> {
    let (name, default_namespace) = read_context(context)?;
    let kubectl = Kubectl { context: &name };
    let mut cluster = LiveCluster {
        context: name.clone(),
        is_current: context.is_none(),
        default_namespace,
        ..LiveCluster::default()
    };
    let version = text(kubectl.ask_for_basics(&["get", "--raw=/version"])?);
    match version.and_then(|it| parse_version(&it)) {
        Ok(version) => cluster.version = Some(version),
        Err(reason) => cluster.refusals.extend([Refusal {
            what: "its version",
            consequence: "Only `--kubernetes-version` can give the version.",
            reason,
        }]),
    }
    match text(kubectl.ask_for_basics(&["api-versions"])?) {
        Ok(text) => {
            let unread = text.lines().map(|it| (it.to_owned(), None));
            cluster.apis = Some(ServedApis(unread.collect()));
        }
        Err(reason) => cluster.refusals.extend([Refusal {
            what: "its APIs",
            consequence: "Nothing but its version is known.",
            reason,
        }]),
    }
    Ok(cluster)
}

/// Reads the resources of each served version of the API groups that `is_wanted`.
pub fn read_resources(cluster: &mut LiveCluster, is_wanted: impl Fn(&str) -> bool) -> Result<()> {
    let Some(ServedApis(apis)) = &mut cluster.apis else {
        return Ok(());
    };
    let unread = apis.iter().filter(|(_, resources)| resources.is_none());
    let wanted = unread.map(|(api_version, _)| api_version.clone());
    let wanted = wanted.filter(|it| is_wanted(group_of(it))).collect_vec();
    let kubectl = Kubectl {
        context: &cluster.context,
    };
    let answers = in_parallel("", false, &wanted, |api_version| {
        let root = if api_version == "v1" { "api" } else { "apis" };
        kubectl.ask(&["get", &format!("--raw=/{root}/{api_version}")], "")
    });
    for (api_version, answer) in wanted.into_iter().zip(answers) {
        match text(answer?) {
            Ok(text) => {
                let mut list: APIResourceList = serde_json::from_str(&text)
                    .with_context(|| format!("cannot read the cluster's list of {api_version}"))?;
                // A subresource, such as `deployments/scale`, has a kind too.
                list.resources.retain(|it| !it.name.contains('/'));
                apis.insert(api_version, Some(list.resources));
            }
            Err(reason) => cluster.refusals.extend([Refusal {
                what: "the kinds of an API",
                consequence: "Objects of that API were not compared with the cluster.",
                reason: format!("{api_version}: {reason}"),
            }]),
        }
    }
    Ok(())
}

/// The output of a command with one request, or the server's reason for refusing that.
fn text(answer: Answer) -> Result<String, String> {
    let refusal = answer.refusals.into_iter().next();
    refusal.map_or(Ok(answer.text), Err)
}

fn parse_version(text: &str) -> Result<KubernetesVersion, String> {
    let info: VersionInfo = serde_json::from_str(text).map_err(|it| it.to_string())?;
    match &*info.emulation_minor {
        "" => info.git_version.parse(),
        minor => format!("1.{minor}").parse(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_emulated_version_wins() {
        for (text, minor) in [
            (r#"{"minor": "30+", "gitVersion": "v1.30.4-eks-1"}"#, 30),
            (r#"{"gitVersion": "v1.34.1", "emulationMinor": "32"}"#, 32),
        ] {
            assert_eq!(parse_version(text), Ok(KubernetesVersion::v1(minor)));
        }
    }
}
