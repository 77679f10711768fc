//! The Argo CD plugin with real renderers. `tests/integration/argocd` covers plain manifests.

pub mod charts;
mod dependencies;
mod guards;
mod native;

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::authorizer::items;
use crate::sandbox::Sandbox;
use crate::sidecar::App;
use crate::support::{Run, documents, tool};
use crate::widgets::{may_finalize, only, repairs};

const CHART: &str = "examples/helm";

/// Under Argo CD `preserveUnknownFields: false` is not written, so that repair is not listed.
const DEFAULT_REPAIRS: [&str; 2] = ["finalizers-rbac", "ca-bundle"];

pub fn with_each_helm(test: impl Fn(&Sandbox)) {
    for helm in ["helm3", "helm4"] {
        let sandbox = Sandbox::new();
        sandbox.install(&tool(helm, "helm"));
        test(&sandbox);
    }
}

/// A failure must print nothing, because Argo CD prunes every object that the output lacks.
#[track_caller]
fn assert_refused(run: Run, cause: &str) {
    let run = run.exits(2);
    assert_eq!(run.text(), "");
    assert!(run.stderr.contains(cause), "{}", run.stderr);
}

fn values_files(files: &[&str]) -> App<'static> {
    App::at(CHART).with(json!([{"name": "helmValuesFiles", "array": files}]))
}

#[test]
fn a_kustomization_a_chart_with_crds_and_a_plain_folder_are_rendered_and_repaired() {
    with_each_helm(|sandbox| {
        fs::remove_file(sandbox.path("examples/argocd/app/krm-mend.yaml")).unwrap();
        for path in ["examples/argocd/app", CHART, "examples/stream"] {
            let run = App::at(path).generate(sandbox).exits(0);
            assert_eq!(repairs(run.text()), DEFAULT_REPAIRS, "{path}");
        }
    });
}

#[test]
fn a_kustomization_wins_over_a_chart_in_the_same_folder() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "examples/helm/Kustomization",
        "resources: [crds/widgets.yaml]",
    );
    let objects = documents(App::at(CHART).generate(&sandbox).exits(0).text());
    assert_eq!(
        objects,
        [only(&objects, "CustomResourceDefinition").clone()]
    );
}

#[test]
fn a_chart_sees_the_application_and_its_cluster() {
    with_each_helm(|sandbox| {
        sandbox.write(
            "examples/helm/templates/seen.yaml",
            r#"{apiVersion: v1, kind: ConfigMap, metadata: {name: seen}, data: {
                 release: "{{ .Release.Namespace }}/{{ .Release.Name }}",
                 version: "{{ .Capabilities.KubeVersion.Version }}",
                 routes: "{{ .Capabilities.APIVersions.Has "route.openshift.io/v1/Route" }}"}}"#,
        );
        let app = App {
            // An Application outside Argo CD's own namespace.
            name: "team-a_shop",
            api_versions: "v1,route.openshift.io/v1,route.openshift.io/v1/Route",
            ..App::at(CHART)
        };
        let objects = documents(app.generate(sandbox).exits(0).text());
        assert_eq!(
            only(&objects, "ConfigMap")["data"],
            json!({"release": "widgets/shop", "version": "v1.33.2", "routes": "true"})
        );
    });
}

#[test]
fn later_values_win_and_inline_values_win_over_files() {
    with_each_helm(|sandbox| {
        sandbox.write("examples/helm/first.yaml", "{replicas: 2, image: first}");
        sandbox.write("production.yaml", "{replicas: 3, image: production}");
        let app = App::at(CHART).with(json!([
            {"name": "helmValues", "string": "image: $(inline); `text`"},
            {"name": "helmValuesFiles", "array": ["first.yaml", "../../production.yaml"]},
        ]));
        let objects = documents(app.generate(sandbox).exits(0).text());
        let deployment = &only(&objects, "Deployment")["spec"];
        assert_eq!(deployment["replicas"], 3);
        let container = &deployment["template"]["spec"]["containers"][0];
        assert_eq!(container["image"], "$(inline); `text`");
    });
}

#[test]
fn helm_values_files_overrides_value_files_and_is_not_expanded() {
    let sandbox = Sandbox::new();
    sandbox.write("examples/helm/block.yaml", "{replicas: 2, image: block}");
    sandbox.write("examples/helm/$own*.yaml", "{replicas: 3, image: own}");
    let app = App::at(CHART).with(json!([
        {"name": "helmValuesFiles", "array": ["$own*.yaml"]},
        {"name": "helm", "string": "{valueFiles: [block.yaml], values: 'image: inline'}"},
    ]));
    let objects = documents(app.generate(&sandbox).exits(0).text());
    let deployment = &only(&objects, "Deployment")["spec"];
    assert_eq!(deployment["replicas"], 3);
    let container = &deployment["template"]["spec"]["containers"][0];
    assert_eq!(container["image"], "inline");
}

#[test]
fn a_finding_names_its_template_and_no_line_of_the_render() {
    with_each_helm(|sandbox| {
        let stderr = App::at(CHART).generate(sandbox).exits(0).stderr;
        for (rule, file) in [
            ("finalizers-rbac", "templates/rbac.yaml"),
            ("ca-bundle", "crds/widgets.yaml"),
        ] {
            let start = format!("info[{rule}]");
            let line = stderr.lines().find(|it| it.starts_with(&start));
            assert!(line.is_some_and(|it| it.contains(file)), "{stderr}");
        }
    });
}

#[test]
fn a_values_file_is_one_file_whatever_its_name() {
    with_each_helm(|sandbox| {
        // Helm reads `-` as standard input, and splits `--values` as a line of CSV.
        for name in ["--set=replicas=9", "-", "a,b.yaml", "a \"b\".yaml"] {
            sandbox.write(&format!("{CHART}/{name}"), "replicas: 4");
            let objects = documents(values_files(&[name]).generate(sandbox).exits(0).text());
            assert_eq!(
                only(&objects, "Deployment")["spec"]["replicas"],
                4,
                "{name}"
            );
        }
    });
}

#[test]
fn a_values_file_must_be_in_the_repository() {
    let sandbox = Sandbox::new();
    sandbox.write("../private.yaml", "replicas: 4");
    let private = sandbox.outside("private.yaml");
    symlink(&private, sandbox.path("link.yaml")).unwrap();

    let private = private.to_str().unwrap();
    for file in [
        "../../../private.yaml",
        "/../private.yaml",
        "../../link.yaml",
        private,
        &format!("/{private}"),
        &format!("file://{private}"),
        "absent.yaml",
    ] {
        assert_refused(
            values_files(&[file]).generate(&sandbox),
            "not a file in the repository",
        );
    }
    values_files(&["/examples/helm/values.yaml"])
        .generate(&sandbox)
        .exits(0);
}

#[test]
fn an_application_name_is_not_a_flag_or_a_template() {
    with_each_helm(|sandbox| {
        for name in ["--help", "{{ print \"widget\" }}"] {
            let app = App {
                name,
                ..App::at(CHART)
            };
            assert_refused(app.generate(sandbox), "invalid release name");
        }
    });
}

#[test]
fn kustomize_plugins_run_only_when_the_administrator_allows_them() {
    let sandbox = Sandbox::new();
    let app = App::at("examples/kustomize");
    assert_refused(app.generate(&sandbox), "external plugins disabled");
    let asking = App::at(app.path).with(json!([{"name": "enableExec", "string": "true"}]));
    assert_refused(asking.generate(&sandbox), "enableExec");

    let command = "[krm-mend, argocd, --enable-exec]";
    sandbox.replace(
        "functions/argocd/plugin.yaml",
        "[krm-mend, argocd]",
        command,
    );
    // Only the function that kustomize calls reads this file.
    let function = sandbox.read("examples/kustomize/krm-mend.yaml") + "  owners: [pods]\n";
    sandbox.write("examples/kustomize/function.yaml", &function);
    sandbox.replace(
        "examples/kustomize/kustomization.yaml",
        "krm-mend.yaml",
        "function.yaml",
    );
    assert!(may_finalize(
        &documents(app.generate(&sandbox).exits(0).text()),
        "pods"
    ));
}

#[test]
fn a_config_that_a_kustomization_lists_is_not_printed() {
    let sandbox = Sandbox::new();
    let app = "examples/argocd/app";
    let listed = "resources:\n  - krm-mend.yaml";
    sandbox.replace(&format!("{app}/kustomization.yaml"), "resources:", listed);
    assert_refused(App::at(app).generate(&sandbox), "krm-mend.yaml");
}

#[test]
fn a_failed_or_empty_render_prints_nothing() {
    let sandbox = Sandbox::new();
    let chart = "{apiVersion: v2, name: app, version: 1.0.0}";
    for (file, content) in [
        ("lost/kustomization.yaml", "resources: [absent.yaml]"),
        ("hollow/kustomization.yaml", "resources: []"),
        ("broken/Chart.yaml", chart),
        ("broken/templates/a.yaml", "{{ fail \"no image given\" }}"),
        ("silent/Chart.yaml", chart),
        ("silent/templates/a.yaml", "# Nothing is enabled."),
    ] {
        sandbox.write(file, content);
    }
    for (path, cause) in [
        ("lost", "absent.yaml"),
        ("hollow", "no objects"),
        ("broken", "no image given"),
        ("silent", "no objects"),
    ] {
        assert_refused(App::at(path).generate(&sandbox), cause);
    }

    fs::remove_file(sandbox.outside("bin/helm")).unwrap();
    assert_refused(App::at(CHART).generate(&sandbox), "cannot run helm");
}

#[test]
fn the_patch_adds_a_sidecar_whose_volumes_all_exist() {
    let sandbox = Sandbox::new();
    // What the patch relies on in Argo CD's own Deployment.
    sandbox.write(
        "functions/argocd/repo-server.yaml",
        "{apiVersion: apps/v1, kind: Deployment, metadata: {name: argocd-repo-server},
          spec: {template: {spec: {containers: [{name: argocd-repo-server}],
                                   volumes: [{name: tmp}, {name: var-files}, {name: plugins}]}}}}",
    );
    sandbox.write(
        "functions/argocd/kustomization.yaml",
        "{resources: [repo-server.yaml], patches: [{path: repo-server-patch.yaml}]}",
    );
    let objects = documents(
        sandbox
            .sh("kustomize build functions/argocd")
            .exits(0)
            .text(),
    );
    let pod = &only(&objects, "Deployment")["spec"]["template"]["spec"];
    let names = |list: &Value| items(list).map(|it| it["name"].clone()).collect::<Vec<_>>();

    assert_eq!(
        names(&pod["containers"]),
        ["krm-mend", "argocd-repo-server"]
    );
    let mounts = names(&pod["containers"][0]["volumeMounts"]);
    assert_eq!(mounts, ["var-files", "plugins", "krm-mend-tmp"]);
    assert!(
        mounts
            .iter()
            .all(|mount| names(&pod["volumes"]).contains(mount))
    );
}
