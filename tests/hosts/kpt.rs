//! `kpt fn render` and `kpt fn eval`, which rewrite the authors' own files.

use crate::authorizer::items;
use crate::corpus::Case;
use crate::sandbox::Sandbox;
use crate::support::{Run, documents, read, repo};
use crate::widgets::{RULES, assert_repaired};

const RENDER: &str = "kpt fn render package --allow-exec --results-dir results";
const EVAL: &str = "kpt fn eval package --exec krm-mend --results-dir results";

/// A sandbox whose `package` holds a stream and the files of `functions/kpt`.
fn package(stream: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.sh("cp -r functions/kpt package").exits(0);
    sandbox.write("package/install.yaml", stream);
    sandbox
}

fn operator() -> String {
    read(repo("examples/stream/operator.yaml"))
}

fn comments(text: &str) -> Vec<&str> {
    let lines = text.lines().map(str::trim);
    lines.filter(|line| line.starts_with('#')).collect()
}

/// Asserts that kpt printed each result once, with its file, and returns their messages. On standard
/// error, krm-mend must have printed nothing but the `reason` for a failure.
#[track_caller]
fn shown_results(sandbox: &Sandbox, run: &Run, reason: Option<&str>) -> String {
    let saved = documents(&sandbox.read("results/results.yaml")).remove(0);
    let results: Vec<_> = items(&saved["items"][0]["results"]).collect();
    let mut messages = String::new();
    for result in &results {
        let message = result["message"].as_str().unwrap();
        let expected = results.iter().filter(|it| it["message"] == message).count();
        assert_eq!(
            run.stderr.matches(message).count(),
            expected,
            "{}",
            run.stderr
        );
        assert_eq!(result["file"]["path"], "install.yaml");
        messages.push_str(message);
    }
    let printed = run.stderr.split_once("Stderr:").map(|(_, rest)| {
        let (lines, _) = rest.split_once("Exit code:").unwrap_or((rest, ""));
        lines.trim_matches(['"', ' ', '\n'])
    });
    assert_eq!(printed, reason, "{}", run.stderr);
    messages
}

#[test]
fn render_and_eval_repair_in_place_keep_comments_and_show_each_finding_once() {
    let original = operator();
    assert!(!comments(&original).is_empty());
    for command in [RENDER, EVAL] {
        let sandbox = package(&original);
        let messages = shown_results(&sandbox, &sandbox.sh(command).exits(0), None);
        for rule in RULES {
            assert_eq!(messages.matches(rule).count(), 1, "{messages}");
        }
        let repaired = sandbox.read("package/install.yaml");
        assert_repaired(&repaired);
        assert_eq!(comments(&repaired), comments(&original));

        sandbox.sh(command).exits(0);
        assert_eq!(sandbox.read("package/install.yaml"), repaired);
    }
}

#[test]
fn the_example_changes_only_where_it_is_repaired() {
    let sandbox = Sandbox::new();
    sandbox.commit();
    for command in [
        "kpt fn render examples/kpt --allow-exec",
        "kpt fn eval examples/kpt --exec krm-mend -- platform=openshift",
    ] {
        sandbox.sh("git checkout --quiet .").exits(0);
        sandbox.sh(command).exits(0);
        let changes = sandbox.sh("git diff --numstat").exits(0);
        assert_eq!(
            changes.text(),
            "1\t1\texamples/kpt/crd.yaml\n3\t0\texamples/kpt/rbac.yaml\n"
        );
    }
}

#[test]
fn check_mode_fails_a_faulty_package_and_passes_a_repaired_one() {
    let sandbox = package(&operator());
    sandbox.replace("package/krm-mend.yaml", "spec: {}", "spec: {mode: check}");
    let reason = "The check fails because of 3 repairs still to be made.";
    let messages = shown_results(&sandbox, &sandbox.sh(RENDER).exits(1), Some(reason));
    assert!(
        RULES.iter().all(|rule| messages.contains(rule)),
        "{messages}"
    );
    assert_eq!(sandbox.read("package/install.yaml"), operator());

    sandbox.sh(EVAL).exits(0);
    sandbox.sh(RENDER).exits(0);
    assert_repaired(&sandbox.read("package/install.yaml"));
}

#[test]
fn a_refused_setting_leaves_the_package_as_it_was() {
    // The validator's empty reply would make kpt delete every file.
    for (name, value, remedy) in [
        ("platform", "opnshift", "openshift"),
        ("mode", "kustomize-validator", "check"),
    ] {
        let sandbox = package(&operator());
        let setting = format!("spec: {{{name}: {value}}}");
        sandbox.replace("package/krm-mend.yaml", "spec: {}", &setting);
        for command in [RENDER, &format!("{EVAL} -- {name}={value}")] {
            let run = sandbox.sh(command).exits(1);
            assert!(run.stderr.contains(remedy), "{}", run.stderr);
            assert_eq!(sandbox.read("package/install.yaml"), operator());
        }
    }
}

#[test]
fn no_command_has_kpt_delete_the_package() {
    let sandbox = package(&operator());
    sandbox.write("empty/notes.txt", "");
    let eval = |exec: &str| sandbox.sh(&format!("kpt fn eval package --exec '{exec}'"));
    for command in [
        "fix package",
        "fix --diff empty",
        "check --quiet empty",
        "check --format json empty",
        "check --format sarif empty",
        "check --format github empty",
        "diagnose",
        "explain",
        "explain crd-size",
        "argocd",
        "completions bash",
        "--help",
        "--version",
    ] {
        let said = eval(&format!("krm-mend {command}")).exits(1).stderr;
        assert_eq!(
            said.contains("is not a KRM function"),
            command.starts_with("fix"),
            "{said}"
        );
        assert_eq!(sandbox.read("package/install.yaml"), operator());
    }
    sandbox.replace(
        "package/Kptfile",
        "exec: krm-mend",
        "exec: krm-mend fix package",
    );
    sandbox.sh(RENDER).exits(1);
    assert_eq!(sandbox.read("package/install.yaml"), operator());

    // The danger that the manual warns of is real.
    eval("true").exits(0);
    assert!(!sandbox.path("package/install.yaml").exists());
}

#[test]
fn eval_is_known_for_kpt_without_a_kptfile() {
    let sandbox = Sandbox::new();
    sandbox.write("plain/install.yaml", &operator());
    let eval = "kpt fn eval plain --exec krm-mend --truncate-output=false";
    let run = sandbox
        .sh(&format!("{eval} -- mode=kustomize-validator"))
        .exits(1);
    assert!(
        run.stderr.contains("kpt would delete every file"),
        "{}",
        run.stderr
    );
    assert_eq!(sandbox.read("plain/install.yaml"), operator());

    let run = sandbox.sh(eval).exits(0);
    assert_eq!(
        run.stderr.matches("finalizers-rbac: ").count(),
        1,
        "{}",
        run.stderr
    );
}

#[test]
fn the_error_that_fails_a_run_is_among_the_few_results_that_kpt_prints() {
    let sandbox = package(&operator());
    sandbox.write("package/more.yaml", &operator().replace("widget", "gadget"));
    let old = sandbox.read("examples/kpt-container/operator.yaml");
    sandbox.write("package/old.yaml", &old.replace("widget", "sprocket"));

    let run = sandbox
        .sh(&format!(
            "{EVAL} -- kubernetesVersion=1.34 skip=api-migration"
        ))
        .exits(1);
    assert!(run.stderr.contains("truncated"), "{}", run.stderr);
    let shown = ["[error]", "[warning]", "[info]"].map(|it| run.stderr.matches(it).count());
    assert_eq!(shown.iter().sum::<usize>(), 4, "{}", run.stderr);
    assert!(run.stderr.contains("removed-api"), "{}", run.stderr);
}

#[test]
#[ignore = "needs KRM_MEND_CORPUS"]
fn real_installs_are_repaired_with_results_shown_and_comments_kept() {
    for case in Case::for_hosts() {
        // Rendered installs have lost their comments, so each list of rules gets one.
        let original = case.text.replace("\nrules:", "\n# Reviewed.\nrules:");
        assert_ne!(original, case.text);
        let sandbox = package(&original);

        let render = sandbox.sh(&format!("{RENDER} --truncate-output=false"));
        let messages = shown_results(&sandbox, &render.exits(0), None);
        assert!(messages.contains("finalizers-rbac"), "{messages}");
        let repaired = sandbox.read("package/install.yaml");
        assert_ne!(case.lacking(&original, &case.account), [""; 0]);
        assert_eq!(case.lacking(&repaired, &case.account), [""; 0]);
        assert_eq!(comments(&repaired), comments(&original));
    }
}

const ROLE: &str = "apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: manager}
rules:
- {apiGroups: [example.com], resources: [widgets], verbs: [update]}
";

fn bound(role: &str) -> String {
    format!(
        "---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{name: {role}}}
roleRef: {{kind: ClusterRole, name: {role}}}
subjects: [{{kind: ServiceAccount, name: operator, namespace: ops}}]
"
    )
}

#[test]
fn subpackages_are_apart_though_their_paths_are_the_same() {
    let install = ROLE.to_owned() + &bound("manager");
    let as_patch = "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n\
                    metadata: {name: dev}\npatches: [{path: rbac.yaml}]\n";
    let as_admin = bound("cluster-admin");
    for (name, text) in [("admin.yaml", &*as_admin), ("kustomization.yaml", as_patch)] {
        for command in [RENDER, EVAL] {
            let sandbox = package("");
            for environment in ["dev", "prod"] {
                let kptfile = format!(
                    "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata: {{name: {environment}}}\n"
                );
                sandbox.write(&format!("package/{environment}/Kptfile"), &kptfile);
                sandbox.write(&format!("package/{environment}/rbac.yaml"), &install);
            }
            sandbox.write(&format!("package/dev/{name}"), text);
            sandbox.sh(command).exits(0);
            let is_granted = |path| sandbox.read(path).contains("widgets/finalizers");
            assert!(is_granted("package/prod/rbac.yaml") && !is_granted("package/dev/rbac.yaml"));
            assert!(
                sandbox
                    .read("results/results.yaml")
                    .contains("path: prod/rbac.yaml")
            );
        }
    }
}

#[test]
fn kustomize_patches_are_repaired_if_listed_and_else_left_alone() {
    let sandbox = Sandbox::new();
    sandbox
        .sh("cp -r tests/kubebuilder/config by-fix && cp -r by-fix package")
        .exits(0);
    sandbox.sh("krm-mend fix by-fix").exits(0);
    sandbox.sh(EVAL).exits(0);
    for file in [
        "bases/widgets",
        "patches/webhook_in_widgets",
        "patches/webhook_in_gadgets",
    ] {
        let [original, fixed, evaluated] = ["tests/kubebuilder/config", "by-fix", "package"]
            .map(|folder| documents(&sandbox.read(&format!("{folder}/crd/{file}.yaml"))));
        assert_eq!(evaluated, fixed, "{file}");
        assert_eq!(evaluated == original, file.ends_with("gadgets"), "{file}");
    }
}
