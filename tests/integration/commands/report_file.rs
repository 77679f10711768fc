//! `--report-file` costs the user nothing.

use std::fs::{self, File};

use serde_json::json;

use super::{Folder, ROLE, assert_has};
use crate::support::{BINARY, documents, run};

const FILES: [(&str, &str); 4] = [
    ("app/role.yaml", ROLE),
    ("app/values.yaml", "replicas: 1\n"),
    ("elsewhere.yaml", ROLE),
    ("mend.yaml", "{apiVersion: v1, kind: ConfigMap}"),
];

#[test]
fn it_overwrites_no_input_and_no_manifest() {
    let folder = Folder::with(&FILES);
    fs::hard_link(folder.path("app/values.yaml"), folder.path("linked")).unwrap();
    for command in ["check", "fix"] {
        for report in FILES.map(|(name, _)| name).into_iter().chain(["linked"]) {
            let args = [
                command,
                "app",
                "--config=mend.yaml",
                "--report-file",
                report,
            ];
            let said = folder.run(&args).exits(2).stderr;
            assert_has(&said, &format!("report to {report}: that would overwrite"));
        }
    }
    let mut filter = folder.command(BINARY, &["--report-file=app/values.yaml"]);
    let input = File::open(folder.path("app/values.yaml")).unwrap();
    assert_eq!(filter.stdin(input).output().unwrap().status.code(), Some(2));

    for (name, content) in FILES {
        assert_eq!(folder.read(name), content);
    }
    assert_eq!(fs::read_dir(folder.path("app")).unwrap().count(), 2);
}

#[test]
fn it_overwrites_the_last_report_also_in_a_folder_that_is_read() {
    let folder = Folder::with(&[("role.yaml", ROLE), ("stale.txt", "old")]);
    for report in ["report.json", "report.json", "stale.txt"] {
        folder
            .run(&["check", ".", "--report-file", report])
            .exits(1);
        assert_eq!(
            documents(&folder.read(report))[0]["summary"]["repairable"],
            1
        );
    }
}

#[test]
fn a_resource_list_gets_its_items_back_when_it_cannot_be_written() {
    let list = json!({
        "apiVersion": "config.kubernetes.io/v1",
        "kind": "ResourceList",
        "items": documents(ROLE),
    });
    let folder = Folder::with(&FILES);
    for report in ["absent/report.json", "app/role.yaml"] {
        let mut filter = folder.command(BINARY, &["--report-file", report]);
        let reply = run(&mut filter, list.to_string()).exits(2);
        assert_has(&reply.stderr, "cannot write the report");
        assert_eq!(documents(reply.text())[0]["items"], list["items"]);
    }
}
