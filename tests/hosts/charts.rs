//! `check --render all` on charts: among the paths, and those of HelmReleases and Applications.

use std::fs;

use serde_json::Value;

use crate::argocd::charts::ChartRepository;
use crate::argocd::with_each_helm;
use crate::sandbox::Sandbox;

const CHECK: &str =
    "cd tree && krm-mend check --render all --kubernetes-version 1.34 --format json .";

/// Its API version is removed, so each one that is rendered gives a finding with its name.
const BUDGET: &str = "\
apiVersion: policy/v1beta1
kind: PodDisruptionBudget
metadata:
  name: {{ .Release.Name }}-{{ .Values.a }}-{{ .Values.b }}-{{ .Values.c }}
  namespace: {{ .Release.Namespace }}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: web}}
";

/// As on a real cluster, this must render to nothing.
const FALLBACK: &str = "\
{{- if not (.Capabilities.APIVersions.Has \"batch/v1/CronJob\") }}
{apiVersion: batch/v1beta1, kind: CronJob, metadata: {name: fallback}}
{{- end }}
";

fn write_chart(sandbox: &Sandbox, folder: &str) {
    for (file, text) in [
        ("Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.2.0\n"),
        ("values.yaml", "{a: a, b: b, c: c}"),
        ("prod.yaml", "{a: prod}"),
        ("templates/budget.yaml", BUDGET),
        ("templates/fallback.yaml", FALLBACK),
    ] {
        sandbox.write(&format!("{folder}/{file}"), text);
    }
}

/// Serves the chart in the folder `web`, and returns the repository's URL.
fn publish(sandbox: &Sandbox) -> String {
    let url = ChartRepository::with_shop(sandbox).url;
    sandbox
        .sh("helm package web -d ../served && helm repo index ../served")
        .exits(0);
    url
}

fn findings(sandbox: &Sandbox, exit_code: i32) -> Vec<Value> {
    let report: Value = serde_json::from_str(sandbox.sh(CHECK).exits(exit_code).text()).unwrap();
    report["findings"].as_array().unwrap().clone()
}

/// Each finding on a removed API version as `name file roots`, in order of name.
fn removed(sandbox: &Sandbox) -> Vec<String> {
    let findings = findings(sandbox, 1);
    let removed = findings.iter().filter(|it| it["code"] == "api-removed");
    let line = |it: &Value| {
        format!("{} {} {}", it["object"]["name"], it["file"], it["roots"])
            .replace(['"', '[', ']'], "")
    };
    let mut lines: Vec<_> = removed.map(line).collect();
    lines.sort();
    lines
}

fn helm_release(url: &str, rest: &str) -> String {
    format!(
        "\
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {{name: charts, namespace: apps}}
spec: {{url: '{url}'}}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {{name: shop, namespace: apps}}
spec:
  chart:
    spec:
      chart: web
      version: '>=1.0.0 <2.0.0'
      sourceRef: {{kind: HelmRepository, name: charts}}
{rest}"
    )
}

#[test]
fn a_finding_in_a_local_chart_names_the_template() {
    with_each_helm(|sandbox| {
        write_chart(sandbox, "tree/web");
        sandbox.write(
            "tree/lib/Chart.yaml",
            "apiVersion: v2\nname: lib\nversion: 1.0.0\ntype: library\n",
        );
        sandbox.write("tree/lib/templates/_helpers.tpl", "");
        assert_eq!(
            removed(sandbox),
            ["release-name-a-b-c web/templates/budget.yaml web"]
        );
    });
}

#[test]
fn missing_dependencies_are_built_in_a_copy() {
    with_each_helm(|sandbox| {
        write_chart(sandbox, "web");
        let dependency = format!(
            "{{name: web, version: 1.x, repository: '{}'}}",
            publish(sandbox)
        );
        let chart =
            format!("apiVersion: v2\nname: top\nversion: 1.0.0\ndependencies: [{dependency}]\n");
        sandbox.write("tree/top/Chart.yaml", &chart);
        let files = || {
            sandbox
                .sh("find tree ../home -type f | sort")
                .exits(0)
                .stdout
        };
        let before = files();
        assert_eq!(
            removed(sandbox),
            ["release-name-a-b-c top/charts/web/templates/budget.yaml top"]
        );
        assert_eq!(files(), before);
    });
}

#[test]
fn a_helm_release_gets_its_values_in_the_order_of_flux() {
    let rest = "      valuesFiles: [values.yaml, prod.yaml]
  targetNamespace: eu
  values: {b: inline, c: inline}
  valuesFrom:
  - {kind: Secret, name: values, valuesKey: c, targetPath: c}
  - {kind: Secret, name: values}
  - {kind: ConfigMap, name: absent, optional: true}
---
apiVersion: v1
kind: Secret
metadata: {name: values, namespace: apps}
stringData: {values.yaml: 'b: secret', c: path}
";
    with_each_helm(|sandbox| {
        write_chart(sandbox, "web");
        sandbox.write("tree/release.yaml", &helm_release(&publish(sandbox), rest));
        let expected = "eu-shop-prod-inline-path web/templates/budget.yaml HelmRelease/apps/shop";
        assert_eq!(removed(sandbox), [expected]);
    });
}

#[test]
fn post_renderers_patch_the_templates_and_not_the_crds_folder() {
    let rest = "  postRenderers:
  - kustomize:
      patches:
      - target: {kind: PodDisruptionBudget}
        patch: '- {op: replace, path: /metadata/name, value: patched}'
";
    let in_crds = |name| {
        let spec = "spec: {selector: {matchLabels: {a: b}}}";
        format!(
            "---\napiVersion: policy/v1beta1\nkind: PodDisruptionBudget\nmetadata: {{name: {name}}}\n{spec}\n"
        )
    };
    with_each_helm(|sandbox| {
        write_chart(sandbox, "web");
        sandbox.write(
            "web/crds/two.yaml",
            &(in_crds("first") + &in_crds("second")),
        );
        let url = publish(sandbox);
        sandbox.write("tree/release.yaml", &helm_release(&url, rest));
        let expected = [
            "first web/crds/two.yaml HelmRelease/apps/shop",
            "patched web/templates/budget.yaml HelmRelease/apps/shop",
            "second web/crds/two.yaml HelmRelease/apps/shop",
        ];
        assert_eq!(removed(sandbox), expected);

        let skipping = format!("{rest}  install: {{crds: Skip}}\n");
        sandbox.write("tree/release.yaml", &helm_release(&url, &skipping));
        assert_eq!(removed(sandbox), [expected[1]]);
    });
}

#[test]
fn an_application_gets_its_helm_options() {
    with_each_helm(|sandbox| {
        write_chart(sandbox, "web");
        let application = format!(
            "\
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {{name: shop, namespace: argocd}}
spec:
  destination: {{namespace: eu}}
  source:
    repoURL: {}
    chart: web
    targetRevision: 1.*
    helm:
      valueFiles: [prod.yaml]
      valuesObject: {{b: object, c: object}}
      parameters: [{{name: c, value: $ARGOCD_APP_NAMESPACE}}]
",
            publish(sandbox)
        );
        sandbox.write("tree/application.yaml", &application);
        let expected = "shop-prod-object-eu web/templates/budget.yaml Application/argocd/shop";
        assert_eq!(removed(sandbox), [expected]);
    });
}

#[test]
fn values_that_are_not_in_the_input_are_a_warning() {
    let sandbox = Sandbox::new();
    let charts = ChartRepository::with_shop(&sandbox);
    let rest = "  valuesFrom: [{kind: Secret, name: absent}]\n";
    sandbox.write("tree/release.yaml", &helm_release(&charts.url, rest));
    let findings = findings(&sandbox, 0);
    let is_warning = |it: &Value| it["code"] == "chart-not-rendered" && it["severity"] == "warning";
    assert!(findings.iter().any(is_warning), "{findings:#?}");
    assert_eq!(charts.requests(), 0);
}

#[test]
fn a_failed_render_names_the_template_and_no_value() {
    with_each_helm(|sandbox| {
        write_chart(sandbox, "tree/web");
        sandbox.write("tree/web/values.yaml", "password: hunter2");
        sandbox.write("tree/web/templates/bad.yaml", "{{ fail .Values.password }}");
        let said = sandbox.sh(CHECK).exits(2).stderr;
        assert!(
            said.contains("templates/bad.yaml") && !said.contains("hunter2"),
            "{said}"
        );
    });
}

#[test]
fn a_missing_helm_stops_the_check() {
    let sandbox = Sandbox::new();
    write_chart(&sandbox, "tree/web");
    fs::remove_file(sandbox.outside("bin/helm")).unwrap();
    let only_ours = format!("PATH='{}'; {CHECK}", sandbox.outside("bin").display());
    assert!(sandbox.sh(&only_ours).exits(2).stderr.contains("helm"));
}
