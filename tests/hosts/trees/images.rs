//! `retired-image` and `dangling-reference` go by what a kustomization makes of its files.

use super::Tree;

const SETTINGS: &str = "--retired-images update --short-image-names qualify";
const PROXY: &str = "gcr.io/kubebuilder/kube-rbac-proxy";

const BASE: &str = "
# base/kustomization.yaml
resources: [manager.yaml]
# base/manager.yaml
apiVersion: apps/v1
kind: Deployment
metadata: {name: manager}
spec:
  selector: {matchLabels: {control-plane: manager}}
  template:
    metadata: {labels: {control-plane: manager}}
    spec:
      containers:
      - {name: manager, image: 'controller:latest'}
      - {name: proxy, image: 'gcr.io/kubebuilder/kube-rbac-proxy:v0.15.0'}
";

fn overlay(rest: &str) -> String {
    format!("\n# live/kustomization.yaml\nresources: [../base]\n{rest}")
}

#[test]
fn images_that_no_entry_matches_are_changed() {
    for tree in Tree::both(&[BASE, &overlay("images: [{name: other, newTag: v2}]")]) {
        assert!(tree.fix_changes_build(".", SETTINGS));
        assert_eq!(tree.check(&format!("--strict {SETTINGS} ."), 0), [""; 0]);
    }
}

#[test]
fn a_name_under_images_keeps_its_mirror_and_gets_no_warning() {
    let manager = "{name: controller, newName: example.com/manager}";
    let proxy = format!("{{name: {PROXY}, newName: example.com/proxy}}");
    let in_transformer = format!(
        "images: [{manager}]\ntransformers: [proxy.yaml]\n# live/proxy.yaml\n\
         {{apiVersion: builtin, kind: ImageTagTransformer, metadata: {{name: a}}, imageTag: {proxy}}}"
    );
    for rest in [format!("images: [{manager}, {proxy}]"), in_transformer] {
        for tree in Tree::both(&[BASE, &overlay(&rest)]) {
            let before = tree.files();
            assert!(tree.build("live").contains("example.com/proxy:v0.15.0"));
            assert_eq!(tree.check(&format!("--strict {SETTINGS} ."), 0), [""; 0]);
            // Only an overlay in the same repository is found from its base.
            std::fs::create_dir(tree.path(".git")).unwrap();
            for paths in [".", "base"] {
                tree.run(&format!("fix {SETTINGS} {paths}")).exits(0);
                assert_eq!(tree.files(), before, "{paths}");
            }
        }
    }
}

/// Here a rename would even build as expected, but would leave the entry with nothing to match.
#[test]
fn an_entry_that_keeps_a_name_retired_or_short_blocks_the_repair() {
    let rest =
        format!("images: [{{name: controller, newTag: v2}}, {{name: {PROXY}, newTag: v0.16.0}}]");
    for tree in Tree::both(&[BASE, &overlay(&rest)]) {
        let before = tree.files();
        let findings = tree.findings(&format!("fix {SETTINGS} ."), 0);
        assert_eq!(tree.files(), before);
        findings.assert_names("image-moved", &["live/kustomization.yaml", "newName"]);
        findings.assert_names("short-image-name", &["controller"]);
    }
    let rest = "images: [{name: controller, newName: widgets/manager}]";
    let tree = Tree::new(&[BASE, &overlay(rest)]);
    let findings = tree.findings(&format!("fix {SETTINGS} ."), 0);
    findings.assert_names(
        "short-image-name",
        &["docker.io/widgets/manager", "newName"],
    );
    assert!(
        tree.files()
            .values()
            .any(|it| it.contains("'controller:latest'"))
    );
}

#[test]
fn a_port_that_a_patch_declares_is_no_dangling_reference() {
    let files = |port: &str| {
        format!(
            "
# live/kustomization.yaml
resources: [../base, service.yaml]
patches: [{{path: port.yaml}}]
# live/service.yaml
apiVersion: v1
kind: Service
metadata: {{name: metrics}}
spec:
  selector: {{control-plane: manager}}
  ports: [{{port: 8443, targetPort: https}}]
# live/port.yaml
apiVersion: apps/v1
kind: Deployment
metadata: {{name: manager}}
spec: {{template: {{spec: {{containers: [{{name: proxy, ports: [{{name: {port}, containerPort: 8443}}]}}]}}}}}}"
        )
    };
    for tree in Tree::both(&[BASE, &files("https")]) {
        assert_eq!(tree.check("--strict --skip retired-image .", 0), [""; 0]);
    }
    let found = Tree::new(&[BASE, &files("metrics")]).check("--skip retired-image .", 0);
    assert_eq!(found, ["port-not-found live/service.yaml 6 live"]);
}
