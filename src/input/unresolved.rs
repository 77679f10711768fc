//! Finds the patches of CRDs and webhook configurations whose result only kustomize can show.

use crate::k8s::{Kind, ManifestId};
use crate::kustomize::{Build, FieldPattern, Transform};
use crate::source::{FileId, Inventory, has_manifest_extension};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct UnresolvedPatch {
    /// The manifest at which to report it.
    pub manifest: ManifestId,
    pub reason: UnresolvedReason,
    /// The shell command that prints the build.
    pub command: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum UnresolvedReason {
    /// This file changes a webhook field of the object, in a way that is not merged.
    UnmergedChange(FileId),
    /// The patch sets a webhook field, and its object is not among the files.
    MissingObject,
    /// The kustomization lists this patch, which was not read because of its extension.
    UnreadPatch(String),
}

impl UnresolvedPatch {
    pub(super) fn all_in(build: &Build, inventory: &Inventory, command: Option<&str>) -> Vec<Self> {
        let writes_webhook_field = |it: &Transform| it.writes.iter().any(is_webhook_field);
        let mut found = Vec::new();
        for resource in build
            .resources
            .iter()
            .filter(|it| it.object.kind.is_some_and(Kind::has_webhooks))
        {
            for transform in resource
                .selected_by()
                .filter(|it| !it.is_merged_into(resource.object))
            {
                if let Some(path) = transform
                    .unread_patch
                    .filter(|it| !has_manifest_extension(it))
                {
                    found.push((
                        transform.holder,
                        UnresolvedReason::UnreadPatch(path.to_owned()),
                    ));
                } else if writes_webhook_field(transform) {
                    let reason =
                        UnresolvedReason::UnmergedChange(inventory[transform.manifest()].file);
                    found.push((resource.object.manifest, reason));
                }
            }
        }
        let unmatched = build
            .unmatched
            .iter()
            .filter(|it| it.target.may_have_webhooks() && writes_webhook_field(it));
        found.extend(unmatched.map(|it| (it.manifest(), UnresolvedReason::MissingObject)));
        let command = || command.map(str::to_owned);
        found
            .into_iter()
            .map(|(manifest, reason)| Self {
                manifest,
                reason,
                command: command(),
            })
            .collect()
    }
}

/// Whether the field is, or holds, one from which the webhook rules decide on a repair.
pub(super) fn is_webhook_field(field: &FieldPattern) -> bool {
    let fields = [
        "spec.preserveUnknownFields",
        "spec.conversion.strategy",
        "spec.conversion.webhook.clientConfig.caBundle",
        "spec.conversion.webhook.clientConfig.url",
        "spec.conversion.webhookClientConfig.caBundle",
        "spec.conversion.webhookClientConfig.url",
        "webhooks.clientConfig.caBundle",
        "webhooks.clientConfig.url",
    ];
    fields
        .iter()
        .any(|it| FieldPattern::parse(it).0.starts_with(&field.0))
}
