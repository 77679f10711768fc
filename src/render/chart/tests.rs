//! Tests of the descriptions that HelmReleases and Applications give. They run no Helm.

use serde_json::json;
use tempfile::TempDir;

use super::*;

const OURS: &str = "https://example.com/ours.git";

/// A Git repository with a chart in charts/web, and the other objects of the input.
struct Input {
    folder: TempDir,
    objects: Vec<Value>,
}

fn yaml(text: &str) -> Value {
    serde_yaml::from_str(text).unwrap()
}

impl Input {
    fn with(objects: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        for file in [
            "charts/web/Chart.yaml",
            "charts/web/prod.yaml",
            "env/a.yaml",
            "env/b.yaml",
        ] {
            let file = folder.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "").unwrap();
        }
        let objects = objects.iter().map(|it| yaml(it)).collect();
        Self { folder, objects }
    }

    fn path(&self, path: &str) -> Option<PathBuf> {
        fs::canonicalize(self.folder.path().join(path)).ok()
    }

    fn files(&self, paths: &[&str]) -> Vec<Values> {
        paths
            .iter()
            .map(|it| values_file(self.path(it).unwrap()).unwrap())
            .collect()
    }

    fn describe<R>(&self, describe: impl Fn(&Lookup) -> R) -> R {
        describe(&Lookup {
            object: &|kind, namespace, name| {
                let mut objects = self
                    .objects
                    .iter()
                    .filter(|it| it["kind"] == kind && it["name"] == name);
                objects
                    .find(|it| it["namespace"].as_str().or(Some("apps")) == namespace)
                    .cloned()
            },
            local_path: &|url, path| self.path(path).filter(|_| url.is_none_or(|it| it == OURS)),
        })
    }

    fn release(&self, spec: &str) -> Result<Chart, String> {
        let release = json!({"metadata": {"name": "web", "namespace": "apps"}, "spec": yaml(spec)});
        self.describe(|lookup| Chart::of_helm_release(&release, lookup))
    }

    fn application(&self, source: &str) -> Result<Chart, String> {
        let sources = json!([yaml(source), {"repoURL": OURS, "ref": "ours"}, {"repoURL": "other", "ref": "other"}]);
        let spec = json!({"destination": {"namespace": "shop"}, "sources": sources});
        let application = json!({"metadata": {"name": "web"}, "spec": spec});
        self.describe(|lookup| Chart::of_application(&application, &sources[0], lookup))
    }
}

const LOCAL: &str =
    "chart: {spec: {chart: ./charts/web, sourceRef: {kind: GitRepository, name: git}}}";

fn remote(chart: Result<Chart, String>) -> String {
    let ChartLocation::Remote(remote) = chart.unwrap().location else {
        panic!("the chart is local");
    };
    format!(
        "{} {} {}",
        remote.repository,
        remote.name,
        remote.version.unwrap_or_default()
    )
}

#[test]
fn a_helm_release_finds_its_chart_through_each_kind_of_source() {
    let input = Input::with(&[
        "{kind: HelmRepository, name: http, namespace: flux, spec: {url: 'https://example.com/charts/'}}",
        "{kind: HelmRepository, name: oci, spec: {type: oci, url: 'oci://example.com/charts'}}",
        "{kind: HelmChart, name: a, namespace: flux, spec: {chart: db, sourceRef: {kind: HelmRepository, name: http}}}",
        "{kind: OCIRepository, name: tag, spec: {url: 'oci://example.com/db', ref: {tag: 1.0.0_a}}}",
        "{kind: OCIRepository, name: range, spec: {url: 'oci://example.com/db', ref: {tag: 1.0.0, semver: 2.x}}}",
        "{kind: OCIRepository, name: digest, spec: {url: 'oci://example.com/db', ref: {digest: 'sha256:0'}}}",
    ]);
    for (spec, expected) in [
        (
            "chart: {spec: {chart: db, version: '>=1 <2', sourceRef: {kind: HelmRepository, name: http, namespace: flux}}}",
            "https://example.com/charts db >=1 <2",
        ),
        (
            "chart: {spec: {chart: db, sourceRef: {kind: HelmRepository, name: oci}}}",
            "oci://example.com/charts db ",
        ),
        (
            "chartRef: {kind: HelmChart, name: a, namespace: flux}",
            "https://example.com/charts db ",
        ),
        (
            "chartRef: {kind: OCIRepository, name: tag}",
            "oci://example.com db 1.0.0+a",
        ),
        (
            "chartRef: {kind: OCIRepository, name: range}",
            "oci://example.com db 2.x",
        ),
        (
            "chartRef: {kind: OCIRepository, name: digest}",
            "oci://example.com db@sha256:0 ",
        ),
    ] {
        assert_eq!(remote(input.release(spec)), expected);
    }
    let chart = input
        .release(&LOCAL.replace("chart: ./", "valuesFiles: [env/a.yaml], chart: ./"))
        .unwrap();
    assert_eq!(chart.local_folder(), input.path("charts/web").as_deref());
    assert_eq!(chart.default_values, input.files(&["env/a.yaml"]));
}

#[test]
fn a_helm_release_says_why_it_cannot_be_rendered() {
    let input = Input::with(&[
        "{kind: GitRepository, name: other, spec: {url: 'https://example.com/other.git'}}",
        "{kind: HelmRepository, name: http, spec: {url: 'https://example.com'}}",
        "{kind: Secret, name: sops, data: {values.yaml: 'ENC[AES256_GCM,data:hunter2]'}}",
        "{kind: Secret, name: plain, data: {values.yaml: 'hunter2!'}}",
    ]);
    let from = |entry| format!("{LOCAL}\nvaluesFrom: [{entry}]");
    for (spec, reason) in [
        (LOCAL.replace("name: git", "name: other"), "not in this Git repository"),
        (LOCAL.replace("./charts/web", "env"), "no Chart.yaml"),
        (LOCAL.replace("GitRepository", "HelmRepository"), "HelmRepository git is not in the input"),
        (LOCAL.replace("GitRepository", "Bucket"), "Bucket git"),
        ("chart: {spec: {chart: db, version: '${V}', sourceRef: {kind: HelmRepository, name: http}}}".into(), "variable"),
        (from("{kind: ConfigMap, name: gone}"), "not in the input"),
        (from("{kind: Secret, name: sops, optional: true}"), "SOPS"),
        (from("{kind: Secret, name: plain}"), "base64"),
        (from("{kind: Secret, name: plain, valuesKey: b}"), "no key b"),
    ] {
        let error = input.release(&spec).unwrap_err();
        assert!(error.contains(reason) && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn values_are_in_the_order_of_flux() {
    let input = Input::with(&[
        "{kind: ConfigMap, name: a, data: {values.yaml: 'a: 1', count: '3', id: '\"4\"'}}",
        "{kind: Secret, name: b, data: {values.yaml: YTogMg==}}",
    ]);
    let values = "
values: {a: 3}
valuesFrom:
- {kind: ConfigMap, name: a, valuesKey: count, targetPath: b.count}
- {kind: ConfigMap, name: a, valuesKey: id, targetPath: b.id}
- {kind: ConfigMap, name: a}
- {kind: ConfigMap, name: gone, optional: true}
- {kind: Secret, name: b}";
    let chart = input.release(&format!("{LOCAL}{values}")).unwrap();
    let texts = ["a: 1", "a: 2", "---\n{\"a\":3}\n"].map(|it| Values::Text(it.into()));
    assert_eq!(chart.values, texts);
    assert_eq!(chart.release.set["b.count"], "3");
    assert_eq!(chart.set_files["b.id"], Values::Text("4".into()));
}

#[test]
fn a_release_is_named_as_flux_names_it() {
    let long = "n".repeat(50);
    for (spec, name, namespace) in [
        (String::new(), "web", "apps"),
        ("targetNamespace: shop".into(), "shop-web", "shop"),
        ("targetNamespace: shop\nreleaseName: a".into(), "a", "shop"),
        (
            format!("targetNamespace: {long}"),
            &format!("{}-61dfa7c26e9c", &long[..40]),
            &long,
        ),
    ] {
        let release = Input::with(&[])
            .release(&format!("{LOCAL}\n{spec}"))
            .unwrap()
            .release;
        assert_eq!(
            (&*release.name, release.namespace.as_deref()),
            (name, Some(namespace))
        );
    }
}

#[test]
fn an_application_finds_its_chart() {
    let input = Input::with(&[]);
    for (source, expected) in [
        (
            "{repoURL: 'https://example.com', chart: db, targetRevision: 1.*}",
            "https://example.com db 1.*",
        ),
        (
            "{repoURL: example.com/charts, chart: db, targetRevision: 1.0.0}",
            "oci://example.com/charts db 1.0.0",
        ),
        (
            "{repoURL: 'oci://example.com/db', path: ., targetRevision: 1.0.0}",
            "oci://example.com db 1.0.0",
        ),
    ] {
        assert_eq!(remote(input.application(source)), expected);
    }
    let error = input
        .application("{repoURL: other, path: charts/web}")
        .unwrap_err();
    assert!(error.contains("not in this Git repository"), "{error}");
}

#[test]
fn an_application_finds_its_values() {
    let input = Input::with(&[]);
    let with = |helm| {
        input.application(&format!(
            "{{repoURL: '{OURS}', path: charts/web, helm: {{{helm}}}}}"
        ))
    };
    let chart = with("valueFiles: ['/env/*.yaml', prod.yaml, $ours/env/a.yaml, gone.yaml], ignoreMissingValueFiles: true, \
                      parameters: [{name: a, value: '$ARGOCD_APP_NAME,b'}], version: null").unwrap();
    assert_eq!(
        chart.values,
        input.files(&["env/b.yaml", "charts/web/prod.yaml", "env/a.yaml"])
    );
    assert_eq!(chart.release.set["a"], r"web\,b");
    assert_eq!(
        (&*chart.release.name, chart.release.namespace.as_deref()),
        ("web", Some("shop"))
    );

    for (helm, reason) in [
        ("valueFiles: [gone.yaml]", "charts/web/gone.yaml"),
        (
            "valueFiles: [$other/env/a.yaml], ignoreMissingValueFiles: true",
            "not in this Git repository",
        ),
        ("valueFiles: [$none/a.yaml]", "`ref`"),
        ("valueFiles: ['secrets://a.yaml']", "plugin"),
        (
            "parameters: [{name: a, value: 12345678}]",
            "parameters[0].value",
        ),
    ] {
        let error = with(helm).unwrap_err();
        assert!(
            error.contains(reason) && !error.contains("12345678"),
            "{error}"
        );
    }
}
