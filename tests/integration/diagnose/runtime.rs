//! Errors of an install that was accepted, and does not run.

use serde_json::json;

use super::{diagnoses, fixture};

/// Asserts that the log has one diagnosis, and that its message has each of `names`.
#[track_caller]
fn assert_diagnosis(log: &str, args: &[&str], rule_and_verdict: [&str; 2], names: &[&str]) {
    let found = diagnoses(log, args);
    assert_eq!(found.len(), 1, "{found:?}");
    assert_eq!([&found[0]["rule"], &found[0]["verdict"]], rule_and_verdict);
    let message = found[0]["message"].as_str().unwrap();
    assert!(names.iter().all(|it| message.contains(it)), "{message}");
}

#[test]
fn a_failed_pull_leads_to_the_flag_only_if_the_image_has_a_copy() {
    let events = |image: &str| {
        let failed =
            format!("Failed to pull image {image:?}: failed to pull and unpack image {image:?}");
        let back_off = json!({"message": format!("Back-off pulling image {image:?}")});
        format!("1m Warning Failed pod/a {failed}\n{back_off}\n")
    };
    let manifests = fixture("retired-image/update");
    let moved = events("gcr.io/kubebuilder/kube-rbac-proxy:v0.15.0");
    let needs_setting = ["retired-image", "needs-setting"];
    for args in [&[][..], &[&*manifests], &["--retired-images=report"]] {
        assert_diagnosis(&moved, args, needs_setting, &["--retired-images update"]);
    }
    let args = [&*manifests, "--retired-images=update"];
    assert_diagnosis(
        &moved,
        &args,
        ["retired-image", "repaired"],
        &["Deployment/manager"],
    );
    let gone = events("bitnami/etcd:3.5.1");
    assert_diagnosis(
        &gone,
        &[],
        ["retired-image", "out-of-reach"],
        &["2025-09-29"],
    );

    let short = "short name mode is enforcing, but image name redis:7 returns ambiguous list";
    let manifests = fixture("retired-image/short-names");
    assert_diagnosis(
        short,
        &[&manifests],
        needs_setting,
        &["--short-image-names qualify"],
    );
}

#[test]
fn with_manifests_the_near_miss_is_named() {
    for (log, name, meant) in [
        (
            "pods \"a-\" is forbidden: error looking up service account ops/manager: serviceaccount \"manager\" not found",
            "accounts",
            "ServiceAccount/ops/prod-manager",
        ),
        (
            "at the cluster scope: RBAC: clusterrole.rbac.authorization.k8s.io \"manager\" not found",
            "bindings",
            "ClusterRole/widgets-manager",
        ),
        (
            "failed calling webhook \"a.example.com\": no endpoints available for service \"hook\"",
            "webhooks",
            "Deployment/hook",
        ),
        (
            "2 node(s) didn't match Pod's node affinity/selector",
            "master-label",
            "Deployment/ops/selects",
        ),
        (
            "no matches for kind \"PodMonitor\" in version \"monitoring.coreos.com/v1\"",
            "custom-kinds",
            "PodMonitor.monitoring.coreos.com",
        ),
    ] {
        let manifests = fixture(&format!("dangling-reference/{name}"));
        let by_hand = ["dangling-reference", "out-of-reach"];
        assert_diagnosis(log, &[&manifests], by_hand, &[meant]);
    }
}

#[test]
fn an_old_cert_manager_version_is_migrated_and_its_old_group_is_not() {
    let refusal = |api| format!("no matches for kind \"Certificate\" in version \"{api}\"");
    let (alpha, manifests) = (
        refusal("cert-manager.io/v1alpha2"),
        fixture("api-migration/cert-manager"),
    );
    for paths in [&[][..], &[&*manifests]] {
        let too_old = [paths, &["--kubernetes-version=1.21"]].concat();
        for args in [paths, &too_old] {
            assert_diagnosis(
                &alpha,
                args,
                ["api-migration", "needs-setting"],
                &["--kubernetes-version"],
            );
        }
        let args = [paths, &["--kubernetes-version=1.34"]].concat();
        assert_diagnosis(
            &alpha,
            &args,
            ["api-migration", "repaired"],
            &["cert-manager 1.6"],
        );
    }
    let old_group = refusal("certmanager.k8s.io/v1alpha1");
    assert_diagnosis(
        &old_group,
        &[],
        ["api-migration", "out-of-reach"],
        &["cert-manager.io/v1"],
    );
}

#[test]
fn an_immutable_selector_is_for_the_user_to_copy() {
    let log = r#"spec.selector: Invalid value: v1.LabelSelector{MatchLabels:map[string]string{"app":"web"}}: field is immutable"#;
    assert_diagnosis(
        log,
        &[],
        ["api-migration", "out-of-reach"],
        &["spec.selector"],
    );
}

#[test]
fn the_events_of_any_failed_pull_get_one_verdict_with_the_reason() {
    let by_hand = ["retired-image", "out-of-reach"];
    let back_off = "1m Normal BackOff pod/a Back-off pulling image \"shop/web:1\"\n\
                    1m Warning Failed pod/a Error: ImagePullBackOff\n";
    for (answer, reason) in [
        ("docker.io/shop/web:1: not found", "no such image or tag"),
        (
            "pull access denied, repository does not exist",
            "denies access",
        ),
        ("429 Too Many Requests", "limits how often"),
        ("no match for platform in manifest: not found", "node's CPU"),
        (
            "x509: certificate signed by unknown authority",
            "does not trust",
        ),
        ("disk full", "does not show why"),
    ] {
        let log = format!(
            "{back_off}1m Warning Failed pod/a Failed to pull image \"shop/web:1\": failed to pull \
             and unpack image \"docker.io/shop/web:1\": {answer}\n1m Warning Failed pod/a Error: ErrImagePull"
        );
        assert_diagnosis(&log, &[], by_hand, &["pull shop/web:1", reason]);
    }
    assert_diagnosis(
        "web-1 0/1 ImagePullBackOff 0 1m",
        &[],
        by_hand,
        &["kubectl describe pod"],
    );
}

#[test]
fn a_missing_namespace_and_an_object_that_is_not_helms_are_known() {
    let log = r#"Error from server (NotFound): error when creating "a.yaml": namespaces "shop" not found"#;
    let by_hand = ["dangling-reference", "out-of-reach"];
    assert_diagnosis(log, &[], by_hand, &["`kubectl create namespace shop`"]);
    for (reason, cause) in [
        (
            r#"missing key "meta.helm.sh/release-name": must be set to "a""#,
            "Helm did not create",
        ),
        (
            r#"key "meta.helm.sh/release-name" must equal "a": current value is "b""#,
            "another Helm release",
        ),
    ] {
        let log = format!(
            "cannot be imported into the current release: invalid ownership metadata; annotation validation error: {reason}"
        );
        assert_diagnosis(
            &log,
            &[],
            ["invalid-object", "out-of-reach"],
            &[cause, "--take-ownership"],
        );
    }
}
