//! Reads a running cluster through the user's kubectl, which brings their logins and plugins.
//!
//! Nothing here runs unless the user gives `--context` or `--current-context`, or runs `owners`.
//! The only commands are `config view`, `api-versions` and `get`. Each `get` of objects has a
//! template that prints a few named fields, so no Secret data and no annotation reaches krm-mend.

mod children;
mod command;
mod discovery;
mod stored;

pub use children::{account_namespaces, children};
pub use command::error;
pub use discovery::{connect, read_resources};
pub use stored::read_objects;
