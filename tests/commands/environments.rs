//! Which files of a folder `fix` and `check` take to be deployed together.

use crate::support::{self, BINARY};
use crate::{Folder, GRANT, ROLE, assert_has, repaired};

fn binding(role: &str) -> String {
    format!(
        "apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{name: {role}}}
roleRef: {{kind: ClusterRole, name: {role}}}
subjects: [{{kind: ServiceAccount, name: operator, namespace: ops}}]
"
    )
}

/// A second role that has the grant, and its binding.
fn extra() -> String {
    let (head, _) = ROLE.split_once("- apiGroups").unwrap();
    format!(
        "{}{GRANT}---\n{}",
        head.replace("manager", "extra"),
        binding("extra")
    )
}

#[test]
fn files_are_one_bundle() {
    let (binding, extra) = (binding("manager"), extra());
    let folder = Folder::with(&[
        ("role.yaml", ROLE),
        ("a/binding.yml", &binding),
        ("b/extra.yaml", &extra),
    ]);
    folder.run(&["fix", "."]).exits(0);
    assert_eq!(folder.read("role.yaml"), ROLE);
    folder.run(&["fix", "role.yaml", "a"]).exits(0);
    assert_eq!(folder.read("role.yaml"), repaired());
}

#[test]
fn environments_keep_their_permissions_apart() {
    let (binding, extra) = (binding("manager"), extra());
    let folder = Folder::with(&[
        ("dev/role.yaml", ROLE),
        ("dev/binding.yaml", &binding),
        ("dev/extra.yaml", &extra),
        ("prod/role.yaml", ROLE),
        ("prod/binding.yaml", &binding),
    ]);
    folder.run(&["fix", "."]).exits(0);
    assert_eq!(folder.read("dev/role.yaml"), ROLE);
    assert_eq!(folder.read("prod/role.yaml"), repaired());

    folder.run(&["fix", "--owners", "pods", "."]).exits(0);
    assert_has(&folder.read("prod/role.yaml"), "pods/finalizers");
    assert_has(&folder.read("dev/extra.yaml"), "pods/finalizers");
}

#[test]
fn a_base_serves_every_environment() {
    let environment = format!("{ROLE}---\n{}", binding("manager"));
    let folder = Folder::with(&[
        ("base/extra.yaml", &extra()),
        ("dev.yaml", &environment),
        ("prod.yaml", &environment),
    ]);
    folder.run(&["check", "."]).exits(0);
}

#[test]
fn the_current_folder_does_not_matter() {
    let environment = format!("{ROLE}---\n{}", binding("manager"));
    let folder = Folder::with(&[("dev/a.yaml", &environment), ("prod/a.yaml", &environment)]);
    let mut fix = folder.command(BINARY, &["fix", ".."]);
    support::run(fix.current_dir(folder.path("dev")), "").exits(0);
    for name in ["dev/a.yaml", "prod/a.yaml"] {
        assert_has(&folder.read(name), GRANT);
    }
}

#[test]
fn a_repeated_account_does_not_part_a_binding_from_its_only_role() {
    let account =
        "---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: operator, namespace: ops}}\n";
    let folder = Folder::with(&[
        ("a.yaml", &[ROLE, account].concat()),
        ("b.yaml", &(binding("manager") + account)),
    ]);
    folder.run(&["fix", "."]).exits(0);
    assert_has(&folder.read("a.yaml"), GRANT);
}

#[test]
fn a_grant_in_an_overlay_does_not_serve_its_base() {
    let folder = Folder::with(&[
        ("base/role.yaml", ROLE),
        ("base/binding.yaml", &binding("manager")),
        (
            "overlays/dev/kustomization.yaml",
            "resources: [../../base, extra.yaml]",
        ),
        ("overlays/dev/extra.yaml", &extra()),
    ]);
    folder.run(&["fix", "."]).exits(0);
    assert_eq!(folder.read("base/role.yaml"), repaired());
}

#[cfg(unix)]
#[test]
fn a_role_that_environments_share_by_a_link_must_serve_both() {
    let binding = binding("manager");
    let folder = Folder::with(&[
        ("dev/role.yaml", ROLE),
        ("dev/binding.yaml", &binding),
        ("dev/extra.yaml", &extra()),
        ("prod/binding.yaml", &binding),
    ]);
    std::os::unix::fs::symlink("../dev/role.yaml", folder.path("prod/role.yaml")).unwrap();
    folder.run(&["fix", "."]).exits(0);
    assert_eq!(folder.read("prod/role.yaml"), repaired());
}

#[test]
fn an_owner_goes_to_the_controller_of_each_environment() {
    let [dev, prod] =
        ["dev", "prod"].map(|it| format!("{ROLE}---\n{}", binding("manager").replace("ops", it)));
    let folder = Folder::with(&[("dev.yaml", &dev), ("prod.yaml", &prod)]);
    folder
        .run(&["fix", "--owners", "pods=operator", "."])
        .exits(0);
    for name in ["dev.yaml", "prod.yaml"] {
        assert_has(&folder.read(name), "pods/finalizers");
    }
}

#[test]
fn a_controller_injects_only_in_its_own_environment() {
    let fixture = support::read(support::repo(
        "tests/fixtures/ca-bundle/injector-controller/input.yaml",
    ));
    let without_write = fixture.replace("verbs: [patch]", "verbs: [get]");
    let folder = Folder::with(&[("dev.yaml", &fixture), ("prod.yaml", &without_write)]);
    folder.run(&["fix", "."]).exits(0);
    let placeholders = |name| folder.read(name).matches("caBundle").count();
    assert_eq!(
        (placeholders("dev.yaml"), placeholders("prod.yaml")),
        (1, 2)
    );
}
