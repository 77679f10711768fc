//! Writes the JSON report for `--report-file`, and refuses to overwrite a manifest or an input with it.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use same_file::Handle;

use crate::report::json;
use crate::source::looks_like_manifest;
use crate::system::io;

/// `inputs` are the files that krm-mend is known to have read.
pub fn write<'a>(path: &Path, report: &str, inputs: impl Iterator<Item = &'a Path>) -> Result<()> {
    ensure!(
        !holds_input(path, inputs)?,
        "that would overwrite an input or a manifest; name another file"
    );
    Ok(fs::write(path, report)?)
}

fn holds_input<'a>(path: &Path, inputs: impl Iterator<Item = &'a Path>) -> Result<bool> {
    if !fs::metadata(path).is_ok_and(|it| it.is_file() && it.len() > 0) {
        return Ok(false);
    }
    let content = io::read_file(path)?;
    // An earlier report in a named folder counts as an input, and may still be replaced.
    if json::is_report(&content) {
        return Ok(false);
    }
    // We do not know which files kustomize, kpt or Helm read, so the content has to show it.
    if looks_like_manifest(&content) {
        return Ok(true);
    }
    let report = Handle::from_path(path)?;
    // To open a named pipe again would wait for a writer.
    let files = inputs.filter(|it| it.is_file()).map(Handle::from_path);
    let mut handles = files.chain([Handle::stdin()]).flatten();
    Ok(handles.any(|it| it == report))
}
