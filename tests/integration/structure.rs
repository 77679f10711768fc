//! Imports between the modules of `src` go one way, which the compiler does not check.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use regex::Regex;

use crate::support::{read, repo};

/// The text of each file below a folder, by its module's path.
fn modules(folder: &Path, above: &[String], into: &mut BTreeMap<Vec<String>, String>) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let own = [above, std::slice::from_ref(&name)].concat();
        if path.is_dir() {
            modules(&path, &own, into);
        } else if name != "tests" && path.extension().is_some_and(|it| it == "rs") {
            let code = read(&path);
            let code = code.split("#[cfg(test)]").next().unwrap().lines();
            let code: Vec<_> = code
                .filter(|it| !it.trim_start().starts_with("//"))
                .collect();
            into.insert(
                if name == "mod" { above.to_vec() } else { own },
                code.join("\n"),
            );
        }
    }
}

fn source() -> BTreeMap<Vec<String>, String> {
    let mut source = BTreeMap::new();
    modules(&repo("src"), &[], &mut source);
    source
}

#[test]
fn no_modules_import_each_other() {
    let path = Regex::new(r"\b(crate|super)::((?:[a-z_]+::)*)(\{[^}]*\}|\w+)").unwrap();
    let source = source();
    // An import is an edge between the two siblings at which the paths part.
    let mut edges = BTreeSet::new();
    for (module, code) in &source {
        for found in path.captures_iter(code) {
            let start = if &found[1] == "super" {
                module.len() - 1
            } else {
                0
            };
            for last in found[3].split(['{', '}', ',']) {
                let steps = found[2]
                    .split("::")
                    .chain([last.trim()])
                    .filter(|it| !it.is_empty());
                let target: Vec<_> = module[..start]
                    .iter()
                    .cloned()
                    .chain(steps.map(Into::into))
                    .collect();
                let fork = module.iter().zip(&target).position(|(a, b)| a != b);
                edges.extend(fork.map(|at| (module[..=at].to_vec(), target[..=at].to_vec())));
            }
        }
    }
    assert!(edges.contains(&(vec!["engine".into()], vec!["rules".into()])));

    // What imports nothing that is left is in no cycle.
    while let Some((_, leaf)) = edges
        .iter()
        .find(|(_, to)| edges.iter().all(|(from, _)| from != to))
        .cloned()
    {
        edges.retain(|(_, to)| *to != leaf);
    }
    assert!(edges.is_empty(), "these lead into a cycle: {edges:?}");
}
