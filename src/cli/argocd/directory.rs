//! Reads a plain folder.

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::repository::{Absence, Repository};
use crate::argocd::CONFIG_FILE;
use crate::argocd::directory::{DirectoryBlock, Sieve, is_manifest_name, may_be_manifest};
use crate::source::{FileOrigin, InputFile};

/// Subfolders are read even without `recurse`, to say what is left out.
pub fn read(block: &DirectoryBlock, repository: &Repository) -> Result<Sieve> {
    let mut sieve = Sieve::new(block)?;
    let walk = WalkDir::new(&repository.folder).sort_by_file_name();
    let entries = walk.into_iter().filter_entry(|it| it.file_name() != ".git");
    for entry in entries {
        let entry = match entry {
            Ok(entry) if entry.file_type().is_dir() => continue,
            Err(error) if error.depth() > 0 && !block.recurse => continue,
            entry => entry.context("cannot read the Application's folder")?,
        };
        let name = repository.name(entry.path());
        if name != CONFIG_FILE {
            offer(&mut sieve, &name, entry.path_is_symlink(), repository)?;
        }
    }
    Ok(sieve)
}

fn offer(sieve: &mut Sieve, name: &str, is_link: bool, repository: &Repository) -> Result<()> {
    match is_link.then(|| repository.find(name)) {
        Some(Ok(target)) if target.is_dir() => {
            let problem = "a link to a folder is not followed; use a kustomization to list it";
            sieve.pass_over(name, problem);
        }
        _ if !may_be_manifest(name) => {}
        Some(Err(Absence::Missing)) => {
            sieve.pass_over(name, "this link leads nowhere; commit its target");
        }
        _ => match repository.read(name) {
            Ok(bytes) => sieve.offer(InputFile {
                origin: FileOrigin::InDirectory,
                ..InputFile::piped(name, bytes)
            })?,
            Err(error) if sieve.reaches(name) && is_manifest_name(name) => return Err(error),
            Err(_) => {}
        },
    }
    Ok(())
}
