//! When the Argo CD plugin downloads chart dependencies and kustomize's `helmCharts`. `native.rs`
//! checks the objects that they render to.

use super::charts::ChartRepository;
use super::{assert_refused, with_each_helm};
use crate::sandbox::Sandbox;
use crate::sidecar::App;
use crate::support::{Run, documents, run};

const FETCH: &[&str] = &["--fetch-dependencies"];

fn names(run: Run) -> Vec<String> {
    let objects = documents(run.exits(0).text());
    let names = objects.iter().map(|it| it["metadata"]["name"].as_str());
    names.map(|it| it.unwrap().to_owned()).collect()
}

#[test]
fn nothing_is_fetched_until_the_administrator_allows_it() {
    with_each_helm(|sandbox| {
        let charts = ChartRepository::with_shop(sandbox);
        let url = format!("valueFiles: ['{}/values.yaml']", charts.url);
        for (app, cause) in [
            (App::at("shop/remote"), "Chart.yaml: dependency served: "),
            (App::at("shop/remote"), "--fetch-dependencies"),
            (
                App::at("shop/chart").with_block("helm", &url),
                "--fetch-dependencies",
            ),
            (
                App::at("shop/inflated").allowed(FETCH),
                "administrator adds --enable-helm",
            ),
        ] {
            assert_refused(app.generate(sandbox), cause);
        }

        // With the remote dependency committed, the `file://` dependency is still built.
        let commit = "mkdir shop/remote/charts && cp ../served/*.tgz shop/remote/charts";
        sandbox.sh(commit).exits(0);
        let rendered = names(App::at("shop/remote").generate(sandbox));
        assert_eq!(rendered, ["widget-lib", "widget-served"]);
        assert_eq!(charts.requests(), 0);
    });
}

#[test]
fn a_lock_decides_the_version_that_is_fetched() {
    with_each_helm(|sandbox| {
        ChartRepository::with_shop(sandbox);
        let publish_newer = "
            helm dependency update shop/remote && rm -r shop/remote/charts
            echo 'first: newer' > shop/served/values.yaml
            helm package shop/served --version 1.1.0 -d ../served && helm repo index ../served";
        sandbox.sh(publish_newer).exits(0);
        let app = App::at("shop/remote").allowed(FETCH);
        let is_newer = || app.generate(sandbox).exits(0).text().contains("newer");
        assert!(!is_newer());
        sandbox.sh("rm shop/remote/Chart.lock").exits(0);
        assert!(is_newer());
    });
}

#[test]
fn a_dependency_that_cannot_be_fetched_prints_nothing() {
    let sandbox = Sandbox::new();
    let charts = ChartRepository::with_shop(&sandbox);
    let original = sandbox.read("shop/remote/Chart.yaml");
    for (repository, cause) in [
        ("@stable", "by name"),
        ("file://../absent", "absent"),
        (&format!("{}/private", charts.url), "no Helm credentials"),
    ] {
        sandbox.write(
            "shop/remote/Chart.yaml",
            &original.replace(&charts.url, repository),
        );
        assert_refused(
            App::at("shop/remote").allowed(FETCH).generate(&sandbox),
            cause,
        );
    }
}

#[test]
fn charts_that_come_on_with_plugins_see_the_cluster_too() {
    let sandbox = Sandbox::new();
    ChartRepository::with_shop(&sandbox);
    let app = App::at("shop/inflated");
    let with_helm = App::at(app.path)
        .allowed(&["--enable-helm"])
        .generate(&sandbox);
    let with_exec = app.allowed(&["--enable-exec"]).generate(&sandbox);
    assert_eq!(with_exec.exits(0).text(), with_helm.exits(0).text());
}

#[test]
fn without_argo_cd_the_command_finds_what_is_beside_the_folder_and_changes_no_file() {
    let sandbox = Sandbox::new();
    ChartRepository::with_shop(&sandbox);
    let by_hand = |folder: &str, parameters: &str| {
        let mut shell = sandbox.shell(&format!("cd shop/{folder} && krm-mend argocd"));
        shell
            .env("ARGOCD_APP_NAME", "a")
            .env("ARGOCD_APP_PARAMETERS", parameters);
        names(run(&mut shell, ""))
    };
    assert_eq!(by_hand("local", ""), ["a-lib"]);

    sandbox.commit();
    assert_eq!(by_hand("local", ""), ["a-lib"]);
    let prefix = r#"[{"name": "kustomize", "string": "namePrefix: b-"}]"#;
    assert_eq!(by_hand("overlay", prefix), ["b-web", "b-web"]);
    assert_eq!(sandbox.sh("git status --porcelain").exits(0).text(), "");
}
