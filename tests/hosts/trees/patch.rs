//! `krm-mend patch FOLDER`, whose patches must fit names and fields that the build changes later.

use std::process::Command;

use serde_json::Value;

use super::{BASE, OVERLAY, Tree};
use crate::support::{documents, folder, krm_mend, read, repo, run, tool, write};

/// An operator whose base and overlay both rename it, with a CRD that names its webhook Service.
const OPERATOR: &str = "
# base/kustomization.yaml
namePrefix: widget-
resources: [all.yaml]
configurations: [references.yaml]
# base/references.yaml
nameReference:
- kind: Service
  fieldSpecs: [{kind: CustomResourceDefinition, path: spec/conversion/webhookClientConfig/service/name}]
namespace: [{kind: CustomResourceDefinition, path: spec/conversion/webhookClientConfig/service/namespace}]
# base/all.yaml
apiVersion: rbac.authorization.k8s.io/v1beta1
kind: Role
metadata: {name: manager}
rules: [{apiGroups: [example.com], resources: [widgets], verbs: [update]}]
---
apiVersion: v1
kind: Service
metadata: {name: webhook}
spec: {ports: [{port: 443}]}
---
apiVersion: extensions/v1beta1
kind: Ingress
metadata: {name: web}
spec: {rules: [{http: {paths: [{backend: {serviceName: webhook, servicePort: 443}}]}}]}
---
apiVersion: apiextensions.k8s.io/v1beta1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com, annotations: {cert-manager.io/inject-ca-from: a/b}}
spec:
  group: example.com
  version: v1
  names: {kind: Widget, plural: widgets}
  conversion:
    strategy: Webhook
    webhookClientConfig: {caBundle: Cg==, service: {name: webhook, namespace: system}}
# live/kustomization.yaml
namePrefix: prod-
namespace: widgets
labels: [{pairs: {team: a}}]
resources: [../base]
";

const FLUX: &str = "
# flux.yaml
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: app, namespace: flux-system}
spec:
  path: ./live
  nameSuffix: -eu
  targetNamespace: europe
  patches:
  - target: {kind: Role}
    patch: '- {op: add, path: /rules/-, value: {apiGroups: [example.org], resources: [gadgets], verbs: [update]}}'
";

fn sorted(build: &str) -> Vec<Value> {
    let mut objects = documents(build);
    objects.sort_by_key(|it| format!("{} {}", it["kind"], it["metadata"]["name"]));
    objects
}

/// What the filter makes of a build, which must need a repair.
fn repaired(build: &str) -> Vec<Value> {
    let filter = krm_mend(&["--kubernetes-version", "1.34"], build).exits(0);
    assert_ne!(filter.text(), build);
    sorted(filter.text())
}

impl Tree {
    fn flux_build(&self, folder: &str) -> String {
        let mut flux = Command::new(tool("flux", "flux"));
        flux.args(
            "build kustomization app --kustomization-file flux.yaml --dry-run --path".split(' '),
        );
        flux.arg(folder)
            .env("KUBECONFIG", self.path("../no-cluster"));
        run(flux.current_dir(self.path("")), "")
            .exits(0)
            .text()
            .to_owned()
    }

    /// Prints a Component for `folder` into `mend/`, and writes `wrapper/`, which lists both.
    fn write_component(&self, folder: &str) -> String {
        let printed = self.run(&format!("patch {folder}")).exits(0);
        write(self.path("mend/kustomization.yaml"), printed.text());
        write(
            self.path("wrapper/kustomization.yaml"),
            format!("resources: [../{folder}]\ncomponents: [../mend]"),
        );
        printed.text().to_owned()
    }

    fn list_component_in(&self, folder: &str, entry: &str) {
        let file = self.path(folder).join("kustomization.yaml");
        write(&file, format!("{}\ncomponents: [{entry}]\n", read(&file)));
    }
}

#[test]
fn a_component_works_in_the_folder_and_around_it() {
    let tree = Tree::new(&[OPERATOR]);
    let (files, expected) = (tree.files(), repaired(&tree.build("live")));
    tree.run("patch live").exits(0);
    assert_eq!(tree.files(), files);
    let component = tree.write_component("live");
    assert_eq!(sorted(&tree.build("wrapper")), expected);
    tree.list_component_in("live", "../mend");
    assert_eq!(sorted(&tree.build("live")), expected);

    // The earlier patches are left out of the build, even after a shell has emptied their file.
    tree.run("patch --into mend/kustomization.yaml --check live")
        .exits(0);
    assert_eq!(tree.run("patch live").exits(0).text(), component);
    write(tree.path("mend/kustomization.yaml"), "");
    assert_eq!(tree.run("patch live").exits(0).text(), component);
}

#[test]
fn a_flux_kustomization_gets_patches_for_its_own_build() {
    let tree = Tree::new(&[OPERATOR, FLUX]);
    let expected = repaired(&tree.flux_build("live"));
    tree.run("patch --into flux.yaml live").exits(0);
    let build = tree.flux_build("live");
    assert_eq!(sorted(&build), expected);

    let files = tree.files();
    tree.run("patch --into flux.yaml live").exits(0);
    run(&mut tree.command("patch --into flux.yaml"), build).exits(0);
    tree.run("check .").exits(0);
    assert_eq!(tree.files(), files);

    // Upstream migrates the role, and its patch is then stale.
    let base = tree.path("base/all.yaml");
    write(
        &base,
        read(&base).replace(
            "rbac.authorization.k8s.io/v1beta1",
            "rbac.authorization.k8s.io/v1",
        ),
    );
    tree.run("patch --into flux.yaml --check live").exits(1);
    tree.run("patch --into flux.yaml live").exits(0);
    assert_eq!(sorted(&tree.flux_build("live")), expected);
    assert!(!read(tree.path("flux.yaml")).contains(r#""rbac.authorization.k8s.io/v1""#));
}

#[test]
fn a_patch_of_the_old_version_needs_a_later_place() {
    let tree = Tree::new(&[BASE, OVERLAY]);
    let expected = repaired(&tree.build("live"));
    let codes = |arguments, exit_code| tree.findings(arguments, exit_code).list(&["code"]);
    assert!(codes("patch live", 0).contains(&"needs-wrapping-overlay".into()));
    tree.write_component("live");
    assert_eq!(sorted(&tree.build("wrapper")), expected);

    // A kustomization's own `patches` run after the user's.
    let before = read(tree.path("live/kustomization.yaml"));
    tree.run("patch --into live/kustomization.yaml live")
        .exits(0);
    assert_eq!(sorted(&tree.build("live")), expected);

    write(tree.path("live/kustomization.yaml"), before);
    tree.list_component_in("live", "../mend");
    let files = tree.files();
    assert!(
        codes("patch --into mend/kustomization.yaml live", 1).contains(&"build-differs".into())
    );
    assert_eq!(tree.files(), files);
}

#[test]
fn a_grant_that_a_later_patch_overwrites_is_not_lost_in_silence() {
    let overwrite = "
# live/kustomization.yaml
resources: [../base]
components: [../mend]
patches:
- target: {kind: Role}
  patch: '- {op: replace, path: /rules, value: [{apiGroups: [example.org], resources: [gadgets], verbs: [update]}]}'
# mend/kustomization.yaml
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
";
    let tree = Tree::new(&[OPERATOR, overwrite]);
    let findings = tree.findings("patch --into mend/kustomization.yaml live", 1);
    findings.assert_names("build-differs", &["rules[1]"]);
}

#[test]
fn the_other_hosts_are_proved_too() {
    let application = "
# application.yaml
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: app}
spec:
  source: {path: live, kustomize: {nameSuffix: -eu}}
";
    let tree = Tree::new(&[OPERATOR, application]);
    tree.run("check .").exits(1);
    tree.run("patch --into application.yaml live").exits(0);
    tree.run("check --deployer argocd .").exits(0);
    let written = read(tree.path("application.yaml"));
    assert!(written.contains("name: widget-manager"), "{written}");

    let release = tree.run("patch --for flux-helmrelease live").exits(0);
    assert!(release.text().contains("name: prod-widget-manager\n"));
}

#[test]
fn a_remote_base_is_fetched_only_on_request() {
    let tree = Tree::new(&[BASE]);
    let url = format!("file://{}", tree.path("base").display());
    write(
        tree.path("live/kustomization.yaml"),
        format!("resources: ['{url}']"),
    );
    let commit = "git init -q && git add . && git -c user.name=test -c user.email=test@example.com commit -qm base";
    run(
        Command::new("sh")
            .args(["-c", commit])
            .current_dir(tree.path("base")),
        "",
    )
    .exits(0);
    tree.script("../bin/git", "PATH=/usr/local/bin:$PATH exec git \"$@\"");

    assert!(
        tree.run("patch live")
            .exits(2)
            .stderr
            .contains("--render all")
    );
    // `check` names the command that does work.
    let command = "krm-mend patch --kubernetes-version 1.34 --render all live";
    tree.findings("check --render all live", 1)
        .assert_names("api-removed", &[command]);
    let patch = tree.run("patch --render all live").exits(0);
    assert!(patch.text().contains(r#"value: "apps/v1""#));
}

#[test]
#[ignore = "needs KRM_MEND_KUBEBUILDER"]
fn a_kubebuilder_project_loses_no_repair() {
    let tree = Tree::new(&[FLUX.split("  path:").next().unwrap()]);
    write(
        tree.path("flux.yaml"),
        read(tree.path("flux.yaml")) + "  prune: true\n",
    );
    let mut copy = Command::new("cp");
    run(
        copy.args(["-r", "--no-preserve=mode"])
            .arg(folder("KRM_MEND_KUBEBUILDER"))
            .arg(tree.path("config")),
        "",
    )
    .exits(0);

    let expected = repaired(&tree.flux_build("config/default"));
    tree.run("patch --into flux.yaml config/default").exits(0);
    assert!(sorted(&tree.flux_build("config/default")) == expected);

    let expected = repaired(&tree.build("config/default"));
    tree.write_component("config/default");
    assert!(sorted(&tree.build("wrapper")) == expected);
    tree.list_component_in("config/default", "../../mend");
    assert!(sorted(&tree.build("config/default")) == expected);
}

#[test]
fn the_manual_shows_real_output() {
    let page = read(repo("docs/patch.md"));
    let (_, shown) = page.split_once("$ krm-mend ").unwrap();
    let (arguments, shown) = shown
        .split_once("...\n")
        .unwrap()
        .0
        .split_once('\n')
        .unwrap();
    let tree = Tree::new(&[BASE]);
    let printed = run(tree.command(arguments).current_dir(repo("")), "").exits(0);
    assert!(printed.text().starts_with(shown), "{}", printed.text());
}
