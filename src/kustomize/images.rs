//! The entries of a kustomization's `images`, by which users set a tag or point at their mirror.
//!
//! An entry finds its image by the name in the manifest. If a repair changes that name, the entry
//! matches nothing, and kustomize does not complain.

use super::config::get;
use super::kustomization::Kustomization;
use super::patch_target::Pattern;
use crate::k8s::ImageReference;
use crate::yaml::Node;

pub struct ImageEntry<'a> {
    pub name: &'a str,
    /// False if the entry sets only a tag or a digest.
    pub has_new_name: bool,
}

impl<'a> ImageEntry<'a> {
    /// Those of the kustomization, and of its `ImageTagTransformer`s.
    pub(super) fn all_in(at: Kustomization<'_, 'a>) -> Vec<Self> {
        let own = ["images", "imageTags"].map(|key| at.get(key).items());
        let transformers = at.listed_documents("transformers");
        let transformers = transformers.map(|it| get(it.object.node, "imageTag"));
        let entries = own.into_iter().flatten().chain(transformers);
        entries.filter_map(Self::new).collect()
    }

    fn new(entry: Node<'a>) -> Option<Self> {
        // An Argo CD Application has `OLD=NEW:TAG`, or `NAME:TAG`.
        let (name, has_new_name) = if let Some(text) = entry.as_str() {
            (text.split('=').next()?, text.contains('='))
        } else {
            let new_name = get(entry, "newName").as_str().unwrap_or_default();
            (get(entry, "name").as_str()?, !new_name.is_empty())
        };
        let name = ImageReference::parse(name).map_or(name, |it| it.name);
        Some(Self { name, has_new_name })
    }

    /// `name` is an image's, without a tag or a digest.
    pub fn matches(&self, name: &str) -> bool {
        Pattern::new(Some(self.name)).matches(name)
    }
}
