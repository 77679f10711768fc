//! `krm-mend patch` on standard input. `tests/hosts` has the real kustomize and Flux apply the result.

mod into;
mod operations;

use expect_test::expect;
use serde_json::Value;

use crate::support::{documents, krm_mend, krm_mend_with_findings};

const MIGRATE: [&str; 2] = ["--kubernetes-version", "1.34"];

/// A role that lacks the finalizers of `resource`.
fn role(name: &str, resource: &str) -> String {
    format!(
        "---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{name: {name}}}
rules:
- {{apiGroups: [example.com], resources: [{resource}], verbs: [update]}}
"
    )
}

/// The entries of the Component that `patch` prints.
#[track_caller]
fn patches(flags: &[&str], input: &str) -> Vec<Value> {
    let run = krm_mend(&[&["patch"], flags].concat(), input).exits(0);
    documents(run.text())[0]["patches"]
        .as_array()
        .unwrap()
        .clone()
}

/// The code of each finding of the rule `patch`. Nothing may be printed unless the command succeeds.
#[track_caller]
fn codes(flags: &[&str], input: &str, exit_code: i32) -> Vec<String> {
    let (run, findings) = krm_mend_with_findings(&[&["patch"], flags].concat(), input);
    assert_eq!(run.exits(exit_code).stdout.is_empty(), exit_code != 0);
    let all = findings.list(&["rule", "code"]);
    let codes = all.iter().filter_map(|it| it.strip_prefix("patch "));
    codes.map(str::to_owned).collect()
}

#[test]
fn each_host_gets_the_patches_in_its_own_field() {
    let input = role("manager", "widgets");
    let expected = patches(&[], &input);
    for (host, field) in [
        ("flux-kustomization", "/spec/patches"),
        (
            "flux-helmrelease",
            "/spec/postRenderers/0/kustomize/patches",
        ),
        ("argocd", "/spec/source/kustomize/patches"),
    ] {
        let run = krm_mend(&["patch", "--for", host], &input).exits(0);
        assert_eq!(
            documents(run.text())[0].pointer(field).unwrap().as_array(),
            Some(&expected)
        );
    }
}

#[test]
fn with_nothing_to_repair_the_component_is_still_valid() {
    let repaired = krm_mend(&[], role("manager", "widgets")).exits(0);
    let run = krm_mend(&["patch"], repaired.text()).exits(0);
    expect![[r#"
        apiVersion: kustomize.config.k8s.io/v1alpha1
        kind: Component
        patches: []
    "#]]
    .assert_eq(run.text());
}

#[test]
fn argocd_implies_its_deployer_unless_the_user_says_otherwise() {
    let crd = crate::support::read(crate::support::repo("examples/kustomize/base/crd.yaml"));
    let sets_field = |flags: &[&str]| {
        let run = krm_mend(&[&["patch"], flags].concat(), &crd).exits(0);
        run.text().contains("/spec/preserveUnknownFields")
    };
    assert!(sets_field(&["--for", "flux-kustomization"]));
    assert!(!sets_field(&["--for", "argocd"]));
    assert!(sets_field(&[
        "--for",
        "argocd",
        "--preserve-unknown-fields-policy",
        "explicit"
    ]));
}

#[test]
fn a_namespace_or_the_core_group_is_named_only_to_tell_objects_apart() {
    let copy_in = |namespace: &str| {
        role(&format!("manager, namespace: {namespace}"), "widgets").replace("ClusterRole", "Role")
    };
    let namespaces = |input: &str| {
        let all = patches(&[], input);
        let targets = all.iter().map(|it| it["target"]["namespace"].clone());
        targets.collect::<Value>().to_string()
    };
    assert_eq!(namespaces(&copy_in("a")), "[null]");
    assert_eq!(
        namespaces(&(copy_in("b") + &copy_in("''"))),
        r#"["b","default"]"#
    );

    let pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec:\n  securityContext: {runAsUser: 1000}\n  containers: [{name: a, image: a}]\n";
    let other = "---\napiVersion: example.com/v1\nkind: Pod\nmetadata: {name: a}\n";
    let flags = ["--platform", "openshift", "--fixed-ids", "remove"];
    assert_eq!(patches(&flags, pod)[0]["target"]["group"], Value::Null);
    assert_eq!(
        patches(&flags, &[pod, other].concat())[0]["target"]["group"],
        "^$"
    );
}

#[test]
fn the_order_of_the_input_does_not_matter() {
    let (a, b) = (role("a", "widgets"), role("b", "gadgets"));
    assert_eq!(
        patches(&[], &format!("{a}{b}")),
        patches(&[], &format!("{b}{a}"))
    );
}

#[test]
fn an_object_that_no_target_can_select_is_an_error() {
    let old = "---\napiVersion: rbac.authorization.k8s.io/v1beta1\nkind: ClusterRole\nmetadata: {name: a}\n";
    let new = old.replace("v1beta1", "v1");
    assert_eq!(
        codes(&MIGRATE, &[old, &new].concat(), 1),
        ["object-not-selectable"]
    );
    let nameless = old.replace("name: a", "generateName: a-");
    assert_eq!(codes(&MIGRATE, &nameless, 1), ["object-not-selectable"]);
    let untyped = "---\nkind: ServiceAccount\nmetadata: {name: b}\n";
    assert_eq!(
        codes(&MIGRATE, &[&new, untyped].concat(), 1),
        ["object-not-selectable"]
    );
    // Copies that need no repair are not our concern.
    assert_eq!(codes(&MIGRATE, &new.repeat(2), 0), [""; 0]);
}

#[test]
fn a_secrets_data_never_goes_into_a_patch() {
    let secret =
        |rest: &str| format!("apiVersion: v1\nkind: Secret\nmetadata: {{name: pin}}\n{rest}\n");
    let unquoted = secret("stringData: {pin: 90210}");
    assert_eq!(codes(&MIGRATE, &unquoted, 1), ["secret-data"]);
    let run = krm_mend(&[&["patch", "--verbose"], &MIGRATE[..]].concat(), unquoted);
    assert!(!run.stderr.contains("90210"), "{}", run.stderr);

    let elsewhere = secret("immutable: 'true'\nstringData: {pin: '90210'}");
    let patches = patches(&MIGRATE, &elsewhere);
    assert_eq!(patches.len(), 1);
    assert!(!patches[0].to_string().contains("90210"));
}

#[test]
fn a_post_renderer_cannot_repair_crds_and_may_not_see_a_hook() {
    let from =
        |file: &str, text: &str| text.replacen("---\n", &format!("---\n# Source: {file}\n"), 1);
    let flags = ["--for", "flux-helmrelease"];
    let (a, b) = (role("a", "widgets"), role("b", "widgets"));
    for file in [
        "web/crds/a.yaml",
        "web/charts/db/crds/a.yaml",
        "crds/a.yaml",
    ] {
        // Helm marks only the first document of such a file.
        let input = from(file, &format!("{a}{b}"));
        assert_eq!(codes(&flags, &input, 1), ["crd-not-post-rendered"; 2]);
        assert_eq!(codes(&[], &input, 0), [""; 0]);
    }
    assert_eq!(
        codes(&flags, &from("web/templates/crds/a.yaml", &a), 0),
        [""; 0]
    );

    let hook = "apiVersion: rbac.authorization.k8s.io/v1beta1\nkind: Role\nmetadata: {name: a, annotations: {helm.sh/hook: pre-install}}\n";
    assert_eq!(
        codes(&[flags, MIGRATE].concat(), hook, 0),
        ["hook-may-not-be-patched"]
    );
}

#[test]
fn patches_too_large_for_their_host_get_a_warning() {
    let roles: String = (0..500)
        .map(|it| role(&format!("role-{it}"), "widgets"))
        .collect();
    assert_eq!(
        codes(&["--for", "argocd"], &roles, 0),
        ["patches-too-large"]
    );
    assert_eq!(codes(&["--for", "flux-kustomization"], &roles, 0), [""; 0]);
}

#[test]
fn an_error_of_the_filter_prints_nothing() {
    let policy = "apiVersion: policy/v1beta1\nkind: PodSecurityPolicy\nmetadata: {name: a}\n";
    let input = [policy, &role("manager", "widgets")].concat();
    let (run, findings) = krm_mend_with_findings(&["patch", MIGRATE[0], MIGRATE[1]], &input);
    assert_eq!(run.exits(1).text(), "");
    assert!(
        findings
            .list(&["rule", "status"])
            .contains(&"finalizers-rbac repairable".into())
    );
}

#[test]
fn input_that_is_not_a_render_is_refused() {
    let list = "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nitems: []\n";
    for (input, cause) in [
        ("", "no Kubernetes object"),
        ("replicas: 2\n", "no Kubernetes object"),
        ("a: [\n", "line 1"),
        (list, "not a KRM function"),
    ] {
        let run = krm_mend(&["patch"], input).exits(2);
        assert!(
            run.stderr.contains(cause) && run.stdout.is_empty(),
            "{run:?}"
        );
    }
    for (folder, cause) in [
        (
            "examples/helm",
            "helm template examples/helm | krm-mend patch",
        ),
        (
            "examples/stream/operator.yaml",
            "< examples/stream/operator.yaml",
        ),
        ("examples/kustomize/base", "neither kustomize nor kubectl"),
    ] {
        let run = krm_mend(&["patch", folder], "").exits(2);
        assert!(run.stderr.contains(cause), "{run:?}");
    }
}
