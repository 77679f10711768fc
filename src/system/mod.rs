//! Standard streams, files and child processes. Only the command line uses these.

pub mod io;
pub mod signals;
