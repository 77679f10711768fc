//! Migrates a validating or mutating webhook configuration from v1beta1 to v1.
//!
//! v1 has stricter defaults, such as `failurePolicy: Fail` instead of `Ignore`, so the old ones are
//! written out. v1 also requires each webhook to have a unique name, and to declare its `sideEffects`.

use std::collections::{HashMap, HashSet};

use super::code;
use super::migration::{Migration, NotMigrated, is_blank, mappings, require};
use crate::cluster::TargetCluster;
use crate::k8s::Builtin;
use crate::rules::defect::Defect;
use crate::settings::SideEffects;
use crate::yaml::{Field, Node};

pub(super) fn migrate(migration: &mut Migration) -> Result<(), NotMigrated> {
    let webhooks = mappings(&migration.object.root().get("webhooks"))?;
    for webhook in &webhooks {
        declare_side_effects(migration, &webhook.get("sideEffects"))?;
        migration.set_old_default(&webhook.get("admissionReviewVersions"), ["v1beta1"]);
        migration.set_old_default(&webhook.get("failurePolicy"), "Ignore");
        migration.set_old_default(&webhook.get("matchPolicy"), "Exact");
        migration.set_old_default(&webhook.get("timeoutSeconds"), 30);
        for rule in webhook.get("rules").items() {
            if matches_only_removed_versions(rule.node, migration.cx.cluster) {
                let problem =
                    "A webhook rule lists only removed API versions, so it never matches.";
                let warning = Defect::new(code::WEBHOOK_RULE_NEVER_MATCHES, problem)
                    .help("Add the new group and version, if the webhook's code can read them.");
                migration.warn(rule.path, warning);
            }
        }
    }
    make_names_unique(migration, &webhooks);
    Ok(())
}

/// Both values that v1 allows are claims about the webhook's code, so the user must choose one.
fn declare_side_effects(migration: &mut Migration, field: &Field) -> Result<(), NotMigrated> {
    let old = field.node.as_str().unwrap_or_default();
    if matches!(old, "None" | "NoneOnDryRun") {
        return Ok(());
    }
    let is_valid = is_blank(field) || matches!(old, "Unknown" | "Some");
    require(is_valid, field, "is invalid. Use None or NoneOnDryRun.")?;
    let settings = migration.cx.settings;
    let value = match settings.webhook_side_effects {
        Some(SideEffects::None) => "None",
        Some(SideEffects::NoneOnDryRun) => "NoneOnDryRun",
        None => {
            let (path, none) = (
                &field.path,
                settings.with_value("webhookSideEffects", "None"),
            );
            return Err(NotMigrated(format!(
                "v1 requires `{path}` to be None or NoneOnDryRun. Use {none} if the webhooks only \
                 check or edit the object, or NoneOnDryRun if they skip their other work on a dry run."
            )));
        }
    };
    migration.set(&format!("setting `sideEffects: {value}`"), field, value);
    Ok(())
}

fn matches_only_removed_versions(rule: Node, cluster: &TargetCluster) -> bool {
    let [groups, versions, resources] = ["apiGroups", "apiVersions", "resources"].map(|key| {
        let names = rule.get(key).items().filter_map(Node::as_str);
        // A subresource, such as `deployments/scale`, is removed along with its resource.
        let names = names.filter_map(|name| name.split('/').next());
        names.collect::<HashSet<_>>()
    });
    let has = |set: &HashSet<&str>, name| set.contains(name) || set.contains("*");
    let kinds = Builtin::all().iter();
    let kinds = kinds.filter(|it| groups.contains(it.group) && has(&resources, &*it.resource));
    let lifetimes = kinds.flat_map(|it| it.versions);
    let mut named = lifetimes.filter(|it| has(&versions, it.version)).peekable();
    groups.iter().all(|it| Builtin::is_group(it))
        && named.peek().is_some()
        && named.all(|it| cluster.has_removed(it))
}

/// Renames the second `check.example.com` to `check-2.example.com`, and so on.
fn make_names_unique(migration: &mut Migration, webhooks: &[Field]) {
    let names = webhooks.iter().map(|it| it.node.get("name").as_str());
    let taken: HashSet<_> = names.clone().flatten().collect();
    let mut counts: HashMap<_, usize> = HashMap::new();
    for (webhook, name) in webhooks.iter().zip(names) {
        let Some(name) = name else { continue };
        let count = counts.entry(name).or_default();
        *count += 1;
        if *count == 1 {
            continue;
        }
        let (label, domain) = name.split_at(name.find('.').unwrap_or(name.len()));
        while taken.contains(&*format!("{label}-{count}{domain}")) {
            *count += 1;
        }
        let (field, new) = (webhook.get("name"), format!("{label}-{count}{domain}"));
        let problem = "Two webhooks have the same name, which v1 refuses.";
        let detail =
            format!("The migration renames one to {new}. Metrics and errors will use that name.");
        let warning = Defect::new(code::WEBHOOK_RENAMED, problem).detail(detail);
        migration.set("renaming a duplicate webhook", &field, new);
        migration.warn(field.path, warning);
    }
}
