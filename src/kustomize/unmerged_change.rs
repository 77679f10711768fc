//! A change that a kustomization makes to a field, and whose result this model does not work out.
//!
//! Only strategic-merge patches are merged. For a JSON patch, a replacement or a patch that selects
//! by label we know which field may change, but not the value that the build will have.

use std::sync::LazyLock;

use super::field_pattern::FieldPattern;
use crate::source::FileId;
use crate::yaml::{Node, Path, Step};

/// The fields from which the webhook rules decide on a repair.
static WEBHOOK_FIELDS: LazyLock<[FieldPattern; 8]> = LazyLock::new(|| {
    [
        "spec.preserveUnknownFields",
        "spec.conversion.strategy",
        "spec.conversion.webhook.clientConfig.caBundle",
        "spec.conversion.webhook.clientConfig.url",
        "spec.conversion.webhookClientConfig.caBundle",
        "spec.conversion.webhookClientConfig.url",
        "webhooks.*.clientConfig.caBundle",
        "webhooks.*.clientConfig.url",
    ]
    .map(FieldPattern::parse)
});

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct UnmergedChange {
    pub field: FieldPattern,
    /// False if the field is only removed or tested.
    pub writes: bool,
    /// The file that makes the change.
    pub file: FileId,
}

impl UnmergedChange {
    pub fn write(field: FieldPattern, file: FileId) -> Self {
        let writes = true;
        Self {
            field,
            writes,
            file,
        }
    }

    /// One operation of a JSON patch.
    pub fn of_operation(operation: Node, file: FileId) -> Option<Self> {
        Some(Self {
            field: FieldPattern::from_json_pointer(operation.get("path").as_str()?),
            writes: !matches!(operation.get("op").as_str(), Some("remove" | "test")),
            file,
        })
    }

    /// A change for each webhook field that a strategic-merge patch sets.
    pub fn in_patch(patch: Node, file: FileId) -> impl Iterator<Item = Self> {
        let fields = WEBHOOK_FIELDS
            .iter()
            .filter(move |field| field.is_in(patch));
        fields.map(move |field| Self::write(field.clone(), file))
    }

    /// Whether the change may write a value that needs a repair, or that decides which is right.
    pub fn writes_webhook_field(&self) -> bool {
        let contains = |field: &FieldPattern| {
            self.field.steps().len() <= field.steps().len() && self.field.overlaps(field)
        };
        self.writes && WEBHOOK_FIELDS.iter().any(contains)
    }

    /// Whether an edit at `path` might be wrong, be overwritten, or make the build fail.
    pub fn affects(&self, path: &Path) -> bool {
        // A webhook field also decides on its siblings: a `url` does on the `caBundle` beside it.
        let steps = self.field.steps();
        let length = steps
            .len()
            .saturating_sub(self.writes_webhook_field().into());
        // kustomize chooses the indices of a merged list, so any index may be meant.
        let mut pairs = steps[..length].iter().zip(path.steps());
        pairs.all(|(own, step)| matches!(step, Step::Index(_)) || own.as_ref() == Some(step))
    }
}
