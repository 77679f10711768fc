//! `kustomize build`, which calls a function before it has renamed references.

use crate::authorizer::Account;
use crate::corpus::Case;
use crate::sandbox::Sandbox;
use crate::support::{Run, documents};
use crate::widgets::{RULES, assert_faulty, assert_repaired};

fn build(sandbox: &Sandbox, folder: &str) -> Run {
    sandbox.sh(&format!(
        "kustomize build --enable-alpha-plugins --enable-exec {folder}"
    ))
}

/// Writes a kustomization, and beside it the function's config as `functions/` ships it.
fn kustomization(sandbox: &Sandbox, folder: &str, content: &str, settings: &str) {
    let config = format!("{folder}/krm-mend.yaml");
    sandbox.write(&format!("{folder}/kustomization.yaml"), content);
    sandbox.write(&config, &sandbox.read("functions/kustomize/krm-mend.yaml"));
    sandbox.replace(&config, "spec: {}", &format!("spec: {{{settings}}}"));
}

/// The folders `faulty` and `repaired`, which hold the example's operator and run no function.
fn faulty_and_repaired() -> Sandbox {
    let sandbox = Sandbox::new();
    let faulty = sandbox.read("examples/stream/operator.yaml");
    let repaired = sandbox
        .sh("krm-mend < examples/stream/operator.yaml")
        .exits(0);
    for (folder, stream) in [("faulty", faulty.as_str()), ("repaired", repaired.text())] {
        sandbox.write(&format!("{folder}/operator.yaml"), stream);
        kustomization(&sandbox, folder, "resources: [operator.yaml]", "");
    }
    sandbox
}

#[test]
fn each_repair_is_reported_once_and_a_name_prefix_is_not_taken_for_bad_wiring() {
    let run = build(&Sandbox::new(), "examples/kustomize").exits(0);
    assert_repaired(run.text());
    for rule in RULES {
        assert_eq!(run.stderr.matches(rule).count(), 1, "{}", run.stderr);
    }
    assert!(!run.stderr.contains("webhook-wiring"), "{}", run.stderr);
}

#[test]
fn bad_wiring_is_still_found_under_a_name_prefix() {
    let sandbox = Sandbox::new();
    sandbox.replace(
        "examples/kustomize/base/crd.yaml",
        "name: webhook",
        "name: webhok",
    );
    let run = build(&sandbox, "examples/kustomize").exits(0);
    assert!(run.stderr.contains("webhook-wiring"), "{}", run.stderr);
}

#[test]
fn a_base_may_get_its_selector_from_an_overlays_labels() {
    let sandbox = Sandbox::new();
    let deployment = "apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    metadata: {labels: {tier: web}}
    spec: {containers: [{name: web, image: example.com/web:1}]}
";
    sandbox.write("base/web.yaml", deployment);
    let overlay = "{resources: [../base], labels: [{pairs: {app: shop}, includeSelectors: true}]}";
    sandbox.write("prod/kustomization.yaml", overlay);
    let [plain, judged] = ["[]", "[krm-mend.yaml]"].map(|transformers| {
        let base = format!("{{resources: [web.yaml], transformers: {transformers}}}");
        kustomization(&sandbox, "base", &base, "kubernetesVersion: '1.34'");
        build(&sandbox, "prod").exits(0)
    });
    assert_eq!(judged.text(), plain.text());
    let selector = &documents(judged.text())[0]["spec"]["selector"];
    assert_eq!(selector.to_string(), r#"{"matchLabels":{"app":"shop"}}"#);
    assert!(
        judged.stderr.contains("warning[invalid-object]"),
        "{}",
        judged.stderr
    );
}

#[test]
fn two_bases_that_shared_a_name_keep_their_permissions_apart() {
    let sandbox = Sandbox::new();
    let rbac = sandbox.read("examples/kustomize/base/rbac.yaml");
    for kind in ["widget", "gadget"] {
        let base = format!("{{namespace: shop, namePrefix: {kind}-, resources: [rbac.yaml]}}");
        sandbox.write(&format!("{kind}/kustomization.yaml"), &base);
        sandbox.write(&format!("{kind}/rbac.yaml"), &rbac.replace("widget", kind));
    }
    // Pooled with the other base's role, this grant would hide that the other base lacks it.
    sandbox.replace(
        "gadget/rbac.yaml",
        "[gadgets]",
        "[gadgets, widgets/finalizers]",
    );
    let overlay =
        "{nameSuffix: -eu, resources: [../widget, ../gadget], transformers: [krm-mend.yaml]}";
    kustomization(
        &sandbox,
        "shop",
        overlay,
        "owners: [pods=widget-operator-eu]",
    );

    let objects = documents(build(&sandbox, "shop").exits(0).text());
    let widget = Account::new(&objects, "shop/widget-operator-eu");
    let gadget = Account::new(&objects, "shop/gadget-operator-eu");
    assert!(widget.may_finalize("widgets.example.com"));
    assert!(gadget.may_finalize("gadgets.example.com"));
    assert!(!widget.may_finalize("gadgets.example.com"));
    assert!(widget.may_finalize("pods"));
    assert!(!gadget.may_finalize("pods"));
}

#[test]
fn both_checking_modes_fail_a_faulty_build_and_pass_a_repaired_one() {
    let sandbox = faulty_and_repaired();
    for (list, mode) in [
        ("transformers", "check"),
        ("validators", "kustomize-validator"),
    ] {
        let checked = |base: &str| {
            let content = format!("{{resources: [../{base}], {list}: [krm-mend.yaml]}}");
            kustomization(&sandbox, "checked", &content, &format!("mode: {mode}"));
            build(&sandbox, "checked")
        };

        let refused = checked("faulty").exits(1);
        assert_eq!(refused.text(), "");
        for rule in RULES {
            assert!(refused.stderr.contains(rule), "{mode}: {}", refused.stderr);
        }
        let unchecked = build(&sandbox, "repaired").exits(0);
        assert_eq!(checked("repaired").exits(0).text(), unchecked.text());
    }
}

#[test]
fn a_bad_setting_fails_the_build_with_its_remedy() {
    let sandbox = faulty_and_repaired();
    let content = "{resources: [../faulty], transformers: [krm-mend.yaml]}";
    for (setting, remedy) in [
        ("platform: opnshift", "openshift"),
        ("kubernetesVersion: 1.30", "quote"),
    ] {
        kustomization(&sandbox, "bad", content, setting);
        let run = build(&sandbox, "bad").exits(1);
        assert_eq!(run.text(), "");
        assert!(run.stderr.contains(remedy), "{}", run.stderr);
    }
}

/// The manual warns of this. Should kustomize ever complain, the warning can go.
#[test]
fn kustomize_skips_the_function_silently_without_enable_exec() {
    let run = Sandbox::new().sh("kustomize build --enable-alpha-plugins examples/kustomize");
    assert_eq!(run.stderr, "");
    assert_faulty(run.exits(0).text());
}

#[test]
#[ignore = "needs KRM_MEND_CORPUS"]
fn real_installs_are_repaired_under_new_names_and_from_an_overlay() {
    let sandbox = Sandbox::new();
    for case in Case::for_hosts() {
        let name = case.account.split_once('/').unwrap().1;
        let renamed = "namePrefix: p-, namespace: moved, resources: [install.yaml]";
        let function = "transformers: [krm-mend.yaml]";
        for folder in ["base", "direct"] {
            sandbox.write(&format!("{folder}/install.yaml"), &case.text);
        }
        kustomization(&sandbox, "base", &format!("{{{renamed}}}"), "");
        kustomization(
            &sandbox,
            "direct",
            &format!("{{{renamed}, {function}}}"),
            "",
        );
        let overlay =
            format!("{{namePrefix: q-, namespace: prod, resources: [../base], {function}}}");
        kustomization(&sandbox, "overlay", &overlay, "");

        let lacking = |folder, account: String| {
            case.lacking(build(&sandbox, folder).exits(0).text(), &account)
        };
        assert_ne!(lacking("base", format!("moved/p-{name}")), [""; 0]);
        assert_eq!(lacking("direct", format!("moved/p-{name}")), [""; 0]);
        assert_eq!(lacking("overlay", format!("prod/q-p-{name}")), [""; 0]);
    }
}
