//! The `directory` block, and which files of a plain folder Argo CD renders, refuses or passes over.

use globset::{GlobBuilder, GlobMatcher};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::block;
use super::error::Error;
use crate::engine;
use crate::finding::{Finding, Severity};
use crate::rules::Defect;
use crate::settings::Settings;
use crate::source::InputFile;
use crate::text::{count, join_truncated};
use crate::yaml::{Cursor, MAX_BYTES, Node, Path, Stream, Text, escape_controls};

const SKIP_MARKER: &str = "+argocd:skip-file-rendering";
const EXTENSIONS: [&str; 4] = [".yaml", ".yml", ".json", ".jsonnet"];
const JSONNET: &str = "Jsonnet is not rendered; commit what it generates, or keep this \
                       Application without the plugin";

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DirectoryBlock {
    pub recurse: bool,
    include: String,
    exclude: String,
    jsonnet: Jsonnet,
}

/// Argo CD writes an empty one into Applications that have no Jsonnet.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Jsonnet {
    ext_vars: Vec<IgnoredAny>,
    tlas: Vec<IgnoredAny>,
    libs: Vec<IgnoredAny>,
}

/// Why something that may be a manifest is not rendered.
#[derive(Debug, PartialEq, Eq)]
enum Omission {
    /// `include`, `exclude` or the marker says so.
    Deliberate,
    InSubfolder,
    /// The cause and the remedy.
    Unusable(String),
}

/// Sorts the files of a folder, which are given by their paths from it.
#[derive(Debug)]
pub struct Sieve {
    recurse: bool,
    include: Option<GlobMatcher>,
    exclude: Option<GlobMatcher>,
    pub rendered: Vec<InputFile>,
    /// Of the rendered files together.
    size: usize,
    omitted: Vec<(String, Omission)>,
}

impl Sieve {
    pub fn new(block: &DirectoryBlock) -> Result<Self, Error> {
        let Jsonnet {
            ext_vars,
            tlas,
            libs,
        } = &block.jsonnet;
        if [ext_vars, tlas, libs].iter().any(|it| !it.is_empty()) {
            return Err(block::refusal("directory", "jsonnet", JSONNET));
        }
        Ok(Self {
            recurse: block.recurse,
            include: glob("include", &block.include)?,
            exclude: glob("exclude", &block.exclude)?,
            rendered: Vec::new(),
            size: 0,
            omitted: Vec::new(),
        })
    }

    /// Whether Argo CD so much as looks at this path.
    pub fn reaches(&self, path: &str) -> bool {
        self.recurse || !path.contains('/')
    }

    fn selects(&self, path: &str) -> bool {
        self.exclude.as_ref().is_none_or(|it| !it.is_match(path))
            && self.include.as_ref().is_none_or(|it| it.is_match(path))
    }

    /// Notes a link that leads to no file.
    pub fn pass_over(&mut self, path: &str, problem: &str) {
        if self.reaches(path) && self.selects(path) {
            let omission = Omission::Unusable(problem.to_owned());
            self.omitted.push((path.to_owned(), omission));
        }
    }

    /// Takes a file whose name [`may_be_manifest`].
    pub fn offer(&mut self, mut file: InputFile) -> Result<(), Error> {
        if is_json(&file.name)
            && let Ok(text) = Text::decode(&file.bytes)
        {
            // It is parsed as YAML from here on.
            file.bytes = escape_controls(text.as_str()).into_bytes();
        }
        let name = &file.name;
        let is_marked = Text::lossy(&file.bytes).as_str().contains(SKIP_MARKER);
        let is_jsonnet = name.ends_with(".jsonnet");
        let omission = if is_marked || !self.selects(name) {
            Omission::Deliberate
        } else if !self.reaches(name) {
            Omission::InSubfolder
        } else if !is_manifest_name(name) {
            Omission::Unusable("Argo CD reads only lower-case extensions; rename it".to_owned())
        } else if is_jsonnet {
            return Err(Error::at(name, JSONNET));
        } else if let Some(problem) = decode(&file)? {
            Omission::Unusable(problem)
        } else {
            return self.render(file);
        };
        if is_jsonnet || file.is_meant_as_manifest() {
            self.omitted.push((file.name, omission));
        }
        Ok(())
    }

    fn render(&mut self, file: InputFile) -> Result<(), Error> {
        self.size += file.bytes.len();
        if self.size > MAX_BYTES {
            let problem = "the files together are over the limit of 512 MiB; split the Application";
            return Err(Error::at(file.name, problem));
        }
        self.rendered.push(file);
        Ok(())
    }

    /// What was left out.
    pub fn findings(&self, settings: &Settings) -> Vec<Finding> {
        let counted = |wanted| {
            let files = self.omitted.iter().filter(|(_, it)| *it == wanted);
            let names: Vec<_> = files.map(|(name, _)| name).collect();
            let number = count(names.len(), "manifest file");
            (!names.is_empty()).then(|| (number, join_truncated(names)))
        };
        let below = counted(Omission::InSubfolder).map(|(number, names)| {
            let problem = format!(
                "Left out {number} in subfolders, and Argo CD prunes what is left out: {names}."
            );
            Defect::new("subfolder-not-rendered", problem).help(
                "Set the parameter `directory` to `recurse: true`, or name them in its `exclude`.",
            )
        });
        let deliberate = counted(Omission::Deliberate).map(|(number, names)| {
            let problem =
                format!("Left out {number} for `include`, `exclude` or `{SKIP_MARKER}`: {names}.");
            Defect::new("file-excluded", problem).severity(Severity::Info)
        });
        let unusable = self.omitted.iter().filter_map(|(name, omission)| {
            let Omission::Unusable(problem) = omission else {
                return None;
            };
            let problem = format!("Left out, as Argo CD would: {problem}.");
            Some((Defect::new("file-not-rendered", problem), Some(&**name)))
        });
        let summaries = below.into_iter().chain(deliberate).map(|it| (it, None));
        unusable
            .chain(summaries)
            .filter_map(|(defect, file)| engine::on_files(defect, file, settings))
            .collect()
    }
}

pub fn is_manifest_name(path: &str) -> bool {
    EXTENSIONS.iter().any(|it| path.ends_with(it))
}

fn is_json(path: &str) -> bool {
    path.rsplit('.').next() == Some("json")
}

pub fn may_be_manifest(path: &str) -> bool {
    is_manifest_name(&path.to_ascii_lowercase())
}

/// In Argo CD's globs `*` crosses folders, and `**` is no more: `**/a.yaml` needs a folder.
fn glob(field: &str, pattern: &str) -> Result<Option<GlobMatcher>, Error> {
    if pattern.is_empty() {
        return Ok(None);
    }
    let mut characters: Vec<_> = pattern.chars().collect();
    characters.dedup_by(|a, b| (*a, *b) == ('*', '*'));
    let glob = GlobBuilder::new(&String::from_iter(characters))
        .backslash_escape(true)
        .empty_alternates(true)
        .build()
        .map_err(|error| block::refusal("directory", field, error.to_string()))?;
    Ok(Some(glob.compile_matcher()))
}

/// `Ok(None)` for a file of objects, and otherwise why it is passed over or refused.
fn decode(file: &InputFile) -> Result<Option<String>, Error> {
    let lossy = Text::lossy(&file.bytes);
    let text = lossy.as_str();
    let is_json = is_json(&file.name);
    let not_json = is_json.then(|| serde_json::from_str::<IgnoredAny>(text).err());
    let problem = match (not_json.flatten(), Text::decode(&file.bytes)) {
        (_, Err(error)) => Some(error.to_string()),
        (Some(error), _) => Some(format!("a .json file must hold one JSON object: {error}")),
        (None, Ok(_)) => first_fault(text),
    };
    let has_signs = ["apiVersion:", "kind:", "metadata:"].map(|it| text.contains(it));
    match problem {
        Some(problem) if is_json || has_signs == [true; 3] || opens_with_object(text) => {
            let problem = format!("{problem}; or leave the file out with `directory.exclude`");
            Err(Error::at(&file.name, problem))
        }
        problem => Ok(problem),
    }
}

fn first_fault(text: &str) -> Option<String> {
    let stream = match Stream::parse(text) {
        Ok(stream) => stream,
        Err(error) => return Some(error.to_string()),
    };
    let mut roots = stream.roots().filter(|it| !it.is_unset());
    roots.find_map(|root| {
        let problem = if root.is_list() {
            "this is a list, not an object; put its items in a `kind: List`"
        } else if !has(root, "kind") {
            "this document has no `kind`; add one if it is a manifest"
        } else if !has(root, "apiVersion") {
            "this document has no `apiVersion`; add one if it is a manifest"
        } else {
            return None;
        };
        let position = Cursor::new(text).position(root.locate(&Path::default()).0);
        Some(format!("{position}: {problem}"))
    })
}

/// Argo CD takes a first document with a `kind` for an object, and then gives up on no other.
/// Alone and without `metadata` it is no manifest, but a values file that chooses a kind.
fn opens_with_object(text: &str) -> bool {
    for document in text.split("\n---") {
        let Ok(stream) = Stream::parse(document) else {
            return false;
        };
        if let Some(root) = stream.roots().find(|it| !it.is_unset()) {
            return has(root, "kind") && (has(root, "apiVersion") || root.get("metadata").exists());
        }
    }
    false
}

fn has(root: Node, key: &str) -> bool {
    root.get(key).as_str().is_some_and(|it| !it.is_empty())
}
