//! `patch --into` and `--check`.

use std::fs;
use std::process::Command;

use expect_test::expect;
use tempfile::TempDir;

use super::{MIGRATE, role};
use crate::support::{BINARY, Run, documents, krm_mend, read, run};

const COMPONENT: &str = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n";

const KUSTOMIZATION: &str = "\
# The operator.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: widgets}
spec:
  patches:
    # Ours, not krm-mend's.
    - target: {kind: Deployment}
      patch: |
        - {op: add, path: /spec/replicas, value: 2}
  prune: true  # on purpose
";

const RELEASE: &str = "\
apiVersion: v1
kind: Namespace
metadata: {name: widgets}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: widgets}
spec:
  postRenderers:
  - kustomize:
      images: [{name: a, newTag: '2'}]
  values: {replicas: 2}
";

const APPLICATION: &str = "\
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: widgets}
spec:
  sources:
  - {repoURL: https://example.com/charts, chart: db}
  - repoURL: https://example.com/platform.git
    path: widgets
";

/// A file to write patches into.
struct Holder(TempDir);

impl Holder {
    fn new(content: impl AsRef<[u8]>) -> Self {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("holder.yaml"), content).unwrap();
        Self(folder)
    }

    fn patch(&self, flags: &[&str], input: &str) -> Run {
        let mut command = Command::new(BINARY);
        command.args(["patch", "--into", "holder.yaml"]).args(flags);
        let run = run(command.current_dir(&self.0), input);
        assert_eq!(run.text(), "");
        run
    }

    fn text(&self) -> String {
        read(self.0.path().join("holder.yaml"))
    }

    /// How often the file grants the finalizers of each resource.
    fn grants<const N: usize>(&self, resources: [&str; N]) -> [usize; N] {
        resources.map(|it| self.text().matches(&format!("{it}/finalizers")).count())
    }
}

fn repaired(input: &str) -> String {
    krm_mend(&MIGRATE, input).exits(0).text().to_owned()
}

#[test]
fn only_lines_are_added_and_a_second_run_changes_nothing() {
    let input = role("manager", "widgets");
    for (before, field) in [
        (COMPONENT, "/patches/0"),
        (KUSTOMIZATION, "/spec/patches/1"),
        (RELEASE, "/spec/postRenderers/1/kustomize/patches/0"),
        (APPLICATION, "/spec/sources/1/kustomize/patches/0"),
    ] {
        for before in [
            before.to_owned(),
            before.replace('\n', "\r\n"),
            format!("\u{feff}{before}"),
        ] {
            let holder = Holder::new(&before);
            holder.patch(&["--check"], &input).exits(1);
            assert_eq!(holder.text(), before);

            holder.patch(&[], &input).exits(0);
            let after = holder.text();
            let mut lines = after.split_inclusive('\n');
            assert!(
                before
                    .split_inclusive('\n')
                    .all(|old| lines.any(|it| it == old)),
                "{after}"
            );
            let object = documents(after.trim_start_matches('\u{feff}'))
                .pop()
                .unwrap();
            assert_eq!(object.pointer(field).unwrap()["target"]["name"], "manager");

            holder.patch(&["--check"], &input).exits(0);
            holder.patch(&[], &input).exits(0);
            assert_eq!(holder.text(), after);
        }
    }
}

#[test]
fn a_file_in_flow_style_or_json_stays_valid() {
    let json = documents(KUSTOMIZATION)[0].to_string();
    for before in [json, format!("{COMPONENT}patches: [{{path: a.yaml}}]")] {
        let holder = Holder::new(before);
        holder.patch(&[], &role("manager", "widgets")).exits(0);
        holder
            .patch(&["--check"], &role("manager", "widgets"))
            .exits(0);
        assert_eq!(holder.grants(["widgets"]), [1]);
    }
}

#[test]
fn a_changed_patch_keeps_its_place_and_a_removed_one_is_named() {
    let holder = Holder::new(KUSTOMIZATION);
    holder
        .patch(&[], &(role("a", "widgets") + &role("b", "widgets")))
        .exits(0);
    let annotated = holder.text().replace(
        "  prune:",
        "    # Reviewed.\n    - {target: {kind: Job}, patch: later}\n  prune:",
    );
    let holder = Holder::new(annotated);

    let input = role("b", "gadgets") + &role("c", "widgets");
    let check = holder.patch(&["--check", "--quiet"], &input).exits(1);
    assert!(
        check
            .stderr
            .contains("To remove: the patch for ClusterRole/a"),
        "{check:?}"
    );
    let run = holder.patch(&[], &input).exits(0);
    assert!(
        run.stderr.contains("Removed the patch for ClusterRole/a"),
        "{run:?}"
    );
    expect![[r##"
        # The operator.
        apiVersion: kustomize.toolkit.fluxcd.io/v1
        kind: Kustomization
        metadata: {name: widgets}
        spec:
          patches:
            # Ours, not krm-mend's.
            - target: {kind: Deployment}
              patch: |
                - {op: add, path: /spec/replicas, value: 2}
            - target:
                group: rbac.authorization.k8s.io
                kind: ClusterRole
                name: b
              patch: |
                # krm-mend: finalizers-rbac
                - {op: add, path: /rules/-, value: {"apiGroups": ["example.com"], "resources": ["gadgets/finalizers"], "verbs": ["update"]}}
            # Reviewed.
            - {target: {kind: Job}, patch: later}
            - {target: {group: rbac.authorization.k8s.io, kind: ClusterRole, name: c}, patch: "# krm-mend: finalizers-rbac\n- {op: add, path: /rules/-, value: {\"apiGroups\": [\"example.com\"], \"resources\": [\"widgets/finalizers\"], \"verbs\": [\"update\"]}}\n"}
          prune: true  # on purpose
    "##]].assert_eq(&holder.text());
}

#[test]
fn the_post_renderer_goes_with_its_last_patch() {
    let holder = Holder::new(RELEASE);
    holder.patch(&[], &role("a", "widgets")).exits(0);
    holder
        .patch(&[], &(role("a", "widgets") + &role("b", "widgets")))
        .exits(0);
    assert_eq!(holder.text().matches("- kustomize:").count(), 2);
    holder.patch(&[], &repaired(&role("c", "widgets"))).exits(0);
    assert_eq!(holder.text(), RELEASE);
}

#[test]
fn a_render_that_holds_the_patches_loses_none() {
    let policy = "---\napiVersion: policy/v1beta1\nkind: PodSecurityPolicy\nmetadata: {name: a}\n";
    let deployment = "---\napiVersion: extensions/v1beta1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  template:\n    metadata: {labels: {app: a}}\n    spec: {containers: [{name: a, image: a}]}\n";
    let input = role("manager", "widgets").replace("/v1", "/v1beta1") + deployment;
    let flags = [MIGRATE, ["--pod-security-policies", "drop"]].concat();
    let holder = Holder::new(KUSTOMIZATION);
    holder.patch(&flags, &[&input, policy].concat()).exits(0);
    let (written, render) = (holder.text(), repaired(&input));
    assert_eq!(written.matches("# krm-mend: ").count(), 4);

    let renamed = render
        .replace("{name: manager}", "{name: p-manager}")
        .replace("name: web", "name: p-web");
    let partly_renamed = renamed.replace("p-web", "web");
    for render in [&render, &renamed, &partly_renamed] {
        holder
            .patch(&[&flags[..], &["--check"]].concat(), render)
            .exits(0);
        holder.patch(&flags, render).exits(0);
        assert_eq!(holder.text(), written);
    }

    // The role now needs a second grant. Its patch must use the name from before the prefix.
    let rule = "- {apiGroups: [example.org], resources: [gadgets], verbs: [update]}\n";
    let render = renamed.replace("rules:\n", &format!("rules:\n{rule}"));
    holder
        .patch(&[&flags[..], &["--check"]].concat(), &render)
        .exits(1);
    for _ in 0..2 {
        holder.patch(&flags, &render).exits(0);
        assert_eq!(holder.grants(["widgets", "gadgets"]), [1, 1]);
        assert!(!holder.text().contains("p-manager"));
    }
}

#[test]
fn the_hosts_own_prefix_is_taken_off_a_finished_render() {
    let holder = Holder::new(KUSTOMIZATION.replace("  prune:", "  namePrefix: p-\n  prune:"));
    holder.patch(&[], &role("p-manager", "widgets")).exits(0);
    assert!(holder.text().contains("name: manager\n"));
    // This render cannot have had the prefix.
    holder
        .patch(&[], &(role("p-a", "widgets") + &role("b", "widgets")))
        .exits(0);
    assert!(holder.text().contains("name: p-a\n"));
}

/// The text is as the first release of `patch` wrote it, and must not be updated.
#[test]
fn patches_that_users_have_stored_are_still_recognised() {
    let stored = r#"apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
- target:
    group: rbac.authorization.k8s.io
    kind: ClusterRole
    name: "widgets\\.manager"
  patch: |
    # krm-mend: finalizers-rbac
    - {op: add, path: /rules/-, value: {"apiGroups": ["example.com"], "resources": ["widgets/finalizers"], "verbs": ["update"]}}
"#;
    // A YAML formatter may have rewritten the file since.
    let reformatted = serde_yaml::to_string(&documents(stored)[0]).unwrap();
    for text in [
        stored,
        &reformatted,
        &stored.replace("patch: |", "patch: |-"),
    ] {
        let holder = Holder::new(text);
        holder
            .patch(&["--check"], &role("widgets.manager", "widgets"))
            .exits(0);
        holder
            .patch(&[], &role("widgets.manager", "gadgets"))
            .exits(0);
        assert_eq!(holder.grants(["widgets", "gadgets"]), [0, 1]);
    }
}

#[test]
fn a_file_that_cannot_take_the_patches_is_left_alone() {
    let both = format!("{KUSTOMIZATION}---\n{RELEASE}");
    let anchored = format!("{COMPONENT}patches: &all [{{path: a.yaml}}]\npatchesJson6902: *all\n");
    for (text, flags, cause) in [
        (
            &*both,
            &[][..],
            "Kustomization/widgets and HelmRelease/widgets",
        ),
        ("", &[], "no Component"),
        (RELEASE, &["--for", "argocd"], "--for argocd"),
        (
            &APPLICATION.replace("chart: db", "path: db"),
            &[],
            "several sources",
        ),
        (
            &APPLICATION.replace("path: widgets", "chart: widgets"),
            &[],
            "plugin",
        ),
        (
            &format!("{COMPONENT}patches: {{a: b}}\n"),
            &[],
            "`patches` is not a list",
        ),
        (&format!("{KUSTOMIZATION}sops: {{mac: a}}\n"), &[], "SOPS"),
        (&anchored, &[], "&all"),
        ("a: [\n", &[], "holder.yaml: line 1"),
    ] {
        let holder = Holder::new(text);
        let run = holder.patch(flags, &role("manager", "widgets")).exits(2);
        assert!(run.stderr.contains(cause), "{run:?}");
        assert_eq!(holder.text(), text);
    }
    let holder = Holder::new(both);
    holder
        .patch(&["--for", "flux-helmrelease"], &role("manager", "widgets"))
        .exits(0);
    assert!(holder.text().starts_with(KUSTOMIZATION));

    // As when the command before the pipe has failed.
    let written = holder.text();
    holder.patch(&["--for", "flux-helmrelease"], "").exits(2);
    assert_eq!(holder.text(), written);
}
