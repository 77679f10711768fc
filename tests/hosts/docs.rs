//! The pages of `docs/hosts`, followed from a fresh copy of the repository.
//!
//! Every `sh` block must succeed as it is written. `sh helm3` asks for Helm 3, and commands that
//! need a cluster or a registry are in `console` blocks.

use std::fs;

use crate::build::{compile, load_image};
use crate::sandbox::Sandbox;
use crate::support::{read, repo, tool};

/// The info string and the text of each fenced block.
pub fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced.map(|block| block.split_once('\n').unwrap())
}

#[test]
fn every_command_of_every_page_works() {
    for entry in fs::read_dir(repo("docs/hosts")).unwrap() {
        let path = entry.unwrap().path();
        let page = read(&path);
        let sandbox = Sandbox::new();
        sandbox.commit();
        if page.contains("](image.md)") {
            load_image(&sandbox);
        }

        let scripts: Vec<_> = blocks(&page)
            .filter(|(info, _)| info.starts_with("sh"))
            .collect();
        assert!(!scripts.is_empty(), "{} has nothing to try", path.display());
        for (info, script) in scripts {
            println!("{}:\n{script}", path.display());
            sandbox.install(&tool(info.strip_prefix("sh ").unwrap_or("helm4"), "helm"));
            if script.contains("functions/image/build") {
                compile(&sandbox, script).exits(0);
            } else {
                sandbox.sh(script).exits(0);
            }
        }
    }
}
