//! Every folder of `examples/`, through its own host.

use std::fs;

use crate::build::load_image;
use crate::sandbox::Sandbox;
use crate::sidecar::App;
use crate::support::{Run, documents, repo};
use crate::widgets::{assert_faulty, assert_repaired, may_finalize, only};

#[test]
fn every_example_is_faulty_until_its_host_runs_krm_mend() {
    let sandbox = Sandbox::new();
    load_image(&sandbox);
    let base = "kustomize build examples/argocd/app";

    for entry in fs::read_dir(repo("examples")).unwrap() {
        let example = entry.unwrap().file_name().into_string().unwrap();
        println!("examples/{example}");
        let files = format!("awk 'FNR == 1 {{ print \"---\" }} 1' examples/{example}/*.yaml");
        let headline = |file| run_headline(&sandbox, &format!("examples/{example}/{file}"));

        let (before, after) = match example.as_str() {
            "stream" => (
                sandbox.sh(&files),
                sandbox.sh("krm-mend < examples/stream/operator.yaml"),
            ),
            "kustomize" | "kustomize-container" => {
                (sandbox.sh(base), headline("kustomization.yaml"))
            }
            "kpt" | "kpt-container" => {
                let before = sandbox.sh(&files);
                headline("Kptfile").exits(0);
                (before, sandbox.sh(&files))
            }
            "helm" => (
                sandbox.sh("helm template widget examples/helm -n widgets --include-crds"),
                headline("Chart.yaml"),
            ),
            "argocd" => (sandbox.sh(base), run_application(&sandbox)),
            "flux" => {
                let build = "flux build kustomization widgets --path examples/flux/widgets \
                             --kustomization-file examples/flux/widgets.yaml --dry-run";
                let before = sandbox.sh(build);
                headline("widgets.yaml").exits(0);

                let check = "krm-mend check --strict --render all examples/flux/release.yaml";
                sandbox.sh(check).exits(1);
                headline("release.yaml").exits(0);
                sandbox.sh(check).exits(0);
                (before, sandbox.sh(build))
            }
            "openshift" => {
                let (before, after) = (sandbox.sh(&files), headline("operator.yaml"));
                assert_ready_for_openshift(before.exits(0).text(), false);
                assert_ready_for_openshift(after.exits(0).text(), true);
                continue;
            }
            _ => panic!("no test runs examples/{example}: add it here"),
        };
        assert_faulty(before.exits(0).text());
        assert_repaired(after.exits(0).text());
    }
}

fn assert_ready_for_openshift(stream: &str, is_ready: bool) {
    let objects = documents(stream);
    assert_eq!(may_finalize(&objects, "widgets.example.com"), is_ready);
    let security = &only(&objects, "Deployment")["spec"]["template"]["spec"]["securityContext"];
    for id in ["runAsUser", "runAsGroup", "fsGroup"] {
        assert_eq!(security[id].is_null(), is_ready, "{id}");
    }
}

/// Runs the command that a file gives in its first line.
fn run_headline(sandbox: &Sandbox, file: &str) -> Run {
    let text = sandbox.read(file);
    let headline = text.lines().next().unwrap();
    sandbox.sh(headline.strip_prefix("# ").unwrap())
}

fn run_application(sandbox: &Sandbox) -> Run {
    let application = documents(&sandbox.read("examples/argocd/application.yaml")).remove(0);
    let plugin = documents(&sandbox.read("functions/argocd/plugin.yaml")).remove(0);
    let source = &application["spec"]["source"];
    assert_eq!(source["plugin"]["name"], plugin["metadata"]["name"]);

    let app =
        App::at(source["path"].as_str().unwrap()).with(source["plugin"]["parameters"].clone());
    let run = app.generate(sandbox).exits(0);
    assert!(may_finalize(&documents(run.text()), "deployments.apps"));
    run
}
