//! Time, memory and diff size of whole processes. Run it with `scripts/bench`.

// Sizes here are far below 2^52.
#![allow(clippy::cast_precision_loss)]

mod generate;
mod growth;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::fs::File;
use std::path::Path;
use std::process::Command;
use std::time::Instant;
use std::{env, thread};

use itertools::Itertools;
use similar::{ChangeTag, TextDiff};
use support::{BINARY, read, tool, write};
use tempfile::TempDir;

const RUNS: usize = 9;

/// Every rule runs. A target below 1.15 wakes `delete-webhook`, and then `removed-api` must not
/// fail the run on v1 CRDs.
const EVERY_RULE: [&str; 8] = [
    "--kubernetes-version",
    "1.14",
    "--report-only",
    "removed-api",
    "--platform",
    "openshift",
    "--fixed-ids",
    "remove",
];

/// Migrates to Kubernetes 1.34, and lets through what that version will still refuse.
const TARGET: [&str; 4] = [
    "--kubernetes-version=1.34",
    "--webhook-side-effects=None",
    "--report-only=removed-api",
    "--report-only=invalid-object",
];

const YQ: &str =
    r#"(select(.spec.conversion.strategy == "Webhook") | .spec.preserveUnknownFields) = false"#;

#[derive(Clone, Copy)]
struct Measurement {
    /// Of several runs, the median.
    seconds: f64,
    /// The same, in all threads and the kernel.
    cpu_seconds: f64,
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
        let mut median = |of: fn(&Measurement) -> f64| {
            runs.sort_by(|left, right| of(left).total_cmp(&of(right)));
            of(&runs[RUNS / 2])
        };
        Measurement {
            seconds: median(|it| it.seconds),
            cpu_seconds: median(|it| it.cpu_seconds),
            peak_bytes,
            ..runs[0]
        }
    })
}

/// Runs a job under GNU time, from file to file.
fn measure((program, args, input): Job) -> Measurement {
    let folder = TempDir::new().unwrap();
    let [stdin, stdout, stderr, peak, cpu] =
        ["in", "out", "err", "peak", "cpu"].map(|it| folder.path().join(it));
    write(&stdin, input);
    // bash gives CPU time to the millisecond, and GNU time the memory.
    let mut command = Command::new("bash");
    command
        .args([
            "-c",
            r#"TIMEFORMAT='%3U %3S'; { time "$@" 2>&3; } 3>&2 2>"$0""#,
        ])
        .arg(&cpu);
    command
        .arg(tool("bench", "time"))
        .args(["--quiet", "--format=%M", "--output"])
        .arg(&peak);
    command.arg(program).args(args);
    command.stdin(File::open(&stdin).unwrap());
    command.stdout(File::create(&stdout).unwrap());
    command.stderr(File::create(&stderr).unwrap());

    let start = Instant::now();
    let status = command.status().unwrap();
    let seconds = start.elapsed().as_secs_f64();
    let has_verdict = args.first() == Some(&"check") && status.code() == Some(1);
    assert!(
        status.success() || has_verdict,
        "{command:?}: {}",
        read(&stderr)
    );
    Measurement {
        seconds,
        cpu_seconds: read(&cpu)
            .split_whitespace()
            .map(|it| it.parse::<f64>().unwrap())
            .sum(),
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
    println!(
        "One stream of {:.1} MB, with no settings:",
        megabytes(stream.len())
    );
    let yq = tool("bench", "yq");
    let jobs: [Job; 2] = [(BINARY.as_ref(), &[], stream), (&yq, &[YQ], stream)];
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

fn as_resource_list(stream: &str) {
    let inputs = [generate::restyled(stream), generate::resource_list(stream)];
    let [stream, list] = compare(
        inputs
            .each_ref()
            .map(|it| (BINARY.as_ref(), &EVERY_RULE[..], &**it)),
    );
    println!(
        "As a ResourceList of {:.1} MB: {:.3} s of CPU, {:.2} times the stream's, and {:.1} times the \
         input in memory",
        megabytes(inputs[1].len()),
        list.cpu_seconds,
        list.cpu_seconds / stream.cpu_seconds,
        list.peak_bytes as f64 / inputs[1].len() as f64,
    );
}

/// What a target version adds: the migration, and the API server's checks.
fn with_target(title: &str, stream: &str) {
    let [targeted, plain] = compare([
        (BINARY.as_ref(), &TARGET, stream),
        (BINARY.as_ref(), &[], stream),
    ]);
    println!(
        "{title}, {:.1} MB, for 1.34: {:.3} s of CPU, {:.2} times the {:.3} s with no target; peak {:.1} MB, \
         {:.1} times the input",
        megabytes(stream.len()),
        targeted.cpu_seconds,
        targeted.cpu_seconds / plain.cpu_seconds,
        plain.cpu_seconds,
        megabytes(targeted.peak_bytes),
        targeted.peak_bytes as f64 / stream.len() as f64,
    );
}

fn under_a_memory_cap() {
    let stream = generate::old_deployments(120_000);
    let script = format!(r#"ulimit -v {} && exec "$0" "$@""#, 2 << 20);
    let args = [&["-c", &script, BINARY], &TARGET[..]].concat();
    let run = measure(("bash".as_ref(), &args, &stream));
    println!(
        "120,000 old Deployments, {:.1} MB, under a cap of 2 GiB: {:.1} s, peak {:.0} MB",
        megabytes(stream.len()),
        run.seconds,
        megabytes(run.peak_bytes),
    );
}

/// A stream goes through the filter, files with a log through `diagnose`, and others through `check`.
fn grow(title: &str, inputs: &[growth::Files; 2]) {
    let folders = [(); 2].map(|()| TempDir::new().unwrap());
    let jobs = [0, 1].map(|index| match &inputs[index][..] {
        [(path, stream)] if path.is_empty() => (EVERY_RULE.to_vec(), &**stream),
        files => {
            for (path, text) in files {
                write(folders[index].path().join(path), text);
            }
            let folder = folders[index].path().to_str().unwrap();
            if let Some((_, log)) = files.iter().find(|(path, _)| path == growth::LOG) {
                return (vec!["diagnose", "--infer-owners=none", folder], &**log);
            }
            (
                [&["check", "--render=none", folder], &EVERY_RULE[..]].concat(),
                "",
            )
        }
    });
    let jobs = jobs
        .each_ref()
        .map(|(args, input)| (BINARY.as_ref(), &args[..], *input));
    let [small, large] = compare(jobs).map(|run| run.cpu_seconds);
    println!(
        "{title}: {small:.3} s of CPU, and for ten times it {large:.3} s ({:.1} times)",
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

/// `check` on 200 overlays, beside kustomize building them with one process on each core.
fn many_roots() {
    const ROOTS: usize = 200;
    let folder = TempDir::new().unwrap();
    for (path, text) in growth::overlays(ROOTS) {
        write(folder.path().join(path), text);
    }
    let (path, kustomize) = (
        folder.path().to_str().unwrap(),
        tool("kustomize", "kustomize"),
    );
    let only_kustomize = format!("PATH={}", kustomize.parent().unwrap().display());
    let check = [
        &*only_kustomize,
        BINARY,
        "check",
        "--format=json",
        "--report-only=*",
        path,
    ];
    let report = support::run(Command::new("env").args(check), "").exits(0);
    assert!(
        report.text().contains("overlays/o199\""),
        "the roots were not built"
    );

    let cores = format!("--max-procs={}", thread::available_parallelism().unwrap());
    let build = [
        &*cores,
        "--max-args=1",
        kustomize.to_str().unwrap(),
        "build",
    ];
    let roots = (0..ROOTS)
        .map(|it| format!("{path}/overlays/o{it}"))
        .join("\n");
    let [ours, theirs] = compare([
        ("env".as_ref(), &check, ""),
        ("xargs".as_ref(), &build, &roots),
    ]);
    let unbuilt = measure((BINARY.as_ref(), &["check", "--render=none", path], ""));
    println!(
        "check on {ROOTS} roots: {:.2} s, {:.2} times the {:.2} s of kustomize alone; {:.3} s with --render none",
        ours.seconds,
        ours.seconds / theirs.seconds,
        theirs.seconds,
        unbuilt.seconds,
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
    as_resource_list(&stream);
    with_target("That stream", &stream);
    with_target("One old Deployment", &generate::old_deployments(1));
    with_target("10,000 old Deployments", &generate::old_deployments(10_000));
    under_a_memory_cap();
    if let Some(folder) = env::var_os("KRM_MEND_FIELD") {
        let installs = support::installs(folder.as_ref()).into_iter().map(read);
        with_target(
            "Old installs",
            &installs.map(|it| it + "\n---\n").collect::<String>(),
        );
    }
    grow(
        "That stream",
        &[1, 10].map(|times| vec![(String::new(), stream.repeat(times))]),
    );
    for (title, size, make) in growth::SCENARIOS {
        grow(&format!("{title}, {size}"), &[*size, size * 10].map(make));
    }
    let needs_repair = |install: &&String| support::krm_mend(&[], install).text() != *install;
    match installs
        .iter()
        .filter(needs_repair)
        .max_by_key(|it| it.len())
    {
        Some(install) => under_kustomize(install),
        None => println!("No install needs a repair, so none is built with kustomize."),
    }
    many_roots();
}
