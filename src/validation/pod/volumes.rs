//! A pod's volumes.

use indexmap::IndexMap;

use super::{PULL_POLICIES, env};
use crate::text::MOST_LISTED;
use crate::validation::constraint::{at_most_one, unique};
use crate::validation::error::ErrorType;
use crate::validation::field::{Field, quoted};
use crate::validation::{claim, format, metadata, volume_source};

const POD_FIELDS: &[&str] = &[
    "metadata.name",
    "metadata.namespace",
    "metadata.labels",
    "metadata.annotations",
    "metadata.uid",
];

/// A volume that a container may mount.
#[derive(Clone, Copy)]
pub struct Volume<'a> {
    pub name: &'a str,
    /// Whether a PersistentVolumeClaim is behind it, so that it may be a block device.
    pub is_claim: bool,
}

pub struct Volumes<'a>(IndexMap<&'a str, Volume<'a>>);

impl Volumes<'_> {
    /// The volume that a mount or a device names. It is an error if there is none.
    pub fn find(&self, name: Field) -> Option<&Volume<'_>> {
        let volume = self.0.get(name.text());
        if volume.is_none() && !name.is_empty() {
            let names: Vec<_> = self
                .0
                .keys()
                .take(MOST_LISTED + 1)
                .map(|it| quoted(it))
                .collect();
            let detail = match names.len() {
                0 => "the pod has no volumes".to_owned(),
                1..=MOST_LISTED => {
                    format!("must be one of the pod's volumes: {}", names.join(", "))
                }
                _ => "must be one of the pod's volumes".to_owned(),
            };
            name.report(ErrorType::NotFound, detail)
                .incomplete()
                .resting_on(self.0.keys());
        }
        volume
    }
}

/// `added` are the volumes that a controller adds to each pod, in place of any of the same name.
pub fn check<'a>(volumes: Field<'a>, added: &[Volume<'a>]) -> Volumes<'a> {
    let mut all: IndexMap<_, _> = added.iter().map(|it| (it.name, *it)).collect();
    let mut own: Vec<_> = volumes.items().collect();
    own.retain(|volume| !all.contains_key(volume.get("name").text()));
    unique(own.iter().map(|volume| volume.get("name")));
    for volume in own {
        let name = volume
            .get("name")
            .require()
            .format(format::dns_label)
            .text();
        source(volume);
        let is_claim = ["persistentVolumeClaim", "ephemeral"]
            .iter()
            .any(|it| volume.get(it).is_set());
        all.insert(name, Volume { name, is_claim });
    }
    Volumes(all)
}

/// A volume with no source is an `emptyDir`.
fn source(volume: Field) {
    let Some((kind, source)) = volume_source::of_pod(volume) else {
        return;
    };
    match kind {
        "emptyDir" => {
            let limit = source.get("sizeLimit");
            if limit.quantity().is_some_and(|it| it.0 < 0) {
                limit.invalid("must be greater than or equal to 0");
            }
        }
        "secret" | "configMap" => {
            file_mode(source.get("defaultMode"));
            source.get("items").items().for_each(key_to_path);
        }
        "downwardAPI" => {
            file_mode(source.get("defaultMode"));
            source.get("items").items().for_each(downward_file);
        }
        "projected" => projected(source),
        "csi" => {
            source.get("driver").format(format::csi_driver_name);
            if let Some(secret) = source.get("nodePublishSecretRef").if_set() {
                secret.get("name").require().format(format::dns_subdomain);
            }
        }
        "ephemeral" => ephemeral(source.get("volumeClaimTemplate").require_set()),
        "image" => {
            source.get("pullPolicy").one_of(PULL_POLICIES);
        }
        _ => {}
    }
}

fn file_mode(mode: Field) {
    if mode.int().is_some_and(|it| !(0..=0o777).contains(&it)) {
        mode.invalid("must be between 0 and 0777 (octal), which is 511 without the leading 0");
    }
}

fn file(file: Field) {
    file.get("path").require().format(format::file_in_volume);
    file_mode(file.get("mode"));
}

fn key_to_path(item: Field) {
    item.get("key").require();
    file(item);
}

fn downward_file(item: Field) {
    file(item);
    let members @ [(_, field), (_, resource)] = item.members(["fieldRef", "resourceFieldRef"]);
    item.exactly_one(&members);
    if field.is_set() {
        env::field_reference(field, POD_FIELDS);
    } else if resource.is_set() {
        resource.get("containerName").require();
        env::resource_reference(resource);
    }
}

fn projected(projected: Field) {
    file_mode(projected.get("defaultMode"));
    let mut paths = Vec::new();
    for source in projected.get("sources").items() {
        let members = source.members(["secret", "configMap", "downwardAPI", "serviceAccountToken"]);
        at_most_one(&members);
        let [secret, config_map, downward, token] = members.map(|(_, field)| field);
        for object in [secret, config_map].into_iter().filter_map(Field::if_set) {
            object.get("name").require();
            object.get("items").items().for_each(key_to_path);
        }
        downward.get("items").items().for_each(downward_file);
        let items = [secret, config_map, downward]
            .into_iter()
            .flat_map(|it| it.get("items").items());
        paths.extend(items.map(|item| item.get("path")));

        if token.is_set() {
            token.get("expirationSeconds").in_range(600..=1 << 32);
            token
                .get("path")
                .require()
                .since(30)
                .on_create()
                .format(format::file_in_volume);
        }
    }
    unique(paths);
}

fn ephemeral(template: Field) {
    if !template.is_set() {
        return;
    }
    let metadata = template.get("metadata");
    metadata::labels_and_annotations(metadata);
    for key in [
        "name",
        "generateName",
        "namespace",
        "finalizers",
        "ownerReferences",
    ] {
        metadata
            .get(key)
            .forbid_content("only labels and annotations can be set");
    }
    claim::spec(template.get("spec"));
}
