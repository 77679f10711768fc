//! The Application's destination cluster, as Argo CD reports it in `KUBE_VERSION` and
//! `KUBE_API_VERSIONS`. It supplies defaults for krm-mend's settings, and a chart's
//! `.Capabilities`.

use anyhow::Result;

use super::block;
use crate::cluster::OPENSHIFT_GROUPS;
use crate::settings::Layer;

#[derive(Debug, Default)]
pub struct Cluster {
    pub version: Option<String>,
    /// The served APIs, both as `group/version` and as `group/version/Kind`.
    pub apis: Vec<String>,
}

impl Cluster {
    /// Defaults for `deployer`, `kubernetesVersion` and `platform`.
    pub fn settings(&self) -> Layer {
        let mut layer = Layer::default();
        layer.set("Argo CD", "deployer", "argocd");
        layer.set("KUBE_VERSION", "kubernetesVersion", self.version.clone());
        // `KUBE_API_VERSIONS` may be empty or partial, so it never proves that a cluster is not
        // OpenShift.
        let mut groups = self.apis.iter().filter_map(|it| it.split('/').next());
        if groups.any(|group| OPENSHIFT_GROUPS.contains(&group)) {
            layer.set("KUBE_API_VERSIONS", "platform", "openshift");
        }
        layer
    }

    /// The flags `--kube-version` and `--api-versions`. `prefix` is `--` for Helm itself, and
    /// `--helm-` for kustomize.
    ///
    /// `version` and `apis` are the `kubeVersion` and `apiVersions` fields of `parameter`. If set,
    /// they replace the cluster's own values.
    pub fn helm_flags(
        &self,
        prefix: &str,
        parameter: &str,
        version: &str,
        apis: &[String],
    ) -> Result<Vec<String>> {
        let version = match version {
            "" => self
                .version
                .as_deref()
                .map(|it| numeric_version(it).unwrap_or(it)),
            _ => Some(numeric_version(version).ok_or_else(|| {
                let problem = "expected a Kubernetes version, such as \"1.34.0\".";
                block::field_error(parameter, "kubeVersion", problem)
            })?),
        };
        let apis = if apis.is_empty() { &self.apis } else { apis };
        let version = version.map(|it| format!("{prefix}kube-version={it}"));
        let apis = apis.iter().map(|it| format!("{prefix}api-versions={it}"));
        Ok(version.into_iter().chain(apis).collect())
    }
}

/// Shortens `v1.30.4-eks-a737599` to `1.30.4`. Helm would read the suffix as a pre-release, which
/// does not satisfy the usual `kubeVersion` range in a Chart.yaml.
fn numeric_version(version: &str) -> Option<&str> {
    let version = version.trim().trim_start_matches('v');
    let mut parts = version.split(|it: char| it != '.' && !it.is_ascii_digit());
    let numbers = parts.next()?.trim_end_matches('.');
    numbers.contains('.').then_some(numbers)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::Platform;
    use crate::engine::resolve_settings;

    #[test]
    fn only_its_own_groups_show_openshift() {
        for (apis, platform) in [
            ("", None),
            ("v1,apps/v1,route.openshift.io/v1/Route", None),
            ("operator.security.openshift.io/v1", None),
            ("v1,security.openshift.io/v1", Some(Platform::OpenShift)),
            ("config.openshift.io/v1/Proxy", Some(Platform::OpenShift)),
        ] {
            let cluster = Cluster {
                version: None,
                apis: apis.split_terminator(',').map(Into::into).collect(),
            };
            let settings = resolve_settings([cluster.settings()]).unwrap();
            assert_eq!(settings.cluster.platform, platform, "{apis}");
        }
    }
}
