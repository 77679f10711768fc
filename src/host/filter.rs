//! The default command: a ResourceList or a plain stream, answered in its own form.

use super::{resource_list, stream};
use crate::settings::Layer;
use crate::yaml::{Output, Stream, Text};
use crate::{Error, Finding, Settings};

/// What the filter has to print, whether or not it succeeded.
#[derive(Debug, Default)]
pub struct Reply<'a> {
    /// For standard output.
    pub output: Output<'a>,
    /// What was found.
    pub findings: Vec<Finding>,
    /// Whether the host prints the findings itself, from `results`.
    pub host_shows_findings: bool,
    /// Whether the findings fail the run.
    pub fails: bool,
    /// Why the input or the settings were refused.
    pub error: Option<Error>,
}

/// `layers` win over the `functionConfig` of a ResourceList.
pub fn run(input: &[u8], layers: Vec<Layer>) -> Reply<'_> {
    answer(input, layers).unwrap_or_else(|error| Reply {
        error: Some(error),
        ..Reply::default()
    })
}

fn answer(input: &[u8], layers: Vec<Layer>) -> Result<Reply<'_>, Error> {
    let text = Text::decode(input).map_err(Error::in_input(None))?;
    let parsed = Stream::parse(text.as_str()).map_err(Error::in_input(None))?;
    if let Some(list) = resource_list::ResourceList::find(&text, &parsed)? {
        return Ok(list.answer(layers));
    }
    let (rewrite, findings) = stream::repair(&parsed, &Settings::resolve(layers)?)?;
    Ok(Reply {
        fails: rewrite.is_none(),
        output: rewrite.map(|it| text.rewritten(&it)).unwrap_or_default(),
        findings,
        ..Reply::default()
    })
}
