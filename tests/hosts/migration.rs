//! An old install, migrated under each host.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;
use crate::sidecar::App;
use crate::support::{documents, tool};
use crate::widgets::only;

const TARGET: &str = "--kubernetes-version 1.34";

const OLD: &str = include_str!("old-install.yaml");

#[track_caller]
fn assert_migrated(stream: &str) -> Vec<Value> {
    let objects = documents(stream);
    assert_eq!(objects.len(), documents(OLD).len());
    assert!(!stream.contains("beta1"), "{stream}");
    let spec = &only(&objects, "Deployment")["spec"];
    assert_eq!(
        spec["selector"]["matchLabels"],
        spec["template"]["metadata"]["labels"]
    );
    let version = &only(&objects, "CustomResourceDefinition")["spec"]["versions"][0];
    let root = &version["schema"]["openAPIV3Schema"];
    assert_eq!(
        root["properties"]["spec"]["properties"]["size"]["type"],
        "integer"
    );
    // The repairs see what the migration wrote.
    assert_eq!(
        only(&objects, "Role")["rules"][1]["resources"][0],
        "widgets/finalizers"
    );
    objects
}

#[track_caller]
fn assert_commented(stream: &str) {
    for comment in OLD.lines().map(str::trim).filter(|it| it.starts_with("# ")) {
        assert!(stream.contains(comment), "no {comment} in:\n{stream}");
    }
}

/// `base` has the install, and `overlay` renames it and patches it by its old version.
fn overlaid() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("base/operator.yaml", OLD);
    sandbox.write("base/kustomization.yaml", "resources: [operator.yaml]");
    let overlay = "namePrefix: shop-\nresources: [../base]\npatches: [{path: patch.yaml}]\n";
    sandbox.write("overlay/kustomization.yaml", overlay);
    let patch = "apiVersion: extensions/v1beta1\nkind: Deployment\n\
                 metadata: {name: widget-operator}\nspec: {replicas: 2}\n";
    sandbox.write("overlay/patch.yaml", patch);
    sandbox
}

#[track_caller]
fn assert_overlaid(stream: &str) {
    let objects = assert_migrated(stream);
    let of = |kind| only(&objects, kind);
    assert_eq!(of("Deployment")["spec"]["replicas"], 2);
    for reference in [
        &of("RoleBinding")["roleRef"]["name"],
        &of("Deployment")["spec"]["template"]["spec"]["serviceAccountName"],
        &of("HorizontalPodAutoscaler")["spec"]["scaleTargetRef"]["name"],
    ] {
        assert_eq!(reference, "shop-widget-operator");
    }
}

#[test]
fn kustomize_still_renames_references_after_the_function() {
    let sandbox = overlaid();
    let config = sandbox.read("functions/kustomize/krm-mend.yaml");
    let config = config.replace("spec: {}", "spec: {kubernetesVersion: '1.34'}");
    sandbox.write("overlay/krm-mend.yaml", &config);
    let run = sandbox.sh(
        "echo 'transformers: [krm-mend.yaml]' >> overlay/kustomization.yaml
                          kustomize build --enable-alpha-plugins --enable-exec overlay",
    );
    assert_overlaid(run.exits(0).text());
}

#[test]
fn the_function_renames_the_conversion_service_that_kustomize_no_longer_finds() {
    let sandbox = Sandbox::new();
    let config = sandbox.read("functions/kustomize/krm-mend.yaml");
    let config = config.replace("spec: {}", "spec: {kubernetesVersion: '1.34'}");
    let write =
        |name: &str, text| sandbox.write(&format!("tests/kubebuilder/config/default/{name}"), text);
    write("krm-mend.yaml", &*config);
    write(
        "names.yaml",
        "nameReference: [{kind: Service, version: v1, fieldSpecs: \
         [{kind: CustomResourceDefinition, path: spec/conversion/webhookClientConfig/service/name}]}]",
    );
    let run = sandbox.sh("cd tests/kubebuilder/config/default
         printf 'transformers: [krm-mend.yaml]\nconfigurations: [names.yaml]' >> kustomization.yaml
         kustomize build --enable-alpha-plugins --enable-exec");
    let objects = documents(run.exits(0).text());
    let conversion = &only(&objects, "CustomResourceDefinition")["spec"]["conversion"];
    let reference = &conversion["webhook"]["clientConfig"]["service"];
    assert_eq!(
        only(&objects, "Service")["metadata"]["name"],
        "widgets-webhook"
    );
    assert_eq!(reference["name"], "widgets-webhook");
    assert_eq!(reference["namespace"], "widgets");
}

#[test]
fn the_function_leaves_a_certificate_that_a_variable_selects_by_its_version() {
    let sandbox = Sandbox::new();
    let config = sandbox.read("functions/kustomize/krm-mend.yaml");
    let config = config.replace("spec: {}", "spec: {kubernetesVersion: '1.34'}");
    sandbox.write("app/krm-mend.yaml", &config);
    sandbox.write(
        "app/kustomization.yaml",
        "resources: [all.yaml]
transformers: [krm-mend.yaml]
vars: [{name: CERT, objref: {group: cert-manager.io, version: v1alpha2, kind: Certificate, name: a}}]",
    );
    sandbox.write(
        "app/all.yaml",
        "apiVersion: cert-manager.io/v1alpha2
kind: Certificate
metadata: {name: a}
spec: {secretName: a, issuerRef: {name: a}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: a, annotations: {cert-manager.io/inject-ca-from: ops/$(CERT)}}",
    );
    let build = "kustomize build --enable-alpha-plugins --enable-exec app";
    let run = sandbox.sh(build).exits(0);
    assert!(run.text().contains("ops/a") && run.text().contains("v1alpha2"));
    assert!(run.stderr.contains("`vars`"), "{}", run.stderr);
    let piped = sandbox.sh(&format!("{build} | krm-mend {TARGET}")).exits(0);
    assert!(!piped.text().contains("v1alpha2"));
}

#[test]
fn after_fix_the_overlay_still_builds() {
    let sandbox = overlaid();
    sandbox
        .sh(&format!("krm-mend fix {TARGET} base overlay"))
        .exits(0);
    assert_commented(&sandbox.read("base/operator.yaml"));
    assert_overlaid(sandbox.sh("kustomize build overlay").exits(0).text());
    sandbox
        .sh(&format!(
            "kustomize build overlay | krm-mend check --strict {TARGET}"
        ))
        .exits(0);
}

#[test]
fn kpt_rewrites_the_files() {
    let sandbox = Sandbox::new();
    sandbox.write("package/operator.yaml", OLD);
    let eval = "kpt fn eval package --exec krm-mend -- kubernetesVersion=1.34";
    sandbox.sh(eval).exits(0);
    let once = sandbox.read("package/operator.yaml");
    assert_migrated(&once);
    assert_commented(&once);
    sandbox.sh(eval).exits(0);
    assert_eq!(sandbox.read("package/operator.yaml"), once);
}

#[test]
fn helm_and_argo_cd_render_it_migrated() {
    for helm in ["helm3", "helm4"] {
        let sandbox = Sandbox::new();
        sandbox.install(&tool(helm, "helm"));
        sandbox.write(
            "chart/Chart.yaml",
            "{apiVersion: v2, name: old, version: 0.1.0}",
        );
        sandbox.write("chart/templates/operator.yaml", OLD);
        if helm == "helm4" {
            sandbox.sh("helm plugin install functions/helm").exits(0);
        }
        let flags = "--post-renderer krm-mend --post-renderer-args=--kubernetes-version=1.34";
        let run = sandbox.sh(&format!("helm template chart {flags}")).exits(0);
        assert_migrated(run.text());
        assert_commented(run.text());

        let target = json!([{"name": "kubernetesVersion", "string": "1.34"}]);
        assert_migrated(
            App::at("chart")
                .with(target)
                .generate(&sandbox)
                .exits(0)
                .text(),
        );
    }
}
