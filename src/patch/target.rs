//! Chooses the `target` of a patch, so that it selects one object and no other.
//!
//! kustomize reads each field of a target as a regular expression, and takes a missing field to
//! match anything. It says nothing if a target matches no object.

use std::collections::HashMap;
use std::fmt;

use itertools::{Itertools, iproduct};
use serde_json::{Map, Value};

use crate::k8s::{Builtin, Identity, Object};
use crate::yaml::Node;

/// An empty `group` matches every group, so the core group takes a pattern.
const CORE_GROUP: &str = "^$";

/// Each field is plain text here, and `None` matches anything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Target {
    pub group: Option<String>,
    pub version: Option<String>,
    pub kind: String,
    pub name: Option<String>,
    pub namespace: Option<String>,
}

impl Target {
    pub(super) fn read(target: Node) -> Self {
        let field = |key| match target.get(key).as_str()? {
            "" => None,
            CORE_GROUP => Some(String::new()),
            pattern => Some(
                pattern
                    .split(r"\\")
                    .map(|it| it.replace('\\', ""))
                    .join(r"\"),
            ),
        };
        Self {
            group: field("group"),
            version: field("version"),
            kind: field("kind").unwrap_or_default(),
            name: field("name"),
            namespace: field("namespace"),
        }
    }

    pub(super) fn to_value(&self) -> Value {
        // A group's dots are left bare, as people write them. With the kind and the name, they
        // cannot match another object by accident.
        let group = self.group.as_deref().map(|group| match group {
            "" => CORE_GROUP.to_owned(),
            _ => group.split('.').map(escape).join("."),
        });
        let fields = [
            ("group", group),
            ("version", self.version.as_deref().map(escape)),
            ("kind", Some(escape(&self.kind))),
            ("name", self.name.as_deref().map(escape)),
            ("namespace", self.namespace.as_deref().map(escape)),
        ];
        let fields = fields
            .into_iter()
            .filter_map(|(key, text)| Some((key.to_owned(), text?.into())));
        fields.collect::<Map<_, _>>().into()
    }

    pub(super) fn matches_api_version(&self, api_version: &str) -> bool {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        self.group.as_deref().is_none_or(|it| it == group)
            && self.version.as_deref().is_none_or(|it| it == version)
    }

    /// The object that is meant, whatever its API version.
    pub fn identity(&self) -> Identity<'_> {
        Identity {
            kind: &self.kind,
            namespace: self.namespace.as_deref(),
            name: self.name.as_deref().unwrap_or_default(),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.identity().fmt(f)
    }
}

/// Unlike `regex::escape`, this leaves alone the `-` that is in most names.
fn escape(text: &str) -> String {
    text.split('-').map(regex::escape).join("-")
}

/// The `namePrefix` and `nameSuffix` that a kustomization adds after its patches have run.
#[derive(Clone, Debug, Default)]
pub struct Renames {
    pub prefix: String,
    pub suffix: String,
}

impl Renames {
    pub(super) fn can_rename(object: &Object) -> bool {
        !matches!(
            &*object.gvk.kind,
            "APIService" | "CustomResourceDefinition" | "Namespace"
        )
    }

    /// The object's name before these renames. `None` if the name shows that it did not get them.
    pub(super) fn undo<'a>(&self, object: &Object<'a>) -> Option<&'a str> {
        if !Self::can_rename(object) {
            return Some(object.name);
        }
        object
            .name
            .strip_prefix(&self.prefix)?
            .strip_suffix(&self.suffix)
    }
}

/// All that a target can match in one object, at the time that the patches run.
#[derive(Debug)]
pub struct Selectable {
    /// The object's API group, and the one that it is migrated to.
    pub groups: Vec<String>,
    kind: String,
    /// kustomize matches an object's current name and its first one, which are in that order here.
    pub names: Vec<String>,
    /// Likewise. It is empty for a cluster-scoped object, and `default` stands for none.
    namespaces: Vec<String>,
}

impl Selectable {
    /// `name` is the object's name at that time.
    pub fn new(object: &Object, name: &str) -> Self {
        let names = [name].into_iter().chain(object.names().nth(1));
        let is_namespaced = Builtin::of(&object.gvk).is_none_or(|it| !it.is_cluster_scoped);
        let namespaces = object.namespaces().take(2).filter(|_| is_namespaced);
        Self {
            groups: vec![object.gvk.group.clone()],
            kind: object.gvk.kind.clone(),
            names: names
                .filter(|it| !it.is_empty())
                .dedup()
                .map_into()
                .collect(),
            namespaces: namespaces
                .map(|it| it.unwrap_or("default"))
                .dedup()
                .map_into()
                .collect(),
        }
    }

    /// Each name with no namespace, and then with each namespace.
    fn identities(&self) -> impl Iterator<Item = Identity<'_>> + Clone {
        let namespaces = [None]
            .into_iter()
            .chain(self.namespaces.iter().map(|it| Some(&**it)));
        iproduct!(namespaces, &self.names).map(|(namespace, name)| Identity {
            kind: &self.kind,
            namespace,
            name,
        })
    }
}

/// The objects that are there when the patches run, each known by its position.
pub struct Selectables<'a> {
    all: &'a [Selectable],
    by_identity: HashMap<Identity<'a>, Vec<usize>>,
}

impl<'a> Selectables<'a> {
    pub fn new(all: &'a [Selectable]) -> Self {
        let identities = all
            .iter()
            .enumerate()
            .flat_map(|(position, object)| object.identities().map(move |it| (it, position)));
        Self {
            all,
            by_identity: identities.into_group_map(),
        }
    }

    /// The objects that `target` selects, if they are at its version.
    pub fn matching<'s>(&'s self, target: &'s Target) -> impl Iterator<Item = usize> + 's {
        let named = self
            .by_identity
            .get(&target.identity())
            .into_iter()
            .flatten();
        named.copied().filter(|position| {
            let groups = &self.all[*position].groups;
            target.group.as_ref().is_none_or(|it| groups.contains(it))
        })
    }

    /// The shortest target that selects only the object at `position`, while that is in `group`.
    pub(super) fn target(&self, position: usize, group: &str) -> Option<Target> {
        let groups = [group.is_empty().then_some(None), Some(Some(group))];
        let candidates = iproduct!(
            self.all[position].identities(),
            groups.into_iter().flatten()
        );
        let mut targets = candidates.map(|(identity, group)| Target {
            group: group.map(str::to_owned),
            version: None,
            kind: identity.kind.to_owned(),
            name: Some(identity.name.to_owned()),
            namespace: identity.namespace.map(str::to_owned),
        });
        targets.find(|target| self.matching(target).all(|it| it == position))
    }
}
