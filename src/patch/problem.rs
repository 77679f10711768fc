//! The repairs that a patch cannot carry, and the patches that need the user's attention.

use super::entry::Patch;
use super::host::Host;
use crate::finding::{Code, Finding, Location, ObjectRef, Severity, Status, codes};
use crate::k8s::Object;
use crate::rules::Defect;

codes!("patch":
    BUILD_DIFFERS = "build-differs",
    CRD_NOT_POST_RENDERED = "crd-not-post-rendered",
    HOOK_MAY_NOT_BE_PATCHED = "hook-may-not-be-patched",
    NEEDS_WRAPPING_OVERLAY = "needs-wrapping-overlay",
    OBJECT_NOT_SELECTABLE = "object-not-selectable",
    PATCHES_TOO_LARGE = "patches-too-large",
    SECRET_DATA = "secret-data",
    SERVICE_MAY_KEEP_OLD_NAME = "service-may-keep-old-name",
);

/// The codes of `patch`.
pub const PATCH_CODES: &[Code] = code::ALL;

const WRAP: &str = "Add an overlay that lists only this folder under `resources`, deploy that \
                    overlay, and name it to `krm-mend patch`.";

#[derive(Debug)]
pub enum Problem {
    NoApiVersion,
    NoName,
    SameName,
    SecretData,
    /// The object is in this file of a chart's `crds/`.
    InCrdsFolder(String),
    InHelmHook,
    MovesService,
    TooLarge {
        bytes: usize,
        host: Host,
    },
    /// The kustomization writes this field, or creates the whole object, after the patches run.
    FieldSetLater(String),
    /// What went wrong in the real build, in words that follow "the build".
    BuildDiffers(String),
    /// The patches are right only outside the kustomization of this folder.
    NeedsWrappingOverlay(String),
}

impl Problem {
    pub fn too_large(patches: &[Patch], host: Host) -> Option<Self> {
        let bytes = patches.iter().map(Patch::stored_size).sum();
        (bytes > host.capacity()?).then_some(Self::TooLarge { bytes, host })
    }

    pub fn into_finding(self, object: Option<&Object>) -> Finding {
        let location = object.map(|object| Location {
            object: Some(ObjectRef {
                gvk: object.gvk.clone().into(),
                namespace: object.namespace.map(str::to_owned),
                name: object.name.to_owned(),
            }),
            ..Location::default()
        });
        let defect = self.defect();
        Finding::new(
            defect.severity,
            Status::Reported,
            defect.explanation,
            location,
        )
    }

    fn defect(self) -> Defect<'static> {
        let error = |code, problem: &str| Defect::new(code, problem).severity(Severity::Error);
        match self {
            Self::NoApiVersion => error(code::OBJECT_NOT_SELECTABLE, "The manifest has no `apiVersion`, which a patch's target needs.")
                .help("Add the `apiVersion` where the manifest is written."),
            Self::NoName => error(code::OBJECT_NOT_SELECTABLE, "The object needs a repair, and a patch cannot select an object with no name.")
                .help("Give the object a `metadata.name`."),
            Self::SameName => error(code::OBJECT_NOT_SELECTABLE, "The object needs a repair, and a patch would also select another object of the same kind and name.")
                .help("Remove or rename one of the two."),
            Self::SecretData => error(code::SECRET_DATA, "A patch for this Secret would have to quote the Secret's data.")
                .help("Correct the Secret where it is written, or in the chart's values."),
            Self::InCrdsFolder(file) => error(code::CRD_NOT_POST_RENDERED, &format!("{file} needs a repair, and Helm does not pass `crds/` to a post-renderer."))
                .help("Set `crds: Skip` under the HelmRelease's `install` and `upgrade`, deploy the CRDs with a Kustomization, and render without `--include-crds`."),
            Self::InHelmHook => Defect::new(code::HOOK_MAY_NOT_BE_PATCHED, "The object is a Helm hook, and not every helm-controller passes hooks to a post-renderer.")
                .consequence("The hook may then stay unrepaired.")
                .help("Use helm-controller 1.6 or later, without `postRenderStrategy: nohooks`."),
            Self::MovesService => Defect::new(code::SERVICE_MAY_KEEP_OLD_NAME, "The migration moves the conversion webhook's Service to a field where a kustomization may not rename it.")
                .help("If the install has a `namePrefix` or `nameSuffix`, name its folder to `krm-mend patch` in place of the pipe."),
            Self::TooLarge { bytes, host } => Defect::new(code::PATCHES_TOO_LARGE, format!("The patches take {} KB, and the cluster may refuse the object that `--for {host}` puts them in.", bytes / 1000))
                .help("Keep them in a Component, with `--for kustomize`."),
            Self::FieldSetLater(field) => error(code::BUILD_DIFFERS, &format!("The repair needs `{field}`, which the kustomization writes only after the patches have run.")).help(WRAP),
            Self::BuildDiffers(effect) => error(code::BUILD_DIFFERS, &format!("With the patches, the build {effect}.")).help(WRAP),
            Self::NeedsWrappingOverlay(folder) => Defect::new(code::NEEDS_WRAPPING_OVERLAY, format!("Do not list this Component in {folder}: that kustomization's later steps would break or undo a repair."))
                .help(format!("List the Component in a new overlay that has {folder} under `resources`. kustomize has proved the patches there.")),
        }
    }
}
