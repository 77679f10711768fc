//! Repairs standard input, and answers in its form: a plain stream, or a ResourceList.

use std::borrow::Cow;
use std::slice;

use super::resource_list;
use crate::engine::{self, RunMode};
use crate::error::Error;
use crate::finding::Finding;
use crate::settings::{Layer, Settings};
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
    run_with_cluster(input, layers, |_, _| Ok(()), deliver)
}

/// As [`run`]. `read_cluster` adds to the settings what a live cluster says of the parsed input.
pub(crate) fn run_with_cluster<R>(
    input: &[u8],
    layers: Vec<Layer>,
    read_cluster: impl FnOnce(&mut Settings, &[Source]) -> Result<(), Error>,
    deliver: impl FnOnce(Reply) -> R,
) -> R {
    let resolve = |config: Option<Layer>, source: &Source| {
        let is_stream = config.is_none();
        let mut settings = engine::resolve_settings(config.into_iter().chain(layers))?;
        if is_stream {
            settings.outside_resource_list()?;
        }
        read_cluster(&mut settings, slice::from_ref(source))?;
        Ok(settings)
    };
    let text = match Text::decode(input) {
        Ok(text) => text,
        Err(error) => return deliver(refusal(Error::in_input(None)(error))),
    };
    match Stream::parse(text.as_str()).map(Source::of_pipe) {
        Ok(mut source) => deliver(answer(&text, &mut source, resolve).unwrap_or_else(refusal)),
        Err(error) => deliver(refusal(Error::in_input(None)(error))),
    }
}

fn refusal<'a>(error: Error) -> Reply<'a> {
    Reply {
        error: Some(error),
        ..Reply::default()
    }
}

/// `resolve` gives the settings, from the `functionConfig` if the input is a ResourceList.
fn answer<'a>(
    text: &Text,
    source: &'a mut Source,
    resolve: impl FnOnce(Option<Layer>, &Source) -> Result<Settings, Error>,
) -> Result<Reply<'a>, Error> {
    let is_resource_list = resource_list::recognise(&source.stream)?;
    let mut reply = Reply {
        is_resource_list,
        is_from_kpt: is_resource_list && resource_list::is_from_kpt(&source.stream),
        ..Reply::default()
    };
    let result = if is_resource_list {
        resource_list::answer(source, |config, list| resolve(Some(config), list))
    } else {
        let settings = resolve(None, source)?;
        engine::run(slice::from_mut(source), &settings, RunMode::Filter)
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
