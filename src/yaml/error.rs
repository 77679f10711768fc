//! Errors for input that cannot be parsed or edited. Each gives the line and column, the cause and
//! the remedy.

use std::fmt;

use super::scan::{self, Cursor, Position};

/// Why the input is refused. The message never quotes the input, which may hold a Secret.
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
    #[error("there is not enough memory to parse the input; split it into smaller files")]
    OutOfMemory,
    #[error("a value is nested past the limit of 255 levels; flatten the value")]
    TooDeep,
    #[error(
        "the repair would nest a value past the limit of 255 levels, so nothing was written; \
         flatten the value, or leave the object out with `--skip`"
    )]
    TooDeepOnceRepaired,
    #[error(
        "aliases expand past the limit of 4 MiB plus four times the input; write the values out"
    )]
    AliasBudget,
    #[error("an alias refers to a value that contains the alias; write the value out")]
    AliasCycle,
    #[error(
        "the input looks like an unrendered template; render it first, as with `helm template`"
    )]
    Template,
    #[error("the input has a merge conflict marker; resolve the conflict")]
    Conflict,
    #[error("the input has a Markdown code fence; remove the lines that start with ```")]
    Fence,
    #[error("a no-break space (U+00A0) follows the colon; use a plain space")]
    NoBreakSpace,
    #[error("a key must be a scalar, not a list or a mapping; if the key is text, quote it")]
    CollectionKey,
    #[error("a key is missing before the colon; write the key, or remove the entry")]
    MissingKey,
    #[error(
        "`<<` takes a mapping or a list of mappings; for an ordinary key, write \"<<\" in quotes"
    )]
    BadMerge,
    #[error("invalid YAML: {cause}; {remedy}")]
    Syntax { cause: String, remedy: &'static str },
    #[error(
        "the document cannot be repaired without changing other values, so nothing was written; \
         rewrite the document in plain block style, or leave the object out with `--skip`"
    )]
    Unverified,
}

/// Marks that show a file not to be plain YAML, in the order in which they are blamed. The template
/// marks are those of Go and Helm, Jinja, ERB, Terraform and envsubst.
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
    /// Replaces a syntax error with a clearer one if a mark such as `{{` lies between
    /// `suspect_start` and the end of the error's line. The parser may fail a line or two after
    /// such a mark.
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
        let position = None;
        Self { position, problem }
    }

    pub(super) fn at(problem: Problem, text: &str, offset: usize) -> Self {
        let position = Some(Cursor::new(text).position(text.floor_char_boundary(offset)));
        Self { position, problem }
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
