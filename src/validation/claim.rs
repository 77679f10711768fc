//! PersistentVolumeClaims, and the templates for them in pods and StatefulSets.

use super::field::Field;
use super::quantity::Quantity;
use super::{format, selector};

pub fn persistent_volume_claim(claim: Field) {
    spec(claim.get("spec"));
}

pub fn spec(spec: Field) {
    shared_with_volume(spec);
    size(spec.get("resources.requests.storage"));
    selector::label_selector(spec.get("selector"));
    // The server drops a `dataSource` that it does not support, but checks a `dataSourceRef`.
    if let Some(source) = spec.get("dataSourceRef").since(24).if_set()
        && source.get("namespace").is_empty()
    {
        source.get("name").require();
        source
            .get("apiGroup")
            .since(29)
            .on_create()
            .format(format::dns_subdomain);
        let kind = source.get("kind").require();
        if source.get("apiGroup").is_empty() && !matches!(kind.text(), "" | "PersistentVolumeClaim")
        {
            kind.invalid("must be PersistentVolumeClaim when `apiGroup` is empty")
                .incomplete();
        }
    }
}

/// The fields that a claim and a PersistentVolume both have.
pub fn shared_with_volume(spec: Field) {
    spec.get("storageClassName").format(format::dns_subdomain);
    spec.get("volumeAttributesClassName")
        .since(34)
        .format(format::dns_subdomain);
    spec.get("volumeMode")
        .not_blank()
        .one_of(&["Filesystem", "Block"]);

    let all = [
        "ReadWriteOnce",
        "ReadOnlyMany",
        "ReadWriteMany",
        "ReadWriteOncePod",
    ];
    let modes = spec.get("accessModes").require();
    for mode in modes.items() {
        if mode.require().one_of(&all) == Some("ReadWriteOncePod") {
            mode.relaxed_in(22..27).one_of(&all[..3]);
        }
    }
    let has = |wanted: &[&str]| modes.texts().any(|it| wanted.contains(&it));
    if has(&all[..3]) && has(&all[3..]) {
        modes.forbidden("may not use ReadWriteOncePod with other access modes");
    }
}

pub fn size(storage: Field) {
    if storage
        .require_set()
        .quantity()
        .is_some_and(|it| it <= Quantity::ZERO)
    {
        storage.invalid("must be greater than zero");
    }
}
