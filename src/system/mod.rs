//! Access to the operating system: files, standard streams, child processes and signals.
//!
//! Only the command line and the Argo CD plugin use this module. The library itself does no I/O.

pub mod io;
pub mod signals;
