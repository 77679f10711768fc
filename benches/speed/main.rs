//! Time, memory and diff size of whole processes. Run it with `scripts/bench`.

// Sizes here are far below 2^52.
#![allow(clippy::cast_precision_loss)]

mod generate;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::env;
use std::fs::File;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use similar::{ChangeTag, TextDiff};
use support::{BINARY, read, tool, write};
use tempfile::TempDir;

const RUNS: usize = 9;

/// Every rule runs. A target below 1.15 wakes `delete-webhook`, and then `removed-api` must not
/// fail the run on v1 CRDs.
const EVERY_RULE: [&str; 6] = [
    "--kubernetes-version",
    "1.14",
    "--report-only",
    "removed-api",
    "--platform",
    "openshift",
];

const YQ: &str =
    r#"(select(.spec.conversion.strategy == "Webhook") | .spec.preserveUnknownFields) = false"#;

#[derive(Clone, Copy)]
struct Measurement {
    /// Of several runs, the median.
    seconds: f64,
    /// Of several runs, the highest.
    peak_bytes: usize,
    output_bytes: u64,
}

/// A program, its arguments and its standard input.
type Job<'a> = (&'a Path, &'a [&'a str], &'a str);

/// Runs two jobs in turn, [`RUNS`] times, so that a change in the machine's load meets both.
fn compare(jobs: [Job; 2]) -> [Measurement; 2] {
    let mut runs = [Vec::new(), Vec::new()];
    for _ in 0..RUNS {
        for (job, runs) in jobs.iter().zip(&mut runs) {
            runs.push(measure(*job));
        }
    }
    runs.map(|mut runs| {
        let peak_bytes = runs.iter().map(|run| run.peak_bytes).max().unwrap();
        runs.sort_by(|left, right| left.seconds.total_cmp(&right.seconds));
        Measurement {
            peak_bytes,
            ..runs[RUNS / 2]
        }
    })
}

/// Runs a job under GNU time, from file to file.
fn measure((program, args, input): Job) -> Measurement {
    let folder = TempDir::new().unwrap();
    let [stdin, stdout, stderr, peak] =
        ["in", "out", "err", "peak"].map(|it| folder.path().join(it));
    write(&stdin, input);
    let mut command = Command::new(tool("bench", "time"));
    command.args(["--format=%M", "--output"]).arg(&peak);
    command.arg(program).args(args);
    command.stdin(File::open(&stdin).unwrap());
    command.stdout(File::create(&stdout).unwrap());
    command.stderr(File::create(&stderr).unwrap());

    let start = Instant::now();
    let status = command.status().unwrap();
    let seconds = start.elapsed().as_secs_f64();
    assert!(status.success(), "{command:?}: {}", read(&stderr));
    Measurement {
        seconds,
        peak_bytes: read(&peak).trim().parse::<usize>().unwrap() * 1024,
        output_bytes: stdout.metadata().unwrap().len(),
    }
}

fn megabytes(bytes: usize) -> f64 {
    bytes as f64 / 1e6
}

fn changed_lines(before: &str, after: &str) -> usize {
    let diff = TextDiff::from_lines(before, after);
    diff.iter_all_changes()
        .filter(|it| it.tag() != ChangeTag::Equal)
        .count()
}

fn beside_yq(installs: &[String], stream: &str) {
    println!("One stream of {:.1} MB:", megabytes(stream.len()));
    let yq = tool("bench", "yq");
    let jobs: [Job; 2] = [(BINARY.as_ref(), &EVERY_RULE, stream), (&yq, &[YQ], stream)];
    let [ours, theirs] = compare(jobs);
    for (name, (program, args, _), run) in [("krm-mend", jobs[0], ours), ("yq", jobs[1], theirs)] {
        // File by file, as a diff of two 200,000-line texts that differ throughout is not exact.
        let lines = installs.iter().map(|install| {
            changed_lines(
                install,
                support::run(Command::new(program).args(args), install)
                    .exits(0)
                    .text(),
            )
        });
        println!(
            "  {name:8} {:6.3} s, peak {:5.1} MB ({:.1} times the input), {} lines added or removed",
            run.seconds,
            megabytes(run.peak_bytes),
            run.peak_bytes as f64 / stream.len() as f64,
            lines.sum::<usize>(),
        );
    }
    println!(
        "  krm-mend is {:.1} times as fast",
        theirs.seconds / ours.seconds
    );
}

fn growth(title: &str, small: &str, large: &str) {
    let [small, large] =
        compare([small, large].map(|input| (BINARY.as_ref(), &EVERY_RULE[..], input)))
            .map(|run| run.seconds);
    println!(
        "{title}: {small:.3} s, then {large:.3} s ({:.1} times as long)",
        large / small
    );
}

fn under_kustomize(install: &str) {
    let config = format!(
        "apiVersion: krm-mend.dev/v1alpha1
kind: Mend
metadata:
  name: mend
  annotations:
    config.kubernetes.io/function: 'exec: {{path: {BINARY:?}}}'
"
    );
    let folder = TempDir::new().unwrap();
    let [plain, mended] =
        [("plain", ""), ("mended", "transformers: [mend.yaml]\n")].map(|(name, transformers)| {
            let path = folder.path().join(name);
            write(path.join("install.yaml"), install);
            write(path.join("mend.yaml"), &config);
            write(
                path.join("kustomization.yaml"),
                format!("resources: [install.yaml]\n{transformers}"),
            );
            path.to_str().unwrap().to_owned()
        });
    let kustomize = tool("kustomize", "kustomize");
    let args =
        [&plain, &mended].map(|path| ["build", "--enable-alpha-plugins", "--enable-exec", path]);
    let [plain, mended] = compare([(&kustomize, &args[0], ""), (&kustomize, &args[1], "")]);
    assert_ne!(
        plain.output_bytes, mended.output_bytes,
        "the function did not run"
    );
    println!(
        "kustomize build of the largest install, {:.1} MB: {:.3} s, and {:.3} s with the function, \
         which alone takes {:.3} s",
        megabytes(install.len()),
        plain.seconds,
        mended.seconds,
        measure((BINARY.as_ref(), &[], install)).seconds,
    );
}

fn main() {
    // `cargo test --all-targets` runs this too, without the flag and without the tools.
    if !env::args().any(|arg| arg == "--bench") {
        return;
    }
    let installs = match env::var_os("KRM_MEND_CORPUS") {
        Some(_) => support::corpus_files().iter().map(read).collect(),
        None => generate::installs(45),
    };
    let stream: String = installs.iter().flat_map(|it| [it, "\n---\n"]).collect();

    beside_yq(&installs, &stream);
    growth("That stream, and ten times it", &stream, &stream.repeat(10));
    let [few, many] = [2_000, 20_000].map(generate::bound_roles);
    growth("2,000 bound roles, and 20,000", &few, &many);
    let needs_repair = |install: &&String| support::krm_mend(&[], install).text() != *install;
    match installs
        .iter()
        .filter(needs_repair)
        .max_by_key(|it| it.len())
    {
        Some(install) => under_kustomize(install),
        None => println!("No install needs a repair, so none is built with kustomize."),
    }
}
