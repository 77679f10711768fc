//! The address of a value inside a document.

use std::borrow::Cow;
use std::fmt;

/// One part of a [`Path`]: a key or a list index.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Step {
    /// Into a mapping.
    Key(Cow<'static, str>),
    /// Into a list.
    Index(usize),
}

/// Displays as Kubernetes writes field paths: `spec.versions[0].name`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Path(pub(super) Vec<Step>);

impl Path {
    /// A path of keys, from the dots in `keys`.
    pub fn of(keys: &'static str) -> Self {
        Self(keys.split('.').map(|key| Step::Key(key.into())).collect())
    }

    /// This path and one more key.
    pub fn key(&self, key: impl Into<Cow<'static, str>>) -> Self {
        self.join(&[Step::Key(key.into())])
    }

    /// This path and one more index.
    pub fn index(&self, index: usize) -> Self {
        self.join(&[Step::Index(index)])
    }

    /// This path and more steps.
    pub fn join(&self, steps: &[Step]) -> Self {
        Self([&self.0, steps].concat())
    }

    /// The last step, if that is a key.
    pub fn last_key(&self) -> Option<&str> {
        match self.0.last()? {
            Step::Key(key) => Some(key),
            Step::Index(_) => None,
        }
    }

    /// The steps, starting at the root.
    pub fn steps(&self) -> &[Step] {
        &self.0
    }
}

impl Step {
    /// Writes the step as a part of a path: `.name`, `[0]`, or `[a.b]` for a key with a dot.
    pub fn write(&self, f: &mut fmt::Formatter<'_>, is_first: bool) -> fmt::Result {
        match self {
            Self::Index(index) => write!(f, "[{index}]"),
            Self::Key(key) if key.contains('.') => write!(f, "[{key}]"),
            Self::Key(key) if is_first => write!(f, "{key}"),
            Self::Key(key) => write!(f, ".{key}"),
        }
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut steps = self.0.iter().enumerate();
        steps.try_for_each(|(position, step)| step.write(f, position == 0))
    }
}
