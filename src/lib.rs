//! Repairs Kubernetes operator manifests on their way to a cluster.
