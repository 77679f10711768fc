//! The library's public functions: [`mend`], and two ways to make [`Settings`].

use crate::engine::{self, RunMode};
use crate::error::Error;
use crate::finding::Finding;
use crate::settings::{Layer, Settings};
use crate::source::Source;
use crate::yaml::Text;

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
    let mut sources = [Source::piped(&text).map_err(Error::in_input(None))?];
    let outcome = engine::run(
        &mut sources,
        settings.outside_resource_list()?,
        RunMode::Filter,
    )?;
    Ok(Mended {
        output: (!outcome.fails()).then(|| text.encode(sources[0].stream.pieces()).concat()),
        findings: outcome.findings,
    })
}

impl Settings {
    /// Reads settings as a ConfigMap holds them: by name, with lists separated by commas.
    pub fn from_pairs<'a>(
        pairs: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<Self, Error> {
        let mut layer = Layer::default();
        for (name, value) in pairs {
            layer.set("settings", name, value);
        }
        engine::resolve_settings([layer])
    }

    /// Reads a `Mend` config or a ConfigMap, in YAML or JSON.
    pub fn from_config(config: &[u8]) -> Result<Self, Error> {
        engine::resolve_settings([Layer::from_config("config", config)])
    }
}
