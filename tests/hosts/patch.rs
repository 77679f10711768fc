//! The patches for a render on standard input, applied by the real kustomize and Flux.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use rayon::prelude::*;
use tempfile::TempDir;

use crate::support::{
    Run, corpus_files, documents, installs, krm_mend, read, repo, run, tool, write,
};

const ALL_SETTINGS: &str =
    "--kubernetes-version 1.34 --webhook-side-effects None --platform openshift --fixed-ids remove";

/// kustomize respells a few values, such as timestamps, in an object that it patches. This patch
/// changes nothing else, and has it do that to every object on both sides of a comparison.
const RESPELL: &str = "[{target: {kind: '.*'}, patch: '- {op: copy, from: /kind, path: /kind}'}]";

const FLUX_HEADER: &str = "\
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: app, namespace: flux-system}
";

#[derive(Clone, Copy, Debug)]
enum Host {
    Kustomize,
    Flux,
}

impl Host {
    fn patch(self, settings: &[&str], input: &str) -> Run {
        let name = match self {
            Self::Kustomize => "kustomize",
            Self::Flux => "flux-kustomization",
        };
        krm_mend(&[&["patch", "--for", name], settings].concat(), input)
    }

    /// Builds `input` with what `patch` printed, if anything.
    fn build(self, input: &str, printed: Option<&str>) -> Run {
        let folder = TempDir::new().unwrap();
        let path = |name: &str| folder.path().join(name);
        write(path("base/input.yaml"), input);
        write(
            path("base/kustomization.yaml"),
            format!("resources: [input.yaml]\npatches: {RESPELL}"),
        );
        let mut command = match self {
            Self::Kustomize => {
                let components = if printed.is_some() { "[mend]" } else { "[]" };
                write(
                    path("kustomization.yaml"),
                    format!("resources: [base]\ncomponents: {components}"),
                );
                write(path("mend/kustomization.yaml"), printed.unwrap_or_default());
                let mut command = Command::new(tool("kustomize", "kustomize"));
                command.arg("build");
                command
            }
            Self::Flux => {
                write(
                    path("flux.yaml"),
                    [FLUX_HEADER, printed.unwrap_or("spec: {}")].concat(),
                );
                let mut command = Command::new(tool("flux", "flux"));
                command.args(
                    "build kustomization app --path base --kustomization-file flux.yaml --dry-run"
                        .split(' '),
                );
                command
            }
        };
        command
            .env("KUBECONFIG", path("no-cluster"))
            .env("GOMAXPROCS", "1");
        run(command.current_dir(&folder), "")
    }

    /// Asserts that the patched build of `input` is the build of the filter's output. Returns false if
    /// the filter fails or changes nothing, or if the host refuses the input.
    fn agrees_with_filter(self, settings: &[&str], input: &str, name: &str) -> bool {
        let (filter, patch) = (krm_mend(settings, input), self.patch(settings, input));
        if filter.code != Some(0) || filter.text() == input {
            assert_eq!(patch.code, filter.code, "{name}: {}", patch.stderr);
            return false;
        }
        let patched = self.build(input, Some(patch.text()));
        if patch.code != Some(0) || patched.code != Some(0) {
            let is_refused = self.build(input, None).code != Some(0);
            let causes = ["error[patch] Secret/", "has no `apiVersion`, which a patch"];
            let is_excused = causes.iter().any(|it| patch.stderr.contains(it));
            assert!(
                is_refused || is_excused,
                "{name} under {self:?}: {}{}",
                patch.stderr,
                patched.stderr
            );
            return false;
        }
        assert!(
            patch.stdout.len() < 256 << 10,
            "{name}: {} bytes",
            patch.stdout.len()
        );
        let expected = self.build(filter.text(), None).exits(0);
        let [patched, expected] = [&patched, &expected].map(sorted_documents);
        let wrong = patched
            .iter()
            .zip(&expected)
            .find(|(left, right)| left != right);
        if let Some((patched, expected)) = wrong {
            let diff = similar::TextDiff::from_lines(*expected, *patched);
            panic!("{name} under {self:?}:\n{}", diff.unified_diff());
        }
        assert_eq!(patched.len(), expected.len(), "{name}");
        true
    }
}

/// Both hosts print an object's keys in order, so equal values have equal text.
fn sorted_documents(build: &Run) -> Vec<&str> {
    let documents = build.text().trim_start_matches("---\n").split("\n---\n");
    let mut documents: Vec<_> = documents
        .map(str::trim_end)
        .filter(|it| !it.is_empty())
        .collect();
    documents.sort_unstable();
    documents
}

#[test]
#[ignore = "needs KRM_MEND_CORPUS"]
fn every_real_install_builds_to_the_filters_output() {
    let settings: Vec<_> = ALL_SETTINGS.split(' ').collect();
    let field = env::var_os("KRM_MEND_FIELD").map(|it| installs(it.as_ref()));
    let files = [corpus_files(), field.unwrap_or_default()].concat();
    for host in [Host::Kustomize, Host::Flux] {
        let agrees = |file: &&PathBuf| {
            host.agrees_with_filter(&settings, &read(file), &file.to_string_lossy())
        };
        let compared = files.par_iter().filter(agrees).count();
        println!(
            "{host:?} builds {compared} of {} installs as the filter repairs them",
            files.len()
        );
        assert!(compared * 4 > files.len() * 3);
    }
}

/// A new rule's fixtures are thereby tests of its patches too.
#[test]
fn every_fixture_builds_to_the_filters_output() {
    let folders = |parent: PathBuf| fs::read_dir(parent).unwrap().map(|it| it.unwrap().path());
    let fixtures = folders(repo("tests/fixtures"))
        .filter(|it| it.is_dir())
        .flat_map(folders);
    let agrees = |fixture: &PathBuf| {
        let config = fixture.join("config.yaml");
        let flags = ["--config", config.to_str().unwrap()];
        // kustomize reads anchors and YAML 1.1 scalars otherwise than kubectl, so the input is a build.
        let build = Host::Kustomize.build(&read(fixture.join("input.yaml")), None);
        let settings = if config.exists() { &flags[..] } else { &[] };
        build.code == Some(0)
            && Host::Kustomize.agrees_with_filter(
                settings,
                build.text(),
                &fixture.to_string_lossy(),
            )
    };
    let fixtures: Vec<_> = fixtures.collect();
    assert!(fixtures.into_par_iter().filter(agrees).count() > 50);
}

const OPERATOR: &str = "
apiVersion: rbac.authorization.k8s.io/v1beta1
kind: ClusterRole
metadata: {name: manager}
rules:
- {apiGroups: [example.com], resources: [widgets], verbs: [update]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: manager}
spec:
  selector: {matchLabels: {app: a}}
  template:
    metadata: {labels: {app: a}}
    spec:
      containers:
      - {name: manager, image: a, securityContext: {runAsUser: 1000}}
";

/// The build of a later release of [`OPERATOR`], with the patches for this one.
fn after_upstream_changes(old: &str, new: &str) -> Run {
    assert!(OPERATOR.contains(old));
    let settings: Vec<_> = ALL_SETTINGS.split(' ').collect();
    let patches = Host::Kustomize.patch(&settings, OPERATOR).exits(0);
    Host::Kustomize.build(&OPERATOR.replace(old, new), Some(patches.text()))
}

#[test]
fn a_migration_turns_itself_off_and_the_grant_stays() {
    // A version that the patch would have overwritten, had it run.
    let build = after_upstream_changes("k8s.io/v1beta1", "k8s.io/v2").exits(0);
    let role = &documents(build.text())[0];
    assert_eq!(role["apiVersion"], "rbac.authorization.k8s.io/v2");
    assert_eq!(role["rules"][1]["resources"][0], "widgets/finalizers");
}

#[test]
fn a_repeated_grant_is_harmless() {
    let grant = "- {apiGroups: [example.com], resources: [widgets/finalizers], verbs: [update]}\n";
    let build = after_upstream_changes("rules:\n", &format!("rules:\n{grant}")).exits(0);
    let rules = &documents(build.text())[0]["rules"];
    assert_eq!(rules[0], rules[2]);
}

#[test]
fn a_shifted_item_or_a_changed_value_stops_the_build() {
    let sidecar =
        "containers:\n      - {name: proxy, image: b, securityContext: {runAsUser: 1000}}\n";
    for (old, new) in [
        ("containers:\n", sidecar),
        ("runAsUser: 1000", "runAsUser: 2000"),
    ] {
        let build = after_upstream_changes(old, new).exits(1);
        assert!(build.stderr.contains("test failed"), "{}", build.stderr);
    }
}

#[test]
fn variables_in_patches_outlive_a_parent_kustomization() {
    let input = "
apiVersion: extensions/v1beta1
kind: Deployment
metadata: {name: '${name}'}
spec:
  template:
    metadata: {labels: {'on': '010', tier: '${tier}', cost: '$$ <${cost}'}}
    spec: {containers: [{name: a, image: a}]}
";
    let settings = ["--kubernetes-version", "1.34"];
    let printed = Host::Flux.patch(&settings, input).exits(0);
    let child = [FLUX_HEADER, printed.text()].concat();
    let parent = "spec: {postBuild: {substitute: {name: wrong, tier: wrong}}}";
    let applied = documents(Host::Flux.build(&child, Some(parent)).exits(0).text()).remove(0);
    assert_eq!(applied["spec"], documents(&child)[0]["spec"]);
    assert!(Host::Flux.agrees_with_filter(&settings, input, "variables"));
}
