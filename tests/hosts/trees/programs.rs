//! Which programs `check` and `fix` start, how often, and what they show when one fails.

use std::fs;
use std::net::TcpListener;
use std::process::Command;
use std::sync::mpsc;
use std::thread;

use super::{BASE, OVERLAY, Tree};
use crate::support::{BINARY, read, run, run_with_findings, tool};

const UNTOUCHED: &str = "
# other/kustomization.yaml
configMapGenerator: [{name: other, literals: [a=b]}]
";

#[test]
fn kubectl_builds_if_there_is_no_kustomize() {
    let tree = Tree::without_kustomize(&[BASE, OVERLAY]);
    tree.install(&tool("kubernetes-1.34", "kubectl"));
    assert_eq!(tree.check(".", 1), ["version-removed base/api.yaml 1 live"]);
    assert!(tree.fix_changes_build(".", ""));
}

#[test]
fn check_builds_each_root_once_and_fix_builds_an_edited_one_again() {
    let tree = Tree::without_kustomize(&[BASE, OVERLAY, UNTOUCHED]);
    let (log, kustomize) = (tree.path("../calls"), tool("kustomize", "kustomize"));
    tree.script(
        "../bin/kustomize",
        &format!("echo >> {log:?}; exec {kustomize:?} \"$@\""),
    );
    for (arguments, builds) in [
        ("check --render none .", 0),
        ("check .", 2),
        ("fix .", 3),
        ("fix .", 2),
    ] {
        fs::write(&log, "").unwrap();
        tree.run(arguments);
        assert_eq!(read(&log).len(), builds, "{arguments}");
    }
}

#[test]
fn by_default_no_server_is_asked_and_no_plugin_is_started() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let (sender, requests) = mpsc::channel();
    thread::spawn(move || {
        listener
            .incoming()
            .try_for_each(|_connection| sender.send(()))
    });
    let files = format!(
        "
# file/kustomization.yaml
resources: [../base, '{url}/a.yaml']
# git/kustomization.yaml
resources: ['{url}/team/repository.git//a?ref=main']
# patch/kustomization.yaml
patches: [{{path: '{url}/a.yaml'}}]
# data/kustomization.yaml
configMapGenerator: [{{name: a, files: ['a={url}/a']}}]
# chart/kustomization.yaml
helmCharts: [{{name: a, repo: '{url}'}}]
# plugin/kustomization.yaml
generators: [plugin.yaml]
# plugin/plugin.yaml
apiVersion: example.com/v1
kind: Generator
metadata:
  name: a
  annotations: {{config.kubernetes.io/function: 'exec: {{path: ./generate}}'}}"
    );
    let tree = Tree::new(&[BASE, &files]);
    let started = tree.path("../started");
    for program in ["plugin/generate", "../bin/helm", "../bin/git"] {
        tree.script(program, &format!("touch {started:?}"));
    }
    let findings = tree.findings("check --strict .", 1);
    findings.assert_names("resource-not-read", &[&url, "--render all"]);
    findings.assert_names("not-built", &["plugin"]);
    tree.run("fix .");
    tree.run("check --render all plugin");
    assert!(requests.try_recv().is_err() && !started.exists());

    tree.run("check --render all file").exits(2);
    assert!(requests.try_recv().is_ok());
}

#[test]
fn a_build_has_a_time_limit() {
    let tree = Tree::without_kustomize(&[UNTOUCHED]);
    tree.script("../bin/kustomize", "sleep 60");
    let variable = "KRM_MEND_RENDER_TIMEOUT";
    let (_, findings) = run_with_findings(tree.command("check .").env(variable, "1"), "");
    findings.assert_names("not-built", &["1 s", variable]);
    let mistyped = run(tree.command("check .").env(variable, "1m"), "").exits(2);
    assert!(mistyped.stderr.contains(variable));
}

#[test]
fn a_missing_kustomize_is_a_note_unless_everything_must_be_rendered() {
    let tree = Tree::without_kustomize(&[&BASE.replace("v1beta2", "v1")]);
    tree.findings("check --strict .", 0)
        .assert_names("not-built", &["PATH", "`base`"]);
    assert!(
        tree.findings("check --render none .", 0)
            .list(&["code"])
            .is_empty()
    );
    assert!(
        tree.run("check --render all .")
            .exits(2)
            .stderr
            .contains("PATH")
    );
}

#[test]
fn a_failed_build_is_explained_without_secret_data_or_an_absolute_path() {
    let overlay = "\n# live/kustomization.yaml\nresources: [../base]";
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: swordfish}}";
    for (lines, reason) in [
        (
            "secretGenerator: [{name: a, literals: [swordfish]}]".to_owned(),
            "expected key=value (in base)",
        ),
        (
            format!("patches: [{{patch: '{secret}'}}]"),
            "no matches for Id",
        ),
        ("patches: [{path: absent.yaml}]".to_owned(), "absent.yaml"),
        (
            "components: [../part]\n# part/kustomization.yaml\nnamePrefix: a".to_owned(),
            "'part'",
        ),
        (
            format!(
                "bases: [a.yaml]\n# base/a.yaml\n{}",
                secret.replace("name: a", "")
            ),
            "metadata.name",
        ),
    ] {
        let base = format!("\n# base/kustomization.yaml\nnamespace: a\n{lines}");
        let tree = Tree::new(&[BASE, overlay, &base]);
        let note = tree
            .findings("check live", 0)
            .list(&["code", "message"])
            .join("\n");
        let error = tree.run("check --render all live").exits(2).stderr;
        assert!(note.contains("not-built"), "{note}");
        let folder = tree.root.path().file_name().unwrap().to_str().unwrap();
        for text in [note, error] {
            assert!(text.contains(reason), "{text}");
            assert!(
                !["swordfish", folder, "krm-mend-"]
                    .iter()
                    .any(|it| text.contains(it)),
                "{text}"
            );
        }
    }
}

#[test]
fn a_progress_bar_is_drawn_only_on_a_terminal() {
    let tree = Tree::new(&[BASE, OVERLAY]);
    let on_terminal = |arguments: &str| {
        let line = format!("PATH={:?} {BINARY:?} {arguments}", tree.path("../bin"));
        let mut script = Command::new("script");
        script.args(["--quiet", "--command", &line, "/dev/null"]);
        run(script.current_dir(tree.path("")).env("TERM", "xterm"), "")
            .text()
            .to_owned()
    };
    assert!(on_terminal("check .").contains("Building ["));
    assert!(!on_terminal("check --quiet .").contains("Building"));
    assert!(!tree.run("check .").stderr.contains("Building"));
    assert!(on_terminal("fix --kubernetes-version 1.34 .").contains("Proving ["));
}
