//! Finds phrases in a log of any format and size, and reads the entry around each phrase.
//!
//! The same error may arrive as JSON, as logfmt, in colour, or wrapped by a terminal. [`Scanner`]
//! finds it in all of these, and [`LogEntry`] gives its text and its `key=value` fields. This module
//! knows nothing about Kubernetes or about any one logger.

mod entry;
mod plain_text;
mod scanner;

pub use entry::LogEntry;
pub use scanner::Scanner;
