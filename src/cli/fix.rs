//! `krm-mend fix`.

use std::fs::{self, OpenOptions};
use std::io::ErrorKind;
use std::path::Path;

use anyhow::Result;

use super::args::FixArgs;
use super::file_run::FileRun;
use super::inputs::Inputs;
use super::options::Options;
use super::replace::Staged;
use crate::engine::{self, RunMode, input_code};
use crate::finding::{Finding, Severity};
use crate::report::diff;
use crate::rules::Defect;
use crate::settings::Settings;
use crate::source::FileOrigin;
use crate::system::io;

pub fn run(args: &FixArgs, options: &Options) -> Result<bool> {
    #[cfg(unix)]
    refuse_kpt()?;
    let settings = options.settings()?;
    let inputs = Inputs::gather(&args.paths, &args.exclude)?;
    let mode = if args.diff {
        RunMode::Preview
    } else {
        RunMode::Fix
    };
    let mut file_run = FileRun::of(&inputs, options, &settings, mode)?;
    if args.diff {
        preview(&mut file_run, &inputs, options)?;
    } else {
        write(&mut file_run, &inputs, options)?;
    }
    options.print_findings(&file_run.outcome.findings)?;
    if !options.quiet {
        io::eprint_lines([file_run.closing_line()])?;
    }
    Ok(!file_run.outcome.fails)
}

/// kpt takes an empty standard output for a package with no files, and deletes them all. It is
/// known by a variable that it sets, since to look at standard input is to use up a caller's.
#[cfg(unix)]
fn refuse_kpt() -> Result<()> {
    use std::os::unix::fs::FileTypeExt;

    let is_set = std::env::var_os("KUSTOMIZE_ENABLE_ALPHA_COMMANDS").is_some();
    let is_piped = || fs::metadata("/dev/stdin").is_ok_and(|it| it.file_type().is_fifo());
    anyhow::ensure!(
        !(is_set && is_piped()),
        "`fix` is no KRM function, and kpt would delete every file of the package; give kpt \
         `krm-mend` with no command. If kpt is not the caller, add `< /dev/null`"
    );
    Ok(())
}

fn preview(file_run: &mut FileRun, inputs: &Inputs, options: &Options) -> Result<()> {
    let (mut patches, mut left_out) = (Vec::new(), Vec::new());
    for (index, new) in &file_run.changes {
        let file = &inputs.files[*index];
        if let Some(patch) = diff::render(&file.name, &file.bytes, new) {
            patches.push(patch);
        } else {
            let problem = "This file is left out of the diff, which would show Secret data.";
            // An error, since whoever applies the patch must not take it for all the repairs.
            let defect = Defect::new(input_code::DIFF_LEFT_OUT, problem)
                .severity(Severity::Error)
                .help("Repair it with `krm-mend fix`, or move the Secret to a file of its own.");
            left_out.extend(notice(defect, &file.name));
        }
    }
    file_run.outcome.add(left_out, RunMode::Preview);
    options.write_report(&file_run.outcome.findings, &inputs.paths)?;
    io::print_all(patches)
}

fn write(file_run: &mut FileRun, inputs: &Inputs, options: &Options) -> Result<()> {
    let staged = Staged::new(inputs, &file_run.changes)?;
    let changed = file_run.changes.iter().map(|(index, _)| *index);
    let notices = changed.flat_map(|index| write_warnings(inputs, index));
    file_run.outcome.add(notices.collect(), RunMode::Fix);
    options.write_report(&file_run.outcome.findings, &inputs.paths)?;
    staged.commit()
}

/// Why the user may not expect this file to be written.
fn write_warnings(inputs: &Inputs, index: usize) -> Vec<Finding> {
    let (file, path) = (&inputs.files[index], &inputs.paths[index]);
    let mut defects = Vec::new();
    if is_read_only(path) {
        let problem = "This file is read-only, and was repaired all the same.";
        defects.push(Defect::new(input_code::READ_ONLY_FILE, problem));
    }
    if file.origin == FileOrigin::InDirectory
        && let Some(link) = file.links.first()
        && !inputs.folders.iter().any(|folder| path.starts_with(folder))
    {
        let problem = "This file is outside the folders that were named, and was repaired.";
        let detail = format!("The link {} leads here.", inputs.name(Path::new(link)));
        defects.push(Defect::new(input_code::LINK_OUT_OF_FOLDER, problem).detail(detail));
    }
    let help = "To have such a file left alone, use `--exclude`.";
    defects
        .into_iter()
        .filter_map(|defect| notice(defect.help(help), &file.name))
        .collect()
}

/// Root may open any file, and others may not open one that only its owner can write.
fn is_read_only(path: &Path) -> bool {
    let opened = || OpenOptions::new().append(true).open(path);
    fs::metadata(path).is_ok_and(|it| it.permissions().readonly())
        || opened().is_err_and(|error| error.kind() == ErrorKind::PermissionDenied)
}

/// A finding on what `fix` itself did, which no `skip` silences.
fn notice(defect: Defect, file: &str) -> Option<Finding> {
    engine::finding_on_file(defect, Some(file), &Settings::default())
}
