//! `krm-mend fix`: repairs files in place, or prints the repairs as a diff.

use std::fs::{self, OpenOptions};
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Result, ensure};

use super::args::FixArgs;
use super::file_run::FileRun;
use super::inputs::Inputs;
use super::options::Options;
use super::replace::Staged;
use crate::engine::{self, RunMode, input_code};
use crate::finding::{Finding, Severity, Verbosity};
use crate::report::{self, diff};
use crate::rules::Defect;
use crate::settings::Settings;
use crate::source::FileOrigin;
use crate::system::io;
use crate::yaml::{Stream, Text};

pub fn run(args: &FixArgs, options: &Options) -> Result<bool> {
    #[cfg(unix)]
    refuse_kpt()?;
    let settings = options.settings()?;
    let is_piped = args.paths == [Path::new("-")] && !Path::new("-").exists();
    ensure!(
        args.diff || !is_piped,
        "`fix` cannot write to standard input. Add --diff, or pipe the manifests through `krm-mend` with no command."
    );
    let mut inputs = if is_piped {
        Inputs::stdin()?
    } else {
        Inputs::gather(&args.paths, &args.exclude)?
    };
    let mode = if args.diff {
        RunMode::Preview
    } else {
        RunMode::Fix
    };
    let mut run = FileRun::of(&mut inputs, args.render, options, &settings, mode)?;
    if args.diff {
        preview(&mut run, options)?;
    } else {
        write(&mut run, options)?;
    }
    let verbosity = options.verbosity();
    io::eprint_lines(report::fix::render(&run.outcome.findings, verbosity))?;
    io::eprint_lines((verbosity != Verbosity::Quiet).then(|| run.closing_line()))?;
    Ok(!run.outcome.fails())
}

/// kpt takes an empty standard output for a package with no files, and deletes them all. We know
/// kpt by a variable that it sets: to look at standard input would use up a calling script's.
#[cfg(unix)]
fn refuse_kpt() -> Result<()> {
    use std::os::unix::fs::FileTypeExt;

    let is_set = std::env::var_os("KUSTOMIZE_ENABLE_ALPHA_COMMANDS").is_some();
    let is_piped = || fs::metadata("/dev/stdin").is_ok_and(|it| it.file_type().is_fifo());
    ensure!(
        !(is_set && is_piped()),
        "`fix` is not a KRM function, and kpt would delete every file of the package. Give kpt \
         `krm-mend` with no command. If kpt is not the caller, add `< /dev/null`."
    );
    Ok(())
}

fn preview(run: &mut FileRun, options: &Options) -> Result<()> {
    let inputs = run.inputs;
    let mut patches = Vec::new();
    for (index, new) in &run.changes {
        let file = &inputs.files[*index];
        if let Some(patch) = diff::render(&file.name, &file.bytes, new) {
            patches.push(patch);
        } else {
            // An error, because whoever applies the diff must not take it for all the repairs.
            let problem = "The file is left out of the diff, which would show Secret data.";
            let defect = Defect::new(input_code::DIFF_LEFT_OUT, problem)
                .severity(Severity::Error)
                .help(
                    "Repair the file with `krm-mend fix`, or move the Secret to a file of its own.",
                );
            run.outcome.findings.extend(unskippable(defect, &file.name));
        }
    }
    options.write_report(&run.outcome.findings, run.coverage(), &inputs.paths)?;
    io::print_all(patches)
}

fn write(run: &mut FileRun, options: &Options) -> Result<()> {
    let inputs = run.inputs;
    let staged = Staged::new(inputs, &run.changes)?;
    let warnings = run.changes.iter().flat_map(|(index, new)| {
        let name = &inputs.files[*index].name;
        write_warnings(inputs, *index)
            .into_iter()
            .chain(left_empty(name, new))
    });
    run.outcome.findings.extend(warnings);
    options.write_report(&run.outcome.findings, run.coverage(), &inputs.paths)?;
    staged.commit()
}

/// Warns if the user may not expect a file to be written.
fn write_warnings(inputs: &Inputs, index: usize) -> Vec<Finding> {
    let (file, path) = (&inputs.files[index], &inputs.paths[index]);
    let mut defects = Vec::new();
    if is_read_only(path) {
        let problem = "The file is read-only, and was repaired all the same.";
        defects.push(Defect::new(input_code::READ_ONLY_FILE, problem));
    }
    #[cfg(unix)]
    if fs::metadata(path).is_ok_and(|it| std::os::unix::fs::MetadataExt::nlink(&it) > 1) {
        let problem =
            "The file had another hard link, which keeps the old text and is now a separate file.";
        defects.push(Defect::new(input_code::HARD_LINK_SPLIT, problem));
    }
    if file.origin == FileOrigin::InDirectory
        && let Some(link) = file.links.first()
        && !inputs.is_in_named_folder(path)
    {
        let link = inputs.name(Path::new(link));
        let problem = format!(
            "The file is outside the named folders, and was repaired because the symlink {link} leads to it."
        );
        defects.push(Defect::new(input_code::LINK_OUT_OF_FOLDER, problem));
    }
    let defects = defects
        .into_iter()
        .map(|it| it.help("To leave such a file alone, use `--exclude`."));
    defects
        .filter_map(|it| unskippable(it, &file.name))
        .collect()
}

/// `fix` deletes no file, since a script or a kustomization elsewhere may name it.
fn left_empty(file: &str, content: &[u8]) -> Option<Finding> {
    if Stream::has_documents(Text::lossy(content).as_str()) {
        return None;
    }
    let defect = Defect::new(input_code::FILE_LEFT_EMPTY, "The file has no object left.")
        .severity(Severity::Info)
        .help("You can delete the file, and its entry in any kustomization.");
    unskippable(defect, file)
}

/// Both tests are needed: root can open any file, and others cannot open one that only its owner may write.
fn is_read_only(path: &Path) -> bool {
    let opened = || OpenOptions::new().append(true).open(path);
    fs::metadata(path).is_ok_and(|it| it.permissions().readonly())
        || opened().is_err_and(|error| error.kind() == ErrorKind::PermissionDenied)
}

/// A finding about what `fix` itself did, which `skip` does not silence.
fn unskippable(defect: Defect, file: &str) -> Option<Finding> {
    engine::finding_on_file(defect, Some(file), &Settings::default())
}
