//! The ways to get the binary. Each compiles it from what a user would be given.

use std::fs;

use crate::build::compile;
use crate::docs::blocks;
use crate::sandbox::Sandbox;
use crate::support::tool;
use crate::widgets::{assert_faulty, assert_repaired};

/// The commands of the README's `sh` blocks and of its table, but for Cargo's.
fn readme_commands(readme: &str) -> Vec<String> {
    let in_blocks = blocks(readme).filter(|(info, _)| *info == "sh");
    let lines = in_blocks.flat_map(|(_, script)| script.lines());
    let cells = readme
        .lines()
        .filter_map(|row| row.split_once(" | `")?.1.split_once("` | "));
    let commands = lines.chain(cells.map(|(command, _)| command));
    let commands = commands.filter(|it| !it.starts_with("cargo "));
    commands.map(|it| it.replace("\\|", "|")).collect()
}

/// Runs the README's examples with the binary in `../installed`, after its sources are gone.
fn assert_installed(sandbox: &Sandbox) {
    let commands = readme_commands(&sandbox.read("README.md"));
    assert!(commands.len() > 8, "{commands:?}");
    sandbox.sh("mv examples ..").exits(0);
    sandbox.install(&sandbox.outside("installed/bin/krm-mend"));
    for command in commands {
        fs::remove_dir_all(sandbox.path("")).unwrap();
        fs::create_dir(sandbox.path("")).unwrap();
        sandbox.sh("cp -r ../examples .").exits(0);
        // The examples are faulty on purpose.
        let run = sandbox
            .sh(&command)
            .exits(command.contains("krm-mend check").into());
        let said = format!("{}{}", run.text(), run.stderr);
        assert!(said.contains("finalizers"), "{command}: {said}");
    }
    let repaired = sandbox
        .sh("krm-mend < examples/stream/operator.yaml")
        .exits(0);
    assert_repaired(repaired.text());
    let page = sandbox.sh("krm-mend explain finalizers-rbac").exits(0);
    assert!(page.text().contains("blockOwnerDeletion"));
}

#[test]
fn from_a_package() {
    let sandbox = Sandbox::new();
    let script = format!(
        r#"cargo package --locked --no-verify
           mkdir unpacked
           tar -xf "$CARGO_TARGET_DIR/package/krm-mend-{version}.crate" -C unpacked
           cargo install --locked --path unpacked/krm-mend-{version} --root ../installed"#,
        version = env!("CARGO_PKG_VERSION"),
    );
    compile(&sandbox, &script).exits(0);
    assert_installed(&sandbox);
}

#[test]
fn from_a_git_url() {
    let sandbox = Sandbox::new();
    sandbox.commit();
    let script = r#"cargo install --locked --git "file://$PWD" --root ../installed krm-mend"#;
    compile(&sandbox, script).exits(0);
    assert_installed(&sandbox);
}

#[test]
fn as_pre_commit_hooks() {
    let sandbox = Sandbox::new();
    sandbox.commit();
    sandbox.install(&tool("pre-commit", "pre-commit"));
    // pre-commit must build the binary, not find it.
    fs::remove_file(sandbox.outside("bin/krm-mend")).unwrap();

    let revision = sandbox.sh("git rev-parse HEAD").exits(0);
    let hooks = "[{id: krm-mend-check}, {id: krm-mend-fix}]";
    let config = format!(
        "repos: [{{repo: ../repository, rev: '{}', hooks: {hooks}}}]\n",
        revision.text().trim()
    );
    let operator = sandbox.read("examples/stream/operator.yaml");
    sandbox.write("../platform/.pre-commit-config.yaml", &config);
    sandbox.write("../platform/operator.yaml", &operator);
    let setup = "cd ../platform && git init --quiet && git add . && pre-commit install-hooks";
    compile(&sandbox, setup).exits(0);

    let hook = |id: &str| {
        sandbox.sh(&format!(
            "cd ../platform && pre-commit run --all-files {id}"
        ))
    };
    let report = hook("krm-mend-check").exits(1);
    assert!(
        report.text().contains("finalizers-rbac"),
        "{}",
        report.text()
    );
    assert_faulty(&sandbox.read("../platform/operator.yaml"));

    // pre-commit fails any hook that changes a file.
    hook("krm-mend-fix").exits(1);
    assert_repaired(&sandbox.read("../platform/operator.yaml"));
    hook("").exits(0);
}

/// The manual's way to a binary that was built with the lock file.
#[test]
fn as_a_pre_commit_hook_that_runs_the_binary_on_path() {
    let sandbox = Sandbox::new();
    sandbox.commit();
    sandbox.install(&tool("pre-commit", "pre-commit"));
    let config = "repos: [{repo: ., rev: HEAD, hooks: \
                  [{id: krm-mend-fix, language: system, args: [examples/stream]}]}]";
    sandbox.write("../config.yaml", config);
    let run = sandbox
        .sh("pre-commit run --all-files --config ../config.yaml")
        .exits(1);
    assert!(
        !run.text().contains("Installing environment"),
        "{}",
        run.text()
    );
    assert_repaired(&sandbox.read("examples/stream/operator.yaml"));
}
