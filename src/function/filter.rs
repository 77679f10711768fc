//! The default command: a ResourceList or a plain stream, answered in its own form.

use std::borrow::Cow;

use super::resource_list;
use crate::engine::{self, RunMode};
use crate::error::Error;
use crate::finding::Finding;
use crate::settings::Layer;
use crate::source::Source;
use crate::yaml::{Stream, Text};

/// What the filter has to print, whether or not it succeeded.
#[derive(Debug, Default)]
pub struct Reply<'a> {
    /// For standard output, one after the other.
    pub output: Vec<Cow<'a, [u8]>>,
    /// What was found.
    pub findings: Vec<Finding>,
    /// Whether the input is a ResourceList, which must get its items back whatever fails.
    pub is_resource_list: bool,
    /// Whether the host prints the findings itself, from `results`.
    pub host_shows_findings: bool,
    /// Whether the findings fail the run.
    pub fails: bool,
    /// Why the input or the settings were refused.
    pub error: Option<Error>,
}

/// `layers` win over the `functionConfig` of a ResourceList. The reply is lent to `deliver`, so
/// that the output need not be copied.
pub fn run<R>(input: &[u8], layers: Vec<Layer>, deliver: impl FnOnce(Reply) -> R) -> R {
    let text = match Text::decode(input) {
        Ok(text) => text,
        Err(error) => return deliver(refusal(Error::in_input(None)(error))),
    };
    match Stream::parse(text.as_str()).map(Source::of_pipe) {
        Ok(mut source) => deliver(answer(&text, &mut source, layers).unwrap_or_else(refusal)),
        Err(error) => deliver(refusal(Error::in_input(None)(error))),
    }
}

fn refusal<'a>(error: Error) -> Reply<'a> {
    Reply {
        error: Some(error),
        ..Reply::default()
    }
}

fn answer<'a>(text: &Text, source: &'a mut Source, layers: Vec<Layer>) -> Result<Reply<'a>, Error> {
    let is_list = resource_list::recognise(&source.stream)?;
    let host_shows_findings = is_list && resource_list::is_from_kpt(&source.stream);
    let result = if is_list {
        resource_list::answer(source, layers)
    } else {
        let settings = engine::resolve_settings(layers)?;
        engine::run(
            std::slice::from_mut(source),
            settings.outside_resource_list()?,
            RunMode::Filter,
        )
    };
    let mut reply = result.map_or_else(refusal, |outcome| Reply {
        findings: outcome.findings,
        fails: outcome.fails,
        host_shows_findings,
        ..Reply::default()
    });
    reply.is_resource_list = is_list;
    // A ResourceList always gets its items back: to a host, no items means to delete them.
    if is_list || (!reply.fails && reply.error.is_none()) {
        reply.output = text.encode(source.stream.pieces());
    }
    Ok(reply)
}
