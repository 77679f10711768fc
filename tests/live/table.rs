//! Keeps the table in `docs/servers.md` equal to what the suite runs.

use std::env;

use itertools::Itertools;

use crate::harness::server::Version;
use crate::{checks, support};

/// With `UPDATE_EXPECT=1`, writes the table instead.
pub fn is_documented() {
    let path = support::repo("docs/servers.md");
    let page = support::read(&path);
    let documented = page.lines().filter(|line| line.starts_with('|')).join("\n");
    let table = table().join("\n");
    if env::var_os("UPDATE_EXPECT").is_some() {
        return support::write(path, page.replace(&documented, &table));
    }
    assert!(
        documented == table,
        "the table in docs/servers.md must be:\n\n{table}\n"
    );
}

fn table() -> Vec<String> {
    let header = [
        "| Rule | What the server shows | Kubernetes |",
        "| --- | --- | --- |",
    ];
    let rows = checks::all().map(|(rule, check)| {
        let versions = check.minors.iter().map(|it| Version(*it)).join(", ");
        format!("| {rule} | {} | {versions} |", check.claim)
    });
    header.map(String::from).into_iter().chain(rows).collect()
}
