//! Keeps the table in `docs/servers.md` equal to what the suite runs.

use crate::{checks, support};

pub fn is_documented() {
    let page = support::read(support::repo("docs/servers.md"));
    let documented: Vec<_> = page.lines().filter(|line| line.starts_with('|')).collect();
    let table = table();
    assert!(
        documented == table,
        "the table in docs/servers.md must be:\n\n{}\n",
        table.join("\n")
    );
}

fn table() -> Vec<String> {
    let versions = checks::versions();
    let row = |rule: &str, claim: &str, cell: &dyn Fn(_) -> String| {
        let cells: Vec<_> = versions.iter().copied().map(cell).collect();
        format!("| {rule} | {claim} | {} |", cells.join(" | "))
    };

    let mut rows = vec![
        row("Rule", "What the server shows", &|version| {
            version.to_string()
        }),
        row("---", "---", &|_| ":-:".into()),
    ];
    rows.extend(checks::all().map(|(rule, check)| {
        let tick = |version| if check.runs_on(version) { "✓" } else { "" }.into();
        row(rule, check.claim, &tick)
    }));
    rows
}
