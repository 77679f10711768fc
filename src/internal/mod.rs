//! What this package's own tests and fuzz targets need. It is not an interface: any
//! release may change it.

mod changes;
mod kinds;
mod rbac;
pub mod splice;

pub use crate::engine::INPUT_CODES;
pub use crate::function::filter;
#[cfg(feature = "cli")]
pub use crate::patch::PATCH_CODES;
pub use crate::rules::RULES;
pub use crate::settings::{Layer, SETTINGS, json_schema};
pub use changes::changed_objects;
pub use kinds::{ApiResource, api_resources};
pub use rbac::{Request, permits};
