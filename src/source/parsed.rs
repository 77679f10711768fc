//! One parsed text, and where it came from.

use std::ops::{Index, IndexMut};

use super::build::Origin;
use crate::yaml::{self, Stream, Text};

#[derive(Debug)]
pub struct Source<'t> {
    /// The name that messages use. `None` if this is the only input.
    pub name: Option<&'t str>,
    pub kind: SourceKind<'t>,
    pub stream: Stream<'t>,
}

impl<'t> Source<'t> {
    pub fn piped(text: &'t Text) -> Result<Self, yaml::Error> {
        Stream::parse(text.as_str()).map(Self::of_pipe)
    }

    pub fn of_pipe(stream: Stream<'t>) -> Self {
        Self {
            name: None,
            kind: SourceKind::Piped,
            stream,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum SourceKind<'t> {
    /// Standard input, or what the Argo CD plugin has rendered.
    Piped,
    /// One ResourceList, whose items may each name their file in an annotation.
    ResourceList,
    Disk {
        /// The absolute path, with `/` between folders.
        path: &'t str,
        /// The paths of the symlinks that lead to the file.
        links: &'t [String],
        origin: FileOrigin,
    },
    /// What kustomize or Helm printed for a root of the tree.
    Build {
        /// The position among the tree's roots.
        root: usize,
        /// One for each document.
        origins: &'t [Origin],
    },
}

/// Why a file is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileOrigin {
    /// The user named this very file.
    Argument,
    /// The file is in a folder or a kpt package that the user named.
    InDirectory,
    /// The file is outside the named paths, and a root among them is built from it. Its findings are
    /// reported, and it is never written.
    Dependency,
    /// The file only shows how the named files are used: a kustomization in a folder above them, an
    /// overlay elsewhere, or a file that the user has excluded. It is neither reported nor written.
    Context,
}

impl FileOrigin {
    pub fn is_named(self) -> bool {
        matches!(self, Self::Argument | Self::InDirectory)
    }
}

/// The position of a source among those of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceId(pub usize);

impl<'t> Index<SourceId> for [Source<'t>] {
    type Output = Source<'t>;

    fn index(&self, id: SourceId) -> &Source<'t> {
        &self[id.0]
    }
}

impl IndexMut<SourceId> for [Source<'_>] {
    fn index_mut(&mut self, id: SourceId) -> &mut Self::Output {
        &mut self[id.0]
    }
}
