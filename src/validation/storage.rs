//! PersistentVolumes, StorageClasses and CSIDrivers.

use super::constraint::unique;
use super::field::Field;
use super::format::{self, Verdict};
use super::{claim, selector, volume_source};

pub fn persistent_volume(volume: Field) {
    let spec = volume.get("spec");
    claim::shared_with_volume(spec);
    claim::size(spec.get("capacity.storage"));
    for (name, amount) in spec.get("capacity").entries() {
        amount.key_format(&name, |it| {
            format::ensure(it == "storage", "must be storage")
        });
    }
    spec.get("persistentVolumeReclaimPolicy")
        .one_of(&["Retain", "Delete", "Recycle"]);

    let affinity = spec.get("nodeAffinity");
    if affinity.is_set() {
        selector::node_selector(affinity.get("required"));
    }
    match volume_source::of_persistent_volume(spec) {
        None => {
            spec.extensible()
                .required("must specify a volume type, such as `csi`");
        }
        Some(("local", _)) if !affinity.is_set() => {
            affinity.required("a local volume requires node affinity");
        }
        Some(("csi", csi)) => {
            csi.get("driver").format(format::csi_driver_name);
            let secrets =
                ["controllerPublishSecretRef", "nodePublishSecretRef"].map(|it| csi.get(it));
            for secret in secrets.into_iter().filter_map(Field::if_set) {
                secret.get("name").require().format(format::dns_subdomain);
                secret.get("namespace").require().format(format::dns_label);
            }
        }
        Some(_) => {}
    }
}

pub fn storage_class(class: Field) {
    class.get("provisioner").require().format(provisioner);
    class.get("reclaimPolicy").one_of(&["Delete", "Retain"]);
    class
        .get("volumeBindingMode")
        .not_blank()
        .one_of(&["Immediate", "WaitForFirstConsumer"]);
    for term in class.get("allowedTopologies").items() {
        let expressions = term.get("matchLabelExpressions");
        unique(expressions.items().map(|it| it.get("key")));
        for expression in expressions.items() {
            expression
                .get("key")
                .require()
                .format(format::qualified_name);
            unique(expression.get("values").require().items());
        }
    }
}

fn provisioner(name: &str) -> Verdict {
    format::qualified_name(&name.to_lowercase())
}

pub fn csi_driver(driver: Field) {
    let spec = driver.get("spec");
    let policies = ["ReadWriteOnceWithFSType", "File", "None"];
    spec.get("fsGroupPolicy")
        .since(20)
        .not_blank()
        .one_of(&policies);
    for mode in spec.get("volumeLifecycleModes").since(16).items() {
        mode.require().one_of(&["Persistent", "Ephemeral"]);
    }
    let requests = spec.get("tokenRequests").since(21);
    unique(requests.items().map(|request| request.get("audience")));
    for request in requests.items() {
        request.get("expirationSeconds").in_range(600..=1 << 32);
    }
}
