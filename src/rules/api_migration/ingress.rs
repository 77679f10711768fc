//! Migrates an Ingress to networking.k8s.io/v1.
//!
//! A backend such as `{serviceName: web, servicePort: 80}` becomes `{service: {name: web, port:
//! {number: 80}}}`, each path needs a `pathType`, and v1 validates paths and Secret names.

use super::migration::{Migration, NotMigrated, mappings, require};
use crate::k8s::names::is_dns_name;
use crate::yaml::Field;

pub(super) fn migrate(migration: &mut Migration) -> Result<(), NotMigrated> {
    let spec = migration.spec()?;
    nest_service(migration, &spec.get("backend"))?;
    let step = "renaming `backend` to `defaultBackend`";
    migration.move_field(step, &spec.get("backend"), &spec.get("defaultBackend"))?;

    for rule in mappings(&spec.get("rules"))? {
        for entry in mappings(&rule.at("http.paths"))? {
            // v1beta1 did not validate the paths of a wildcard host. A `$` starts a variable.
            let path = entry.get("path");
            let text = path.node.as_str().unwrap_or_default();
            let is_absolute = text.is_empty() || text.starts_with(['/', '$']);
            require(is_absolute, &path, "must start with `/` in v1. Add one.")?;
            migration.set_old_default(&entry.get("pathType"), "ImplementationSpecific");
            nest_service(migration, &entry.get("backend"))?;
        }
    }
    for tls in mappings(&spec.get("tls"))? {
        let secret = tls.get("secretName");
        let name = secret.node.as_str().unwrap_or_default();
        // A later step replaces a variable such as `${SECRET}`.
        let is_name = name.is_empty() || name.contains('$') || is_dns_name(name);
        let problem = "is not a valid Secret name, which v1 requires. Correct the name.";
        require(is_name, &secret, problem)?;
    }
    Ok(())
}

fn nest_service(migration: &mut Migration, backend: &Field) -> Result<(), NotMigrated> {
    let step = "nesting each backend's name and port under `service`";
    let (service, port) = (backend.get("service"), backend.get("servicePort"));
    migration.move_field(step, &backend.get("serviceName"), &service.get("name"))?;
    let Some(text) = port.node.as_str() else {
        return migration.move_field(step, &port, &service.at("port.number"));
    };
    // A port's name cannot be all digits, so "80" is a number.
    if let Ok(number) = text.parse::<u16>() {
        migration.remove(step, &port);
        migration.set(step, &service.at("port.number"), number);
        return Ok(());
    }
    let problem = "is neither a port number nor a port name, and v1 has a separate field for \
                   each. Write the number or the name.";
    require(is_dns_name(text), &port, problem)?;
    migration.move_field(step, &port, &service.at("port.name"))
}
