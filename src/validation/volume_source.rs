//! The kinds of storage behind a pod's volume or a PersistentVolume.

use super::constraint::at_most_one;
use super::field::Field;
use super::format;

/// Each source with the fields that it requires.
type Sources = &'static [(&'static str, &'static [&'static str])];

const OF_POD: Sources = &[
    ("emptyDir", &[]),
    ("hostPath", &["path"]),
    ("gitRepo", &["repository"]),
    ("secret", &["secretName"]),
    ("nfs", &["server", "path"]),
    ("persistentVolumeClaim", &["claimName"]),
    ("downwardAPI", &[]),
    ("configMap", &["name"]),
    ("projected", &[]),
];

const OF_PERSISTENT_VOLUME: Sources = &[
    ("hostPath", &["path"]),
    ("nfs", &["server", "path"]),
    ("local", &["path"]),
    ("csi", &["driver", "volumeHandle"]),
];

/// The drivers that were built into Kubernetes, which both may use.
const IN_TREE: Sources = &[
    ("awsElasticBlockStore", &["volumeID"]),
    ("azureDisk", &["diskName", "diskURI"]),
    ("azureFile", &["secretName", "shareName"]),
    ("cephfs", &["monitors"]),
    ("cinder", &["volumeID"]),
    ("fc", &[]),
    ("flexVolume", &["driver"]),
    ("flocker", &[]),
    ("gcePersistentDisk", &["pdName"]),
    ("glusterfs", &["endpoints", "path"]),
    ("iscsi", &["targetPortal", "iqn"]),
    ("photonPersistentDisk", &["pdID"]),
    ("portworxVolume", &["volumeID"]),
    ("quobyte", &["registry", "volume"]),
    ("rbd", &["monitors", "image"]),
    ("scaleIO", &["gateway", "system", "volumeName"]),
    ("storageos", &["volumeName"]),
    ("vsphereVolume", &["volumePath"]),
];

const HOST_PATH_TYPES: &[&str] = &[
    "Directory",
    "DirectoryOrCreate",
    "File",
    "FileOrCreate",
    "Socket",
    "CharDevice",
    "BlockDevice",
];

/// The source of a pod's volume, if it has one.
pub fn of_pod(volume: Field<'_>) -> Option<(&'static str, Field<'_>)> {
    let newer = [
        ("csi", &["driver"][..], volume.get("csi").alpha_in(14..16)),
        ("ephemeral", &[], volume.get("ephemeral").alpha_in(19..21)),
        ("image", &[], volume.get("image").alpha_in(31..35)),
    ];
    the_one_of(written(volume, OF_POD).chain(newer))
}

pub fn of_persistent_volume(spec: Field<'_>) -> Option<(&'static str, Field<'_>)> {
    the_one_of(written(spec, OF_PERSISTENT_VOLUME))
}

/// The kind of a source, the fields that it requires, and the source itself.
type Source<'a> = (&'static str, &'static [&'static str], Field<'a>);

fn written(volume: Field<'_>, own: Sources) -> impl Iterator<Item = Source<'_>> {
    let entries = volume.entries();
    let all = own.iter().chain(IN_TREE);
    all.filter_map(move |&(kind, required)| Some((kind, required, *entries.get(kind)?)))
}

/// Checks that at most one source is set, with the fields that it requires, and returns it.
fn the_one_of<'a>(sources: impl Iterator<Item = Source<'a>>) -> Option<(&'static str, Field<'a>)> {
    let present: Vec<_> = sources.filter(|(_, _, source)| source.is_set()).collect();
    let members: Vec<_> = present
        .iter()
        .map(|&(kind, _, source)| (kind, source))
        .collect();
    at_most_one(&members);

    let &(kind, required, source) = present.first()?;
    for key in required {
        source.get(key).require();
    }
    match kind {
        "hostPath" | "local" => {
            source.get("path").format(format::no_backsteps);
            source
                .get("type")
                .when(kind == "hostPath")
                .one_of(HOST_PATH_TYPES);
        }
        "nfs" => {
            source.get("path").format(format::absolute_path);
        }
        "awsElasticBlockStore" | "gcePersistentDisk" => {
            source.get("partition").in_range(0..=255);
        }
        "storageos" => {
            source.get("volumeName").format(format::dns_label);
        }
        "iscsi" => {
            source.get("lun").in_range(0..=255);
        }
        _ => {}
    }
    Some((kind, source))
}
