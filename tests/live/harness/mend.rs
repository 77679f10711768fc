//! Running the binary under test.

use serde::Deserialize;
use serde_json::Value;

use super::server::Version;
use crate::support;

/// What `krm-mend` made of some manifests.
pub struct Mended {
    pub code: Option<i32>,
    pub text: String,
    pub log: String,
    pub findings: Vec<Finding>,
}

/// The part of a reported finding that a server can confirm.
#[derive(Deserialize)]
pub struct Finding {
    pub rule: String,
    pub code: String,
    pub severity: String,
    pub object: Value,
    pub field: Option<String>,
    pub message: String,
}

#[derive(Deserialize)]
struct Report {
    findings: Vec<Finding>,
}

impl Mended {
    /// Runs the filter, which may report errors but must not fail.
    #[track_caller]
    pub fn new(flags: &[&str], manifests: &str) -> Self {
        let file = tempfile::NamedTempFile::new().unwrap();
        let flags = [flags, &["--report-file", file.path().to_str().unwrap()]].concat();
        let run = support::krm_mend(&flags, manifests);
        assert!(matches!(run.code, Some(0 | 1)), "{}", run.stderr);
        let report: Report = serde_json::from_str(&support::read(&file)).unwrap();
        Self {
            code: run.code,
            text: run.text().to_owned(),
            log: run.stderr,
            findings: report.findings,
        }
    }

    /// Runs the filter for a declared target.
    #[track_caller]
    pub fn targeting(version: Version, flags: &[&str], manifests: &str) -> Self {
        let target = format!("--kubernetes-version={version}");
        Self::new(&[flags, &[&target]].concat(), manifests)
    }

    pub fn reports(&self, rule: &str, severity: &str) -> bool {
        let mut findings = self.findings.iter();
        findings.any(|finding| finding.rule == rule && finding.severity == severity)
    }
}

/// The output for a declared target, from a run that left no error.
#[track_caller]
pub fn mend(version: Version, flags: &[&str], manifests: &str) -> String {
    let mended = Mended::targeting(version, flags, manifests);
    assert_eq!(mended.code, Some(0), "{}", mended.log);
    mended.text
}

/// A YAML stream in block style, as generators write it.
pub fn yaml<'a>(objects: impl IntoIterator<Item = &'a Value>) -> String {
    let documents = objects.into_iter().map(serde_yaml::to_string);
    documents
        .map(Result::unwrap)
        .collect::<Vec<_>>()
        .join("---\n")
}

/// The first document of a stream.
pub fn first(stream: &str) -> Value {
    support::documents(stream).swap_remove(0)
}
