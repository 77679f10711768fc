//! The pods of an environment, and those that a Service selects.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use itertools::Itertools;

use super::by_namespace::ByNamespace;
use crate::k8s::{Environment, Kind, Object, PodTemplate};
use crate::rules::missing_object::is_variable;
use crate::yaml::Node;

pub(super) type Labels = BTreeMap<String, String>;

/// Whether to warn of an object. A kustomization that was not built may yet correct any field.
pub(super) fn is_judged(environment: &Environment, object: &Object) -> bool {
    let will_change = environment.unbuilt.changed_objects.contains(&object.id);
    object.is_permanent() && !environment.is_context(object) && !will_change
}

/// `None` if a value is a variable or no string, so that the real labels are unknown.
pub(super) fn labels(mapping: Node) -> Option<Labels> {
    let pairs = mapping.entries().into_iter().map(|(key, value)| {
        let value = value.as_str().filter(|it| !is_variable(it))?;
        Some((key.into_owned(), value.to_owned()))
    });
    pairs.collect()
}

pub(super) struct Pod<'a> {
    pub template: PodTemplate<'a>,
    /// `None` if unknown, as in a ClusterServiceVersion, which OLM installs wherever the user chooses.
    pub namespace: Option<&'a str>,
    /// Whether a kustomization or a variable may still change the pod.
    pub may_change: bool,
    /// Whether a warning may rest on this pod. The others can only show that a reference is fine.
    pub is_judged: bool,
}

impl<'a> Pod<'a> {
    fn new(environment: &Environment, template: PodTemplate<'a>) -> Self {
        let object = template.object;
        let labels = labels(template.field.at("metadata.labels").node);
        let is_from_olm = object.is(Kind::ClusterServiceVersion);
        // A workload without images is a patch that no kustomization lists.
        let is_whole = template
            .containers()
            .any(|it| it.0.node.get("image").exists());
        Self {
            namespace: object
                .namespace
                .filter(|it| !is_variable(it) && !is_from_olm),
            may_change: labels.is_none()
                || environment.unbuilt.changed_objects.contains(&object.id),
            is_judged: labels.is_some() && is_whole && is_judged(environment, object),
            template,
        }
    }

    /// Empty if they are unknown. They are not kept, as a map takes more memory than a small workload.
    pub fn labels(&self) -> Labels {
        labels(self.template.field.node.get("metadata").get("labels")).unwrap_or_default()
    }

    pub fn is_from_olm(&self) -> bool {
        self.template.object.is(Kind::ClusterServiceVersion)
    }

    /// `Deployment/manager`, also for one that is in a ClusterServiceVersion.
    pub fn workload(&self) -> String {
        format!("{:?}/{}", self.template.kind, self.template.name)
    }

    /// The pod's namespace, and any that it had before kustomize moved it.
    pub fn namespaces(&self) -> Vec<Option<&'a str>> {
        let known = self.template.object.known_namespaces().flatten().unique();
        match self.namespace {
            Some(_) => known.map(Some).collect(),
            None => vec![None],
        }
    }
}

/// What a Service's selector matches.
pub(super) struct Selection<'a> {
    /// Positions in [`Pods::all`], one for each workload.
    pub pods: Vec<usize>,
    /// The names of the ports that those pods declare, with their numbers.
    pub ports: BTreeMap<&'a str, Option<u64>>,
}

/// A Service's namespace and selector.
type Query<'a> = (Option<&'a str>, Labels);

pub(super) struct Pods<'a> {
    pub all: Vec<Pod<'a>>,
    by_label: ByNamespace<'a, (String, String), usize>,
    /// An input may have thousands of copies of one Service and its pods.
    selections: RefCell<HashMap<Query<'a>, Rc<Selection<'a>>>>,
}

impl<'a> Pods<'a> {
    pub fn new(environment: &Environment<'a>) -> Self {
        let templates = environment.objects().flat_map(PodTemplate::all_in);
        let all = templates.map(|it| Pod::new(environment, it)).collect_vec();
        let entries = all.iter().enumerate().flat_map(|(index, pod)| {
            let pairs = itertools::iproduct!(pod.namespaces(), Vec::from_iter(pod.labels()));
            pairs.map(move |(namespace, label)| (namespace, label, index))
        });
        Self {
            by_label: ByNamespace::new(entries),
            selections: RefCell::default(),
            all,
        }
    }

    pub fn judged(&self) -> impl Iterator<Item = &Pod<'a>> {
        self.all.iter().filter(|it| it.is_judged)
    }

    /// The pods that have all of `selector`. An empty selector matches none, as in a Service.
    pub fn select(&self, namespace: Option<&'a str>, selector: &Labels) -> Rc<Selection<'a>> {
        let mut selections = self.selections.borrow_mut();
        let entry = selections.entry((namespace, selector.clone()));
        Rc::clone(entry.or_insert_with(|| Rc::new(self.search(namespace, selector))))
    }

    fn search(&self, namespace: Option<&'a str>, selector: &Labels) -> Selection<'a> {
        let with_label = selector
            .clone()
            .into_iter()
            .map(|it| self.by_label.get(namespace, it));
        let rarest = with_label.min_by_key(|pods| pods.size_hint().0);
        let has_all = |index: &usize| {
            let labels = self.all[*index].labels();
            selector
                .iter()
                .all(|(key, value)| labels.get(key) == Some(value))
        };
        let pods = rarest
            .into_iter()
            .flatten()
            .copied()
            .filter(has_all)
            .collect_vec();
        let containers = pods
            .iter()
            .flat_map(|it| self.all[*it].template.containers());
        let ports = containers.flat_map(|it| it.ports()).filter_map(|port| {
            Some((
                port.node.get("name").as_str()?,
                port.node.get("containerPort").as_u64(),
            ))
        });
        let ports = ports.collect();
        let workload = |index: &usize| {
            let pod = &self.all[*index];
            (
                pod.template.object.identity(),
                pod.template.name,
                pod.is_judged,
                pod.may_change,
            )
        };
        let pods = pods.into_iter().unique_by(workload).collect();
        Selection { pods, ports }
    }

    pub fn of<'s>(&'s self, selection: &'s Selection) -> impl Iterator<Item = &'s Pod<'a>> {
        selection.pods.iter().map(|it| &self.all[*it])
    }
}
