//! Looks up in the cluster what the rules need to know about the objects of an input.
//!
//! The names go to `kubectl get --filename=-` as a list of manifests. So one command looks up any
//! number of objects, no name is ever an argument, and the user needs no right to `list`.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use serde::Deserialize;
use serde_json::json;
use typed_arena::Arena;

use super::command::{Kubectl, error};
use super::discovery::read_resources;
use crate::cluster::live::{LiveCluster, ObjectName, Refusal, StoredObject};
use crate::error::Error;
use crate::input::Input;
use crate::k8s::names::is_dns_name;
use crate::k8s::{Builtin, Crd, Kind, Object, PodTemplate};
use crate::render::in_parallel;
use crate::settings::Settings;
use crate::source::{Source, Tree};

/// Prints an [`ObjectName`] and a [`StoredObject`].
const TEMPLATE: &str = r#"- {kind: {{printf "%q" .kind}}, name: {{printf "%q" .metadata.name}},
{{- with .metadata.namespace}} namespace: {{printf "%q" .}},{{end}}
{{- if eq .kind "Namespace"}} labels: {
  {{- range $key, $value := .metadata.labels}}{{printf "%q: %q, " $key $value}}{{end -}}
},{{end}}
{{- if .spec.preserveUnknownFields}} preserveUnknownFields: true,{{end}}
{{- with .spec.selector}} selector: {
  {{- with .matchLabels}}matchLabels: {
    {{- range $key, $value := .}}{{printf "%q: %q, " $key $value}}{{end -}}
  }, {{end}}
  {{- with .matchExpressions}}matchExpressions: [
    {{- range .}}{key: {{printf "%q" .key}}, operator: {{printf "%q" .operator}},
      {{- with .values}} values: [{{range .}}{{printf "%q, " .}}{{end}}]{{end -}}
    }, {{end -}}
  ]{{end -}}
}{{end -}}
}
"#;

/// kubectl sends one request after the other, so a long list is shared among a few commands.
const MOST_COMMANDS: usize = 4;
const FEWEST_FOR_A_COMMAND: usize = 200;

#[derive(Deserialize)]
struct Printed {
    #[serde(flatten)]
    name: ObjectName,
    #[serde(flatten)]
    fields: StoredObject,
}

/// The objects of one API version to look up, and the words for a [`Refusal`].
struct Lookup {
    /// The first that the cluster serves is used.
    api_versions: &'static [&'static str],
    names: BTreeSet<ObjectName>,
    what: &'static str,
    consequence: &'static str,
}

/// Adds to the settings' live cluster, if they have one, what it holds of the objects in `sources`.
/// Nothing that is known already is asked again.
pub fn read_objects(settings: &mut Settings, sources: &[Source], tree: &Tree) -> Result<(), Error> {
    // The setting wins over the labels in the cluster.
    let wants_labels = settings.pod_security.is_none() && !settings.cluster.is_openshift();
    let Some(cluster) = &mut settings.cluster.live else {
        return Ok(());
    };
    let (cluster, arena) = (Arc::make_mut(cluster), Arena::new());
    let input = Input::read(sources, tree, &arena);
    let objects = input.objects();
    let mut read = || {
        let groups = groups_in_doubt(&objects);
        read_resources(cluster, |group| groups.contains(group))?;
        let mut lookups = lookups(cluster, &objects, wants_labels).into_iter();
        lookups.try_for_each(|it| look_up(cluster, it))
    };
    read().map_err(error)
}

/// The API groups in which a cluster may lack a kind although it serves the API version, and no
/// CRD in the input settles the matter.
fn groups_in_doubt<'a>(objects: &[&'a Object<'a>]) -> HashSet<&'a str> {
    let crds = objects.iter().filter_map(|it| Crd::new(it));
    let defined: HashSet<_> = crds.filter_map(|it| it.group_and_kind()).collect();
    let in_doubt = objects.iter().map(|it| &it.gvk).filter(|gvk| {
        if Builtin::is_versioned_group(&gvk.group) {
            gvk.version.contains("alpha") || gvk.version.contains("beta")
        } else {
            !defined.contains(&(&*gvk.group, &*gvk.kind))
        }
    });
    in_doubt.map(|it| &*it.group).collect()
}

fn lookups<'a>(
    cluster: &LiveCluster,
    objects: &[&'a Object<'a>],
    wants_labels: bool,
) -> [Lookup; 3] {
    let names = |is_wanted: fn(Kind) -> bool| {
        let wanted = objects.iter().filter(|it| it.kind.is_some_and(is_wanted));
        wanted.map(|it| cluster.name_of(it)).collect()
    };
    let with_pods = objects
        .iter()
        .filter(|it| wants_labels && !PodTemplate::all_in(it).is_empty());
    [
        Lookup {
            api_versions: &["v1"],
            names: with_pods.map(|it| cluster.namespace_of(it)).collect(),
            what: "its Namespaces",
            consequence: "Pods were not checked against the Pod Security labels there.",
        },
        Lookup {
            api_versions: &["apps/v1"],
            names: names(Kind::has_fixed_selector),
            what: "its workloads",
            consequence: "Selectors were not compared with those in the cluster.",
        },
        Lookup {
            api_versions: &["apiextensions.k8s.io/v1", "apiextensions.k8s.io/v1beta1"],
            names: names(|it| it == Kind::CustomResourceDefinition),
            what: "its CRDs",
            consequence: "`preserveUnknownFields` was judged from the manifests alone.",
        },
    ]
}

fn look_up(cluster: &mut LiveCluster, lookup: Lookup) -> Result<()> {
    let apis = cluster.apis.as_ref();
    let mut api_versions = lookup.api_versions.iter();
    let Some(api_version) = api_versions.find(|it| apis.is_some_and(|apis| apis.has_version(it)))
    else {
        return Ok(());
    };
    // No cluster has an object with a name like `${NAME}`, and kubectl would refuse `a/b`.
    let is_new = |it: &ObjectName| {
        is_dns_name(&it.name)
            && it.namespace.as_deref().is_none_or(is_dns_name)
            && !cluster.objects.contains_key(it)
    };
    let names = lookup.names.into_iter().filter(is_new).collect_vec();
    let share = names.len().div_ceil(MOST_COMMANDS);
    let shares = names.chunks(share.max(FEWEST_FOR_A_COMMAND)).collect_vec();
    let kubectl = Kubectl {
        context: &cluster.context,
    };
    let answers = in_parallel("", false, &shares, |names| {
        let items = names.iter().map(|it| {
            let metadata = json!({"namespace": it.namespace, "name": it.name});
            json!({"apiVersion": api_version, "kind": it.kind, "metadata": metadata})
        });
        let list = json!({"apiVersion": "v1", "kind": "List", "items": items.collect_vec()});
        let arguments = ["--ignore-not-found", "--filename=-"];
        kubectl.get::<Printed>(TEMPLATE, &arguments, &list.to_string())
    });

    let mut first_refusal = None;
    for (names, answer) in shares.into_iter().zip(answers) {
        let (found, refusals) = answer?;
        // After a refusal, an object that was not printed may still be there.
        if refusals.is_empty() {
            let absent = names.iter().map(|it| (it.clone(), None));
            cluster.objects.extend(absent);
        }
        let found = found.into_iter().map(|it| (it.name, Some(it.fields)));
        cluster.objects.extend(found);
        first_refusal = first_refusal.or(refusals.into_iter().next());
    }
    cluster.refusals.extend(first_refusal.map(|reason| Refusal {
        what: lookup.what,
        consequence: lookup.consequence,
        reason,
    }));
    Ok(())
}
