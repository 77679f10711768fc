//! Flux Kustomizations and Argo CD Applications are roots, with their own options.

use super::{BASE, Tree};
use crate::support::{run_with_findings, write};

const OPENSHIFT: &str = "--strict --platform openshift --skip dangling-reference .";

const HOST_COMPONENT: &str = "
# host/kustomization.yaml
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
- target: {name: api}
  patch: '- {op: add, path: /spec/template/spec/hostPID, value: true}'
";

const VERSIONED_PATCHES: &str =
    "patches: [{target: {version: v1beta2}, patch: '- {op: add, path: /spec/replicas, value: 7}'}]";

fn flux(cluster: &str, spec: &str) -> String {
    format!(
        "
# clusters/{cluster}/api.yaml
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {{name: api, namespace: flux}}
spec: {{sourceRef: {{kind: GitRepository, name: fleet}}, {spec}}}"
    )
}

fn application(spec: &str) -> String {
    format!(
        "
# argo/api.yaml
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {{name: api, namespace: argo}}
spec: {{{spec}}}"
    )
}

fn without_kustomization() -> String {
    BASE.replace("# base/kustomization.yaml\nresources: [api.yaml]\n", "")
}

#[test]
fn flux_builds_a_folder_with_or_without_a_kustomization() {
    for base in [BASE, &without_kustomization()] {
        let tree = Tree::new(&[base, &flux("eu", "path: ./base")]);
        assert_eq!(
            tree.check(".", 1),
            ["version-removed base/api.yaml 1 Kustomization/flux/api"]
        );
        let count = tree.files().len();
        tree.run("fix .").exits(0);
        assert_eq!(tree.object("base/api.yaml")["apiVersion"], "apps/v1");
        assert_eq!(tree.files().len(), count);
    }
}

#[test]
fn kustomizations_of_one_name_are_told_apart_by_their_files() {
    let tree = Tree::new(&[BASE, &flux("eu", "path: base"), &flux("us", "path: base")]);
    let roots = ["eu", "us"].map(|it| format!("Kustomization/flux/api in clusters/{it}/api.yaml"));
    assert_eq!(
        tree.check(".", 1),
        [format!(
            "version-removed base/api.yaml 1 {}",
            roots.join(",")
        )]
    );
}

#[test]
fn the_namespace_and_the_components_of_a_deployer_count() {
    for deployer in [
        flux(
            "eu",
            "path: base, targetNamespace: sky, components: [../host]",
        ),
        application("source: {path: base, kustomize: {namespace: sky, components: [../host]}}"),
    ] {
        let tree = Tree::new(&[&BASE.replace("v1beta2", "v1"), HOST_COMPONENT, &deployer]);
        let findings = tree.findings(&format!("check {OPENSHIFT}"), 1);
        assert_eq!(
            findings.list(&["file", "line"]),
            ["host/kustomization.yaml 5"]
        );
        assert!(findings.list(&["message"])[0].contains("-n sky"));
    }
}

#[test]
fn a_version_that_a_deployer_patches_stays() {
    for deployer in [
        flux("eu", &format!("path: base, {VERSIONED_PATCHES}")),
        application(&format!(
            "source: {{path: base, kustomize: {{{VERSIONED_PATCHES}}}}}"
        )),
    ] {
        for tree in Tree::both(&[BASE, &deployer]) {
            let before = tree.files();
            for paths in [".", "base"] {
                tree.findings(&format!("fix {paths}"), 1)
                    .assert_names("api-removed", &["/api.yaml:4"]);
                assert_eq!(tree.files(), before);
            }
        }
    }
}

#[test]
fn a_path_in_another_repository_is_a_warning() {
    for deployer in [
        flux("eu", "path: ./other"),
        application("source: {path: ./other}"),
    ] {
        for tree in Tree::both(&[&deployer]) {
            tree.findings("check --strict .", 1)
                .assert_names("resource-not-read", &["./other"]);
        }
    }
}

#[test]
fn a_path_is_found_from_the_folder_of_a_cluster() {
    let tree = Tree::new(&[BASE, &flux("eu", "path: base")]);
    write(tree.path(".git/HEAD"), "");
    let (_, findings) = run_with_findings(
        tree.command("check --skip dangling-reference .")
            .current_dir(tree.path("clusters/eu")),
        "",
    );
    assert_eq!(findings.list(&["file"]), ["../../base/api.yaml"]);
}

#[test]
fn each_source_of_an_application_is_checked_or_reported() {
    let plain = without_kustomization()
        .replace("base/", "plain/")
        .replace("name: api\n", "name: plain\n");
    let tree = Tree::new(&[
        BASE,
        &plain,
        &application("sources: [{path: base}, {path: plain}, {ref: values}]"),
    ]);
    assert_eq!(
        tree.check(".", 1),
        [
            "version-removed base/api.yaml 1 Application/argo/api",
            "version-removed plain/api.yaml 1"
        ]
    );
    let command = "`krm-mend check --kubernetes-version 1.34 plain`";
    tree.findings("check argo", 1)
        .assert_names("resource-not-read", &[command]);
}

#[test]
fn a_chart_that_was_not_rendered_is_a_warning_with_the_command() {
    let release = "
# release.yaml
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: cache}
spec: {chart: {spec: {chart: cache, sourceRef: {kind: HelmRepository, name: charts}}}}
";
    let command = "`krm-mend check --kubernetes-version 1.34 --render all .`";
    for deployer in [release, &application("source: {chart: cache}")] {
        for tree in Tree::both(&[deployer]) {
            tree.findings("check --strict .", 1)
                .assert_names("chart-not-rendered", &[command]);
        }
    }
}
