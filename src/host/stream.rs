//! A plain stream of manifests, as Helm, Argo CD and pipes pass them.

use std::slice;

use crate::engine::{Intent, Plan};
use crate::yaml::{Rewrite, Stream, Text};
use crate::{Error, Finding, Settings, parallel};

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
    let (rewrite, findings) = repair(&stream, settings)?;
    let output = rewrite.map(|rewrite| text.rewritten(&rewrite).concat());
    Ok(Mended { output, findings })
}

/// The changes, unless a finding fails the run, and the findings.
pub(super) fn repair(
    stream: &Stream,
    settings: &Settings,
) -> Result<(Option<Rewrite>, Vec<Finding>), Error> {
    let mut objects = Vec::new();
    super::collect(stream, 0, None, &mut objects);
    let plan = Plan::new(
        slice::from_ref(stream),
        &objects,
        settings.outside_resource_list()?,
    );
    if plan.fails() {
        return Ok((None, plan.findings(Intent::Check)));
    }
    let (rewrite, findings) = parallel::join(|| plan.rewrite(0), || plan.findings(Intent::Repair));
    Ok((Some(rewrite.map_err(Error::in_input(None))?), findings))
}
