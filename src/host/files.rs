//! Many files as one bundle, for `fix` and `check`.

use std::collections::{HashMap, HashSet};

use super::kustomization;
pub use super::kustomization::FILE_NAMES as KUSTOMIZATION_NAMES;
use crate::bundle::Object;
use crate::engine::{Intent, Plan};
use crate::yaml::{Stream, Text};
use crate::{Error, Finding, Settings, parallel};

/// One input.
#[derive(Debug)]
pub struct File {
    /// What messages call it.
    pub name: String,
    /// Where it is, from the same root as every other, with `/` between folders.
    pub path: String,
    /// Its content.
    pub bytes: Vec<u8>,
    /// Whether the user asked for this very file, and not just for a folder that has it.
    pub is_named: bool,
}

impl File {
    /// An input that is in no folder, such as a pipe.
    pub fn stream(name: &str, bytes: Vec<u8>) -> Self {
        Self {
            name: name.to_owned(),
            path: name.to_owned(),
            bytes,
            is_named: true,
        }
    }
}

/// What became of the files.
#[derive(Debug, Default)]
pub struct Outcome {
    /// What was found.
    pub findings: Vec<Finding>,
    /// The index and the new content of each file that needs a repair.
    pub changes: Vec<(usize, Vec<u8>)>,
    /// How many files hold Kubernetes objects.
    pub manifests: usize,
    /// How many hold patches, though no kustomization lists them.
    pub patches: usize,
    /// Whether an error remains that has no repair.
    pub fails: bool,
}

/// Plans and verifies the repairs under either intent, so that `check` predicts `fix`.
///
/// # Errors
///
/// One for each manifest that cannot be read; then nothing is repaired.
pub fn mend(files: &[File], settings: &Settings, intent: Intent) -> Result<Outcome, Vec<Error>> {
    let settings = settings
        .outside_resource_list()
        .map_err(|it| vec![it.into()])?;
    let texts: Vec<_> = files.iter().map(|file| Text::decode(&file.bytes)).collect();
    let parsed = parallel::map(
        &texts,
        |text| text.as_ref().map_or(0, |it| it.as_str().len()),
        |text| Stream::parse(text.as_ref().map_err(Clone::clone)?.as_str()),
    );

    let (mut indices, mut streams, mut errors) = (Vec::new(), Vec::new(), Vec::new());
    for (index, (file, stream)) in files.iter().zip(parsed).enumerate() {
        match stream {
            Ok(stream) => {
                indices.push(index);
                streams.push(stream);
            }
            Err(error) if file.is_named || may_be_manifest(&file.bytes) => {
                errors.push(Error::in_input(Some(&file.name))(error));
            }
            Err(_) => {}
        }
    }
    if !errors.is_empty() {
        return Err(errors);
    }

    let mut outcome = Outcome::default();
    let sources: Vec<_> = indices.iter().map(|index| &files[*index]).collect();
    let objects = objects(&sources, &streams, &mut outcome);
    let plan = Plan::new(&streams, &objects, settings);
    for (source, &index) in indices.iter().enumerate() {
        let in_file = |error| vec![Error::in_input(Some(&files[index].name))(error)];
        let rewrite = plan.rewrite(source).map_err(in_file)?;
        if let (false, Ok(text)) = (rewrite.is_empty(), &texts[index]) {
            outcome
                .changes
                .push((index, text.rewritten(&rewrite).concat()));
        }
    }
    outcome.fails = plan.fails();
    outcome.findings = plan.findings(intent);
    let names: HashMap<_, _> = files.iter().map(|file| (&file.path, &file.name)).collect();
    for subject in outcome
        .findings
        .iter_mut()
        .filter_map(|it| it.subject.as_mut())
    {
        subject.file = subject.file.as_ref().map(|path| names[path].clone());
    }
    Ok(outcome)
}

/// The objects of all the files. Counts in `outcome` the files that have any.
fn objects<'a>(
    files: &[&'a File],
    streams: &'a [Stream],
    outcome: &mut Outcome,
) -> Vec<Object<'a>> {
    let overlays: HashSet<_> = (files.iter().zip(streams))
        .filter_map(|(file, stream)| kustomization::overlay(&file.path, stream.roots().next()?))
        .collect();
    let mut objects = Vec::new();
    for (source, (file, stream)) in files.iter().zip(streams).enumerate() {
        let mut found = Vec::new();
        super::collect(stream, source, Some(&file.path), &mut found);
        if !file.is_named && !found.is_empty() && found.iter().all(kustomization::is_fragment) {
            outcome.patches += 1;
            continue;
        }
        outcome.manifests += usize::from(!found.is_empty());
        let mut folders = file
            .path
            .rmatch_indices('/')
            .map(|(end, _)| &file.path[..end]);
        let overlay = folders.find(|folder| overlays.contains(folder));
        objects.extend(found.into_iter().map(|object| object.in_overlay(overlay)));
    }
    objects
}

/// Whether a file that cannot be parsed was meant as a manifest, in UTF-8 or UTF-16. A folder may
/// hold other things with the same extensions, such as JSON with comments.
pub(super) fn may_be_manifest(bytes: &[u8]) -> bool {
    let narrow: Vec<_> = bytes.iter().copied().filter(|byte| *byte != 0).collect();
    let has = |word: &str| memchr::memmem::find(&narrow, word.as_bytes()).is_some();
    has("apiVersion") || has("\nkind:") || narrow.starts_with(b"kind:")
}

/// The files that the file at `path` lists as kustomize patches, relative to where `path` is.
/// One that cannot be parsed lists none; [`mend`] reports it if it is among the inputs.
pub fn patches(path: &str, bytes: &[u8]) -> Vec<String> {
    let is_kustomization = KUSTOMIZATION_NAMES.iter().any(|name| path.ends_with(name));
    if !is_kustomization && memchr::memmem::find(bytes, b"builtin").is_none() {
        return Vec::new();
    }
    let listed = || {
        let text = Text::decode(bytes).ok()?;
        let stream = Stream::parse(text.as_str()).ok()?;
        Some(
            stream
                .roots()
                .flat_map(|root| kustomization::patches(path, root))
                .collect(),
        )
    };
    listed().unwrap_or_default()
}
