//! Repairs standard input, and answers in its form: a plain stream, or a ResourceList.

use std::borrow::Cow;
use std::slice;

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
    /// The pieces of standard output, in order.
    pub output: Vec<Cow<'a, [u8]>>,
    /// The findings, in the order of the input.
    pub findings: Vec<Finding>,
    /// Whether the input is a ResourceList, which must get its items back whatever fails.
    pub is_resource_list: bool,
    /// Whether the caller is kpt, which prints the findings itself from `results`.
    pub is_from_kpt: bool,
    /// Whether the exit code is 1.
    pub fails: bool,
    /// Why the input or the settings were refused, which is exit code 2.
    pub error: Option<Error>,
}

/// `layers` override the `functionConfig` of a ResourceList. The reply is passed to `deliver`, and
/// not returned, so that the output need not be copied.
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
    let is_resource_list = resource_list::recognise(&source.stream)?;
    let mut reply = Reply {
        is_resource_list,
        is_from_kpt: is_resource_list && resource_list::is_from_kpt(&source.stream),
        ..Reply::default()
    };
    let result = if is_resource_list {
        resource_list::answer(source, layers)
    } else {
        let settings = engine::resolve_settings(layers)?;
        engine::run(
            slice::from_mut(source),
            settings.outside_resource_list()?,
            RunMode::Filter,
        )
    };
    match result {
        Ok(outcome) => (reply.fails, reply.findings) = (outcome.fails(), outcome.findings),
        Err(error) => reply.error = Some(error),
    }
    // A ResourceList always gets its items back: to kustomize and kpt, no items means to delete them.
    if is_resource_list || (!reply.fails && reply.error.is_none()) {
        reply.output = text.encode(source.stream.pieces());
    }
    Ok(reply)
}
