//! Replaces files, so that each is wholly old or wholly new and nobody's edit is lost.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use tempfile::{NamedTempFile, TempPath};

use super::files::Changes;
use super::inputs::Inputs;
use crate::source::InputFile;
use crate::system::io;
use crate::system::signals::{self, Watched};
use crate::text::printable;

/// New contents that lie beside their files, from where one rename puts each in place.
#[derive(Debug)]
pub struct Staged<'a>(Vec<(ReadFile<'a>, Watched<TempPath>)>);

#[derive(Debug)]
struct ReadFile<'a> {
    path: &'a Path,
    read: &'a InputFile,
}

impl<'a> Staged<'a> {
    /// Changes no file, so that a full disk or a stale file leaves all as they were.
    pub fn new(inputs: &'a Inputs, changes: &Changes) -> Result<Self> {
        let staged = changes.iter().map(|(index, content)| {
            let original = ReadFile {
                path: &inputs.paths[*index],
                read: &inputs.files[*index],
            };
            let new = original.stage(content);
            let new = new.map_err(|error| original.failure(&error, &[]))?;
            Ok((original, new))
        });
        staged.collect::<Result<_>>().map(Self)
    }

    pub fn commit(self) -> Result<()> {
        let mut written = Vec::new();
        for (original, new) in self.0 {
            let replaced = original.replace(new);
            replaced.map_err(|error| original.failure(&error, &written))?;
            written.push(original.already_written());
        }
        Ok(())
    }
}

impl ReadFile<'_> {
    fn ensure_unchanged(&self) -> Result<()> {
        let metadata = fs::symlink_metadata(self.path);
        let is_gone = matches!(&metadata, Err(error) if error.kind() == ErrorKind::NotFound);
        ensure!(
            !is_gone,
            "it vanished after it was read; run `krm-mend fix` again"
        );
        ensure!(
            metadata?.is_file(),
            "it is not a regular file; pipe it through `krm-mend` instead"
        );
        ensure!(
            io::read(File::open(self.path)?, self.read.bytes.len())? == self.read.bytes,
            "it changed after it was read; run `krm-mend fix` again"
        );
        Ok(())
    }

    fn stage(&self, content: &[u8]) -> Result<Watched<TempPath>> {
        self.ensure_unchanged()?;
        let metadata = fs::metadata(self.path)?;
        let folder = self.path.parent().context("it has no folder")?;
        let mut new = signals::temporary(|| NamedTempFile::with_prefix_in(".krm-mend-", folder))?;
        new.write_all(content)?;
        let file = new.as_file();
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root may give a file away. Anyone else becomes its owner, as with any editor.
            fchown(file, None, Some(metadata.gid())).ok();
            fchown(file, Some(metadata.uid()), None).ok();
        }
        file.set_permissions(metadata.permissions())?;
        file.sync_all()?;
        // Closed, as there may be more files than a process can have open.
        Ok(new.map(NamedTempFile::into_temp_path))
    }

    fn replace(&self, new: Watched<TempPath>) -> Result<()> {
        // Staging waits for the disk, which leaves time for an editor to save.
        self.ensure_unchanged()?;
        new.keep(|it| Ok(it.persist(self.path)?), self.already_written())?;
        Ok(())
    }

    fn already_written(&self) -> String {
        format!("stopped after writing {}", printable(&self.read.name))
    }

    fn failure(&self, error: &anyhow::Error, written: &[String]) -> anyhow::Error {
        let state = match written {
            [] => "no file was changed".to_owned(),
            _ => written.join("\n"),
        };
        let name = printable(&self.read.name);
        anyhow!("cannot write {name}: {error:#}\n{state}")
    }
}
