//! Finds the fields of an object that name an image which a node will pull.

use crate::k8s::{ImageReference, Kind, Object, PodTemplate};
use crate::yaml::{Field, Path};

/// With either annotation, OpenShift reads a short name as that of an `ImageStream`.
const IMAGE_STREAM_ANNOTATIONS: [&str; 2] = [
    "alpha.image.policy.openshift.io/resolve-names",
    "image.openshift.io/triggers",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    /// A container's `image`, or an image volume's `reference`.
    Container,
    /// The same, where the cluster replaces a short name: Istio's `auto`, or an `ImageStream`.
    ResolvedContainer,
    /// An `env` value, an argument or one of `relatedImages`, from which an operator makes pods.
    Operand,
}

impl Place {
    pub fn is_container(self) -> bool {
        self != Self::Operand
    }
}

pub(super) struct ImageField<'a> {
    pub object: &'a Object<'a>,
    pub path: Path,
    pub place: Place,
    /// What comes before the image in an argument, such as `--proxy-image=`.
    pub flag: &'a str,
    pub image: ImageReference<'a>,
}

impl<'a> ImageField<'a> {
    pub fn all_in(object: &'a Object<'a>) -> Vec<Self> {
        let mut found = Vec::new();
        let mut add = |field: Field<'a>, place| found.extend(Self::new(object, field, place));
        for template in PodTemplate::all_in(object) {
            for container in template.containers().map(|it| it.0) {
                // Such an image is already on the node, under the name that it has here.
                if container.node.get("imagePullPolicy").as_str() != Some("Never") {
                    let image = container.get("image");
                    let place = place_of(&image, &template);
                    add(image, place);
                }
                let variables = container.get("env").items().map(|it| it.get("value"));
                let arguments = ["command", "args"].map(|key| container.get(key).items());
                for field in variables.chain(arguments.into_iter().flatten()) {
                    add(field, Place::Operand);
                }
            }
            for source in template
                .spec()
                .get("volumes")
                .items()
                .map(|it| it.get("image"))
            {
                if source.node.get("pullPolicy").as_str() != Some("Never") {
                    add(source.get("reference"), Place::Container);
                }
            }
        }
        if object.is(Kind::ClusterServiceVersion) {
            for related in object.root().at("spec.relatedImages").items() {
                add(related.get("image"), Place::Operand);
            }
        }
        found
    }

    /// `None` unless the whole value is an image, or a flag and an image.
    fn new(object: &'a Object<'a>, field: Field<'a>, place: Place) -> Option<Self> {
        let text = field.node.as_str()?;
        let is_flag = |name: &str| name.starts_with('-') && !name.contains(char::is_whitespace);
        let flag_length = match text.split_once('=') {
            Some((name, _)) if place == Place::Operand && is_flag(name) => name.len() + 1,
            _ => 0,
        };
        let (flag, image) = text.split_at(flag_length);
        Some(Self {
            object,
            path: field.path,
            place,
            flag,
            image: ImageReference::parse(image)?,
        })
    }
}

fn place_of(image: &Field, template: &PodTemplate) -> Place {
    let has = |key: &&str| {
        template.object.annotation(key).is_some() || template.annotations().node.get(key).exists()
    };
    let uses_streams =
        template.kind == Kind::DeploymentConfig || IMAGE_STREAM_ANNOTATIONS.iter().any(has);
    if uses_streams || image.node.as_str() == Some("auto") {
        Place::ResolvedContainer
    } else {
        Place::Container
    }
}
