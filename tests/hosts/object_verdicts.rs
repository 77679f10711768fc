//! `invalid-object` against recorded verdicts of real API servers.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::objects::{self, Finding};
use crate::support;

/// An entry of the file that `KRM_MEND_OBJECT_VERDICTS` names. The verdicts are 1.34's.
#[derive(Deserialize)]
struct Recorded {
    name: String,
    object: Option<Value>,
    /// In place of `object`, where the way that it is written matters.
    yaml: Option<String>,
    accepted: bool,
    lenient_accepted: bool,
    server_side_accepted: bool,
    raw_yaml_accepted: Option<bool>,
    cause: Option<String>,
    /// The fields that the refusal names.
    #[serde(default)]
    fields: Vec<String>,
    /// The verdicts that differ, by version.
    #[serde(default)]
    older_servers: Map<String, Value>,
}

impl Recorded {
    fn text(&self) -> String {
        let json = || self.object.as_ref().unwrap().to_string();
        self.yaml.clone().unwrap_or_else(json)
    }

    fn agrees_with(&self, findings: &[Finding]) -> bool {
        let is_certain = findings.iter().any(Finding::is_certain);
        if self.accepted {
            let by_every_client =
                self.server_side_accepted && self.raw_yaml_accepted != Some(false);
            return !is_certain && findings.is_empty() == by_every_client;
        }
        // A Job's name becomes a label of its pods, and the server names that label.
        let is_about_name =
            |ours| ours == "metadata.name" && self.fields == ["spec.template.labels"];
        let is_named = |ours| self.fields.iter().any(|it| objects::is_at(ours, it));
        let mut fields = findings.iter().filter_map(|it| it.field.as_deref());
        let is_caught =
            fields.any(|it| self.fields.is_empty() || is_named(it) || is_about_name(it));
        is_caught && !(is_certain && self.lenient_accepted)
    }
}

fn recorded() -> Vec<Recorded> {
    let text = support::read(support::folder("KRM_MEND_OBJECT_VERDICTS"));
    serde_json::from_str(&text).unwrap()
}

#[test]
#[ignore = "needs KRM_MEND_OBJECT_VERDICTS"]
fn built_in_objects_get_the_recorded_verdicts() {
    let all = recorded();
    assert!(all.iter().any(|it| it.accepted) && all.iter().any(|it| !it.accepted));
    let texts: Vec<_> = all.iter().map(Recorded::text).collect();
    let judged = all.iter().zip(objects::judge_documents(34, &texts));
    let wrong = judged.filter(|(case, findings)| !case.agrees_with(findings));
    let wrong: Vec<_> = wrong
        .map(|(case, findings)| (&case.name, findings))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
#[ignore = "needs KRM_MEND_OBJECT_VERDICTS"]
fn built_in_objects_get_an_older_servers_own_verdict() {
    let mut compared = 0;
    for case in recorded() {
        for (version, accepted) in &case.older_servers {
            let minor = version.strip_prefix("1.").unwrap().parse().unwrap();
            let findings = objects::judge_documents(minor, &[case.text()]).remove(0);
            assert_eq!(
                *accepted,
                findings.is_empty(),
                "{} on {version}: {findings:#?}",
                case.name
            );
            compared += 1;
        }
    }
    assert!(compared > 0);
}

#[test]
#[ignore = "needs KRM_MEND_CUSTOM_VERDICTS"]
fn a_custom_resource_gets_the_verdict_of_its_crd() {
    #[derive(Deserialize)]
    struct File {
        crd: Value,
        cases: Vec<Recorded>,
    }

    let text = support::read(support::folder("KRM_MEND_CUSTOM_VERDICTS"));
    let File { crd, mut cases } = serde_json::from_str(&text).unwrap();
    cases.retain(|it| it.cause.as_deref() != Some("cel"));
    assert!(cases.iter().any(|it| it.accepted) && cases.iter().any(|it| !it.accepted));
    let wrong = cases.iter().filter_map(|case| {
        let findings = objects::judge_documents(34, &[crd.to_string(), case.text()]).remove(1);
        (!case.agrees_with(&findings)).then_some((&case.name, findings))
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}
