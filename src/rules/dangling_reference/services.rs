//! Warns of a Service that gets no endpoint: its selector misses the operator's pods, or its
//! `targetPort` is a name that those pods do not declare.
//!
//! A Service that selects no pod is common, since operators make pods and label them later. So
//! only kubebuilder's `control-plane` label, which is on the operator itself, is checked.

use itertools::Itertools;

use super::by_namespace::ByNamespace;
use super::code;
use super::pods::{Labels, Pod, Pods, Selection, is_judged, labels};
use crate::k8s::{Environment, Kind, Object};
use crate::rules::defect::Defect;
use crate::rules::missing_object::is_variable;
use crate::suggest;
use crate::text::join_truncated;
use crate::yaml::Path;

const CONTROL_PLANE: &str = "control-plane";

/// Words in the key of a label that Kubernetes, or a leader election, adds to a running pod.
const LATER_LABELS: [&str; 7] = [
    "active",
    "hash",
    "leader",
    "pod-index",
    "pod-name",
    "primary",
    "role",
];

/// How the ports of sidecars start that a service mesh injects, often into a whole namespace.
const MESH_PORTS: [&str; 3] = ["envoy-", "http-envoy-", "linkerd-"];

pub(super) fn check<'a>(environment: &Environment<'a>, pods: &Pods<'a>) -> Vec<Defect<'a>> {
    let operators = pods.judged().filter(|it| looks_like_an_operator(it));
    let operators = ByNamespace::new(operators.map(|it| (it.namespace, (), it)));
    let may_get_labels = pods.all.iter().any(|it| it.may_change);

    let mut defects = Vec::new();
    for service in environment.all(Kind::Service) {
        let Some(selector) = selector_of(service).filter(|_| is_judged(environment, service))
        else {
            continue;
        };
        let selection = pods.select(service.namespace, &selector);
        if !selection.pods.is_empty() {
            defects.extend(undeclared_ports(service, pods, &selection));
        } else if is_for_an_operator(&selector) && !may_get_labels {
            let elsewhere = pods.select(None, &selector);
            // Every kubebuilder operator has the same labels, so the names must be alike too.
            let is_own = |pod: &&Pod| first_word(pod.template.name) == first_word(service.name);
            let meant = pods.of(&elsewhere).filter(|it| it.is_judged).find(is_own);
            let meant = meant.or_else(|| operators.get(service.namespace, ()).next().copied());
            defects.extend(meant.map(|it| selects_nothing(service, &selector, it)));
        }
    }
    defects
}

/// `None` if the Service has no use for a selector, or if its selector or namespace is unknown.
pub(super) fn selector_of(service: &Object) -> Option<Labels> {
    let spec = service.node.get("spec");
    let is_external = spec.get("type").as_str() == Some("ExternalName");
    labels(spec.get("selector"))
        .filter(|_| !is_external && !service.namespace.is_some_and(is_variable))
}

fn first_word(name: &str) -> Option<&str> {
    name.split('-').next()
}

fn is_for_an_operator(selector: &Labels) -> bool {
    let is_added_later = |key: &String| LATER_LABELS.iter().any(|word| key.contains(word));
    selector.contains_key(CONTROL_PLANE) && !selector.keys().any(is_added_later)
}

fn looks_like_an_operator(pod: &Pod) -> bool {
    pod.is_from_olm()
        || pod.labels().contains_key(CONTROL_PLANE)
        || pod
            .template
            .containers()
            .any(|it| it.name() == Some("manager"))
}

fn selects_nothing<'a>(service: &'a Object<'a>, selector: &Labels, meant: &Pod) -> Defect<'a> {
    let lacking = selector
        .iter()
        .filter(|(key, value)| meant.labels().get(*key) != Some(value));
    let lacking = lacking
        .map(|(key, value)| format!("`{key}: {value}`"))
        .collect_vec();
    let workload = meant.workload();
    let (detail, help) = match meant.namespace {
        Some(namespace) if lacking.is_empty() => (
            format!("{workload} has the labels, but is in the namespace {namespace}."),
            "Put both in one namespace.",
        ),
        _ => (
            format!("The pods of {workload} lack {}.", join_truncated(lacking)),
            "Correct the selector or the labels.",
        ),
    };
    let problem = "The Service selects no pod in these files.";
    Defect::new(code::PODS_NOT_FOUND, problem)
        .at(service, Path::of("spec.selector"))
        .detail(detail)
        .consequence("The Service gets no endpoints.")
        .help(help)
}

/// A port's number need not be declared, so only names are checked.
fn undeclared_ports<'a>(
    service: &'a Object<'a>,
    pods: &Pods,
    selection: &Selection,
) -> Vec<Defect<'a>> {
    let ports = service.root().at("spec.ports").items();
    let defects = ports.filter_map(|port| {
        let target = port.get("targetPort");
        let name = target.node.as_str().filter(|it| is_own_port_name(it))?;
        let may_gain_ports = |it: &Pod| it.may_change || gets_a_sidecar(it);
        if selection.ports.contains_key(name) || pods.of(selection).any(may_gain_ports) {
            return None;
        }
        let workload = pods.of(selection).find(|it| it.is_judged)?.workload();
        let help = match likeliest_port(selection, name, port.node.get("port").as_u64()) {
            Some(meant) => format!("Use a declared name such as `{meant}`, or a number."),
            None => "Use a number, or give the container's port that name.".to_owned(),
        };
        let problem = "The Service names a port that its pods lack.";
        let defect = Defect::new(code::PORT_NOT_FOUND, problem)
            .at(service, target.path)
            .detail(format!("{workload} declares no port `{name}`."))
            .consequence("That port gets no endpoints.");
        Some(defect.help(help))
    });
    defects.collect()
}

/// The declared port with the number that the Service exposes, or else with the nearest name.
fn likeliest_port<'a>(
    selection: &Selection<'a>,
    name: &str,
    number: Option<u64>,
) -> Option<&'a str> {
    let names = || selection.ports.keys().copied();
    let same_number = names().find(|it| number.is_some() && selection.ports[it] == number);
    same_number.or_else(|| suggest::nearest(name, names()))
}

fn is_own_port_name(text: &str) -> bool {
    let is_from_mesh = MESH_PORTS.iter().any(|it| text.starts_with(it));
    text.contains(char::is_alphabetic) && !is_variable(text) && !is_from_mesh
}

/// Whether the pod asks a webhook for more containers, as with `sidecar.istio.io/inject: "true"`.
fn gets_a_sidecar(pod: &Pod) -> bool {
    let metadata = pod.template.field.node.get("metadata");
    let mut entries = ["labels", "annotations"]
        .into_iter()
        .flat_map(|it| metadata.get(it).entries());
    entries.any(|(key, value)| {
        let asks = key.contains("inject") || key.contains("sidecar") || key == "dapr.io/enabled";
        asks && !matches!(value.as_str(), Some("false" | "disabled"))
    })
}
