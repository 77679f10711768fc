//! Lists the objects that have owners, for `krm-mend owners`.

use anyhow::Result;

use super::command::Kubectl;
use crate::cluster::live::LiveCluster;
use crate::owners::Child;

/// Prints a [`Child`]. Of `managedFields`, it prints each manager's name and the keys that say which
/// owner references that manager wrote.
const CHILD: &str = r#"{{if .metadata.ownerReferences -}}
- {apiVersion: {{printf "%q" .apiVersion}}, kind: {{printf "%q" .kind}},
{{- with .metadata}}
  {{- with .name}} name: {{printf "%q" .}},{{end}}
  {{- with .namespace}} namespace: {{printf "%q" .}},{{end}}
  {{- with .uid}} uid: {{printf "%q" .}},{{end}} ownerReferences: [
  {{- range .ownerReferences -}}
    {apiVersion: {{printf "%q" .apiVersion}}, kind: {{printf "%q" .kind}},
    {{- printf " name: %q, uid: %q" .name .uid}}
    {{- if .blockOwnerDeletion}}, blockOwnerDeletion: true{{end -}}
  }, {{end}}], managers: [
  {{- range $entry := .managedFields}}{{with $name := $entry.manager}}
    {{- with $entry.fieldsV1}}{{with index . "f:metadata"}}{{with index . "f:ownerReferences" -}}
      {name: {{printf "%q" $name}}, keys: [{{range $key, $_ := .}}{{printf "%q, " $key}}{{end}}]},
    {{- end}}{{end}}{{end}}
  {{- end}}{{end}}]
{{- end -}}
}
{{end}}"#;

/// The objects with an owner among `resources`, each like `deployments.v1.apps`, in one namespace or
/// in all. Also returns the server's message for each list that it refused.
pub fn children(
    cluster: &LiveCluster,
    resources: &[String],
    namespace: Option<&str>,
) -> Result<(Vec<Child>, Vec<String>)> {
    if resources.is_empty() {
        return Ok(Default::default());
    }
    let scope = namespace.map_or("--all-namespaces".into(), |it| format!("--namespace={it}"));
    let context = &cluster.context;
    Kubectl { context }.get(CHILD, &[&scope, "--", &resources.join(",")], "")
}

/// The namespace and name of every ServiceAccount. Empty if the user may not list them.
pub fn account_namespaces(cluster: &LiveCluster) -> Result<Vec<(String, String)>> {
    let item = "- [{{printf \"%q, %q\" .metadata.namespace .metadata.name}}]\n";
    let (context, arguments) = (&cluster.context, ["--all-namespaces", "serviceaccounts"]);
    Ok(Kubectl { context }.get(item, &arguments, "")?.0)
}
