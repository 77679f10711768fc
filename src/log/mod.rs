//! Finds phrases in a log of any format and any size, and reads what stands around them.
//!
//! Nothing here knows of Kubernetes, or of any one logger.

mod entry;
mod scanner;

pub use entry::LogEntry;
pub use scanner::Scanner;
