//! Many files as one bundle, for `fix` and `check`.

use super::kustomization;
pub use super::kustomization::FILE_NAMES as KUSTOMIZATION_NAMES;
use crate::engine::{Intent, Plan};
use crate::yaml::{Stream, Text, parallel};
use crate::{Error, Finding, Settings};

/// One input.
#[derive(Debug)]
pub struct File {
    /// Its path as findings give it, with `/` between folders.
    pub name: String,
    /// Its content.
    pub bytes: Vec<u8>,
    /// Whether the user asked for this very file, and not just for a folder that has it.
    pub is_named: bool,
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
    let parsed = parallel::map(&texts, |text| {
        Stream::parse(text.as_ref().map_err(Clone::clone)?.as_str())
    });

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
    let mut objects = Vec::new();
    for (source, stream) in streams.iter().enumerate() {
        let before = objects.len();
        super::collect(
            stream,
            source,
            Some(&files[indices[source]].name),
            &mut objects,
        );
        outcome.manifests += usize::from(objects.len() > before);
    }
    let plan = Plan::new(&streams, &objects, settings);
    for (source, (stream, &index)) in streams.iter().zip(&indices).enumerate() {
        let in_file = |error| vec![Error::in_input(Some(&files[index].name))(error)];
        let rewrite = plan.rewrite(source, stream).map_err(in_file)?;
        if let (false, Ok(text)) = (rewrite.is_empty(), &texts[index]) {
            outcome.changes.push((index, text.encode(rewrite.apply())));
        }
    }
    outcome.findings = plan.findings(intent);
    Ok(outcome)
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
