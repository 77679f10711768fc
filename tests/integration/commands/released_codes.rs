//! The finding codes of the first release. Scripts filter on them, so none may change or vanish.

use std::collections::BTreeSet;
use std::fs;

use super::{Folder, ROLE};
use crate::fixtures;
use crate::support::{read, repo};

/// Each rule with its codes, written out and not taken from the program's own tables.
const CODES: [(&str, &[&str]); 11] = [
    (
        "api-migration",
        &[
            "group-unapproved",
            "half-migrated",
            "keyword-dropped",
            "may-call-removed-api",
            "pruning-starts",
            "scale-target-removed",
            "selector-has-version",
            "service-renamed",
            "unknown-field-kept",
            "validation-dropped",
            "version-removed",
            "webhook-renamed",
            "webhook-rule-idle",
        ],
    ),
    (
        "ca-bundle",
        &[
            "ca-left-to-others",
            "ca-may-be-overwritten",
            "certificate-not-encoded",
            "certificate-unused",
            "certificate-wanted",
            "no-real-ca",
            "no-service-ca",
            "not-base64",
            "placeholder-fails-calls",
            "placeholder-hides-roots",
            "placeholder-overwrites-ca",
            "placeholder-unwanted",
            "placeholder-wanted",
            "two-cas",
            "variable-kept",
        ],
    ),
    ("crd-size", &["too-large-to-apply"]),
    (
        "delete-webhook",
        &["deletes-may-be-refused", "deletes-refused"],
    ),
    (
        "finalizers-rbac",
        &[
            "missing-grant",
            "owner-already-granted",
            "owner-has-no-controller",
            "owner-misspelled",
            "owner-out-of-scope",
            "owner-withheld",
            "unsure-owners",
        ],
    ),
    (
        "input",
        &[
            "chart-passed-over",
            "config-not-used",
            "diff-left-out",
            "file-excluded",
            "file-not-rendered",
            "link-out-of-folder",
            "nothing-checked",
            "patch-not-followed",
            "patch-not-read",
            "patch-without-object",
            "read-only-file",
            "subfolder-not-rendered",
            "template-objects-not-read",
            "template-passed-over",
        ],
    ),
    (
        "openshift-scc",
        &[
            "default-namespace",
            "fixed-ids",
            "needs-scc",
            "other-scc-refuses",
        ],
    ),
    (
        "preserve-unknown-fields",
        &[
            "conversion-needs-false",
            "false-drifts",
            "false-left-out",
            "field-unwanted",
            "schema-refused",
            "true-in-v1",
            "upgrade-needs-false",
        ],
    ),
    (
        "removed-api",
        &["api-never-served", "api-not-yet-served", "api-removed"],
    ),
    (
        "settings",
        &["idle-annotation", "idle-selector", "idle-setting"],
    ),
    (
        "webhook-wiring",
        &[
            "certificate-not-found",
            "no-review-versions",
            "service-not-found",
        ],
    ),
];

#[test]
fn every_released_code_is_still_produced_by_its_rule() {
    let mut produced = recorded_by_fixtures();
    produced.extend(produced_by_small_runs());
    let released = CODES
        .iter()
        .flat_map(|(rule, codes)| codes.iter().map(move |code| format!("{rule} {code}")));
    let missing: Vec<_> = released
        // Only on Unix can a test make a link without special rights.
        .filter(|it| cfg!(unix) || it != "input link-out-of-folder")
        .filter(|it| !produced.contains(it))
        .collect();
    assert!(missing.is_empty(), "nothing produces {missing:#?}");
}

/// Each finding in a fixture's `expected.txt`, as `rule code`. The fixtures' own test proves that
/// the program still gives these.
fn recorded_by_fixtures() -> BTreeSet<String> {
    let mut recorded = BTreeSet::new();
    for name in fixtures::names() {
        let expected = read(repo(&format!("tests/fixtures/{name}/expected.txt")));
        let findings = expected
            .lines()
            .skip(1)
            .take_while(|it| !it.starts_with("@@"));
        recorded.extend(findings.map(|it| it.split(' ').take(2).collect::<Vec<_>>().join(" ")));
    }
    recorded
}

/// The findings that need several files, a command of their own or a very large input, as
/// `rule code`.
fn produced_by_small_runs() -> Vec<String> {
    let head = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n\
                metadata: {name: widgets.example.com}\n";
    let crd = format!("{head}spec: {{group: example.com, names: {{kind: Widget}}}}\n");
    let large_crd = crd.replace("Widget", &"W".repeat(300_000));
    let patch = format!("{head}spec: {{conversion: {{strategy: Webhook}}}}\n");
    let template = "apiVersion: v1\nkind: Service\nspec:\n  type: {{ .Type }}\n";
    let role_beside_secret = "{apiVersion: v1, kind: List, items: [\
        {apiVersion: v1, kind: Secret, stringData: {a: b}}, \
        {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: a}, \
        rules: [{apiGroups: [example.com], resources: [widgets], verbs: [update]}]}]}";
    let kustomized = |kustomization| {
        Folder::with(&[
            ("kustomization.yaml", kustomization),
            ("crd.yaml", &crd),
            ("patch.yaml", &patch),
        ])
    };

    let skipped_by_check = Folder::with(&[
        ("template.yaml", template),
        ("chart/Chart.yaml", "apiVersion: v2\nname: app\n"),
        ("chart/templates/a.yaml", template),
        (
            "krm-mend.yaml",
            "{apiVersion: krm-mend.dev/v1alpha1, kind: Mend}",
        ),
        ("role.yaml", ROLE),
    ]);
    let skipped_by_argocd = Folder::with(&[
        ("role.yaml", ROLE),
        ("below/role.yaml", ROLE),
        ("list.yaml", "- {apiVersion: v1, kind: Pod}"),
        (
            "marked.yaml",
            &format!("# +argocd:skip-file-rendering\n{ROLE}"),
        ),
    ]);
    let unexpected_writes = Folder::with(&[("app/role.yaml", ROLE), ("linked.yaml", ROLE)]);
    let role = unexpected_writes.path("app/role.yaml");
    let mut permissions = fs::metadata(&role).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(role, permissions).unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink("../linked.yaml", unexpected_writes.path("app/link.yaml")).unwrap();

    let runs = [
        ("check .", Folder::with(&[])),
        ("check .", Folder::with(&[("crd.yaml", &large_crd)])),
        ("check .", skipped_by_check),
        (
            "check .",
            Folder::with(&[
                ("kustomization.yaml", "patches: [{path: patch.yaml}]"),
                ("patch.yaml", &patch),
            ]),
        ),
        (
            "check .",
            kustomized("resources: [crd.yaml]\npatches: [{path: conversion.patch}]"),
        ),
        (
            "check .",
            kustomized(
                "resources: [crd.yaml]\npatches: [{path: patch.yaml, target: {labelSelector: a=b}}]",
            ),
        ),
        ("argocd", skipped_by_argocd),
        ("fix app", unexpected_writes),
        (
            "fix --diff .",
            Folder::with(&[("a.yaml", role_beside_secret)]),
        ),
    ];
    let produced = |(args, folder): (&str, Folder)| {
        let (_, findings) = folder.run_with_findings(&args.split(' ').collect::<Vec<_>>());
        findings.list(&["rule", "code"])
    };
    runs.into_iter().flat_map(produced).collect()
}
