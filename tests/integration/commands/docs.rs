//! The manual says what the program does.

use std::fs;
use std::path::PathBuf;

use expect_test::expect_file;
use krm_mend::internal::{
    ApiResource, INPUT_CODES, PATCH_CODES, RULES, SETTINGS, api_resources, json_schema,
};
use serde_json::json;
use similar::{ChangeTag, TextDiff};

use super::assert_has;
use crate::support::{documents, krm_mend, krm_mend_with_findings, read, repo};

/// The content of a page's first fenced block in `language`.
fn block<'a>(page: &'a str, language: &str) -> Option<&'a str> {
    let (_, rest) = page.split_once(&format!("```{language}\n"))?;
    Some(rest.split_once("```\n")?.0)
}

/// One side of a diff that shows a whole file.
fn side(diff: &str, without: char) -> String {
    let lines = diff
        .split_inclusive('\n')
        .filter(|line| !line.starts_with(without));
    lines
        .map(|line| line[1..].replace("<300,000 characters>", &"x".repeat(300_000)))
        .collect()
}

/// A page has a `console` block with a command and what it reports, and a `diff` block with the
/// manifest before and after.
#[test]
fn each_rules_example_is_true() {
    // A rule with no codes runs only in `diagnose`, whose tests have its example.
    for rule in RULES.iter().filter(|it| !it.codes.is_empty()) {
        let (command, report) = block(rule.page, "console")
            .unwrap()
            .split_once('\n')
            .unwrap();
        let args: Vec<_> = command
            .split(' ')
            .skip(2)
            .take_while(|it| *it != "<")
            .collect();
        let diff = block(rule.page, "diff").unwrap();
        let (before, after) = (side(diff, '+'), side(diff, '-'));

        let (run, findings) = krm_mend_with_findings(&args, &before);
        assert_eq!(run.stderr, report, "{}", rule.name);
        assert_has(report, rule.name);
        assert!(
            findings.list(&["rule"]).contains(&rule.name.into()),
            "{findings:?}"
        );
        // These rules never edit, so their examples show a change made by hand.
        if !["dangling-reference", "removed-api", "webhook-wiring"].contains(&rule.name) {
            let repair = format!("{} repaired", rule.name);
            let made = findings.list(&["rule", "status"]);
            assert!(made.contains(&repair), "{findings:?}");
            assert_eq!(run.exits(0).text(), after, "{}", rule.name);
        }
        assert_eq!(krm_mend(&args, &after).exits(0).stderr, "", "{}", rule.name);
    }
}

#[test]
fn every_code_is_on_its_rules_page() {
    for rule in RULES {
        for code in rule.codes {
            assert_eq!(code.rule, rule.name);
            assert_has(rule.page, &format!("`{}`", code.name));
        }
    }
    for code in PATCH_CODES {
        assert_has(&read(repo("docs/patch.md")), &format!("`{}`", code.name));
    }
    for code in INPUT_CODES.into_iter().flatten() {
        assert_has(&read(repo("docs/commands.md")), &format!("`{}`", code.name));
    }
}

/// `docs/cluster-upgrade.md` has users apply a migration for the next version to the cluster of today.
#[test]
fn each_version_serves_the_migrations_for_the_next() {
    let mut migrated = 0;
    for minor in 15..34 {
        let served = api_resources(minor);
        let betas = served.iter().filter(|it| !it.api_version.contains("alpha"));
        let objects = betas.map(|it| {
            let metadata = json!({"name": it.api_version});
            json!({"apiVersion": it.api_version, "kind": it.kind, "metadata": metadata}).to_string()
        });
        let target = format!("--kubernetes-version=1.{}", minor + 1);
        let others = RULES
            .iter()
            .map(|it| it.name)
            .filter(|it| *it != "api-migration");
        let skip = format!("--skip={}", others.collect::<Vec<_>>().join(","));
        let run = krm_mend(
            &[&target, &skip],
            objects.collect::<Vec<_>>().join("\n---\n"),
        );
        for object in documents(run.exits(0).text()) {
            let is_same = |it: &ApiResource| {
                object["apiVersion"] == it.api_version && object["kind"] == it.kind
            };
            assert!(served.iter().any(is_same), "1.{minor} lacks {object}");
            migrated += usize::from(object["apiVersion"] != object["metadata"]["name"]);
        }
    }
    assert!(migrated > 0);
}

#[test]
fn the_readme_shows_the_real_diff() {
    let input = read(repo("examples/stream/operator.yaml"));
    let run = krm_mend(&[], &input).exits(0);
    let diff = TextDiff::from_lines(input.as_str(), run.text());
    let real = diff
        .iter_all_changes()
        .filter(|change| change.tag() != ChangeTag::Equal);
    let real: String = real
        .flat_map(|it| [it.tag().to_string(), it.to_string()])
        .collect();

    let readme = read(repo("README.md"));
    let shown = block(&readme, "diff").unwrap().split_inclusive('\n');
    assert_eq!(
        shown
            .filter(|line| line.starts_with(['+', '-']))
            .collect::<String>(),
        real
    );
}

#[test]
fn explain_prints_the_pages_of_the_manual() {
    let list = krm_mend(&["explain"], "").exits(0);
    assert_eq!(
        list.text().lines().count(),
        fs::read_dir(repo("docs/rules")).unwrap().count()
    );
    for line in list.text().lines() {
        let name = line.split(' ').next().unwrap();
        let page = read(repo(&format!("docs/rules/{name}.md")));
        assert_eq!(krm_mend(&["explain", name], "").exits(0).text(), page);
        assert_has(&read(repo("README.md")), &format!("docs/rules/{name}.md"));
    }
    let run = krm_mend(&["explain", "cabundle"], "").exits(2);
    assert_has(&run.stderr, "did you mean \"ca-bundle\"?");
}

#[test]
fn every_setting_is_in_the_manual_and_the_schema() {
    let page = read(repo("docs/settings.md"));
    for setting in SETTINGS {
        assert_has(&page, &format!("| `{}` |", setting.name));
    }
    krm_mend::Settings::from_config(block(&page, "yaml").unwrap().as_bytes()).unwrap();
    expect_file![repo("docs/mend.schema.json")].assert_eq(&format!("{:#}\n", json_schema()));
}

#[test]
fn the_fuzzer_tries_every_setting() {
    let target = read(repo("fuzz/fuzz_targets/filter.rs"));
    for setting in SETTINGS {
        assert_has(&target, &format!("{}=", setting.name));
    }
}

#[test]
fn help_has_examples_and_completions_know_the_settings() {
    assert_has(krm_mend(&["--help"], "").exits(0).text(), "Examples:");
    for shell in ["bash", "zsh", "fish"] {
        let run = krm_mend(&["completions", shell], "").exits(0);
        assert_has(run.text(), "ca-bundle-policy");
        assert_has(run.text(), "openshift");
    }
}

#[test]
fn help_shows_a_function_config_that_works() {
    let help = krm_mend(&["--help"], "").exits(0);
    let (_, section) = help.text().split_once("Function config:").unwrap();
    let config = section.split("\n\n").nth(1).unwrap();
    assert_has(config, "kind: Mend");
    krm_mend::Settings::from_config(config.as_bytes()).unwrap();
}

#[test]
fn links_between_pages_lead_somewhere() {
    let mut pages: Vec<PathBuf> = vec![repo("README.md")];
    for folder in ["docs", "docs/hosts", "docs/rules"] {
        pages.extend(
            fs::read_dir(repo(folder))
                .unwrap()
                .map(|it| it.unwrap().path()),
        );
    }
    for page in pages
        .iter()
        .filter(|it| it.extension().is_some_and(|it| it == "md"))
    {
        for link in read(page).split("](").skip(1) {
            let target = link.split([')', '#']).next().unwrap();
            let exists = target.starts_with("https://") || page.with_file_name(target).exists();
            assert!(exists, "{} links to {target}", page.display());
        }
    }
}
