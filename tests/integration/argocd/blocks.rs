//! Mistakes in the Argo CD plugin's `helm`, `kustomize` and `directory` parameters, which are
//! refused before any renderer runs.

use serde_json::json;

use super::{App, assert_refused, config_map, names};

fn app() -> App {
    App::with(&[
        ("Chart.yaml", "{apiVersion: v2, name: a, version: 1.0.0}"),
        ("kustomization.yaml", "resources: [a.yaml]"),
        ("a.yaml", &config_map("a")),
    ])
}

#[test]
fn a_block_wins_over_the_files() {
    assert_eq!(names(app().generate_block("directory", "{}")), ["a"]);
    assert_refused(app().generate(&[]), "cannot run kustomize");
    assert_refused(
        app().generate_block("helm", "releaseName: a"),
        "cannot run helm",
    );
    let plain = App::with(&[("a.yaml", &config_map("a"))]);
    assert_refused(plain.generate_block("kustomize", "{}"), "no kustomization");
}

#[test]
fn what_cannot_be_honoured_is_refused_by_name() {
    let app = app();
    for (name, yaml, cause) in [
        (
            "helm",
            "{valueFiles: [$values/a.yaml], ignoreMissingValueFiles: true}",
            "valueFiles: $values/a.yaml is in the source $values",
        ),
        (
            "helm",
            "fileParameters: [{name: a, path: $config/a}]",
            "fileParameters: $config/a is in the source $config",
        ),
        ("helm", "valueFiles: ['secrets://a.yaml']", "secrets://"),
        (
            "directory",
            "disableExtensionFilter: true",
            "disableExtensionFilter: the plugin reads only",
        ),
        ("helm", "passCredentials: true", "passCredentials: Argo CD"),
        (
            "directory",
            "jsonnet: {libs: [vendor]}",
            "jsonnet: the plugin cannot render Jsonnet",
        ),
        (
            "directory",
            "jsonnet: {tlas: [{name: a}]}",
            "jsonnet: the plugin cannot render Jsonnet",
        ),
    ] {
        assert_refused(app.generate_block(name, yaml), cause);
    }
}

#[test]
fn a_mistake_in_a_block_is_named_with_its_place() {
    let app = app();
    for (name, yaml, cause) in [
        ("helm", "valuesFiles: [a]", "unknown field `valuesFiles`"),
        ("helm", "helm:\n  releaseName: a", "Remove the line `helm:`"),
        ("helm", "- a", "parameter helm: expected one YAML mapping"),
        ("helm", "a: b\n---\nc: d", "expected one YAML mapping"),
        ("helm", "a: b\nc: d: e", "parameter helm: line 2"),
        ("helm", "skipCrds: 'yes'", "skipCrds: invalid type"),
        (
            "helm",
            "{releaseName: a, kubeVersion: new}",
            "kubeVersion: expected",
        ),
        ("helm", "kubeVersion: 1.30", "Put the value in quotes"),
        (
            "helm",
            "parameters: [{name: a, value: 3}]",
            "parameters[0].value",
        ),
        (
            "helm",
            "valueFiles: ['b/*.yaml']",
            "b/*.yaml matches no file",
        ),
        (
            "helm",
            "valueFiles: [b.yaml]",
            "valueFiles: b.yaml is not a file",
        ),
        (
            "kustomize",
            "replicas: [{name: a, count: two}]",
            "the count of a",
        ),
        (
            "kustomize",
            "patches: [{target: {knid: a}}]",
            "patches[0].target.knid",
        ),
        ("directory", "include: '{a,b'", "directory: include: "),
    ] {
        assert_refused(app.generate_block(name, yaml), cause);
    }
}

#[test]
fn a_value_of_the_wrong_type_is_not_printed() {
    let app = app();
    for run in [
        app.generate_block("helm", "parameters: [{name: password, value: 12345678}]"),
        app.generate_block("helm", "parameters: 'password=12345678, expected too'"),
        app.generate_block("helm", "valuesObject: 'password: 12345678'"),
        app.generate_block("kustomize", "patches: 'password: 12345678'"),
        app.generate_with(&json!("password=12345678")),
        app.generate_with(&json!([{"name": 12_345_678}])),
    ] {
        assert!(!run.stderr.contains("12345678"), "{}", run.stderr);
        assert_refused(run, "invalid type, expected ");
    }
}

#[test]
fn an_application_has_one_renderer() {
    let app = app();
    let parameter = |name| json!({"name": name, "string": "{}"});
    let both = json!([parameter("helm"), parameter("directory")]);
    assert_refused(
        app.generate_with(&both),
        "`helm` and `directory` are both set",
    );
    let values = json!([parameter("helmValues"), parameter("directory")]);
    assert_refused(app.generate_with(&values), "helmValues");
    let map = json!([{"name": "directory", "map": {"recurse": "true"}}]);
    assert_refused(app.generate_with(&map), "in a `string`");
}

#[test]
fn a_native_block_in_an_override_file_is_refused_as_argo_cd_would() {
    let app = App::with(&[
        ("a.yaml", &config_map("a")),
        (".argocd-source.yaml", "kustomize: {images: ['a:2']}"),
        (".argocd-source-shop.yaml", "kustomize: null"),
    ]);
    assert_refused(
        app.generate(&[]),
        ".argocd-source.yaml: the file sets `kustomize`, which Argo CD refuses beside a plugin",
    );
    assert_eq!(names(app.generate(&[("ARGOCD_APP_NAME", "shop")])), ["a"]);
}
