//! The engine's list of changed objects, for comparing it with what an independent parser reads.

use serde_json::Value;

use crate::engine::{self, RunMode};
use crate::error::Error;
use crate::settings::Settings;
use crate::source::Source;
use crate::yaml::{Node, Text};

/// Each object of a stream that the filter changes: its value before, and its value after, which
/// is null if the object is removed.
pub fn changed_objects(stream: &str, settings: &Settings) -> Result<Vec<[Value; 2]>, Error> {
    let text = Text::lossy(stream.as_bytes());
    let mut sources = [Source::piped(&text).map_err(Error::in_input(None))?];
    let changes = engine::run(&mut sources, settings, RunMode::Fix)?.changes;
    let objects = changes.objects(&sources);
    Ok(objects
        .map(|it| {
            [
                it.before.to_value(),
                it.after.map_or(Value::Null, Node::to_value),
            ]
        })
        .collect())
}
