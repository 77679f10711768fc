//! What the command line has found out about a tree of files, by running programs and following
//! symlinks. The library does no I/O, so it is told.

use std::collections::HashMap;

use super::inventory::DocumentPath;
use crate::blocker::PatchCommand;
use crate::yaml::Path;

/// The default is a tree of which only the files are known.
#[derive(Clone, Debug, Default)]
pub struct Tree {
    pub roots: Vec<Root>,
    /// The start of the paths that messages leave out. It ends in `/`.
    pub current_folder: String,
    /// For each path that a kustomization lists and that passes through a symlink, its real path.
    pub real_paths: HashMap<String, String>,
    /// The repairs that must not be made, because a build with them came out wrong.
    pub withdrawn: HashMap<RepairId, Withdrawal>,
}

/// Something that is deployed as one unit: a kustomization that no other lists, a chart, or what a
/// Flux or Argo CD object deploys.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Root {
    /// The folder, or the deploying object as `Kind/namespace/name`.
    pub name: String,
    /// The folder's absolute path. `None` for a chart, whose files krm-mend never edits.
    pub folder: Option<String>,
    pub deployed_by: Option<DeployingObject>,
    /// `None` if nothing applies kustomize patches to the root.
    pub patch_command: Option<PatchCommand>,
    /// False if the root is outside the named paths, and only counts because it uses their files.
    pub is_named: bool,
    /// Whether one of the sources is what kustomize or Helm printed for the root.
    pub is_built: bool,
}

/// Where a Flux Kustomization, a HelmRelease or an Argo CD Application is written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeployingObject {
    /// The absolute path of its file.
    pub path: String,
    /// Its position among the manifests of that file.
    pub index: usize,
    /// The field that has its `patches` and other kustomize options.
    pub options: Path,
}

/// All that one rule changes in one object, in whichever files that takes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RepairId {
    pub object: DocumentPath,
    pub rule: &'static str,
}

#[derive(Clone, Debug)]
pub struct Withdrawal {
    /// The position among [`Tree::roots`] of the root whose build came out wrong.
    pub root: usize,
    /// What went wrong, in words that follow "the build of ROOT".
    pub effect: String,
}

impl Tree {
    pub fn real_path(&self, path: String) -> String {
        self.real_paths.get(&path).cloned().unwrap_or(path)
    }
}
