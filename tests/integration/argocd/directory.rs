//! Which files of a folder of plain manifests the Argo CD plugin renders, refuses or skips.

use serde_json::{Value, json};

use super::{App, CRD_SINCE_1_16, assert_refused, config_map, names, operator};
use crate::support::{read, run, run_with_findings, write};

fn nested() -> App {
    App::with(&[
        ("top.yaml", &config_map("top")),
        ("crds/a.yaml", &config_map("crd")),
        ("rbac/deep/b.yml", &config_map("role")),
        ("rbac/values.yaml", "replicas: 2"),
    ])
}

#[track_caller]
fn assert_contains(stderr: &str, part: &str) {
    assert!(stderr.contains(part), "{stderr}");
}

#[test]
fn subfolders_are_rendered_with_recurse_and_counted_without() {
    let app = nested();
    let whole = app.generate_block("directory", "recurse: true\njsonnet: {}\ninclude:");
    assert_eq!(whole.stderr, "");
    assert_eq!(names(whole), ["crd", "role", "top"]);

    let (top, findings) = run_with_findings(&mut app.command(&[]), "");
    assert_eq!(
        findings.list(&["severity", "code"]),
        ["warning subfolder-not-rendered"]
    );
    let left_out = ["2 ", "crds/a.yaml", "rbac/deep/b.yml"];
    findings.assert_names("subfolder-not-rendered", &left_out);
    assert_contains(&top.stderr, "rbac/deep/b.yml");
    assert!(!top.stderr.contains("values.yaml"), "{}", top.stderr);
    assert_eq!(names(top), ["top"]);

    let (excluded, findings) = app.generate_directory("exclude: '*/*'");
    assert_eq!(findings.list(&["severity", "code"]), ["info file-excluded"]);
    findings.assert_names("file-excluded", &left_out);
    assert_contains(&excluded.stderr, "rbac/deep/b.yml");
    let skipped = app.generate_with(&json!([{"name": "skip", "string": "input"}]));
    assert_eq!(skipped.exits(0).stderr, "");

    let hollow = App::with(&[("crds/a.yaml", &config_map("crd"))]);
    assert_refused(hollow.generate(&[]), "`recurse: true`");
}

#[test]
fn a_file_that_argo_cd_refuses_is_refused() {
    let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "b"}});
    let then = |rest| format!("apiVersion: v1\nkind: ConfigMap\n---\n{rest}");
    for (name, content, cause) in [
        ("b.json", format!("[{object}]"), "is a list, not an object"),
        ("b.json", format!("{object}{object}"), "one JSON object"),
        ("b.json", format!("// note\n{object}"), "one JSON object"),
        ("b.json", String::new(), "one JSON object"),
        ("package.json", "{}".to_owned(), "no `kind`"),
        (
            "b.yaml",
            config_map("b").replace("apiV", "apiv"),
            "no `apiVersion`",
        ),
        (
            "b.yaml",
            format!("a: b\n---\n{}", config_map("b")),
            "no `kind`",
        ),
        ("b.yaml", then("a: b"), "line 4"),
        ("b.yaml", then("a: ["), "line 4"),
        ("deep/b.jsonnet", "{}".to_owned(), "Jsonnet"),
    ] {
        let app = App::with(&[("a.yaml", &config_map("a")), (name, &content)]);
        let refused = app.generate_block("directory", "recurse: true");
        assert_contains(&refused.stderr, &format!("error: {name}: "));
        assert_refused(refused, cause);
        let excluding = format!("{{recurse: true, exclude: {name}}}");
        assert_eq!(names(app.generate_block("directory", &excluding)), ["a"]);
    }
}

#[test]
fn any_other_file_that_looks_like_a_manifest_is_named() {
    let marked = "// +argocd:skip-file-rendering";
    let not_rendered = "warning file-not-rendered b.yaml";
    for (name, content, finding, cause) in [
        ("b.yaml", "apiVersion: v1\nKind: Pod\n", not_rendered, None),
        ("b.yaml", "apiVersion: v1\nkind: {{ [\n", not_rendered, None),
        (
            "b.yaml",
            "- {apiVersion: v1, kind: Pod}",
            not_rendered,
            Some("list"),
        ),
        (
            "b.YAML",
            &config_map("b"),
            "warning file-not-rendered b.YAML",
            Some("lower-case"),
        ),
        ("b.jsonnet", marked, "info file-excluded", None),
    ] {
        let app = App::with(&[("a.yaml", &config_map("a")), (name, content)]);
        let (run, findings) = run_with_findings(&mut app.command(&[]), "");
        assert_eq!(findings.list(&["severity", "code", "file"]), [finding]);
        assert_contains(&run.stderr, name);
        if let Some(cause) = cause {
            assert_contains(&run.stderr, cause);
        }
        assert_eq!(names(run), ["a"]);
    }
}

#[cfg(unix)]
#[test]
fn a_link_to_nothing_or_to_a_folder_is_named() {
    let app = App::with(&[
        ("a.yaml", &config_map("a")),
        ("../b/b.yaml", &config_map("b")),
    ]);
    std::os::unix::fs::symlink("gone.yaml", app.path("lost.yaml")).unwrap();
    std::os::unix::fs::symlink("../b", app.path("more")).unwrap();
    let (run, findings) = app.generate_directory("recurse: true");
    assert_eq!(
        findings.list(&["severity", "code", "file"]),
        [
            "warning file-not-rendered lost.yaml",
            "warning file-not-rendered more"
        ]
    );
    assert_contains(&run.stderr, "lost.yaml");
    assert_eq!(names(run), ["a"]);
}

#[test]
fn findings_name_the_file_and_the_line() {
    let app = App::with(&[("a.yaml", &config_map("a"))]);
    for (index, document) in operator().split("---\n").enumerate() {
        write(app.path(&format!("part-{index}.yaml")), document);
    }
    let report = app.path("../report.json");
    run(app.command(&[]).arg("--report-file").arg(&report), "").exits(0);
    let report: Value = serde_json::from_str(&read(report)).unwrap();
    let findings = report["findings"].as_array().unwrap();
    let finding = findings
        .iter()
        .find(|it| it["rule"] == "ca-bundle")
        .unwrap();

    let text = read(app.path(finding["file"].as_str().unwrap()));
    let line = text.lines().position(|it| it.contains("caBundle:"));
    assert_eq!(finding["line"], line.unwrap() + 1);
}

#[test]
fn json_keeps_its_values_in_spellings_that_yaml_has() {
    let json = "{\"apiVersion\": \"v1\", \"kind\": \"ConfigMap\", \"data\": {\"a\": \"DATA\"}}";
    let written = json.replace("DATA", "\\/ \\\\/ \\ud83d\\ude00 \\u00e9 \u{85}");
    let printed = json.replace("DATA", "/ \\\\/ \u{1f600} \\u00e9 \\u0085");
    let run = App::with(&[("a.json", &written)]).generate(&[]).exits(0);
    assert_eq!(run.text(), format!("---\n{printed}\n"));
}

#[test]
fn a_hook_that_argo_cd_never_applies_fails_nothing() {
    for (hook, code) in [
        ("helm.sh/hook: test", 0),
        ("argocd.argoproj.io/hook: Skip", 0),
        ("helm.sh/hook: 'test,pre-install'", 1),
        ("helm.sh/hook: pre-delete", 1),
        ("helm.sh/hook: test, argocd.argoproj.io/hook: PreSync", 1),
    ] {
        let too_new = CRD_SINCE_1_16.replace("name: a", &format!("annotations: {{{hook}}}"));
        let app = App::with(&[("a.yaml", &too_new)]);
        let (run, findings) = run_with_findings(&mut app.command(&[("KUBE_VERSION", "1.15")]), "");
        assert_contains(&run.exits(code).stderr, "removed-api");
        assert_eq!(findings.list(&["code"]), ["api-not-yet-served"]);
    }
}
