//! Admission webhook configurations. Nearly every default changed, and always to the stricter.

use std::collections::{HashMap, HashSet};

use super::code;
use super::migration::{Migration, Progress, is_blank, mappings, require};
use crate::cluster::TargetCluster;
use crate::k8s::Builtin;
use crate::rules::defect::Defect;
use crate::rules::rule::Context;
use crate::settings::SideEffects;
use crate::yaml::{Edit, Field, Node};

pub(super) fn migrate(cx: &Context, migration: &mut Migration) -> Progress {
    let webhooks = mappings(&migration.object.root().get("webhooks"))?;
    migration.requires_unpatched(&["webhooks.*.sideEffects"]);
    for webhook in &webhooks {
        side_effects(cx, migration, &webhook.get("sideEffects"))?;
        migration.default(&webhook.get("admissionReviewVersions"), ["v1beta1"]);
        migration.default(&webhook.get("failurePolicy"), "Ignore");
        migration.default(&webhook.get("matchPolicy"), "Exact");
        migration.default(&webhook.get("timeoutSeconds"), 30);
        idle_rules(cx, migration, webhook);
    }
    distinct_names(migration, &webhooks);
    Ok(())
}

/// Either value that v1 allows is a claim about the webhook's code, which only the user can make.
fn side_effects(cx: &Context, migration: &mut Migration, field: &Field) -> Progress {
    let said = field.node.as_str().unwrap_or_default();
    if matches!(said, "None" | "NoneOnDryRun") {
        return Ok(());
    }
    let is_old = is_blank(field) || matches!(said, "Unknown" | "Some");
    require(is_old, field, "has a value that no server knows")?;
    let value = match cx.settings.webhook_side_effects {
        Some(SideEffects::None) => "None",
        Some(SideEffects::NoneOnDryRun) => "NoneOnDryRun",
        None => {
            return Err(
                "v1 makes each webhook declare its `sideEffects`, and this does not say; \
                        set `webhookSideEffects` to `None` if a call changes nothing else, or to \
                        `NoneOnDryRun` if it changes nothing on a dry run"
                    .to_owned(),
            );
        }
    };
    let action = format!("declare `sideEffects: {value}`, as `webhookSideEffects` says");
    migration.edit(&action, [Edit::set(field.path.clone(), value)]);
    Ok(())
}

/// A webhook that guarded an old version lets everything through once nobody can use that version.
fn idle_rules(cx: &Context, migration: &mut Migration, webhook: &Field) {
    for rule in webhook.get("rules").items() {
        if names_only_removed(rule.node, cx.cluster) {
            let problem = "This rule names only versions that the target does not serve, so the \
                           webhook is never called for it.";
            let warning = Defect::new(code::WEBHOOK_RULE_IDLE, problem)
                .help("Add the new group and version, if the webhook's code can read them.");
            migration.warn(rule.path, warning);
        }
    }
}

fn names_only_removed(rule: Node, cluster: &TargetCluster) -> bool {
    let [groups, versions, resources] = ["apiGroups", "apiVersions", "resources"].map(|key| {
        let names = rule.get(key).items().filter_map(Node::as_str);
        // A subresource goes with its resource.
        names
            .filter_map(|it| it.split('/').next())
            .collect::<HashSet<_>>()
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

fn distinct_names(migration: &mut Migration, webhooks: &[Field]) {
    let names = webhooks.iter().map(|it| it.get("name"));
    let names: Vec<_> = names
        .filter_map(|it| Some((it.node.as_str()?, it)))
        .collect();
    let written: HashSet<_> = names.iter().map(|(name, _)| *name).collect();
    let mut counts: HashMap<_, usize> = HashMap::new();
    for (name, field) in names {
        let count = counts.entry(name).or_default();
        *count += 1;
        if *count == 1 {
            continue;
        }
        // A name is a domain, and the number goes into its first label.
        let (label, domain) = name.split_at(name.find('.').unwrap_or(name.len()));
        while written.contains(&*format!("{label}-{count}{domain}")) {
            *count += 1;
        }
        let new = format!("{label}-{count}{domain}");
        let problem = "v1 refuses two webhooks of one name. Metrics and errors show the new one.";
        let warning = Defect::new(code::WEBHOOK_RENAMED, problem)
            .detail(format!("The migration renames it to {new}."));
        migration.warn(field.path.clone(), warning);
        migration.edit(
            "rename a webhook whose name is taken",
            [Edit::set(field.path, new)],
        );
    }
}
