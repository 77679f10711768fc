//! Finds an operator's owners in the `ownerReferences` of a cluster where it works, for
//! `krm-mend owners`.
//!
//! The `finalizers-rbac` rule can only guess from roles which resources own what a controller
//! creates. A cluster knows, but does not record which ServiceAccount wrote a reference. So
//! [`controller`] says what each controller of the input could have written, [`attribution`] leaves
//! out what another program wrote, and [`config`] prints the rest as settings.

mod attribution;
mod child;
mod config;
mod controller;
#[cfg(test)]
mod tests;

pub use attribution::Attribution;
pub use child::Child;
pub use config::config;
pub use controller::Controller;
