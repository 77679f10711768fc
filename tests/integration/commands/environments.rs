//! Which files of a folder `fix` and `check` take to be deployed together.

use super::{Folder, GRANT, ROLE, assert_has, repaired};
use crate::support::{self, BINARY};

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

#[test]
fn a_service_counts_only_in_its_own_environment() {
    let crd = support::read(support::repo(
        "tests/fixtures/ca-bundle/otherwise/input.yaml",
    ));
    let (_, service) = crd.split_once("service: ").unwrap();
    let metadata = &support::documents(service.lines().next().unwrap())[0];
    let service = |name: &str| {
        let namespace = &metadata["namespace"];
        format!(
            "{{apiVersion: v1, kind: Service, metadata: {{name: {name}, namespace: {namespace}}}}}"
        )
    };
    let files = [
        ("prod/crd.yaml", &*crd),
        ("prod/service.yaml", &service("other")),
        ("dev/crd.yaml", &crd),
        (
            "dev/service.yaml",
            &service(metadata["name"].as_str().unwrap()),
        ),
    ];
    let [alone, beside] = [&files[..2], &files].map(|files| {
        let folder = Folder::with(files);
        let (run, findings) = folder.run_with_findings(&["fix", "."]);
        run.exits(0);
        let warns = findings
            .list(&["code", "file"])
            .contains(&"service-not-found prod/crd.yaml".into());
        (folder.read("prod/crd.yaml"), warns, folder)
    });
    assert_eq!((&alone.0, alone.1), (&beside.0, true));
    assert!(beside.1);
    assert_ne!(beside.2.read("dev/crd.yaml"), beside.0);
}

#[test]
fn separate_files_stay_together_beside_a_file_that_repeats_them_all() {
    let binding = binding("manager");
    let folder = Folder::with(&[
        ("binding.yaml", &binding),
        ("install.yaml", &format!("{ROLE}---\n{binding}")),
        ("other.yaml", &binding.replace("manager", "other")),
        ("role.yaml", ROLE),
    ]);
    let (run, findings) = folder.run_with_findings(&["fix", "."]);
    run.exits(0);
    assert_eq!(
        findings.list(&["status", "file"]),
        ["repaired install.yaml", "repaired role.yaml"]
    );
}

#[test]
fn a_role_that_only_an_overlay_binds_to_people_gets_nothing() {
    let people = binding("manager").replace("ServiceAccount", "User");
    let folder = Folder::with(&[
        ("base/kustomization.yaml", "resources: [role.yaml]"),
        ("base/role.yaml", ROLE),
        (
            "app/kustomization.yaml",
            "resources: [../base, binding.yaml]",
        ),
        ("app/binding.yaml", &people),
    ]);
    folder.run(&["check", "."]).exits(0);
}

#[test]
fn a_role_under_a_shared_anchor_passes_its_grant_on() {
    let item = |text: &str| format!("- {}\n", text.trim_end().replace('\n', "\n  "));
    let (head, _) = ROLE.split_once("rules:").unwrap();
    let items = [
        ROLE.replace("manager", "a")
            .replace("rules:", "rules: &rules"),
        head.replace("manager", "a-viewer-role") + "rules: *rules",
        binding("a"),
        binding("manager"),
    ];
    let list = format!(
        "apiVersion: v1\nkind: List\nitems:\n{}",
        items.map(|it| item(&it)).concat()
    );
    let (run, findings) = support::krm_mend_with_findings(&[], list.clone() + &item(ROLE));
    assert_eq!(run.exits(0).text(), list + &item(&repaired()));
    assert_eq!(
        findings.list(&["code", "status"]),
        ["missing-grant repaired"]
    );
}
