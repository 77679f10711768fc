//! The Argo CD plugin refuses a parameter or a file that leads out of the repository, that would be
//! read as a flag, or that asks for a version of Helm or kustomize that the sidecar lacks.

use super::charts::ChartRepository;
use super::{assert_refused, with_each_helm};
use crate::sandbox::Sandbox;
use crate::sidecar::App;
use crate::support::{documents, run};
use crate::widgets::only;

const OUTSIDE: &str = "leads out of the repository";

/// A repository with `shop/`, and outside that repository another team's copy of `shop/`.
fn with_neighbour() -> Sandbox {
    let sandbox = Sandbox::new();
    ChartRepository::with_shop(&sandbox);
    let copy = "cp -r shop ../other && ln -s ../../other shop/link";
    sandbox.sh(copy).exits(0);
    sandbox
}

#[test]
fn no_field_leads_out_of_the_repository() {
    let sandbox = with_neighbour();
    let absolute = sandbox.outside("other/env/a.yaml");
    for way in ["../../../other", "../link", "/../other", "/shop/link"] {
        for yaml in [
            format!("{{valueFiles: [{way}/env/a.yaml], ignoreMissingValueFiles: true}}"),
            format!("{{valueFiles: [{way}/absent.yaml], ignoreMissingValueFiles: true}}"),
            format!("{{valueFiles: [{way}/env/*.yaml], ignoreMissingValueFiles: true}}"),
            format!("fileParameters: [{{name: a, path: {way}/env/a.yaml}}]"),
        ] {
            let app = App::at("shop/chart").with_block("helm", &yaml);
            assert_refused(app.generate(&sandbox), "in the repository");
        }
        let yaml = format!("components: [{way}/components/cache]");
        let app = App::at("shop/overlay").with_block("kustomize", &yaml);
        assert_refused(app.generate(&sandbox), OUTSIDE);
    }
    let second_file = format!("a={},b", absolute.display());
    for (path, name, yaml, cause) in [
        (
            "shop/chart",
            "helm",
            "valueFiles: [../*/env/a.yaml]",
            "../link is not in",
        ),
        (
            "shop/overlay",
            "kustomize",
            "components: [../l*/components/*]",
            "../link is not in",
        ),
        (
            "shop/overlay",
            "kustomize",
            "patches: [path: ../../../other/overlay/paused.yaml]",
            "kustomize failed",
        ),
        (
            "shop/chart",
            "helm",
            &format!("fileParameters: [{{name: '{second_file}', path: motd.txt}}]"),
            "fileParameters: the name",
        ),
    ] {
        assert_refused(
            App::at(path).with_block(name, yaml).generate(&sandbox),
            cause,
        );
    }
}

#[test]
fn no_kustomization_leads_out_of_the_repository() {
    let sandbox = with_neighbour();
    let clone = format!(
        "resources: ['git::file://{}']",
        sandbox.outside("other").display()
    );
    let home = sandbox.outside("other");
    let absolute = format!(
        "{{helmCharts: [name: lib], helmGlobals: {{chartHome: {}}}}}",
        home.display()
    );
    let generator = "{apiVersion: builtin, kind: HelmChartInflationGenerator, metadata: {name: a}, \
                     name: lib, chartHome: ../link}";
    sandbox.write("shop/base/generator.yaml", generator);
    let inline = format!("generators: ['{generator}']");
    for kustomization in [
        "resources: [../../../other/base]",
        "Resources: [../../../other/base]",
        "bases: [../link/base]",
        "components: [../link/components/cache]",
        "transformers: [../link/base]",
        "helmCharts: [name: ../../link/lib]",
        "generators: [generator.yaml]",
        &clone,
        &absolute,
        &inline,
    ] {
        // The overlay itself is valid. The entry to refuse is in its base.
        sandbox.write("shop/base/kustomization.yaml", kustomization);
        let run = App::at("shop/overlay")
            .allowed(&["--enable-helm"])
            .generate(&sandbox);
        assert!(run.stderr.contains("error: ../base/"), "{}", run.stderr);
        assert_refused(run, OUTSIDE);
    }
}

#[test]
fn a_remote_base_is_never_cloned_from_the_sidecars_disk() {
    let sandbox = Sandbox::new();
    let url = ChartRepository::with_shop(&sandbox).url + "/team/shop.git";
    sandbox.commit();
    sandbox.replace(
        "shop/overlay/kustomization.yaml",
        "../base",
        &format!("'{url}//shop/base'"),
    );
    // Git turns the URL into a local path, which a scan of the kustomization cannot detect.
    let mut shell = sandbox.shell("cd shop/overlay && krm-mend argocd");
    let rewrite = format!("url.file://{}.insteadOf", sandbox.path("").display());
    shell.envs([
        ("GIT_CONFIG_COUNT", "1"),
        ("GIT_CONFIG_KEY_0", &rewrite),
        ("GIT_CONFIG_VALUE_0", &url),
    ]);
    assert_refused(run(&mut shell, ""), "transport 'file' not allowed");

    let allowed = run(shell.env("GIT_ALLOW_PROTOCOL", "file"), "").exits(0);
    assert!(allowed.text().contains("own-web"));
}

#[test]
fn no_chart_leads_out_of_the_repository() {
    let sandbox = with_neighbour();
    let links = "
        ln -s ../../../../other/env/a.yaml shop/chart/templates/link.yaml
        ln -s ../../../other/env shop/lib/files
        ln -s ../../../../../other/env shop/inflated/charts/lib/files";
    sandbox.sh(links).exits(0);
    sandbox.replace(
        "shop/old/requirements.yaml",
        "../lib",
        "../../../other/served",
    );
    for (path, cause) in [
        ("shop/chart", "templates/link.yaml"),
        ("shop/local", "Chart.yaml: dependency lib: ../lib/files"),
        ("shop/inflated", "charts/lib/files"),
        (
            "shop/old",
            "requirements.yaml: dependency lib: ../../../other/served",
        ),
    ] {
        let run = App::at(path).allowed(&["--enable-helm"]).generate(&sandbox);
        assert_refused(run, &format!("{cause} {OUTSIDE}"));
    }
}

#[test]
fn links_inside_the_repository_lead_where_they_did_in_the_copy() {
    let sandbox = Sandbox::new();
    ChartRepository::with_shop(&sandbox);
    let links = "
        mv shop/base elsewhere && ln -s ../elsewhere shop/base
        mv shop/lib/templates templates && ln -s ../../templates shop/lib/templates";
    sandbox.sh(links).exits(0);
    let edited = App::at("shop/overlay").with_block("kustomize", "namePrefix: a-");
    for (app, kind, name) in [
        (edited, "Service", "a-web"),
        (App::at("shop/local"), "ConfigMap", "widget-lib"),
    ] {
        let objects = documents(app.generate(&sandbox).exits(0).text());
        assert_eq!(only(&objects, kind)["metadata"]["name"], name);
    }
}

#[test]
fn a_part_of_the_repository_is_rendered_within_what_was_sent() {
    let sandbox = with_neighbour();
    let unpack = "mkdir ../_cmp_server && cp -r shop ../_cmp_server/5f0c";
    sandbox.sh(unpack).exits(0);
    let generate = |folder: &str, helm: &str| {
        let parameters = serde_json::json!([{"name": "helm", "string": helm}]);
        let script = format!("cd ../_cmp_server/5f0c/{folder} && krm-mend argocd");
        let mut shell = sandbox.shell(&script);
        shell
            .env("ARGOCD_APP_NAME", "a")
            .env("ARGOCD_APP_SOURCE_PATH", format!("teams/shop/{folder}"))
            .env("ARGOCD_APP_PARAMETERS", parameters.to_string());
        run(&mut shell, "")
    };
    assert!(generate("overlay", "").exits(0).text().contains("own-web"));
    let sent = generate("chart", "valueFiles: [/teams/shop/env/z.yaml]").exits(0);
    assert!(sent.text().contains(r#"\"first\":\"z\""#));
    let unsent = "{valueFiles: [/teams/common.yaml], ignoreMissingValueFiles: true}";
    assert_refused(generate("chart", unsent), "not a file in the repository");
}

#[test]
fn no_value_becomes_a_flag() {
    with_each_helm(|sandbox| {
        ChartRepository::with_shop(sandbox);
        for (path, name, yaml, cause) in [
            (
                "shop/chart",
                "helm",
                "releaseName: --help",
                "invalid release name",
            ),
            (
                "shop/overlay",
                "kustomize",
                "images: [--help]",
                "invalid format of image",
            ),
            (
                "shop/overlay",
                "kustomize",
                "components: [--help]",
                "--help has no match",
            ),
        ] {
            assert_refused(
                App::at(path).with_block(name, yaml).generate(sandbox),
                cause,
            );
        }
        let label = App::at("shop/base").with(serde_json::json!([
            {"name": "kustomize", "string": "commonLabels: {--force: a}"},
            {"name": "skip", "string": "invalid-object"},
        ]));
        let objects = documents(label.generate(sandbox).exits(0).text());
        assert_eq!(
            only(&objects, "Service")["metadata"]["labels"]["--force"],
            "a"
        );

        for (kustomization, cause) in [
            (
                "helmCharts: [{name: lib, releaseName: --help}]",
                "for a flag",
            ),
            (
                "{helmCharts: [name: lib], helmGlobals: {configHome: a}}",
                "`configHome`",
            ),
        ] {
            sandbox.write("shop/inflated/kustomization.yaml", kustomization);
            let app = App::at("shop/inflated").allowed(&["--enable-helm"]);
            assert_refused(app.generate(sandbox), cause);
        }
    });
}

#[test]
fn another_version_of_a_tool_is_refused() {
    let sandbox = Sandbox::new();
    for (path, name, version) in [
        ("examples/helm", "helm", "v2"),
        ("examples/helm", "helm", "v3.19"),
        ("examples/argocd/app", "kustomize", "v5.8.10"),
    ] {
        let app = App::at(path).with_block(name, &format!("version: {version}"));
        let cause = format!("parameter {name}: version: the Application asks for {version}");
        assert_refused(app.generate(&sandbox), &cause);
    }
}

#[test]
fn every_helm_renders_an_application_that_asks_for_v3() {
    with_each_helm(|sandbox| {
        let app = App::at("examples/helm").with_block("helm", "version: v3");
        only(
            &documents(app.generate(sandbox).exits(0).text()),
            "Deployment",
        );
    });
}
