//! Writes the files that `fix` has repaired, or that `patch --into` has changed.
//!
//! Each new file is written beside the old one and then renamed over it, so it is never half
//! written. A file that someone changed after it was read is not overwritten.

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

/// The new files, written but not yet renamed into place.
#[derive(Debug)]
pub struct Staged<'a>(Vec<(Original<'a>, Watched<TempPath>)>);

#[derive(Debug)]
struct Original<'a> {
    path: &'a Path,
    read: &'a InputFile,
}

impl<'a> Staged<'a> {
    /// Replaces no file yet, so a full disk or a stale file leaves every file as it was.
    pub fn new(inputs: &'a Inputs, changes: &Changes) -> Result<Self> {
        let files = changes.iter();
        Self::of(files.map(|(index, new)| (&*inputs.paths[*index], &inputs.files[*index], &**new)))
    }

    /// Each of `files` is a real path, what was read from there, and the new content.
    pub fn of<'n>(
        files: impl IntoIterator<Item = (&'a Path, &'a InputFile, &'n [u8])>,
    ) -> Result<Self> {
        let staged = files.into_iter().map(|(path, read, content)| {
            let original = Original { path, read };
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

impl Original<'_> {
    fn ensure_unchanged(&self) -> Result<()> {
        let metadata = fs::symlink_metadata(self.path);
        let is_gone = matches!(&metadata, Err(error) if error.kind() == ErrorKind::NotFound);
        ensure!(
            !is_gone,
            "the file vanished after it was read; run the command again"
        );
        ensure!(
            metadata?.is_file(),
            "only a regular file can be replaced; pipe this one through `krm-mend` instead"
        );
        ensure!(
            io::read(File::open(self.path)?, self.read.bytes.len())? == self.read.bytes,
            "the file changed after it was read; run the command again"
        );
        Ok(())
    }

    fn stage(&self, content: &[u8]) -> Result<Watched<TempPath>> {
        self.ensure_unchanged()?;
        let metadata = fs::metadata(self.path)?;
        let folder = self.path.parent().context("the file has no folder")?;
        let mut new = signals::temporary(|| NamedTempFile::with_prefix_in(".krm-mend-", folder))?;
        new.write_all(content)?;
        let file = new.as_file();
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root may give a file away. Anyone else becomes its owner, as with any editor.
            fchown(file, None, Some(metadata.gid())).ok();
            fchown(file, Some(metadata.uid()), None).ok();
            copy_extended_attributes(self.path, new.path())?;
        }
        file.set_permissions(metadata.permissions())?;
        file.sync_all()?;
        // The file is closed, because there may be more files than a process can have open.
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

/// On Linux these include the ACL. Without it, the mode's bits for the ACL's mask would become the
/// permissions of the file's whole group.
#[cfg(unix)]
fn copy_extended_attributes(old: &Path, new: &Path) -> Result<()> {
    use std::collections::BTreeSet;

    // A file system without extended attributes cannot list them. The new file may have inherited
    // an ACL from its folder.
    let lists = [old, new].into_iter().filter_map(|it| xattr::list(it).ok());
    let names: BTreeSet<_> = lists.flatten().collect();
    // `user.*` goes before `system.*`, as an ACL may take away the right to write.
    for name in names.iter().rev() {
        let copy = || match xattr::get(old, name)? {
            Some(value) => xattr::set(new, name, &value),
            None => xattr::remove(new, name),
        };
        match name.to_str() {
            // These are checksums of the old content.
            Some("security.ima" | "security.evm") => {}
            // The system labels each new file itself, and may not let a user choose the label.
            Some(label) if label.starts_with("security.") || label.starts_with("com.apple.") => {
                drop(copy());
            }
            _ => copy().with_context(|| {
                let name = printable(&name.to_string_lossy());
                format!("cannot keep the file's extended attribute {name}")
            })?,
        }
    }
    Ok(())
}
