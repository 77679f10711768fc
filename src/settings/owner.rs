//! Parses one entry of `owners` or `notOwners`, such as `deployments.apps=ops/my-operator`.
//!
//! A grant on a misspelled resource would do nothing, so the usual mistakes are refused here.

use std::fmt;
use std::str::FromStr;

use crate::k8s::names::{is_dns_name, without_version};
use crate::k8s::{GroupResource, plural};

/// `resource[.group][=[namespace/]serviceaccount]`
#[derive(Clone, Debug)]
pub struct Owner(String);

impl Owner {
    /// Parses an entry of `notOwners`, which holds for all controllers and so names none.
    pub(super) fn of_all(text: &str) -> Result<Self, String> {
        match text.split_once('=') {
            Some((resource, _)) => Err(format!(
                "{text:?} names a ServiceAccount, but an entry holds for every controller; write {resource:?}"
            )),
            None => text.parse(),
        }
    }

    pub fn resource(&self) -> GroupResource<'_> {
        GroupResource::parse(self.0.split('=').next().unwrap_or_default())
    }

    /// The namespace and name of the ServiceAccount, as far as they are given.
    pub fn account(&self) -> Option<(Option<&str>, &str)> {
        let (_, account) = self.0.split_once('=')?;
        let (namespace, name) = account.split_once('/').unzip();
        Some((namespace, name.unwrap_or(account)))
    }
}

impl FromStr for Owner {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let owner = Self(text.to_owned());
        let resource = text.split('=').next().unwrap_or_default();
        let (namespace, name) = owner.account().unzip();
        let names = [Some(resource), namespace.flatten(), name];
        if resource.contains(char::is_uppercase) && is_dns_name(&resource.to_lowercase()) {
            let lower = resource.to_lowercase();
            let (kind, group) = lower.split_once('.').unwrap_or((&lower, ""));
            let is_plural = kind.ends_with('s') && !kind.ends_with("ss");
            let plural = plural(kind);
            let meant = GroupResource::new(group, if is_plural { kind } else { &plural });
            let meant = correction(meant).unwrap_or_else(|| meant.to_string());
            return Err(format!(
                "{resource:?} looks like a kind; name its lower-case plural, probably {meant}"
            ));
        }
        if !names.into_iter().flatten().all(is_dns_name) {
            return Err(format!(
                "{text:?} is not `resource[.group][=[namespace/]serviceaccount]`; name one \
                 resource by its lower-case plural, such as deployments.apps"
            ));
        }
        let resource = owner.resource();
        if let Some(meant) = correction(resource) {
            return Err(format!(
                "there is no resource \"{resource}\"; did you mean {meant}?"
            ));
        }
        if resource.group.is_empty() && resource.builtin().is_none() {
            return Err(format!(
                "the core group has no resource \"{resource}\"; write its plural and its group, such as widgets.example.com"
            ));
        }
        Ok(owner)
    }
}

/// The right name of a built-in resource that is written as `deployment`, `deployments`,
/// `deployments.v1.apps` or `pods.core`.
fn correction(written: GroupResource) -> Option<String> {
    let group = without_version(written.group);
    let group = if group == "core" { "" } else { group };
    let plurals = [written.resource.to_owned(), plural(written.resource)];
    let meant = plurals.iter().find_map(|plural| {
        let resource = GroupResource::new(group, plural);
        let moved = || resource.in_builtin_group().filter(|_| group.is_empty());
        resource.builtin().map(|_| resource).or_else(moved)
    })?;
    (meant != written).then(|| meant.to_string())
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
