//! Ingresses.

use super::migration::{Migration, Progress, mappings, require};
use crate::k8s::names::{is_dns_name, is_variable};
use crate::rules::rule::Context;
use crate::yaml::{Edit, Field};

pub(super) fn migrate(_: &Context, migration: &mut Migration) -> Progress {
    let spec = migration.spec()?;
    migration.requires_unpatched(&["spec.backend", "spec.rules.*.http"]);
    backend(migration, &spec.get("backend"))?;
    let action = "rename `backend` to `defaultBackend`";
    migration.move_field(action, &spec.get("backend"), &spec.get("defaultBackend"))?;

    for rule in mappings(&spec.get("rules"))? {
        for entry in mappings(&rule.get("http").get("paths"))? {
            // v1beta1 did not look at the paths of a wildcard host.
            let path = entry.get("path");
            let text = path.node.as_str().unwrap_or_default();
            let is_absolute = text.is_empty() || text.starts_with(['/', '$']);
            require(is_absolute, &path, "must start with `/` in v1")?;
            migration.default(&entry.get("pathType"), "ImplementationSpecific");
            backend(migration, &entry.get("backend"))?;
        }
    }
    for tls in mappings(&spec.get("tls"))? {
        let secret = tls.get("secretName");
        let name = secret.node.as_str().unwrap_or_default();
        let is_name = name.is_empty() || is_variable(name) || is_dns_name(name);
        require(is_name, &secret, "must be the name of a Secret in v1")?;
    }
    Ok(())
}

fn backend(migration: &mut Migration, backend: &Field) -> Progress {
    let action = "nest each backend's name and port under `service`";
    let (service, port) = (backend.get("service"), backend.get("servicePort"));
    migration.move_field(action, &backend.get("serviceName"), &service.get("name"))?;
    let [name, number] = ["name", "number"].map(|key| service.get("port").get(key));
    // No port is named by digits alone.
    match port.node.as_str().map(str::parse::<u16>) {
        Some(Ok(quoted)) => {
            migration.edit(
                action,
                [Edit::remove(port.path), Edit::set(number.path, quoted)],
            );
            Ok(())
        }
        Some(Err(_)) => {
            let is_name = port.node.as_str().is_some_and(is_dns_name);
            require(
                is_name,
                &port,
                "is neither a number nor a port's name, and v1 must know which",
            )?;
            migration.move_field(action, &port, &name)
        }
        None => migration.move_field(action, &port, &number),
    }
}
