//! krm-mend as a person runs it: on a terminal, and with Git.

use crate::sandbox::Sandbox;
use crate::support::{krm_mend, read, write};

#[test]
fn on_a_terminal_the_filter_prints_help_and_check_has_colour() {
    let sandbox = Sandbox::new();
    let on_terminal = |command: &str| {
        let environment = "unset NO_COLOR CLICOLOR CLICOLOR_FORCE; export TERM=xterm";
        let script = format!("{environment}; script --quiet --command '{command}' /dev/null");
        sandbox.sh(&script).text().to_owned()
    };
    assert!(on_terminal("krm-mend").contains("Examples:"));
    assert!(on_terminal("krm-mend check examples/stream").contains('\u{1b}'));
    let plain = on_terminal("NO_COLOR=1 krm-mend check examples/stream");
    assert!(plain.contains("finalizers-rbac") && !plain.contains('\u{1b}'));
}

#[test]
fn git_applies_the_diff_of_fix() {
    let sandbox = Sandbox::new();
    let operator = sandbox.read("examples/stream/operator.yaml");
    let files = [
        ("plain.yaml", operator.clone()),
        ("a folder/no last newline.yaml", operator.trim_end().into()),
        ("crlf \"é\".yaml", operator.replace('\n', "\r\n")),
    ];
    let path = |name| sandbox.path("deploy").join(name);
    for (name, content) in &files {
        write(path(name), content);
    }
    sandbox.commit();
    let script = "cd deploy && krm-mend fix --diff . > ../patch && git apply ../patch";
    sandbox.sh(script).exits(0);
    for (name, content) in &files {
        assert_ne!(read(path(name)), *content, "{name}");
        assert_eq!(read(path(name)), krm_mend(&[], content).text(), "{name}");
    }
}
