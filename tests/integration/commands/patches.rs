//! Repairs whose place is a kustomize patch. `tests/hosts` builds such results with kustomize.

use serde_json::Value;

use super::{Folder, assert_has};
use crate::support::{Findings, documents};

const HEAD: &str = "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
";
const BODY: &str = "  group: example.com
  names: {kind: Widget, plural: widgets}
";
const CONVERSION: &str = "  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig:
        caBundle: Cg==
        service: {namespace: system, name: webhook}
";
const FALSE: &str = "  preserveUnknownFields: false\n";
const SERVICE: &str =
    "{apiVersion: v1, kind: Service, metadata: {name: webhook, namespace: system}}";
const INJECTION: &str = "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.example.com
  annotations: {cert-manager.io/inject-ca-from: system/serving}
";

fn crd() -> String {
    [HEAD, BODY].concat()
}

fn patch() -> String {
    [HEAD, CONVERSION].concat()
}

fn without_placeholder(text: &str) -> String {
    text.replace("        caBundle: Cg==\n", "")
}

/// `base/` has a CRD, its conversion patch and its Service.
fn on_base(files: &[(&str, &str)]) -> Folder {
    let kustomization = "resources: [crd.yaml, service.yaml]\npatches: [{path: patch.yaml}]";
    let base = [
        ("base/kustomization.yaml", kustomization),
        ("base/crd.yaml", &crd()),
        ("base/patch.yaml", &patch()),
        ("base/service.yaml", SERVICE),
    ];
    Folder::with(&[&base, files].concat())
}

/// Runs `fix`, sees that a second run would change nothing, and gives the first run's findings.
fn fix(folder: &Folder) -> Findings {
    let (run, findings) = folder.run_with_findings(&["fix", "."]);
    run.exits(0);
    folder.run(&["check", "."]).exits(0);
    findings
}

#[test]
fn the_patch_that_holds_the_conversion_gets_its_repairs() {
    let folder = Folder::with(&[
        (
            "kustomization.yaml",
            "resources: [crd.yaml]\npatchesStrategicMerge: [patch.yaml]",
        ),
        ("crd.yaml", &crd()),
        ("patch.yaml", &patch()),
    ]);
    let found = fix(&folder).list(&["rule", "severity", "status", "file", "line", "column"]);
    assert!(
        found.contains(&"ca-bundle info repaired patch.yaml 10 9".into()),
        "{found:?}"
    );
    assert_eq!(folder.read("crd.yaml"), crd());
    assert_eq!(
        folder.read("patch.yaml"),
        without_placeholder(&patch()) + FALSE
    );
}

#[test]
fn an_injector_counts_however_the_overlay_adds_it() {
    let select = "{kind: CustomResourceDefinition, name: 'widgets.*'}";
    let key = "cert-manager.io/inject-ca-from";
    for addition in [
        "patches: [{path: inject.yaml}]".to_owned(),
        format!("patches: [{{patch: {}}}]", Value::from(INJECTION)),
        format!("commonAnnotations: {{{key}: system/serving}}"),
        format!(
            "replacements: [{{targets: [{{select: {select}, fieldPaths: ['.metadata.annotations.[{key}]']}}]}}]"
        ),
        format!(
            "patches: [{{target: {select}, patch: '[{{op: add, path: /metadata/annotations, value: {{{key}: a/b}}}}]'}}]"
        ),
        "components: [../component]".to_owned(),
    ] {
        let folder = on_base(&[
            (
                "app/kustomization.yaml",
                &format!("resources: [../base]\n{addition}"),
            ),
            ("app/inject.yaml", INJECTION),
            (
                "component/kustomization.yaml",
                "kind: Component\npatches: [{path: inject.yaml}]",
            ),
            ("component/inject.yaml", INJECTION),
        ]);
        fix(&folder);
        let expected = without_placeholder(&patch()) + FALSE;
        assert_eq!(folder.read("base/patch.yaml"), expected, "{addition}");
    }
}

#[test]
fn a_shared_patch_gets_only_what_all_its_overlays_need() {
    let folder = on_base(&[
        (
            "dev/kustomization.yaml",
            "resources: [../base]\npatches: [{path: inject.yaml}]",
        ),
        ("dev/inject.yaml", INJECTION),
        ("prod/kustomization.yaml", "resources: [../base]"),
    ]);
    let messages = fix(&folder).list(&["message"]).concat();
    assert_eq!(folder.read("base/patch.yaml"), patch() + FALSE);
    for overlay in ["dev", "prod"] {
        assert_has(&messages, &format!("`krm-mend patch {overlay}`"));
    }
    folder.run(&["check", "--strict", "."]).exits(1);
}

#[test]
fn a_patch_for_several_crds_never_makes_one_prune_unprotected() {
    let old = |text: &str| text.replace("/v1\n", "/v1beta1\n");
    let conversion =
        old(HEAD) + "  conversion: {strategy: Webhook, webhookClientConfig: {url: u}}\n";
    let folder = Folder::with(&[
        (
            "kustomization.yaml",
            "resources: [a.yaml, b.yaml]\npatches: [{path: patch.yaml, target: {kind: CustomResourceDefinition}}]",
        ),
        ("a.yaml", &old(&crd())),
        ("b.yaml", &old(&crd()).replace("widgets", "gadgets")),
        ("patch.yaml", &conversion),
    ]);
    let skip = "--skip=preserve-unknown-fields:*/gadgets.example.com";
    folder.run(&["fix", skip, "."]).exits(1);
    assert_eq!(folder.read("patch.yaml"), conversion);
    assert_eq!(folder.read("a.yaml"), old(&crd()));

    fix(&folder);
    assert_eq!(folder.read("patch.yaml"), conversion + FALSE);
    for name in ["a.yaml", "b.yaml"] {
        assert_has(
            &folder.read(name),
            "x-kubernetes-preserve-unknown-fields: true",
        );
    }
}

#[test]
fn a_webhook_is_found_by_name_and_a_removal_uncovers_nothing() {
    let configuration = |name: &str, webhooks: &str| {
        format!(
            "apiVersion: admissionregistration.k8s.io/v1\nkind: ValidatingWebhookConfiguration\n\
             metadata: {{name: {name}}}\nwebhooks:\n{webhooks}"
        )
    };
    let webhook =
        |name, value| format!("- {{name: {name}, clientConfig: {{url: u, caBundle: {value}}}}}\n");
    let base = configuration("w", &(webhook("a", "Cg==") + &webhook("b", "''")));
    let folder = Folder::with(&[
        (
            "base/kustomization.yaml",
            "namePrefix: p-\nresources: [w.yaml]",
        ),
        ("base/w.yaml", &base),
        (
            "app/kustomization.yaml",
            "resources: [../base]\npatches: [{path: w.yaml}]",
        ),
        ("app/w.yaml", &configuration("p-w", &webhook("b", "Cg=="))),
    ]);
    fix(&folder);
    assert_eq!(
        folder.read("base/w.yaml"),
        base.replace(", caBundle: Cg==", "")
    );
    assert_eq!(
        folder.read("app/w.yaml"),
        configuration("p-w", &webhook("b", "null"))
    );
}

#[test]
fn what_the_files_do_not_show_is_left_with_the_command_that_does() {
    let target = "target: {kind: CustomResourceDefinition}";
    let operation = |op| {
        format!("[{{op: {op}, path: /spec/conversion/webhook/clientConfig/caBundle, value: x}}]")
    };
    let whole = [HEAD, BODY, CONVERSION, FALSE].concat();
    for (kustomization, object, code) in [
        (
            "resources: ['https://example.com/base']\npatches: [{path: patch.yaml}]".to_owned(),
            "",
            "patch-without-object",
        ),
        (
            "resources: [crd.yaml]\npatches: [{path: conversion.patch}]".to_owned(),
            &crd(),
            "patch-not-read",
        ),
        (
            format!(
                "resources: [crd.yaml]\npatches: [{{{target}, patch: '{}'}}]",
                operation("replace")
            ),
            &whole,
            "patch-not-followed",
        ),
        (
            format!(
                "resources: [crd.yaml]\npatches: [{{{target}, patch: '{}'}}]",
                operation("remove")
            ),
            &whole,
            "ca-left-to-others",
        ),
        (
            "resources: [crd.yaml]\npatches: [{path: patch.yaml, target: {labelSelector: a=b}}]"
                .to_owned(),
            &crd(),
            "patch-not-followed",
        ),
        (
            format!(
                "resources: [crd.yaml]\npatches: [{{patch: {}}}]",
                Value::from(patch() + FALSE)
            ),
            &crd(),
            "ca-left-to-others",
        ),
    ] {
        let folder = Folder::with(&[
            ("my app/kustomization.yaml", &kustomization),
            ("my app/crd.yaml", object),
            ("my app/patch.yaml", &patch()),
        ]);
        let run = folder
            .run(&["check", "--strict", "--format=json", "."])
            .exits(1);
        let report = documents(run.text()).remove(0);
        assert_eq!(report["summary"]["repairable"], 0, "{kustomization}");
        let mut findings = report["findings"].as_array().unwrap().iter();
        let finding = findings
            .find(|it| it["code"] == code)
            .unwrap_or_else(|| panic!("{report:#}"));
        assert_eq!(finding["severity"], "warning");
        let command = match finding["rule"].as_str() {
            Some("input") => "`kustomize build 'my app' | krm-mend check",
            _ => "`krm-mend patch 'my app'`",
        };
        assert_has(finding["message"].as_str().unwrap(), command);
    }
}

#[test]
fn a_json_patch_on_another_field_is_no_obstacle() {
    let operation =
        "[{op: replace, path: /spec/conversion/webhook/clientConfig/service/name, value: x}]";
    let kustomization = format!(
        "resources: [../base]\npatches: [{{path: inject.yaml}}, {{target: {{kind: CustomResourceDefinition}}, patch: '{operation}'}}]"
    );
    let folder = on_base(&[
        ("app/kustomization.yaml", &kustomization),
        ("app/inject.yaml", INJECTION),
    ]);
    fix(&folder);
    folder.run(&["check", "--strict", "."]).exits(0);
    assert_eq!(
        folder.read("base/patch.yaml"),
        without_placeholder(&patch()) + FALSE
    );
}

#[test]
fn kustomizations_that_list_each_other_are_read_once() {
    let folder = on_base(&[
        ("a/kustomization.yaml", "resources: [../b, ../base, .]"),
        ("b/kustomization.yaml", "resources: [../a]"),
    ]);
    fix(&folder);
    assert_has(&folder.read("base/patch.yaml"), FALSE);
}
