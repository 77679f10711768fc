//! `krm-mend argocd` on folders of plain manifests. `tests/hosts/argocd` covers Helm and kustomize.

mod blocks;
mod directory;
mod install;
#[cfg(target_os = "linux")]
mod signals;

use std::path::PathBuf;
use std::process::Command;

use krm_mend::internal::SETTINGS;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{
    BINARY, Findings, Run, documents, krm_mend, read, repo, run, run_with_findings, write,
};

const CONFIG_MAP: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: NAME}}";

/// Kubernetes before 1.16 refuses this CRD, and no repair can help.
const CRD_SINCE_1_16: &str =
    "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a}}";

fn config_map(name: &str) -> String {
    CONFIG_MAP.replace("NAME", name)
}

fn operator() -> String {
    read(repo("examples/stream/operator.yaml"))
}

fn mend(spec: &str) -> String {
    format!("apiVersion: krm-mend.dev/v1alpha1\nkind: Mend\nmetadata: {{name: a}}\nspec: {spec}\n")
}

/// An Application whose folder is `repository/app`.
struct App(TempDir);

impl App {
    fn with(files: &[(&str, &str)]) -> Self {
        let app = Self(TempDir::new().unwrap());
        for (name, content) in files {
            write(app.path(name), content);
        }
        app
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("repository/app").join(name)
    }

    fn command(&self, variables: &[(&str, &str)]) -> Command {
        let mut command = Command::new(BINARY);
        command
            .arg("argocd")
            .current_dir(self.path(""))
            .env_clear()
            .env("ARGOCD_APP_SOURCE_PATH", "app")
            .envs(variables.iter().copied());
        command
    }

    fn generate(&self, variables: &[(&str, &str)]) -> Run {
        run(&mut self.command(variables), "")
    }

    /// Generates with this `directory` parameter, and reads the report.
    fn generate_directory(&self, yaml: &str) -> (Run, Findings) {
        let parameters = json!([{"name": "directory", "string": yaml}]).to_string();
        run_with_findings(
            &mut self.command(&[("ARGOCD_APP_PARAMETERS", &parameters)]),
            "",
        )
    }

    fn generate_block(&self, name: &str, yaml: &str) -> Run {
        self.generate_with(&json!([{"name": name, "string": yaml}]))
    }

    fn generate_with(&self, parameters: &Value) -> Run {
        self.generate(&[("ARGOCD_APP_PARAMETERS", &parameters.to_string())])
    }
}

fn names(run: Run) -> Vec<Value> {
    let objects = documents(run.exits(0).text());
    objects
        .iter()
        .map(|it| it["metadata"]["name"].clone())
        .collect()
}

/// A failure must print nothing, because Argo CD prunes every object that the output lacks.
#[track_caller]
fn assert_refused(run: Run, cause: &str) {
    let run = run.exits(2);
    assert_eq!(run.text(), "");
    assert!(run.stderr.contains(cause), "{}", run.stderr);
}

#[test]
fn a_folder_is_repaired_as_the_pipe_would_for_argo_cd() {
    let expected = krm_mend(&["--deployer", "argocd"], operator()).exits(0);
    assert_ne!(expected.text(), operator());
    let app = App::with(&[("operator.yaml", &operator())]);
    for parameters in ["", "null", "[]", r#"[{"name": "platform", "string": ""}]"#] {
        let run = app.generate(&[("ARGOCD_APP_PARAMETERS", parameters), ("KUBE_VERSION", "")]);
        assert_eq!(run.exits(0).text(), format!("---\n{}", expected.text()));
    }
    assert_eq!(read(app.path("operator.yaml")), operator());
}

#[test]
fn the_files_of_a_folder_are_repaired_together() {
    let operator = operator();
    let app = App::with(&[]);
    for (index, document) in operator.split("---\n").enumerate() {
        write(app.path(&format!("{index}.yaml")), document);
    }
    let whole = App::with(&[("operator.yaml", &operator)]).generate(&[]);
    assert_eq!(app.generate(&[]).exits(0).text(), whole.text());
}

#[test]
fn only_the_files_that_argo_cd_reads_are_printed() {
    let app = App::with(&[
        (
            "a.json",
            r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}"#,
        ),
        (
            "b.yml",
            &format!("\u{feff}{} # no line end", config_map("b")),
        ),
        ("c.yaml", &format!("---\n{}\n...\n", config_map("c"))),
        ("krm-mend.yaml", &mend("{}")),
        ("nested.yaml/d.yaml", &config_map("nested")),
        ("notes.txt", &config_map("text")),
        (
            "skipped.yaml",
            &format!("# +argocd:skip-file-rendering\n{}", config_map("skipped")),
        ),
        ("template.yaml", "name: {{ .name }} ["),
        ("values.yaml", "replicas: 2"),
    ]);
    let run = app.generate(&[]);
    // Argo CD reads output that starts with `{` as JSON, up to the end of the output.
    assert!(run.text().starts_with("---\n"), "{}", run.stderr);
    assert_eq!(names(run), ["a", "b", "c"]);
}

#[test]
fn every_object_is_a_document_of_its_own() {
    let json = |name| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}});
    let app = App::with(&[
        (
            "1.yaml",
            &format!("{}\n{}{}", json("a"), json("b"), json("c")),
        ),
        (
            "2.yaml",
            &format!(
                "%YAML 1.1\n---\n{}\n...\n{}",
                config_map("d"),
                config_map("e")
            ),
        ),
        (
            "3.yaml",
            &format!(
                "\u{feff}{}\n\u{feff}---\n{}",
                config_map("f"),
                config_map("g")
            ),
        ),
        ("values.yaml", "kind: Deployment\n"),
    ]);
    assert_eq!(
        names(app.generate(&[])),
        ["a", "b", "c", "d", "e", "f", "g"]
    );
}

#[cfg(unix)]
#[test]
fn a_link_is_followed_only_inside_the_repository() {
    use std::os::unix::fs::symlink;

    for name in ["link.yaml", "krm-mend.yaml"] {
        let app = App::with(&[("a.yaml", &config_map("a"))]);
        write(app.path("../shared.yaml"), config_map("shared"));
        write(app.path("../../private.yaml"), mend("{}"));
        symlink("../shared.yaml", app.path("b.yaml")).unwrap();
        assert_eq!(names(app.generate(&[])), ["a", "shared"]);

        // When only a part of the repository is sent, its root is unknown.
        let partial = app.generate(&[("ARGOCD_APP_SOURCE_PATH", "teams/shop/app")]);
        assert_refused(partial, "b.yaml is not a file in the repository");

        symlink("../../private.yaml", app.path(name)).unwrap();
        assert_refused(
            app.generate(&[]),
            &format!("{name} is not a file in the repository"),
        );
    }
}

#[test]
fn a_folder_that_cannot_be_printed_whole_is_not_printed() {
    let good = config_map("good");
    let broken = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: \"open\n";
    for (files, cause) in [
        (&[("values.yaml", "replicas: 2")][..], "no objects"),
        (&[("krm-mend.yaml", &mend("{}"))], "no objects"),
        (
            &[("a.yaml", "{apiVersion: v1, kind: List, items: []}")],
            "no objects",
        ),
        (&[("a.yaml", &good), ("b.yaml", broken)], "b.yaml:"),
        (&[("a.yaml", &good), ("b.jsonnet", "{}")], "Jsonnet"),
        (
            &[("a.yaml", &good), ("krm-mend.yml", &mend("{}"))],
            "krm-mend.yml: a Mend config",
        ),
        (
            &[("a.yaml", &good), ("krm-mend.yaml", "platform: openshift")],
            "krm-mend.yaml",
        ),
    ] {
        assert_refused(App::with(files).generate(&[]), cause);
    }
}

#[test]
fn an_error_finding_prints_nothing() {
    let app = App::with(&[("crd.yaml", CRD_SINCE_1_16)]);
    app.generate(&[("KUBE_VERSION", "1.16.15")]).exits(0);
    let run = app.generate(&[("KUBE_VERSION", "1.15")]).exits(1);
    assert_eq!(run.text(), "");
    assert!(run.stderr.contains("removed-api"), "{}", run.stderr);
}

#[test]
fn parameters_win_over_the_config_which_wins_over_the_cluster() {
    let config = mend(r#"{kubernetesVersion: "1.21"}"#);
    let app = App::with(&[("crd.yaml", CRD_SINCE_1_16), ("krm-mend.yaml", &config)]);
    app.generate(&[("KUBE_VERSION", "1.14")]).exits(0);
    app.generate_with(&json!([{"name": "kubernetesVersion", "string": "1.15"}]))
        .exits(1);
}

#[test]
fn a_list_is_an_array_or_a_string() {
    let app = App::with(&[("operator.yaml", &operator())]);
    let array = app.generate_with(&json!([{"name": "owners", "array": ["pods", "services"]}]));
    let string = app.generate_with(&json!([{"name": "owners", "string": "pods,services"}]));
    assert!(
        array.text().contains("services/finalizers"),
        "{}",
        array.stderr
    );
    assert_eq!(array.text(), string.text());
}

#[test]
fn bad_parameters_are_refused() {
    let app = App::with(&[("operator.yaml", &operator())]);
    for (parameters, cause) in [
        (
            json!([{"name": "platfrom", "string": "openshift"}]),
            "platform",
        ),
        (json!([{"name": "platfrom", "string": ""}]), "platform"),
        (json!([{"name": "mode", "string": "check"}]), "mode"),
        (json!([{"name": "owners", "map": {"pods": "a"}}]), "owners"),
        (
            json!([{"name": "owners", "string": "pods", "array": ["services"]}]),
            "owners",
        ),
        (
            json!([{"name": "skip", "array": []}, {"name": "skip", "array": []}]),
            "twice",
        ),
        (
            json!([{"name": "helmValues", "string": "a: b"}]),
            "Chart.yaml",
        ),
        (
            json!([{"name": "helmValues", "array": ["a: b"]}]),
            "helmValues",
        ),
        (json!({"platform": "openshift"}), "ARGOCD_APP_PARAMETERS"),
    ] {
        assert_refused(app.generate_with(&parameters), cause);
    }
    assert_refused(app.generate(&[("KUBE_VERSION", "latest")]), "KUBE_VERSION");
}

#[test]
fn plugin_yaml_announces_every_setting_but_mode() {
    let plugin = documents(&read(repo("functions/argocd/plugin.yaml"))).remove(0);
    let announced = plugin["spec"]["parameters"]["static"].as_array().unwrap();
    let announced: Vec<_> = announced.iter().map(|it| &it["name"]).collect();
    let settings = SETTINGS
        .iter()
        .map(|setting| setting.name)
        .filter(|name| *name != "mode");
    let own = [
        "helm",
        "kustomize",
        "directory",
        "helmValuesFiles",
        "helmValues",
    ];
    let expected: Vec<_> = settings.chain(own).collect();
    assert_eq!(announced, expected);
}

#[test]
fn every_entry_point_refuses_a_bad_platform_in_the_same_words() {
    const REFUSAL: &str = r#"platform: unknown value "opnshift"; did you mean "openshift"?"#;

    let app = App::with(&[("operator.yaml", &operator())]);
    let folder = app.path("");
    let folder = folder.to_str().unwrap();
    let flag = "--platform=opnshift";

    let typed = documents(&mend("{platform: opnshift}")).remove(0);
    let plain = json!({"apiVersion": "v1", "kind": "ConfigMap", "data": {"platform": "opnshift"}});
    let as_function_config = |config: &Value| {
        let list = json!({
            "apiVersion": "config.kubernetes.io/v1",
            "kind": "ResourceList",
            "items": [],
            "functionConfig": config,
        });
        krm_mend(&[], list.to_string())
    };
    let as_file = |config: &Value| {
        let file = app.path("../config.yaml");
        write(&file, config.to_string());
        krm_mend(&["--config", file.to_str().unwrap()], operator())
    };
    let configured = App::with(&[
        ("a.yaml", &operator()),
        ("krm-mend.yaml", &typed.to_string()),
    ]);
    let parameter = json!([{"name": "platform", "string": "opnshift"}]);

    for (entry_point, run) in [
        ("filter", krm_mend(&[flag], operator())),
        ("Mend in a ResourceList", as_function_config(&typed)),
        ("ConfigMap in a ResourceList", as_function_config(&plain)),
        ("Mend as a file", as_file(&typed)),
        ("ConfigMap as a file", as_file(&plain)),
        ("fix", krm_mend(&["fix", flag, folder], "")),
        ("check", krm_mend(&["check", flag, folder], "")),
        ("argocd with a parameter", app.generate_with(&parameter)),
        ("argocd with a config", configured.generate(&[])),
    ] {
        assert_eq!(run.code, Some(2), "{entry_point}");
        assert!(
            run.stderr.contains(REFUSAL),
            "{entry_point}: {}",
            run.stderr
        );
    }
    assert_eq!(read(app.path("operator.yaml")), operator());
}
