//! Migrates cert-manager's alpha and beta objects to `cert-manager.io/v1`, and warns of the group
//! that cert-manager had before those.
//!
//! An operator that kubebuilder v2 made gets its webhook's certificate from a v1alpha2 Certificate.
//! cert-manager 1.6 stopped serving that version, so the operator would install and never start.
//! We cannot see which cert-manager a cluster has, but each that runs on Kubernetes 1.22 serves v1.

use std::collections::HashSet;

use kube_core::GroupVersionKind;

use super::code;
use super::migration::{Migration, NotMigrated, is_blank, mappings, require};
use crate::blocker::Blocker;
use crate::k8s::names::CERT_MANAGER_GROUPS;
use crate::k8s::{Crd, Environment, Kind, Object};
use crate::rules::defect::Defect;
use crate::rules::rule::Context;
use crate::yaml::{Edit, Field, Path};

const GROUP: &str = CERT_MANAGER_GROUPS[0];
const OLD_GROUP: &str = CERT_MANAGER_GROUPS[1];

const KINDS: [&str; 4] = [
    "Certificate",
    "CertificateRequest",
    "ClusterIssuer",
    "Issuer",
];

/// The annotations that have the same name and meaning under both groups.
const ANNOTATIONS: [&str; 5] = [
    "cluster-issuer",
    "inject-apiserver-ca",
    "inject-ca-from",
    "inject-ca-from-secret",
    "issuer",
];

/// The oldest Kubernetes on which every cert-manager serves v1.
pub(super) const FIRST_MINOR: u16 = 22;

/// Whether cert-manager 1.6 stopped serving the type, and this rule migrates it.
pub(super) fn is_removed_version(gvk: &GroupVersionKind) -> bool {
    let is_old = matches!(&*gvk.version, "v1alpha2" | "v1alpha3" | "v1beta1");
    gvk.group == GROUP && is_old && KINDS.contains(&&*gvk.kind)
}

pub(super) fn is_removed_group(gvk: &GroupVersionKind) -> bool {
    gvk.group == OLD_GROUP && KINDS.contains(&&*gvk.kind)
}

pub(super) fn check<'a>(cx: &Context<'a>, environment: &Environment<'a>) -> Vec<Defect<'a>> {
    if !cx.cluster.is_at_least(FIRST_MINOR) {
        return Vec::new();
    }
    // An input that has the old CRDs installs the old cert-manager too.
    let crds = environment.objects().filter_map(Crd::new);
    let shipped: HashSet<_> = crds.flat_map(|it| served_api_versions(&it)).collect();
    let has_old_group = shipped.iter().any(|(group, _)| *group == OLD_GROUP);
    let variable = environment.objects().find(|it| awaits_variable(it));

    let mut defects = Vec::new();
    for object in environment.own_objects() {
        if is_removed_version(&object.gvk) && !shipped.contains(&(GROUP, &*object.gvk.version)) {
            defects.push(migrate(cx, object, variable));
        }
        if !has_old_group {
            defects.extend(old_group(object));
            defects.extend(old_annotations(object));
        }
    }
    defects
}

/// The group, with each version that the CRD serves.
fn served_api_versions<'a>(crd: &Crd<'a>) -> Vec<(&'a str, &'a str)> {
    let group = crd.spec.get("group").as_str();
    let versions = crd.spec.get("versions").items();
    let served = versions.filter(|it| it.get("served").as_bool() != Some(false));
    let names = served
        .map(|it| it.get("name"))
        .chain([crd.spec.get("version")]);
    names.filter_map(|it| group.zip(it.as_str())).collect()
}

/// Whether kustomize has called us, and has yet to fill in `$(CERTIFICATE_NAME)`. kubebuilder's
/// `vars` find the Certificate by its version, and the build fails if they find nothing.
fn awaits_variable(object: &Object) -> bool {
    let reference = object.annotation("cert-manager.io/inject-ca-from");
    reference.is_some_and(|it| it.contains("$("))
        && object.annotation("kustomize.config.k8s.io/id").is_some()
}

/// `variable` is an object that [awaits a variable](awaits_variable).
fn migrate<'a>(cx: &Context<'a>, object: &'a Object<'a>, variable: Option<&Object>) -> Defect<'a> {
    let v1 = GroupVersionKind::gvk(GROUP, "v1", &object.gvk.kind);
    let mut migration = Migration::new(cx, object, v1);
    let result = match variable.filter(|_| object.is(Kind::Certificate)) {
        Some(user) => Err(NotMigrated(format!(
            "{user} has a kustomize variable, and `vars` may select this Certificate by its \
             version. Pipe the finished build into krm-mend instead."
        ))),
        None => move_fields(&mut migration),
    };
    let mut repair = migration.into_repair();
    repair.blocker = result.err().map(|it| Blocker::Unrepairable(it.0));
    // A warning, as a cluster may still run a cert-manager that serves both versions.
    let problem = format!(
        "{} was removed in cert-manager 1.6.",
        object.gvk.api_version()
    );
    Defect::new(code::CERT_MANAGER_VERSION_REMOVED, problem)
        .at(object, Path::of("apiVersion"))
        .consequence("From that release on, the apply fails with \"no matches for kind\".")
        .repair(repair)
}

fn move_fields(migration: &mut Migration) -> Result<(), NotMigrated> {
    let (spec, gvk) = (migration.spec()?, &migration.object.gvk);
    let is_alpha = gvk.version != "v1beta1";
    match &*gvk.kind {
        "Certificate" => {
            rename(migration, &spec, "emailSANs", "emailAddresses")?;
            rename(migration, &spec, "uriSANs", "uris")?;
            if is_alpha {
                rename(migration, &spec, "organization", "subject.organizations")?;
                move_choice(migration, &spec, "keyAlgorithm", "privateKey.algorithm")?;
                rename(migration, &spec, "keySize", "privateKey.size")?;
                move_choice(migration, &spec, "keyEncoding", "privateKey.encoding")?;
            }
        }
        "CertificateRequest" if is_alpha => rename(migration, &spec, "csr", "request")?,
        "ClusterIssuer" | "Issuer" if is_alpha => {
            for solver in mappings(&spec.at("acme.solvers"))? {
                let providers = solver.get("dns01");
                rename(migration, &providers, "acmedns", "acmeDNS")?;
                rename(migration, &providers, "azuredns", "azureDNS")?;
                rename(migration, &providers, "clouddns", "cloudDNS")?;
            }
        }
        _ => {}
    }
    Ok(())
}

fn rename(
    migration: &mut Migration,
    parent: &Field,
    old: &'static str,
    new: &'static str,
) -> Result<(), NotMigrated> {
    let step = format!("moving `{old}` to `{new}`");
    migration.move_field(&step, &parent.get(old), &parent.at(new))
}

/// Moves a field whose values, such as `ecdsa`, are in upper case in v1.
fn move_choice(
    migration: &mut Migration,
    spec: &Field,
    old: &'static str,
    new: &'static str,
) -> Result<(), NotMigrated> {
    let field = spec.get(old);
    if is_blank(&field) {
        migration.remove(&format!("removing the empty `{old}`"), &field);
        return Ok(());
    }
    let value = field.node.as_str().unwrap_or_default().to_uppercase();
    let is_known = matches!(&*value, "ECDSA" | "RSA" | "PKCS1" | "PKCS8");
    let problem = format!("has an unknown value. Move it to `{new}` by hand, in upper case.");
    require(is_known, &field, &problem)?;
    let to = spec.at(new);
    if to.node.exists() {
        return Err(NotMigrated::both_set(&field, &to));
    }
    let step = format!("moving `{old}` to `{new}`, in upper case");
    migration.edit(&step, Edit::relocate_as(field.path, to.path, value));
    Ok(())
}

/// An object in another group is another object, so a migration would orphan the old one.
fn old_group<'a>(object: &'a Object<'a>) -> Option<Defect<'a>> {
    if !is_removed_group(&object.gvk) {
        return None;
    }
    let problem = format!("The API group {OLD_GROUP} was removed in cert-manager 0.11.");
    let defect = Defect::new(code::CERT_MANAGER_GROUP_REMOVED, problem)
        .at(object, Path::of("apiVersion"))
        .consequence("From that release on, the apply fails with \"no matches for kind\".");
    Some(defect.help(format!("Rewrite the object for {GROUP}/v1.")))
}

/// Some charts set an annotation under both groups, and so work with any cert-manager.
fn old_annotations<'a>(object: &'a Object<'a>) -> impl Iterator<Item = Defect<'a>> {
    let annotations = object.node.get("metadata").get("annotations").entries();
    annotations.into_keys().filter_map(|old| {
        let name = old.strip_prefix(OLD_GROUP)?.strip_prefix('/')?;
        let new = format!("{GROUP}/{name}");
        if !ANNOTATIONS.contains(&name) || object.annotation(&new).is_some() {
            return None;
        }
        let problem = format!("cert-manager 0.11 and later ignore annotations under {OLD_GROUP}.");
        let defect = Defect::new(code::CERT_MANAGER_GROUP_REMOVED, problem)
            .at(
                object,
                Path::of("metadata.annotations").key(old.into_owned()),
            )
            .consequence("The object gets no certificate or CA.");
        Some(defect.help(format!("Rename the annotation to `{new}`.")))
    })
}
