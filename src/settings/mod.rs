//! The settings, and their one parser.
//!
//! Flags, a `Mend` config, a ConfigMap and Argo CD parameters each become a [`Layer`] of raw values.
//! The layers are parsed in order into [`Settings`], by the table [`SETTINGS`].

mod choices;
mod layer;
mod owner;
mod resolve;
mod schema;
mod selector;
mod table;
mod values;

pub use choices::{
    CaBundlePolicy, Deployer, FixedIds, InferOwners, Mode, PodSecurityPolicies,
    PreserveUnknownFieldsPolicy, RetiredImages, ShortImageNames, SideEffects, StrayFields,
    UnknownFields,
};
pub use layer::{API_VERSION, Layer};
pub use owner::Owner;
pub use resolve::Error;
pub use schema::json_schema;
pub use table::{SETTINGS, ValueType};
pub use values::{SKIP_ANNOTATION, Settings, flag};
