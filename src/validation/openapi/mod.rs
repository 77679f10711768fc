//! Judges an object's fields and types against OpenAPI: a built-in kind against a table made from
//! real API servers, and a custom resource against the schema in its CRD.

mod builtin;
mod custom;
mod formats;
mod pattern;
mod report;
mod suggestion;
mod table;

pub use builtin::{CrdSchemas, decode};
pub use custom::CustomResources;
pub use report::{Report, ServerSideError, Suggestion, UnknownField};
pub use table::known_versions;
