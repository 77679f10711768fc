//! The limits and failing output, which need `ulimit -v`, sparse files and `/dev/full`.

use std::fs::File;
use std::io::pipe;
use std::process::{Command, Stdio};

use super::{Run, alias_bomb, assert_refusal, repo};
use crate::support::{BINARY, run, write};

/// Runs a shell command, in which `$0` is the binary, with 2 GiB of address space.
fn capped(script: &str, input: &str) -> Run {
    let script = format!("ulimit -v {} && {script}", 2 << 20);
    run(Command::new("sh").args(["-c", &script, BINARY]), input)
}

#[test]
fn too_deep() {
    let mut aliases = "a0: &a0 []\n".to_owned();
    aliases.extend((1..300).map(|level| format!("a{level}: &a{level} [*a{}]\n", level - 1)));
    let keys = (0..300).flat_map(|level| [" ".repeat(level), "a:\n".to_owned()]);
    for (input, place) in [
        ("[".repeat(1 << 20), "line 1"),
        ("{\"a\":".repeat(1 << 20), "line 1"),
        ("- ".repeat(1 << 20), "line 1"),
        (keys.collect(), "line 256"),
        (aliases, "line 255"),
    ] {
        assert_refusal(capped("\"$0\"", &input), place, "limit of 255 levels");
    }
}

#[test]
fn too_deep_once_migrated() {
    let schema = "{properties: {a: ".repeat(125) + "{}" + &"}}".repeat(125);
    let crd = format!(
        "apiVersion: apiextensions.k8s.io/v1beta1\nkind: CustomResourceDefinition\nmetadata: {{name: as.example.com}}\n\
         spec:\n  version: v1\n  validation:\n    openAPIV3Schema: {schema}\n"
    );
    capped("\"$0\"", &crd).exits(0);
    let run = capped("\"$0\" --kubernetes-version 1.34", &crd);
    assert_refusal(
        run,
        "line 1",
        "the repair would nest a value past the limit of 255 levels",
    );
}

/// Runs `check` without kustomize on a folder with these files.
fn check_folder(files: impl IntoIterator<Item = (String, String)>) -> Run {
    let folder = tempfile::TempDir::new().unwrap();
    for (path, text) in files {
        write(folder.path().join(path), text);
    }
    let script = format!(
        "cd '{}' && \"$0\" check --render none .",
        folder.path().display()
    );
    capped(&script, "")
}

#[test]
fn kustomizations_that_multiply() {
    let map = |name: usize| {
        format!("---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: m{name}}}}}\n")
    };
    let chain = |length: usize, copies: usize| {
        let levels = (0..length).map(move |level| {
            let next = format!("../k{:03},", level + 1).repeat(copies);
            let resources = if level + 1 == length {
                "map.yaml"
            } else {
                &next
            };
            (
                format!("k{level:03}/kustomization.yaml"),
                format!("resources: [{resources}]"),
            )
        });
        levels.chain([(format!("k{:03}/map.yaml", length - 1), map(0))])
    };
    let top = "k000/kustomization.yaml";
    check_folder(chain(64, 1)).exits(0);
    assert_refusal(check_folder(chain(65, 1)), top, "limit of 64 levels");
    assert_refusal(check_folder(chain(40, 2)), top, "limit of 10000 times");

    let patched = |field: fn(usize) -> usize| {
        let patch = |it| {
            let patch = format!("[{{op: add, path: /data/k{}, value: v}}]", field(it));
            format!("- {{target: {{kind: ConfigMap, labelSelector: n={it}}}, patch: '{patch}'}}\n")
        };
        let kustomization = "resources: [all.yaml]\npatches:\n".to_owned()
            + &(0..1500).map(patch).collect::<String>();
        check_folder([
            ("kustomization.yaml".into(), kustomization),
            ("all.yaml".into(), (0..1500).map(map).collect()),
        ])
    };
    patched(|_| 0).exits(0);
    assert_refusal(patched(|it| it), "kustomization.yaml", "limit of 2000000");
}

/// The engine repairs a long stream in batches, which must not show in the result.
#[test]
fn many_objects_are_migrated_as_each_is_alone() {
    let deployment = |name: usize| {
        format!(
            "---\napiVersion: extensions/v1beta1\nkind: Deployment\nmetadata: {{name: d{name}}}\nspec:\n  template:\n    \
             metadata: {{labels: {{app: a}}}}\n    spec: {{containers: [{{name: a, image: example.com/a, env: [{{name: A, value: 1}}]}}]}}\n"
        )
    };
    let migrate = |input: &str| {
        capped(
            "\"$0\" --kubernetes-version 1.34 --pod-security restricted --assume-non-root",
            input,
        )
        .exits(0)
    };
    let (one, all) = (
        migrate(&deployment(0)),
        migrate(&(0..600).map(deployment).collect::<String>()),
    );
    let repeated = |text: &str| {
        (0..600)
            .map(|it| text.replace("d0", &format!("d{it}")))
            .collect::<String>()
    };
    assert!(one.text().contains("runAsNonRoot") && one.text().contains("apps/v1"));
    assert!(all.text() == repeated(one.text()));
    assert!(all.stderr == repeated(&one.stderr));
}

#[test]
fn an_alias_bomb() {
    let wide = format!(
        "a: &a {}\nb: [{}]\n",
        "x".repeat(50_000),
        "*a, ".repeat(10_000)
    );
    let spread = (alias_bomb(5, "[", "]") + "---\n").repeat(100);
    for input in [
        alias_bomb(9, "[", "]"),
        alias_bomb(99, "[", "]"),
        alias_bomb(9, "{<<: [", "]}"),
        wide,
        spread,
    ] {
        assert_refusal(
            capped("\"$0\"", &input),
            "line ",
            "aliases expand past the limit",
        );
    }
}

#[test]
fn a_rule_that_multiplies() {
    let role = |count| {
        let words = (0..count)
            .map(|it| format!("w{it}.example"))
            .collect::<Vec<_>>()
            .join(", ");
        format!(
            "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {{name: wide}}\nrules:\n\
             - {{apiGroups: [{words}], resources: [{words}], resourceNames: [{words}], verbs: [update]}}\n"
        )
    };
    for command in ["\"$0\"", "\"$0\" check"] {
        let run = capped(command, &role(200));
        assert_refusal(
            run,
            "line 4: ClusterRole/wide rules",
            "more than 500000 combinations",
        );
    }
    capped("\"$0\" --skip finalizers-rbac", &role(200)).exits(0);
    capped("\"$0\"", &role(30)).exits(0);
}

#[test]
fn too_large() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len((512 << 20) + 1).unwrap();
    let path = file.path().to_str().unwrap();
    let remedy = "limit of 512 MiB; split it";
    assert_refusal(capped(&format!("\"$0\" check '{path}'"), ""), path, remedy);
    assert_refusal(capped("\"$0\" </dev/zero", ""), "standard input", remedy);
}

#[test]
fn more_documents_than_memory_can_hold() {
    let run = run(
        Command::new("sh").args(["-c", "ulimit -v 100000 && \"$0\"", BINARY]),
        "a\n---\n".repeat(1 << 20),
    );
    assert_refusal(run, "input", "not enough memory");
}

#[test]
fn a_closed_pipe_or_a_full_disk_is_a_failure() {
    let closed = || Stdio::from(pipe().unwrap().1);
    let full = || Stdio::from(File::create("/dev/full").unwrap());
    for args in [&[][..], &["check"], &["explain"]] {
        for stdout in [closed(), full()] {
            let input = File::open(repo("examples/stream/operator.yaml")).unwrap();
            let mut command = Command::new(BINARY);
            let output = command
                .args(args)
                .stdin(input)
                .stdout(stdout)
                .output()
                .unwrap();
            let stderr = String::from_utf8_lossy(&output.stderr);
            assert_eq!(output.status.code(), Some(2), "{args:?}: {stderr}");
            assert!(
                stderr.contains("cannot write to standard output"),
                "{stderr}"
            );
        }
    }
}
