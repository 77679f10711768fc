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

const RUNS: usize = 5;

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

struct Measurement {
    /// The median.
    seconds: f64,
    /// The highest.
    peak_bytes: usize,
    output: String,
}

/// Runs a program [`RUNS`] times under GNU time, from file to file.
fn measure(program: impl AsRef<Path>, args: &[&str], input: &str) -> Measurement {
    let folder = TempDir::new().unwrap();
    let [stdin, stdout, stderr, peak] =
        ["in", "out", "err", "peak"].map(|it| folder.path().join(it));
    write(&stdin, input);
    let (mut seconds, mut peak_bytes) = (Vec::new(), 0);
    for _ in 0..RUNS {
        let mut command = Command::new(tool("bench", "time"));
        command
            .args(["--format=%M", "--output"])
            .arg(&peak)
            .arg(program.as_ref())
            .args(args);
        command.stdin(File::open(&stdin).unwrap());
        command.stdout(File::create(&stdout).unwrap());
        command.stderr(File::create(&stderr).unwrap());
        let start = Instant::now();
        let status = command.status().unwrap();
        seconds.push(start.elapsed().as_secs_f64());
        assert!(status.success(), "{command:?}: {}", read(&stderr));
        peak_bytes = peak_bytes.max(read(&peak).trim().parse::<usize>().unwrap() * 1024);
    }
    seconds.sort_by(f64::total_cmp);
    Measurement {
        seconds: seconds[RUNS / 2],
        peak_bytes,
        output: read(&stdout),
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
    let tools = [
        ("krm-mend", BINARY.into(), &EVERY_RULE[..]),
        ("yq", tool("bench", "yq"), &[YQ]),
    ];
    let [ours, theirs] = tools.map(|(name, program, args)| {
        let run = measure(&program, args, stream);
        // File by file, as a diff of two 200,000-line texts that differ throughout is not exact.
        let lines = installs.iter().map(|install| {
            changed_lines(install, support::run(Command::new(&program).args(args), install).exits(0).text())
        });
        println!(
            "  {name:8} {:6.3} s, peak {:5.1} MB ({:.1} times the input), {} lines added or removed",
            run.seconds,
            megabytes(run.peak_bytes),
            run.peak_bytes as f64 / stream.len() as f64,
            lines.sum::<usize>(),
        );
        run.seconds
    });
    println!("  krm-mend is {:.1} times as fast", theirs / ours);
}

fn growth(title: &str, small: &str, large: &str) {
    let [small, large] = [small, large].map(|input| measure(BINARY, &EVERY_RULE, input).seconds);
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
    let [plain, mended] = ["", "transformers: [mend.yaml]\n"].map(|transformers| {
        let folder = TempDir::new().unwrap();
        let path = folder.path();
        write(path.join("install.yaml"), install);
        write(path.join("mend.yaml"), &config);
        write(
            path.join("kustomization.yaml"),
            format!("resources: [install.yaml]\n{transformers}"),
        );
        let args = [
            "build",
            "--enable-alpha-plugins",
            "--enable-exec",
            path.to_str().unwrap(),
        ];
        measure(tool("kustomize", "kustomize"), &args, "")
    });
    assert!(plain.output != mended.output, "the function did not run");
    println!(
        "kustomize build of the largest install, {:.1} MB: {:.3} s, and {:.3} s with the function, \
         which alone takes {:.3} s",
        megabytes(install.len()),
        plain.seconds,
        mended.seconds,
        measure(BINARY, &[], install).seconds,
    );
}

fn main() {
    // `cargo test --all-targets` runs this too, without the flag and without the tools.
    if !env::args().any(|arg| arg == "--bench") {
        return;
    }
    let installs = match env::var_os("KRM_MEND_CORPUS") {
        Some(_) => support::corpus_files().iter().map(read).collect(),
        None => generate::installs(36),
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
