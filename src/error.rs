//! The library's error: input or settings that cannot be used at all. The command exits with 2.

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
    #[error("{0}")]
    Cluster(String),
    #[error("malformed ResourceList: {position}: {problem}")]
    ResourceList {
        position: yaml::Position,
        problem: &'static str,
    },
    #[error("{}: {problem}", printable(place))]
    PastLimit { place: String, problem: String },
    #[error(
        "a repair of {} keeps overlapping another, so nothing was written. That is a bug in \
         krm-mend. To get past it, skip the rule {rule}.",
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
