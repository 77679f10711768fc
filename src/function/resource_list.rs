//! The KRM function protocol, as kustomize and kpt speak it.
//!
//! The reply is the request with edits spliced in, so any other field that was sent goes back.

use std::slice;

use serde_json::{Value, json};

use crate::engine::{self, Outcome, RunMode};
use crate::error::{Cause, Error};
use crate::report::results;
use crate::settings::{self, Layer, Mode, Settings};
use crate::source::{Source, SourceKind, annotation};
use crate::yaml::{Cursor, Edit, EditTree, Node, Path, Stream};

const API_VERSIONS: [&str; 3] = [
    "config.kubernetes.io/v1",
    "config.kubernetes.io/v1beta1",
    "config.kubernetes.io/v1alpha1",
];

/// Whether the input is a ResourceList, and not a plain stream. A malformed one is an error.
pub fn recognise(stream: &Stream) -> Result<bool, Error> {
    let is_list = |root: &Node| {
        let api_version = root.get("apiVersion").as_str();
        match root.get("kind").as_str() {
            // Anyone may define a kind of this name in a group of their own.
            Some("ResourceList") => {
                root.get("items").exists()
                    || api_version.is_none_or(|it| it.starts_with("config.kubernetes.io/"))
            }
            Some(_) => false,
            None => api_version.is_some_and(|it| API_VERSIONS.contains(&it)),
        }
    };
    let Some(root) = stream.roots().find(is_list) else {
        return Ok(false);
    };
    match malformation(root, stream.roots().len()) {
        Some((path, problem)) => {
            let position = Cursor::new(stream.text()).position(root.locate(&path).0);
            Err(Cause::ResourceList { position, problem }.into())
        }
        None => Ok(true),
    }
}

/// `kpt fn render` sends the Kptfile and each item's package path. `kpt fn eval` may send neither,
/// but both set the `seqindent` annotation.
pub(super) fn is_from_kpt(list: &Stream) -> bool {
    list.root(0).get("items").items().any(|item| {
        item.get("kind").as_str() == Some("Kptfile")
            || annotation(item, "internal.config.kubernetes.io/package-path").is_some()
            || annotation(item, "internal.config.kubernetes.io/seqindent").is_some()
    })
}

/// Edits the request into the reply. After an error, the reply has the original items and an error result.
/// `resolve` makes the settings from the `functionConfig`.
pub(super) fn answer(
    list: &mut Source,
    resolve: impl FnOnce(Layer, &Source) -> Result<Settings, Error>,
) -> Result<Outcome, Error> {
    list.kind = SourceKind::ResourceList;
    run(list, resolve).inspect_err(|error| {
        list.stream.revert();
        // If even this edit fails, the message is still printed on standard error.
        add_results(&mut list.stream, results::of_error(error), None).ok();
    })
}

fn run(
    list: &mut Source,
    resolve: impl FnOnce(Layer, &Source) -> Result<Settings, Error>,
) -> Result<Outcome, Error> {
    let settings = resolve(config(&list.stream), list)?;
    let is_validator = settings.mode == Mode::KustomizeValidator;
    if is_validator && is_from_kpt(&list.stream) {
        let problem = "mode: `kustomize-validator` returns no items, and kpt would delete every \
                       file of the package; use `mode: check`";
        return Err(settings::Error::new(problem).into());
    }
    let mode = match settings.mode {
        Mode::Fix => RunMode::Filter,
        Mode::Check | Mode::KustomizeValidator => RunMode::Check { strict: false },
    };
    let outcome = engine::run(slice::from_mut(list), &settings, mode)?;
    let no_items = is_validator.then(|| Edit::set(Path::of("items"), json!([])));
    add_results(
        &mut list.stream,
        results::of_findings(&outcome.findings),
        no_items,
    )?;
    Ok(outcome)
}

fn config(list: &Stream) -> Layer {
    let config = list.original(0).get("functionConfig");
    let is_empty = config.is_unset() || (config.is_mapping() && config.entries().is_empty());
    if is_empty {
        return Layer::default();
    }
    Layer::from_object(config, |path| format!("functionConfig.{path}"))
}

/// Appends to the `results` of earlier functions, and makes one more edit if `also` is given.
fn add_results(list: &mut Stream, new: Vec<Value>, also: Option<Edit>) -> Result<(), Error> {
    let field = results_field(list.original(0));
    let incoming = list.original(0).at(&field).items().map(Node::to_value);
    let appends =
        results::new_results(new, incoming).map(|result| Edit::append(field.clone(), result));
    let mut edits = EditTree::default();
    edits
        .add(&Path::default(), &appends.chain(also).collect::<Vec<_>>())
        .expect("the results and the items are apart");
    if !edits.is_empty() {
        list.revise(list.edit(0, edits).map_err(Error::in_input(None))?);
    }
    Ok(())
}

/// Old versions of kpt and kustomize send `results: {items: [...]}`.
fn results_field(root: Node) -> Path {
    let is_nested = root.get("results").is_mapping();
    Path::of(if is_nested {
        "results.items"
    } else {
        "results"
    })
}

/// The first thing that is wrong with a ResourceList, and the path at which to report it.
fn malformation(root: Node, documents: usize) -> Option<(Path, &'static str)> {
    let (items, results) = (root.get("items"), root.at(&results_field(root)));
    let api_version = root.get("apiVersion").as_str().unwrap_or_default();
    let (field, problem) = if documents > 1 {
        return Some((
            Path::default(),
            "the list must be the only document; send the others as its items",
        ));
    } else if root.get("kind").is_unset() {
        ("kind", "write `kind: ResourceList`")
    } else if !API_VERSIONS.contains(&api_version) {
        ("apiVersion", "write `apiVersion: config.kubernetes.io/v1`")
    } else if !items.exists() {
        (
            "items",
            "`items` is missing; check that the input is complete, or write `items: []`",
        )
    } else if !items.is_list() && !items.is_unset() {
        ("items", "`items` must be a list of objects")
    } else if let Some(index) = items.items().position(|item| !item.is_mapping()) {
        return Some((
            Path::of("items").index(index),
            "this item is not an object; remove it",
        ));
    } else if !results.is_list() && !results.is_unset() {
        ("results", "`results` must be a list")
    } else {
        return None;
    };
    Some((Path::of(field), problem))
}
