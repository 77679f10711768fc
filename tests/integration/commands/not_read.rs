//! Input that is deployed, but that krm-mend cannot read as objects. None of it may pass in silence.

use super::{Folder, ROLE, assert_has, repaired};
use crate::support::{BINARY, krm_mend, krm_mend_with_findings, run};

const VERSION: &str = "--kubernetes-version=1.34";

/// Each finding of `check` as `severity code file`.
fn findings(folder: &Folder, path: &str) -> Vec<String> {
    let (_, findings) = folder.run_with_findings(&["check", VERSION, path]);
    findings.list(&["severity", "code", "file"])
}

#[test]
fn a_near_miss_of_a_built_in_object_is_a_warning() {
    for (start, code, advice) in [
        ("kind: Deployment", "api-version-missing", "Deployment/web"),
        (
            "apiVersion:\nkind: Service",
            "api-version-missing",
            "Service/web",
        ),
        (
            "apiVersion: networking.k8s.io/v1\nkind: ingress",
            "kind-misspelt",
            "`kind: Ingress`",
        ),
        (
            "apiVersion: extension/v1beta1\nkind: Deployment",
            "group-misspelt",
            "apps/v1",
        ),
        (
            "apiVersion: core/v1\nkind: Service",
            "group-misspelt",
            " v1.",
        ),
    ] {
        let manifest = format!("{}---\n{start}\nmetadata: {{name: web}}\n", repaired());
        let folder = Folder::with(&[("web.yaml", &manifest)]);
        assert_eq!(findings(&folder, "."), [format!("warning {code} web.yaml")]);
        folder.run(&["check", "--strict", "."]).exits(1);
        folder
            .run(&["check", "--strict", "--skip=input", "."])
            .exits(0);

        let (run, piped) = krm_mend_with_findings(&[], &manifest);
        assert_eq!(run.exits(0).text(), manifest);
        piped.assert_names(code, &[advice]);
    }
}

#[test]
fn patches_values_and_custom_resources_are_no_near_misses() {
    let fragment = "kind: Deployment\nmetadata: {name: web}\n";
    let others = "\
{apiVersion: example.com/v1, kind: ingress, metadata: {name: a}}
---
{apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: a}}
---
{apiVersion: skaffold/v4, kind: Config, metadata: {name: a}}
---
{apiVersion: '${GROUP}/v1', kind: Deployment, metadata: {name: a}}
---
{apiVersion: v1, kind: ServiceList, items: [{kind: Service, metadata: {name: a}}]}
---
{kind: Deployment, replicas: 2}
";
    let folder = Folder::with(&[
        (
            "kustomization.yaml",
            "resources: [others.yaml]\npatches: [{path: patch.yaml, target: {kind: Job}}]\n",
        ),
        ("patch.yaml", fragment),
        ("values-prod.yaml", fragment),
        ("others.yaml", others),
    ]);
    let (_, found) = folder.run_with_findings(&["check", "."]);
    let is_near_miss = |code: &String| code.ends_with("-misspelt") || code == "api-version-missing";
    assert!(
        !found.list(&["code"]).iter().any(is_near_miss),
        "{found:#?}"
    );
}

#[cfg(unix)]
#[test]
fn a_dead_symlink_to_a_manifest_is_a_warning() {
    let folder = Folder::with(&[("role.yaml", &repaired())]);
    for name in ["dead.yaml", "notes.txt"] {
        std::os::unix::fs::symlink("gone.yaml", folder.path(name)).unwrap();
    }
    assert_eq!(findings(&folder, "."), ["warning link-broken dead.yaml"]);
    let run = folder.run(&["check", "--strict", "."]).exits(1);
    assert_has(
        &format!("{}{}", run.text(), run.stderr),
        "skipped 1 broken symlink",
    );
    folder
        .run(&["check", "--strict", "--exclude=dead.yaml", "."])
        .exits(0);
}

#[test]
fn a_kustomization_that_cannot_be_parsed_stops_the_command() {
    for name in ["kustomization.yaml", "kustomization.yml", "Kustomization"] {
        let broken = "resources: [app/role.yaml]\nnamespace: \"prod\"#note\n";
        let folder = Folder::with(&[(name, broken), ("app/role.yaml", ROLE)]);
        assert_has(&folder.run(&["fix", "."]).exits(2).stderr, name);
        assert_eq!(folder.read("app/role.yaml"), ROLE);

        let warning = format!("warning kustomization-not-read {name}");
        assert!(findings(&folder, "app").contains(&warning));
    }
}

#[test]
fn a_kustomization_may_be_a_template() {
    let template = "resources:\n{{- range .Files }}\n- {{ . }}\n{{- end }}\n";
    let folder = Folder::with(&[("kustomization.yaml", template), ("role.yaml", &repaired())]);
    assert_eq!(
        findings(&folder, "."),
        ["warning template-passed-over kustomization.yaml"]
    );
}

const INGRESS: &str = "\
apiVersion: networking.k8s.io/v1beta1
kind: Ingress
metadata:
  name: web
spec:
  backend:
    servicePort: 80
    serviceName: web
";

fn ytt_templates() -> [String; 3] {
    [
        INGRESS.replace("serviceName: web", "serviceName: #@ name"),
        format!("#@ load(\"@ytt:data\", \"data\")\n---\n{INGRESS}"),
        format!("a: |\n  b\n#@overlay/match by=overlay.all\n---\n{INGRESS}"),
    ]
}

#[test]
fn a_ytt_template_is_skipped_even_if_it_is_named() {
    for template in ytt_templates() {
        let folder = Folder::with(&[("role.yaml", &repaired()), ("web.yaml", &template)]);
        assert_eq!(
            findings(&folder, "."),
            ["warning template-passed-over web.yaml"]
        );
        let said = folder
            .run(&["fix", VERSION, "role.yaml", "web.yaml"])
            .exits(0)
            .stderr;
        assert_has(&said, "(skipped 1 template)");
        assert_eq!(folder.read("web.yaml"), template);
        let said = run(&mut folder.command(BINARY, &["diagnose", "web.yaml"]), "").stderr;
        assert_has(&said, "warning[input]");
    }
}

#[test]
fn the_pipe_repairs_a_ytt_template_but_never_migrates_it() {
    for template in ytt_templates() {
        let (run, found) = krm_mend_with_findings(&[VERSION], &template);
        run.exits(1);
        assert_has(&found.list(&["message"]).concat(), "ytt");
    }
    let role = format!("#@ name = \"manager\"\n---\n{ROLE}---\n{INGRESS}");
    let run = krm_mend(&[VERSION], role).exits(0);
    assert_has(run.text(), "widgets/finalizers");
    assert_has(run.text(), "defaultBackend");
}

#[test]
fn a_ytt_template_inside_a_string_is_data() {
    let annotations = "  annotations:\n    a: \"b #@ c\"\n    d: e#@f\n    g: |\n      #@ h\n      i: #@ j\nspec:";
    let last =
        "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  a: |\n    #@ b\n";
    let manifest = INGRESS.replace("spec:", annotations) + last;
    let folder = Folder::with(&[("web.yaml", &manifest)]);
    folder.run(&["fix", VERSION, "."]).exits(0);
    assert_has(&folder.read("web.yaml"), "defaultBackend");
    krm_mend(&[VERSION], manifest).exits(0);
}
