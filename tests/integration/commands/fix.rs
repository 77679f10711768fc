//! `krm-mend fix`.

use std::fs;
use std::process::Stdio;

use expect_test::expect;

use super::{Folder, GRANT, ROLE, assert_has, repaired};
use crate::support::BINARY;

#[test]
fn a_folder_is_read_without_what_is_no_manifest() {
    let left = [
        (".gitignore", "vendor/\n"),
        ("vendor/role.yaml", ROLE),
        ("chart/Chart.yaml", "apiVersion: v2\nname: chart\n"),
        (
            "chart/templates/role.yaml",
            "apiVersion: {{ .Values.api }}\n",
        ),
        ("tsconfig.json", "{ // a comment\n  \"a\": 1 \"b\" }"),
        ("notes.txt", ROLE),
        (
            "app/kustomization.yaml",
            "patches:\n- path: one.yaml\npatchesStrategicMerge: [../app/two.yaml]\n",
        ),
        ("app/one.yaml", ROLE),
        ("app/two.yaml", ROLE),
    ];
    let folder = Folder::with(&[&left[..], &[("chart/crds/role.yaml", ROLE)]].concat());
    let run = folder.run(&["fix", "."]).exits(0);
    assert_eq!(folder.read("chart/crds/role.yaml"), repaired());
    assert_eq!(
        run.stderr.lines().last().unwrap(),
        "Read 2 manifest files (skipped 1 ignored path, 1 chart template, 2 kustomize patch \
         files, 2 non-Kubernetes files): 1 warning, 1 repair made in 1 file."
    );
    // A patch stays one when it is named alone.
    folder.run(&["fix", "app/one.yaml"]).exits(0);
    for (name, content) in left {
        assert_eq!(folder.read(name), content, "{name}");
    }
}

#[test]
fn a_patch_is_left_alone_under_a_transformer_and_when_nothing_lists_it() {
    let transformer = "{apiVersion: builtin, kind: PatchTransformer, path: patch.yaml}";
    let fragment = "apiVersion: apiextensions.k8s.io/v1beta1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec: {conversion: {strategy: Webhook}}
";
    let folder = Folder::with(&[
        ("transformers/t.yaml", transformer),
        ("patch.yaml", ROLE),
        ("unlisted.yaml", fragment),
    ]);
    let run = folder.run(&["check", "."]).exits(0);
    assert_has(run.text(), "2 kustomize patch files");
}

#[test]
fn a_gitignore_above_the_repository_does_not_count() {
    let folder = Folder::with(&[
        (".gitignore", "*"),
        ("repo/.git/HEAD", ""),
        ("repo/a/role.yaml", ROLE),
    ]);
    folder.run(&["check", "repo/a"]).exits(1);
}

#[test]
fn an_invalid_manifest_stops_every_write() {
    let folder = Folder::with(&[
        ("a.yaml", ROLE),
        ("b.yaml", "kind: Role\nrules: [\n"),
        ("c.yaml", "apiVersion: 'v1\n"),
    ]);
    let run = folder.run(&["fix", "."]).exits(2);
    assert_has(&run.stderr, "b.yaml: line ");
    assert_has(&run.stderr, "c.yaml: line ");
    assert_eq!(folder.read("a.yaml"), ROLE);
}

#[test]
fn an_error_that_remains_is_exit_1_after_the_repairs() {
    let folder = Folder::with(&[("role.yaml", ROLE)]);
    folder
        .run(&["fix", "--kubernetes-version", "1.7", "."])
        .exits(1);
    assert_eq!(folder.read("role.yaml"), repaired());
}

#[test]
fn a_diff_writes_nothing() {
    let folder = Folder::with(&[("my role.yaml", ROLE.trim_end())]);
    let run = folder.run(&["fix", "--diff", "."]).exits(0);
    assert_eq!(folder.read("my role.yaml"), ROLE.trim_end());
    expect![[r"
        --- a/my role.yaml<tab>
        +++ b/my role.yaml<tab>
        @@ -5,4 +5,7 @@
         rules:
         - apiGroups: [example.com]
           resources: [widgets]
        +  verbs: [update]
        +- apiGroups: [example.com]
        +  resources: [widgets/finalizers]
           verbs: [update]
        \ No newline at end of file
    "]]
    .assert_eq(&run.text().replace('\t', "<tab>"));
}

#[cfg(unix)]
#[test]
fn modes_and_symlinks_stay_and_clean_files_are_not_touched() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

    let clean = repaired().replace("manager", "clean");
    let folder = Folder::with(&[("real/role.yaml", ROLE), ("app/clean.yaml", &clean)]);
    symlink("../real/role.yaml", folder.path("app/link.yaml")).unwrap();
    fs::set_permissions(
        folder.path("real/role.yaml"),
        fs::Permissions::from_mode(0o640),
    )
    .unwrap();
    let metadata = |name| fs::symlink_metadata(folder.path(name)).unwrap();
    let inode = metadata("app/clean.yaml").ino();

    folder.run(&["fix", "app", "app/link.yaml"]).exits(0);
    assert_eq!(folder.read("real/role.yaml"), repaired());
    assert!(metadata("app/link.yaml").is_symlink());
    assert_eq!(metadata("real/role.yaml").mode() & 0o777, 0o640);
    assert_eq!(metadata("app/clean.yaml").ino(), inode);
    assert_eq!(fs::read_dir(folder.path("real")).unwrap().count(), 1);
}

/// A limit on file size stands in for a disk that fills while the second file is written.
#[cfg(unix)]
#[test]
fn a_failed_write_changes_no_file() {
    let large = format!("# {}\n{ROLE}", "x".repeat(100_000));
    let folder = Folder::with(&[("a.yaml", ROLE), ("b.yaml", &large)]);
    let script = r#"trap '' XFSZ; ulimit -f 16; exec "$0" fix ."#;
    let run = crate::support::run(&mut folder.command("sh", &["-c", script, BINARY]), "");
    assert_has(&run.exits(2).stderr, "cannot write");
    assert_eq!(
        (folder.read("a.yaml"), folder.read("b.yaml")),
        (ROLE.into(), large)
    );
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 2);
}

#[test]
fn a_kill_leaves_each_file_wholly_old_or_wholly_new() {
    let old = format!("# {}\n{ROLE}", "x".repeat(20_000));
    let new = [&old, GRANT].concat();
    let names: Vec<_> = (0..200).map(|index| format!("{index:03}.yaml")).collect();
    let files: Vec<_> = names
        .iter()
        .map(|name| (name.as_str(), old.as_str()))
        .collect();

    let is_staging = |folder: &Folder| fs::read_dir(folder.path("")).unwrap().count() > names.len();
    let is_replacing = |folder: &Folder| folder.read("000.yaml") != old;
    for has_begun in [&is_staging as &dyn Fn(&Folder) -> bool, &is_replacing] {
        let folder = Folder::with(&files);
        let mut fix = folder
            .command(BINARY, &["fix", "."])
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        while !has_begun(&folder) && fix.try_wait().unwrap().is_none() {}
        fix.kill().unwrap();
        fix.wait().unwrap();
        for name in &names {
            assert!(
                [&old, &new].contains(&&folder.read(name)),
                "{name} is damaged"
            );
        }
        folder.run(&["fix", "."]).exits(0);
        assert!(names.iter().all(|name| folder.read(name) == new));
    }
}

#[cfg(unix)]
#[test]
fn it_refuses_to_be_kpts_function_and_says_how_another_caller_gets_past() {
    let folder = Folder::with(&[("role.yaml", ROLE)]);
    let mut fix = folder.command(BINARY, &["fix", "."]);
    fix.env("KUSTOMIZE_ENABLE_ALPHA_COMMANDS", "true");
    assert_has(
        &crate::support::run(&mut fix, "").exits(2).stderr,
        "< /dev/null",
    );
    assert_eq!(folder.read("role.yaml"), ROLE);
    assert!(fix.stdin(Stdio::null()).output().unwrap().status.success());
    assert_eq!(folder.read("role.yaml"), repaired());
}

#[test]
fn a_generated_file_is_said_to_lose_its_repair() {
    let folder = Folder::with(&[("role.yaml", &ROLE.replace("manager", "manager-role"))]);
    let (run, findings) = folder.run_with_findings(&["fix", "."]);
    let marker =
        "// +kubebuilder:rbac:groups=example.com,resources=widgets/finalizers,verbs=update";
    assert_has(&run.exits(0).stderr, marker);
    findings.assert_names("missing-grant", &[marker, "controller-gen"]);
}
