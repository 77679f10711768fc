//! The interface of the first release. Scripts depend on it, so nothing here may change.
//!
//! The names are written out, and not taken from the program's own tables. The finding codes
//! are in `released_codes.rs`.

use krm_mend::{Error, Finding, Mended, Settings, Severity, mend};
use serde_json::{Value, json};

use super::{Folder, ROLE, assert_has, repaired};
use crate::support::{BINARY, documents, krm_mend, krm_mend_with_findings, read, repo, run};

/// Each setting with its flag, and values that it took.
const SETTINGS: [(&str, &str, &[&str]); 13] = [
    (
        "kubernetesVersion",
        "--kubernetes-version",
        &["1.34", "v1.30.4-eks-1", "1.29+"],
    ),
    (
        "platform",
        "--platform",
        &["kubernetes", "openshift", "OpenShift", ""],
    ),
    ("deployer", "--deployer", &["argocd"]),
    (
        "owners",
        "--owners",
        &["deployments.apps", "services,widgets.example.com"],
    ),
    (
        "inferOwners",
        "--infer-owners",
        &["likely", "strong", "possible", "none"],
    ),
    (
        "caBundlePolicy",
        "--ca-bundle-policy",
        &["auto", "placeholder", "omit"],
    ),
    (
        "preserveUnknownFieldsPolicy",
        "--preserve-unknown-fields-policy",
        &["auto", "explicit", "omit"],
    ),
    ("unknownFields", "--unknown-fields", &["keep", "prune"]),
    (
        "webhookSideEffects",
        "--webhook-side-effects",
        &["None", "NoneOnDryRun"],
    ),
    (
        "fixedIds",
        "--fixed-ids",
        &["report", "remove-stateless", "remove"],
    ),
    (
        "reportOnly",
        "--report-only",
        &["ca-bundle", "*:Role/ns/legacy-*"],
    ),
    (
        "skip",
        "--skip",
        &["crd-size,removed-api", "ca-bundle:Role/legacy", "input"],
    ),
    ("mode", "--mode", &["fix"]),
];

const RULES: [&str; 9] = [
    "finalizers-rbac",
    "preserve-unknown-fields",
    "ca-bundle",
    "delete-webhook",
    "webhook-wiring",
    "api-migration",
    "removed-api",
    "crd-size",
    "openshift-scc",
];

const OWNER_ERROR: &str = "cannot set blockOwnerDeletion if an ownerReference refers to a resource \
                           you can't set finalizers on";

fn configs(settings: &Value) -> [Value; 2] {
    [
        json!({ "apiVersion": "krm-mend.dev/v1alpha1", "kind": "Mend", "spec": settings }),
        json!({ "apiVersion": "v1", "kind": "ConfigMap", "data": settings }),
    ]
}

fn resource_list(config: &Value, items: &str) -> String {
    let list = json!({
        "apiVersion": "config.kubernetes.io/v1",
        "kind": "ResourceList",
        "functionConfig": config,
        "items": documents(items),
    });
    list.to_string()
}

/// The role with a binding, for `owners` to find an account in.
fn install() -> String {
    let binding = "---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: manager}
roleRef: {kind: ClusterRole, name: manager}
subjects: [{kind: ServiceAccount, name: operator, namespace: ops}]
";
    [ROLE, binding].concat()
}

#[test]
fn each_setting_means_the_same_as_a_flag_in_either_config_and_as_an_argo_cd_parameter() {
    let authority = rcgen::generate_simple_self_signed([]).unwrap();
    let pem = authority.cert.pem();
    let certificate = ("caCertificate", "--ca-certificate", &[pem.as_str()][..]);
    for (name, flag, values) in SETTINGS.into_iter().chain([certificate]) {
        for value in values {
            let by_flag = krm_mend(&[flag, value], install()).exits(0);
            let is_granted = by_flag.text().contains("widgets/finalizers");
            assert_eq!(
                is_granted,
                (name, *value) != ("inferOwners", "none"),
                "{flag} {value}"
            );
            if name != "mode" {
                let folder = Folder::with(&[("a.yaml", &install())]);
                let parameters = json!([{ "name": name, "string": value }]);
                let mut argocd = folder.command(BINARY, &["argocd"]);
                argocd.env("ARGOCD_APP_PARAMETERS", parameters.to_string());
                let rendered = run(&mut argocd, "").exits(0);
                assert_eq!(documents(rendered.text()), documents(by_flag.text()));
            }
            for config in configs(&json!({ name: value })) {
                let folder = Folder::with(&[("c", &config.to_string()), ("a.yaml", &install())]);
                folder.run(&["fix", "--config", "c", "a.yaml"]).exits(0);
                assert_eq!(folder.read("a.yaml"), by_flag.text(), "{config}");

                let reply = krm_mend(&[], resource_list(&config, &install())).exits(0);
                assert_eq!(
                    documents(reply.text())[0]["items"],
                    json!(documents(by_flag.text()))
                );
            }
        }
    }
}

#[test]
fn lists_modes_and_the_annotation_have_their_effect() {
    let owners = [
        "--owners",
        "deployments.apps=ops/operator",
        "--owners",
        "pods=operator",
    ];
    let granted = krm_mend(&owners, install()).exits(0);
    assert_has(granted.text(), "deployments/finalizers");
    assert_has(granted.text(), "pods/finalizers");

    for (settings, code, items) in [
        (json!({ "skip": RULES }), 0, documents(ROLE)),
        (
            json!({ "reportOnly": ["finalizers-rbac:ClusterRole/man*"] }),
            0,
            documents(ROLE),
        ),
        (json!({ "mode": "check" }), 1, documents(ROLE)),
        (json!({ "mode": "kustomize-validator" }), 1, Vec::new()),
        (json!({ "colour": "red" }), 2, documents(ROLE)),
    ] {
        let [config, _] = configs(&settings);
        let reply = krm_mend(&[], resource_list(&config, ROLE)).exits(code);
        assert_eq!(
            documents(reply.text())[0]["items"],
            json!(items),
            "{settings}"
        );
    }

    for mode in ["check", "kustomize-validator"] {
        krm_mend(&["--mode", mode], resource_list(&Value::Null, ROLE)).exits(1);
    }

    let annotated = ROLE.replace(
        "  name:",
        "  annotations: {krm-mend.dev/skip: finalizers-rbac}\n  name:",
    );
    assert_eq!(krm_mend(&[], &annotated).exits(0).text(), annotated);
}

#[test]
fn commands_and_their_flags_give_the_same_exit_codes() {
    let folder = Folder::with(&[
        ("a.yaml", ROLE),
        ("ok.yaml", &repaired()),
        ("bad", "kind: ["),
        ("log", OWNER_ERROR),
        (
            "config",
            &configs(&json!({ "skip": "finalizers-rbac" }))[0].to_string(),
        ),
    ]);
    for (args, code) in [
        ("--version", 0),
        ("-V", 0),
        ("--help", 0),
        ("-h", 0),
        ("help", 0),
        ("check", 0),
        ("check ok.yaml", 0),
        ("check -", 0),
        ("check a.yaml", 1),
        ("-q check a.yaml --format text", 1),
        ("check a.yaml --quiet --format json", 1),
        ("check a.yaml --format sarif", 1),
        ("check a.yaml --format github", 1),
        ("--report-only finalizers-rbac check a.yaml", 0),
        ("check a.yaml --report-only finalizers-rbac --strict", 1),
        ("check ok.yaml --kubernetes-version 1.7", 1),
        ("check . --exclude a.yaml --exclude old", 0),
        ("check a.yaml --config config", 0),
        ("check a.yaml --report-file report", 1),
        ("check bad", 2),
        ("diagnose", 1),
        ("diagnose --log log", 0),
        ("diagnose --log log --format text a.yaml", 0),
        ("diagnose --log log --format json . --exclude ok.yaml", 0),
        (
            "diagnose --log log -q --config config --platform openshift a.yaml",
            0,
        ),
        ("diagnose --log absent", 2),
        ("diagnose --log log bad", 2),
        ("check absent", 2),
        ("check ok.yaml --platform other", 2),
        ("check ok.yaml --other", 2),
        ("fix", 2),
        ("fix --diff a.yaml", 0),
        ("fix a.yaml bad --exclude bad --quiet --config config", 0),
        ("fix a.yaml --report-file report", 0),
        ("fix a.yaml --kubernetes-version 1.7", 1),
        ("explain", 0),
        ("explain cannot set blockOwnerDeletion", 0),
        ("explain other", 2),
        ("argocd --enable-exec --help", 0),
        ("argocd", 0),
        ("argocd --enable-exec --enable-helm --fetch-dependencies", 0),
        ("argocd --quiet --config config --report-file report", 0),
        ("argocd --kubernetes-version 1.7", 1),
    ] {
        let run = folder.run(&args.split(' ').collect::<Vec<_>>());
        assert_eq!(run.code, Some(code), "{args}: {}", run.stderr);
    }
    assert_eq!(
        krm_mend(&["--kubernetes-version=1.7"], ROLE)
            .exits(1)
            .text(),
        ""
    );
    for rule in RULES {
        assert_has(krm_mend(&["explain", rule], "").exits(0).text(), rule);
    }
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        assert_has(
            krm_mend(&["completions", shell], "").exits(0).text(),
            "krm-mend",
        );
    }
}

/// Fields may be added, and a message may change.
#[track_caller]
fn assert_includes(actual: &Value, released: &Value) {
    match released.as_object() {
        Some(fields) => {
            for (name, value) in fields {
                assert_includes(actual.get(name).expect(name), value);
            }
        }
        None => assert_eq!(actual, released),
    }
}

#[test]
fn the_json_report_keeps_its_fields() {
    for (args, status, severity, summary) in [
        (&["check"][..], "repairable", "warning", [1, 0, 0, 1]),
        (&["fix"], "repaired", "info", [0, 1, 1, 0]),
        (
            &["fix", "--report-only=*"],
            "reported",
            "warning",
            [1, 0, 0, 0],
        ),
    ] {
        let folder = Folder::with(&[("a.yaml", ROLE)]);
        folder.run(&[args, &["a.yaml", "--report-file=report"]].concat());
        let report: Value = serde_json::from_str(&folder.read("report")).unwrap();
        let [warnings, infos, repaired, repairable] = summary;
        let summary = json!({
            "errors": 0, "warnings": warnings, "infos": infos,
            "repaired": repaired, "repairable": repairable,
        });
        assert_includes(&report, &json!({ "version": 1, "summary": summary }));
        let finding = json!({
            "rule": "finalizers-rbac", "code": "missing-grant", "confidence": "strong",
            "severity": severity, "status": status,
            "object": {
                "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole",
                "namespace": null, "name": "manager",
            },
            "field": "rules", "file": "a.yaml", "line": 5, "column": 1,
        });
        assert_includes(&report["findings"][0], &finding);
        assert!(report["findings"][0]["message"].is_string());
    }
}

#[test]
fn the_json_report_keeps_its_nulls_and_its_other_values() {
    let run = krm_mend(&["check", "--format=json", "--owners=pods=nobody"], "").exits(1);
    let report = documents(run.text()).remove(0);
    assert_eq!(report["summary"]["errors"], 1);
    let finding = json!({
        "severity": "error", "status": "reported", "confidence": null, "object": null,
        "field": null, "file": null, "line": null, "column": null,
    });
    assert_includes(&report["findings"][0], &finding);

    let roles = read(repo(
        "tests/fixtures/finalizers-rbac/infer-possible/input.yaml",
    ));
    let (_, findings) = krm_mend_with_findings(&["--infer-owners=possible"], roles);
    let confidences = findings.list(&["confidence"]);
    for released in ["strong", "likely", "possible"] {
        assert!(confidences.contains(&released.into()), "{confidences:?}");
    }
}

#[test]
fn the_json_of_diagnose_keeps_its_fields_and_verdicts() {
    let reconciling = |group: &str, kind: &str| {
        json!({ "controllerGroup": group, "controllerKind": kind, "error": OWNER_ERROR })
            .to_string()
    };
    let no_delete =
        "pods \"a\" is forbidden: cannot set an ownerRef on a resource you can't delete";
    let folder = Folder::with(&[("a.yaml", &install())]);
    for (log, paths, verdict, owners) in [
        (
            &*reconciling("example.com", "Widget"),
            &["a.yaml"][..],
            "repaired",
            json!(["widgets.example.com"]),
        ),
        (
            &reconciling("apps", "Deployment"),
            &[],
            "needs-setting",
            json!(["deployments.apps"]),
        ),
        (OWNER_ERROR, &[], "undecided", json!([])),
        (no_delete, &[], "out-of-reach", json!([])),
    ] {
        let args = [&["diagnose", "--format=json"], paths].concat();
        let reply = run(&mut folder.command(BINARY, &args), log).exits(0);
        let report: Value = serde_json::from_str(reply.text()).unwrap();
        assert_eq!(report["version"], 1);
        let diagnosis = json!({ "rule": "finalizers-rbac", "verdict": verdict, "owners": owners });
        assert_includes(&report["diagnoses"][0], &diagnosis);
        assert!(report["diagnoses"][0]["message"].is_string());
    }

    let nothing = krm_mend(&["diagnose", "--format=json"], "").exits(1);
    assert_includes(
        &documents(nothing.text())[0],
        &json!({ "version": 1, "diagnoses": [] }),
    );
}

#[test]
fn a_result_keeps_its_fields() {
    let metadata = "  namespace: ops
  annotations: {config.kubernetes.io/path: rbac/role.yaml, config.kubernetes.io/index: '2'}
  name:";
    let role = ROLE
        .replace("ClusterRole", "Role")
        .replace("  name:", metadata);
    let reply = krm_mend(&[], resource_list(&Value::Null, &role)).exits(0);
    let result = json!({
        "severity": "info",
        "resourceRef": {
            "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role",
            "namespace": "ops", "name": "manager",
        },
        "field": { "path": "rules" },
        "file": { "path": "rbac/role.yaml", "index": 2 },
        "tags": { "rule": "finalizers-rbac" },
    });
    let results = &documents(reply.text())[0]["results"];
    assert_includes(&results[0], &result);
    assert!(results[0]["message"].is_string());

    for (flag, code, severity) in [
        ("--report-only=*", 0, "warning"),
        ("--kubernetes-version=1.7", 1, "error"),
        ("--config=absent", 2, "error"),
    ] {
        let reply = krm_mend(&[flag], resource_list(&Value::Null, ROLE)).exits(code);
        let results = &documents(reply.text())[0]["results"];
        assert_eq!(results[0]["severity"], severity, "{flag}");
        assert!(results[0]["message"].is_string());
    }
}

/// The example on the library's front page.
#[test]
fn the_doctest_still_passes() -> Result<(), Error> {
    let role = "\
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: manager}
rules:
- {apiGroups: [example.com], resources: [widgets], verbs: [get, update]}
";
    let settings = Settings::from_pairs([("platform", "openshift")])?;
    let mended = mend(role.as_bytes(), &settings)?;

    let grant = "- {apiGroups: [example.com], resources: [widgets/finalizers], verbs: [update]}\n";
    assert_eq!(mended.output, Some([role, grant].concat().into_bytes()));
    assert_eq!(mended.findings[0].rule(), "finalizers-rbac");
    Ok(())
}

#[test]
fn the_library_keeps_its_other_items() -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let Mended { findings, .. } = mend(ROLE.as_bytes(), &Settings::default())?;
    let finding: Finding = findings[0].clone();
    assert_eq!(
        (finding.severity(), finding.is_repaired()),
        (Severity::Info, true)
    );
    assert!(finding.to_string().ends_with(finding.message()));
    assert!(Severity::Info < Severity::Warning && Severity::Warning < Severity::Error);

    let [config, _] = configs(&json!({ "kubernetesVersion": "1.7" }));
    let too_old = Settings::from_config(config.to_string().as_bytes())?;
    assert_eq!(mend(ROLE.as_bytes(), &too_old)?.output, None);
    Ok(())
}
