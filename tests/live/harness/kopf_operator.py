"""A small operator on kopf, for the live checks. The environment names its custom resource.

Each object of that resource gets a ConfigMap, which the object owns. If the object's spec names a
Deployment or a StatefulSet, that workload owns a second ConfigMap.
"""

import os
from typing import Any

import kopf
import kubernetes  # type: ignore[import-untyped]

GROUP = os.environ["GROUP"]
PLURAL = os.environ["PLURAL"]
CONFLICT = 409


@kopf.on.startup()
def configure(settings: kopf.OperatorSettings, **_: Any) -> None:
    """Needs no right to list CRDs or Namespaces, nor to create Events."""
    settings.scanning.disabled = True
    settings.posting.enabled = False


@kopf.on.create(GROUP, "v1", PLURAL, backoff=1)
def create(body: kopf.Body, spec: kopf.Spec, **_: Any) -> None:
    """Makes the ConfigMaps. kopf logs an exception, and tries again."""
    name, namespace = body.metadata.name, body.metadata.namespace
    create_config_map(f"{name}-settings", body)

    apps = kubernetes.client.AppsV1Api()
    readers = {
        "deployment": apps.read_namespaced_deployment,
        "statefulSet": apps.read_namespaced_stateful_set,
    }
    for key, read in readers.items():
        if key in spec:
            workload = apps.api_client.sanitize_for_serialization(read(spec[key], namespace))
            create_config_map(f"{name}-sidecar", kopf.Body(workload))


def create_config_map(name: str, owner: kopf.Body) -> None:
    """`kopf.adopt` sets `blockOwnerDeletion`, as controller-runtime does."""
    child: dict[str, Any] = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}
    kopf.adopt(child, owner=owner)
    try:
        kubernetes.client.CoreV1Api().create_namespaced_config_map(
            owner.metadata.namespace, child, field_manager=f"{PLURAL}-operator"
        )
    except kubernetes.client.ApiException as error:
        if error.status != CONFLICT:
            raise
