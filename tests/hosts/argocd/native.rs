//! The Argo CD plugin must print the same objects as Argo CD's built-in renderers. Each row of
//! `applications.yaml` has an Application's options, and the commands that Argo CD runs for them.

use std::collections::BTreeSet;

use krm_mend::internal::RULES;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::charts::ChartRepository;
use crate::sandbox::Sandbox;
use crate::sidecar::App;
use crate::support::{documents, run, tool};
use crate::widgets::only;

const PRELUDE: &str = r#"
OWN='--name-template widget --namespace widgets'
CLUSTER='--kube-version 1.33.2 --api-versions v1 --api-versions v1/ConfigMap
         --api-versions apps/v1 --api-versions apps/v1/Deployment'
files() { awk 'FNR == 1 { print "---" } 1' "$@"; }
rm -rf ../native && cp -r shop ../native && cd "../native/$FOLDER"
"#;

#[derive(Debug, Deserialize)]
struct Row {
    path: String,
    native: String,
    #[serde(default)]
    flags: Vec<String>,
    #[serde(flatten)]
    blocks: Map<String, Value>,
}

fn table() -> Vec<Row> {
    serde_yaml::from_str(include_str!("applications.yaml")).unwrap()
}

fn compare(major: u8) {
    let sandbox = Sandbox::new();
    sandbox.install(&tool(&format!("helm{major}"), "helm"));
    let charts = ChartRepository::with_shop(&sandbox);
    let every_rule: Vec<_> = RULES.iter().map(|rule| rule.name).collect();

    let mut results = Vec::new();
    for row in table() {
        println!("{row:?}");
        let mut native = sandbox.shell(&format!("{PRELUDE}{}", row.native));
        native.env("FOLDER", &row.path).env("URL", &charts.url);
        let expected = documents(run(&mut native, "").exits(0).text());

        let mut parameters = vec![json!({"name": "skip", "array": every_rule})];
        for (name, block) in &row.blocks {
            let yaml = serde_yaml::to_string(block).unwrap();
            let yaml = yaml
                .replace("URL", &charts.url)
                .replace("HELM_MAJOR", &format!("v{major}"));
            parameters.push(json!({"name": name, "string": yaml}));
        }
        let path = format!("shop/{}", row.path);
        let flags: Vec<_> = row.flags.iter().map(String::as_str).collect();
        let app = App::at(&path).with(parameters.into()).allowed(&flags);
        assert_eq!(documents(app.generate(&sandbox).exits(0).text()), expected);

        assert!(!results.contains(&expected), "this row shows nothing new");
        results.push(expected);
    }
}

#[test]
fn every_application_renders_as_it_did_with_helm_3() {
    compare(3);
}

#[test]
fn every_application_renders_as_it_did_with_helm_4() {
    compare(4);
}

#[test]
fn the_table_has_every_field() {
    let sandbox = Sandbox::new();
    let table = table();
    for name in ["helm", "kustomize", "directory"] {
        let app = App::at("examples/stream").with_block(name, "unheardOf: true");
        let refusal = app.generate(&sandbox).exits(2).stderr;
        let (_, valid) = refusal.split_once("expected one of").unwrap();
        let valid: BTreeSet<_> = valid.split('`').skip(1).step_by(2).collect();

        let blocks = table.iter().filter_map(|row| row.blocks.get(name));
        let used = blocks.flat_map(|block| block.as_object().unwrap().keys());
        assert_eq!(used.map(String::as_str).collect::<BTreeSet<_>>(), valid);
    }
}

#[test]
fn kubectl_reads_the_values_of_a_json_file() {
    let sandbox = Sandbox::new();
    let json =
        "{\n\t\"apiVersion\": \"v1\", \"kind\": \"ConfigMap\", \"metadata\": {\"name\": \"a\"},
        \"data\": {\"a\": \"http:\\/\\/x \\\\/ \\ud83d\\ude00 \u{7f}\u{85}\u{2028} z\"}}";
    sandbox.write("plain/a.json", json);
    let output = App::at("plain").generate(&sandbox).exits(0);

    sandbox.install(&tool("kubernetes-1.34", "kubectl"));
    let mut kubectl = sandbox.shell("kubectl label --local --filename - --output json a=b");
    let read = run(&mut kubectl, output.stdout).exits(0);
    let data = |json| serde_json::from_str::<Value>(json).unwrap()["data"].take();
    assert_eq!(data(read.text()), data(json));
}

#[test]
fn the_page_moves_an_application_with_its_own_block() {
    let sandbox = Sandbox::new();
    let page = sandbox.read("docs/hosts/argocd.md");
    let sources: Vec<_> = page.split("```yaml\n").skip(1).collect();
    let source = |index: usize| {
        let (yaml, _) = sources[index].split_once("```").unwrap();
        documents(yaml).remove(0)["spec"]["source"].take()
    };
    let (before, after) = (source(0), source(1));
    let parameters = &after["plugin"]["parameters"];
    let pasted = documents(parameters[0]["string"].as_str().unwrap());
    assert_eq!(pasted, [before["helm"].clone()]);

    let app = App::at(after["path"].as_str().unwrap()).with(parameters.clone());
    let objects = documents(app.generate(&sandbox).exits(0).text());
    let deployment = only(&objects, "Deployment");
    assert_eq!(deployment["spec"]["replicas"], 2);
}
