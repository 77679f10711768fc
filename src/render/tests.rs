//! Scans and builds of small trees. The ignored tests need kustomize and Helm on `PATH`, and
//! `scripts/test-real` runs them.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use itertools::Itertools;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::Unavailable::{HelmChart, Missing, Plugin, Remote};
use super::failure::without_secrets;
use super::{Kustomize, Options, Root, in_parallel};
use crate::source::{Origin, Rendered};
use crate::yaml::Stream;

const SECRET: &str =
    "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {pw: hunter2}}";
const DEPLOYMENT: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: app}
spec:
  template:
    spec:
      containers:
      - {name: app, image: 'app:1', args: [$(NAME)], envFrom: [{configMapRef: {name: made}}]}
";

struct Tree {
    top: PathBuf,
    _folder: TempDir,
}

impl Tree {
    /// A path that ends in `/` stands for that folder's kustomization.
    fn new(files: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        let top = fs::canonicalize(&folder).unwrap();
        for (name, text) in files {
            let suffix = if name.ends_with('/') {
                "kustomization.yaml"
            } else {
                ""
            };
            let path = top.join(format!("{name}{suffix}"));
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        Self {
            top,
            _folder: folder,
        }
    }

    fn root(&self, options: Options) -> Root {
        Root {
            folder: self.top.join("root"),
            options,
        }
    }

    fn build(&self, options: Options, edits: &[(&Path, &[u8])]) -> anyhow::Result<Rendered> {
        let root = self.root(options);
        let kustomize = Kustomize::find(false, None).unwrap();
        kustomize.build(&root, &root.scan()?, edits)
    }

    fn names<'a>(&self, paths: impl IntoIterator<Item = &'a PathBuf>) -> String {
        let name = |path: &PathBuf| path.strip_prefix(&self.top).unwrap().display().to_string();
        paths.into_iter().map(name).join(" ")
    }

    fn origins(&self, rendered: &Rendered) -> String {
        let mut origins = rendered.origins.iter().map(|origin| match origin {
            Origin::File(path) => self.names([&path.into()]),
            Origin::Chart(path) | Origin::Other(path) => {
                format!("({})", self.names([&path.into()]))
            }
        });
        origins.join(" ")
    }
}

fn config_map(name: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\n")
}

/// The objects of a build, without the origin annotation.
fn objects(text: &str) -> Vec<Value> {
    let stream = Stream::parse(text).unwrap();
    let objects = stream.roots().map(|root| {
        let mut object = root.to_value();
        let annotations = &mut object["metadata"]["annotations"];
        let mut kept = annotations.as_object().cloned().unwrap_or_default();
        kept.remove("config.kubernetes.io/origin");
        *annotations = kept.into();
        object
    });
    objects.collect()
}

fn overlay() -> Tree {
    let widget = "{apiVersion: a.io/v1, kind: Widget, metadata: {name: w}, parts: [{id: a}]}";
    let schema = json!({"definitions": {"Widget": {
        "x-kubernetes-group-version-kind": [{"group": "a.io", "version": "v1", "kind": "Widget"}],
        "properties": {"parts": {
            "type": "array",
            "items": {"type": "object"},
            "x-kubernetes-patch-merge-key": "id",
            "x-kubernetes-patch-strategy": "merge",
        }},
    }}});
    let root = "
resources: [widget.yaml, ../link]
components: [../component]
namePrefix: p-
openapi: {path: ../schema.json}
sortOptions: {order: fifo}
buildMetadata: [managedByLabel]
transformers: [../labels.yaml]
patches:
- path: ../patch.yaml
- {target: {name: extra}, patch: '[{\"op\": \"add\", \"path\": \"/metadata/annotations\", \"value\": {}}]'}
vars: [{name: NAME, objref: {apiVersion: v1, kind: ConfigMap, name: extra}}]
";
    let labels = "{apiVersion: builtin, kind: LabelTransformer, metadata: {name: l}, \
                  labels: {a: b}, fieldSpecs: [{path: metadata/labels, create: true}]}";
    let base = "{resources: [../app.yaml], configMapGenerator: [{name: made, files: [k=../data]}]}";
    let tree = Tree::new(&[
        ("root/", root),
        ("root/widget.yaml", widget),
        ("root/unlisted.yaml", "{"),
        ("schema.json", &schema.to_string()),
        ("patch.yaml", &widget.replace("id: a", "id: b")),
        ("labels.yaml", labels),
        ("app.yaml", "not the file that the base lists"),
        ("real/base/", base),
        ("real/app.yaml", DEPLOYMENT),
        ("real/data", "text"),
        ("component/", "{kind: Component, resources: [extra.yaml]}"),
        ("component/extra.yaml", &config_map("extra")),
    ]);
    symlink("real/base", tree.top.join("link")).unwrap();
    symlink("nowhere", tree.top.join("root/dead")).unwrap();
    tree
}

#[test]
fn a_scan_finds_what_a_build_reads() {
    let tree = overlay();
    let inputs = tree.root(Options::None).scan().unwrap();
    assert_eq!(inputs.unavailable, []);
    assert_eq!(
        tree.names(&inputs.resources),
        "component/extra.yaml real/app.yaml root/widget.yaml"
    );
    assert!(
        tree.names(&inputs.configs)
            .contains("labels.yaml patch.yaml real/base/kustomization")
    );
    assert_eq!(
        inputs.links,
        [(tree.top.join("link"), tree.top.join("real/base"))]
    );
    assert!(inputs.may_read(&tree.top.join("real/data")));
    assert!(!inputs.may_read(&tree.top.join("root/unlisted.yaml")));
}

#[test]
fn a_scan_lists_what_needs_more_than_local_files() {
    let config = "{apiVersion: builtin, kind: PatchTransformer, path: 'https://h/p'}";
    let unavailable = |kustomization| {
        let tree = Tree::new(&[
            ("root/", kustomization),
            ("root/github.com/a/b/", "resources: []"),
            ("root/config.yaml", config),
            ("root/configs/", "resources: [../config.yaml]"),
            ("root/patched/", "patches: [{patch: x}]"),
        ]);
        let listed = tree.root(Options::None).scan().unwrap().unavailable;
        listed
            .into_iter()
            .map(|(_, entry, why)| (entry, why))
            .collect_vec()
    };
    for (kustomization, entry, why) in [
        ("resources: [github.com/a/b]", "github.com/a/b", Remote),
        ("Bases: ['git@h:a/b']", "git@h:a/b", Remote),
        (
            "components: ['https://u:p/w@h/a?t=s&ref=v1']",
            "https://h/a?ref=v1",
            Remote,
        ),
        ("patches: [{PATH: 'HTTP://h/p'}]", "HTTP://h/p", Remote),
        ("newField: {x: ['https://h/p']}", "https://h/p", Remote),
        (
            "secretGenerator: [{files: ['k=https://h/p']}]",
            "https://h/p",
            Remote,
        ),
        ("transformers: [config.yaml]", "https://h/p", Remote),
        ("transformers: [configs]", "https://h/p", Remote),
        (
            "transformers: [patched]",
            "a transformer config that `patches` rewrites",
            Remote,
        ),
        (
            "validators: ['{apiVersion: builtin, path: \"http://h\"}']",
            "http://h",
            Remote,
        ),
        (
            "generators: ['{apiVersion: viaduct.ai/v1, kind: ksops}']",
            "ksops",
            Plugin,
        ),
        ("helmCharts: [{name: c, repo: 'https://h'}]", "c", HelmChart),
        ("resources: [gone.yaml]", "gone.yaml", Missing),
        ("secretGenerator: [{envs: [.env]}]", ".env", Missing),
    ] {
        assert_eq!(
            unavailable(kustomization),
            [(entry.to_owned(), why)],
            "{kustomization}"
        );
    }
    let harmless = "{commonAnnotations: {a: 'https://h'}, resources: [.], \
                    configMapGenerator: [{literals: ['a=https://h']}]}";
    assert_eq!(unavailable(harmless), []);
}

#[test]
fn jobs_keep_their_order() {
    let jobs = (0..100).collect_vec();
    assert_eq!(in_parallel("", false, &jobs, |it| *it), jobs);
}

#[test]
fn an_unknown_message_is_not_shown() {
    assert!(!without_secrets("Error: something new about hunter2").contains("hunter2"));
    let reason = without_secrets("fatal: unable to access 'https://me:hunter2@h/a?t=hunter2'");
    assert!(
        reason.contains("https://h/a") && !reason.contains("hunter2"),
        "{reason}"
    );
}

#[test]
#[ignore = "needs kustomize"]
fn a_wrapper_and_a_copy_build_what_the_folder_builds() {
    let tree = overlay();
    let mut direct = Command::new("kustomize");
    direct.args(["build", "--load-restrictor=LoadRestrictionsNone"]);
    let direct = direct.arg(tree.top.join("root")).output().unwrap();
    let direct = String::from_utf8(direct.stdout).unwrap();
    assert_eq!(objects(&direct)[0]["parts"].as_array().unwrap().len(), 2);

    let app = tree.top.join("real/app.yaml");
    let edited = DEPLOYMENT.replace("app:1", "app:2");
    for (edits, image) in [
        (vec![], "app:1"),
        (vec![(&*app, edited.as_bytes())], "app:2"),
    ] {
        let rendered = tree.build(Options::None, &edits).unwrap();
        assert_eq!(
            objects(&rendered.text),
            objects(&direct.replace("app:1", image))
        );
        assert_eq!(
            tree.origins(&rendered),
            "root/widget.yaml real/app.yaml (real/base/kustomization.yaml) component/extra.yaml"
        );
    }
    assert_eq!(fs::read_to_string(app).unwrap(), DEPLOYMENT);
}

#[test]
#[ignore = "needs kustomize"]
fn flux_and_argocd_options_are_applied() {
    let tree = Tree::new(&[
        ("root/deep/app.yml", DEPLOYMENT),
        ("root/.sops.yaml", "creation_rules: []"),
        ("root/.sourceignore", "values.yaml"),
        ("root/values.yaml", "a: b"),
        ("root/sub/", "resources: [a.yaml]"),
        ("root/sub/a.yaml", &config_map("a")),
        ("root/sub/unlisted.yaml", &config_map("b")),
        ("component/", "{kind: Component, nameSuffix: -c}"),
    ]);
    let patch = "- {op: add, path: /spec/replicas, value: 3}";
    let shared = json!({
        "namePrefix": "p-",
        "patches": [{"target": {"kind": "Deployment"}, "patch": patch}],
        "components": ["../component", "../gone"],
        "ignoreMissingComponents": true,
    });
    let (mut flux, mut argocd) = (shared.clone(), shared);
    flux["targetNamespace"] = json!("n");
    flux["images"] = json!([{"name": "app", "newTag": "2"}]);
    flux["commonMetadata"] = json!({"labels": {"a": "b"}});
    argocd["namespace"] = json!("n");
    argocd["images"] = json!(["app:2"]);
    argocd["commonLabels"] = json!({"a": "b"});
    argocd["labelWithoutSelector"] = json!(true);

    let by_flux = tree.build(Options::Flux(flux), &[]).unwrap();
    assert_eq!(tree.origins(&by_flux), "root/sub/a.yaml root/deep/app.yml");
    let app = &objects(&by_flux.text)[1];
    let metadata =
        json!({"name": "p-app-c", "namespace": "n", "labels": {"a": "b"}, "annotations": {}});
    assert_eq!(app["metadata"], metadata);
    assert_eq!(app["spec"]["replicas"], 3);
    assert!(by_flux.text.contains("app:2"));

    fs::write(
        tree.top.join("root/Kustomization"),
        "resources: [deep/app.yml, sub]",
    )
    .unwrap();
    let by_argocd = tree.build(Options::ArgoCd(argocd), &[]).unwrap();
    assert_eq!(objects(&by_argocd.text), objects(&by_flux.text));
    assert_eq!(by_argocd.origins, by_flux.origins);
}

#[test]
#[ignore = "needs kustomize and Helm"]
fn a_chart_is_rendered_only_if_allowed() {
    let template = config_map("'{{ .Values.name }}-{{ .Capabilities.KubeVersion.Minor }}'");
    let tree = Tree::new(&[
        (
            "root/",
            "helmCharts: [{name: c, valuesFile: ../values.yaml}]",
        ),
        (
            "root/charts/c/Chart.yaml",
            "{apiVersion: v2, name: c, version: 1.0.0}",
        ),
        ("root/charts/c/templates/a.yaml", &template),
        ("values.yaml", "name: made"),
    ]);
    let refused = tree.build(Options::None, &[]).unwrap_err().to_string();
    assert!(refused.ends_with("the chart c needs Helm."), "{refused}");
    let root = tree.root(Options::None);
    let kustomize = Kustomize::find(true, Some("1.27".into())).unwrap();
    let rendered = kustomize.build(&root, &root.scan().unwrap(), &[]).unwrap();
    assert!(rendered.text.contains("made-27"));
    assert_eq!(tree.origins(&rendered), "(root/kustomization.yaml)");
}

#[test]
#[ignore = "needs kustomize"]
fn a_failure_has_its_reason_and_no_secret_data() {
    let replace = |source| {
        format!(
            "replacements: [{{source: {{kind: Secret, {source}}}, \
        targets: [{{select: {{kind: Secret}}, fieldPaths: [stringData.pw.x]}}]}}]"
        )
    };
    let past_the_end = replace("fieldPath: stringData.pw, options: {delimiter: x, index: 4}");
    let elsewhere = SECRET.replace("name: s", "name: s, namespace: b");
    let add = "patch: '- {op: add, path: /a/b, value: hunter2}'";
    for (fields, other, reason) in [
        (
            "secretGenerator: [{name: a, literals: [hunter2]}]",
            "",
            "invalid literal source",
        ),
        (
            "secretGenerator: [{name: a, envs: [other]}]",
            "hunter2\nhunter2",
            "repeats the key",
        ),
        (
            "patches: [{patch: 'stringData: {a: hunter2}'}]",
            "",
            "unable to parse SM or JSON",
        ),
        (
            &format!("patches: [{{{add}}}]"),
            "",
            "must specify a target",
        ),
        (
            &format!("patches: [{{{add}, target: {{kind: Secret}}}}]"),
            "",
            "missing path: \"/a/b\"",
        ),
        (
            "patches: [{path: other}]",
            &elsewhere,
            "no matches for Id Secret.v1.[noGrp]/s.b",
        ),
        (&past_the_end, "", "index 4 is out of bounds"),
        (
            &replace("name: s"),
            "",
            "unable to find field \"stringData.pw.x\"",
        ),
        ("bases: [other]\nnamespace: a", &elsewhere, "ID conflict"),
        (
            "bases: [other]",
            SECRET,
            "already registered id: Secret.v1.[noGrp]/s",
        ),
        (
            "bases: [other]",
            "a: *hunter2",
            "unknown anchor: in File: other",
        ),
        (
            "bases: [other]",
            "a: b\nc: d: hunter2",
            "yaml: line 2: mapping values",
        ),
        (
            "bases: [other]",
            "{apiVersion: v1, kind: Secret, data: {a: hunter2}}",
            "'other': missing metadata.name",
        ),
        ("bases: [.]", "", "cycle detected"),
    ] {
        let tree = Tree::new(&[
            ("root/", &format!("resources: [s.yaml]\n{fields}")),
            ("root/s.yaml", SECRET),
            ("root/other", other),
        ]);
        let error = format!("{:#}", tree.build(Options::None, &[]).unwrap_err());
        println!("{error}");
        assert!(error.contains(reason), "{fields}: {error}");
        assert!(
            !["hunter2", "\n", "krm-mend-"]
                .iter()
                .any(|it| error.contains(it)),
            "{error}"
        );
    }
}
