//! Parses many files into the sources of one run, for `fix`, `check` and `diagnose`.
//!
//! A folder holds more than manifests. A file that cannot be parsed stops the command only if it is
//! meant as a manifest, and is not a template or a patch.

use crate::error::Error;
use crate::source::{FileOrigin, InputFile, Rendered, Source, SourceKind};
use crate::yaml::{Position, Stream, Text};
use crate::{input, parallel};

/// A file that is skipped, because it is not a manifest until it is rendered.
#[derive(Debug)]
pub struct Template {
    /// The index among the input files.
    pub file: usize,
    /// Where the first template syntax, such as `{{`, is.
    pub position: Position,
}

/// A result and the templates that were skipped, or an error for each unreadable manifest.
pub type FilesResult<R> = Result<(R, Vec<Template>), Vec<Error>>;

/// The index and the new content of each file that is repaired.
pub type Changes = Vec<(usize, Vec<u8>)>;

/// The files whose sources have edits. `texts` are as [`with_sources`] gives them.
pub fn changes(sources: &[Source], texts: &[(usize, &Text)]) -> Changes {
    let revised = texts
        .iter()
        .zip(sources)
        .filter(|(_, it)| it.stream.is_revised());
    revised
        .map(|((index, text), source)| (*index, text.encode(source.stream.pieces()).concat()))
        .collect()
}

pub fn is_readable(file: &InputFile) -> bool {
    Text::decode(&file.bytes).is_ok_and(|it| Stream::parse(it.as_str()).is_ok())
}

/// Parses the files, and calls `work` with the sources and with each one's file index and text.
pub fn with_sources<R>(
    files: &[InputFile],
    work: impl FnOnce(&mut [Source], &[(usize, &Text)]) -> Result<R, Error>,
) -> FilesResult<R> {
    with_builds(files, &[], work)
}

/// As [`with_sources`], with a further source for each build. Each comes with its root's position.
pub fn with_builds<R>(
    files: &[InputFile],
    builds: &[(usize, &Rendered)],
    work: impl FnOnce(&mut [Source], &[(usize, &Text)]) -> Result<R, Error>,
) -> FilesResult<R> {
    let texts: Vec<_> = files.iter().map(|file| Text::decode(&file.bytes)).collect();
    let parsed = parallel::map(
        &texts,
        |text| text.as_ref().map_or(0, |it| it.as_str().len()),
        |text| {
            let text = text.as_ref().map_err(Clone::clone)?;
            Stream::parse(text.as_str()).map(|stream| (text, stream))
        },
    );

    let (mut templates, mut errors) = (Vec::new(), Vec::new());
    let (mut readable, mut sources, mut unreadable) = (Vec::new(), Vec::new(), Vec::new());
    for (index, (file, parsed)) in files.iter().zip(parsed).enumerate() {
        match parsed {
            Ok((text, stream)) => {
                if let Some(position) = ytt_comment(file, &stream) {
                    templates.push(Template {
                        file: index,
                        position,
                    });
                    continue;
                }
                readable.push((index, text));
                sources.push(Source {
                    name: Some(&file.name),
                    kind: SourceKind::Disk {
                        path: &file.path,
                        links: &file.links,
                        origin: file.origin,
                    },
                    stream,
                });
            }
            Err(error) if file.is_meant_as_manifest() => unreadable.push((index, error)),
            Err(_) => {}
        }
    }
    if !unreadable.is_empty() {
        // A patch is not repaired by itself, and may be a template for a later step.
        let patches = input::paths_without_objects(&sources);
        unreadable.retain(|(index, _)| !patches.contains(&files[*index].path));
    }
    for (file, error) in unreadable {
        match (files[file].origin, error.template_mark()) {
            (FileOrigin::InDirectory, Some(position)) => {
                templates.push(Template { file, position });
            }
            _ => errors.push(Error::in_input(Some(&files[file].name))(error)),
        }
    }
    let parsed = parallel::map(
        builds,
        |(_, it)| it.text.len(),
        |(_, it)| Stream::parse(&it.text),
    );
    for (&(root, Rendered { origins, .. }), stream) in builds.iter().zip(parsed) {
        match stream {
            Ok(stream) => sources.push(Source {
                name: None,
                kind: SourceKind::Build { root, origins },
                stream,
            }),
            Err(error) => errors.push(Error::in_input(Some("the output of kustomize or Helm"))(
                error,
            )),
        }
    }
    if !errors.is_empty() {
        return Err(errors);
    }
    let result = work(&mut sources, &readable).map_err(|error| vec![error])?;
    Ok((result, templates))
}

/// The first ytt comment of a manifest file. Standard input is read as the pipe would read it.
fn ytt_comment(file: &InputFile, stream: &Stream) -> Option<Position> {
    let position = stream.first_ytt_comment();
    position.filter(|_| !file.path.is_empty() && file.is_meant_as_manifest())
}
