//! A plain stream of manifests, as Helm, Argo CD and pipes pass them.

use std::slice;

use crate::engine::{Intent, Plan};
use crate::yaml::{Stream, Text};
use crate::{Error, Finding, Settings};

/// The result of [`mend`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Mended {
    /// The repaired manifests, in the form and encoding of the input. `None` if a finding is an
    /// [error](crate::Severity::Error), since a part of an install must never reach a cluster.
    pub output: Option<Vec<u8>>,
    /// Every change, and everything that was left alone, in the order of the input.
    pub findings: Vec<Finding>,
}

/// Repairs a YAML or JSON stream of manifests. Every byte that no repair needs stays as it is.
///
/// # Errors
///
/// If the input is not YAML or JSON, or is past a limit.
pub fn mend(input: &[u8], settings: &Settings) -> Result<Mended, Error> {
    let text = Text::decode(input).map_err(Error::in_input(None))?;
    let stream = Stream::parse(text.as_str()).map_err(Error::in_input(None))?;
    mend_parsed(&text, stream, settings)
}

pub(super) fn mend_parsed(
    text: &Text,
    stream: Stream,
    settings: &Settings,
) -> Result<Mended, Error> {
    let (rewrite, findings) = {
        let mut objects = Vec::new();
        super::collect(&stream, 0, None, &mut objects);
        let plan = Plan::new(
            slice::from_ref(&stream),
            &objects,
            settings.outside_resource_list()?,
        );
        if plan.fails() {
            (None, plan.findings(Intent::Check))
        } else {
            let rewrite = plan.rewrite(0, &stream).map_err(Error::in_input(None))?;
            (Some(rewrite), plan.findings(Intent::Repair))
        }
    };
    // Freed first, so that the parsed input and the output are never in memory together.
    drop(stream);
    let output = rewrite.map(|rewrite| text.encode(rewrite.apply()));
    Ok(Mended { output, findings })
}
