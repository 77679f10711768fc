//! Why text could not be read or edited, with the place and the remedy.

use std::fmt;

use super::scan::{self, Cursor, Position};

/// Input that is refused. It never quotes the input, which may hold a Secret.
#[derive(Clone, Debug, thiserror::Error)]
pub struct Error {
    position: Option<Position>,
    problem: Problem,
}

#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum Problem {
    #[error("the input is not text; save it as UTF-8, or as UTF-16 with a byte order mark")]
    NotText,
    #[error("the input is over the limit of 512 MiB; split it")]
    TooLarge,
    #[error("there is not enough memory for this input; split it")]
    OutOfMemory,
    #[error("nesting is over the limit of 255 levels; flatten this value")]
    TooDeep,
    #[error(
        "aliases expand past the limit of 4 MiB plus four times the input; write the values out"
    )]
    AliasBudget,
    #[error("this alias is inside the value that it names; write the value out")]
    AliasCycle,
    #[error(
        "this looks like an unrendered template; render it first, for example with `helm template`"
    )]
    Template,
    #[error("this is the mark of a merge conflict; resolve it")]
    Conflict,
    #[error("this is a Markdown code fence; remove it")]
    Fence,
    #[error("a no-break space follows this colon; replace it with a plain space")]
    NoBreakSpace,
    #[error("a key must be a scalar; quote it if it is meant as text")]
    CollectionKey,
    #[error("a key is missing here; write it, or remove the entry")]
    MissingKey,
    #[error("`<<` takes a mapping or a list of mappings; quote it if it is meant as a key")]
    BadMerge,
    #[error("invalid YAML: {cause}; {remedy}")]
    Syntax { cause: String, remedy: &'static str },
    #[error(
        "this document cannot be repaired without changing something else in it, so nothing was \
         written; rewrite it in plain block style, or leave it out with `skip`"
    )]
    Unverified,
}

/// Text that shows a file not to be plain YAML, the most telling first. The template marks are those
/// of Go and Helm, Jinja, ERB, Terraform and envsubst.
const FOREIGN_MARKS: [(&str, Problem); 8] = [
    ("<<<<<<< ", Problem::Conflict),
    ("{{", Problem::Template),
    ("{%", Problem::Template),
    ("```", Problem::Fence),
    (":\u{a0}", Problem::NoBreakSpace),
    ("<%", Problem::Template),
    ("%{", Problem::Template),
    ("${", Problem::Template),
];

/// A [`Problem`] at a byte offset of one document.
#[derive(Debug)]
pub(super) struct DocumentError {
    pub offset: usize,
    pub problem: Problem,
}

impl DocumentError {
    /// Places the fault in the whole `text`, where its document starts at `base`.
    pub fn locate(self, text: &str, base: usize) -> Error {
        let offset = text.floor_char_boundary(base + self.offset);
        Error::at(self.problem, text, offset)
    }

    /// Blames what is not YAML at all, if there is any between `suspect_start` and the end of the fault's
    /// line: the parser may stumble over it only a line or two later.
    pub fn blame_foreign_text(self, document: &str, suspect_start: usize) -> Self {
        let (Problem::Syntax { .. } | Problem::CollectionKey) = self.problem else {
            return self;
        };
        let offset = document.floor_char_boundary(self.offset);
        let from = suspect_start.min(scan::line_start(document, offset));
        let suspect = &document[from..scan::line_end(document, offset)];
        let inside = document.trim_start().strip_prefix('{');
        let is_json = inside.is_some_and(|it| it.trim_start().starts_with('"'));
        let found = FOREIGN_MARKS.into_iter().find_map(|(mark, problem)| {
            // `${VAR}` and the like are common in valid manifests, and a JSON string may hold any
            // mark. These are blamed only if the parser stopped right at the mark.
            let may_be_data = is_json || matches!(mark, "<%" | "%{" | "${");
            let mut starts = suspect.match_indices(mark).map(|(at, _)| from + at);
            let offset = starts.find(|&at| !may_be_data || (at..at + 2).contains(&offset))?;
            Some(Self { offset, problem })
        });
        found.unwrap_or(self)
    }
}

impl Error {
    /// Where the template mark is, if the input was refused for being an unrendered template.
    pub fn template_mark(&self) -> Option<Position> {
        let is_template = matches!(self.problem, Problem::Template);
        self.position.filter(|_| is_template)
    }

    pub(super) fn new(problem: Problem) -> Self {
        Self {
            position: None,
            problem,
        }
    }

    pub(super) fn at(problem: Problem, text: &str, offset: usize) -> Self {
        Self {
            position: Some(Cursor::new(text).position(offset)),
            problem,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(position) = self.position {
            write!(f, "{position}: ")?;
        }
        self.problem.fmt(f)
    }
}
