//! What `invalid-object` does that no fixture can show: it depends on the files around an object, or
//! on YAML that only our own parser keeps.

use super::{Folder, assert_has};
use crate::support::{krm_mend, krm_mend_with_findings};

const TARGET: &str = "--kubernetes-version=1.34";

const NO_SELECTOR: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata: {name: kiln}
spec:
  template:
    metadata:
      labels: {app: kiln}
    spec:
      containers: [{name: kiln, image: example.com/kiln}]
";

fn with_replicas(replicas: &str) -> String {
    format!("{NO_SELECTOR}  selector: {{matchLabels: {{app: kiln}}}}\n  replicas: {replicas}\n")
}

/// The rule's findings for a folder, with no kustomize to build it.
fn check(files: &[(&str, &str)]) -> Vec<String> {
    let (_, findings) = Folder::with(files).run_with_findings(&["check", TARGET, "."]);
    let all = findings.list(&["rule", "code", "severity", "status"]);
    let own = all
        .iter()
        .filter_map(|it| it.strip_prefix("invalid-object "));
    own.map(str::to_owned).collect()
}

#[test]
fn a_value_is_quoted_as_it_is_written() {
    let config_map = |values: [&str; 4]| {
        let [a, b, c, d] = values;
        format!(
            "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: kiln}}\n\
             data:\n  a: {a}\n  b: {b}\n  c: {c}\n  d: {d}\n  day: 2024-01-31\n  80: http\n"
        )
    };
    let run = krm_mend(&[TARGET], config_map(["1.10", "yes", "0644", "1e3"])).exits(0);
    let quoted = config_map([r#""1.10""#, r#""yes""#, r#""0644""#, r#""1e3""#]);
    assert_eq!(run.text(), quoted);
}

#[test]
fn only_a_repeated_key_that_loses_a_value_is_reported() {
    let fields = |data: &str| {
        let input =
            format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: a}}, data: {data}}}");
        let (run, findings) = krm_mend_with_findings(&[TARGET], input);
        run.exits(0);
        findings.list(&["code", "field"])
    };
    assert_eq!(fields("{a: b, a: c}"), ["duplicate-key data.a"]);
    assert_eq!(fields("{a: 1, a: c}"), ["duplicate-key data.a"]);
    assert_eq!(fields("{a: b, a: b}"), [""; 0]);
    assert_eq!(fields("{<<: {a: b}, a: c}"), [""; 0]);
}

#[test]
fn without_a_version_that_the_table_has_nothing_is_judged() {
    for flags in [&[][..], &["--kubernetes-version=1.14"]] {
        let run = krm_mend(flags, NO_SELECTOR).exits(0);
        assert_eq!((run.text(), &*run.stderr), (NO_SELECTOR, ""));
    }
}

#[test]
fn a_missing_field_is_judged_by_what_may_still_happen_to_its_file() {
    let beside = |kustomization| {
        check(&[
            ("kustomization.yaml", kustomization),
            ("a.yaml", NO_SELECTOR),
        ])
    };
    let (certain, in_doubt) = (
        ["missing-field error repairable"],
        ["missing-field warning reported"],
    );
    assert_eq!(check(&[("a.yaml", NO_SELECTOR)]), certain);
    assert_eq!(beside("resources: [a.yaml]"), certain);
    assert_eq!(
        beside("{resources: [a.yaml], commonLabels: {a: b}}"),
        in_doubt
    );
    assert_eq!(beside("resources: []"), in_doubt);
    assert_eq!(beside("patches: [{path: a.yaml}]"), [""; 0]);
    assert_eq!(check(&[("manager_patch.yaml", NO_SELECTOR)]), [""; 0]);
    assert_eq!(check(&[("patches/a.yaml", NO_SELECTOR)]), [""; 0]);
    assert_eq!(check(&[("dispatcher.yaml", NO_SELECTOR)]), certain);
}

#[test]
fn a_whole_object_is_judged_whatever_its_file_is_called() {
    let found = check(&[("patch-operator.yaml", &with_replicas("many"))]);
    assert_eq!(found, ["wrong-type error reported"]);
}

#[test]
fn a_value_that_an_unbuilt_patch_changes_is_not_an_error() {
    let patching = |field: &str| {
        let patch = format!("[{{op: replace, path: /spec/{field}, value: 1}}]");
        let kustomization = format!(
            "{{resources: [a.yaml], patches: [{{target: {{kind: Deployment}}, patch: '{patch}'}}]}}"
        );
        check(&[
            ("kustomization.yaml", &kustomization),
            ("a.yaml", &with_replicas("many")),
        ])
    };
    assert_eq!(patching("replicas"), ["wrong-type warning reported"]);
    assert_eq!(patching("minReadySeconds"), ["wrong-type error reported"]);
}

#[test]
fn a_variable_is_excused_where_something_may_still_replace_it() {
    let (flux, kustomize) = (with_replicas("${COUNT}"), with_replicas("$(COUNT)"));
    assert_eq!(check(&[("a.yaml", &flux)]), ["placeholder info reported"]);
    assert_eq!(
        check(&[("a.yaml", &kustomize)]),
        ["wrong-type error reported"]
    );
    let unbuilt = [
        ("kustomization.yaml", "resources: [a.yaml]"),
        ("a.yaml", &kustomize),
    ];
    assert_eq!(check(&unbuilt), ["placeholder warning reported"]);

    let item = kustomize.replace('\n', "\n  ");
    let list = format!("apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nitems:\n- {item}");
    let (run, findings) = krm_mend_with_findings(&[TARGET], list);
    assert_has(run.exits(0).text(), "replicas: $(COUNT)");
    assert_eq!(
        findings.list(&["code", "severity"]),
        ["placeholder warning"]
    );
}

#[test]
fn a_patch_directive_is_never_removed_and_a_ytt_template_is_not_judged() {
    let patch = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, $patch: delete}";
    let run = krm_mend(&[TARGET, "--stray-fields=remove"], patch).exits(0);
    assert_eq!(run.text(), patch);

    let template = format!("{NO_SELECTOR}  selector: #@ selector()\n");
    let run = krm_mend(&[TARGET], &template).exits(0);
    assert_eq!(run.text(), template);
}

#[test]
fn a_blocked_repair_is_reported_once() {
    let anchored = with_replicas("&count '2'\n  minReadySeconds: 1\n  x: *count");
    let (run, findings) = krm_mend_with_findings(&[TARGET], anchored);
    run.exits(1);
    let found = findings.list(&["code", "severity"]);
    assert_eq!(found, ["wrong-type error", "unknown-field warning"]);
    findings.assert_names("wrong-type", &["&count"]);
}

#[test]
fn no_report_shows_a_secrets_data() {
    let secret = "kind: Secret, apiVersion: v1, metadata: {name: a}";
    let block = "apiVersion: v1\nkind: Secret\nmetadata: {name: b}\n";
    let files = [
        ("a.yaml", format!("{{data: {{a: sesame!}}, {secret}}}")),
        ("b.yaml", format!("{block}stringData:\n  pin: 471147\n")),
        ("c.yaml", format!("{block}stringdata: {{a: sesame}}\n")),
        ("d.yaml", format!("{block}stringData: sesame\n")),
        (
            "e.yaml",
            format!("{block}stringData: {{a: sesame, a: sesame2}}\n"),
        ),
    ];
    for (name, content) in &files {
        let folder = Folder::with(&[(name, content)]);
        for format in ["text", "json", "sarif", "github"] {
            let run = folder.run(&["check", TARGET, "-v", "--format", format, name]);
            let printed = [run.text(), &run.stderr].concat();
            assert_has(&printed, "invalid-object");
            assert!(
                !printed.contains("sesame") && !printed.contains("471147"),
                "{printed}"
            );
        }
    }
}
