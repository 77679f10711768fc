//! The resources that are never guessed to be owners, whatever a role allows for them.

use super::spelling::Typos;
use crate::k8s::{Environment, GroupResource};

/// Every kopf operator patches these to find its peers. The second group is kopf's before 1.0.
const KOPF_PEERING: [GroupResource; 4] = [
    GroupResource::new("kopf.dev", "clusterkopfpeerings"),
    GroupResource::new("kopf.dev", "kopfpeerings"),
    GroupResource::new("zalando.org", "clusterkopfpeerings"),
    GroupResource::new("zalando.org", "kopfpeerings"),
];

pub(super) struct NeverOwners<'a>(Typos<'a>);

impl<'a> NeverOwners<'a> {
    pub fn new(environment: &Environment<'a>) -> Self {
        Self(Typos::new(environment))
    }

    pub fn contains(&self, resource: GroupResource<'a>) -> bool {
        KOPF_PEERING.contains(&resource) || self.0.contains(resource)
    }
}
