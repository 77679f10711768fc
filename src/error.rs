//! Why a run gave no result.

use crate::text::printable;
use crate::{settings, yaml};

/// Input or settings that are refused. It displays the place, the cause and the remedy.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(#[from] Cause);

#[derive(Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error("{}: {error}", printable(input))]
    Yaml { input: String, error: yaml::Error },
    #[error(transparent)]
    Settings(settings::Error),
    #[error("malformed ResourceList: {position}: {problem}")]
    ResourceList {
        position: yaml::Position,
        problem: &'static str,
    },
    #[error("{}: {problem}", printable(place))]
    PastLimit { place: String, problem: String },
    #[error(
        "two repairs overlap at {}, so nothing was written; this is a fault in krm-mend, and \
         `skip: {rule}` gets past it",
        printable(path)
    )]
    Overlap { rule: &'static str, path: String },
}

impl Error {
    /// Names the input that a YAML error is in: a file, or else the only input there is.
    pub(crate) fn in_input(file: Option<&str>) -> impl Fn(yaml::Error) -> Self {
        move |error| {
            let input = file.unwrap_or("input").to_owned();
            Self(Cause::Yaml { input, error })
        }
    }
}

impl From<settings::Error> for Error {
    fn from(error: settings::Error) -> Self {
        Self(Cause::Settings(error))
    }
}
