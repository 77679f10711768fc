//! The rule `retired-image`: warns of an image whose registry has closed, and on request moves it to
//! its known copy. On request it also gives a host to a short name such as `redis:7`.
//!
//! The API server accepts any image, so the install succeeds and the pod then stays in
//! `ImagePullBackOff`. Both repairs are opt-in: a node's mirror may still serve the old name, a
//! policy may refuse the new host, and an edit restarts the pods.

mod error_patterns;
mod places;
mod table;

use super::defect::{Defect, Repair};
use super::rule::{Check, Context, Rule, Stage};
use crate::finding::{Verb, codes};
use crate::k8s::Environment;
use crate::kustomize::Precondition;
use crate::settings::{RetiredImages, ShortImageNames};
use crate::yaml::Edit;
use places::{ImageField, Place};
use table::KnownCopy;

pub const RULE: Rule = Rule {
    name: "retired-image",
    summary: "Warns of an image whose registry has closed, and moves it to its copy on request",
    page: include_str!("../../../docs/rules/retired-image.md"),
    codes: code::ALL,
    checks: &[(Stage::Repair, Check::Environment(check))],
    error_patterns: error_patterns::ALL,
};

codes!("retired-image":
    IMAGE_GONE = "image-gone",
    IMAGE_MOVED = "image-moved",
    SHORT_NAME = "short-image-name",
);

const FIND_ANOTHER: &str = "Use a newer release, or a copy of your own.";

fn check<'a>(cx: &Context, environment: &Environment<'a>) -> Vec<Defect<'a>> {
    let renamed = &environment.unbuilt.renamed_images;
    let will_be_renamed = |it: &ImageField| {
        it.place.is_container() && renamed.contains(&(it.object.id, it.image.name.to_owned()))
    };
    let fields = environment.own_objects().flat_map(ImageField::all_in);
    let deployed = fields.filter(|it| !will_be_renamed(it));
    let defects = deployed.flat_map(|it| [retired(cx, &it), short_name(cx, &it)]);
    defects.flatten().collect()
}

fn retired<'a>(cx: &Context, field: &ImageField<'a>) -> Option<Defect<'a>> {
    let (row, copy) = table::find(&field.image)?;
    let defect = |code| {
        Defect::new(code, row.history())
            .at(field.object, field.path.clone())
            .consequence("Without a mirror, pods get ImagePullBackOff.")
    };
    let gone = |help: &str| defect(code::IMAGE_GONE).help(format!("{help} See {}", row.source));
    Some(match copy {
        KnownCopy::Same(new) if cx.settings.retired_images == RetiredImages::Update => {
            defect(code::IMAGE_MOVED).repair(replace(field, &new))
        }
        KnownCopy::Same(new) => {
            let update = cx.settings.with_value("retiredImages", "update");
            defect(code::IMAGE_MOVED).help(format!("Add {update} to use {new}."))
        }
        KnownCopy::Stopgap(new) => {
            gone(&format!("As a stopgap, try {new}, which gets no updates."))
        }
        KnownCopy::OtherVersions(new) => gone(&format!(
            "This version is not known to be at {new}. Choose one that is."
        )),
        KnownCopy::None => gone(FIND_ANOTHER),
    })
}

fn short_name<'a>(cx: &Context, field: &ImageField<'a>) -> Option<Defect<'a>> {
    let is_wanted = cx.settings.short_image_names == ShortImageNames::Qualify;
    if !is_wanted || field.place != Place::Container || field.image.host.is_some() {
        return None;
    }
    let new = field.image.qualified_name() + field.image.version;
    let defect = Defect::new(code::SHORT_NAME, "The image name has no host.")
        .at(field.object, field.path.clone())
        .consequence("CRI-O 1.34 refuses such a name if the node searches several registries.");
    Some(defect.repair(replace(field, &new)))
}

fn replace<'a>(field: &ImageField, new: &str) -> Repair<'a> {
    let edit = Edit::set(field.path.clone(), [field.flag, new].concat());
    let mut repair = Repair::new(Verb::Change, format!("the image to {new}"), [edit]);
    let old_name = field.image.name.to_owned();
    repair
        .preconditions
        .push(Precondition::NotInImages(old_name));
    repair
}
