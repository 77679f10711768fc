//! With no kustomize to prove it, a repair is made only if no kustomization can interfere with it.

use super::{Folder, assert_has};

const TARGET: &str = "--kubernetes-version=1.34";
const HEAD: &str = "apiVersion: extensions/v1beta1\nkind: Deployment\nmetadata: {name: web}\n";
const SPEC: &str = "spec:
  template:
    metadata: {labels: {app: web}}
    spec:
      securityContext: {runAsUser: 1000}
      containers: [{name: web, image: example.com/web}]
";

/// A base with one Deployment, and an overlay whose kustomization goes on with `rest`.
fn tree(rest: &str, patch: &str) -> Folder {
    Folder::with(&[
        (
            "base/kustomization.yaml",
            "{namePrefix: a-, resources: [web.yaml]}",
        ),
        ("base/web.yaml", &[HEAD, SPEC].concat()),
        (
            "prod/kustomization.yaml",
            &format!("resources: [../base]\n{rest}"),
        ),
        ("prod/patch.yaml", patch),
    ])
}

#[test]
fn a_patch_that_finds_its_object_by_version_is_migrated_with_it() {
    for name in ["web", "a-web"] {
        let patch = format!("{}spec: {{replicas: 3}}\n", HEAD.replace("web", name));
        let folder = tree("patchesStrategicMerge: [patch.yaml]", &patch);
        folder.run(&["fix", ".", TARGET]).exits(0);
        assert_has(&folder.read("base/web.yaml"), "apiVersion: apps/v1\n");
        let migrated = patch.replace("extensions/v1beta1", "apps/v1");
        assert_eq!(folder.read("prod/patch.yaml"), migrated);
        folder.run(&["check", ".", TARGET]).exits(0);
    }
}

#[test]
fn what_does_not_depend_on_the_version_is_no_obstacle() {
    for rest in [
        "patches: [{path: patch.yaml, target: {kind: Deployment}}]",
        "patches: [{path: patch.yaml, target: {kind: Deployment, name: api, version: v1beta1}}]",
        "vars: [{name: WEB, objref: {kind: Deployment, name: web}}]",
        "labels: [{pairs: {app: prod}}]",
    ] {
        let folder = tree(rest, "[{op: add, path: /spec/replicas, value: 3}]");
        folder.run(&["fix", ".", TARGET]).exits(0);
        assert_has(&folder.read("base/web.yaml"), "apiVersion: apps/v1\n");
    }
}

/// The migration gives the Deployment its first labels, by which the patch would then select it.
#[test]
fn a_patch_that_would_start_selecting_by_label_stops_the_migration() {
    let entry = |app| {
        format!("{{path: patch.yaml, target: {{kind: Deployment, labelSelector: app={app}}}}}")
    };
    let rest = format!("patches: [{}, {}]", entry("api"), entry("web"));
    let folder = tree(&rest, "[{op: add, path: /spec/replicas, value: 3}]");
    let run = folder.run(&["fix", "--render=none", ".", TARGET]).exits(1);
    assert_has(&run.stderr, "prod/patch.yaml also uses `metadata.labels`");
    assert_eq!(folder.read("base/web.yaml"), [HEAD, SPEC].concat());

    let labelled = HEAD.replace("name: web", "name: web, labels: {app: web}");
    crate::support::write(folder.path("base/web.yaml"), labelled + SPEC);
    folder.run(&["fix", "--render=none", ".", TARGET]).exits(0);
    assert_has(&folder.read("base/web.yaml"), "apiVersion: apps/v1\n");
}

#[test]
fn an_object_is_left_whole_where_a_kustomization_could_not_follow() {
    let by_version = &["prod/kustomization.yaml", "version"][..];
    let recreate = format!("{HEAD}spec: {{strategy: {{type: Recreate}}}}");
    let containers = format!("{HEAD}spec: {{template: {{spec: {{containers: [{{name: a}}]}}}}}}");
    let inline = format!("patches: [{{patch: {HEAD:?}}}]");
    for (rest, patch, names) in [
        (
            "patches: [{path: patch.yaml, target: {group: extensions}}]",
            "[]",
            by_version,
        ),
        (
            "patches: [{path: patch.yaml, target: {group: apps}}]",
            "[]",
            by_version,
        ),
        (&inline, "", by_version),
        (
            "vars: [{name: WEB, objref: {apiVersion: extensions/v1beta1, kind: Deployment, name: web}}]",
            "",
            by_version,
        ),
        (
            "replacements: [{source: {kind: Secret}, targets: [{select: {version: v1beta1}}]}]",
            "",
            by_version,
        ),
        (
            "patches: [{path: patch.yaml}]",
            &recreate,
            &["prod/patch.yaml", "`spec.strategy.type`"],
        ),
        (
            "patches: [{path: patch.yaml, target: {name: web}}]",
            "[{op: replace, path: /spec/template/metadata/labels/app, value: prod}]",
            &["prod/patch.yaml", "`spec.template.metadata.labels.app`"],
        ),
        (
            "labels: [{pairs: {app: prod}, includeTemplates: true}]",
            "",
            &["prod/kustomization.yaml", "`spec.selector`"],
        ),
        (
            "commonLabels: {app: prod}",
            "",
            &["prod/kustomization.yaml", "`spec.selector`"],
        ),
        (
            "patches: [{path: patch.yaml}]",
            &containers,
            &["prod/patch.yaml", "containers"],
        ),
        (
            "patches: [{path: patch.yaml, target: {name: web}}]",
            "[{op: replace, path: /apiVersion, value: apps/v1}]",
            &["prod/patch.yaml", "`apiVersion`"],
        ),
        (
            "transformers: [patch.yaml]",
            "{apiVersion: example.com/v1, kind: Plugin, metadata: {name: a}}",
            &["prod/kustomization.yaml", "transformer"],
        ),
        (
            "labels: [{pairs: {a: b}, fields: [{group: extensions, path: spec/a, create: true}]}]",
            "",
            by_version,
        ),
        (
            "transformers: [patch.yaml]",
            "{apiVersion: builtin, kind: LabelTransformer, metadata: {name: a}, \
             fieldSpecs: [{version: v1beta1, path: spec/template/metadata/labels}]}",
            by_version,
        ),
        (
            "patches: [{path: ../../elsewhere.yaml}]",
            "",
            &["prod/kustomization.yaml", "patch", "read"],
        ),
    ] {
        let folder = tree(rest, patch);
        let (run, findings) = folder.run_with_findings(&["fix", ".", TARGET]);
        run.exits(1);
        let found = findings.list(&["severity", "code", "status", "file"]);
        assert!(
            found.contains(&"error api-removed reported base/web.yaml".into()),
            "{found:?}"
        );
        findings.assert_names("api-removed", names);
        assert_eq!(
            folder.read("base/web.yaml"),
            [HEAD, SPEC].concat(),
            "{rest}"
        );
        assert_eq!(folder.read("prod/patch.yaml"), patch);
    }
}

#[test]
fn a_selector_that_common_labels_would_change_holds_its_object_back() {
    let pod = "{metadata: {labels: {a: b}}, spec: {affinity: {podAntiAffinity: {}}}}";
    for (version, kind, spec) in [
        (
            "policy/v1beta1",
            "PodDisruptionBudget",
            "{selector: {matchLabels: {}}}",
        ),
        (
            "extensions/v1beta1",
            "NetworkPolicy",
            "{podSelector: {matchLabels: {a: b}}}",
        ),
        (
            "extensions/v1beta1",
            "Deployment",
            &format!("{{template: {pod}}}"),
        ),
    ] {
        let object =
            format!("{{apiVersion: {version}, kind: {kind}, metadata: {{name: a}}, spec: {spec}}}");
        for (labels, code) in [
            ("commonLabels: {c: d}", 1),
            ("labels: [{pairs: {c: d}, includeSelectors: true}]", 1),
            ("labels: [{pairs: {c: d}}]", 0),
        ] {
            let kustomization = format!("resources: [a.yaml]\n{labels}");
            let folder =
                Folder::with(&[("kustomization.yaml", &kustomization), ("a.yaml", &object)]);
            let fix = ["fix", ".", TARGET, "--skip=invalid-object"];
            folder.run(&fix).exits(code);
            assert_eq!(
                folder.read("a.yaml") == object,
                code == 1,
                "{kind} {labels}"
            );
        }
    }
}

#[test]
fn values_that_name_a_type_are_no_object() {
    let values = "apiVersion: extensions/v1beta1\nkind: DaemonSet\nreplicas: 2\n";
    let folder = Folder::with(&[
        ("values.yaml", values),
        ("web.yaml", &[HEAD, SPEC].concat()),
    ]);
    folder.run(&["fix", ".", TARGET]).exits(0);
    assert_eq!(folder.read("values.yaml"), values);
}

#[test]
fn a_field_spec_holds_back_only_an_object_that_has_its_field() {
    let crd = |name: &str, rest: &str| {
        format!(
            "{{apiVersion: apiextensions.k8s.io/v1beta1, kind: CustomResourceDefinition, \
             metadata: {{name: {name}}}, spec: {{group: example.com, version: v1, {rest}}}}}"
        )
    };
    let converted = crd(
        "b",
        "conversion: {webhookClientConfig: {service: {name: webhook}}}",
    );
    let specs = "nameReference: [{kind: Service, fieldSpecs: [{path: spec/conversion/webhookClientConfig/service/name}]}]";
    let folder = Folder::with(&[
        (
            "kustomization.yaml",
            "{resources: [a.yaml, b.yaml], configurations: [specs.yaml]}",
        ),
        ("specs.yaml", specs),
        ("a.yaml", &crd("a", "")),
        ("b.yaml", &converted),
    ]);
    let (run, findings) = folder.run_with_findings(&["fix", ".", TARGET]);
    run.exits(1);
    findings.assert_names(
        "api-removed",
        &["`spec.conversion.webhookClientConfig.service.name`"],
    );
    assert_has(&folder.read("a.yaml"), "apiextensions.k8s.io/v1,");
    assert_eq!(folder.read("b.yaml"), converted);
}

#[test]
fn fixed_ids_stay_where_a_kustomization_may_change_them() {
    let sidecar = |context| {
        format!(
            "{HEAD}spec: {{template: {{spec: {{containers: [{{name: proxy, securityContext: {context}}}]}}}}}}"
        )
    };
    let (merged, targeted) = (
        "patches: [{path: patch.yaml}]",
        "patches: [{path: patch.yaml, target: {name: web}}]",
    );
    for (rest, patch, reason) in [
        (merged, &*sidecar("{runAsUser: 0}"), Some("prod/patch.yaml")),
        (
            merged,
            &sidecar("{allowPrivilegeEscalation: true}"),
            Some("prod/patch.yaml"),
        ),
        (
            merged,
            &format!("{HEAD}spec: {{volumeClaimTemplates: [{{}}]}}"),
            Some("prod/patch.yaml"),
        ),
        (
            targeted,
            "[{op: remove, path: /spec/template/spec/securityContext/runAsUser}]",
            Some("prod/patch.yaml"),
        ),
        (
            targeted,
            "[{op: add, path: /spec/replicas, value: 2}]",
            None,
        ),
        ("namespace: kube-system", "", Some("kube-system")),
        ("namespace: shop", "", None),
        (
            "commonAnnotations: {openshift.io/required-scc: anyuid}",
            "",
            Some("prod/kustomization.yaml"),
        ),
        ("commonAnnotations: {team: shop}", "", None),
    ] {
        let (folder, stay) = (tree(rest, patch), reason.is_some());
        let flags = [
            "--platform=openshift",
            "--fixed-ids=remove",
            "--skip=removed-api",
        ];
        let (run, findings) = folder.run_with_findings(&[&["fix", "."], &flags[..]].concat());
        run.exits(0);
        assert_eq!(
            folder.read("base/web.yaml").contains("runAsUser"),
            stay,
            "{rest} {patch}"
        );
        let status = if stay { "reported" } else { "repaired" };
        assert_eq!(
            findings.list(&["code", "status"]),
            [format!("fixed-ids {status}"), "not-built reported".into()],
            "{rest} {patch}"
        );
        if let Some(reason) = reason {
            findings.assert_names("fixed-ids", &[reason, "krm-mend patch"]);
        }
    }
}

#[test]
fn a_kustomizations_keys_are_read_in_any_letter_case() {
    for rest in [
        "patchesJSON6902: [{path: patch.yaml, target: {name: web, version: v1beta1}}]",
        "Patches: [{Path: patch.yaml, Target: {Name: web, Version: v1beta1}}]",
    ] {
        let folder = tree(rest, "[{op: add, path: /spec/replicas, value: 3}]");
        folder.run(&["fix", ".", TARGET]).exits(1);
        assert_eq!(folder.read("base/web.yaml"), [HEAD, SPEC].concat());
    }
}
