//! Migrates an Ingress to networking.k8s.io/v1.
//!
//! A backend such as `{serviceName: web, servicePort: 80}` becomes `{service: {name: web, port:
//! {number: 80}}}`, each path needs a `pathType`, and v1 validates paths and Secret names.

use super::migration::{Migration, NotMigrated, is_blank, is_variable, mappings, require};
use crate::k8s::names::is_dns_name;
use crate::yaml::Field;

pub(super) fn migrate(migration: &mut Migration) -> Result<(), NotMigrated> {
    let spec = migration.spec()?;
    nest_service(migration, &spec.get("backend"))?;
    let step = "renaming `backend` to `defaultBackend`";
    migration.move_field(step, &spec.get("backend"), &spec.get("defaultBackend"))?;

    for rule in mappings(&spec.get("rules"))? {
        // v1beta1 did not validate the `http` of a wildcard host.
        let (http, paths) = (rule.get("http"), rule.at("http.paths"));
        let problem = "is empty, which v1 refuses. Add a path, or remove `http`.";
        require(http.node.is_unset() || !is_blank(&paths), &paths, problem)?;
        for entry in mappings(&paths)? {
            check_path(&entry)?;
            migration.set_old_default(&entry.get("pathType"), "ImplementationSpecific");
            nest_service(migration, &entry.get("backend"))?;
        }
    }
    for tls in mappings(&spec.get("tls"))? {
        let secret = tls.get("secretName");
        let name = secret.node.as_str().unwrap_or_default();
        let is_name = name.is_empty() || is_variable(name) || is_dns_name(name);
        let problem = "is not a valid Secret name, which v1 requires. Correct the name.";
        require(is_name, &secret, problem)?;
    }
    Ok(())
}

fn check_path(entry: &Field) -> Result<(), NotMigrated> {
    let path = entry.get("path");
    let text = path.node.as_str().unwrap_or_default();
    let is_literal = matches!(
        entry.node.get("pathType").as_str(),
        Some("Exact" | "Prefix")
    );
    // A `$` starts a variable.
    let is_absolute = text.starts_with(['/', '$']) || (text.is_empty() && !is_literal);
    require(is_absolute, &path, "must start with `/` in v1. Add one.")?;
    let inside = ["//", "/./", "/../", "%2f", "%2F"].into_iter();
    let at_end = ["/..", "/."].into_iter().filter(|it| text.ends_with(it));
    match inside.filter(|it| text.contains(it)).chain(at_end).next() {
        Some(part) if is_literal => Err(NotMigrated(format!(
            "`{}` has `{part}`, which v1 refuses in an Exact or Prefix path. Correct the path.",
            path.path
        ))),
        _ => Ok(()),
    }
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
