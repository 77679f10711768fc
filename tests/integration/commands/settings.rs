//! The settings parser, through flags and configs.

use expect_test::expect;
use krm_mend::Settings;

use super::{Folder, ROLE, assert_has, repaired};
use crate::support::{documents, krm_mend, read, repo};

fn mend(spec: &str) -> String {
    format!("apiVersion: krm-mend.dev/v1alpha1\nkind: Mend\nspec:\n{spec}")
}

#[test]
fn every_problem_is_reported_with_its_place_and_remedy() {
    let config = mend(
        "  platform: opnshift
  kubernetesVersion: 1.30
  cabundlePolicy: omit
  owners: [deployments]
  skip: finalizer-rbac
  reportOnly: ca-bundle:widgets
  deployer: [argocd]
  caCertificate: ca.pem
mode: check
",
    );
    let folder = Folder::with(&[("mend.yaml", &config), ("role.yaml", ROLE)]);
    let run = folder.run(&[
        "fix",
        "--config",
        "mend.yaml",
        "--owners",
        "*.apps",
        "role.yaml",
    ]);
    expect![[r#"
        krm-mend: error: mend.yaml: line 12, column 1: unknown field "mode"; settings go under `spec`
        krm-mend: error: mend.yaml: line 4, column 3: platform: unknown value "opnshift"; did you mean "openshift"? (valid: kubernetes, openshift)
        krm-mend: error: mend.yaml: line 5, column 3: kubernetesVersion: 1.3 is a number, and YAML reads 1.30 as 1.3; put the version in quotes
        krm-mend: error: mend.yaml: line 6, column 3: unknown setting "cabundlePolicy"; did you mean "caBundlePolicy"? (valid: kubernetesVersion, platform, deployer, owners, notOwners, inferOwners, caBundlePolicy, caCertificate, preserveUnknownFieldsPolicy, unknownFields, webhookSideEffects, strayFields, fixedIds, podSecurity, assumeNonRoot, podSecurityPolicies, retiredImages, shortImageNames, reportOnly, skip, mode)
        krm-mend: error: mend.yaml: line 7, column 3: owners: there is no resource "deployments"; did you mean deployments.apps?
        krm-mend: error: mend.yaml: line 8, column 3: skip: unknown rule "finalizer-rbac"; did you mean "finalizers-rbac"? (valid: finalizers-rbac, preserve-unknown-fields, ca-bundle, delete-webhook, webhook-wiring, dangling-reference, retired-image, api-migration, removed-api, invalid-object, crd-size, openshift-scc, pod-security, missing-permission, input)
        krm-mend: error: mend.yaml: line 9, column 3: reportOnly: "ca-bundle:widgets" is not `RULE[:Kind/[namespace/]name]`; write, for example, finalizers-rbac:ClusterRole/manager
        krm-mend: error: mend.yaml: line 10, column 3: deployer: expected a string, found a list
        krm-mend: error: mend.yaml: line 11, column 3: caCertificate: the value is not a whole PEM certificate, plain or base64; give the text of the CA's file, not the file's name
        krm-mend: error: --owners: owners: "*.apps" is not `resource[.group][=[namespace/]serviceaccount]`; name one resource by its lower-case plural, such as deployments.apps
    "#]].assert_eq(&run.exits(2).stderr);
    assert_eq!(folder.read("role.yaml"), ROLE);
}

#[test]
fn a_misspelled_built_in_owner_is_refused_with_its_spelling() {
    for (written, meant) in [
        ("deployment.apps", "deployments.apps"),
        ("deployments.v1.apps", "deployments.apps"),
        ("networkpolicy", "networkpolicies.networking.k8s.io"),
        ("pods.v1", "pods"),
    ] {
        let error = Settings::from_pairs([("owners", written)]).unwrap_err();
        assert_has(&error.to_string(), &format!("did you mean {meant}?"));
    }
    Settings::from_pairs([("owners", "deployments.example.com,widgets.v2.example.com")]).unwrap();
}

#[test]
fn a_config_must_be_one_mend_or_config_map() {
    for (config, problem) in [
        ("", "exactly one"),
        (
            "kind: Mend\napiVersion: krm-mend.dev/v1",
            "krm-mend.dev/v1alpha1",
        ),
        ("kind: Secret\napiVersion: v1", "expected `kind: Mend`"),
        (&mend("- platform"), "`spec` must map"),
        ("kind: [", "line 1"),
    ] {
        let error = Settings::from_config(config.as_bytes()).unwrap_err();
        assert_has(&error.to_string(), problem);
    }
}

#[test]
fn flags_win_over_either_kind_of_config() {
    let config_map = "apiVersion: v1\nkind: ConfigMap\ndata:\n  skip: ca-bundle, finalizers-rbac\n";
    for config in [config_map, &mend("  skip: [finalizers-rbac]\n")] {
        let folder = Folder::with(&[("config.yaml", config)]);
        let path = folder.path("config.yaml");
        let args = ["--config", path.to_str().unwrap(), "--skip", "crd-size"];
        assert_eq!(krm_mend(&args[..2], ROLE).exits(0).text(), ROLE);
        assert_eq!(krm_mend(&args, ROLE).exits(0).text(), repaired());
        let blank = [&args[..3], &[""]].concat();
        assert_eq!(krm_mend(&blank, ROLE).exits(0).text(), ROLE);
    }
}

#[test]
fn list_flags_add_up_on_both_sides_of_the_command() {
    krm_mend(
        &["--skip", "finalizers-rbac", "check", "--skip", "crd-size"],
        ROLE,
    )
    .exits(0);
}

#[test]
fn a_mode_is_refused_outside_a_resource_list() {
    for args in [
        &["--mode", "check"][..],
        &["check", "--mode", "kustomize-validator"],
    ] {
        let run = krm_mend(args, ROLE).exits(2);
        assert_eq!(run.text(), "");
        assert_has(&run.stderr, "only a ResourceList");
    }
    krm_mend(&["--mode", "fix"], ROLE).exits(0);
}

fn certificate() -> String {
    let config = read(repo("tests/fixtures/ca-bundle/ca-certificate/config.yaml"));
    documents(&config)[0]["spec"]["caCertificate"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn a_certificate_may_be_plain_base64_or_folded() {
    let input = read(repo("tests/fixtures/ca-bundle/otherwise/input.yaml"));
    let written = |certificate: &str| {
        let run = krm_mend(&["--ca-certificate", certificate], &input).exits(0);
        let crd = &documents(run.text())[0];
        let bundle = &crd["spec"]["conversion"]["webhook"]["clientConfig"]["caBundle"];
        bundle.as_str().unwrap().to_owned()
    };
    let encoded = written(&certificate());
    assert_ne!(encoded, "Cg==");
    assert_eq!(written(&encoded), encoded);
    assert_eq!(written(&certificate().replace('\n', " ")), encoded);
}

#[test]
fn a_certificate_is_refused_with_a_key_a_missing_line_or_a_policy() {
    let key = "-----BEGIN PRIVATE KEY-----\nc2VjcmV0\n-----END PRIVATE KEY-----\n";
    let mut lines: Vec<_> = certificate().lines().map(str::to_owned).collect();
    lines.remove(3);
    for (certificate, policy, problem) in [
        (certificate() + key, "auto", "private key"),
        (lines.join("\n"), "auto", "not a whole PEM certificate"),
        (certificate(), "omit", "only with `caBundlePolicy: auto`"),
    ] {
        let pairs = [("caCertificate", &*certificate), ("caBundlePolicy", policy)];
        let error = Settings::from_pairs(pairs).unwrap_err().to_string();
        assert_has(&error, problem);
        assert!(!error.contains("c2VjcmV0"));
    }
}

#[test]
fn the_core_group_has_no_name_in_an_owner() {
    for entry in ["pods.core", "pod.core", "pods.v1.core"] {
        let run = krm_mend(&["--owners", entry], "").exits(2);
        assert_has(&run.stderr, "did you mean pods?");
    }
}

#[test]
fn a_boolean_flag_may_stand_alone_or_have_a_value() {
    let pod = read(repo(
        "tests/fixtures/pod-security/assume-non-root/input.yaml",
    ));
    for (flag, code) in [
        (&["--assume-non-root"][..], 0),
        (&["--assume-non-root", "true"], 0),
        (&["--assume-non-root=TRUE"], 0),
        (&["--assume-non-root", "--assume-non-root", "false"], 1),
        (&["--assume-non-root", ""], 1),
        (&["--assume-non-root=yes"], 2),
    ] {
        let folder = Folder::with(&[("pod.yaml", &pod)]);
        let args = [&["fix", "--pod-security=restricted"], flag, &["pod.yaml"]].concat();
        folder.run(&args).exits(code);
        assert_eq!(
            folder.read("pod.yaml").contains("runAsNonRoot"),
            code == 0,
            "{flag:?}"
        );
    }
    let error = Settings::from_config(mend("  assumeNonRoot: 1\n").as_bytes()).unwrap_err();
    assert_has(&error.to_string(), "expected true or false");
}

#[test]
fn not_owners_refuses_an_owner_and_an_account() {
    for (owners, not_owners, problem) in [
        (
            "pods=operator",
            "pods",
            "pods is in both `--owners` and `--not-owners`",
        ),
        ("", "pods=operator", "names a ServiceAccount"),
        ("", "Deployment", "probably deployments.apps"),
    ] {
        let run = krm_mend(&["--owners", owners, "--not-owners", not_owners], "").exits(2);
        assert_has(&run.stderr, problem);
    }
}

#[test]
fn check_tells_how_to_decline_a_guessed_owner_and_that_works() {
    let role = "\
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: manager}
rules: [{apiGroups: [example.com], resources: [widgets], verbs: [update]}]
";
    let run = krm_mend(&["check"], role).exits(1);
    assert_has(run.text(), "`--not-owners widgets.example.com`");
    krm_mend(
        &["check", "--strict", "--not-owners", "widgets.example.com"],
        role,
    )
    .exits(0);
    let stated = krm_mend(&["check", "--owners=widgets.example.com"], role).exits(1);
    assert!(!stated.text().contains("--not-owners"));
}
