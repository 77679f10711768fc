//! `--context` and `--current-context`, through the real kubectl.

mod access;
mod findings;

use super::{Check, Needs};

pub const CHECKS: &[Check] = &[
    Check {
        name: "target",
        claim: "A context gives the version, and a flag wins over it",
        minors: &[15, 21, 34],
        needs: Needs::AnyServer,
        run: findings::target,
    },
    Check {
        name: "openshift",
        claim: "A server with the group `security.openshift.io` counts as OpenShift",
        minors: &[34],
        needs: Needs::OwnServer,
        run: findings::openshift,
    },
    Check {
        name: "kinds",
        claim: "A custom resource, or a beta API that is off, is an error exactly while the server refuses it",
        minors: &[34],
        needs: Needs::AnyServer,
        run: findings::kinds,
    },
    Check {
        name: "selector",
        claim: "A selector from the pod's labels is refused over an older one, and the selector from the cluster is accepted",
        minors: &[21, 34],
        needs: Needs::AnyServer,
        run: findings::selector,
    },
    Check {
        name: "pod-security",
        claim: "A pod that a Namespace's label refuses gets a warning, though the input lacks that Namespace",
        minors: &[34],
        needs: Needs::AnyServer,
        run: findings::pod_security,
    },
    Check {
        name: "stored-crd",
        claim: "A v1 CRD is repaired only if the server has it with `preserveUnknownFields: true`, and objects keep unknown fields",
        minors: &[21],
        needs: Needs::AnyServer,
        run: findings::stored_crd,
    },
    Check {
        name: "dump",
        claim: "In the output of `kubectl get -o yaml`, a stored true is no error, and an object that was applied in a removed version is found",
        minors: &[21],
        needs: Needs::AnyServer,
        run: findings::dump,
    },
    Check {
        name: "only-reads",
        claim: "The audit log has only reads from each command with a context, and nothing without one. kubectl prints no Secret data, and runs a few times for 300 workloads",
        minors: &[34],
        needs: Needs::AuditLog,
        run: access::only_reads,
    },
    Check {
        name: "few-rights",
        claim: "A user who may read little gets warnings and a result",
        minors: &[34],
        needs: Needs::AnyServer,
        run: access::few_rights,
    },
    Check {
        name: "unreachable",
        claim: "A server that hangs up, a wrong token and an unknown context are exit code 2",
        minors: &[34],
        needs: Needs::AnyServer,
        run: access::unreachable,
    },
];
