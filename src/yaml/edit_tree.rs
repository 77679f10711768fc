//! Collects the [`Edit`]s of one document in a tree that mirrors their paths, and refuses edits
//! that conflict.
//!
//! Several rules may edit one document. In the tree, edits of `spec.a` and `spec.b` share the
//! branch `spec`, so one walk of the document applies both. Removing `spec` while setting `spec.a`
//! would lose an edit, and is an [`Overlap`].

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::hash::{Hash, Hasher};

use indexmap::IndexMap;
use serde_json::Value;

use super::edit::{Edit, Operation};
use super::node::Node;
use super::path::{Path, Step};

type Name = Cow<'static, str>;

/// The `from` paths of copies and moves, each with whether the value is moved.
type Sources = IndexMap<Vec<Step>, bool>;

/// Edits that cannot all be made, as one would undo or hide another.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("edits overlap at `{path}`")]
pub struct Overlap {
    /// The path of one of the edits, from the root of the document.
    pub path: Path,
}

#[derive(Clone, Debug, Default)]
pub struct EditTree {
    pub(super) root: Branch,
    pub(super) sources: Sources,
    /// The removed values whose comments go with them.
    pub(super) discarded: Vec<Path>,
}

/// The order of `sources` counts, as edits refer to them by position.
impl PartialEq for EditTree {
    fn eq(&self, other: &Self) -> bool {
        (&self.root, self.sources.as_slice(), &self.discarded)
            == (&other.root, other.sources.as_slice(), &other.discarded)
    }
}

impl Eq for EditTree {}

impl Hash for EditTree {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.root.hash(state);
    }
}

/// The edits at one path and under it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Branch {
    /// Replaces or removes the whole value. If set, the inner edits apply only to copies of the old
    /// value.
    pub overwrite: Option<Overwrite>,
    pub new_name: Option<Name>,
    /// Boxed, because most maps have one entry and a `BTreeMap` node has room for eleven.
    pub keys: BTreeMap<Name, Box<Branch>>,
    pub items: BTreeMap<usize, Box<Branch>>,
    pub appended: Vec<Value>,
    /// The old name of each renamed key, by its new name.
    old_names: BTreeMap<Name, Name>,
    removed_items: BTreeSet<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Overwrite {
    Set(Value),
    /// `source` is an index into [`EditTree::sources`].
    Copy {
        source: usize,
        moves: bool,
        new_value: Option<Value>,
    },
    Remove,
}

impl EditTree {
    /// Adds edits, in any order, whose paths are relative to `base`. After an error, discard the
    /// tree.
    pub fn add<'e>(
        &mut self,
        base: &Path,
        edits: impl IntoIterator<Item = &'e Edit, IntoIter: Clone>,
    ) -> Result<(), Overlap> {
        let edits = edits.into_iter();
        let absolute = |path: &'e Path| match base.steps() {
            [] => Cow::Borrowed(path),
            _ => Cow::Owned(base.join(path.steps())),
        };

        // Record the sources first: an edit under a removed value is fine if that value is copied.
        for edit in edits.clone() {
            if let Operation::Copy { from, moves, .. } = &edit.operation {
                *self
                    .sources
                    .entry(absolute(from).into_owned().0)
                    .or_default() |= moves;
            }
        }
        for edit in edits.clone() {
            let path = absolute(&edit.path);
            let steps = path.steps();
            let added = match &edit.operation {
                Operation::Set(value) => self.write(steps, Overwrite::Set(value.clone())),
                Operation::Append(value) => self.append(steps, value.clone()),
                Operation::Remove => self.write(steps, Overwrite::Remove),
                Operation::Discard => {
                    self.discarded.push(path.clone().into_owned());
                    self.write(steps, Overwrite::Remove)
                }
                Operation::Rename(name) => self.rename(steps, name),
                &Operation::Copy {
                    ref from,
                    moves,
                    ref new_value,
                } => {
                    let from = absolute(from);
                    let source = self.sources.get_index_of(from.steps());
                    if moves && self.write(from.steps(), Overwrite::Remove).is_none() {
                        return Err(Overlap {
                            path: from.into_owned(),
                        });
                    }
                    let new_value = new_value.clone();
                    let copy = source.map(|source| Overwrite::Copy {
                        source,
                        moves,
                        new_value,
                    });
                    copy.and_then(|it| self.write(steps, it))
                }
            };
            added.ok_or_else(|| Overlap {
                path: path.into_owned(),
            })?;
        }
        // Check key names last, since a later edit may free a name by removing or renaming its
        // entry.
        for edit in edits {
            let path = absolute(&edit.path);
            let is_circular = matches!(&edit.operation, Operation::Copy { from, .. }
                if self.copy_contains(absolute(from).steps(), path.steps()));
            if is_circular || !self.has_free_names(path.steps()) {
                return Err(Overlap {
                    path: path.into_owned(),
                });
            }
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.root.overwrite.is_none() && !self.root.has_inner_edits()
    }

    /// Maps a path in the edited document to the path of the same value in `root`, the document
    /// before the edits.
    pub fn trace(&self, root: Node, path: &Path) -> Path {
        let mut before = Path::default();
        let mut branch = Some(&self.root);
        for step in path.steps() {
            let step = match (branch, step) {
                (Some(list), Step::Index(index)) => Step::Index(list.index_before(*index)),
                (Some(mapping), Step::Key(name)) => {
                    let had_key = || root.at(&before).get(name).exists();
                    Step::Key(mapping.name_before(name, had_key).clone())
                }
                (None, _) => step.clone(),
            };
            branch = branch.and_then(|it| it.child(&step));
            before.0.push(step);
            match branch.and_then(|it| it.overwrite.as_ref()) {
                Some(Overwrite::Copy { source, .. }) => {
                    let source = Path(self.source(*source).to_vec());
                    branch = self.branch(source.steps());
                    if root.at(&source).exists() || branch.is_some_and(Branch::has_inner_edits) {
                        before = source;
                    }
                }
                Some(_) => branch = None,
                None => {}
            }
        }
        before
    }

    /// Whether the edits remove the whole document.
    pub(super) fn removes_root(&self) -> bool {
        self.root.removes()
    }

    /// Where the value at `path` is once the list items before it are removed. `None` if the value
    /// is removed itself. Renames and moves are not followed.
    pub(super) fn shift(&self, path: &Path) -> Option<Path> {
        let (mut after, mut branch) = (Path::default(), Some(&self.root));
        for step in path.steps() {
            after.0.push(match (branch, step) {
                (Some(parent), _) if parent.removes() => return None,
                (Some(list), &Step::Index(index)) => {
                    Step::Index(index - list.removed_items.range(..index).count())
                }
                _ => step.clone(),
            });
            branch = branch.and_then(|it| it.child(step));
        }
        (!branch.is_some_and(Branch::removes)).then_some(after)
    }

    pub(super) fn branch(&self, steps: &[Step]) -> Option<&Branch> {
        steps.iter().try_fold(&self.root, Branch::child)
    }

    fn source(&self, index: usize) -> &[Step] {
        self.sources.get_index(index).map_or(&[], |(path, _)| path)
    }

    fn write(&mut self, steps: &[Step], overwrite: Overwrite) -> Option<()> {
        let removes = overwrite == Overwrite::Remove;
        let (branch, is_hidden) = self.root.branch_mut(steps, &self.sources)?;
        // A value that is moved out of a removed parent is removed twice, which is harmless.
        if is_hidden && !(removes && self.sources.contains_key(steps)) {
            return None;
        }
        if let Some(earlier) = &branch.overwrite {
            return (*earlier == overwrite).then_some(());
        }
        if (removes && branch.new_name.is_some())
            || branch.would_hide_edits(&mut steps.to_vec(), &self.sources)
        {
            return None;
        }
        branch.overwrite = Some(overwrite);
        if removes && let [list @ .., Step::Index(index)] = steps {
            let (list, _) = self.root.branch_mut(list, &self.sources)?;
            list.removed_items.insert(*index);
        }
        Some(())
    }

    fn append(&mut self, steps: &[Step], value: Value) -> Option<()> {
        let (list, is_hidden) = self.root.branch_mut(steps, &self.sources)?;
        let is_lost = (is_hidden || list.overwrite.is_some()) && !self.sources.contains_key(steps);
        (!is_lost && list.keys.is_empty()).then(|| list.appended.push(value))
    }

    fn rename(&mut self, steps: &[Step], new: &Name) -> Option<()> {
        let [mapping @ .., Step::Key(old)] = steps else {
            return None;
        };
        let (entry, is_hidden) = self.root.branch_mut(steps, &self.sources)?;
        if is_hidden || entry.removes() || entry.new_name.get_or_insert(new.clone()) != new {
            return None;
        }
        let (mapping, _) = self.root.branch_mut(mapping, &self.sources)?;
        (mapping.old_names.entry(new.clone()).or_insert(old.clone()) == old).then_some(())
    }

    /// Whether no key along `steps` ends up with the same name as a sibling.
    fn has_free_names(&self, steps: &[Step]) -> bool {
        let mut mappings = steps.iter().scan(&self.root, |parent, step| {
            let mapping = std::mem::replace(parent, parent.child(step)?);
            Some((mapping, step, *parent))
        });
        mappings.all(|(mapping, step, entry)| match (step, &entry.new_name) {
            (_, Some(name)) => mapping.keys.get(name).is_none_or(|it| it.gives_up_name()),
            (Step::Key(name), None) => entry.removes() || !mapping.old_names.contains_key(name),
            (Step::Index(_), None) => true,
        })
    }

    /// Whether a copy of `source` would contain `place`, directly or through other copies.
    fn copy_contains(&self, source: &[Step], place: &[Step]) -> bool {
        let mut seen = HashSet::new();
        let mut sources = vec![source];
        while let Some(source) = sources.pop() {
            if place.len() > source.len() && place.starts_with(source) {
                return true;
            }
            let edits = self.branch(source).into_iter();
            let mut inside: Vec<_> = edits.flat_map(Branch::children).collect();
            while let Some(branch) = inside.pop() {
                match branch.overwrite {
                    Some(Overwrite::Copy { source, .. }) if seen.insert(source) => {
                        sources.push(self.source(source));
                    }
                    Some(_) => {}
                    None => inside.extend(branch.children()),
                }
            }
        }
        false
    }
}

impl Branch {
    pub fn removes(&self) -> bool {
        matches!(self.overwrite, Some(Overwrite::Remove))
    }

    /// Whether the entry is removed or renamed, which frees its key.
    pub fn gives_up_name(&self) -> bool {
        self.removes() || self.new_name.is_some()
    }

    pub fn has_inner_edits(&self) -> bool {
        !(self.keys.is_empty() && self.items.is_empty() && self.appended.is_empty())
    }

    pub fn children(&self) -> impl Iterator<Item = &Self> {
        let children = self.keys.values().chain(self.items.values());
        children.map(Box::as_ref)
    }

    fn child(&self, step: &Step) -> Option<&Self> {
        match step {
            Step::Key(key) => self.keys.get(key).map(Box::as_ref),
            Step::Index(index) => self.items.get(index).map(Box::as_ref),
        }
    }

    /// Finds or creates the branch at `steps`. The bool is true if a parent is overwritten, so that
    /// an edit here would be lost. `None` if the edits treat one value as both a mapping and a
    /// list.
    fn branch_mut(&mut self, steps: &[Step], sources: &Sources) -> Option<(&mut Self, bool)> {
        let (mut branch, mut is_hidden) = (self, false);
        for (depth, step) in steps.iter().enumerate() {
            is_hidden =
                (is_hidden || branch.overwrite.is_some()) && !sources.contains_key(&steps[..depth]);
            branch = match step {
                Step::Key(key) if branch.items.is_empty() && branch.appended.is_empty() => {
                    branch.keys.entry(key.clone()).or_default()
                }
                Step::Index(index) if branch.keys.is_empty() => {
                    branch.items.entry(*index).or_default()
                }
                _ => return None,
            };
        }
        Some((branch, is_hidden))
    }

    /// Whether overwriting this branch, which is at `path`, would lose an inner edit that applies
    /// to no copy.
    fn would_hide_edits(&self, path: &mut Vec<Step>, sources: &Sources) -> bool {
        if !self.has_inner_edits() || sources.contains_key(path) {
            return false;
        }
        let keys = self.keys.keys().cloned().map(Step::Key);
        let steps = keys.chain(self.items.keys().copied().map(Step::Index));
        !self.appended.is_empty()
            || steps.zip(self.children()).any(|(step, child)| {
                path.push(step);
                let leaves = child.removes() && sources.contains_key(path);
                let is_lost = (child.overwrite.is_some() && !leaves)
                    || child.new_name.is_some()
                    || child.would_hide_edits(path, sources);
                path.pop();
                is_lost
            })
    }

    fn index_before(&self, mut index: usize) -> usize {
        for removed in &self.removed_items {
            if *removed > index {
                break;
            }
            index += 1;
        }
        index
    }

    /// The name that the key `name` had before the edits. `had_key` tells whether the mapping
    /// already had `name`: if that entry stays, the rename to `name` did nothing.
    fn name_before<'n>(&'n self, name: &'n Name, had_key: impl FnOnce() -> bool) -> &'n Name {
        let old = self.old_names.get(name);
        old.filter(|_| self.keys.contains_key(name) || !had_key())
            .unwrap_or(name)
    }
}
