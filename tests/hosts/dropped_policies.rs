//! `podSecurityPolicies: drop` under each host, which must take a reply with fewer objects.

use crate::sandbox::Sandbox;
use crate::support::{documents, tool};

const POLICY: &str = "\
apiVersion: policy/v1beta1
kind: PodSecurityPolicy
metadata:
  name: mill # about the policy
spec:
  privileged: false
";
const ACCOUNT: &str = "apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: mill\n";
const SETTINGS: &str = "spec: {kubernetesVersion: '1.34', podSecurityPolicies: drop}";

/// The folder `package`: a host's files from `functions/`, a file with only a policy, and a mixed one.
fn package(host: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .sh(&format!("cp -r functions/{host} package"))
        .exits(0);
    sandbox.replace("package/krm-mend.yaml", "spec: {}", SETTINGS);
    sandbox.write("package/policy.yaml", &POLICY.replace("mill", "spare"));
    sandbox.write("package/install.yaml", &format!("{POLICY}---\n{ACCOUNT}"));
    sandbox
}

#[test]
fn kustomize_builds_the_other_objects() {
    let sandbox = package("kustomize");
    let kustomization = "resources: [install.yaml, policy.yaml]\ntransformers: [krm-mend.yaml]\n";
    sandbox.write("package/kustomization.yaml", kustomization);
    let run = sandbox.sh("kustomize build --enable-alpha-plugins --enable-exec package");
    assert_eq!(run.exits(0).text(), ACCOUNT);
}

#[test]
fn kpt_deletes_a_file_that_had_only_a_policy_and_keeps_no_comment_of_one() {
    let sandbox = package("kpt");
    sandbox.sh("kpt fn render package --allow-exec").exits(0);
    assert_eq!(sandbox.read("package/install.yaml"), ACCOUNT);
    assert!(!sandbox.path("package/policy.yaml").exists());
}

#[test]
fn helm_and_the_argo_cd_plugin_render_a_chart_without_its_policy() {
    const TEMPLATE: &str = "helm template mill chart --post-renderer krm-mend \
        --post-renderer-args=--kubernetes-version=1.34 --post-renderer-args=--pod-security-policies=drop";
    const PLUGIN: &str = r#"cd chart; ARGOCD_APP_NAME=mill ARGOCD_APP_SOURCE_PATH=chart KUBE_VERSION=1.34 \
        ARGOCD_APP_PARAMETERS='[{"name": "podSecurityPolicies", "string": "drop"}]' krm-mend argocd"#;
    for helm in ["helm3", "helm4"] {
        let sandbox = Sandbox::new();
        if helm == "helm4" {
            sandbox.sh("helm plugin install functions/helm").exits(0);
        }
        sandbox.install(&tool(helm, "helm"));
        sandbox.write(
            "chart/Chart.yaml",
            "apiVersion: v2\nname: mill\nversion: 1.0.0\n",
        );
        sandbox.write("chart/templates/account.yaml", ACCOUNT);
        sandbox.write("chart/templates/policy.yaml", POLICY);
        for command in [TEMPLATE, PLUGIN] {
            let run = sandbox.sh(command).exits(0);
            assert_eq!(
                documents(run.text()),
                documents(ACCOUNT),
                "{helm}: {command}"
            );
        }
    }
}
