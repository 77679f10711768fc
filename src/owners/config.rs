//! Writes the owners that were found as a `Mend` config.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::attribution::FoundOwner;
use crate::settings::API_VERSION;
use crate::text::printable;

/// The config that grants these owners and guesses no other. An entry that the `owners` setting
/// accepts needs no quotes.
pub fn config(owners: &BTreeMap<String, FoundOwner>) -> String {
    let entries = owners
        .iter()
        .map(|(entry, found)| format!("  - {entry} # owns {}", printable(&found.examples())));
    format!(
        "apiVersion: {API_VERSION}\n\
         kind: Mend\n\
         metadata:\n  name: krm-mend\n\
         spec:\n  inferOwners: none\n  owners:\n{}\n",
        entries.format("\n")
    )
}
