//! A migrated object is accepted, and means to the server what the old one meant.

mod cert_manager;
mod custom_objects;
mod installs;
mod stricter;
mod twins;
mod upgrade;

use super::{Check, Needs};

pub const CHECKS: &[Check] = &[
    Check {
        name: "twins",
        claim: "For each kind and old version, the server stores the same for the old object and \
                for its migration, but for what the findings name",
        minors: &[15, 21, 24],
        needs: Needs::EveryApi,
        run: twins::agree,
    },
    Check {
        name: "stricter",
        claim: "A scale target, `serviceName` or Ingress path stops the migration or gets a warning \
                exactly when the new version refuses it",
        minors: &[31, 34],
        needs: Needs::AnyServer,
        run: stricter::agree,
    },
    Check {
        name: "cert-manager",
        claim: "A current cert-manager's CRDs refuse its old objects, also with only a new \
                `apiVersion`, and keep every field of the migrated ones",
        minors: &[34],
        needs: Needs::Folder("KRM_MEND_CORPUS"),
        run: cert_manager::goes_in,
    },
    Check {
        name: "generated-objects",
        claim: "Generated objects that 1.21 accepts under a generated v1beta1 CRD come back whole \
                under its migration",
        minors: &[34],
        needs: Needs::OwnServer,
        run: custom_objects::generated,
    },
    Check {
        name: "example-objects",
        claim: "The same for the examples in public ClusterServiceVersions, also with an extra key \
                in each mapping",
        minors: &[34],
        needs: Needs::Folder("KRM_MEND_FIELD"),
        run: custom_objects::examples,
    },
    Check {
        name: "upgrade",
        claim: "After an upgrade from 1.21, a migrated CRD applies over the old one, no stored \
                custom resource loses a field, and the next release may have defaults",
        minors: &[34],
        needs: Needs::AnyServer,
        run: upgrade::keeps_every_field,
    },
    Check {
        name: "installs",
        claim: "Of public installs that the server refuses, nine in ten are accepted once migrated, \
                and each of the others gets an error or a warning",
        minors: &[34],
        needs: Needs::Folder("KRM_MEND_FIELD"),
        run: installs::go_in,
    },
];

const FLAGS: &[&str] = &["--webhook-side-effects=None"];
