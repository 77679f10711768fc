//! `krm-mend check` and its formats.

use expect_test::expect;
use serde_json::{Value, json};

use super::{Folder, ROLE, assert_has, repaired};
use crate::support::{self, BINARY, documents, krm_mend};

fn report(args: &[&str]) -> String {
    let folder = Folder::with(&[("deploy/role.yaml", ROLE)]);
    let run = folder.run(&[&["check", "deploy"], args].concat()).exits(1);
    assert_eq!(
        (&*run.stderr, &*folder.read("deploy/role.yaml")),
        ("", ROLE)
    );
    run.text().to_owned()
}

#[test]
fn text_has_the_place_a_snippet_and_a_summary() {
    expect![[r#"
        error[finalizers-rbac]: The role lacks `update` on widgets/finalizers, which OpenShift requires.
         --> deploy/role.yaml:7:15
          |
        7 |               widgets
          |               ^^^^^^^ ClusterRole/manager: the controller updates these, so they probably own what it creates
          |
          = On OpenShift, a controller bound to manager would get "cannot set blockOwnerDeletion".
          = To fix: add a finalizers rule for widgets in example.com. If widgets own nothing, add `--not-owners widgets.example.com`.

        Checked 1 manifest file: 1 repair for `krm-mend fix` to make. Exit code 1: a repair is still to be made.
    "#]].assert_eq(&report(&["--platform", "openshift"]));
}

#[test]
fn json_is_version_1() {
    expect![[r#"
        {
          "version": 1,
          "findings": [
            {
              "rule": "finalizers-rbac",
              "code": "missing-grant",
              "severity": "warning",
              "confidence": "strong",
              "status": "repairable",
              "message": "The role lacks `update` on widgets/finalizers, which OpenShift requires. On OpenShift, a controller bound to manager would get \"cannot set blockOwnerDeletion\". To fix: add a finalizers rule for widgets in example.com.",
              "object": {
                "apiVersion": "rbac.authorization.k8s.io/v1",
                "kind": "ClusterRole",
                "namespace": null,
                "name": "manager"
              },
              "field": "rules",
              "file": "deploy/role.yaml",
              "line": 5,
              "column": 1,
              "roots": []
            }
          ],
          "summary": {
            "errors": 0,
            "warnings": 1,
            "infos": 0,
            "repaired": 0,
            "repairable": 1,
            "checked": 1,
            "skipped": 0
          }
        }
    "#]].assert_eq(&report(&["--format", "json"]));
}

#[test]
fn sarif_has_a_run_with_rules_and_results_also_when_clean() {
    let log: Value = serde_json::from_str(&report(&["--format", "sarif"])).unwrap();
    assert_eq!(log["version"], "2.1.0");
    expect![[r#"
        [
          {
            "ruleId": "finalizers-rbac",
            "level": "warning",
            "message": {
              "text": "ClusterRole/manager rules: The role lacks `update` on widgets/finalizers, which OpenShift requires. On OpenShift, a controller bound to manager would get \"cannot set blockOwnerDeletion\". To fix: add a finalizers rule for widgets in example.com."
            },
            "locations": [
              {
                "physicalLocation": {
                  "artifactLocation": {
                    "uri": "deploy/role.yaml"
                  },
                  "region": {
                    "startLine": 5,
                    "startColumn": 1,
                    "endLine": 5,
                    "endColumn": 7
                  }
                }
              }
            ]
          }
        ]"#]].assert_eq(&format!("{:#}", log["runs"][0]["results"]));

    let clean = krm_mend(&["check", "--format", "sarif"], repaired()).exits(0);
    let clean: Value = serde_json::from_str(clean.text()).unwrap();
    assert_eq!(clean["runs"][0]["results"], json!([]));
    assert_eq!(
        clean["runs"][0]["tool"]["driver"]["rules"][0]["id"],
        "finalizers-rbac"
    );
}

#[test]
fn users_text_stays_text_in_annotations_and_uris() {
    let role = ROLE.replace("manager", r#""50%\n::stop-commands::x""#);
    let folder = Folder::with(&[("a,b: c%.yaml", &role)]);
    let run = folder.run(&["check", "--format", "github", "."]).exits(1);
    expect![[r#"
        ::warning file=a%2Cb%3A c%25.yaml,line=5,col=1,title=finalizers-rbac::ClusterRole/50%25%0A::stop-commands::x rules: The role lacks `update` on widgets/finalizers, which OpenShift requires. On OpenShift, a controller bound to 50%25%0A::stop-commands::x would get "cannot set blockOwnerDeletion". To fix: add a finalizers rule for widgets in example.com.
        Checked 1 manifest file: 1 repair for `krm-mend fix` to make. Exit code 1: a repair is still to be made.
    "#]].assert_eq(run.text());
    let run = folder.run(&["check", "--format", "sarif", "."]).exits(1);
    assert_has(run.text(), r#""uri": "a%2Cb%3A%20c%25.yaml""#);
}

#[test]
fn only_strict_fails_on_a_warning_that_has_no_repair() {
    let args = ["check", "--report-only", "finalizers-rbac", "--strict"];
    krm_mend(&args[..3], ROLE).exits(0);
    krm_mend(&args, ROLE).exits(1);
}

#[test]
fn colour_can_be_forced_and_no_color_wins() {
    let is_coloured = |variables: &[(&str, &str)]| {
        let folder = Folder::with(&[]);
        let mut command = folder.command(BINARY, &["check"]);
        let run = support::run(command.envs(variables.iter().copied()), ROLE);
        run.exits(1).text().contains('\u{1b}')
    };
    assert!(!is_coloured(&[]));
    assert!(is_coloured(&[("CLICOLOR_FORCE", "1")]));
    assert!(!is_coloured(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}

#[test]
fn a_secret_on_the_same_line_is_never_shown() {
    let secret = json!({ "apiVersion": "v1", "kind": "Secret", "data": { "k": "aHVudGVy" } });
    let role = json!({ "rules": documents(ROLE)[0]["rules"], "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role" });
    let line = format!("{secret}{role}{secret}");
    for format in ["text", "json", "sarif", "github"] {
        let run = krm_mend(&["check", "--format", format], &line).exits(1);
        assert_has(run.text(), "widgets/finalizers");
        assert!(!run.text().contains("aHVudGVy"), "{format}");
    }
}

#[test]
fn a_missing_path_is_an_error() {
    let run = Folder::with(&[]).run(&["check", "absent"]).exits(2);
    assert_has(&run.stderr, "cannot read absent");
}

#[test]
fn a_reason_is_given_once_with_all_its_places() {
    let input = support::read(support::repo(
        "tests/fixtures/ca-bundle/admission/input.yaml",
    ));
    let run = krm_mend(&["check"], input).exits(1);
    expect![[r#"
        warning[ca-bundle]: A placeholder CA fails every call to the webhook.
          --> <stdin>:9:5
           |
         9 |     caBundle: Cg==
           |     ^^^^^^^^^^^^^^ ValidatingWebhookConfiguration/widgets webhooks[0].clientConfig.caBundle
           |
          ::: <stdin>:38:5
           |
        38 |     caBundle:
           |     ^^^^^^^^^ MutatingWebhookConfiguration/widgets webhooks[0].clientConfig.caBundle
           |
           = Each sync also writes the placeholder over any injected CA.
           = To fix: remove the placeholder.

        Checked 1 manifest file: 2 repairs for `krm-mend fix` to make. Exit code 1: a repair is still to be made.
    "#]].assert_eq(run.text());
}

/// The schema is checked after the repair has added lines above it.
#[test]
fn a_later_stage_points_at_the_original_line() {
    let input = support::read(support::repo(
        "tests/fixtures/preserve-unknown-fields/v1beta1-obstacles/input.yaml",
    ));
    let run = krm_mend(&["check", "--format", "json"], &input).exits(1);
    let report = documents(run.text()).remove(0);
    let mut findings = report["findings"].as_array().unwrap().iter();
    let finding = findings.find(|it| it["field"].as_str().is_some_and(|it| it.ends_with("$ref")));
    let line = input
        .lines()
        .position(|line| line.contains("$ref:"))
        .unwrap()
        + 1;
    assert_eq!(finding.unwrap()["line"], line);
}

#[test]
fn on_openshift_only_a_sure_owner_is_an_error() {
    let input = support::read(support::repo(
        "tests/fixtures/finalizers-rbac/error-only-if-sure/input.yaml",
    ));
    let run = krm_mend(&["check", "--platform=openshift", "--format=json"], input).exits(1);
    let report = documents(run.text()).remove(0);
    let findings = report["findings"].as_array().unwrap().iter();
    let gist = findings.map(|it| json!([it["object"]["name"], it["severity"], it["confidence"]]));
    assert_eq!(
        gist.collect::<Value>(),
        json!([
            ["manager", "error", "strong"],
            ["aware", "warning", "strong"],
            ["missed", "error", "strong"]
        ])
    );
}

#[test]
fn the_closing_line_says_why_the_exit_code_is_1() {
    let folder = Folder::with(&[("role.yaml", ROLE)]);
    let reason = |args: &str, code| {
        let run = folder.run(&args.split(' ').collect::<Vec<_>>()).exits(code);
        let said = [run.text(), &run.stderr].concat();
        let (_, reason) = said.lines().last()?.split_once(". Exit code 1: ")?;
        Some(reason.to_owned())
    };
    assert_eq!(reason("check . --report-only *", 0), None);
    assert_eq!(reason("fix --diff . --platform openshift", 0), None);
    for (args, expected) in [
        (
            "check . --platform openshift",
            "a repair is still to be made.",
        ),
        (
            "check . --report-only * --strict",
            "--strict fails on a warning.",
        ),
        (
            "check . --kubernetes-version 1.7",
            "an error must be fixed by hand; a repair is still to be made.",
        ),
        (
            "fix . --kubernetes-version 1.7",
            "an error must be fixed by hand.",
        ),
    ] {
        assert_eq!(reason(args, 1).as_deref(), Some(expected), "{args}");
    }
}

#[test]
fn every_sarif_rule_has_what_github_requires_and_no_relative_link() {
    let log: Value = serde_json::from_str(&report(&["--format", "sarif"])).unwrap();
    let rules = log["runs"][0]["tool"]["driver"]["rules"]
        .as_array()
        .unwrap();
    assert!(rules.len() > 10);
    for rule in rules {
        for pointer in [
            "/shortDescription/text",
            "/fullDescription/text",
            "/help/text",
        ] {
            let text = rule.pointer(pointer).and_then(Value::as_str);
            assert!(
                text.is_some_and(|it| !it.is_empty()),
                "{} {pointer}",
                rule["id"]
            );
        }
        for target in rule["help"]["markdown"]
            .as_str()
            .unwrap()
            .split("](")
            .skip(1)
        {
            assert!(
                target.starts_with("https://"),
                "{}: {target:.40}",
                rule["id"]
            );
        }
    }
}

#[test]
fn every_sarif_result_has_a_place_and_a_described_rule() {
    let config = "{apiVersion: v1, kind: ConfigMap, data: {skip: 'ca-bundle:Pod/absent'}}";
    let folder = Folder::with(&[
        ("app/a.yaml", &repaired()),
        ("app/krm-mend.yaml", config),
        ("empty/notes.txt", ""),
    ]);
    for (args, expected) in [
        ("app --config app/krm-mend.yaml", &["app/krm-mend.yaml"][..]),
        (
            "app --skip ca-bundle:Pod/absent",
            &["app/a.yaml", "app/krm-mend.yaml"],
        ),
        ("empty", &["empty"]),
        ("-", &["%3Cstdin%3E"]),
    ] {
        let args: Vec<_> = ["check", "--format=sarif"]
            .into_iter()
            .chain(args.split(' '))
            .collect();
        let log: Value = serde_json::from_str(folder.run(&args).exits(0).text()).unwrap();
        let rules = log["runs"][0]["tool"]["driver"]["rules"]
            .as_array()
            .unwrap();
        let results = log["runs"][0]["results"].as_array().unwrap();
        assert_eq!(results.len(), expected.len(), "{args:?}");
        for (result, file) in results.iter().zip(expected) {
            let place = &result["locations"][0]["physicalLocation"];
            assert_eq!(place["artifactLocation"]["uri"], *file);
            assert_eq!(place["region"]["startLine"], 1);
            assert!(rules.iter().any(|rule| rule["id"] == result["ruleId"]));
        }
    }
}
