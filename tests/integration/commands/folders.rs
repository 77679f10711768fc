//! What `fix` and `check` pass over, and how they say so.

use super::{Folder, ROLE, assert_has, repaired};
use crate::support::{BINARY, krm_mend_with_findings, run};

const TEMPLATE: &str = "apiVersion: v1\nkind: Service\nspec:\n  type: {{ .Type }}\n";
const CHART: &str = "apiVersion: v2\nname: app\n";

/// Each finding of `check` as `severity code file`.
fn findings(folder: &Folder, args: &[&str]) -> Vec<String> {
    let (_, findings) = folder.run_with_findings(&[&["check"], args].concat());
    findings.list(&["severity", "code", "file"])
}

#[test]
fn a_template_in_a_folder_is_skipped_with_a_warning() {
    for template in [
        TEMPLATE,
        "{{- if .Enabled }}\napiVersion: v1\nkind: Service\n{{- end }}\n",
        "apiVersion: v1\nkind: Service\n{% if port %}\nspec: {}\n{% endif %}\n",
        "apiVersion: v1\nkind: Service\n<% if port %>\nspec: {}\n<% end %>\n",
        "apiVersion: v1\nkind: Service\n%{ if port }\nspec: {}\n%{ endif }\n",
        "apiVersion: v1\nkind: Service\n${SPEC}\nstatus: {}\n",
        r#"{"apiVersion": "v1", "kind": "Service", "spec": {{ .Spec }}}"#,
    ] {
        let folder = Folder::with(&[("role.yaml", ROLE), ("service.yaml", template)]);
        let said = folder.run(&["fix", "."]).exits(0).stderr;
        assert_has(&said, "(skipped 1 template): 1 warning");
        assert_eq!(folder.read("role.yaml"), repaired());
        assert_eq!(folder.read("service.yaml"), template);
        assert_eq!(
            findings(&folder, &["."]),
            ["warning template-passed-over service.yaml"]
        );
    }
}

#[test]
fn a_template_is_refused_when_named_and_fails_a_strict_check() {
    let folder = Folder::with(&[("role.yaml", &repaired()), ("service.yaml", TEMPLATE)]);
    assert_has(
        folder.run(&["check", "."]).exits(0).text(),
        "service.yaml:4:9",
    );
    folder.run(&["check", "--strict", "."]).exits(1);
    folder
        .run(&["check", "--strict", "--skip=input", "."])
        .exits(0);
    let run = folder.run(&["check", ".", "service.yaml"]).exits(2);
    assert_has(&run.stderr, "unrendered template");
}

#[test]
fn a_broken_manifest_is_no_template_for_braces_in_a_string() {
    let broken = r#"{"apiVersion": "v1", "data": {"a": "{{ b }}"} "kind": "ConfigMap"}"#;
    Folder::with(&[("a.json", broken)])
        .run(&["check", "."])
        .exits(2);
}

#[test]
fn diagnose_says_that_it_skipped_a_template() {
    let folder = Folder::with(&[("role.yaml", ROLE), ("service.yaml", TEMPLATE)]);
    let log = "cannot set blockOwnerDeletion if an ownerReference refers to a resource you can't set finalizers on";
    let said = run(&mut folder.command(BINARY, &["diagnose", "."]), log).exits(0);
    assert_has(&said.stderr, "service.yaml:4:9: warning[input]");
}

#[test]
fn exclude_takes_a_name_or_a_path_however_it_is_written() {
    let files = [("app/role.yaml", ROLE), ("app/old/v1/bad.yaml", "kind: [")];
    let folder = Folder::with(&files);
    folder.run(&["check", "app"]).exits(2);
    folder
        .run(&["check", "app", "--exclude=app/*/bad.yaml"])
        .exits(2);
    let absolute = folder.path("app/old");
    for glob in [
        "old",
        "bad.*",
        "**/v1/*.yaml",
        "old/v1",
        "app/old/**",
        "./app/old/",
        absolute.to_str().unwrap(),
    ] {
        for path in ["app", "./app/", folder.path("app").to_str().unwrap()] {
            let run = folder.run(&["check", path, "--exclude", glob]).exits(1);
            assert_has(run.text(), "(skipped 1 excluded path)");
        }
    }
    let mut from_aside = folder.command(BINARY, &["check", "..", "--exclude=../old/v1"]);
    run(from_aside.current_dir(folder.path("app/old")), "").exits(1);
    assert_has(
        &folder.run(&["check", "--exclude=[", "."]).exits(2).stderr,
        "--exclude",
    );
}

#[test]
fn exclude_may_be_repeated_and_wins_over_a_named_file() {
    let folder = Folder::with(&[("a.yaml", ROLE), ("b.yaml", ROLE), ("c/c.yaml", ROLE)]);
    let args = [
        "fix",
        ".",
        "b.yaml",
        "c/c.yaml",
        "--exclude=b.*",
        "--exclude=c",
    ];
    folder.run(&args).exits(0);
    let contents = ["a.yaml", "b.yaml", "c/c.yaml"].map(|name| folder.read(name));
    assert_eq!(contents, [&repaired(), ROLE, ROLE]);
}

#[test]
fn an_excluded_kustomization_still_says_what_is_a_patch() {
    let kustomization = ("kustomization.yaml", "patches: [{path: role.yaml}]");
    let folder = Folder::with(&[kustomization, ("role.yaml", ROLE)]);
    folder
        .run(&["fix", ".", "--exclude=kustomization.yaml"])
        .exits(0);
    assert_eq!(folder.read("role.yaml"), ROLE);
}

#[test]
fn a_run_that_checked_nothing_gives_the_command_that_would() {
    let remote = "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n\
                  resources: [https://example.com/operator]\n";
    let chart = [
        ("my chart/Chart.yaml", CHART),
        ("my chart/templates/a.yaml", TEMPLATE),
    ];
    for (files, advice) in [
        (
            &chart[..],
            "`helm template 'my chart' --include-crds | krm-mend check`",
        ),
        (
            &[("-x/kustomization.yaml", remote)],
            "`kustomize build ./-x | krm-mend check`",
        ),
        (
            &[(".gitignore", "out"), ("out/a.yaml", ROLE)],
            "`krm-mend check out`",
        ),
        (&[("vendor/a.yaml", ROLE)], "`--exclude`"),
        (&[("a.yaml", TEMPLATE)], "`krm-mend check`"),
        (&[], ".yaml"),
    ] {
        let folder = Folder::with(files);
        for command in ["check", "fix"] {
            let (run, findings) = folder.run_with_findings(&[command, ".", "--exclude=vendor"]);
            let run = run.exits(0);
            let said = [run.text(), &run.stderr].concat();
            let found = findings.list(&["severity", "code"]);
            assert!(
                found.contains(&"warning nothing-checked".into()),
                "{found:?}"
            );
            findings.assert_names("nothing-checked", &[advice]);
            assert_has(&said, advice);
        }
        folder
            .run(&["check", ".", "--exclude=vendor", "--strict"])
            .exits(1);
    }
    let (run, findings) = krm_mend_with_findings(&["check"], "");
    assert_has(run.exits(0).text(), "pipe");
    assert_eq!(findings.list(&["code"]), ["nothing-checked"]);
}

#[test]
fn a_chart_beside_manifests_gets_a_warning() {
    let folder = Folder::with(&[
        ("Chart.yaml", CHART),
        ("templates/a.yaml", TEMPLATE),
        ("crds/role.yaml", &repaired()),
    ]);
    assert_eq!(
        findings(&folder, &["."]),
        ["warning chart-passed-over Chart.yaml"]
    );
    folder.run(&["check", "."]).exits(0);
    folder
        .run(&["check", "--strict", "--exclude=templates", "."])
        .exits(0);
    let run = folder.run(&["check", "--strict", "."]).exits(1);
    assert_has(
        run.text(),
        "`helm template . --include-crds | krm-mend check`",
    );
}

#[test]
fn a_config_that_is_not_used_is_mentioned() {
    let config = "apiVersion: krm-mend.dev/v1alpha1\nkind: Mend\nspec: {platform: openshift}\n";
    let folder = Folder::with(&[
        ("app/krm-mend.yaml", config),
        ("app/role.yaml", &repaired()),
    ]);
    assert_eq!(
        findings(&folder, &["app"]),
        ["info config-not-used app/krm-mend.yaml"]
    );
    assert_has(
        &folder.run(&["fix", "app"]).exits(0).stderr,
        "`--config app/krm-mend.yaml`",
    );
    assert_eq!(
        findings(&folder, &["app", "--config=./app/krm-mend.yaml"]),
        [""; 0]
    );
}

#[cfg(unix)]
#[test]
fn a_link_to_a_folder_elsewhere_is_counted() {
    let folder = Folder::with(&[("real/role.yaml", ROLE), ("app/inner/a.txt", "")]);
    for (target, link) in [("../real", "app/roles"), ("inner", "app/again")] {
        std::os::unix::fs::symlink(target, folder.path(link)).unwrap();
    }
    let run = folder.run(&["check", "app"]).exits(0);
    assert_has(run.text(), "skipped 1 linked folder");
    assert_has(run.text(), "`krm-mend check app/roles`");
    folder.run(&["check", "app/roles"]).exits(1);
}
